"""Bounded completion: writes a goal as a sum of multiples of equations, or gives up.

Each equation becomes a rule that replaces its greatest monomial. Where two rules overlap, their
difference is reduced and becomes another rule, until the goal reduces to zero or the budget is spent.
"""

import heapq
from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from itertools import count
from typing import NamedTuple

from derive.algebra import UNIT, Dim, Expr, eye, zeros
from derive.checker import TooLarge
from derive.checker.polynomials import Monomial, Poly, Scalars, Word, add, merge
from derive.prover.order import Order
from derive.prover.view import View, inverse

Shape = tuple[Dim, Dim]
ROUNDS = 3  # of multiplying by divisors and reducing again
EFFORT_LIMIT = 80_000  # rules tried and terms written, so that the outcome never depends on the clock


@dataclass(eq=False)
class Rule:
    """A polynomial that is zero. `expression` is set once the checker knows that."""

    poly: Poly
    shape: Shape
    origin: list["Multiple"] = field(default_factory=list)
    expression: Expr | None = None
    lead: Monomial = ((), ())
    divides_units: bool = False
    retired: bool = False


class Multiple(NamedTuple):
    """constant · scalars · (left · rule · right) · outer. There is an `outer` only if the bracket is 1×1."""

    constant: Fraction | int
    scalars: Scalars
    left: Word
    rule: Rule
    right: Word
    outer: Word = ()

    def times(self, constant: Fraction | int, scalars: Scalars = ()) -> "Multiple":
        return self._replace(constant=self.constant * constant, scalars=merge(self.scalars, scalars))


@dataclass
class Remainder:
    """A block of a goal, which equals scale · poly plus the multiples."""

    poly: Poly
    shape: Shape
    scale: Scalars = ()
    multiples: list[Multiple] = field(default_factory=list)


class Completion:
    def __init__(self, view: View, units: Iterable[Expr]) -> None:
        self.view, self.ring = view, view.ring
        self.order = Order(view, units)
        self.rules: list[Rule] = []
        self._effort_left = 0
        self._queue: list[tuple[int, int, Shape, list[Multiple]]] = []
        self._ticket = count()
        self._divisors: Scalars = ()
        self._places = cache(self.order.places)
        self._assumed: set[Expr] = set()

    def assume(self, equations: Iterable[Expr]) -> None:
        for equation in equations:
            if equation not in self._assumed:
                self._assumed.add(equation)
                self._assume(equation)
                if not equation.is_scalar:
                    self._assume(equation.T)

    def _assume(self, equation: Expr) -> None:
        for i, row in enumerate(self.view.grid(equation)):
            for j, poly in enumerate(row):
                poly, multiplier = self._clear(poly)
                if poly:
                    part = self.view.coefficient(1, multiplier) * self.view.part(equation, i, j)
                    self._push(-1, part.shape, [Multiple(1, (), (), Rule(poly, part.shape, [], part), ())])
                    self._divisors = tuple(
                        sorted({*self._divisors, *((a, k // abs(k)) for a, k in multiplier)})
                    )

    def reduce(
        self, goal: Expr, done: Callable[[Poly], bool], effort: int = EFFORT_LIMIT
    ) -> list[list[Remainder]] | None:
        """Reduce each block of the goal until `done` accepts what is left of it."""
        rows, cols = self.ring.blocks(goal.rows), self.ring.blocks(goal.cols)
        grid, self._effort_left = self.view.grid(goal), effort
        blocks = [[Remainder(grid[i][j], (r, c)) for j, c in enumerate(cols)] for i, r in enumerate(rows)]
        try:
            while self._queue and self._queue[0][0] < 0:
                self._advance()
            for remainder in (remainder for row in blocks for remainder in row):
                if not self._finish(remainder, done):
                    return None
        except TooLarge:
            return None
        return blocks

    def _finish(self, remainder: Remainder, done: Callable[[Poly], bool]) -> bool:
        self._lower(remainder)
        # The equations were multiplied by their divisors, so the goal may need them too.
        trial = replace(remainder)
        for _ in range(ROUNDS if self._divisors and not done(remainder.poly) else 0):
            trial.poly = self.ring.multiply(trial.poly, {(self._divisors, ()): 1})
            trial.scale = merge(trial.scale, inverse(self._divisors))
            self._lower(trial)
            if not trial.poly:
                remainder.poly, remainder.multiples = trial.poly, trial.multiples
                break
        while not done(remainder.poly) and self._queue:
            if self._advance():
                self._lower(remainder)
        return done(remainder.poly)

    def _lower(self, remainder: Remainder) -> None:
        for _ in range(ROUNDS):
            poly, multiplier = self._clear(remainder.poly)
            remainder.scale = merge(remainder.scale, inverse(multiplier))
            remainder.poly, used = self._divide(poly)
            remainder.multiples = remainder.multiples + [m.times(1, remainder.scale) for m in used]
            if not used:
                break

    def _clear(self, poly: Poly) -> tuple[Poly, Scalars]:
        """Multiply away every divisor, and divide out the units that all terms share."""
        poly, multiplier = self.ring.numerator(poly)
        atoms = sorted({atom for scalars, _ in poly for atom, _ in scalars})
        lowest = ((atom, min(dict(scalars).get(atom, 0) for scalars, _ in poly)) for atom in atoms)
        shift = tuple((atom, -k) for atom, k in lowest if k < 0 or (k > 0 and self.order.is_unit(atom)))
        return {(merge(s, shift), word): c for (s, word), c in poly.items()}, merge(multiplier, shift)

    def _value(self, multiple: Multiple) -> Poly:
        constant, scalars, left, rule, right, outer = multiple
        poly = self.ring.multiply({(scalars, left): constant}, rule.poly)
        for word in filter(None, (right, outer)):
            poly = self.ring.multiply(poly, {((), word): 1})
        return poly

    def _divide(self, poly: Poly) -> tuple[Poly, list[Multiple]]:
        """poly = remainder + the multiples."""
        poly, used, key = dict(poly), [], self.order.key
        pending = sorted(poly, key=key)
        while pending:
            if self._effort_left < 0:
                raise TooLarge
            monomial = pending.pop()
            if not poly[monomial]:
                continue
            for multiple in self._reducers(monomial, self.rules):
                value = self._value(multiple)
                self._effort_left -= 2 * len(value)
                if value and max(value, key=key) == monomial:
                    ratio = Fraction(poly[monomial]) / value[monomial]
                    used.append(multiple.times(ratio))
                    for other, c in value.items():
                        if other not in poly:
                            insort(pending, other, key=key)
                        poly[other] = poly.get(other, 0) - ratio * c
                    break
        return add(poly), used

    def _reducers(self, monomial: Monomial, rules: list[Rule]) -> Iterator[Multiple]:
        scalars, word = monomial
        hosts = list(self.order.hosts(monomial))
        self._effort_left -= len(rules)
        for rule in rules:
            needed, pattern = rule.lead
            for rest, host, outer in hosts if pattern else [(scalars, (), word)]:
                for left, right in self._places(pattern, host):
                    quotient = merge(rest, inverse(needed))
                    if all(k > 0 or (rule.divides_units and self.order.is_unit(a)) for a, k in quotient):
                        yield Multiple(1, quotient, left, rule, right, outer)

    def _push(self, weight: int, shape: Shape, multiples: list[Multiple]) -> None:
        heapq.heappush(self._queue, (weight, next(self._ticket), shape, multiples))

    def _advance(self) -> bool:
        """Reduce the lightest waiting consequence, and keep it as a rule if anything is left."""
        weight, _, shape, origin = heapq.heappop(self._queue)
        if weight >= 0 and any(multiple.rule.retired for multiple in origin):
            return False
        remainder = Remainder(add(*map(self._value, origin)), shape)
        self._lower(remainder)
        if not remainder.poly:
            return False
        lead = max(remainder.poly, key=self.order.key)
        if not lead[1] and shape != (UNIT, UNIT):
            return False
        origin = [
            m.times(1, inverse(remainder.scale)) for m in origin + [m.times(-1) for m in remainder.multiples]
        ]
        rule = Rule(remainder.poly, shape, origin, lead=lead)
        rule.divides_units = [self.order.essence(m) for m in rule.poly].count(self.order.essence(lead)) == 1
        for old in self.rules:
            if any(self._lowers(m, old.lead) for m in self._reducers(old.lead, [rule])):
                old.retired = True
                self._push(-1, old.shape, [Multiple(1, (), (), old, ())])
        self.rules = [*(old for old in self.rules if not old.retired), rule]
        self._effort_left -= 4 * len(self.rules)
        for other in self.rules:
            self._overlap(rule, other)
            if other is not rule:
                self._overlap(other, rule)
        return True

    def _lowers(self, multiple: Multiple, monomial: Monomial) -> bool:
        return max(self._value(multiple), key=self.order.key, default=None) == monomial

    def _overlap(self, first: Rule, second: Rule) -> None:
        """Queue first·tail - head·second for each way that their leading monomials can share a part."""
        (s, u), (t, v) = first.lead, second.lead
        overlaps = list(self.order.overlaps(u, v))
        meet = first is not second and (v or any(a in dict(t) and not self.order.is_unit(a) for a, _ in s))
        places = self._places(v, u) if meet else []
        if not overlaps and not places:
            return
        common = tuple(sorted({a: max(dict(s).get(a, 0), dict(t).get(a, 0)) for a, _ in s + t}.items()))
        one = Multiple(second.poly[second.lead], merge(common, inverse(s)), (), first, ())
        two = Multiple(-first.poly[first.lead], merge(common, inverse(t)), (), second, ())
        for head, tail in overlaps:
            pair = [one._replace(right=tail), two._replace(left=head)]
            self._push(self.order.key((common, u + tail))[0], (first.shape[0], second.shape[1]), pair)
        for left, right in places:
            pair = [one, two._replace(left=left, right=right, outer=() if v else u)]
            self._push(self.order.key((common, u))[0], first.shape, pair)

    def witness(self, multiples: list[Multiple], shape: Shape, record: Callable[[Expr, Expr], None]) -> Expr:
        """The sum of the multiples. `record(expression, witness)` proves each rule that it rests on."""
        terms = []
        for constant, scalars, left, rule, right, outer in multiples:
            if rule.expression is None:
                reason = self.witness(rule.origin, rule.shape, record)
                rule.expression = self.view.expression(rule.poly, rule.shape)
                record(rule.expression, reason)
            term = self.view.word(left) @ rule.expression if left else rule.expression
            term = term @ self.view.word(right) if right else term
            if term.shape != shape:
                term = term * (self.view.word(outer) if outer else eye(shape[0]))
            terms.append(self.view.coefficient(constant, scalars) * term)
        return Expr("plus", *terms) if terms else zeros(*shape)
