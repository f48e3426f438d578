# python -m derive.codegen
"""The scalar steps in compensated arithmetic, with u = 2^-53. Generated: do not edit."""

from numeric.arithmetic import Number, Pair, fma, product_error

__all__ = [
    "accumulate_biased",
    "accumulate_biased_pairs",
    "accumulate_tracked",
    "add_biased",
    "eliminate",
    "merge",
    "merge_tracked",
    "product",
    "quotient",
]


def merge(left: Pair, right: Pair) -> Pair:
    """within 16 u² of the sum of the terms' magnitudes."""
    left_high, left_low = left
    right_high, right_low = right
    rounded = left_high + right_high
    taken = rounded - left_high
    error = (left_high - (rounded - taken)) + (right_high - taken)
    low = error + (left_low + right_low)
    rounded_2 = rounded + low
    taken_2 = rounded_2 - rounded
    error_2 = (rounded - (rounded_2 - taken_2)) + (low - taken_2)
    return rounded_2, error_2


def eliminate(entry: Pair, multiplier: Pair, other: Pair) -> Pair:
    """within 16 u² of the sum of the terms' magnitudes."""
    entry_high, entry_low = entry
    multiplier_high, multiplier_low = multiplier
    other_high, other_low = other
    term = multiplier_high * other_high
    term_error = product_error(multiplier_high, other_high, term)
    term_low = term_error + (multiplier_high * other_low + multiplier_low * other_high)
    negated = -term
    negated_2 = -term_low
    rounded = entry_high + negated
    taken = rounded - entry_high
    error = (entry_high - (rounded - taken)) + (negated - taken)
    low = error + (entry_low + negated_2)
    rounded_2 = rounded + low
    taken_2 = rounded_2 - rounded
    error_2 = (rounded - (rounded_2 - taken_2)) + (low - taken_2)
    return rounded_2, error_2


def product(a: Pair, b: Pair) -> Pair:
    """within a relative 16 u²."""
    a_high, a_low = a
    b_high, b_low = b
    term = a_high * b_high
    term_error = product_error(a_high, b_high, term)
    term_low = term_error + (a_high * b_low + a_low * b_high)
    rounded = term + term_low
    error = term_low - (rounded - term)
    return rounded, error


def quotient(entry: Pair, pivot: Pair) -> Pair:
    """within a relative 16 u²."""
    entry_high, entry_low = entry
    pivot_high, pivot_low = pivot
    first = entry_high / pivot_high
    term = first * pivot_high
    term_error = product_error(first, pivot_high, term)
    second = (entry_high - term - term_error + entry_low - first * pivot_low) / pivot_high
    rounded = first + second
    error = second - (rounded - first)
    return rounded, error


def accumulate_biased(total: Pair, a: Number, b: Number) -> Pair:
    """The high part must stay within a quarter of its bias."""
    total_high, total_low = total
    high = fma(a, b, total_high)
    rest = fma(a, b, total_high - high)
    low = total_low + rest
    return high, low


def accumulate_biased_pairs(total: Pair, a: Pair, b: Pair) -> Pair:
    """The high part must stay within a quarter of its bias."""
    total_high, total_low = total
    a_high, a_low = a
    b_high, b_low = b
    high = fma(a_high, b_high, total_high)
    rest = fma(a_high, b_high, total_high - high)
    rest_2 = fma(a_high, b_low, fma(a_low, b_high, rest))
    low = total_low + rest_2
    return high, low


def add_biased(left: tuple[Number, ...], right: Number) -> tuple[Number, ...]:
    """The high part must stay within a quarter of its bias."""
    left_high, left_middle, left_low = left
    rounded = left_high + right
    error = right - (rounded - left_high)
    rounded_2 = left_middle + error
    error_2 = error - (rounded_2 - left_middle)
    low = left_low + error_2
    return rounded, rounded_2, low


def merge_tracked(left: tuple[Number, ...], right: Pair) -> tuple[Number, ...]:
    """what is lost is added to the slack."""
    left_high, left_low, left_slack = left
    right_high, right_low = right
    rounded = left_high + right_high
    taken = rounded - left_high
    error = (left_high - (rounded - taken)) + (right_high - taken)
    rounded_2 = left_low + error
    taken_2 = rounded_2 - left_low
    error_2 = (left_low - (rounded_2 - taken_2)) + (error - taken_2)
    slack = left_slack + abs(error_2)
    rounded_3 = rounded_2 + right_low
    taken_3 = rounded_3 - rounded_2
    error_3 = (rounded_2 - (rounded_3 - taken_3)) + (right_low - taken_3)
    slack_2 = slack + abs(error_3)
    return rounded, rounded_3, slack_2


def accumulate_tracked(total: tuple[Number, ...], a: Number, b: Number) -> tuple[Number, ...]:
    """what is lost is added to the slack."""
    total_high, total_middle, total_low, total_slack = total
    term = a * b
    term_error = product_error(a, b, term)
    rounded = total_high + term
    taken = rounded - total_high
    error = (total_high - (rounded - taken)) + (term - taken)
    rounded_2 = total_middle + error
    taken_2 = rounded_2 - total_middle
    error_2 = (total_middle - (rounded_2 - taken_2)) + (error - taken_2)
    rounded_3 = total_low + error_2
    taken_3 = rounded_3 - total_low
    error_3 = (total_low - (rounded_3 - taken_3)) + (error_2 - taken_3)
    slack = total_slack + abs(error_3)
    rounded_4 = rounded_2 + term_error
    taken_4 = rounded_4 - rounded_2
    error_4 = (rounded_2 - (rounded_4 - taken_4)) + (term_error - taken_4)
    rounded_5 = rounded_3 + error_4
    taken_5 = rounded_5 - rounded_3
    error_5 = (rounded_3 - (rounded_5 - taken_5)) + (error_4 - taken_5)
    slack_2 = slack + abs(error_5)
    return rounded, rounded_4, rounded_5, slack_2
