"""What the parts of the solver in pairs pass to each other."""

from typing import Any, NamedTuple

from numeric.core.arithmetic import Number, Pair


class Task(NamedTuple):
    """All that the solver may branch on."""

    k: int
    responses: int
    degree: int
    intercept: bool
    ridge: Number
    statistics: bool
    refining: bool  # whether the responses are the residuals of the curves that the result already holds
    keeps_evidence: bool  # whether to record, for each suspect, the combination that seems to vanish


class Scratch(NamedTuple):
    """Working memory: anything that can be indexed. The first has k*k entries, the others one per slot."""

    factor: Any  # pairs: L of L D Lᵀ, beside its transpose, so that both loops read it in order
    row: Any  # pairs: the slot in hand, first as a row of L, then as its coefficients on earlier slots
    inverse: Any  # pairs: 1 / pivot, or zero for a slot that was left out
    shift: Any  # pairs: what was subtracted from the column
    norm: Any  # of the shifted column
    mean_error: Any  # a bound on the error of the column's mean
    gain: Any  # by how much an error in the moments can grow on its way to this parameter
    variance: Any  # the diagonal of the inverse Gram matrix
    error: Any  # a bound on the error of this parameter, for the response in hand
    tolerance: Any  # an input: that of the aliasing rule


def python_scratch(tolerances: Any) -> Scratch:
    """Working memory for numbers that are Python objects, such as tensors or a tracer's stand-ins."""
    return Scratch._make([*({} for _ in Scratch._fields[:-1]), tolerances])


class Projection(NamedTuple):
    """What is left of a column after the kept ones before it are taken out."""

    pivot: Pair  # the squared norm of that residual
    size: Number  # the norm of the shifted column itself
    explained: Number  # the part of its square that the predictors account for
    mean_error: Number
    in_range: Number  # whether its magnitudes are such that the bounds hold


class Conditioning(NamedTuple):
    """What the factorisation found out about the columns of x."""

    rank: Number
    amplification: Number  # a bound on the condition number of the scaled Gram matrix
    leak: Number  # the share of an error in the moments that reaches the intercept through the shifts
    sound: Number  # whether the error bounds hold, and no kept column is aliased
