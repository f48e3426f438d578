"""Refuses a model that is not linear in its unknowns, and says what to try instead."""

from collections.abc import Collection, Sequence
from itertools import permutations

from derive.algebra import (
    Expr,
    applied,
    every_part,
    is_applied,
    operands,
    scalar,
    substitute,
    variables,
    walk,
)
from derive.algebra.printing import text
from derive.language.writing import formula
from derive.models.errors import Unsolvable, listed

DIFFERENT_ERROR = "but that fits a different error"
LINEAR_OPERATIONS = ("add", "sub", "neg", "transpose", "sum", "mean", "named")


def require_linear(left: Expr, right: Expr, *, unknowns: Sequence[Expr]) -> None:
    if (part := _first_beyond(1, [left, right], unknowns)) is not None:
        advice = _advice(part, (left, right), unknowns)
        raise Unsolvable(
            "not linear", f"the model is not linear in its unknowns: {_cause(part, unknowns)}. {advice}"
        )


def require_quadratic(objective: Expr, unknowns: Sequence[Expr]) -> None:
    if (part := _first_beyond(2, [objective], unknowns)) is None:
        return
    advice = "An unknown may be squared once, and no more."
    for square in (e for e in walk(objective) if e.op == "pow" and e.data == 2 and e.args[0].op == "sub"):
        if (inner := _first_beyond(1, [square.args[0]], unknowns)) is not None:
            part, advice = inner, _advice(inner, square.args[0].args, unknowns)
            break
    else:
        advice = advice if _operation(part) == "a product" else _advice(part, (), unknowns)
    raise Unsolvable(
        "not linear",
        "the objective is not quadratic, so its derivatives are not linear in the unknowns: "
        f"{_cause(part, unknowns)}. {advice}",
    )


def _first_beyond(limit: int, roots: list[Expr], unknowns: Collection[Expr]) -> Expr | None:
    """The innermost part that is not, as written, a polynomial of this degree in the unknowns."""
    degree: dict[Expr, int] = {}
    for e in every_part(*roots):
        inner = [degree[a] for a in operands(e)]
        if not any(inner):
            degree[e] = int(e in unknowns)
        elif e.op in LINEAR_OPERATIONS or (e.op == "div" and not inner[1]):
            degree[e] = max(inner)
        elif e.op in ("mul", "matmul"):
            degree[e] = sum(inner)
        elif e.op == "pow" and e.data >= 0:
            degree[e] = inner[0] * e.data
        else:
            return e
        if degree[e] > limit:
            return e
    return None


def _operation(part: Expr) -> str:
    if is_applied(part):
        return part.data[0] if part.data[0] != "pow" else "a power"
    is_divisor = part.op == "div" or (part.op == "pow" and part.data < 0)
    return "a divisor" if is_divisor else "a product" if part.op in ("mul", "matmul", "pow") else part.op


def _cause(part: Expr, unknowns: Collection[Expr]) -> str:
    operation, written = _operation(part), text(part)
    within = part.args[1] if part.op == "div" else part
    names = [text(symbol) for symbol in variables(within) if symbol in unknowns]
    place = f"in {written if len(written) <= 80 else written[:77] + '...'}"
    if operation == "a product":
        fault = "is multiplied by itself" if len(names) == 1 else "multiply each other or themselves"
        return f"{place}, {listed(names)} {fault}"
    return f"{place}, {listed(names)} {'is' if len(names) == 1 else 'are'} inside {operation}"


def _advice(part: Expr, sides: Sequence[Expr], unknowns: Sequence[Expr]) -> str:
    for response, product in permutations(sides, 2):
        if advice := _by_logarithm(response, product, unknowns):
            return advice
    match _operation(part):
        case "sin" | "cos":
            return (
                "For a phase, write A*sin(w*t + phi) as b*sin(w*t) + c*cos(w*t). A frequency must be known, "
                "and named with --const."
            )
        case "a product":
            return (
                "Multiply out, and give each product of unknowns a name of its own. So a circle is "
                f"x^2 + y^2 = 2*a*x + 2*b*y + c, {DIFFERENT_ERROR} from the distance to it."
            )
        case "a divisor" if operands(part)[-1] in unknowns:
            return f"Give 1/{operands(part)[-1]} a name of its own, and solve for that."
        case "a divisor":
            return f"Multiply through by the divisor. That may make it linear, {DIFFERENT_ERROR}."
        case "sqrt" if part.is_scalar and part.args[0].op in ("sum", "mean", "div", "matmul"):
            return "Leave out the root, or write norm(...)^2: the square has its minimum in the same place."
    return "If such a number is known, name it with --const. Otherwise the fit needs an iterative method."


def _by_logarithm(response: Expr, product: Expr, unknowns: Sequence[Expr]) -> str | None:
    """A product of powers and exponentials has a linear logarithm."""
    logged = {unknown: scalar(f"log_{text(unknown)}") for unknown in unknowns}
    inverted = {unknown: scalar(f"inverse_{text(unknown)}") for unknown in unknowns}

    def logarithm(e: Expr) -> Expr:
        match e.data[0] if is_applied(e) else e.op, operands(e):
            case _ if set(unknowns).isdisjoint(variables(e)):
                return applied("log", e)
            case "mul", (a, b):
                return logarithm(a) + logarithm(b)
            case "div", (a, b):
                return logarithm(a) - logarithm(b)
            case "exp", (a,):
                divisions = (d for d in walk(a) if d.op == "div" and d.args[1] in inverted)
                return substitute(a, {d: d.args[0] * inverted[d.args[1]] for d in divisions})
            case "pow", (base, exponent):
                return exponent * logarithm(base)
        return logged.get(e) or applied("log", e)

    if not set(unknowns).isdisjoint(variables(response)):
        return None
    if product.op == "mul" and product.args[0].op == "neg":
        response, product = -response, product.args[0].args[0] * product.args[1]
    linear = logarithm(product)
    used = variables(linear)
    sought = [e for u in unknowns for e in (u, logged[u], inverted[u]) if e in used]
    has_one_intercept = sum(e.op in ("add", "sub") and a in sought for e in walk(linear) for a in e.args) <= 1
    if (
        len(sought) != len(unknowns)
        or not has_one_intercept
        or _first_beyond(1, [linear], sought) is not None
    ):
        return None
    undone = [f"{text(u)} = exp({text(new)})" for u, new in logged.items() if new in used]
    undone += [f"{text(u)} = 1/{text(new)}" for u, new in inverted.items() if new in used]
    return (
        f"Take the logarithm: '{formula(applied('log', response))} = {formula(linear)}' --for "
        f"{','.join(map(text, sought))}{', and then ' + listed(undone) if undone else ''}. That is linear, "
        f"but it fits a different error: the relative error in {text(response)}, which must be positive."
    )
