"""The scalar steps from which moments are built and solved, for one pair of columns."""

from derive.algebra import scalar
from derive.forms.form import Formula

total, a, b, left, right = map(scalar, ("total", "a", "b", "left", "right"))
entry, multiplier, other, pivot = map(scalar, ("entry", "multiplier", "other", "pivot"))

ACCUMULATE = Formula(
    "accumulate", "Add one row's product to a moment.", {"total": total, "a": a, "b": b}, (total + a * b,)
)
MERGE = Formula(
    "merge", "Add the moments of two sets of rows.", {"left": left, "right": right}, (left + right,)
)
PRODUCT = Formula("product", "The product of two entries.", {"a": a, "b": b}, (a * b,))
QUOTIENT = Formula(
    "quotient", "The multiplier that clears an entry.", {"entry": entry, "pivot": pivot}, (entry / pivot,)
)
ELIMINATE = Formula(
    "eliminate",
    "Subtract a multiple of another row: the step of centring, of LDLᵀ and of substitution.",
    {"entry": entry, "multiplier": multiplier, "other": other},
    (entry - multiplier * other,),
)
