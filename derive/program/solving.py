"""The second half of the bounded solver: from the sums, by LDLᵀ in balls, to a model and its predictions."""

from derive.program.builder import BALL, Value, array
from derive.program.frame import Frame
from derive.program.nodes import INT, REAL, STATUS, Member, Parameter, Struct


class Solving:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.code, self.model = frame, frame.code, frame.model
        self.first = int(frame.model.intercept)  # the first column that is not all ones
        self.result = self.code.struct(self._result())
        self._factor()
        self._regress()
        if self.model.intercept:
            self._unshift()
        self._residuals()
        self._solve()
        self._predict()

    def _result(self) -> Struct:
        frame, values = self.frame, array(REAL, self.frame.params)
        members = [
            Member("params", values, self.model.order, True),
            Member("bound", values, "no parameter is further than this from its exact value", True),
            Member(
                "r2", REAL, "the share of the variation of y that is explained; NaN if there is none", True
            ),
        ]
        if frame.features.stderr:
            members.append(Member("variance", values, "the square of each standard error", True))
        if self.model.intercept:
            members.append(Member("origin", frame.origin))
        members.append(Member("coefficients", frame.vector, "unrounded, for predictions"))
        return Struct("Model", tuple(members), "A fit.")

    def _factor(self) -> None:
        code, frame = self.code, self.frame
        comment = (
            "Eliminate column by column, so that sums = L D L'. The diagonal of s gets the pivots D: what "
            "the earlier columns leave of each sum of squares. Below it is L, and above it D L'."
        )
        parameters = Parameter("s", frame.matrix, "write"), Parameter("sums", frame.matrix, "read")
        with code.function("factorise", comment, *parameters) as (s, sums):
            for j, k in frame.each_moment():
                code.set(s[j][k], sums[j][k])
                code.set(s[k][j], s[j][k])
            for i in code.loop("i", 0, frame.params):
                for j in code.loop("j", i + 1, frame.columns):
                    code.set(s[j][i], s[i][j] / s[i][i])
                    for k in code.loop("k", j, frame.columns):
                        code.set(s[j][k], s[j][i] * s[i][k], "-")

    def _regress(self) -> None:
        code, frame = self.code, self.frame
        comment = "By back substitution, the coefficients of column r on the columns before it. c[r] is -1."
        parameters = (
            Parameter("c", frame.vector, "write"),
            Parameter("s", frame.matrix, "read"),
            Parameter("r", INT),
        )
        with code.function("regress", comment, *parameters) as (c, s, r):
            for j in code.loop("j", 0, frame.columns):
                code.set(c[j], 0)
            code.set(c[r], -1)
            for j in code.loop("j", 0, r, -1):
                for k in code.loop("k", j + 1, r + 1):
                    code.set(c[j], s[k][j] * c[k], "-")

    def _unshift(self) -> None:
        code, frame = self.code, self.frame
        parameters = Parameter("c", frame.vector, "write"), Parameter("origin", frame.origin, "read")
        with code.function("unshift", "From coefficients for x - origin to those for x.", *parameters) as (
            c,
            origin,
        ):
            if self.model.degree == 1:
                for j in code.loop("j", 0, frame.predictors):
                    code.set(c[0], origin[j] * c[j + 1], "-")
            else:
                for lowest in code.loop("lowest", 1, frame.params):
                    for j in code.loop("j", lowest, frame.params, -1):
                        code.set(c[j - 1], origin[0] * c[j], "-")

    def _residuals(self) -> None:
        code, frame = self.code, self.frame
        comment = "The centre of a ball, as a number with no error."
        with code.function("midpoint", comment, Parameter("a", BALL), result=BALL) as (a,):
            code.emit("return", code.call("difference", a.high, -a.low))
        comment = "For each column, its sum of products with what the guess leaves of y."
        parameters = (
            Parameter("left", frame.vector, "write"),
            Parameter("sums", frame.matrix, "read"),
            Parameter("guess", frame.vector, "read"),
        )
        with code.function("find_residuals", comment, *parameters) as (left, sums, guess):
            for j in code.loop("j", 0, frame.params):
                total = code.variable("total", BALL, sums[j][frame.y])
                for k in code.loop("k", 0, j):
                    code.set(total, sums[k][j] * guess[k], "-")
                for k in code.loop("k", j, frame.params):
                    code.set(total, sums[j][k] * guess[k], "-")
                code.set(left[j], total)

    def _solve(self) -> None:
        code, frame, features = self.code, self.frame, self.frame.features
        parameters = (
            frame.reads,
            *[Parameter("ridge", REAL)] * features.ridge,
            Parameter("model", self.result, "write"),
        )
        comment = "Fit the rows so far."
        if features.ridge:
            comment += (
                " The penalty is ridge times the sum of the squared coefficients, with any intercept free."
            )
        with code.function("solve", comment, *parameters, result=STATUS) as (state, *ridges, model):
            ridge = ridges[0] if ridges else None
            if ridge is not None:
                code.emit("check", ridge)
                code.leave_if(~(ridge >= 0), "NOT_FINITE")
            if features.weights or features.forget:
                code.leave_if(state.refused > 0, "NOT_FINITE")
            sums = frame.gathered(state, "sums")
            s, c = code.variable("s", frame.matrix), code.variable("c", frame.vector)
            if ridge is not None:
                self._penalise(state, sums, c, ridge)
            for j in code.loop("j", 0, frame.columns):
                code.leave_if(~code.call("is_finite", sums[j][j].radius), "NOT_FINITE")
            self._factor_or_decline(state, sums, s, c, ridge)
            self._parameters(state, model, sums, s, c)
            self._statistics(state, model, s, c, ridge)
            code.emit("succeed", model)

    def _penalise(self, state: Value, s: Value, c: Value, ridge: Value) -> None:
        code, frame = self.code, self.frame
        if self.model.degree == 1 or not self.model.intercept:
            for j in code.loop("j", self.first, frame.params):
                code.set(s[j][j], ridge, "+")
            return
        code.comment("The penalty is on the powers of x. Each is a row, written in the powers of x - origin.")
        for i in code.loop("i", 1, frame.params):
            row = code.variable("row", frame.vector)
            for j in code.loop("j", 0, frame.columns):
                for k in code.loop("k", 0, frame.columns):
                    code.set(c[k], 0)
                code.set(c[j], 1)
                code.call("unshift", c, state.origin)
                code.set(row[j], c[i])
            for j, k in frame.each_moment():
                code.set(s[j][k], ridge * row[j] * row[k], "+")

    def _factor_or_decline(self, state: Value, sums: Value, s: Value, c: Value, ridge: Value | None) -> None:
        code, frame = self.code, self.frame
        may_be_aliased = self.model.degree == 1  # powers count as exact
        if may_be_aliased:
            code.comment("The noise in a column: 16 u^2 times its sum of squares, as it was given.")
            noise, share = code.variable("noise", frame.vector), code.let("share", 16 * frame.rules.u2)
            for j in code.loop("j", self.first, frame.params):
                squares = sums[j][j]
                if self.model.intercept:
                    shift = code.let("shift", state.origin[j - 1])
                    squares += shift * code.let("outer", sums[0][j] + sums[0][j] + shift * sums[0][0])
                code.set(noise[j], share * squares)
        code.comment("No result rests on a division by a pivot that might be zero.")
        code.call("factorise", s, sums)
        for j in code.loop("j", 0, frame.params):
            code.leave_if(~code.call("is_clearly_positive", s[j][j]), "DEGENERATE")

        def decline_aliased() -> None:
            for r in code.loop("r", self.first, frame.params):
                code.call("regress", c, s, r)
                signal = code.variable("signal", BALL, s[r][r])
                for j in code.loop("j", self.first, r + 1):
                    code.set(signal, noise[j] * c[j] * c[j], "-")
                code.leave_if(~code.call("is_clearly_positive", signal), "DEGENERATE")

        if may_be_aliased:
            code.comment("A column is aliased if the earlier ones leave no more of it than their noise.")
            if ridge is None:
                decline_aliased()
            else:
                with code.when(ridge.equals(0)):
                    decline_aliased()

    def _unshifted(self, state: Value, c: Value) -> None:
        if self.model.intercept:
            self.code.call("unshift", c, state.origin)

    def _parameters(self, state: Value, model: Value, sums: Value, s: Value, c: Value) -> None:
        code, frame = self.code, self.frame
        code.comment("The parameters are the coefficients of y on the other columns.")
        code.call("regress", model.coefficients, s, frame.y)
        if self.model.intercept:
            frame.copy_origin(model.origin, state.origin)
        code.comment(
            "Their radii are too wide, since back substitution adds up errors that really cancel. So take "
            "their centres as a guess, and add the inverse of the sums times its residuals. That inverse is "
            "the sum of c c' / pivot, over the regression c of each column."
        )
        solution, left = code.variable("solution", frame.vector), code.variable("left", frame.vector)
        for j in code.loop("j", 0, frame.columns):
            code.set(solution[j], code.call("midpoint", model.coefficients[j]))
        code.call("find_residuals", left, sums, solution)
        if self.model.intercept:
            code.set(solution[0], state.origin[frame.predictors], "+")
        self._unshifted(state, solution)
        for r in code.loop("r", 0, frame.params):
            code.call("regress", c, s, r)
            step = code.variable("step", BALL, 0)
            for j in code.loop("j", 0, r + 1):
                code.set(step, c[j] * left[j], "+")
            code.set(step, s[r][r], "/")
            self._unshifted(state, c)
            for j in code.loop("j", 0, r + 1):
                code.set(solution[j], step * c[j], "+")
        for j in code.loop("j", 0, frame.params):
            code.set(model.params[j], solution[j].high)
            code.set(model.bound[j], code.call("error", solution[j]))
            is_finite = code.call("is_finite", model.params[j]) & code.call("is_finite", model.bound[j])
            code.leave_if(~is_finite, "NOT_FINITE")

    def _statistics(self, state: Value, model: Value, s: Value, c: Value, ridge: Value | None) -> None:
        code, frame, y = self.code, self.frame, self.frame.y
        code.comment(
            "The last pivot is what the fit leaves of y, and each column before it explained a part."
        )
        if ridge is not None:
            code.call("regress", c, s, y)
            self._unshifted(state, c)
        rss, explained = code.variable("rss", BALL, s[y][y]), code.variable("explained", BALL, 0)
        for j in code.loop("j", self.first, frame.params):
            code.set(explained, s[y][j] * s[j][y], "+")
            if ridge is not None:
                penalty = code.let("penalty", ridge * c[j] * c[j])
                code.set(explained, penalty, "+")
                code.set(rss, penalty, "-")
        with code.when(rss.high < 0):
            code.set(rss, 0)
        code.set(model.r2, explained.high / (explained.high + rss.high))
        if not frame.features.stderr:
            return

        code.comment("With no rows to spare, the variance of the residuals is 0 / 0, which is NaN.")
        freedom = code.variable("freedom", BALL, state.rows - self.model.params)
        with code.when(~(freedom.high > 0)):
            code.set(freedom, 0)
            code.set(rss, 0)
        code.comment("The variances are that variance times the diagonal of the inverse of the sums.")
        for j in code.loop("j", 0, frame.params):
            code.set(model.variance[j], 0)
        for r in code.loop("r", 0, frame.params):
            code.call("regress", c, s, r)
            self._unshifted(state, c)
            scale = code.let("scale", rss.high / freedom.high / s[r][r].high)
            for j in code.loop("j", 0, frame.params):
                code.set(model.variance[j], scale * c[j].high * c[j].high, "+")

    def _predict(self) -> None:
        code, frame = self.code, self.frame
        comment = "The fitted value at x. It keeps digits that the rounded parameters would lose."
        parameters = Parameter("model", self.result, "read"), frame.x
        with code.function("predict", comment, *parameters, result=REAL) as (model, x):
            code.emit("check", x)
            row = code.variable("row", frame.vector)
            total = code.variable(
                "total", BALL, model.origin[frame.predictors] if self.model.intercept else 0
            )
            code.call("fill_row", row, x, *frame.origin_of(model))
            for j in code.loop("j", 0, frame.params):
                code.set(total, model.coefficients[j] * row[j], "+")
            code.emit("return", total.high)
