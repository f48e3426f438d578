"""Hands an expression to a user as SymPy's own."""

import operator

import sympy
from sympy.matrices.expressions import hadamard_power

from derive.algebra import UNIT, Dim, Expr, every_part, is_applied, operands

FUNCTIONS = {"log": sympy.log, "exp": sympy.exp, "sin": sympy.sin, "cos": sympy.cos, "sqrt": sympy.sqrt}
FUNCTIONS |= {"abs": sympy.Abs, "pi": lambda: sympy.pi}
FUNCTIONS |= {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
FUNCTIONS |= {"neg": operator.neg, "sum": sympy.Function("sum"), "mean": sympy.Function("mean")}


def to_sympy(root: Expr, as_matrices: bool) -> sympy.Expr:
    """With `as_matrices`, what is not a scalar is a matrix expression.

    Without, a column is a plain symbol that stands for its entry in a row, and `sum` and `mean` are functions
    that SymPy leaves alone.
    """
    values: dict[Expr, sympy.Expr] = {}
    for e in every_part(root):
        args = [values[a] for a in operands(e)]
        if e.op == "named" and e.core.op == "symbol":
            values[e] = _symbol(e, as_matrices)
        elif as_matrices and any(not part.is_scalar for part in (e, *operands(e))):
            value = _of_matrices(e, args)
            values[e] = sympy.Trace(value) if e.is_scalar else value
        else:
            values[e] = _of_scalars(e, args)
    return values[root]


def _length(dim: Dim) -> sympy.Expr:
    return sympy.S.One if dim == UNIT else sympy.Symbol(dim[0])


def _symbol(e: Expr, as_matrix: bool) -> sympy.Expr:
    if as_matrix and not e.is_scalar:
        return sympy.MatrixSymbol(e.data[0], *map(_length, e.shape))
    return sympy.Symbol(e.data[0])


def _of_scalars(e: Expr, args: list[sympy.Expr]) -> sympy.Expr:
    match e.op:
        case "symbol" if is_applied(e) and e.data[0] == "pow":
            power = sympy.Pow(*args, evaluate=False)  # 2^(10^50), worked out, would fill the memory
            return sympy.UnevaluatedExpr(power) if power.is_number else power
        case "symbol":
            return FUNCTIONS[e.data[0]](*args) if is_applied(e) else _symbol(e, as_matrix=False)
        case "number":
            return sympy.Rational(e.data)
        case "size":
            return _length(e.data)
        case "named" | "transpose":
            return args[0]
        case "pow":
            return args[0] ** e.data
        case "inv":
            return 1 / args[0]
        case "solve":
            return args[1] / args[0]
        case "matmul":
            return args[0] * args[1] if e.args[0].cols == UNIT else FUNCTIONS["sum"](args[0] * args[1])
    return FUNCTIONS[e.op](*args)


def _of_matrices(e: Expr, args: list[sympy.Expr]) -> sympy.Expr:
    rows, cols = map(_length, e.shape)
    spread = [a if a.is_Matrix else a * sympy.OneMatrix(rows, cols) for a in args]
    match e.op:
        case "symbol" if not is_applied(e):
            return _symbol(e, as_matrix=True)
        case "ones" | "zeros":
            return (sympy.OneMatrix if e.op == "ones" else sympy.ZeroMatrix)(rows, cols)
        case "eye":
            return sympy.Identity(rows)
        case "transpose":
            return args[0].T
        case "diag":
            return sympy.DiagMatrix(args[0])
        case "inv" | "solve":
            return sympy.Mul(*(args[0] ** -1, *args[1:])).doit()
        case "pinv":
            return sympy.MatrixSymbol(f"pinv({args[0]})", rows, cols)
        case "sum" | "mean":
            count = args[0].rows
            return sympy.OneMatrix(1, count) * args[0] / (count if e.op == "mean" else 1)
        case "neg" | "add" | "sub":
            return FUNCTIONS[e.op](*spread)
        case "matmul":
            return args[0] * args[1]
        case "mul" | "div":
            a, b = args if e.op == "mul" else (args[0], hadamard_power(args[1], -1))
            return sympy.HadamardProduct(a, b) if a.is_Matrix and b.is_Matrix else a * b
        case "pow":
            return hadamard_power(args[0], e.data)
    if len(args) == 2:
        return hadamard_power(*args)
    return args[0].applyfunc(FUNCTIONS[e.data[0] if is_applied(e) else e.op])
