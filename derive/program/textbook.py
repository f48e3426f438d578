"""The named forms as programs in plain floats: Welford's recurrences, and those in raw sums."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any

from derive.algebra import Expr
from derive.forms import Form, Formula, welford
from derive.forms.steps import ELIMINATE, QUOTIENT
from derive.program.builder import Code, Value, array, typed
from derive.program.formulas import GROWTH, evaluate, from_sums, lower, minuend
from derive.program.model import Model
from derive.program.nodes import COUNT, REAL, STATUS, Member, Parameter, Program, Struct

PAIR = ("j", "k"), [("j", "k")]  # Welford's steps for two columns, which the loops run for every two


def program(form: Form, model: Model, dtype: str, tolerance: str) -> Program:
    return (Welford if form.steps else RawSums)(form, model, dtype, tolerance).code.finish()


def x_parameter(model: Model, predictors: Value) -> Parameter:
    return Parameter("x", REAL) if model.predictors == 1 else Parameter("x", array(REAL, predictors), "read")


def leave_unless_finite(code: Code, fit: Value) -> None:
    """The end of `solve`."""
    code.comment("Every other value enters the first parameter, and only a finite number cancels itself.")
    code.leave_if(~(fit.params[0] - fit.params[0]).equals(0), "NOT_FINITE")
    code.emit("succeed", fit)


def tolerance_for(code: Code, tolerance: str, rows: Value) -> Value:
    if code.program.dtype == "float32":
        return typed(tolerance, REAL)
    code.comment("The rounding error of a plain sum grows with the rows, and must not pass for data.")
    return code.let("tolerance", typed(tolerance, REAL) * (1 + typed(GROWTH, REAL) * rows))


def with_excess(code: Code, sums: Sequence[Member]) -> list[Member]:
    """A plain float32 sum keeps a digit or two after ten million rows, so each also keeps its error."""
    excess = [Member(f"{member.name}_excess", member.type, "its rounding error") for member in sums]
    return [*sums, *excess * (code.program.dtype == "float32")]


def accumulate(
    code: Code, state: Value, name: str, position: tuple[Value, ...], term: Value | int, suffix: str = ""
) -> None:
    """Add to a sum that was given to `with_excess`. After a block's first sum, each needs its own suffix."""
    total = reduce(getitem, position, getattr(state, name))
    if code.program.dtype != "float32":
        return code.set(total, term, "+")
    excess = reduce(getitem, position, getattr(state, f"{name}_excess"))
    if not suffix:
        code.comment("Kahan's summation: what rounding adds to a sum is taken off the next term.")
    corrected = code.let(f"corrected{suffix}", term - excess)
    grown = code.let(f"grown{suffix}", total + corrected)
    code.set(excess, grown - total - corrected)
    return code.set(total, grown)


def _step(formula: Formula, *arguments: Value) -> Value:
    return lower(formula).run(*arguments)[0]


class Textbook:
    """The frame that the forms share. The state holds `s`, a sum for each term with each term and with y."""

    is_centred: bool

    def __init__(self, form: Form, model: Model, dtype: str, tolerance: str) -> None:
        self.form, self.model, self.code = form, model, Code(dtype)
        code = self.code
        self.predictors = code.constant("PREDICTORS", model.predictors or 1)
        self.params = code.constant("PARAMS", model.params)
        self.terms = code.constant(
            "TERMS", model.terms if self.is_centred else model.params, "columns besides y"
        )
        self.row, self.matrix = array(REAL, self.terms + 1), array(REAL, self.terms, self.terms + 1)
        x = x_parameter(model, self.predictors)

        origin, sums, fitted = self.members()
        members = Member("count", COUNT), *origin, *with_excess(code, sums)
        state = code.struct(Struct("State", members, "All that is kept of the rows so far."))
        members = Member("params", array(REAL, self.params), model.order, True), *fitted
        result = code.struct(Struct("Model", members, "A fit."))
        reads, writes = Parameter("state", state, "read"), Parameter("state", state, "write")

        with code.function("update", "Add one row.", writes, x, Parameter("y", REAL)) as values:
            code.emit("check", *values[1:])
            self.update(*values)
        comment = "Add the rows of another state. Either may be empty."
        with code.function("merge", comment, writes, reads._replace(name="other")) as values:
            self.merge(*values)
        target = Parameter("model", result, "write")
        with code.function("solve", "Fit the rows so far.", reads, target, result=STATUS) as (source, fit):
            code.leave_if(source.count < model.params, "DEGENERATE")
            self.tolerance = tolerance_for(code, tolerance, source.count.cast(REAL))
            self.solve(source, fit)
            leave_unless_finite(code, fit)
        with code.function(
            "predict", "The fitted value at x.", target._replace(access="read"), x, result=REAL
        ) as values:
            code.emit("check", values[1])
            code.emit("return", self.predict(*values))

    def members(self) -> tuple[list[Member], list[Member], list[Member]]:
        """The state's origin, its running sums, and what a model keeps for predictions."""
        raise NotImplementedError

    def update(self, state: Value, x: Value, y: Value) -> None:
        raise NotImplementedError

    def merge(self, state: Value, other: Value) -> None:
        raise NotImplementedError

    def solve(self, state: Value, model: Value) -> None:
        raise NotImplementedError

    def predict(self, model: Value, x: Value) -> Value:
        raise NotImplementedError

    def each_predictor(self, x: Value) -> Iterator[tuple[Any, Value]]:
        if self.model.predictors == 1:
            yield 0, x
        else:
            yield from ((j, x[j]) for j in self.code.loop("j", 0, self.predictors))

    def each_sum(self) -> Iterator[tuple[Value, Value]]:
        """Moving the origin of powers needs both triangles."""
        for j in self.code.loop("j", 0, self.terms):
            for k in self.code.loop(
                "k", 0 if self.is_centred and self.model.degree > 1 else j, self.terms + 1
            ):
                yield j, k

    def columns(self, x: Value, origin: Value | None = None) -> Value:
        code, first = self.code, int(self.model.intercept and not self.is_centred)
        row = code.variable("row", self.row)
        if first:
            code.set(row[0], 1)
        for j, value in self.each_predictor(x):
            code.set(row[j + 1 if first else j], value if origin is None else value - origin[j])
        if self.model.degree > 1:
            for j in code.loop("j", first + 1, self.terms):
                code.set(row[j], row[j - 1] * row[first])
        return row

    def eliminate(self, state: Value, solved: Value) -> None:
        code, terms = self.code, self.terms
        code.comment(
            "Eliminate column by column (LDL'). A pivot is what earlier columns leave of a sum of squares."
        )
        s = code.variable("s", self.matrix)
        for j, k in self.each_sum():
            code.set(s[j][k], state.s[j][k])
        for i in code.loop("i", 0, terms):
            code.leave_if(~(s[i][i] > self.tolerance * state.s[i][i]), "DEGENERATE")
            for j in code.loop("j", i + 1, terms):
                multiplier = code.let("multiplier", _step(QUOTIENT, s[i][j], s[i][i]))
                for k in code.loop("k", j, terms + 1):
                    code.set(s[j][k], _step(ELIMINATE, s[j][k], multiplier, s[i][k]))
        code.comment("Substitute back: b_j = (s_jy - sum of s_jk b_k over the later k) / s_jj.")
        for j in code.loop("j", 0, terms, -1):
            rest = code.variable("rest", REAL, s[j][terms])
            for k in code.loop("k", j + 1, terms):
                code.set(rest, _step(ELIMINATE, rest, s[j][k], solved[k]))
            code.set(solved[j], _step(QUOTIENT, rest, s[j][j]))


class RawSums(Textbook):
    """The normal equations, or a line's formula in the same sums."""

    is_centred = False

    def members(self) -> tuple[list[Member], list[Member], list[Member]]:
        means = [Member("mean_x", REAL), Member("mean_y", REAL)] * (self.form.takes == "line")
        return [], [Member("s", self.matrix, "the upper triangle of X'X, with X'y beside it")], means

    def update(self, state: Value, x: Value, y: Value) -> None:
        row = self.columns(x)
        self.code.set(row[self.terms], y)
        for j, k in self.each_sum():
            accumulate(self.code, state, "s", (j, k), row[j] * row[k])
        self.code.set(state.count, 1, "+")

    def merge(self, state: Value, other: Value) -> None:
        for j, k in self.each_sum():
            self.code.set(state.s[j][k], other.s[j][k], "+")
        self.code.set(state.count, other.count, "+")

    def solve(self, state: Value, model: Value) -> None:
        if self.form.takes != "line":
            return self.eliminate(state, model.params)
        code, s, (formula, divisor) = self.code, state.s, from_sums(self.form)
        sums = {"n": s[0][0], "sum_x": s[0][1], "sum_y": s[0][2], "sum_xx": s[1][1], "sum_xy": s[1][2]}
        known = {name: code.let(name, value) for name, value in sums.items()}
        for name, value, _ in formula.assignments:
            known[name] = code.let(name, evaluate(value, known))
            if name == divisor:
                code.leave_if(~(known[name] > self.tolerance * evaluate(minuend(value), known)), "DEGENERATE")
        places = model.params[0], model.params[1], model.mean_x, model.mean_y
        for place, output in zip(places, formula.outputs, strict=True):
            code.set(place, evaluate(output, known))
        return None

    def predict(self, model: Value, x: Value) -> Value:
        if self.form.takes == "line":
            return model.mean_y + model.params[1] * (x - model.mean_x)
        row, total = self.columns(x), self.code.variable("total", REAL, 0)
        for j in self.code.loop("j", 0, self.terms):
            self.code.set(total, model.params[j] * row[j], "+")
        return total


class Welford(Textbook):
    is_centred = True

    def members(self) -> tuple[list[Member], list[Member], list[Member]]:
        origin = Member(
            "origin", array(REAL, self.predictors + 1), "the first row, from which each is measured"
        )
        sums = [
            Member("mean", self.row, "of each column so measured, with y last"),
            Member("s", self.matrix, "sum of (column j - mean j)(column k - mean k)"),
        ]
        return [origin], sums, [origin, sums[0], Member("slopes", array(REAL, self.terms), "about the means")]

    def update(self, state: Value, x: Value, y: Value) -> None:
        code, steps = self.code, _assignments(welford.update(*PAIR))
        with code.when(state.count.equals(0)):
            for j, value in self.each_predictor(x):
                code.set(state.origin[j], value)
            code.set(state.origin[self.predictors], y)
        row, delta = self.columns(x, state.origin), code.variable("delta", self.row)
        code.set(row[self.terms], y - state.origin[self.predictors])
        code.comment("Welford: the means move by delta / n, and s_jk grows by (j - old mean)(k - new mean).")
        code.set(state.count, 1, "+")
        known = {"new_count": code.let("new_count", state.count.cast(REAL))}
        for j in code.loop("j", 0, self.terms + 1):
            known |= {"j": row[j], "mean_j": state.mean[j], "delta_j": delta[j]}
            code.set(delta[j], evaluate(steps["delta_j"], known))
            accumulate(code, state, "mean", (j,), evaluate(steps["new_mean_j"].args[1], known))
        for j, k in self.each_sum():
            known = {"delta_j": delta[j], "k": row[k], "new_mean_k": state.mean[k]}
            accumulate(code, state, "s", (j, k), evaluate(steps["new_s_jk"].args[1], known))

    def merge(self, state: Value, other: Value) -> None:
        code, steps = self.code, _assignments(welford.merge(*PAIR))
        code.leave_if(other.count.equals(0))
        with code.when(state.count.equals(0)):
            for j in code.loop("j", 0, self.predictors + 1):
                code.set(state.origin[j], other.origin[j])
        mean, s = self._moved(state, other)
        code.comment("The spread of the whole is the spread within each part, plus that between their means.")
        counts = {"left_count": state.count, "right_count": other.count}
        known = {name: code.let(name, count.cast(REAL)) for name, count in counts.items()}
        for name in ("count", "share", "weight"):
            known[name] = code.let(name, evaluate(steps[name], known))
        gap = code.variable("gap", self.row)
        for j in code.loop("j", 0, self.terms + 1):
            known |= {"left_mean_j": state.mean[j], "right_mean_j": mean[j], "gap_j": gap[j]}
            code.set(gap[j], evaluate(steps["gap_j"], known))
            code.set(state.mean[j], evaluate(steps["mean_j"], known))
        for j, k in self.each_sum():
            known |= {"left_s_jk": state.s[j][k], "right_s_jk": s[j][k], "gap_j": gap[j], "gap_k": gap[k]}
            code.set(state.s[j][k], evaluate(steps["s_jk"], known))
        code.set(state.count, other.count, "+")

    def _moved(self, state: Value, other: Value) -> tuple[Value, Value]:
        code, terms = self.code, self.terms
        code.comment("The other rows, measured from this origin.")
        mean = code.variable("mean", self.row)
        if self.model.degree == 1:
            for j in code.loop("j", 0, terms + 1):
                code.set(mean[j], other.mean[j] + (other.origin[j] - state.origin[j]))
            return mean, other.s
        s, shift = code.variable("s", self.matrix), code.let("shift", other.origin[0] - state.origin[0])
        for j in code.loop("j", 0, terms + 1):
            code.set(mean[j], other.mean[j])
        for j, k in self.each_sum():
            code.set(s[j][k], other.s[j][k])
        code.set(mean[terms], other.origin[1] - state.origin[1], "+")
        code.comment(
            "By the binomial theorem, in passes that each add shift times a power to the next one up."
        )
        for lowest in code.loop("lowest", 0, terms):
            for j in code.loop("j", lowest, terms, -1):
                with code.when(j.equals(0)):
                    code.set(mean[0], shift, "+")
                with code.when(j > 0):
                    code.set(mean[j], shift * mean[j - 1], "+")
                    for k in code.loop("k", 0, terms + 1):
                        code.set(s[j][k], shift * s[j - 1][k], "+")
                    for k in code.loop("k", 0, terms):
                        code.set(s[k][j], shift * s[k][j - 1], "+")
        return mean, s

    def solve(self, state: Value, model: Value) -> None:
        code, terms, params = self.code, self.terms, model.params
        self.eliminate(state, model.slopes)
        for j in code.loop("j", 0, self.predictors + 1):
            code.set(model.origin[j], state.origin[j])
        for j in code.loop("j", 0, terms + 1):
            code.set(model.mean[j], state.mean[j])
        code.comment("The fit passes through the means: b_0 = mean y - sum of b_j mean j.")
        code.set(params[0], state.origin[self.predictors] + state.mean[terms])
        for j in code.loop("j", 0, terms):
            code.set(params[j + 1], model.slopes[j])
            centre = state.mean[j] if self.model.degree > 1 else state.origin[j] + state.mean[j]
            code.set(params[0], model.slopes[j] * centre, "-")
        if self.model.degree > 1:
            code.comment("So far the powers are of x - origin. Horner's scheme turns them into powers of x.")
            for lowest in code.loop("lowest", 0, terms):
                for j in code.loop("j", lowest, terms, -1):
                    code.set(params[j], state.origin[0] * params[j + 1], "-")

    def predict(self, model: Value, x: Value) -> Value:
        code = self.code
        code.comment("From the centre: the intercept can be too large to hold the digits that matter.")
        row, total = self.columns(x, model.origin), code.variable("total", REAL, model.mean[self.terms])
        for j in code.loop("j", 0, self.terms):
            code.set(total, model.slopes[j] * (row[j] - model.mean[j]), "+")
        return model.origin[self.predictors] + total


def _assignments(formula: Formula) -> dict[str, Expr]:
    return {name: value for name, value, _ in lower(formula).assignments}
