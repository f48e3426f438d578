"""Tests on symbolic data.

A guard against degenerate input is taken to go as it does on ordinary data, and that is recorded as a
condition. Any other test forks the run, and the judge must settle both sides.
"""

import operator
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from derive.algebra import Expr, Fact
from derive.reader.entries import exact
from derive.reader.entries.cells import Cell, Comparison, changes_by_row, expression, indices
from derive.reader.entries.samples import sampled_signs, vanishes
from derive.reader.entries.scalars import involves_rounding, is_symbolic
from derive.reader.entries.sizes import Linear, linear
from derive.reader.errors import Unsupported
from derive.reader.run import Fork, current

TESTS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
TINY, HUGE = Fraction(1, 10**4), 10**7  # a constant beyond these is a tolerance
SPARE_ROWS = 2  # a guard may ask for this many rows more than the fit needs
TRUE_OR_FALSE = ("is false", "is true")


def compare(sign: str, left: Cell, right: Cell) -> Cell:
    if indices(left, right):
        return Comparison(sign, left, right)
    return Fraction(decide(sign, left, right))


def truth(cell: Cell) -> bool:
    """Whether an entry counts as true. With free indices, it must do so alike at all of them."""
    if isinstance(cell, Comparison):
        return decide(
            cell.sign,
            cell.left,
            cell.right,
            wording=("finds its test false throughout", "finds its test true throughout"),
        )
    return decide("!=", cell, Fraction(0))


def known_truths(cells: np.ndarray) -> np.ndarray:
    return np.array([truth(cell) for cell in cells.flat], dtype=bool).reshape(cells.shape)


def negation(cell: Cell) -> Cell:
    return (
        Comparison(OPPOSITE[cell.sign], cell.left, cell.right)
        if isinstance(cell, Comparison)
        else Fraction(not truth(cell))
    )


def quantify(every: bool, cells: Iterable[Cell], whole: bool) -> Cell:
    """`all`, or else `any`. With `whole`, it consumes every free index."""
    for cell in cells:
        outcome = (
            decide(cell.sign, cell.left, cell.right, quantified=whole)
            if isinstance(cell, Comparison)
            else truth(cell)
        )
        if outcome != every:
            return Fraction(outcome)
    return Fraction(every)


def extreme(largest: bool, a: Cell, b: Cell) -> Cell:
    """The larger or the smaller of two entries."""
    if isinstance(a, exact.Undefined) or isinstance(b, exact.Undefined):
        raise Unsupported("NaN or infinity takes part in a comparison")
    if not is_symbolic(a) and is_symbolic(b):
        a, b = b, a
    return a if decide(">=" if largest else "<=", a, b, wording=("takes its bound", "keeps its value")) else b


def decide(
    sign: str, left: Cell, right: Cell, *, wording: tuple[str, str] = TRUE_OR_FALSE, quantified: bool = False
) -> bool:
    """`left sign right`. With `quantified`, the answer stands for an `any` or `all` over the free indices."""
    undefined = [side for side in (left, right) if isinstance(side, exact.Undefined)]
    if undefined:
        if not all(side.surely_nan for side in undefined):
            raise Unsupported("a value that may be infinite takes part in a comparison")
        return sign == "!="
    if not is_symbolic(left, right):
        return TESTS[sign](exact.sign(left - right), 0)
    if left == right:
        return TESTS[sign](0, 0)
    run, free = current(), indices(left, right)
    if len(free) > 2:
        raise Unsupported("this depends on more indices than a matrix has")
    gap, form = expression(left - right, *free), linear(left - right)
    if any(index.label > 0 for index in free) and not _tolerance_sign(left, right):
        raise Unsupported("a branch that depends on the row is not read for every size")
    if (sign, gap) in run.decided and not free:
        return run.decided[sign, gap]
    if form is not None and not any(isinstance(atom, tuple) for atom in form):
        outcome = _by_sizes(sign, form, wording)
    elif changes_by_row(gap):
        outcome = _by_position(sign, form)
    else:
        outcome = _as_on_ordinary_data(sign, left, right, gap)
        if outcome is not None:
            run.assume(wording[outcome], None if free else _fact(sign, outcome, gap))
    if outcome is None:
        if free and not quantified:
            raise Unsupported("a test that differs from entry to entry is not read for every size")
        outcome = run.next_choice()
        fact = None if free or form is not None else _fact(sign, outcome, gap)
        run.forks.append(Fork(outcome, fact, f"{run.here()} {wording[not outcome]}", run.place))
    run.decided[sign, gap] = outcome
    return outcome


def _fact(sign: str, outcome: bool, gap: Expr) -> Fact:
    sign = sign if outcome else OPPOSITE[sign]
    kinds = {
        "==": "zero",
        "!=": "independent",
        ">": "definite",
        "<": "definite",
        ">=": "nonnegative",
        "<=": "nonnegative",
    }
    return Fact(kinds[sign], -gap if "<" in sign else gap)


def _over_cone(sign: str, corner: Fraction, slopes: Iterable[Fraction]) -> bool | None:
    """The outcome of `corner + Σ slope·t sign 0`, if it is the same for all whole t ≥ 0."""
    signs = {exact.sign(corner), *(exact.sign(slope) for slope in slopes if slope)}
    outcomes = {TESTS[sign](value, 0) for value in (signs | {0} if signs >= {-1, 1} else signs)}
    return outcomes.pop() if len(outcomes) == 1 else None


def _by_sizes(sign: str, form: Linear, wording: tuple[str, str]) -> bool | None:
    run = current()
    base, per_predictor = run.fewest_rows
    slopes = {name: weight for name, weight in form.items() if name != 1}
    per_row = slopes.get("n", Fraction(0))
    corner = sum(form.values(), per_row * (base + per_predictor - 1))
    slopes["p"] = slopes.get("p", Fraction(0)) + per_row * per_predictor
    per_spare_row = per_row + sum(weight for name, weight in slopes.items() if name.startswith("distinct"))
    for spare in range(SPARE_ROWS + 1):
        outcome = _over_cone(sign, corner + spare * per_spare_row, slopes.values())
        if outcome is not None:
            if spare:
                run.assume(wording[outcome])
            return outcome
    return None


def _by_position(sign: str, form: Linear | None) -> bool:
    """In the step of an induction, at least one row came before."""
    if form is not None and all(atom == 1 or isinstance(atom, tuple) for atom in form):
        slopes = [weight for atom, weight in form.items() if atom != 1]
        if (outcome := _over_cone(sign, sum(form.values(), Fraction(0)), slopes)) is not None:
            return outcome
    raise Unsupported("a branch that depends on the row is not read for every size")


def _as_on_ordinary_data(sign: str, left: Cell, right: Cell, gap: Expr) -> bool | None:
    if tolerance := _tolerance_sign(left, right):
        return TESTS[sign](tolerance, 0)
    if vanishes(left - right):
        return TESTS[sign](0, 0)
    is_natural_bound = any(side in (0, 1, -1) for side in (left, right))
    if sign in ("==", "!="):
        is_guard = (is_natural_bound or all(map(is_symbolic, (left, right)))) and not involves_rounding(gap)
        return sign == "!=" if is_guard else None
    if not is_natural_bound:
        return None
    signs = filter(None, sampled_signs(gap))
    first = next(signs, 0)
    return TESTS[sign](first, 0) if first and all(other == first for other in signs) else None


def _tolerance_sign(left: Cell, right: Cell) -> int:
    """The usual sign of left - right if one side is a tolerance, and otherwise 0."""
    for side, other, direction in ((right, left, 1), (left, right, -1)):
        if isinstance(side, Fraction) and abs(side) >= HUGE and linear(other) is None:
            return -direction * exact.sign(side)
        if _is_tiny(expression(side, *indices(side))):
            # A gap that vanishes identically, as in a test of symmetry, is within any tolerance.
            return -direction if vanishes(other) else direction
    return 0


def _is_tiny(e: Expr) -> bool:
    match e.op:
        case "number":
            return 0 < abs(e.data) <= TINY
        case "mul" | "matmul" | "neg" | "transpose" | "block":
            return any(map(_is_tiny, e.args))
        case "div" | "pow" | "sqrt":
            return _is_tiny(e.args[0])
    return e.op == "add" and all(map(_is_tiny, e.args))
