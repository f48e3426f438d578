"""A solver as one torch or NumPy module: a form's functions, behind a `fit` that lays out the data."""

from derive.codegen.arrays import LIBRARIES, TORCH, Library, define
from derive.codegen.catalogue import choose, header
from derive.codegen.modules import AS_MATRIX, PARAMS, functions
from derive.codegen.request import Request
from derive.forms import Form, find_form
from derive.program.model import LINE, Model

AS_FLOATS = {
    "numpy": "x, y = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)",
    "torch": """\
if not (x.is_floating_point() and y.is_floating_point()):
    raise TypeError("x and y must be floating point; convert them with .double()")""",
}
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
UNTESTED = (
    "The condition is not tested: without it the result is NaN, an error or meaningless. It needs no "
    "compiler flags, and computes in {}."
)


def render(request: Request) -> str:
    form, library = choose(request), LIBRARIES[request.target]
    has_one = form.takes == "line" or request.degree > 1
    model = request.model._replace(predictors=1 if has_one else None)
    parts, body = _solver(form, request, model, library)
    lines = [AS_FLOATS[request.target], ONE_PREDICTOR if has_one else MANY_PREDICTORS, *body]
    fit = define("fit", ("x", "y"), 1, _summary(model), "\n".join(lines).splitlines(), library.array)
    precision = "the dtype of its input" if library is TORCH else "float64"
    degree = f"\nDEGREE = {model.degree}\n" if model.degree > 1 else ""
    top = f"{header(request, model, '#', UNTESTED.format(precision))}\n{library.imports}\n{degree}"
    return "\n\n".join([top, *parts, fit])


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
