"""The functions that make a form a solver in torch or NumPy. Only loops and shapes are written here."""

from derive.algebra import named
from derive.codegen.arrays import Library, Renderer, define
from derive.forms import Form, Formula
from derive.forms.notation import X, x, y
from derive.program.formulas import lower

LINE = "The intercept and slope, on the last axis, for x and y of shape (..., n)."
PARAMS = "The parameters on the last axis, intercept first, for x of (n,) or (..., n, p) and y of (..., n)."
COEFFICIENTS = "The coefficients (..., p) for a design of (..., n, p), used as given, and y of (..., n)."
AS_MATRIX = ["if x.ndim == 1:", "    x = x[:, None]"]

MERGE_PAIRWISE = """\
x, y = {broadcast}(x, y)
zero = {module}.zeros_like(x)
state = [{module}.ones_like(x), x, y, zero, zero]  # each row alone
while half := state[0].shape[-1] // 2:
    left, right = [part[..., :half] for part in state], [part[..., half : 2 * half] for part in state]
    merged = zip(merge(*left, *right), state, strict=True)
    state = [{concatenate}([new, old[..., 2 * half :]], {axis}=-1) for new, old in merged]
return finish(*state[1:])"""

ORTHOGONALISE_IN_TURN = """\
rest, y, steps = design, y[..., None], []
for _ in range(design.shape[-1]):
    loadings, share, rest, y = orthogonalise(rest[..., :1], rest[..., 1:], y)
    steps.append((loadings, share))
solution = y[..., :0, :]
for loadings, share in reversed(steps):
    solution = substitute(loadings, share, solution)
return solution[..., 0]"""

LOOPS = {"welford": MERGE_PAIRWISE, "gram-schmidt": ORTHOGONALISE_IN_TURN}


def functions(form: Form, library: Library, name: str = "fit") -> list[str]:
    """The source of `name(x, y)`, last, and of what it calls: for a form on a design, `coefficients`."""
    renderer = Renderer(library, rows=-1 if form.takes == "line" else -2)
    if form.steps:
        body = LOOPS[form.name].format(**vars(library)).splitlines()
    else:
        body = _straight_line(form, renderer)
    parts = [renderer.function(lower(step)) for step in form.steps]
    if form.takes == "design":
        parts.append(define("coefficients", ("design", "y"), 1, COEFFICIENTS, body, library.array))
        body = [
            *AS_MATRIX,
            f"ones = {library.module}.ones_like(x[..., :1])",
            f"return coefficients({library.concatenate}([ones, x], {library.axis}=-1), y)",
        ]
    return [
        *parts,
        define(name, ("x", "y"), 1, LINE if form.takes == "line" else PARAMS, body, library.array),
    ]


def _straight_line(form: Form, renderer: Renderer) -> list[str]:
    inputs = {"line": {"x": x}, "predictors": {"x": X}, "design": {"design": X}}[form.takes] | {"y": y}
    solution = form.solution if form.takes == "line" else named("solution", form.solution)
    program = lower(Formula(form.name, form.title, inputs, (solution,)))
    body, result = renderer.statements(program), renderer.code(program.outputs[0])
    if form.takes == "line":
        return [*body, f"return {result}"]
    return [
        *(AS_MATRIX if form.takes == "predictors" else []),
        "y = y[..., None]",
        *body,
        f"return {result}[..., 0]",
    ]
