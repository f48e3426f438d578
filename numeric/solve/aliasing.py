"""The aliasing rule, which every solver takes from here.

Let v be the combination of a column and the kept ones before it that gives the column's residual r. The
column is aliased if ‖r‖² is at most the sum of `allowance` over the terms of v: then rounding the data
could account for all of r.
"""

import functools

import numpy as np

from numeric.core.arithmetic import Number
from numeric.core.model import Model
from numeric.inputs.blocks import Format

MARGIN = 4  # a stored value may be this many unit roundoffs from the one that was meant


def allowance(tolerance: Number, coefficient: Number, square: Number) -> Number:
    """What rounding may hide in `coefficient` times a column whose squared norm is `square`."""
    return (tolerance * coefficient) * (tolerance * coefficient) * square


@functools.lru_cache(maxsize=64)
def tolerances(formats: tuple[Format, ...], model: Model) -> np.ndarray:
    """The relative error granted to each slot before k, for predictors of these formats. Do not change it.

    The ones and all powers are exact, and under ridge every column has a unique parameter.
    """
    granted = np.zeros(model.slots(len(formats)))
    if model.is_plain:
        granted[1:] = [MARGIN * format.roundoff for format in formats]
    return granted
