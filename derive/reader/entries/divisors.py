"""One spelling for division by a product of columns. This is trusted to keep values."""

from derive import algebra
from derive.algebra import Expr


def with_plain_divisors(root: Expr) -> Expr:
    """1/(a·b) as (1/a)·(1/b), and 1/a² as (1/a)². The checker cannot see these of columns by itself."""

    def reciprocal(e: Expr) -> Expr:
        match e.op, e.args:
            case "mul", (a, b):
                return reciprocal(a) * reciprocal(b)
            case "pow", (a,) if e.data > 0:
                return reciprocal(a) ** e.data
        return 1 / e

    rebuilt: dict[Expr, Expr] = {}
    for e in algebra.walk(root):
        args = [rebuilt[a] for a in e.args]
        if e.op == "div" and not args[1].is_scalar and args[1].op in ("mul", "pow"):
            rebuilt[e] = args[0] * reciprocal(args[1])
        elif e.op == "pow" and e.data < 0 and not e.is_scalar:
            rebuilt[e] = reciprocal(args[0]) ** -e.data
        else:
            rebuilt[e] = Expr(e.op, *args, data=e.data)
    return rebuilt[root]
