"""A user's own model in torch or NumPy: `fit` computes the columns, and hands them to `by_qr`."""

from keyword import iskeyword

from derive.codegen import python, python_features
from derive.codegen.arrays import LIBRARIES, TORCH, define
from derive.codegen.catalogue import model_header
from derive.codegen.request import Request
from derive.program.columns import Columns, tree
from derive.program.model import Features
from derive.targets.spelling import PRECEDENCE, FormulaSpeller

OURS = (
    "np",
    "torch",
    "floats",
    "by_qr",
    "zero",
    "columns",
    "response",
    "weights",
    "rows",
    "scales",
    "result",
)


def features_of(request: Request, columns: Columns) -> Features:
    return request.plain.features._replace(ridge=bool(columns.regression.penalties))


def render(request: Request, columns: Columns) -> str:
    library, regression, features = (
        LIBRARIES[request.target],
        columns.regression,
        features_of(request, columns),
    )
    module, axis = library.module, library.axis
    given = [*dict.fromkeys([*columns.row_inputs, *regression.constants])]
    taken = (*OURS, *given)
    names = {name: name for name in given}
    for name in (name for name in given if name in OURS or iskeyword(name)):
        names[name] = next(new for k in range(1, len(taken)) if (new := name + "_" * k) not in taken)
    speller = FormulaSpeller({"pow": "({}) ** ({})"}, f"{module}.{{name}}({{}})")
    data = [names[name] for name in given if name in regression.data]

    def value(formula: str, zero: str = "zero") -> str:
        return f"{zero} + {speller.code(tree(formula, names), PRECEDENCE['*'])}"

    def stacked(name: str, values: list[str], end: str = "") -> list[str]:
        return [
            f"{name} = [",
            *(f"    {item}," for item in values),
            "]",
            f"{name} = {module}.stack({name}, {axis}=-1){end}",
        ]

    convert = (
        "torch.as_tensor({}, dtype=zero.dtype, device=zero.device)" if library is TORCH else "floats({})"
    )
    lines = [f"{name} = floats({name})" for name in data]
    lines += [f"zero = {module}.zeros_like({' + '.join(data)})"]
    lines += [f"{names[name]} = {convert.format(names[name])}" for name in regression.constants]
    lines += stacked("columns", list(map(value, columns.terms(regression.rows))))
    lines.append(f"response = {value(regression.rows.response)}")
    arguments = ["columns", "response[..., None]"]
    if columns.is_weighted:
        lines.append(f"weights = {value(regression.rows.weight)}")
        arguments.append(f"{module}.where(weights >= 0, weights, {module}.nan)[..., None]")
    if penalties := regression.penalties:
        lines.append("# Each penalty is one more row, with its response last.")
        entries = [value(f, "zero.sum()") for p in penalties for f in (*columns.terms(p), p.response)]
        lines += stacked("rows", entries, f".reshape({len(penalties)}, -1)")
        lines += stacked("scales", [value(p.weight, "zero.sum()") for p in penalties], "[:, None] ** 0.5")
        arguments += ["scales * rows[:, :-1]", "scales * rows[:, -1:]"]
    lines.append(
        f"result = by_qr({', '.join(arguments)})" + f"[..., {columns.places}, :]" * bool(columns.intercept)
    )
    lines.append(python_features.results(features).format(**vars(library)))
    summary = (
        "The unknowns, on the last axis, for data of shape (..., n) and constants that are single numbers."
    )
    summary += " Then their standard errors." * request.stderr
    fit = define("fit", tuple(names.values()), 1 + request.stderr, summary, lines, library.array)
    parts = python_features.functions(columns.model.intercept, features, library, request.edition)
    return f"{model_header(request, columns, '#', python.TESTED)}\n{python.module(library, [*parts, fit])}"
