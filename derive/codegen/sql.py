"""A solver as one SQL query: a chain of steps, each of which reads the one before."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

from derive.algebra import scalar, symbols
from derive.codegen.catalogue import choose, header
from derive.codegen.infix import infix, step
from derive.codegen.request import Request, unlike
from derive.forms import Form
from derive.forms.steps import ELIMINATE, PRODUCT, QUOTIENT
from derive.program.formulas import SUMS, TOLERANCE, from_sums, minuend
from derive.program.model import MAX_DEGREE, MAX_PREDICTORS, Model

ENGINES = {"duckdb": "DuckDB", "postgres": "PostgreSQL 12 or later", "sqlite": "SQLite 3.35 or later"}
RESULT = (
    "For {engine}. It returns a row for each group: its keys, the number n of complete rows, and the "
    "parameters. These are NULL where the condition fails, or holds only by rounding error. `derive code` "
    f"writes SQL for up to {MAX_PREDICTORS} predictors or degree {MAX_DEGREE}."
)


class Stage(NamedTuple):
    """One common table expression. `columns` maps each new name to its code."""

    name: str
    comment: str
    columns: dict[str, str]
    kept: tuple[str, ...] = ("*",)
    is_grouping: bool = False


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def render(request: Request) -> str:
    form = choose(request)
    keys = tuple(f"key_{j + 1}" for j in range(len(request.by)))
    count = len(request.x_columns)
    xs = ["x"] if count == 1 else [f"x{j + 1}" for j in range(count)]
    if request.is_shifted or form.takes != "line":
        stages, results = _by_elimination(request, xs, keys)
    else:
        stages, results = _by_formula(form, keys)

    source = ".".join(quote(name) for name in (request.schema, request.table) if name) + " AS source"
    parts, is_grouped = [], False
    for stage in [*_reading(request, xs, keys), *stages]:
        items = [*stage.kept, *(f"{code} AS {name}" for name, code in stage.columns.items())]
        grouping = f"\n    GROUP BY {', '.join(keys)}" if stage.is_grouping and keys else ""
        is_grouped |= stage.is_grouping
        name = unlike(stage.name, [request.table], request.dialect)
        # An engine that inlined these steps would copy each one into the next, exponentially often.
        materialized = "MATERIALIZED " if is_grouped and request.model.terms > 1 else ""
        parts.append(
            f"-- {stage.comment}\n{name} AS {materialized}(\n"
            f"    SELECT\n{_listed(items, ' ' * 8)}\n    FROM {source}{grouping}\n)"
        )
        source = name
    outputs = zip([*keys, "n", *results], request.result_columns, strict=True)
    items = [code if code == name else f"{code} AS {quote(name)}" for code, name in outputs]
    order = f"\nORDER BY {', '.join(f'{source}.{key}' for key in keys)}" if keys else ""
    about = header(request, request.model, "--", RESULT.format(engine=ENGINES[request.dialect]))
    chain = ",\n".join(parts)
    return f"{about}\nWITH\n{chain}\nSELECT\n{_listed(items, ' ' * 4)}\nFROM {source}{order};\n"


def _listed(items: list[str], indent: str) -> str:
    return ",\n".join(indent + item for item in items)


def _guarded(code: str, scale: str) -> str:
    return f"CASE WHEN {code} > {TOLERANCE['float64']} * {scale} THEN {code} END"


def _reading(request: Request, xs: list[str], keys: tuple[str, ...]) -> list[Stage]:
    cast = "CAST({0} AS DOUBLE PRECISION)"
    comment = "Cast first, because SQL divides integers as integers."
    if request.dialect == "sqlite":
        cast = f"CASE WHEN CAST({{0}} AS NUMERIC) = {{0}} THEN {cast} END"
        comment += " Text that is no number counts as missing."
    columns = {key: f"source.{quote(name)}" for key, name in zip(keys, request.by, strict=True)}
    names = dict(zip([*xs, "y"], [*request.x_columns, request.y], strict=True))
    columns |= {own: cast.format(f"source.{quote(name)}") for own, name in names.items()}
    present = " AND ".join(f"{name} IS NOT NULL" for name in names)
    return [
        Stage("numbers", comment, columns, ()),
        Stage(
            "complete",
            "Blank each incomplete row, because an aggregate skips only the NULLs of its own argument.",
            {name: f"CASE WHEN {present} THEN {name} END" for name in names},
            keys,
        ),
    ]


def _by_formula(form: Form, keys: tuple[str, ...]) -> tuple[list[Stage], list[str]]:
    program, divisor = from_sums(form)
    sums = {"n": "COUNT(y)"} | {name: f"SUM({term})" for name, term in SUMS.items()}
    stages = [Stage("sums", "The raw sums of each group.", sums, keys, is_grouping=True)]
    needed = symbols(*program.outputs[:2], *(value for _, value, _ in program.assignments))
    for name, value, _ in program.assignments:
        code, comment = infix(value), f"{name} = {infix(value)}"
        if name == divisor:
            code, comment = _guarded(code, infix(minuend(value))), f"{comment}, or NULL for a constant x"
        if scalar(name) in needed:
            stages.append(Stage(f"with_{name}", comment, {name: code}))
    return stages, ["intercept", "slope"]


def _by_elimination(request: Request, xs: list[str], keys: tuple[str, ...]) -> tuple[list[Stage], list[str]]:
    """Sums of products, then LDLᵀ, then back substitution."""
    model, centred = request.model, [*xs, "y"] * request.is_shifted
    terms = xs if model.degree == 1 else [f"x{k + 1}" for k in range(model.degree)]
    slopes = ["slope"] if model.terms == 1 else [f"b_{term}" for term in terms]
    entry = {(a, b): f"sum_{a}{b}" for a, b in _pairs(terms)}
    stages = [
        *_summing(model, centred, terms, keys),
        *_eliminating(entry, terms, model.intercept),
        *_substituting(entry, terms, slopes),
    ]
    if not model.intercept:
        return stages, slopes

    def mean(name: str) -> str:
        return f"(centre_{name} + sum_{name} / n)" if name in centred else f"(sum_{name} / n)"

    level, results = mean("y"), ["intercept", *slopes]
    for term, slope in zip(terms, slopes, strict=True):
        level = step(ELIMINATE, level, slope, mean(term))
    stages.append(Stage("with_intercept", "The fit passes through the means.", {"intercept": level}))
    return stages, _in_powers_of_x(results) if centred and model.degree > 1 else results


def _pairs(terms: list[str]) -> list[tuple[str, str]]:
    return list(combinations_with_replacement([*terms, "y"], 2))[:-1]


def _summing(model: Model, centred: list[str], terms: list[str], keys: tuple[str, ...]) -> Iterator[Stage]:
    centres = {name: f"centre_{name}" for name in centred}
    if centres:
        window = f"OVER (PARTITION BY {', '.join(keys)})" if keys else "OVER ()"
        means = {centre: f"AVG({name}) {window}" for name, centre in centres.items()}
        shifted = {name: f"{name} - {centre}" for name, centre in centres.items()}
        yield Stage("centres", "The means of each group, beside each of its rows.", means)
        yield Stage("shifted", "Measure every row from them.", shifted, (*keys, *means))
    if model.degree > 1:
        powers = {term: " * ".join(["x"] * (k + 1)) for k, term in enumerate(terms)}
        yield Stage("powers", "The powers of x.", powers)
    sums = {"n": "COUNT(y)"} | {centre: f"MIN({centre})" for centre in centres.values()}
    sums |= {f"sum_{a}": f"SUM({a})" for a in (*terms, "y") if model.intercept}
    sums |= {f"sum_{a}{b}": f"SUM({step(PRODUCT, a, b)})" for a, b in _pairs(terms)}
    yield Stage("sums", "The sums and the sums of products of each group.", sums, keys, is_grouping=True)


def _eliminating(entry: dict[tuple[str, str], str], terms: list[str], intercept: bool) -> Iterator[Stage]:
    """`entry` follows the newest name of each sum. With an intercept the first pivot is n, which centres."""
    name, comment = "centred", "Centre the sums exactly: s_ab = sum_ab - sum_a / n * sum_b."
    row, pivot = {a: f"sum_{a}" for a in (*terms, "y") if intercept}, "n"
    if not intercept:
        name, comment = "checked", "The first pivot."
    for k, term in enumerate(terms):
        columns = {}
        for a, b in _pairs(terms[k:]) if row else [(term, term)]:
            code = step(ELIMINATE, entry[a, b], step(QUOTIENT, row[a], pivot), row[b]) if row else entry[a, b]
            entry[a, b] = f"pivot_{term}" if a == b == term else f"s_{a}{b}" + f"_{k}" * (k > 0)
            columns[entry[a, b]] = _guarded(code, f"sum_{a}{b}") if a == b == term else code
        yield Stage(name, f"{comment} A pivot that is lost in rounding error is NULL.", columns)
        row, pivot = {a: entry[term, a] for a in (*terms[k + 1 :], "y")}, entry[term, term]
        name, comment = f"without_{term}", f"Take out {term}: s_ab - s_{term}a / pivot * s_{term}b."


def _substituting(entry: dict[tuple[str, str], str], terms: list[str], slopes: list[str]) -> Iterator[Stage]:
    for k, term in reversed(list(enumerate(terms))):
        rest = entry[term, "y"]
        for later, slope in zip(terms[k + 1 :], slopes[k + 1 :], strict=True):
            rest = step(ELIMINATE, rest, entry[term, later], slope)
        code = step(QUOTIENT, rest if term == terms[-1] else f"({rest})", entry[term, term])
        comment = f"Substitute back for the coefficient of {term}." if terms[1:] else "slope = s_xy / s_xx"
        yield Stage(f"with_{slopes[k]}", comment, {slopes[k]: code})


def _in_powers_of_x(coefficients: list[str]) -> list[str]:
    """Expand a polynomial in x - centre by the binomial theorem, nested as in Horner's scheme."""
    expanded = []
    for k in range(len(coefficients)):
        *lower, code = (
            name if comb(j, k) == 1 else f"{comb(j, k)} * {name}"
            for j, name in enumerate(coefficients)
            if j >= k
        )
        for depth, term in enumerate(reversed(lower)):
            code = step(ELIMINATE, term, "centre_x", f"({code})" if depth or "*" in code else code)
        expanded.append(code)
    return expanded
