"""A solver as one torch or NumPy module: a form's functions, behind a `fit` that lays out the data."""

from derive.codegen import python_features
from derive.codegen.arrays import LIBRARIES, TORCH, Library, define
from derive.codegen.catalogue import choose, header
from derive.codegen.modules import AS_MATRIX, PARAMS, functions
from derive.codegen.python_guards import guards
from derive.codegen.request import Request
from derive.forms import Form, find_form
from derive.program.model import LINE, Model

ONE_PREDICTOR = """\
if x.ndim > 1 and x.shape[-1] == 1:
    x = x[..., 0]
if x.shape[-1] != y.shape[-1]:
    raise ValueError("x and y must be of shape (..., n), with the same n")"""
MANY_PREDICTORS = """\
if x.shape[0 if x.ndim == 1 else -2] != y.shape[-1]:
    raise ValueError("x must be of shape (n,) or (..., n, p), and y of (..., n), with the same n")"""
SHIFTED_POWERS = """\
centre = x.mean({axis}=-1, {keep}=True)
powers = {module}.stack([(x - centre) ** k for k in range(1, DEGREE + 1)], {axis}=-1)
shifted = by_qr(powers, y)
# Horner's scheme turns the powers of x - centre into powers of x.
params = [shifted[..., k : k + 1] for k in range(DEGREE + 1)]
for start in range(DEGREE):
    for k in reversed(range(start, DEGREE)):
        params[k] = params[k] - centre * params[k + 1]
return {concatenate}(params, {axis}=-1)"""
RAW_POWERS = "return coefficients({module}.stack([x**k for k in range({first}, DEGREE + 1)], {axis}=-1), y)"
WITH_ONES = "return coefficients({concatenate}([{module}.ones_like(x[..., :1]), x], {axis}=-1), y)"
RIDGE = """\
if not ridge >= 0:
    raise ValueError("ridge must not be negative")"""
WEIGHTS = """\
if weights.shape[-1] != y.shape[-1]:
    raise ValueError("weights must be of shape (..., n), like y")"""
UNTESTED = "The condition is not tested: without it the result is NaN, an error or meaningless."
TESTED = "Where the condition fails, or holds only by rounding error, the result is NaN."
# In a default solver, these statements follow the one that starts so.
GUARDS = {
    "dx = ": [
        "left = dx.mean({axis}=-1, {keep}=True)  # the rounding error of the mean",
        "dx -= left",
        "mean_x = mean_x + left",
    ],
    "s_xx = ": ["s_xx = unless_constant(s_xx, x, mean_x)"],
    "centred = ": [
        "left = centred.mean({axis}=-2, {keep}=True)  # the rounding error of the centre",
        "centred -= left",
        "centre = centre + left",
    ],
    "Q, R = {module}.linalg.qr(centred)": [
        "R = unless_dependent(R, centre * x.shape[-2] ** 0.5, x.shape[-2])"
    ],
    "Q, R = {module}.linalg.qr(design)": ["R = unless_dependent(R, 0 * R[..., :1, :], design.shape[-2])"],
}


def model_of(request: Request) -> Model:
    """A solver takes one predictor, or else any number."""
    has_one = request.degree > 1 or choose(request).takes == "line"
    return request.model._replace(predictors=1 if has_one else None)


def render(request: Request) -> str:
    library, model, features = LIBRARIES[request.target], model_of(request), request.features
    if any(features):
        parts = python_features.functions(model.intercept, features, library, request.edition)
        body = python_features.body_of_fit(model, features, library, request.edition)
    else:
        parts, body = _solver(choose(request), request, model, library)
        parts = parts if request.form else [_guarded(part, library) for part in parts]
    data = ("x", "y", *["weights"] * features.weights)
    lines = [
        f"{', '.join(data)} = {', '.join(f'floats({name})' for name in data)}",
        ONE_PREDICTOR if model.predictors else MANY_PREDICTORS,
        *[WEIGHTS] * features.weights,
        *[RIDGE] * features.ridge,
        *body,
    ]
    summary = _summary(model) + " Then their standard errors." * features.stderr
    inputs, statements = (*data, *["ridge"] * features.ridge), "\n".join(lines).splitlines()
    parts.append(define("fit", inputs, 1 + features.stderr, summary, statements, library.array))
    precision = "the dtype of its input" if library is TORCH else "float64"
    note = f"{UNTESTED if request.form else TESTED} It needs no compiler flags, and computes in {precision}."
    degree = f"\nDEGREE = {model.degree}\n" if model.degree > 1 else ""
    code = module(library, parts, degree).replace(f"ridge: {library.array}", "ridge: float")
    return f"{header(request, model, '#', note)}\n{code}"


def module(library: Library, parts: list[str], constants: str = "") -> str:
    """These functions, after the guards that they call."""
    used = [source for name, source in guards(library).items() if f"{name}(" in "".join(parts)]
    return "\n\n".join([f"{library.imports}\n{constants}", *used, *parts])


def _guarded(function: str, library: Library) -> str:
    lines = []
    for line in function.splitlines():
        after = (
            added
            for start, added in GUARDS.items()
            if line.startswith("    " + start.format(**vars(library)))
        )
        lines += [line, *(f"    {added.format(**vars(library))}" for added in next(after, []))]
    return "\n".join(lines) + "\n"


def _summary(model: Model) -> str:
    if model.predictors is None:
        return PARAMS if model.intercept else PARAMS.replace(", intercept first", "")
    what = "The intercept and slope" if model == LINE else "The coefficients in rising powers of x"
    return f"{what}, on the last axis, for x of (..., n) or (..., n, 1) and y of (..., n)."


def _solver(form: Form, request: Request, model: Model, library: Library) -> tuple[list[str], list[str]]:
    """The form's functions, and the statements of `fit` that call them."""
    words = vars(library) | {"first": int(not model.intercept)}
    if form.takes == "line":
        return functions(form, library, "line"), ["return line(x, y)"]
    if form.takes == "design":
        parts = functions(form, library)[:-1]
        if model.degree > 1:
            return parts, [RAW_POWERS.format(**words)]
        return parts, [
            *AS_MATRIX,
            WITH_ONES.format(**words) if model.intercept else "return coefficients(x, y)",
        ]
    parts = functions(form, library, "by_qr")
    if model.degree > 1:
        return parts, [SHIFTED_POWERS.format(**words)]
    if request.form:
        return parts, ["return by_qr(x, y)"]
    line = functions(find_form("covariance"), library, "line")  # QR of one column, without the factors' cost
    return line + parts, ["return line(x, y) if x.ndim == 1 else by_qr(x, y)"]
