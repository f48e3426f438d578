"""The named forms that read the rows more than once: the covariance form, and QR by modified Gram-Schmidt.

Their state has a fixed size. In each pass `update` takes every row, and then `end_pass` turns the pass's sums
into what the next one subtracts. The loop over the passes is the target's own fixed text.
"""

from derive.forms import Form
from derive.forms.lines import FINISH
from derive.program.builder import Code, Value, array
from derive.program.formulas import evaluate, lower
from derive.program.model import Model
from derive.program.nodes import INT, REAL, STATUS, Member, Parameter, Program, Struct
from derive.program.textbook import accumulate, leave_unless_finite, tolerance_for, with_excess, x_parameter

FORMS = ("covariance", "gram-schmidt")
MAX_PARAMS = 7  # the proof of more takes too long


def program(form: Form, model: Model, dtype: str, tolerance: str) -> Program:
    return (Covariance if form.name == "covariance" else GramSchmidt)(model, dtype, tolerance).code.finish()


class Passes:
    """A pivot is here summed from the squares of what is left of a column, and is no difference of sums.
    So it keeps its digits down to the square of the usual tolerance."""

    def __init__(self, model: Model, dtype: str, tolerance: str) -> None:
        self.model, self.code = model, Code(dtype)
        code = self.code
        self.predictors = code.constant("PREDICTORS", model.predictors or 1)
        self.params = code.constant("PARAMS", model.params)
        code.constant("PASSES", model.params, "over the rows: one for each parameter")
        members = *with_excess(code, [Member("n", REAL)]), *self.members()
        state = code.struct(Struct("State", members, "What `fit` keeps between rows."))
        params = Member("params", array(REAL, self.params), model.order, True)
        result = code.struct(Struct("Model", (params,), "A fit."))
        writes, x = Parameter("state", state, "write"), x_parameter(model, self.predictors)
        y, turn, target = Parameter("y", REAL), Parameter("pass", INT), Parameter("model", result, "write")

        with code.function("update", "Add one row to this pass's sums.", writes, x, y, turn) as values:
            code.emit("check", *values[1:3])
            with code.when(values[3].equals(0)):
                accumulate(code, values[0], "n", (), 1)
            self.update(*values)
        with code.function("end_pass", "After the last row of a pass.", writes, turn) as values:
            self.end_pass(*values)
        code.program.entries["end_pass"] = "end_pass"
        reads = writes._replace(access="read")
        with code.function("solve", "After the last pass.", reads, target, result=STATUS) as (source, fit):
            share = tolerance_for(code, tolerance, source.n)
            self.tolerance = share * share
            self.solve(source, fit.params)
            leave_unless_finite(code, fit)
        reads = target._replace(access="read")
        with code.function("predict", "The fitted value at x.", reads, x, result=REAL) as (fit, point):
            code.emit("check", point)
            row, total = self.columns(point), code.variable("total", REAL, 0)
            for j in code.loop("j", 0, self.params):
                code.set(total, fit.params[j] * row[j], "+")
            code.emit("return", total)

    def members(self) -> tuple[Member, ...]:
        raise NotImplementedError

    def update(self, state: Value, x: Value, y: Value, turn: Value) -> None:
        raise NotImplementedError

    def end_pass(self, state: Value, turn: Value) -> None:
        raise NotImplementedError

    def solve(self, state: Value, params: Value) -> None:
        raise NotImplementedError

    def columns(self, x: Value) -> Value:
        """A row of the design, with room for y after it."""
        code, first = self.code, int(self.model.intercept)
        row = code.variable("row", array(REAL, self.params + 1))
        if first:
            code.set(row[0], 1)
        if self.model.predictors == 1:
            code.set(row[first], x)
        else:
            for j in code.loop("j", 0, self.predictors):
                code.set(row[j + 1 if first else j], x[j])
        return row


class Covariance(Passes):
    def members(self) -> tuple[Member, ...]:
        sums = [Member(name, REAL) for name in ("sum_x", "sum_y", "sum_xx", "s_xx", "s_xy")]
        return *with_excess(self.code, sums), Member("mean_x", REAL), Member("mean_y", REAL)

    def update(self, state: Value, x: Value, y: Value, turn: Value) -> None:
        code = self.code
        with code.when(turn.equals(0)):
            for suffix, term in (("_x", x), ("_y", y), ("_xx", x * x)):
                accumulate(code, state, f"sum{suffix}", (), term, suffix)
        with code.when(turn.equals(1)):
            dx, dy = code.let("dx", x - state.mean_x), code.let("dy", y - state.mean_y)
            accumulate(code, state, "s_xx", (), dx * dx)
            accumulate(code, state, "s_xy", (), dx * dy, "_xy")

    def end_pass(self, state: Value, turn: Value) -> None:
        with self.code.when(turn.equals(0)):
            self.code.set(state.mean_x, state.sum_x / state.n)
            self.code.set(state.mean_y, state.sum_y / state.n)

    def solve(self, state: Value, params: Value) -> None:
        self.code.leave_if(~(state.s_xx > self.tolerance * state.sum_xx), "DEGENERATE")
        known = {name: getattr(state, name) for name in FINISH.inputs}
        for name, value, _ in lower(FINISH).assignments:
            known[name] = self.code.let(name, evaluate(value, known))
        self.code.set(params[0], known["intercept"])
        self.code.set(params[1], known["slope"])


class GramSchmidt(Passes):
    def members(self) -> tuple[Member, ...]:
        matrix = array(REAL, self.params, self.params + 1)
        sums = (
            Member("squares", array(REAL, self.params), "of each column, as it was given"),
            Member("s", matrix, "sum of column j times column k, once the columns before j are taken out"),
        )
        loadings = Member("loadings", matrix, "how much of column j is in the later column k, with y last")
        return *with_excess(self.code, sums), loadings

    def update(self, state: Value, x: Value, y: Value, turn: Value) -> None:
        code, row = self.code, self.columns(x)
        code.set(row[self.params], y)
        accumulate(code, state, "squares", (turn,), row[turn] * row[turn], "_square")
        code.comment("Take out the earlier columns. This row of Q is worked out again, and never stored.")
        for j in code.loop("j", 0, turn):
            for k in code.loop("k", j + 1, self.params + 1):
                code.set(row[k], row[j] * state.loadings[j][k], "-")
        for k in code.loop("k", turn, self.params + 1):
            accumulate(code, state, "s", (turn, k), row[turn] * row[k])

    def end_pass(self, state: Value, turn: Value) -> None:
        for k in self.code.loop("k", turn + 1, self.params + 1):
            self.code.set(state.loadings[turn][k], state.s[turn][k] / state.s[turn][turn])

    def solve(self, state: Value, params: Value) -> None:
        code = self.code
        for j in code.loop("j", 0, self.params):
            code.leave_if(~(state.s[j][j] > self.tolerance * state.squares[j]), "DEGENERATE")
        code.comment("The loadings are R, with each row divided by its diagonal. Substitute back.")
        for j in code.loop("j", 0, self.params, -1):
            code.set(params[j], state.loadings[j][self.params])
            for k in code.loop("k", j + 1, self.params):
                code.set(params[j], state.loadings[j][k] * params[k], "-")
