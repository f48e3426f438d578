"""Finds data on which a model has one minimum. If there is none, says what went wrong on the data tried."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import cycle
from random import Random
from typing import NamedTuple

import flint
import numpy as np

from derive.algebra import UNIT, Dim, Expr, Fact, every_part, is_applied, samples, variables
from derive.algebra.balls import Array, Balls
from derive.algebra.printing import text
from derive.calculus.equations import NormalEquations
from derive.calculus.notation import Step
from derive.language.domain import domain
from derive.models.errors import Unsolvable, listed
from derive.models.model import Model
from derive.models.skeleton import Skeleton

TRIALS = 32
AGREEING = 8  # a model is refused only if one trial in this many shows the same flaw
TOUR, MOST_STOPS = 4, 60  # the trial that visits each number in the text, and how many at most
REDRAWS = 20  # of the rows on which the model has no value
VECTOR_LENGTH = 2


class Example(NamedTuple):
    data: dict[Expr, Array]  # of fractions
    sizes: dict[Dim, int]

    def evaluated(self, steps: Sequence[Step]) -> Balls:
        balls = Balls(self.data, self.sizes)
        for name, value, _ in steps:
            balls.values[name.core] = balls(value)
        return balls


class Flaw(NamedTuple):
    """Along some direction, in which these unknowns change, the objective is level or else falls for ever."""

    sound_pivots: int
    is_level: bool
    unknowns: list[Expr]


def examples(model: Model, skeleton: Skeleton, equations: NormalEquations) -> Iterator[Example]:
    """Raises `Unsolvable` if there is none. Work inside `flint.ctx.workprec(BITS)`."""
    steps = [step._replace(value=skeleton.shown(step.value)) for step in equations.notation.steps]
    entries = [list(map(skeleton.shown, row)) for row in equations.entries()]
    flaws = []
    for example in _defined_examples(model):
        balls = example.evaluated(steps)
        if not all(_is_finite(balls(e)).all() for row in entries for e in row):
            continue
        flaws.append(_flaw(balls, skeleton, equations, entries))
        if flaws[-1] is None:
            yield example
    if not flaws:
        needed = "; ".join(map(text, domain(model.objective)))[:200]
        reason = f"it needs {needed}, and " * bool(needed) + "its values must fit in a float"
        if any(is_applied(e) and e.data[0] == "pow" for e in every_part(model.objective)):
            reason += ". Only a positive number is raised to a power that is not a fixed whole number"
        raise Unsolvable("undefined", f"the model has no value on any of the data tried: {reason}")
    if all(flaws):
        mildest = max(filter(None, flaws), key=lambda flaw: flaw[:2])
        error = _explained(mildest, model, skeleton, equations)
        if flaws.count(mildest) * AGREEING < len(flaws):  # then other data might do better still
            raise NotImplementedError(
                f"undecided: no data was found that fixes every unknown. At best, {error}"
            )
        raise error


def _defined_examples(model: Model) -> Iterator[Example]:
    """The first ones are small and plain. Later ones are longer, and mix numbers of every kind."""
    kinds, needed = samples.kinds([model.objective]), domain(model.objective)
    parts = every_part(model.objective)
    fixed = [e for e in parts if set(model.unknowns).isdisjoint(variables(e))]
    lengths = {unknown.rows: VECTOR_LENGTH for unknown in model.unknowns if not unknown.is_scalar}
    count = sum(lengths.get(unknown.rows, 1) for unknown in model.unknowns)
    sides = {side for e in parts for side in (*e.shape, e.data if e.op == "size" else UNIT)} - {UNIT}
    widths = [e.cols for e in model.data if e.cols not in (UNIT, e.rows)]
    numbers = samples.numbers_in([model.objective])[-MOST_STOPS:]
    stops = [sign * number for number in numbers for sign in (1, 1, -1)]
    for trial in range(TRIALS):
        random = Random(trial)
        sizes = dict.fromkeys(sides, count + 2 if trial < 4 else 3 * count + 6)
        is_tour = trial == TOUR and not widths and not model.definite
        sizes |= dict.fromkeys(sides if is_tour else (), count + len(stops))
        sizes |= dict.fromkeys(widths if trial % 3 < 2 else (), VECTOR_LENGTH) | lengths
        pools = {symbol: _pool(kinds, trial, random) for symbol in (*model.constants, *model.data)}
        for symbol in (e for e in model.data if is_tour):
            pools[symbol] = [_in_turn(random.sample(stops, len(stops)))]
        example = Example({symbol: _drawn(symbol, pools[symbol], sizes, random) for symbol in pools}, sizes)
        for symbol in model.definite:
            example.data[symbol] = _definite(sizes[symbol.rows], random)
        for _ in range(REDRAWS):
            balls = example.evaluated([])
            faults = _faults(balls, fixed, needed)
            if not faults:
                yield example
                break
            for symbol in (e for e in pools if e.rows in faults and e not in model.definite):
                rows = faults[symbol.rows]
                example.data[symbol][rows] = _drawn(symbol, pools[symbol], sizes, random)[rows]


def _pool(kinds: list[samples.Draw], trial: int, random: Random) -> list[samples.Draw]:
    if trial < 4:
        return [kinds[trial // 2]]
    return [kinds, [random.choice(kinds)], kinds[3:5], kinds[:2]][trial % 4]


def _in_turn(numbers: list[Fraction]) -> samples.Draw:
    """Just beside each number in turn, where a narrow peak or a hinge may be."""
    turns = cycle(numbers)
    return lambda random: next(turns) + samples.signed(random) / 1000


def _drawn(symbol: Expr, pool: list[samples.Draw], sizes: dict[Dim, int], random: Random) -> Array:
    rows, cols = (sizes.get(side, 1) for side in symbol.shape)
    entries = (f"{float(random.choice(pool)(random)):.15g}" for _ in range(rows * cols))  # exact as printed
    return np.array(list(map(Fraction, entries)), dtype=object).reshape(rows, cols)


def _definite(size: int, random: Random) -> Array:
    """Its diagonal outweighs the ones beside it."""
    entries = np.diag([random.randint(3, 9) for _ in range(size)]) + np.eye(size, k=1) + np.eye(size, k=-1)
    return np.array([list(map(Fraction, row)) for row in entries], dtype=object)


def _is_finite(values: Array) -> Array:
    return np.frompyfunc(flint.arb.is_finite, 1, 1)(values).astype(bool)


def _faults(balls: Balls, fixed: list[Expr], needed: list[Fact]) -> dict[Dim, Array]:
    """For each size, the rows in which a condition fails or a value is not finite."""
    checks = [(e.rows, _is_finite(balls(e))) for e in fixed]
    checks += [(fact.term.rows, balls.holds(fact)) for fact in needed]
    faults: dict[Dim, Array] = {}
    for rows, passed in checks:
        if not passed.all():
            faults[rows] = faults.get(rows, np.zeros(balls.sizes.get(rows, 1), bool)) | ~passed.all(axis=1)
    return faults


def _flaw(
    balls: Balls, skeleton: Skeleton, equations: NormalEquations, entries: list[list[Expr]]
) -> Flaw | None:
    """Eliminate until a pivot is not certainly positive."""
    for square, _ in equations.intercepts:
        if not all(balls(skeleton.shown(factor)).item() > 0 for factor in square.pivot.args):
            return Flaw(-1, False, [square.unknown])
    if not entries:
        return None
    system = np.block([list(map(balls, row)) for row in entries])
    owners = [u for u in equations.remaining for _ in range(balls.sizes.get(u.rows, 1))]
    for k in range(len(system)):
        if not system[k, k] > 0:
            direction = {k: flint.arb(1)}
            for j in reversed(range(k)):
                direction[j] = -sum((system[j, i] * step for i, step in direction.items()), flint.arb(0))
            moved = {owners[j]: step for j, step in direction.items() if step != 0}
            for square, _ in equations.intercepts:
                shifts = (
                    balls(skeleton.shown(m)).item() * moved.get(u, 0) for u, m in square.multipliers.items()
                )
                if sum(shifts) != 0:
                    moved[square.unknown] = flint.arb(1)
            is_level = not any(entry != 0 for entry in system[k, k:])
            return Flaw(k, is_level, [u for u in equations.unknowns if u in moved])
        system[k] = system[k] / system[k, k]
        system[k + 1 :] -= system[k + 1 :, k : k + 1] * system[k]
    return None


def _explained(flaw: Flaw, model: Model, skeleton: Skeleton, equations: NormalEquations) -> Unsolvable:
    names = list(map(text, flaw.unknowns))
    if not flaw.is_level:
        return Unsolvable(
            "no minimum",
            f"the objective has no minimum: on all the data tried, it falls without limit as {listed(names)} "
            f"{'moves' if len(names) == 1 else 'move'}. Each unknown needs a square with a positive weight",
        )
    if len(names) == 1:
        what = (
            f"the entries of {names[0]} apart"
            if not flaw.unknowns[0].is_scalar
            else f"one value of {names[0]} from another"
        )
        cause = (
            "changing it has no effect"
            if flaw.unknowns[0].is_scalar
            else "some change in it has no effect. Is each matrix named with --matrix?"
        )
        return Unsolvable("not identifiable", f"the model cannot tell {what}: on all the data tried, {cause}")
    cause = f"a change in {names[-1]} can be undone by {listed(names[:-1])}"
    if len(equations.residuals) == 1:
        columns = dict(zip(model.unknowns, equations.residuals[0].columns, strict=True))
        written = [text(skeleton.shown(equations.notation.spelled_out(columns[u]))) for u in flaw.unknowns]
        cause = f"their columns {listed(written)} are linearly dependent"
    return Unsolvable(
        "not identifiable",
        f"the model cannot tell {listed(names)} apart: on all the data tried, {cause}. Drop one of them, or "
        "name it with --const",
    )
