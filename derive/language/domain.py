"""Where typed text has a value."""

from derive.algebra import (
    Expr,
    Fact,
    definite,
    diag,
    every_part,
    independent,
    is_applied,
    nonnegative,
    nonzero,
    operands,
    variables,
)
from derive.language.reading import rational


def positive(e: Expr) -> Fact:
    """Every entry of the scalar or column is above zero."""
    return definite(e if e.is_scalar else diag(_upright(e)))


def _upright(e: Expr) -> Expr:
    return e if e.cols == (1,) else e.T


def needs(e: Expr) -> Fact | None:
    """What the outermost operation asks of its arguments."""
    arguments = operands(e)
    match e.data[0] if is_applied(e) else e.op:
        case "div":
            return nonzero(_upright(arguments[1]))
        case "pow" if not is_applied(e):
            return nonzero(_upright(arguments[0])) if e.data < 0 else None
        case "pow" if (exponent := rational(arguments[1])) is not None and exponent.denominator == 1:
            return nonzero(_upright(arguments[0])) if exponent < 0 else None
        case "pow" | "log":
            return positive(arguments[0])
        case "sqrt":
            return nonnegative(arguments[0])
        case "inv":
            return independent(arguments[0])
    return None


def depends_on_data(fact: Fact) -> bool:
    """If it does not, as log(10) ≠ 0 does not, one example settles it."""
    return bool(variables(fact.term)) or any(e.op == "size" for e in every_part(fact.term))


def domain(*roots: Expr) -> list[Fact]:
    """Inner operations come first."""
    return list(dict.fromkeys(filter(None, map(needs, every_part(*roots)))))
