"""The C expressions and types that are read."""

import re
from collections import ChainMap
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from pycparser import c_ast

from derive.algebra import Expr, number
from derive.reader.entries.branches import TESTS
from derive.reader.errors import OverBudget, Unsupported
from derive.reader.run import current
from derive.reader.solvers.c_values import (
    ArrayType,
    Number,
    PointerType,
    StructType,
    Type,
    Variable,
    arithmetic,
    cells_in,
    convert,
    small,
)
from derive.reader.solvers.stages import Broken

Scope = ChainMap[str, Any]
# Answers a test `left sign right` between real numbers, and is told where it stands.
Decide = Callable[[str, Expr, Expr, c_ast.Node], bool]
REAL_LITERAL = re.compile(r"((?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:[eE][-+]?\d\d?)?)(f?)")
PLAIN_TYPES = {"int": "int", "unsigned long long": "count", "void": "void"}
MAX_CELLS = 1000


def define(scope: Scope, name: str, meaning: Any) -> None:
    if name in scope.maps[0]:
        raise Broken(f"{name} is defined twice")
    scope[name] = meaning


def no_tests(sign: str, left: Expr, right: Expr, node: c_ast.Node) -> bool:
    raise Unsupported("a branch on the data is read only in solve, once there are enough rows")


class Expressions:
    """No expression has an effect, so the order in which a compiler evaluates operands cannot matter."""

    decide: Decide = staticmethod(no_tests)
    real: str | None = None

    def use_real(self, name: str) -> str:
        if self.real not in (None, name):
            raise Broken("the file mixes float and double")
        self.real = name
        return "real"

    def type_of(self, node: c_ast.Node, scope: Scope) -> Type:
        kind = self._type_of(node, scope)
        if cells_in(kind) > MAX_CELLS:
            raise OverBudget(f"a variable of more than {MAX_CELLS} numbers is not read")
        current().step(cells_in(kind))
        return kind

    def _type_of(self, node: c_ast.Node, scope: Scope) -> Type:
        if set(getattr(node, "quals", None) or ()) - {"const"}:
            raise Unsupported("the only qualifier that is read is const")
        match node:
            case c_ast.TypeDecl():
                return self._type_of(node.type, scope)
            case c_ast.IdentifierType(names=["float" | "double" as name]):
                return self.use_real(name)
            case c_ast.IdentifierType(names=names) if (name := " ".join(names)) in PLAIN_TYPES:
                return PLAIN_TYPES[name]
            case c_ast.IdentifierType(names=[name]) if isinstance(scope.get(name), Type):
                return scope[name]
            case c_ast.ArrayDecl(dim=dim, dim_quals=[]) if (
                dim and (n := convert(self.value(dim, scope), "int")) > 0
            ):
                return ArrayType(self._type_of(node.type, scope), n)
            case c_ast.PtrDecl():
                return PointerType(self._type_of(node.type, scope))
            case c_ast.Struct(decls=[*members]) if members and not any(m.bitsize or m.quals for m in members):
                struct: Scope = ChainMap()
                for member in members:
                    define(struct, member.name, self.type_of(member.type, scope))
                return StructType(dict(struct))
            case c_ast.Enum(values=c_ast.EnumeratorList(enumerators=enumerators)):
                value = -1
                for item in enumerators:
                    value = convert(self.value(item.value, scope), "int") if item.value else value + 1
                    define(scope, item.name, Variable("int", value, is_const=True))
                return "int"
        raise Unsupported("this type is not read")

    def locate(self, node: c_ast.Node, scope: Scope) -> Variable:
        match node:
            case c_ast.ID(name=name) if isinstance(scope.get(name), Variable):
                return scope[name]
            case c_ast.ArrayRef():
                array, index = (
                    self.locate(node.name, scope),
                    convert(self.value(node.subscript, scope), "int"),
                )
                if not isinstance(array.type, ArrayType) or not 0 <= index < array.type.length:
                    raise Broken("this index is outside the array")
                return array.content[index]
            case c_ast.StructRef():
                owner = self.locate(node.name, scope)
                owner = _pointed_to(owner) if node.type == "->" else owner
                if isinstance(owner.type, StructType) and node.field.name in owner.content:
                    return owner.content[node.field.name]
            case c_ast.UnaryOp(op="*"):
                return _pointed_to(self.locate(node.expr, scope))
        raise Unsupported("this is not a variable that is known here")

    def value(self, node: c_ast.Node, scope: Scope) -> Number | Variable:
        match node:
            case c_ast.Constant(value=text) if re.fullmatch(r"0|[1-9]\d{0,8}", text):
                return small(int(text))
            case c_ast.Constant(type="float" | "double") if found := REAL_LITERAL.fullmatch(node.value):
                self.use_real("float" if found[2] else "double")
                return number(Fraction(found[1]))
            case c_ast.BinaryOp(op="&&"):
                return int(self.holds(node.left, scope) and self.holds(node.right, scope))
            case c_ast.BinaryOp(op="||"):
                return int(self.holds(node.left, scope) or self.holds(node.right, scope))
            case c_ast.BinaryOp(op=sign):
                left, right = self.value(node.left, scope), self.value(node.right, scope)
                return (
                    int(self._compare(left, right, node)) if sign in TESTS else arithmetic(sign, left, right)
                )
            case c_ast.UnaryOp(op="!"):
                return int(not self.holds(node.expr, scope))
            case c_ast.UnaryOp(op="-"):
                return arithmetic("-", 0, self.value(node.expr, scope))
            case c_ast.UnaryOp(op="&"):
                if (target := self.locate(node.expr, scope)).is_const:
                    raise Unsupported("a pointer to a constant is not read")
                return Variable(PointerType(target.type), target)
            case c_ast.Cast():
                return convert(self.value(node.expr, scope), self.type_of(node.to_type.type, scope))
            case c_ast.CompoundLiteral():
                return zeroed(Variable.of(self.type_of(node.type.type, scope)), node.init)
            case c_ast.ID() | c_ast.ArrayRef() | c_ast.StructRef() | c_ast.UnaryOp(op="*"):
                variable = self.locate(node, scope)
                if variable.content is None:
                    raise Broken("this reads a variable that has not been set")
                return variable.content if isinstance(variable.type, str) else variable
        raise Unsupported("this kind of expression is not read")

    def holds(self, node: c_ast.Node, scope: Scope) -> bool:
        return bool(convert(self.value(node, scope), "int"))

    def _compare(self, left: Number | Variable, right: Number | Variable, node: c_ast.Node) -> bool:
        test = TESTS[node.op]
        if isinstance(left, Expr) or isinstance(right, Expr):
            return self.decide(node.op, convert(left, "real"), convert(right, "real"), node)
        if isinstance(left, int) and isinstance(right, int):
            return test(left, right)
        a, b = (convert(side, "count") for side in (left, right))
        telling = (a.least, b.least, max(a.least, b.least) + 1)
        firsts, seconds = (
            [k for k in telling if k == c.least or (c.is_open and k > c.least)] for c in (a, b)
        )
        outcomes = {test(i, j) for i in firsts for j in seconds}
        if len(outcomes) > 1:
            raise Unsupported("this treats some numbers of rows differently from others")
        return outcomes.pop()


def _pointed_to(pointer: Variable) -> Variable:
    if not isinstance(pointer.type, PointerType) or pointer.content is None:
        raise Unsupported("this points to nothing")
    return pointer.content


def zeroed(variable: Variable, initialiser: c_ast.InitList) -> Variable:
    match initialiser.exprs:
        case [c_ast.Constant(value="0")] if isinstance(variable.type, ArrayType | StructType):
            for _, cell in variable.cells():
                cell.store(0)
            return variable
    raise Unsupported("the only list of initial values that is read is {0}")
