"""What the parts of the bounded solver share: its sizes, its state and a few helpers.

The columns of a row are a 1 if there is an intercept, the terms of x, and y last. With an intercept, x and y
are measured from an origin, which starts as the first row. The state holds the sum of each product of two
columns. Every difference from the origin is exact, so the choice of origin can widen a bound, never break it.
"""

from collections.abc import Iterator

from derive.program.builder import BALL, Code, Value, array
from derive.program.model import Features, Model
from derive.program.nodes import COUNT, INT, REAL, Member, Parameter, Struct
from derive.program.rules import Rules


class Frame:
    def __init__(self, model: Model, features: Features, dtype: str, may_fuse: bool) -> None:
        self.model, self.features, self.has_runs = model, features, dtype == "float32"
        self.code = code = Code(dtype)
        self.predictors = code.constant("PREDICTORS", model.predictors or 1)
        code.constant("TERMS", model.terms, "the parameters besides any intercept")
        self.params = code.constant("PARAMS", model.params)
        self.columns = code.constant("COLUMNS", model.params + 1, "one for each parameter, and then y")
        self.y = code.constant("Y", model.params, "the column of y")
        self.rules = Rules(code, may_fuse)

        self.vector, self.matrix = array(BALL, self.columns), array(BALL, self.columns, self.columns)
        self.origin = array(REAL, self.predictors + 1)
        self.x = Parameter("x", REAL)
        if model.predictors != 1:
            self.x = Parameter("x", array(REAL, self.predictors), "read")
        self.state = code.struct(self._state())
        self.reads, self.writes = (
            Parameter("state", self.state, "read"),
            Parameter("state", self.state, "write"),
        )

        self._helpers()

    def _state(self) -> Struct:
        features, members = self.features, [Member("count", COUNT, "of the rows so far")]
        if features.weights or features.forget:
            members.append(Member("refused", COUNT, "how many weights or factors were negative or NaN"))
        if self.model.intercept:
            members.append(Member("origin", self.origin, "x and then y are measured from here"))
        if features.stderr:
            members.append(Member("rows", BALL, "the count" + ", less what is forgotten" * features.forget))
        members.append(Member("sums", self.matrix, "of column j times column k, for k >= j"))
        if self.has_runs:
            members.append(Member("recent", self.matrix, "the same for the latest rows, not yet in sums"))
            members.append(Member("pending", INT, "how many rows that is"))
        return Struct("State", tuple(members), "All that is kept of the rows so far.")

    def each_moment(self, first: int = 0) -> Iterator[tuple[Value, Value]]:
        for j in self.code.loop("j", first, self.columns):
            for k in self.code.loop("k", j, self.columns):
                yield j, k

    def origin_of(self, owner: Value) -> list[Value]:
        """The argument that `fill_row` needs if there is an origin."""
        return [owner.origin] if self.model.intercept else []

    def opaque(self, name: str, value: Value) -> Value:
        """In C, a value that the compiler cannot see through. Else it could fuse a product of the caller's
        into our sums, or turn a loop that only copies or clears into a call of memcpy or memset."""
        return self.code.let(name, value, "volatile") if self.rules.may_fuse else value

    def copy_origin(self, target: Value, source: Value) -> None:
        for j in self.code.loop("j", 0, self.predictors + 1):
            self.code.set(target[j], self.opaque("value", source[j]))

    def set_origin(self, state: Value, x: Value, y: Value) -> None:
        code = self.code
        with code.when(state.count.equals(0)):
            if self.model.predictors == 1:
                code.set(state.origin[0], self.opaque("first_x", x))
            else:
                for j in code.loop("j", 0, self.predictors):
                    code.set(state.origin[j], self.opaque("value", x[j]))
            code.set(state.origin[self.predictors], self.opaque("first_y", y))

    def _helpers(self) -> None:
        code, model, first = self.code, self.model, int(self.model.intercept)
        parameters = Parameter("row", self.vector, "write"), self.x
        origin = [Parameter("origin", self.origin, "read")] * first
        with code.function("fill_row", "The columns that x gives a row.", *parameters, *origin) as (
            row,
            x,
            *origin,
        ):

            def measured(value: Value, j: Value | int) -> Value:
                return code.call("difference", value, origin[0][j]) if origin else value

            if first:
                code.set(row[0], 1)
            if model.predictors == 1:
                code.set(row[first], measured(x, 0))
            else:
                for j in code.loop("j", 0, self.predictors):
                    code.set(row[j + 1 if first else j], measured(x[j], j))
            if model.degree > 1:
                for j in code.loop("j", first + 1, self.params):
                    code.set(row[j], row[j - 1] * row[first])

        comment, matrix = (
            "The sums of all the rows, as a symmetric matrix.",
            Parameter("s", self.matrix, "write"),
        )
        with code.function("gather", comment, matrix, self.reads) as (s, state):
            for j, k in self.each_moment():
                code.set(
                    s[j][k], state.sums[j][k] + state.recent[j][k] if self.has_runs else state.sums[j][k]
                )
                code.set(s[k][j], s[j][k])

    def keep(self, state: Value, s: Value, factor: Value | None = None) -> None:
        """Replace the sums of all the rows."""
        code = self.code
        for j, k in self.each_moment():
            code.set(state.sums[j][k], s[j][k] if factor is None else factor * s[j][k])
            if self.has_runs:
                code.set(state.recent[j][k], 0)
        if self.has_runs:
            code.set(state.pending, 0)

    def gathered(self, state: Value, name: str = "s") -> Value:
        self.code.call("gather", s := self.code.variable(name, self.matrix), state)
        return s
