"""Proves the bounded program right over the reals, for every number of rows, with numbers in place of balls.

Updating is by induction on the rows. Solving is in stages: a function is proved for any input, and its
callers then see new symbols in place of its results, which keeps every polynomial short.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations_with_replacement
from math import comb
from typing import Any

from derive.algebra import Expr, column, equal, nonzero, number, scalar, size, total
from derive.program import bounded
from derive.program.model import Features, Model
from derive.reader.solvers.machine import TESTS, Machine
from derive.reader.solvers.stages import Broken, establish
from derive.reader.solvers.values import Count, Variable

Matrix = Callable[[int, int], Expr]
EXACT_RULES: dict[str, Callable[..., Any]] = {
    "exact": lambda a: a,
    "difference": operator.sub,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "is_finite": lambda a: 1,
}


@cache
def prove_algebra(model: Model, features: Features, dtype: str) -> None:
    proof = _Proof(model, features, dtype)
    proof.updates()
    proof.merges()
    if features.forget:
        proof.forgetting()
    proof.factorisation()
    proof.regressions()
    proof.residuals()
    proof.solution()


def _add(terms: Iterator[Expr] | list[Expr]) -> Expr:
    return Expr("plus", number(0), *terms)


def _symbols(name: str, count: int) -> list[Expr]:
    return [scalar(f"{name} {k}") for k in range(count)]


def _entries(name: str) -> Matrix:
    return lambda j, k: scalar(f"{name} {min(j, k)} {max(j, k)}")


def _fill(variable: Variable, values: Sequence[Any]) -> Variable:
    for (_, cell), value in zip(variable.cells(), values, strict=True):
        cell.content = value
    return variable


class _Proof:
    def __init__(self, model: Model, features: Features, dtype: str) -> None:
        self.model, self.features, self.y = model, features, model.params
        self.program = bounded.program(model, features, dtype, may_fuse=False)
        self.width = (model.predictors or 1) + 1
        self.origin = _symbols("origin", self.width) if model.intercept else [number(0)] * self.width
        self.pairs = list(combinations_with_replacement(range(self.y + 1), 2))
        self.claims: list[tuple[Expr, Expr, str]] = []

    def machine(self, **stand_ins: Callable[..., Any]) -> Machine:
        """Each test on the data goes as it does for positive weights, factors, penalties and residuals."""
        machine = Machine(self.program, stand_ins=EXACT_RULES | stand_ins)
        machine.decide = lambda sign, left, right, line: TESTS[sign](1, 0)
        return machine

    def argument(self, function: str, position: int, values: Sequence[Any] | None = None) -> Any:
        kind = self.machine().type_of(self.program.functions[function].parameters[position].type)
        variable = Variable.of(kind) if values is None else _fill(Variable.of(kind), values)
        return variable.content if kind == "real" else variable

    def settle(self, *nonzeros: Expr) -> None:
        claims = [(equal(got, wanted), words) for got, wanted, words in self.claims if got is not wanted]
        establish(claims, list(map(nonzero, nonzeros)))
        self.claims = []

    def columns(self, raw: Sequence[Expr], origin: Sequence[Expr]) -> list[Expr]:
        """Those of a row, or of many."""
        *xs, y = (value - start for value, start in zip(raw, origin, strict=True))
        powers = [x**power for x in xs for power in range(1, self.model.degree + 1)]
        return [*[number(1)] * self.model.intercept, *powers, y]

    def state(self, sums: Matrix | None = None, origin: Sequence[Expr] = (), pending: int = 0) -> Variable:
        """An empty one, or any that has these sums."""
        machine = self.machine()
        state = machine.zeros(machine.type_of(self.program.structs["State"]))
        if sums is None:
            return state
        members = state.content
        members["count"].content = Count(size("n"), 1, True)
        for name, values in (
            ("origin", origin or self.origin),
            ("rows", [scalar("rows")]),
            ("pending", [pending]),
        ):
            if name in members:
                _fill(members[name], values)
        for j, k in self.pairs:
            members["sums"].content[j].content[k].content = sums(j, k)
            if "recent" in members:
                members["recent"].content[j].content[k].content = recent = _entries("recent")(j, k)
                members["sums"].content[j].content[k].content = sums(j, k) - recent
        return state

    def expect(self, state: Variable, sums: Matrix, origin: Sequence[Expr], rows: Expr, when: str) -> None:
        members = state.content
        for j, k in self.pairs:
            parts = [
                members[name].content[j].content[k].content for name in ("sums", "recent") if name in members
            ]
            self.claims.append((_add(parts), sums(j, k), f"the sums are right after {when}"))
        for name, values in (("origin", origin), ("rows", [rows])):
            for got, wanted in zip(members[name].contents(), values, strict=True) if name in members else ():
                self.claims.append((got, wanted, f"the {name} is right after {when}"))
        if not members["count"].content.least:
            raise Broken(f"the state counts as empty after {when}")

    def updates(self) -> None:
        raw, weight = _symbols("row", self.width), scalar("weight") if self.features.weights else number(1)
        arguments = self.argument("update", 1, raw[:-1]), raw[-1], *[weight] * self.features.weights
        first = raw if self.model.intercept else self.origin
        has_runs, old = "recent" in self.state().content, _entries("sum")
        cases: list[tuple[Variable, Matrix, list[Expr], Expr]] = [
            (self.state(), lambda j, k: number(0), first, number(0)),
            *(
                (self.state(old, pending=p), old, self.origin, scalar("rows"))
                for p in (0, bounded.RUN_ROWS - 1)[: 1 + has_runs]
            ),
        ]
        for state, before, origin, rows in cases:
            self.machine().call("update", state, *arguments)
            self.expect(
                state, _plus_row(before, weight, self.columns(raw, origin)), origin, rows + 1, "an update"
            )
        self.settle()

    def _any_rows(self, start: Sequence[Expr]) -> Callable[[Sequence[Expr]], Matrix]:
        """The sums of any weighted rows, from a given origin. Written as start + offset, they stay short."""
        raw = [origin + column(f"offset {c}") for c, origin in enumerate(start)]

        def sums(origin: Sequence[Expr]) -> Matrix:
            columns = self.columns(raw, origin)
            return lambda j, k: total(column("weights") * columns[j] * columns[k])

        return sums

    def _moved(self, name: str) -> list[Expr]:
        gaps = _symbols(name, self.width) if self.model.intercept else self.origin
        return [origin + gap for origin, gap in zip(self.origin, gaps, strict=True)]

    def merges(self) -> None:
        there, old = self._moved("gap"), _entries("sum")
        sums = self._any_rows(there)
        other, here, rows = self.state(sums(there), there), sums(self.origin), scalar("rows")
        self.machine().call("merge", state := self.state(old), other)
        self.expect(state, lambda j, k: old(j, k) + here(j, k), self.origin, 2 * rows, "a merge")
        self.machine().call("merge", state := self.state(), other)
        self.expect(state, sums(there), there, rows, "a merge into an empty state")
        self.machine().call("merge", state := self.state(old), self.state())
        self.expect(state, old, self.origin, rows, "a merge of an empty state")
        self.machine().call("merge", state := self.state(old), state)
        self.expect(state, lambda j, k: 2 * old(j, k), self.origin, 2 * rows, "a merge with itself")
        self.settle()

    def forgetting(self) -> None:
        """The new origin is a rounded number, so the proof is for any at all."""
        factor, sums, moved = scalar("factor"), self._any_rows(self.origin), self._moved("drift")
        cases = [(self.origin, _entries("sum"), _entries("sum")), (moved, sums(self.origin), sums(moved))]
        for origin, before, after in cases[: 1 + self.model.intercept]:
            state, choices = self.state(before), iter(origin)
            machine = self.machine(new_origin=lambda *arguments, choices=choices: next(choices))
            machine.decide = lambda sign, left, right, line: TESTS[sign](left is not right, 0)
            machine.call("forget", state, factor)
            self.expect(state, _scaled(after, factor), origin, factor * scalar("rows"), "forgetting")
        self.settle()

    # Every symmetric matrix whose pivots are not zero is LDLᵀ. `factored` is how `factorise` leaves it.

    def factored(self, j: int, k: int) -> Expr:
        pivot, lower = scalar(f"pivot {min(j, k)}"), _entries("lower")(j, k)
        return pivot if j == k else lower if j > k else pivot * lower

    def square(self, entries: Matrix) -> list[Expr]:
        return [entries(j, k) for j in range(self.y + 1) for k in range(self.y + 1)]

    def factorisation(self) -> None:
        def product(j: int, k: int) -> Expr:
            j, k = sorted((j, k))
            return _add((self.factored(j, i) if i < j else 1) * self.factored(i, k) for i in range(j + 1))

        self.machine().call(
            "factorise",
            s := self.argument("factorise", 0),
            self.argument("factorise", 1, self.square(product)),
        )
        pairs = zip(s.contents(), self.square(self.factored), strict=True)
        self.claims += [(got, wanted, "factorise gives L and D") for got, wanted in pairs]
        self.settle(*_symbols("pivot", self.y))

    def regression(self, r: int) -> list[Expr]:
        return [*_symbols(f"coefficient {r}", r), number(-1), *[number(0)] * (self.y - r)]

    def regressions(self) -> None:
        """Column r has the coefficients c on the earlier ones exactly if row r of L is Lᵀc."""
        for r in range(self.y + 1):
            c = self.regression(r)

            def entries(j: int, k: int, r: int = r, c: list[Expr] = c) -> Expr:
                if j != r or k >= r:
                    return self.factored(j, k)
                return c[k] + _add(self.factored(i, k) * c[i] for i in range(k + 1, r))

            got, s = self.argument("regress", 0), self.argument("regress", 1, self.square(entries))
            self.machine().call("regress", got, s, r)
            self.claims += [(a, b, "regress solves for c") for a, b in zip(got.contents(), c, strict=True)]
        self.settle()

    def residuals(self) -> None:
        y, sums, guess = self.y, _entries("sum"), _symbols("guess", self.y + 1)
        upper = self.square(lambda j, k: sums(j, k) if j <= k else scalar("unused"))
        got, *given = (
            self.argument("find_residuals", k, values) for k, values in enumerate((None, upper, guess))
        )
        self.machine().call("find_residuals", got, *given)
        for j, value in enumerate(got.contents()[:y]):
            wanted = sums(j, y) - _add(sums(j, k) * guess[k] for k in range(y))
            self.claims.append((value, wanted, "the residuals are those of the normal equations"))
        self.settle()

    def unshifted(self, c: Sequence[Expr]) -> list[Expr]:
        """Coefficients for x, from those for x - origin. `solution` proves that they give the same curve."""
        c, origin = list(c[: self.y]), self.origin
        if not self.model.intercept:
            return c
        if self.model.degree == 1:
            return [c[0] - _add(map(operator.mul, origin, c[1:])), *c[1:]]
        return [
            c[i] + _add(comb(j, i) * (-origin[0]) ** (j - i) * c[j] for j in range(i + 1, self.y))
            for i in range(self.y)
        ]

    def solution(self) -> None:
        y, first, features = self.y, int(self.model.intercept), self.features
        ridge, sums, tested = scalar("ridge") if features.ridge else number(0), _entries("sum"), set()
        units = [self.unshifted([number(int(i == j)) for i in range(y)])[first:] for j in range(y + 1)]

        # The guess is rounded, so the proof is for any at all.
        guess, left, factorised = _symbols("guess", y + 1), _symbols("left", y + 1), list[Expr]()
        midpoints = iter(guess)

        def factorise(s: Variable, given: Variable) -> None:
            for j, k in self.pairs:
                penalty = ridge * _add(map(operator.mul, units[j], units[k]))
                self.claims.append(
                    (given.content[j].content[k].content, sums(j, k) + penalty, "the penalty is right")
                )
            _fill(s, self.square(self.factored))
            factorised.extend(given.contents())

        def find_residuals(result: Variable, given: Variable, at: Variable) -> None:
            if given.contents() != factorised or at.contents() != guess:
                raise Broken("the residuals are not those of the guess")
            _fill(result, left)

        def is_clearly_positive(value: Expr) -> int:
            tested.add(value)
            return 1

        def regress(c: Variable, s: Variable, r: int) -> None:
            if s.contents() != self.square(self.factored):
                raise Broken("the factors are changed before they are used")
            _fill(c, self.regression(r))

        machine = self.machine(factorise=factorise, regress=regress, is_clearly_positive=is_clearly_positive)
        machine.stand_ins |= {"find_residuals": find_residuals, "midpoint": lambda ball: next(midpoints)}
        machine.stand_ins["error"] = lambda ball: ball  # so that a bound shows which ball it is of
        fit = self.argument("predict", 0)
        machine.call("solve", self.state(sums), *[ridge] * features.ridge, fit)
        pivots, params = _symbols("pivot", y + 1), fit.content["params"].contents()
        if not tested >= set(pivots[:y]):
            raise Broken("a pivot is divided by, and not tested")
        if None in params or fit.content["bound"].contents() != params:
            raise Broken("a bound is not that of its parameter")

        point, c = _symbols("point", self.width), self.regression(y)
        fitted = self.origin[-1] + _add(map(operator.mul, c[:y], self.columns(point, self.origin)))
        raw = self.columns(point, [number(0)] * self.width)
        prediction = machine.call("predict", fit, self.argument("predict", 1, point[:-1]))
        self.claims += [
            (
                self.origin[-1] + _add(map(operator.mul, self.unshifted(c), raw)),
                fitted,
                "the shift is undone",
            ),
            (prediction, fitted, "predict gives the fitted value"),
        ]
        # The solution is any guess, plus the inverse of the sums times its residuals.
        rows = [self.unshifted(self.regression(r)) for r in range(y)]
        steps = [_add(map(operator.mul, self.regression(r), left)) / pivots[r] for r in range(y)]
        start = self.unshifted([guess[0] + self.origin[-1], *guess[1:]])
        for j, got in enumerate(params):
            wanted = start[j] + _add(step * row[j] for step, row in zip(steps, rows, strict=True))
            self.claims.append((got, wanted, "the parameters are those of least squares"))
        # What the columns after the ones explain of y, plus what they leave, is its sum of squares.
        rss = pivots[y] - ridge * _add(value * value for value in self.unshifted(c)[first:])
        squares = pivots[y] + _add(self.factored(y, j) * self.factored(j, y) for j in range(first, y))
        freedom, r2 = scalar("rows") - y, fit.content["r2"].content
        self.claims += [(r2.args[0], squares - rss, "R² is right"), (r2.args[1], squares, "R² is right")]
        if features.stderr:
            for j, got in enumerate(fit.content["variance"].contents()):
                inverse = _add(row[j] * row[j] / pivot for row, pivot in zip(rows, pivots, strict=False))
                self.claims.append((got, rss / freedom * inverse, "the variances are right"))
        self.settle(*pivots[:y], freedom)


def _plus_row(sums: Matrix, weight: Expr, columns: Sequence[Expr]) -> Matrix:
    return lambda j, k: sums(j, k) + weight * columns[j] * columns[k]


def _scaled(sums: Matrix, factor: Expr) -> Matrix:
    return lambda j, k: factor * sums(j, k)
