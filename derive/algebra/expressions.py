"""The constructors of expressions and facts, and ways through an expression."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from operator import attrgetter

from derive.checker.terms import UNIT, Dim, Expr, Fact, Operand, ShapeError, diag

Size = int | str | Dim


def dim(size: Size) -> Dim:
    return size if isinstance(size, tuple) else (size,) if isinstance(size, str) else (1,) * size


def matrix(name: str, rows: Size, cols: Size) -> Expr:
    return Expr("symbol", data=(name, dim(rows), dim(cols)))


def column(name: str, rows: Size = "n") -> Expr:
    return matrix(name, rows, 1)


def scalar(name: str) -> Expr:
    return matrix(name, 1, 1)


def number(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else Expr("number", data=Fraction(value))


def named(name: str, value: Expr, latex: str | None = None) -> Expr:
    """`value`, which formulas and generated code will call `name`."""
    return Expr("named", value, data=(name, latex))


def size(rows: Size) -> Expr:
    return Expr("size", data=dim(rows))


def ones(rows: Size) -> Expr:
    return Expr("ones", data=dim(rows))


def eye(rows: Size) -> Expr:
    return Expr("eye", data=dim(rows))


def zeros(rows: Size, cols: Size = 1) -> Expr:
    return Expr("zeros", data=(dim(rows), dim(cols)))


def total(a: Expr) -> Expr:
    """The sum over rows: a scalar for a column, and a row for a matrix."""
    return Expr("sum", a)


def mean(a: Expr) -> Expr:
    return Expr("mean", a)


def sqrt(a: Operand) -> Expr:
    """The root of each entry of a scalar, a column or a row."""
    a = number(a)
    return Expr("sqrt", a) if a.cols == UNIT else Expr("sqrt", a.T).T


def applied(function: str, *arguments: Expr) -> Expr:
    """A function that the checker does not know, such as log, taken entry by entry.

    It is a symbol that remembers its arguments. So what is proved of it holds whatever its values are.
    """
    shape = next((a.shape for a in arguments if not a.is_scalar), (UNIT, UNIT))
    return Expr("symbol", data=(function, *shape, arguments))


def is_applied(e: Expr) -> bool:
    return e.op == "symbol" and len(e.data) > 3


def operands(e: Expr) -> tuple[Expr, ...]:
    return e.data[3] if is_applied(e) else e.args


def hstack(*parts: Operand) -> Expr:
    return Expr("hstack", *parts)


def vstack(*parts: Operand) -> Expr:
    return Expr("vstack", *parts)


def block(a: Expr, rows: int | slice = slice(None), cols: int | slice = slice(None)) -> Expr:
    """Index by the parts of each dimension: in (1, "p"), part 0 is one row and part 1 is the other p."""
    return Expr("block", a, data=(*_span(rows, a.rows), *_span(cols, a.cols)))


def _span(index: int | slice, parts: Dim) -> tuple[int, int]:
    try:
        chosen = range(len(parts))[index]
    except IndexError:
        raise ShapeError(f"index {index} is outside the dimension {parts}") from None
    if isinstance(chosen, int):
        return chosen, chosen + 1
    if chosen.step != 1:
        raise ShapeError("a block cannot skip or reverse its parts")
    return chosen.start, chosen.stop


def inv(a: Expr) -> Expr:
    return Expr("inv", a)


def solve(a: Expr, b: Expr) -> Expr:
    return Expr("solve", a, b)


def pinv(a: Expr) -> Expr:
    return Expr("pinv", a)


def triu(a: Expr) -> Expr:
    """The upper triangle, so `solve(triu(R), b)` is back substitution."""
    return Expr("triu", a)


def tril(a: Expr) -> Expr:
    return triu(a.T).T


def qr(a: Expr) -> tuple[Expr, Expr]:
    """The thin factors Q and R of a matrix with independent columns."""
    return Expr("qr_q", a), Expr("qr_r", a)


def cholesky(a: Expr) -> Expr:
    """The lower triangular L with LLᵀ = a."""
    return Expr("cholesky", a)


def svd(a: Expr) -> tuple[Expr, Expr, Expr]:
    """U, the column s and V (not Vᵀ) with U·diag(s)·Vᵀ = a, for a matrix with independent columns."""
    return Expr("svd_u", a), Expr("svd_s", a), Expr("svd_v", a)


def equal(left: Expr, right: Operand) -> Fact:
    """The sides must have one shape, except that a plain 0 matches any."""
    right = zeros(*left.shape) if right == 0 and not left.is_scalar else number(right)
    if left.shape != right.shape:
        raise ShapeError(f"a {left.shape} matrix cannot equal a {right.shape} matrix")
    return Fact("zero", left - right)


def independent(a: Expr) -> Fact:
    """`a` has full column rank. For a square matrix that is invertibility."""
    return Fact("independent", a)


def nonzero(a: Expr) -> Fact:
    """No entry of the scalar or column is zero."""
    return independent(a if a.is_scalar else diag(a))


def nonnegative(a: Expr) -> Fact:
    return Fact("nonnegative", a)


def definite(a: Expr) -> Fact:
    """`a` is symmetric positive definite. For a scalar that is a > 0."""
    return Fact("definite", a)


def symmetry(a: Expr) -> list[Fact]:
    """The lemmas by which a definite matrix is shown to be symmetric."""
    return [equal(cholesky(a) @ cholesky(a).T, a), equal(a.T, a)]


def walk(
    *roots: Expr,
    skip: Callable[[Expr], bool] = lambda e: False,
    arguments: Callable[[Expr], tuple[Expr, ...]] = attrgetter("args"),
) -> Iterator[Expr]:
    """Each distinct subexpression once, after its arguments, leaving out those that `skip` picks."""
    seen: set[Expr] = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        e, finished = pending.pop()
        if finished:
            yield e
        elif e not in seen and not skip(e):
            seen.add(e)
            pending += [(e, True), *((arg, False) for arg in reversed(arguments(e)))]


def every_part(*roots: Expr, skip: Callable[[Expr], bool] = lambda e: False) -> list[Expr]:
    """Like `walk`, but also inside the arguments of applied functions."""
    return list(walk(*roots, skip=skip, arguments=operands))


def variables(*roots: Expr) -> list[Expr]:
    """The symbols that data gives a value to."""
    return [e for e in every_part(*roots) if e.op == "symbol" and not is_applied(e)]


def symbols(*roots: Expr) -> list[Expr]:
    return [e for e in walk(*roots) if e.op == "symbol"]


def substitute(root: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Replace subexpressions, all at once."""
    rebuilt = dict(replacements)
    for e in walk(root, skip=replacements.__contains__):
        rebuilt[e] = Expr(e.op, *(rebuilt[arg] for arg in e.args), data=e.data)
    return rebuilt[root]
