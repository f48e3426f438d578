"""What is proved of the arithmetic in a generated solver, wherever its results are finite.

A contract calls `rule`, the code under test, on inputs that are as general as its preconditions allow. It
returns if the promise is proved, and else raises Unproved.

- A *pair* (high, low) stands for high + low, and has |low| ≤ u|high|.
- A *ball* (high, low, radius) is a pair that is within its radius of the number that it stands for.
- A *tally* (high, low, mass) is a quick sum of at most `TALLY_TERMS` terms, whose magnitudes add up to about
  its mass. Its error is not stored, but follows from the mass and the number of terms.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from derive.checker.rounding.analysis import Analysis
from derive.checker.rounding.floats import Term
from derive.checker.rounding.magnitudes import Polynomial

Rule = Callable[..., Any]
Floats = tuple[Term, ...]
TALLY_TERMS = 128
DIVISOR_MARGIN = 1024  # a divisor is positive, and at least this many times its radius


def any_float(analysis: Analysis) -> tuple[Term, Polynomial]:
    value = Polynomial.unknown()
    return analysis.input(value), value


def _callers_float(analysis: Analysis) -> tuple[Term, Polynomial]:
    """It may be a product, so the number that is meant is the one that it is stored as."""
    term = analysis.product_input(Polynomial.unknown)
    return term, analysis.once_stored(term)


def any_pair(analysis: Analysis, high: Polynomial | None = None) -> tuple[Floats, Polynomial]:
    high = high or Polynomial.unknown()
    low = analysis.at_most(high.size() * analysis.u)
    return (analysis.input(high), analysis.input(low)), high + low


def _any_ball(
    analysis: Analysis, high: Polynomial | None = None, radius: Polynomial | None = None
) -> tuple[Floats, Polynomial]:
    radius = radius or Polynomial.unknown().size()
    pair, centre = any_pair(analysis, high)
    # A radius may be a product, which holds rounded or not. `radius` is the smaller of the two.
    gap = radius * 2 * analysis.u + analysis.eta
    given = analysis.product_input(lambda: radius + analysis.at_most(gap).size())
    return (*pair, given), centre + analysis.at_most(radius)


def _require_ball(analysis: Analysis, ball: Floats, exact: Polynomial) -> None:
    high, low, radius = analysis.results(*ball)
    analysis.require_pair(*ball[:2])
    analysis.require(exact - high - low, radius, "the radius covers the error")


def exact(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the float."""
    term, value = _callers_float(analysis)
    _require_ball(analysis, rule(term), value)


def two_sum(analysis: Analysis, rule: Rule) -> None:
    """The pair is exactly the sum of two floats."""
    (a, a_value), (b, b_value) = any_float(analysis), any_float(analysis)
    high, low = analysis.results(*(pair := rule(a, b)))
    analysis.require_pair(*pair)
    analysis.require(a_value + b_value - high - low, Polynomial(), "the sum is exact")


def difference(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the difference of two floats."""
    (a, a_value), (b, b_value) = _callers_float(analysis), any_float(analysis)
    _require_ball(analysis, rule(a, b), a_value - b_value)


def add(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the sum of any numbers that two balls hold."""
    (a, a_value), (b, b_value) = _any_ball(analysis), _any_ball(analysis)
    _require_ball(analysis, rule(a, b), a_value + b_value)


def subtract(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the difference of any numbers that two balls hold."""
    (a, a_value), (b, b_value) = _any_ball(analysis), _any_ball(analysis)
    _require_ball(analysis, rule(a, b), a_value - b_value)


def multiply(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the product of any numbers that two balls hold."""
    (a, a_value), (b, b_value) = _any_ball(analysis), _any_ball(analysis)
    _require_ball(analysis, rule(a, b), a_value * b_value)


def divide(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the quotient of any numbers that two balls hold, if the divisor is clearly positive."""
    divisor_high = Polynomial.unknown().size()
    divisor_radius = analysis.at_most(divisor_high * Fraction(1, DIVISOR_MARGIN)).size()
    (a, a_value), (b, b_value) = _any_ball(analysis), _any_ball(analysis, divisor_high, divisor_radius)
    high, low, radius = analysis.results(*(ball := rule(a, b)))
    analysis.require_pair(*ball[:2])
    least_divisor = divisor_high * (1 - analysis.u - Fraction(1, DIVISOR_MARGIN))
    analysis.require(a_value - (high + low) * b_value, radius * least_divisor, "the radius covers the error")


def error(analysis: Analysis, rule: Rule) -> None:
    """The float bounds the distance from a ball's high part to any number that the ball holds."""
    ball, value = _any_ball(analysis, high := Polynomial.unknown())
    (bound,) = analysis.results(rule(ball))
    analysis.require(value - high, bound, "the bound covers the error")


def _tally_limits(analysis: Analysis, mass: Polynomial, terms: Polynomial) -> list[Polynomial]:
    """What is true of every tally: limits on its high part, its low part and its error. Zeros meet them."""
    u, underflow = analysis.u, terms * 16 * analysis.eta
    return [
        mass * (terms * 16 * u + 1) + underflow,
        mass * (terms * Fraction(5, 4) + 8) * u + underflow,
        mass * terms * (terms * Fraction(3, 4) + 32) * u**2 + underflow,
    ]


def _any_tally(analysis: Analysis) -> tuple[Floats, Polynomial, Polynomial]:
    """Its floats, the sum that it stands for, and its number of terms."""
    mass, terms = Polynomial.unknown().size(), analysis.at_most(TALLY_TERMS).size()
    high, low, lost = map(analysis.at_most, _tally_limits(analysis, mass, terms))
    return tuple(map(analysis.input, (high, low, mass))), high + low + lost, terms


def _require_tally(analysis: Analysis, tally: Floats, exact: Polynomial, terms: Polynomial) -> None:
    high, low, mass = analysis.results(*tally)
    analysis.require_floats(*tally)
    analysis.require_nonnegative(tally[2])
    for part, limit in zip(
        (high, low, exact - high - low), _tally_limits(analysis, mass, terms), strict=True
    ):
        analysis.require(part, limit, "the mass accounts for the error")


def tally_value(analysis: Analysis, rule: Rule) -> None:
    """Adding a pair to a tally gives a tally of one more term."""
    (tally, total, terms), (a, value) = _any_tally(analysis), any_pair(analysis)
    _require_tally(analysis, rule(tally, a), total + value, terms + 1)


def tally_product(analysis: Analysis, rule: Rule) -> None:
    """Adding the product of two pairs to a tally gives a tally of one more term."""
    tally, total, terms = _any_tally(analysis)
    (a, a_value), (b, b_value) = any_pair(analysis), any_pair(analysis)
    _require_tally(analysis, rule(tally, a, b), total + a_value * b_value, terms + 1)


def close_tally(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the sum that a tally stands for."""
    tally, total, _ = _any_tally(analysis)
    _require_ball(analysis, rule(tally), total)


def _squares_limit(analysis: Analysis, total: Polynomial, terms: Polynomial) -> Polynomial:
    """The limit on the error of a plain sum of squares. A sum of none, which is 0, meets it."""
    return total * (terms * Fraction(5, 4) + 6) * analysis.u + terms * 4 * analysis.eta


def _any_squares(analysis: Analysis) -> tuple[Term, Polynomial, Polynomial]:
    total, terms = Polynomial.unknown().size(), analysis.at_most(TALLY_TERMS).size()
    return analysis.input(total), total + analysis.at_most(_squares_limit(analysis, total, terms)), terms


def add_square(analysis: Analysis, rule: Rule) -> None:
    """Adding the square of a pair to a plain sum of squares gives such a sum of one more term."""
    (squares, exact, terms), (a, value) = _any_squares(analysis), any_pair(analysis)
    (total,) = analysis.results(result := rule(squares, a))
    analysis.require_floats(result)
    analysis.require_nonnegative(result)
    limit = _squares_limit(analysis, total, terms + 1)
    analysis.require(exact + value * value - total, limit, "the sum accounts for its error")


def close_squares(analysis: Analysis, rule: Rule) -> None:
    """The ball holds the number that a plain sum of squares stands for."""
    squares, exact, _ = _any_squares(analysis)
    _require_ball(analysis, rule(squares), exact)


CONTRACTS: dict[str, Callable[[Analysis, Rule], None]] = {
    contract.__name__: contract
    for contract in (
        *(two_sum, exact, difference, add, subtract, multiply, divide, error),
        *(tally_value, tally_product, close_tally, add_square, close_squares),
    )
}
