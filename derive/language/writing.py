"""Writes an expression as a formula that NumPy can run, with each column as an array of one axis."""

import ast
import math

from derive.algebra import UNIT, Expr, applied, every_part, is_applied, operands

OPERATORS = {"add": ast.Add, "sub": ast.Sub, "mul": ast.Mult, "div": ast.Div, "pow": ast.Pow}
CALLS = ("sum", "mean", "sqrt", "inv", "pinv", "diag", "solve")


def formula(e: Expr, spell_pi: bool = False) -> str:
    """With `spell_pi`, π is written as the nearest float."""
    tree = _tree(e)
    if spell_pi and applied("pi") in every_part(e):
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id == "pi":
                node.id = repr(math.pi)
    return ast.unparse(tree)


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), list(arguments), [])


def _as_matrix(vector: ast.expr) -> ast.expr:
    return _call("column_stack", ast.List([vector]))


def _tree(e: Expr) -> ast.expr:
    if e.op == "named":
        return ast.Name(e.data[0])
    args = list(map(_tree, operands(e)))
    match e.op:
        case "symbol" if is_applied(e) and e.data[0] == "pow":
            return ast.BinOp(args[0], ast.Pow(), args[1])
        case "symbol":
            return _call(e.data[0], *args) if args else ast.Name(e.data[0])
        case "number":
            return ast.parse(str(e.data), mode="eval").body
        case "size":
            return ast.Name(e.data[0])
        case "ones" | "eye":
            return _call(e.op, ast.Name(e.data[0]))
        case "zeros":
            sides = [_call("ones", ast.Name(str(side[0]))) for side in e.shape if side != UNIT]
            ones = _outer(*sides) if len(sides) == 2 else sides[0] if sides else ast.Constant(1)
            return ast.BinOp(ast.Constant(0), ast.Mult(), ones)
        case "neg":
            return _negated(args[0])
        case "pow":
            return ast.BinOp(args[0], ast.Pow(), ast.parse(str(e.data), mode="eval").body)
        case "transpose":
            return args[0] if UNIT in e.shape else ast.Attribute(args[0], "T")
        case "matmul" if e.args[0].cols == UNIT:
            return ast.BinOp(args[0], ast.Mult(), args[1]) if UNIT in e.shape else _outer(*args)
        case "matmul":
            return _matrix_product(*e.args)
        case "solve" if e.args[0].is_scalar:
            return ast.BinOp(args[1], ast.Div(), args[0])
        case "inv" if e.is_scalar:
            return ast.BinOp(ast.Constant(1), ast.Div(), args[0])
        case "pinv" if UNIT in e.shape:
            raise NotImplementedError("the pseudo-inverse of a column has no formula here")
        case op if op in CALLS:
            return _call(op, *args)
    return ast.BinOp(args[0], OPERATORS[e.op](), args[1])


def _negated(tree: ast.expr) -> ast.expr:
    """-a*b, in place of -(a*b)."""
    if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Mult | ast.Div):
        return ast.BinOp(_negated(tree.left), tree.op, tree.right)
    return ast.UnaryOp(ast.USub(), tree)


def _outer(column: ast.expr, row: ast.expr) -> ast.expr:
    return ast.BinOp(_as_matrix(column), ast.MatMult(), ast.Attribute(_as_matrix(row), "T"))


def _matrix_product(a: Expr, b: Expr) -> ast.expr:
    """diag(w) is not formed, since it would have n² entries."""
    if a.op != "diag":
        return ast.BinOp(_tree(a), ast.MatMult(), _tree(b))
    weights = _tree(a.args[0])
    return ast.BinOp(weights if b.cols == UNIT else _as_matrix(weights), ast.Mult(), _tree(b))
