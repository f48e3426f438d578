"""The language of statements. Every expression is a real matrix; a scalar is 1×1 and a column n×1."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

# A dimension is a run of parts. A part is 1, or a name that stands for any size from 1 up.
# So 3 is (1, 1, 1), and a column of ones beside p predictors is (1, "p") wide.
Dim = tuple[int | str, ...]
UNIT: Dim = (1,)
Operand: TypeAlias = "Expr | int | Fraction"


class ShapeError(ValueError):
    """An operation was applied to matrices whose shapes do not fit."""


class Expr:
    """An immutable tree that never simplifies itself. Equal trees are the same object.

    `core` is the same expression with every abbreviation spelled out in primitive operations.
    """

    op: str
    args: tuple[Expr, ...]
    data: Any
    core: Expr
    rows: Dim
    cols: Dim
    _made: ClassVar[WeakValueDictionary[Any, Expr]] = WeakValueDictionary()

    def __new__(cls, op: str, *operands: Operand, data: Any = None) -> Expr:
        args = tuple(a if isinstance(a, Expr) else Expr("number", data=Fraction(a)) for a in operands)
        if (known := cls._made.get((op, args, data))) is not None:
            return known
        self, cores = super().__new__(cls), tuple(a.core for a in args)
        if op in ABBREVIATIONS:
            core = ABBREVIATIONS[op](*cores, *(() if data is None else (data,))).core
        else:
            core = self if cores == args else Expr(op, *cores, data=data)
        rows, cols = _shape(op, args, data) if core is self else core.shape
        vars(self).update(op=op, args=args, data=data, core=core, rows=rows, cols=cols)
        cls._made[op, args, data] = self
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("expressions are immutable")

    @property
    def shape(self) -> tuple[Dim, Dim]:
        return self.rows, self.cols

    @property
    def is_scalar(self) -> bool:
        return self.rows == self.cols == UNIT

    @property
    def T(self) -> Expr:
        return Expr("transpose", self)

    # fmt: off
    def __add__(self, other: Operand) -> Expr: return Expr("add", self, other)
    def __radd__(self, other: Operand) -> Expr: return Expr("add", other, self)
    def __sub__(self, other: Operand) -> Expr: return Expr("sub", self, other)
    def __rsub__(self, other: Operand) -> Expr: return Expr("sub", other, self)
    def __mul__(self, other: Operand) -> Expr: return Expr("mul", self, other)
    def __rmul__(self, other: Operand) -> Expr: return Expr("mul", other, self)
    def __truediv__(self, other: Operand) -> Expr: return Expr("div", self, other)
    def __rtruediv__(self, other: Operand) -> Expr: return Expr("div", other, self)
    def __matmul__(self, other: Expr) -> Expr: return Expr("matmul", self, other)
    def __pow__(self, exponent: int) -> Expr: return Expr("pow", self, data=exponent)
    def __neg__(self) -> Expr: return Expr("neg", self)
    # fmt: on


class Fact(NamedTuple):
    """`term` is "zero", "nonnegative" (in every entry), "definite" (symmetric positive definite) or
    "independent" (its columns are: so a scalar is not zero, and a square matrix is invertible)."""

    kind: str
    term: Expr


def _shape(op: str, args: tuple[Expr, ...], data: Any) -> tuple[Dim, Dim]:
    """The shape of each primitive operation. Nothing else can be built."""
    match op, args:
        case "symbol", () if _is_dim(data[1]) and _is_dim(data[2]):
            return data[1], data[2]
        case "number", () if isinstance(data, Fraction):
            return UNIT, UNIT
        case "ones", () if _is_dim(data):
            return data, UNIT
        case "plus", (a, *rest) if all(b.shape == a.shape for b in rest):
            return a.shape
        case "hadamard", (a, b) if a.shape == b.shape:
            return a.shape
        case "scale", (a, b) if a.is_scalar:
            return b.shape
        case "matmul", (a, b) if a.cols == b.rows:
            return a.rows, b.cols
        case "transpose" | "pinv", (a,):
            return a.cols, a.rows
        case "diag", (a,) if a.cols == UNIT:
            return a.rows, a.rows
        case "vstack", (a, *rest) if all(b.cols == a.cols for b in rest):
            return tuple(part for b in args for part in b.rows), a.cols
        case "block", (a,) if 0 <= data[0] < data[1] <= len(a.rows) and 0 <= data[2] < data[3] <= len(a.cols):
            return a.rows[data[0] : data[1]], a.cols[data[2] : data[3]]
        case "reciprocal" | "sqrt", (a,) if a.cols == UNIT:
            return a.shape
        case "inv" | "triu" | "cholesky", (a,) if a.rows == a.cols:
            return a.shape
        case "qr_q" | "svd_u", (a,):
            return a.shape
        case "qr_r" | "svd_v", (a,):
            return a.cols, a.cols
        case "svd_s", (a,):
            return a.cols, UNIT
    raise ShapeError(f"{op} does not apply to shapes {[a.shape for a in args] or data}")


def _is_dim(dim: Any) -> bool:
    return isinstance(dim, tuple) and dim != () and all(part == 1 or isinstance(part, str) for part in dim)


def ones(dim: Dim) -> Expr:
    return Expr("ones", data=dim)


def diag(column: Expr) -> Expr:
    return Expr("diag", column)


def _spread(a: Expr, other: Expr) -> Expr:
    """Broadcasting: repeat a single row or column until it is as tall and as wide as `other`."""
    if a.rows == UNIT != other.rows:
        a = ones(other.rows) @ a
    return a @ ones(other.cols).T if a.cols == UNIT != other.cols else a


def _multiply(a: Expr, b: Expr) -> Expr:
    """The product entry by entry, with broadcasting."""
    if a.is_scalar or b.is_scalar:
        return Expr("scale", a, b) if a.is_scalar else Expr("scale", b, a)
    if UNIT in (a.cols, b.cols):
        return diag(a) @ _spread(b, a) if a.cols == UNIT else _multiply(b, a)
    return _multiply(a.T, b.T).T if UNIT in (a.rows, b.rows) else Expr("hadamard", a, b)


def _power(a: Expr, exponent: int) -> Expr:
    if not isinstance(exponent, int) or abs(exponent) > 64:
        raise ShapeError(f"an exponent must be an integer from -64 to 64, not {exponent}")
    if exponent <= 1:
        return a if exponent == 1 else 1 / a**-exponent if exponent else 0 * a + 1
    return a * a ** (exponent - 1) if exponent % 2 else a ** (exponent // 2) * a ** (exponent // 2)


ABBREVIATIONS: dict[str, Callable[..., Expr]] = {
    "named": lambda a, name: a,
    "add": lambda a, b: Expr("plus", _spread(a, b), _spread(b, a)),
    "neg": lambda a: Expr("scale", -1, a),
    "sub": lambda a, b: a + -b,
    "mul": _multiply,
    "div": lambda a, b: a * (Expr("reciprocal", b) if b.cols == UNIT else Expr("reciprocal", b.T).T),
    "pow": _power,
    "size": lambda dim: ones(dim).T @ ones(dim),
    "eye": lambda dim: diag(ones(dim)),
    "zeros": lambda shape: 0 * (ones(shape[0]) @ ones(shape[1]).T),
    "sum": lambda a: ones(a.rows).T @ a,
    "mean": lambda a: Expr("sum", a) / Expr("size", data=a.rows),
    "hstack": lambda *parts: Expr("vstack", *(a.T for a in parts)).T,
    "solve": lambda a, b: Expr("inv", a) @ b,
}


def definition(e: Expr) -> tuple[list[Fact], list[Fact]]:
    """What must hold for a primitive operation to have a value, and what is then known of that value."""
    if e.op not in ("reciprocal", "sqrt", "inv", "pinv", "cholesky") and not e.op.startswith(("qr", "svd")):
        return [], []
    a = e.args[0]
    eye, full_rank = Expr("eye", data=a.cols), [Fact("independent", a)]
    match e.op:
        case "reciprocal" if a.is_scalar:
            return full_rank, [Fact("independent", e)]
        case "reciprocal":
            undone = Fact("zero", diag(a) @ diag(e) - Expr("eye", data=a.rows))
            return [Fact("independent", diag(a))], [undone, Fact("independent", diag(e))]
        case "sqrt":
            squared = Fact("zero", diag(e) @ diag(e) - diag(a))
            return [Fact("nonnegative", a)], [squared, Fact("nonnegative", e)]
        case "inv":
            return full_rank, [*_zero(a @ e - eye, e @ a - eye), Fact("independent", e)]
        case "pinv":
            return [], _zero(a @ e @ a - a, e @ a @ e - e, (a @ e).T - a @ e, (e @ a).T - e @ a)
        case "cholesky":
            return [Fact("definite", a)], [
                *_zero(e @ e.T - a, Expr("triu", e.T) - e.T),
                Fact("independent", e),
            ]
        case "qr_q" | "qr_r":
            q, r = Expr("qr_q", a), Expr("qr_r", a)
            return full_rank, [*_zero(q @ r - a, q.T @ q - eye, Expr("triu", r) - r), Fact("independent", r)]
    u, s, v = Expr("svd_u", a), Expr("svd_s", a), Expr("svd_v", a)
    identities = _zero(u @ diag(s) @ v.T - a, u.T @ u - eye, v.T @ v - eye, v @ v.T - eye)
    return full_rank, [
        *identities,
        Fact("nonnegative", s),
        *(Fact("independent", m) for m in (diag(s), s, v)),
    ]


def _zero(*terms: Expr) -> list[Fact]:
    return [Fact("zero", term) for term in terms]
