"""A solver as one SQL query: a chain of steps, each of which reads the one before."""

from collections.abc import Iterator

from derive.algebra import scalar, symbols
from derive.codegen.catalogue import choose, header, model_header
from derive.codegen.infix import infix, step
from derive.codegen.request import Request, unlike
from derive.codegen.sql_stages import Elimination, Stage, guarded, in_powers_of_x, pairs
from derive.forms import Form
from derive.forms.steps import ELIMINATE
from derive.program.columns import Columns, tree
from derive.program.formulas import SUMS, from_sums, minuend
from derive.program.model import MAX_DEGREE, MAX_PREDICTORS
from derive.targets.spelling import FormulaSpeller

ENGINES = {"duckdb": "DuckDB", "postgres": "PostgreSQL 12 or later", "sqlite": "SQLite 3.35 or later"}
RESULT = (
    "For {engine}. It returns a row for each group: its keys, the number n of complete rows, and the "
    "parameters. These are NULL where the condition fails, or holds only by rounding error. `derive code` "
    f"writes SQL for up to {MAX_PREDICTORS} predictors or degree {MAX_DEGREE}."
)
OUTSIDE = "Constants are read as columns too. A row where a formula has no value, as log(0), is incomplete."
# Most engines end the query where a function has no value.
FORMULAS = FormulaSpeller(
    {
        "/": "{} / NULLIF({}, 0)",
        "log": "LN(CASE WHEN {0} > 0 THEN {0} END)",
        "sqrt": "SQRT(CASE WHEN {0} >= 0 THEN {0} END)",
        "exp": "CASE WHEN {0} < -700 THEN 0 WHEN {0} < 700 THEN EXP({0}) END",
        "pow": "CASE WHEN {0} > 0 OR ({0} = 0 AND {1} >= 0) OR ({0} < 0 AND {1} = ROUND({1})) "
        "THEN POWER({0}, {1}) END",
    },
    "{name}({})",
)
NOTHING = "CAST(NULL AS DOUBLE PRECISION)"


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def render(request: Request, statistics: bool = True) -> str:
    """Without `statistics`, the steps that only --stderr needs are left out."""
    query = _Query(request.plain, request.stderr and statistics, request.own_model)
    form, keys, model = choose(request.plain), query.keys, request.own_model
    stages, results = (
        query.by_elimination() if request.plain.is_shifted or form.takes != "line" else query.by_formula(form)
    )

    if model:
        count = len(model.places)
        errors = [results[count], *(results[count + 1 + j] for j in model.places)] if query.statistics else []
        results = [*(results[j] for j in model.places), *errors]

    def own(name: str) -> str:
        return unlike(name, [request.table], request.dialect)

    source = ".".join(quote(name) for name in (request.schema, request.table) if name) + " AS source"
    parts, is_grouped = [], False
    for stage in stages:
        select = _select(stage, source)
        if stage.joins:
            select = f"{_select(stage.joins, own(stage.joins.name))}\n    UNION ALL\n{select}"
        if stage.is_grouping and keys:
            select += f"\n    GROUP BY {', '.join(keys)}"
        is_grouped = (is_grouped or stage.is_grouping) and not stage.joins
        # An engine that inlined these steps would copy each one into the next, exponentially often.
        materialized = (
            "MATERIALIZED " if is_grouped and (query.has_two_passes or query.model.terms > 1) else ""
        )
        parts.append(f"-- {stage.comment}\n{(source := own(stage.name))} AS {materialized}(\n{select}\n)")
    outputs = zip([*keys, "n", *results], request.result_columns, strict=False)
    items = [code if code == name else f"{code} AS {quote(name)}" for code, name in outputs]
    order = f"\nORDER BY {', '.join(f'{source}.{key}' for key in keys)}" if keys else ""
    note = RESULT.format(engine=ENGINES[request.dialect])
    about = (
        model_header(request, model, "--", note, OUTSIDE)
        if model
        else header(request, request.model, "--", note)
    )
    chain = ",\n".join(parts)
    return f"{about}\nWITH\n{chain}\nSELECT\n{_listed(items, ' ' * 4)}\nFROM {source}{order};\n"


def _select(stage: Stage, source: str) -> str:
    items = [
        *stage.kept,
        *(code if code == name else f"{code} AS {name}" for name, code in stage.columns.items()),
    ]
    return f"    SELECT\n{_listed(items, ' ' * 8)}\n    FROM {source}"


def _listed(items: list[str], indent: str) -> str:
    return ",\n".join(indent + item for item in items)


class _Query:
    def __init__(self, request: Request, statistics: bool, own: Columns | None) -> None:
        self.own = own
        self.request, self.model, self.statistics = request, request.model, statistics
        self.keys = tuple(f"key_{j + 1}" for j in range(len(request.by)))
        self.window = f"OVER (PARTITION BY {', '.join(self.keys)})" if self.keys else "OVER ()"
        count = len(request.x_columns)
        self.xs = ["x"] if count == 1 else [f"x{j + 1}" for j in range(count)]
        self.terms = self.xs if request.degree == 1 else [f"x{k + 1}" for k in range(request.degree)]
        self.w = ["w"] * request.weights
        self.total = "sum_w" if request.weights else "n"
        self.has_two_passes = request.form is None and (self.model.terms > 1 or request.stderr)
        # DuckDB's FSUM is Kahan's sum, whose error does not grow with the rows. One term can do without it.
        is_compensated = request.dialect == "duckdb" and request.form is None and self.model.terms > 1
        self.sum = "FSUM" if is_compensated and request.edition > 2 else "SUM"
        self.tolerance_grows = request.edition > 1 and self.sum == "SUM"
        # PostgreSQL ends the whole query at an overflow or underflow, where the others go on.
        self.is_strict = request.dialect == "postgres"
        self.counted = "counted" if self.is_strict or self.w or self.has_two_passes else "y"
        self.centres = {name: f"centre_{name}" for name in (*self.xs, "y") if request.is_shifted}

    def flushed(self, code: str, below: str = "1e-100") -> str:
        """The same over the reals. In floats, what is far below that size becomes 0, and cannot underflow."""
        return f"{code} + {below} - {below}" if self.is_strict else code

    def _reading(self) -> Iterator[Stage]:
        request, keys = self.request, self.keys
        cast = "CAST({0} AS DOUBLE PRECISION)"
        comment = "Cast first, because SQL divides integers as integers."
        if request.dialect == "sqlite":
            cast = f"CASE WHEN CAST({{0}} AS NUMERIC) = {{0}} THEN {cast} END"
            comment += " Text that is no number counts as missing."
        columns = {key: f"source.{quote(name)}" for key, name in zip(keys, request.by, strict=True)}
        names = dict(zip([*self.xs, "y", *self.w], request.columns, strict=True))
        read = {f"input_{k + 1}": name for k, name in enumerate(self.own.row_inputs)} if self.own else names
        columns |= {own: cast.format(f"source.{quote(name)}") for own, name in read.items()}
        yield Stage("numbers", comment, columns, ())
        if self.own:
            rows, inputs = self.own.regression.rows, {name: own for own, name in read.items()}
            formulas = zip(names, [*self.own.terms(rows), rows.response, rows.weight], strict=False)
            columns = {
                name: f"CAST({FORMULAS.code(tree(formula, inputs))} AS DOUBLE PRECISION)"
                for name, formula in formulas
            }
            yield Stage("model", "The columns of the model, its response and any weight.", columns, keys)

        present = " AND ".join("w <> 0" if name == "w" else f"{name} IS NOT NULL" for name in names)
        columns = {name: f"CASE WHEN {present} THEN {name} END" for name in names}
        columns |= {self.counted: columns["y"]}
        comment = "Blank each incomplete row, because an aggregate skips only the NULLs of its own argument."
        yield Stage("complete", comment, columns, keys)
        yield from self._in_range(list(names))

    def _in_range(self, names: list[str]) -> Iterator[Stage]:
        sizes, tests, degree = {}, [], self.model.degree
        if self.w:
            sizes, tests = {"least_w": f"MIN(w) {self.window}"}, ["least_w > 0"]
        for name in names if self.is_strict else ():
            is_power = name == "x" and degree > 1
            low, high = (30, 30) if name == "w" else (60 // degree, 100 // degree) if is_power else (60, 60)
            sizes[f"size_{name}"] = f"MAX(ABS({name})) {self.window}"
            tests.append(f"(size_{name} = 0 OR size_{name} BETWEEN 1e-{low} AND 1e{high})")
        if not tests:
            return
        yield Stage("sizes", "The extremes of each group, beside each of its rows.", sizes)
        why = ["has a negative weight"] * len(self.w) + ["would overflow or underflow"] * self.is_strict
        usable = {"usable": "CASE WHEN " + "\n            AND ".join(tests) + " THEN 1 END"}
        floors = {"w": "1e-45"}  # it multiplies two other values
        yield Stage("tested", f"A group is not usable if it {', or '.join(why)}.", usable)
        columns = {
            name: f"CASE WHEN usable IS NOT NULL THEN {self.flushed(name, floors.get(name, '1e-100'))} END"
            for name in names
        }
        comment = (
            "Blank such a group."
            + " Adding and taking away a tiny number turns tinier ones into 0." * self.is_strict
        )
        yield Stage("in_range", comment, columns, (*self.keys, "counted"))

    def by_formula(self, form: Form) -> tuple[list[Stage], list[str]]:
        program, divisor = from_sums(form)
        sums = {"n": f"COUNT({self.counted})"} | {name: f"SUM({term})" for name, term in SUMS.items()}
        stages = [
            *self._reading(),
            Stage("sums", "The raw sums of each group.", sums, self.keys, is_grouping=True),
        ]
        needed = symbols(*program.outputs[:2], *(value for _, value, _ in program.assignments))
        for name, value, _ in program.assignments:
            code, comment = infix(value), f"{name} = {infix(value)}"
            if name == divisor:
                code = guarded(code, infix(minuend(value)), self.tolerance_grows)
                comment += ", or NULL for a constant x"
            if scalar(name) in needed:
                stages.append(Stage(f"with_{name}", comment, {name: code}))
        return stages, ["intercept", "slope"]

    def by_elimination(self) -> tuple[list[Stage], list[str]]:
        """Sums of products, then LDLᵀ, then back substitution. A second pass fits the residuals."""
        terms, model = self.terms, self.model
        steps = slopes = ["slope"] if model.terms == 1 else [f"b_{term}" for term in terms]
        stages = [*self._reading(), *self._columns()]
        guesses = [f"guess_{term}" for term in terms] * self.has_two_passes
        if guesses:
            steps = [f"step_{term}" for term in terms]
            first = [s._replace(name=f"first_{s.name}") for s in self._solving(guesses, [])[1]]
            stages += [*first, *self._residuals(stages[-1].name, guesses)]
        elimination, solving = self._solving(steps, guesses)
        stages += solving
        if guesses:
            corrected = {
                b: f"{guess} + {change}" for b, guess, change in zip(slopes, guesses, steps, strict=True)
            }
            stages.append(Stage("corrected", "The fit of the residuals corrects the first fit.", corrected))
        results = slopes
        if model.intercept:
            level = self._mean("y")
            for term, slope, change in zip(terms, slopes, steps, strict=True):
                level = step(
                    ELIMINATE, level, change, f"(sum_{term} / {self.total})" if guesses else self._mean(term)
                )
                if guesses and term in self.centres:
                    level = step(ELIMINATE, level, slope, self.centres[term])
            stages.append(Stage("with_intercept", "The fit passes through the means.", {"intercept": level}))
            results = self._for_x(["intercept", *slopes])
        if not self.statistics:
            return stages, results
        errors = [
            f"SQRT(variance) * SQRT({' + '.join(f'{t} * {t}' for t in column)})" for column in self._spreads()
        ]
        return [*stages, *self._statistics(elimination)], [*results, "1 - rss / NULLIF(squares, 0)", *errors]

    def _mean(self, name: str) -> str:
        mean = f"sum_{name} / {self.total}"
        return f"({self.centres[name]} + {mean})" if name in self.centres else f"({mean})"

    def _for_x(self, coefficients: list[str]) -> list[str]:
        return in_powers_of_x(coefficients) if self.centres and self.model.degree > 1 else coefficients

    def _columns(self) -> Iterator[Stage]:
        if self.centres:
            mean = (
                f"SUM(w * {{}}) {self.window} / SUM(w) {self.window}"
                if self.w
                else f"AVG({{}}) {self.window}"
            )
            means = {centre: mean.format(name) for name, centre in self.centres.items()}
            shifted = {name: self.flushed(f"{name} - {centre}") for name, centre in self.centres.items()}
            yield Stage("centres", "The means of each group, beside each of its rows.", means)
            kept = *self.keys, *means, *self.w, *{self.counted} - {"y"}
            yield Stage("shifted", "Measure every row from them.", shifted, kept)
        if self.model.degree > 1:
            powers = ["x"]
            for _ in self.terms[1:]:
                powers.append(
                    f"({self.flushed(f'{powers[-1]} * x')})" if self.is_strict else f"{powers[-1]} * x"
                )
            yield Stage("powers", "The powers of x.", dict(zip(self.terms, powers, strict=True)))

    def _solving(self, slopes: list[str], guesses: list[str]) -> tuple[Elimination, list[Stage]]:
        def summed(*factors: str) -> str:
            return f"{self.sum}({' * '.join([*self.w, *factors])})"

        sums = {"n": f"COUNT({self.counted})"} | {
            name: f"MIN({name})" for name in (*self.centres.values(), *guesses)
        }
        sums |= {"sum_w": summed()} if self.w else {}
        sums |= {f"sum_{a}": summed(a) for a in (*self.terms, "y") if self.model.intercept}
        sums |= {f"sum_{a}{b}": summed(a, b) for a, b in pairs(self.terms)}
        if self.statistics and guesses:
            sums |= {
                "sum_yy": summed("y", "y"),
                "sum_given": summed("given"),
                "sum_squares": summed("given", "given"),
            }
        grouping = Stage(
            "sums", "The sums and the sums of products of each group.", sums, self.keys, is_grouping=True
        )
        least = "1e-170" if self.is_strict and self.model.degree > 1 else None
        elimination = Elimination(self.terms, self.model.intercept, self.total, least, self.tolerance_grows)
        return elimination, [grouping, *elimination.factorising(), *elimination.substituting(slopes)]

    def _residuals(self, rows: str, guesses: list[str]) -> Iterator[Stage]:
        """A window hands each group's fit to its rows. A join would lose keys that are NULL."""
        data, shared = [*self.terms, "y", *self.w, "counted"], (*self.keys, *self.centres.values())
        earlier = Stage(rows, "", {name: name for name in data} | dict.fromkeys(guesses, NOTHING), shared)
        fits = dict.fromkeys(data, NOTHING) | {name: name for name in guesses}
        yield Stage(
            "rows_and_fits",
            "The rows again, and a blank row with each group's first fit.",
            fits,
            shared,
            joins=earlier,
        )
        spread = {guess: f"MAX({guess}) {self.window}" for guess in guesses}
        yield Stage("guesses", "That fit, beside each row of its group.", spread, (*shared, *data))
        residual = "y"
        for guess, term in zip(guesses, self.terms, strict=True):
            residual = step(ELIMINATE, residual, guess, term)
        kept = *shared, *guesses, *(name for name in data if name != "y")
        comment = "Fit its residuals in place of y, which wins back the digits that elimination lost."
        given = {"given": "y"} if self.statistics else {}
        yield Stage("residuals", comment, {"y": self.flushed(residual)} | given, kept)

    def _spreads(self) -> list[list[str]]:
        """For each parameter, the numbers whose squares add up to its entry in the inverse of the sums."""
        count = self.model.params
        return [[f"t_{r}_{j}" for r in range(j, count)] for j in range(count)]

    def _statistics(self, elimination: Elimination) -> Iterator[Stage]:
        terms, intercept = self.terms, self.model.intercept
        squares = f"sum_squares - sum_given / {self.total} * sum_given" if intercept else "sum_squares"
        columns = {"left_over": elimination.residual_squares(), "squares": squares}
        yield Stage("sums_of_squares", "What the fit leaves of y, and what there was to explain.", columns)
        rss = "(left_over + ABS(left_over)) / 2"
        columns = {"rss": rss, "variance": f"{rss} / NULLIF(n - {self.model.params}, 0)"}
        yield Stage("with_variance", "Rounding can leave less than 0.", columns)
        yield from elimination.inverting()
        rows = [[f"m_{row}_{term}" for term in terms[: r + 1]] for r, row in enumerate(terms)]
        pivots = [f"pivot_{term}" for term in terms]
        if intercept:
            levels = (
                " + ".join(f"{m} * {self._mean(term)}" for m, term in zip(row, terms, strict=False))
                for row in rows
            )
            rows = [
                ["1"],
                *(self._for_x([f"-({level})", *row]) for level, row in zip(levels, rows, strict=True)),
            ]
            pivots = [f"NULLIF({self.total}, 0)", *pivots]
        columns = {
            f"t_{r}_{j}": self.flushed(f"({entry}) / SQRT({pivot})", "1e-135")
            for r, (row, pivot) in enumerate(zip(rows, pivots, strict=True))
            for j, entry in enumerate(row)
        }
        yield Stage("spreads", "The inverse of the sums is T'T, for this T.", columns)
