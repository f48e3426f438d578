"""From a syntax tree to an expression. This is trusted: it decides what typed text means.

The text does not say how long each column is. So it is read twice: first with a size of its own for every
side of every name, noting which sizes an operation needs to be equal, and then with those made one.
"""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count

from derive import algebra
from derive.algebra import UNIT, Dim, Expr, applied, every_part, matrix, named, number, operands
from derive.language import functions
from derive.language.syntax import Literal, names_in, quoted

MAX_DEGREE = 400  # of powers of powers, which would otherwise make numbers that fill the memory
MAX_PARTS = 10_000  # once tan, max and the like are spelled out
MAX_EXPONENT = 64  # of a power that the checker multiplies out
ARITHMETIC: dict[type, Callable[[Expr, Expr], Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
ROWS = "the rows"  # the size that n counts


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """What the names mean. Any that is not listed is a column, but for pi, n, and beside matrices I."""

    scalars: Sequence[str] = ()
    matrices: Sequence[str] = ()
    square: Sequence[str] = ()
    columns: Sequence[str] = ()
    vectors: Sequence[str] = ()  # columns whose length is called p, and is not a number of rows
    same_rows: Sequence[str] = ()  # these have the n rows
    abbreviations: Mapping[str, ast.expr] = field(default_factory=dict)


def read(
    relations: Sequence[Sequence[ast.expr]], vocabulary: Vocabulary, taken: Sequence[str]
) -> list[list[Expr]]:
    """The sides of each relation have one shape, or are scalars. No size is given a name in `taken`."""
    first = Reader(vocabulary, {})
    for sides in relations:
        first.sides(sides)
    second = Reader(vocabulary, first.size_names(taken))
    found = [second.sides(sides) for sides in relations]
    _check_size([side for sides in found for side in sides])
    return found


def _check_size(roots: list[Expr]) -> None:
    degree: dict[Expr, int] = {}
    parts: dict[Expr, int] = {}
    for e in every_part(*roots):
        inner = [degree[a] for a in operands(e)] or [1]
        degree[e] = sum(inner) if e.op in ("mul", "div", "matmul") else max(inner)
        degree[e] *= abs(e.data) if e.op == "pow" else 1
        parts[e] = 1 + sum(parts[a] for a in operands(e))
        if degree[e] > MAX_DEGREE:
            raise ValueError(f"the powers and products reach a degree above {MAX_DEGREE}")
        if parts[e] > MAX_PARTS:
            raise ValueError(f"with its functions spelled out, the text has more than {MAX_PARTS:,} parts")


def rational(e: Expr) -> Fraction | None:
    """The value of numbers joined by + - * and /."""
    if e.op == "number":
        return e.data
    if e.op not in ("named", "neg", "add", "sub", "mul", "div"):
        return None
    values = []
    for arg in e.args:
        if (value := rational(arg)) is None:
            return None
        values.append(value)
    return values[0] if e.op == "named" else getattr(operator, e.op.replace("div", "truediv"))(*values)


class Reader:
    def __init__(self, vocabulary: Vocabulary, names_of_sizes: Mapping[str, str]) -> None:
        self.vocabulary, self.names_of_sizes = vocabulary, names_of_sizes
        self.has_matrices = bool(vocabulary.matrices or vocabulary.square)
        self.equal_to: dict[str, str] = {}  # each size met, and one that it must equal, or itself
        self._identities = count()

    # Sizes

    def _size(self, key: str) -> Dim:
        self.equal_to.setdefault(key, key)
        return (self.names_of_sizes.get(key, key),)

    def _root(self, key: str) -> str:
        while self.equal_to[key] != key:
            key = self.equal_to[key]
        return key

    def _fitted(self, e: Expr, rows: Dim, cols: Dim, node: ast.AST) -> Expr:
        """`e`, which must have this shape. In the first reading, a stand-in for it that does."""
        if e.shape == (rows, cols):
            return e
        for has, needs in zip(e.shape, (rows, cols), strict=True):
            if has != needs and UNIT in (has, needs):
                needed = _kind(matrix("", rows, cols))
                raise ValueError(
                    f"the shapes in {quoted(node)} do not fit: {_kind(e)} stands where {needed} is needed. "
                    "Name each matrix with --matrix and each single number with --const, and multiply "
                    "matrices with @"
                    + (". Beside matrices, I is the identity" if "I" in names_in(node) else "")
                )
            if has != needs:
                self.equal_to[self._root(str(has[0]))] = self._root(str(needs[0]))
        return matrix("", rows, cols)

    def size_names(self, taken: Sequence[str]) -> dict[str, str]:
        """n, n2, ... for numbers of rows, and p, p2, ... for the lengths of vectors."""
        widths = {self._root(key) for key in self.equal_to if key.startswith("width")}
        if ROWS in self.equal_to:  # n counts the rows of all the data, or beside matrices of the first
            heights = [key for key in self.equal_to if key != ROWS and self._root(key) not in widths]
            for key in heights[: 1 if self.has_matrices else None]:
                self.equal_to[self._root(key)] = self._root(ROWS)
        unused = {letter: _unused(letter, taken) for letter in ("n", "p")}
        names: dict[str, str] = {}
        for key in sorted(self.equal_to, key=lambda key: key != ROWS):
            if (root := self._root(key)) not in names:
                names[root] = next(unused["p" if root in widths and key != ROWS else "n"])
        return {key: names[self._root(key)] for key in self.equal_to}

    def _alike(self, values: Sequence[Expr], node: ast.AST) -> list[Expr]:
        shape = next((e.shape for e in values if not e.is_scalar), (UNIT, UNIT))
        return [e if e.is_scalar else self._fitted(e, *shape, node) for e in values]

    # Values

    def sides(self, trees: Sequence[ast.expr]) -> list[Expr]:
        whole = ast.Compare(trees[0], [ast.Eq() for _ in trees[1:]], list(trees[1:]))
        return self._alike(list(map(self.value, trees)), whole)

    def value(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value=int(whole)) if abs(whole) < 10**308:
                return number(whole)
            case ast.Constant(value=Literal(digits=digits)):
                return named(digits, number(Fraction(digits)), _typeset(digits))
            case ast.Constant(value=int()):
                raise ValueError("a number in the text is too large for a float")
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute(value=inner, attr="T"):
                return self.value(inner).T
            case ast.UnaryOp(op=ast.UAdd(), operand=inner):
                return self.value(inner)
            case ast.UnaryOp(op=ast.USub(), operand=inner):
                return -self.value(inner)
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
                return self._matmul(self.value(left), self.value(right), node)
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                base, exponent = self._alike([self.value(left), self.value(right)], node)
                return self._power(base, exponent, node)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in ARITHMETIC:
                a, b = self._alike([self.value(left), self.value(right)], node)
                if isinstance(op, ast.Div) and rational(self._not_a_matrix(b, node)) == 0:
                    raise ValueError(f"{quoted(node)} divides by zero")
                return ARITHMETIC[type(op)](a, b)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name, arguments, node)
        advice = "; give a test's outcome as a column of 0 and 1" if isinstance(node, ast.Compare) else ""
        raise ValueError(
            f"cannot read {quoted(node)}: a formula has names, numbers, + - * / ^ @ .T and plain "
            f"calls{advice}"
        )

    def _name(self, name: str) -> Expr:
        words = self.vocabulary
        if name in functions.ARITY:
            raise ValueError(f"{name} is a function, so it cannot name a value too; rename it")
        if name in ("ones", "column_stack") and (self.has_matrices or words.vectors):
            raise ValueError(f"the steps of a matrix model call {name}, so it cannot name a value; rename it")
        if name in words.scalars:
            return algebra.scalar(name)
        if name in words.abbreviations:
            return named(name, self.value(words.abbreviations[name]))
        if name in words.vectors:
            return matrix(name, self._size(f"width of {name}"), 1)
        if name not in (*words.matrices, *words.square, *words.columns):
            if name == "pi":
                return applied("pi")
            if name == "n":
                return algebra.size(self._size(ROWS))
            if name == "I" and self.has_matrices:
                return self._identity()
        rows = self._size(ROWS if name in words.same_rows else f"height of {name}")
        cols = (
            rows
            if name in words.square
            else self._size(f"width of {name}")
            if name in words.matrices
            else UNIT
        )
        return matrix(name, rows, cols)

    def _identity(self) -> Expr:
        return algebra.eye(self._size(f"identity {next(self._identities)}"))

    def _matmul(self, a: Expr, b: Expr, node: ast.AST) -> Expr:
        """As in NumPy, a column may stand on the left without its .T."""
        if a.cols == UNIT and b.rows != UNIT and not a.is_scalar:
            product = self._matmul(a.T, b, node)
            return product if product.is_scalar else product.T
        if b.rows == UNIT and a.cols != UNIT and not b.is_scalar:
            b = b.T
        return a @ self._fitted(b, a.cols, b.cols, node)

    def _not_a_matrix(self, e: Expr, node: ast.AST) -> Expr:
        if UNIT not in e.shape:
            raise ValueError(f"{quoted(node)} takes a column or a number where it is given a matrix")
        return e

    def _power(self, base: Expr, exponent: Expr, node: ast.BinOp) -> Expr:
        value = rational(self._not_a_matrix(exponent, node))
        if value == -1 and UNIT not in base.shape:
            raise ValueError(f"{quoted(node)} is ambiguous for a matrix; write inv(...) for its inverse")
        self._not_a_matrix(base, node)
        match node.left:
            case ast.Call(func=ast.Name(id="norm")) if value == 2:
                return base.args[0]
            case ast.Call(func=ast.Name(id="abs")) if value == 2:
                return operands(base)[0] ** 2
        if value == Fraction(1, 2):
            return algebra.sqrt(base)
        if value is not None and value.denominator == 1 and abs(value) <= MAX_EXPONENT:
            return base ** int(value)
        return applied("pow", base, exponent)

    def _call(self, name: str, trees: list[ast.expr], node: ast.AST) -> Expr:
        if name not in functions.ARITY:
            raise ValueError(
                f"there is no function {name}. For a product write {name}*(...); else compute it beforehand, "
                f"as a column. The functions are {', '.join(functions.ARITY)}"
            )
        if len(trees) != functions.ARITY[name]:
            raise ValueError(
                f"{quoted(node)} should have {('one argument', 'two')[functions.ARITY[name] - 1]}"
            )
        if name == "eye":
            if not isinstance(trees[0], ast.Name):
                raise ValueError(f"{quoted(node)} fixes a size, but sizes stay symbols; write eye(p) or I")
            return self._identity()
        arguments = list(map(self.value, trees))
        if name in functions.OF_MATRICES:
            return self._of_matrices(name, arguments, node)
        arguments = [self._not_a_matrix(e, node) for e in arguments]
        if name in functions.ENTRYWISE:
            return functions.ENTRYWISE[name](*self._alike(arguments, node))
        columns = self._alike([e if e.cols == UNIT else e.T for e in arguments], node)
        if any(e.is_scalar for e in columns):
            raise ValueError(
                f"{quoted(node)} runs over rows, but has no column of data; for sum(c) write n*c"
            )
        return functions.OVER_ROWS[name](*columns)

    def _of_matrices(self, name: str, arguments: list[Expr], node: ast.AST) -> Expr:
        a = arguments[0]
        if name == "diag":
            return algebra.diag(self._fitted(a, a.rows, UNIT, node))
        if name == "pinv":
            return algebra.pinv(a)
        inverse = algebra.inv(self._fitted(a, a.rows, a.rows, node))
        return inverse if name == "inv" else self._matmul(inverse, arguments[1], node)


def _unused(letter: str, taken: Sequence[str]) -> Iterator[str]:
    names = (f"{letter}{k if k > 1 else ''}" for k in count(1))
    return (name for name in names if name not in taken)


def _kind(e: Expr) -> str:
    return ("a number", "a row", "a column", "a matrix")[2 * (e.rows != UNIT) + (e.cols != UNIT)]


def _typeset(decimal: str) -> str:
    digits, _, exponent = decimal.lower().partition("e")
    return rf"{{{digits} \cdot 10^{{{int(exponent)}}}}}" if exponent else digits
