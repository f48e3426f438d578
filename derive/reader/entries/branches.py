"""Tests on symbolic data.

A guard against degenerate input is taken to go as it does on ordinary data, and that is recorded as a
condition. Any other test forks the run, and the judge must settle both sides.
"""

import operator
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from derive.algebra import Expr, Fact, total
from derive.reader.entries import exact
from derive.reader.entries.cells import Cell, Comparison, changes_by_row, expression, indices
from derive.reader.entries.guards import RIDGE, WEIGHTS, usual_sign
from derive.reader.entries.scalars import is_symbolic
from derive.reader.entries.sizes import Linear, linear
from derive.reader.errors import Unsupported
from derive.reader.run import current

TESTS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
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
            decide(cell.sign, cell.left, cell.right, every=every if whole else None)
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
    sign: str, left: Cell, right: Cell, *, wording: tuple[str, str] = TRUE_OR_FALSE, every: bool | None = None
) -> bool:
    """`left sign right`. With `every`, the answer stands for an `all` or `any` over the free indices."""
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
    if (sign, gap) in run.decided and not free:
        return run.decided[sign, gap]
    if gap in (WEIGHTS, total(WEIGHTS), RIDGE):
        return TESTS[sign](1, 0)
    if form is not None and not any(isinstance(atom, tuple) for atom in form):
        outcome = _by_sizes(sign, form, wording)
    elif changes_by_row(gap):
        outcome = _by_position(sign, form)
    else:
        # `all(a == 0)` and `any(a != 0)` are settled by one entry that is not zero.
        of_all = bool(free) and every == (sign in ("==", "<", "<="))
        usual = usual_sign(sign, left, right, of_all)
        outcome = None if usual is None else TESTS[sign](usual, 0)
        if usual == 0:
            run.claims.append(Fact("zero", gap))
        elif outcome is not None:
            run.assume(wording[outcome], None if free else _fact(sign, outcome, gap))
    if outcome is None:
        if any(index.label > 0 for index in free):
            raise Unsupported("a branch that depends on the row is not read for every size")
        if free and every is None:
            raise Unsupported("a test that differs from entry to entry is not read for every size")
        outcome = run.next_choice()
        run.fork(wording[not outcome], None if free or form is not None else _fact(sign, outcome, gap))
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
    """A test for too few rows forks the run into one with exactly the fewest rows, and one with more."""
    run = current()
    base, per_predictor = run.fewest_rows
    slopes = {name: weight for name, weight in form.items() if name != 1}
    per_row = slopes.pop("n", Fraction(0))
    corner = sum(form.values(), per_row * (base + per_predictor - 1))
    slopes["p"] = slopes.get("p", Fraction(0)) + per_row * per_predictor
    rates = [*slopes.values(), Fraction(0) if run.enough_rows else per_row]
    if (outcome := _over_cone(sign, corner, rates)) is not None:
        return outcome
    if per_value := sum(weight for name, weight in slopes.items() if name.startswith("distinct")):
        if (outcome := _over_cone(sign, corner + per_value * max(base - 1, 1), rates)) is not None:
            run.assume(wording[outcome])
        return outcome
    if run.enough_rows or _over_cone(sign, corner + SPARE_ROWS * per_row, rates) is None:
        return None
    fewest = f"{'p + ' * per_predictor}{base}".removesuffix(" + 0")
    if run.fork(f"is reached with n {'>' if run.next_choice() else '='} {fewest}"):
        with_more = _over_cone(sign, corner + per_row, rates)
        is_guard = with_more is not None and with_more != _over_cone(sign, corner, slopes.values())
        run.enough_rows = f"{run.here()} {wording[bool(with_more)]}" if is_guard else run.forks[-1].otherwise
    else:
        run.fewest_rows = base + 1, per_predictor
    return _by_sizes(sign, form, wording)


def _by_position(sign: str, form: Linear | None) -> bool:
    """In the step of an induction, at least one row came before."""
    if form is not None and all(atom == 1 or isinstance(atom, tuple) for atom in form):
        slopes = [weight for atom, weight in form.items() if atom != 1]
        if (outcome := _over_cone(sign, sum(form.values(), Fraction(0)), slopes)) is not None:
            return outcome
    raise Unsupported("a branch that depends on the row is not read for every size")
