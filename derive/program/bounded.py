"""The default solver: moments in balls, in one pass and fixed memory. This file is how they are kept."""

from functools import cache

from derive.program import lanes
from derive.program.builder import BALL, Value, array
from derive.program.frame import Frame
from derive.program.model import LINE, Features, Model
from derive.program.nodes import INT, REAL, SIZE, Parameter, Program
from derive.program.solving import Solving

# Each addition widens a radius by a factor of UP. In float32 that would tell after a few million rows, so
# rows are summed in runs of this many, and the runs are summed apart.
RUN_ROWS = 4096


@cache
def program(model: Model, features: Features, dtype: str, may_fuse: bool) -> Program:
    return written(model, features, dtype, may_fuse).code.finish()


def written(model: Model, features: Features, dtype: str, may_fuse: bool) -> Frame:
    """The program while more can still be added to it."""
    frame = Frame(model, features, dtype, may_fuse)
    Updating(frame)
    Solving(frame)
    return frame


class Updating:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.code = frame, frame.code
        if frame.model.intercept:
            self._recentre()
        self._update()
        self._update_rows()
        self._merge()
        if frame.features.forget:
            self._forget()

    def _recentre(self) -> None:
        frame = self.frame
        code, matrix = self.code, Parameter("s", frame.matrix, "write")
        comment = "The sums after gap times column k is added to column j."
        parameters = matrix, Parameter("j", INT), Parameter("k", INT), Parameter("gap", BALL)
        with code.function("shear", comment, *parameters) as (s, j, k, gap):
            for i in code.loop("i", 0, frame.columns):
                code.set(s[j][i], gap * s[k][i], "+")
            for i in code.loop("i", 0, frame.columns):
                code.set(s[i][j], gap * s[i][k], "+")

        origins = (Parameter(name, frame.origin, "read") for name in ("before", "after"))
        comment = "Measure the same rows from another origin."
        with code.function("recentre", comment, matrix, *origins) as (s, before, after):
            if frame.model.degree == 1:
                for j in code.loop("j", 0, frame.predictors + 1):
                    code.call("shear", s, j + 1, 0, code.call("difference", before[j], after[j]))
                return
            code.comment(
                "By the binomial theorem, in passes that each add gap times a power to the next one up."
            )
            gap = code.let("gap", code.call("difference", before[0], after[0]))
            for lowest in code.loop("lowest", 1, frame.params):
                for j in code.loop("j", lowest, frame.params, -1):
                    code.call("shear", s, j, j - 1, gap)
            code.call("shear", s, frame.y, 0, code.call("difference", before[1], after[1]))

    def _refuse_negative(self, state: Value, value: Value) -> None:
        with self.code.when(~(value >= 0)):
            self.code.set(state.refused, 1, "+")
            self.code.emit("return", None)

    def _update(self) -> None:
        frame = self.frame
        code, intercept = self.code, frame.model.intercept
        parameters = (
            frame.writes,
            frame.x,
            Parameter("y", REAL),
            *[Parameter("weight", REAL)] * frame.features.weights,
        )
        comment = "Add one row." + " One of weight 0 counts for nothing." * frame.features.weights
        with code.function("update", comment, *parameters) as (state, x, y, *weights):
            code.emit("check", x, y, *weights)
            for weight in weights:
                self._refuse_negative(state, weight)
                code.leave_if(weight.equals(0))
            if intercept:
                frame.set_origin(state, x, y)
            weighted = row = code.variable("row", frame.vector)
            code.call("fill_row", row, x, *frame.origin_of(state))
            code.set(
                row[frame.y], code.call("difference", y, state.origin[frame.predictors]) if intercept else y
            )
            for weight in weights:
                weighted = code.variable("weighted", frame.vector)
                for j in code.loop("j", 0, frame.columns):
                    code.set(weighted[j], weight * row[j])

            sums = state.recent if frame.has_runs else state.sums
            if intercept:
                for k in code.loop("k", 0, frame.columns):
                    code.set(sums[0][k], weighted[k], "+")
            for j, k in frame.each_moment(int(intercept)):
                code.set(sums[j][k], weighted[j] * row[k], "+")
            code.set(state.count, 1, "+")
            if frame.features.stderr:
                code.set(state.rows, 1, "+")
            if frame.has_runs:
                code.comment("Every addition widens a radius a little, so no sum takes very many.")
                code.set(state.pending, 1, "+")
                with code.when(state.pending.equals(RUN_ROWS)):
                    frame.keep(state, frame.gathered(state))

    def _update_rows(self) -> None:
        frame = self.frame
        code, has_lanes = self.code, frame.model == LINE and not frame.features.weights
        kinds = {"x": frame.x.type, "y": REAL} | ({"weights": REAL} if frame.features.weights else {})
        arrays = [Parameter(name, array(kind or REAL, None), "read") for name, kind in kinds.items()]
        if has_lanes:
            lanes.define_block(frame, arrays)
        comment = "Add many rows." + " This is several times faster than adding each." * has_lanes
        with code.function("update_rows", comment, frame.writes, *arrays, Parameter("n", SIZE)) as (
            state,
            *rows,
            n,
        ):
            code.emit("check", *rows)
            for i in code.loop(
                "i", lanes.add_blocks(frame, state, rows, n) if has_lanes else 0, n, kind=SIZE
            ):
                code.call("update", state, *(values[i] for values in rows))

    def _merge(self) -> None:
        frame = self.frame
        code, comment = self.code, "Add the rows of another state. Either may be empty."
        with code.function("merge", comment, frame.writes, frame.reads._replace(name="other")) as (
            state,
            other,
        ):
            if frame.features.weights or frame.features.forget:
                with code.when(other.refused > 0):
                    code.set(state.refused, other.refused)
            code.leave_if(other.count.equals(0))
            s = frame.gathered(other)
            if frame.model.intercept:
                with code.when(state.count.equals(0)):
                    frame.copy_origin(state.origin, other.origin)
                code.call("recentre", s, other.origin, state.origin)
            for j, k in frame.each_moment():
                code.set(state.sums[j][k], s[j][k], "+")
            code.set(state.count, other.count, "+")
            if frame.features.stderr:
                code.set(state.rows, other.rows, "+")

    def _forget(self) -> None:
        code, frame = self.code, self.frame
        if frame.model.intercept:
            self._follow()
        comment = "Multiply the weight of every row so far by a factor, such as 0.99 before each new row."
        with code.function("forget", comment, frame.writes, Parameter("factor", REAL)) as (state, factor):
            code.emit("check", factor)
            self._refuse_negative(state, factor)
            s = frame.gathered(state)
            if frame.model.intercept:
                code.call("follow", state, s)
            frame.keep(state, s, factor)
            if frame.features.stderr:
                code.set(state.rows, factor, "*")

    def _follow(self) -> None:
        frame = self.frame
        code, matrix = self.code, Parameter("s", frame.matrix, "read")
        comment = "Where to measure column j from: its mean, if the rows have drifted from the old origin."
        parameters = matrix, Parameter("j", INT), Parameter("origin", REAL)
        with code.function("new_origin", comment, *parameters, result=REAL) as (s, j, origin):
            mean = code.let("mean", s[0][j].high / s[0][0].high)
            with code.when(2 * mean * s[0][j].high > s[j][j].high):
                code.emit("return", origin + mean)
            code.emit("return", origin)

        comment = "Old rows fade, so the origin has to follow the new ones."
        with code.function("follow", comment, frame.writes, matrix._replace(access="write")) as (state, s):
            after, moves = code.variable("after", frame.origin), code.variable("moves", INT, 0)
            for j in code.loop("j", 0, frame.predictors + 1):
                column = j + 1 if frame.model.degree == 1 else 1 + j * (frame.y - 1)
                code.set(after[j], code.call("new_origin", s, column, state.origin[j]))
                with code.when(~after[j].equals(state.origin[j])):
                    code.set(moves, 1, "+")
            code.leave_if(moves.equals(0))
            code.call("recentre", s, state.origin, after)
            frame.copy_origin(state.origin, after)
