"""Shows that a matrix has independent columns, or is positive definite."""

from collections import Counter

from derive.algebra import UNIT, Expr, Fact, block, diag, eye, hstack, independent, mean, vstack, walk
from derive.checker.polynomials import Poly
from derive.prover.determinants import adjugate, determinant, is_small
from derive.prover.search import Search
from derive.prover.view import View, product


def show_independent(search: Search, a: Expr) -> bool:
    return (
        show_gram(search, Fact("independent", a))
        or any(_through(search, a, known) for known in search.matrices() if known.rows == a.rows)
        or _by_determinant(search, a)
    )


def from_parts(search: Search, a: Expr) -> bool:
    match a.op, a.args:
        case "matmul", (left, right) if left is right.T:
            parts = [right]
        case "scale" | "matmul", args if not a.is_scalar and not _is_wide(args[0]):
            parts = list(args)
        case "transpose", (inner,) if inner.op in ("transpose", "matmul") and a.rows != a.cols:
            turned = inner.args[0] if inner.op == "transpose" else inner.args[1].T @ inner.args[0].T
            return search.establish(independent(turned)) and search.step("algebra", independent(a), turned)
        case "transpose", (square,) if a.rows == a.cols:
            parts = [square]
        case "diag", (row,) if row.op == "transpose" and row.args[0].op == "transpose":
            turned = diag(row.args[0].args[0])
            return search.holds(independent(turned)) and search.step("algebra", independent(a), turned)
        case "diag", (root,) if root.op == "sqrt":
            parts = [diag(*root.args)]
        case "vstack", args:
            return any(
                _by_rows(search, a, i) for i, part in enumerate(args) if part.rows != UNIT or part.is_scalar
            )
        case _:
            return False
    return all(search.establish(independent(part)) for part in parts) and search.holds(independent(a))


def _is_wide(a: Expr) -> bool:
    """A guess that saves a hopeless search: data has more rows than columns."""
    return a.op == "transpose" and a.args[0].op == "symbol" and a.rows != a.cols


def _by_rows(search: Search, a: Expr, index: int) -> bool:
    """More rows cannot make independent columns dependent."""
    part, start = a.args[index], sum(len(above.rows) for above in a.args[:index])
    pick = block(eye(a.rows), slice(start, start + len(part.rows)))
    return search.establish(independent(part)) and _is_factor(search, a, pick, part)


def show_gram(search: Search, fact: Fact) -> bool:
    """Recognise c·MᵀM, where M is a part of the matrix or known already, perhaps centred."""
    a = fact.term
    if a.rows != a.cols:
        return False
    tall = [m for m in dict.fromkeys((*search.matrices(), *walk(a))) if m.cols == a.cols != m.rows]
    for m in (*tall, *(m - mean(m) for m in tall if m.op in ("symbol", "transpose"))):
        for view in (search.view(split=False), search.view(split=True)):
            ratio = _ratio(view, a, m.T @ m)
            if ratio is not None and view.ring.is_zero(a - ratio * (m.T @ m)):
                gram = ratio * (m.T @ m)
                ready = search.establish(independent(m)) and search.establish(Fact(fact.kind, ratio))
                return ready and search.algebra(fact, gram, view)
    return False


def _ratio(view: View, a: Expr, b: Expr) -> Expr | None:
    """The only scalar c for which a = c·b could hold."""
    top, bottom = view.grid(a)[0][0], view.grid(b)[0][0]
    if not bottom or {word for _, word in top} != {word for _, word in bottom}:
        return None
    chosen = min(bottom)[1]
    (c, above), (d, below) = (
        view.factor({(s, ()): k for (s, word), k in poly.items() if word == chosen}) for poly in (top, bottom)
    )
    powers = Counter(above)
    powers.subtract(below)
    return product(c / d, powers) if d else None


def _through(search: Search, a: Expr, known: Expr) -> bool:
    """Write a = known·T, where some of the rows of T form an identity matrix."""
    view = search.view(split=True)
    columns = view.grid(known)[0]
    if any(list(column.values()) != [1] for column in columns):
        return False
    prefixes = [next(iter(column))[1] for column in columns]
    t: list[list[Poly]] = [[{} for _ in a.cols] for _ in prefixes]
    for j, poly in enumerate(view.grid(a)[0]):
        for (scalars, word), c in poly.items():
            starts = [i for i, prefix in enumerate(prefixes) if word[: len(prefix)] == prefix]
            if not starts:
                return False
            t[starts[0]][j][scalars, word[len(prefixes[starts[0]]) :]] = c
    units: list[list[Poly]] = [
        [{((), ()): 1} if i == j else {} for j in range(len(a.cols))] for i in range(len(a.cols))
    ]
    if not all(row in t for row in units):
        return False
    rows = (
        hstack(*(view.expression(poly, ((i,), (j,))) for poly, j in zip(row, a.cols, strict=True)))
        for row, i in zip(t, known.cols, strict=True)
    )
    change, pick = vstack(*rows), vstack(*(block(eye(known.cols), t.index(row)) for row in units))
    return _is_factor(search, change, pick, eye(a.cols)) and search.algebra(
        independent(a), known @ change, view
    )


def _by_determinant(search: Search, a: Expr) -> bool:
    if not is_small(a.cols):
        return False
    square = a if a.rows == a.cols else a.T @ a
    if not search.establish(independent(determinant(square))):
        return False
    undo = adjugate(square) / determinant(square)
    return _is_factor(search, a, undo if square is a else undo @ a.T, eye(a.cols))


def _is_factor(search: Search, a: Expr, left: Expr, whole: Expr) -> bool:
    """left·a is `whole`, whose columns are independent, so those of `a` are."""
    multiplied = search.algebra(independent(left @ a), whole, search.view(split=True))
    return multiplied and search.step("factor", independent(a), left)
