"""What is proved of the compensated steps in numeric/generated/steps.py, in the manner of `contracts`.

A *biased* total is kept in parts that each start at a large constant, so that adding to one loses little.
A *tracked* total ends in a slack, which adds up the magnitudes of what its parts could not hold.
"""

from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

from derive.checker.rounding.analysis import Analysis
from derive.checker.rounding.contracts import Floats, Rule, any_float, any_pair
from derive.checker.rounding.magnitudes import Polynomial

SHARE = Fraction(2, 5)  # of a biased total's first part, that one term may reach


def _require_near(analysis: Analysis, pair: Floats, exact: Polynomial, size: Polynomial) -> None:
    high, low = analysis.results(*pair)
    analysis.require_pair(*pair)
    limit = size * 16 * analysis.u**2 + 16 * analysis.eta
    analysis.require(exact - high - low, limit, "the error is within 16u²")


def merge(analysis: Analysis, rule: Rule) -> None:
    """For pairs a and b, the result is a pair within 16u²(|a| + |b|) + 16η of a + b."""
    (a, a_value), (b, b_value) = any_pair(analysis), any_pair(analysis)
    size = analysis.magnitude(a_value) + analysis.magnitude(b_value)
    _require_near(analysis, rule(a, b), a_value + b_value, size)


def product(analysis: Analysis, rule: Rule) -> None:
    """For pairs a and b, the result is a pair within 16u²|ab| + 16η of ab."""
    (a, a_value), (b, b_value) = any_pair(analysis), any_pair(analysis)
    _require_near(analysis, rule(a, b), a_value * b_value, analysis.magnitude(a_value * b_value))


def eliminate(analysis: Analysis, rule: Rule) -> None:
    """For pairs a, b and c, the result is a pair within 16u²(|a| + |bc|) + 16η of a - bc."""
    (a, a_value), (b, b_value), (c, c_value) = (any_pair(analysis) for _ in range(3))
    size = analysis.magnitude(a_value) + analysis.magnitude(b_value * c_value)
    _require_near(analysis, rule(a, b, c), a_value - b_value * c_value, size)


def quotient(analysis: Analysis, rule: Rule) -> None:
    """For pairs a and b with |a| ≥ 2^-900, the result is a pair within 16u²|a/b| + 16η of a/b."""
    a_high, b_high = Polynomial.unknown(), Polynomial.unknown()
    analysis.assume(b_high.reciprocal(), a_high * b_high.reciprocal() * 2**901)
    (a, a_value), (b, b_value) = any_pair(analysis, a_high), any_pair(analysis, b_high)
    high, low = analysis.results(*(pair := rule(a, b)))
    analysis.require_pair(*pair)
    # Both sides are multiplied by |b| / |b_high|.
    scale = b_high.reciprocal()
    limit = analysis.magnitude(a_value) * 16 * analysis.u**2 + analysis.magnitude(b_value) * 16 * analysis.eta
    analysis.require(
        (a_value - (high + low) * b_value) * scale, limit * scale.size(), "the error is within 16u²"
    )


def _accumulate_biased(analysis: Analysis, rule: Rule, on_pairs: bool) -> None:
    high, low, a, b = (Polynomial.unknown() for _ in range(4))
    analysis.assume(a * b, high * SHARE)
    factors = [any_pair(analysis, f) if on_pairs else (analysis.input(f), f) for f in (a, b)]
    (first, a), (second, b) = factors
    new_high, new_low = analysis.results(*rule((analysis.input(high), analysis.input(low)), first, second))
    limit = low.size() * analysis.u + high.size() * (9 if on_pairs else 3) * analysis.u**2 + 4 * analysis.eta
    analysis.require(high + low + a * b - new_high - new_low, limit, "only the low part rounds")


def accumulate_biased(analysis: Analysis, rule: Rule) -> None:
    """For floats with |ab| ≤ 0.4|high|, high + low grows by ab, within u|low| + 3u²|high| + 4η."""
    _accumulate_biased(analysis, rule, on_pairs=False)


def accumulate_biased_pairs(analysis: Analysis, rule: Rule) -> None:
    """For pairs whose high parts have |ab| ≤ 0.4|high|, likewise within u|low| + 9u²|high| + 4η."""
    _accumulate_biased(analysis, rule, on_pairs=True)


def _biased_parts(analysis: Analysis, count: int) -> list[Polynomial]:
    """Each part is at least 16u times the one before it, and normal, so it outweighs what it receives."""
    parts = [Polynomial.unknown() for _ in range(count)]
    for earlier, later in reversed(list(pairwise(parts))):
        analysis.assume(earlier * 16 * analysis.u, later)
    return parts


def add_biased(analysis: Analysis, rule: Rule) -> None:
    """If |b| ≤ 0.4|high| and 16u|high| ≤ |middle|, the total grows by b, within u|low| + 2u²|middle|."""
    (high, middle), low = _biased_parts(analysis, 2), Polynomial.unknown()
    term = analysis.at_most(high * SHARE)
    parts = analysis.results(*rule(tuple(map(analysis.input, (high, middle, low))), analysis.input(term)))
    limit = low.size() * analysis.u + middle.size() * 2 * analysis.u**2
    analysis.require(sum(parts, -high - middle - low - term), limit, "only the low part rounds")


def _require_tracked(
    analysis: Analysis, rule: Rule, parts: list[Polynomial], term: Polynomial, *operands: object
) -> None:
    slack = Polynomial.unknown().size()
    *new_parts, new_slack = analysis.results(*rule(tuple(map(analysis.input, (*parts, slack))), *operands))
    lost = sum(parts, term) - sum(new_parts, Polynomial())
    limit = new_slack * (1 + 3 * analysis.u) - slack + 4 * analysis.eta
    analysis.require(lost, limit, "the slack takes up what is lost")


def merge_tracked(analysis: Analysis, rule: Rule) -> None:
    """Adding a pair loses at most (1 + 3u)·new slack - old slack + 4η."""
    pair, value = any_pair(analysis)
    _require_tracked(analysis, rule, [Polynomial.unknown() for _ in range(2)], value, pair)


def accumulate_tracked(analysis: Analysis, rule: Rule) -> None:
    """Adding the product of two floats loses at most (1 + 3u)·new slack - old slack + 4η."""
    (a, a_value), (b, b_value) = any_float(analysis), any_float(analysis)
    _require_tracked(analysis, rule, [Polynomial.unknown() for _ in range(3)], a_value * b_value, a, b)


def add_exactly(analysis: Analysis, rule: Rule) -> None:
    """Adding a pair loses as little, if it is at most 0.4|high| and each part is 16u of the last or more."""
    parts = _biased_parts(analysis, 3)
    pair, value = any_pair(analysis, analysis.at_most(parts[0] * SHARE))
    _require_tracked(analysis, rule, parts, value, pair)


def accumulate_exactly(analysis: Analysis, rule: Rule) -> None:
    """So does adding the product of two floats, under the same conditions."""
    parts = _biased_parts(analysis, 3)
    (a, a_value), (b, b_value) = any_float(analysis), any_float(analysis)
    analysis.assume(a_value * b_value, parts[0] * SHARE)
    _require_tracked(analysis, rule, parts, a_value * b_value, a, b)


STEP_CONTRACTS: dict[str, Callable[[Analysis, Rule], None]] = {
    contract.__name__: contract
    for contract in (
        *(merge, product, eliminate, quotient, accumulate_biased, accumulate_biased_pairs, add_biased),
        *(merge_tracked, accumulate_tracked, add_exactly, accumulate_exactly),
    )
}
