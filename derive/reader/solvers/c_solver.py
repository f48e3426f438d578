"""Proves a C solver by induction: init, update and merge keep each number of the state in its role, and
from any such state, solve and predict give least squares."""

from collections.abc import Iterator, Sequence
from typing import Any

from pycparser import c_ast

from derive.algebra import Expr, Fact, column, equal, number, scalar, size, vstack
from derive.codegen.request import Model, Request
from derive.reader.errors import Raised, Stop, Unsupported
from derive.reader.solvers import c_text
from derive.reader.solvers.c_expressions import no_tests
from derive.reader.solvers.c_machine import Function, Machine
from derive.reader.solvers.c_values import ArrayType, Count, PointerType, StructType, Variable, convert
from derive.reader.solvers.moments import COUNT, Moments, Role
from derive.reader.solvers.solution import Guard, Solver, prove_solution
from derive.reader.solvers.stages import Broken, establish

ENTRY_POINTS = ("init", "update", "merge", "solve", "predict")
Claims = Iterator[tuple[Fact, str]]


class CSolver:
    """The names of the five entry points say what is claimed of each. No other name means anything."""

    def __init__(self, source: str, claim: Request | None) -> None:
        self.machine = Machine(c_text.parse(source))
        found = [name.removesuffix("_solve") for name in self.machine.functions if name.endswith("_solve")]
        names = [f"{prefix}_{entry}" for prefix in found for entry in ENTRY_POINTS]
        if len(found) != 1 or not set(names) <= self.machine.functions.keys():
            raise Unsupported(f"the file must define one set of PREFIX_{', _'.join(ENTRY_POINTS)}")
        self.entry: dict[str, Function] = dict(
            zip(ENTRY_POINTS, map(self.machine.functions.__getitem__, names), strict=True)
        )
        self.dtype = "float32" if self.machine.real == "float" else "float64"
        self.subject = f"{found[0]}_{', _'.join(ENTRY_POINTS)} in {self.dtype}"
        self._read_signatures()
        if claim and claim.dtype != self.dtype:
            raise Broken(f"the header says {claim.dtype}, but the code is in {self.dtype}")
        for name, meaning in self.machine.names.items():
            if name.endswith("_OK") and isinstance(meaning, Variable) and meaning.content:
                raise Broken(f"{name} must be 0, which is the status of success")

    def _read_signatures(self) -> None:
        match {entry: [*(kind for _, kind in f.parameters), f.result] for entry, f in self.entry.items()}:
            case {
                "solve": [PointerType(StructType() as state), PointerType(StructType() as model), "int"],
                "update": [_, "real" | ArrayType("real") as x, "real", "void"],
                "predict": [_, _, "real"],
            }:
                self.state_type, self.model_type, self.x_type = state, model, x
            case _:
                raise Unsupported("the functions do not take and return what a generated solver's do")
        self.predictors = x.length if isinstance(x, ArrayType) else 1
        self.params = "params" if "params" in model.members else next(iter(model.members))
        match model.members[self.params]:
            case ArrayType("real", length):
                self.length = length
            case _:
                raise Unsupported("the model must begin with the array of parameters")

    def models(self) -> Iterator[Model]:
        """Those that the signatures allow."""
        return Model.with_sizes(self.predictors, self.length)

    def _x(self, values: Sequence[Expr]) -> Expr | Variable:
        if isinstance(self.x_type, ArrayType):
            return Variable(self.x_type, [Variable("real", value, is_const=True) for value in values])
        return values[0]

    def _call(self, entry: str, *arguments: Expr | Variable) -> Any:
        passed = (
            Variable(PointerType(a.type), a)
            if isinstance(a, Variable) and isinstance(a.type, StructType)
            else a
            for a in arguments
        )
        return self.machine.call(self.entry[entry], *passed)

    def _filled(self, rows: Sequence[Sequence[Expr]] = ()) -> Variable:
        state = Variable.of(self.state_type)
        self._call("init", state)
        for *xs, y in rows:
            self._call("update", state, self._x(xs), y)
        if None in state.contents():
            raise Broken("init leaves part of the state unset")
        return state

    def _solved(self, state: Variable) -> tuple[int, Variable]:
        model, before = Variable.of(self.model_type), state.contents()
        try:
            status = self._call("solve", state, model)
        finally:
            self.machine.decide = no_tests
        if state.contents() != before:
            raise Broken("solve changes the state")
        return status, model

    def _parameters(self, model: Variable) -> list[Expr]:
        if None in (values := model.content[self.params].contents()):
            raise Broken("solve reports success and leaves a parameter unset")
        return values

    def on_rows(self, rows: Sequence[Sequence[Expr]]) -> list[Expr]:
        """The parameters for these rows, if every test on them passes."""
        state = self._filled(rows)
        self.machine.decide = _Tests(None).decide
        status, model = self._solved(state)
        if status:
            raise Raised("solve declines")
        return self._parameters(model)

    def prove(self, moments: Moments) -> tuple[str, ...]:
        self.moments = moments
        self.roles = self._guess_roles()
        for claims in (self._updates(), self._merges()):
            establish(list(claims))
        extra = prove_solution(self._solver(), moments)
        if idle := [name for name, function in self.machine.functions.items() if not function.is_called]:
            raise Unsupported(f"{idle[0]} is no part of the solver, so nothing is proved of it; move it out")
        return extra

    def _guess_roles(self) -> list[Role]:
        rows = [self.moments.scalars(f"row {i}") for i in range(3)]
        state = self._filled(rows)
        kept = [convert(content, "real") for content in state.contents()]
        roles = self.moments.identify(kept, [vstack(*values) for values in zip(*rows, strict=True)], rows[0])
        for (path, cell), role in zip(state.cells("state"), roles, strict=True):
            if role is None or (cell.type != "real" and (cell.type, role) != ("count", COUNT)):
                raise Stop(
                    f"after three rows, {path} is no count, origin, mean or sum of the model's columns"
                )
        return [role for role in roles if role]

    def _state(self, values: Sequence[Expr], count: Count) -> Variable:
        state = Variable.of(self.state_type)
        for (_, cell), value in zip(state.cells(), values, strict=True):
            cell.store(value if cell.type == "real" else count)
        return state

    def _state_of(self, raw: Sequence[Expr], origins: Sequence[Expr]) -> Variable:
        return self._state(self.moments.of_rows(self.roles, raw, origins), Count(size(raw[0].rows), 1, True))

    def _same(self, state: Variable, expected: Variable, when: str) -> Claims:
        for (path, cell), value in zip(state.cells("state"), expected.contents(), strict=True):
            if cell.content is None:
                raise Broken(f"{path} is unset {when}")
            if (got := convert(cell.content, "real")) is not (wanted := convert(value, "real")):
                yield equal(got, wanted), f"{path} is right {when}"

    def _rows(self, name: str, rows: int | str, origins: Sequence[Expr]) -> list[Expr]:
        """Any data at all. Written as origin + offset, it keeps the powers of x - origin short."""
        offsets = [column(f"{name} {c}", rows) for c in range(self.moments.width)]
        is_curve = self.moments.is_shifted and self.moments.model.degree > 1
        return (
            [origin + offset for origin, offset in zip(origins, offsets, strict=True)]
            if is_curve
            else offsets
        )

    def _updates(self) -> Claims:
        origins = self.moments.scalars("origin")
        row, rows = self._rows("row", 1, origins), self._rows("rows", "n", origins)
        yield from self._same(self._filled([row]), self._state_of(row, row), "after the first update")
        state = self._state_of(rows, origins)
        self._call("update", state, self._x(row[:-1]), row[-1])
        yield from self._same(state, self._state_of(list(map(vstack, rows, row)), origins), "after an update")

    def _merges(self) -> Claims:
        origins = self.moments.scalars("origin")
        others = self._rows("other origin", 1, origins)
        first, second = (self._rows("rows", "n", origins), origins), (self._rows("more", "m", others), others)

        joined = self._state_of(list(map(vstack, first[0], second[0])), origins)
        twice, with_copy = self._state_of(*first), self._state_of(*first)
        self._call("merge", with_copy, self._state_of(*first))
        cases = {
            "two states": (self._state_of(*first), self._state_of(*second), joined),
            "a state with itself": (twice, twice, with_copy),
            "an empty state in": (self._state_of(*first), self._filled(), self._state_of(*first)),
            "into an empty state": (self._filled(), self._state_of(*second), self._state_of(*second)),
            "two empty states": (self._filled(), self._filled(), self._filled()),
        }
        for case, (state, other, expected) in cases.items():
            before = other.contents()
            self._call("merge", state, other)
            if other is not state and other.contents() != before:
                raise Broken("merge changes the other state")
            yield from self._same(state, expected, f"after merging {case}")

    def _solver(self) -> Solver:
        kept = [scalar(f"kept {k}") for k in range(len(self.roles))]
        few = [self._filled(), *(self._state(kept, Count(number(k), k)) for k in range(1, self.length))]
        if not all(self._solved(state)[0] for state in few):
            raise Broken("solve reports success with fewer rows than parameters")
        state, tests = self._state(kept, Count(size("n"), self.length, True)), _Tests(None)
        self.machine.decide = tests.decide
        status, model = self._solved(state)
        if status:
            raise Broken("solve does not report success on good data")
        for k, place in enumerate(tests.places):
            self.machine.decide = _Tests(failing=k).decide
            if not self._solved(state)[0]:
                raise Broken("solve reports success when this test fails").at(*place)
        before, passed = model.contents(), frozenset(tests.guards)
        params = [(value, passed) for value in self._parameters(model)]
        prediction = self._call("predict", model, self._x(self.moments.scalars("point")[:-1]))
        if model.contents() != before:
            raise Broken("predict changes the model")
        roles = dict(zip(kept, self.roles, strict=True))
        return Solver(roles, tests.guards, params, (), prediction, self.dtype, tests.finite)


class _Tests:
    """Answers the tests in one run of solve as good data would, but for the one that is `failing`."""

    def __init__(self, failing: int | None) -> None:
        self.failing = failing
        self.places: list[tuple[int, str]] = []
        self.guards: list[Guard] = []
        self.finite: list[Expr] = []

    def decide(self, sign: str, left: Expr, right: Expr, node: c_ast.Node) -> bool:
        if self.failing is not None and len(self.places) > self.failing:
            raise Unsupported("solve goes on testing after a test has failed")
        passes = len(self.places) != self.failing
        self.places.append(c_text.place(node))
        if sign in ("==", "!="):
            if left.op != "sub" or left.args[0] is not left.args[1] or right is not number(0):
                raise Unsupported("the only equality of real numbers that is read is `a - a != 0`")
            self.finite.append(left)
        else:
            larger, smaller = (right, left) if sign in ("<", ">=") else (left, right)
            self.guards.append(Guard(larger, smaller, frozenset(self.guards), *self.places[-1]))
        return passes == (sign in (">", "<", "=="))
