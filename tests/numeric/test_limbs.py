"""Long fixed-point numbers against Python's integers."""

from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from numeric.solve.long import limbs
from numeric.solve.long.limbs import BITS, LARGEST_LIMB, MOST_TERMS


@st.composite
def numbers(draw, count=3):
    length = draw(st.integers(2, 10))
    most = 2 ** (BITS * length - 2)
    return np.array(draw(st.lists(st.integers(-most, most), min_size=count, max_size=count)), object), length


@given(numbers())
def test_conversions(given):
    units, length = given
    parts = limbs.from_integers(units, length)
    assert limbs.to_integers(parts).tolist() == units.tolist() and np.abs(parts).max() <= LARGEST_LIMB
    for value, exact in zip(limbs.to_floats(parts), units, strict=True):
        assert abs(Fraction(value) * 2 ** (BITS * length) - exact) <= Fraction(abs(exact), 2**46)


@given(numbers(), st.integers(1, 2**90), st.integers(1, 4))
def test_scaling_is_within_a_unit_or_refused(given, factor, shift):
    units, length = given
    factor += 2 ** (BITS * shift)
    scaled = limbs.times_integer(limbs.from_integers(units, length), factor, shift, length - 1)
    exact = [Fraction(unit * factor, 2 ** (BITS * (shift + 1))) for unit in units]
    if scaled is None:
        assert max(map(abs, exact)) > 2 ** (BITS * (length - 1) - 2)
    else:
        assert all(abs(a - b) < 1 for a, b in zip(limbs.to_integers(scaled), exact, strict=True))


def test_the_longest_product_of_the_largest_limbs_keeps_its_bound():
    length, random = 8, np.random.default_rng(0)
    left, right = LARGEST_LIMB - random.integers(0, 9, (2, length, MOST_TERMS, 1))
    sums = np.zeros((length + 1, 1, 1), np.int64)
    limbs.subtract_products(sums, left.astype(float), right.astype(float))
    exact = Fraction((limbs.to_integers(left) * limbs.to_integers(right)).sum(), 2 ** (BITS * length))
    found = Fraction(-limbs.to_integers(limbs.carried(sums)).item(), 2**BITS)
    assert 0 < exact - found < MOST_TERMS * length / 2
    assert np.abs(sums[1:]).max() <= LARGEST_LIMB
