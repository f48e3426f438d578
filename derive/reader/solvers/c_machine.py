"""Interprets a closed list of C statements. Loops have fixed bounds, and real numbers are expressions."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pycparser import c_ast

from derive.reader.errors import OverBudget, Stop, Unsupported
from derive.reader.run import current
from derive.reader.solvers.c_expressions import Expressions, Scope, define, zeroed
from derive.reader.solvers.c_text import place
from derive.reader.solvers.c_values import ArrayType, Number, PointerType, Type, Variable, arithmetic, convert
from derive.reader.solvers.stages import Broken

STEPS = {"p++": "+", "++": "+", "p--": "-", "--": "-"}
MAX_TURNS = 1000


class Return(Exception):
    pass


@dataclass
class Function:
    parameters: list[tuple[str, Type]]
    result: Type
    body: c_ast.Compound
    scope: Scope  # what was declared before it
    is_called: bool = False


@contextmanager
def at(node: c_ast.Node) -> Iterator[None]:
    try:
        yield
    except Stop as stop:
        raise (stop if stop.line else stop.at(*place(node))) from None


class Machine(Expressions):
    """A file's types, constants and functions. It has no variables, so nothing lasts from call to call."""

    def __init__(self, tree: c_ast.FileAST) -> None:
        self.names: Scope = ChainMap()
        for node in tree.ext:
            with at(node):
                self._define(node)
        self.functions = {name: item for name, item in self.names.items() if isinstance(item, Function)}

    def _define(self, node: c_ast.Node) -> None:
        match node:
            case c_ast.Typedef(storage=["typedef"]):
                define(self.names, node.name, self.type_of(node.type, self.names))
            case c_ast.Decl(name=None, type=c_ast.Enum()):
                self.type_of(node.type, self.names)
            case c_ast.FuncDef(decl=c_ast.Decl(type=c_ast.FuncDecl(args=c_ast.ParamList() as args) as head)):
                if node.param_decls or not all(isinstance(p, c_ast.Decl) for p in args.params):
                    raise Unsupported("every parameter needs a type and a name")
                parameters = [(p.name, self.type_of(p.type, self.names)) for p in args.params]
                result = self.type_of(head.type, self.names)
                define(self.names, node.decl.name, Function(parameters, result, node.body, self.names.copy()))
            case _:
                raise Unsupported("only typedefs, enums and function definitions are read outside a function")

    def call(self, function: Function, *arguments: Number | Variable) -> Number | None:
        """Numbers are passed by value. Arrays and pointers share their storage with the caller."""
        scope = function.scope.new_child()
        if len(arguments) != len(function.parameters):
            raise Broken("a function is given the wrong number of arguments")
        for (name, kind), argument in zip(function.parameters, arguments, strict=True):
            if isinstance(kind, str):
                argument = Variable(kind, convert(argument, kind))
            elif not (isinstance(argument, Variable) and _can_pass(argument.type, kind)):
                raise Unsupported("an argument is not of its parameter's type")
            define(scope, name, argument)
        function.is_called = True
        try:
            with current().nested_call():
                for statement in function.body.block_items or ():
                    self.execute(statement, scope)
        except Return as returned:
            (result,) = returned.args
        else:
            result = None
        if (result is None) != (function.result == "void"):
            raise Broken("a function does not return what it declares")
        return None if result is None else convert(result, function.result)

    def execute(self, node: c_ast.Node | None, scope: Scope) -> None:
        current().step()
        with at(node):
            self._execute(node, scope)

    def _execute(self, node: c_ast.Node | None, scope: Scope) -> None:
        match node:
            case None | c_ast.EmptyStatement():
                pass
            case c_ast.Compound():
                inner = scope.new_child()
                for statement in node.block_items or ():
                    self.execute(statement, inner)
            case c_ast.DeclList():
                for declaration in node.decls:
                    self.execute(declaration, scope)
            case c_ast.Decl(storage=[], funcspec=[], name=str()):
                self._declare(node, scope)
            case c_ast.Assignment():
                value = self.value(node.rvalue, scope)
                if node.op != "=":
                    value = arithmetic(node.op[:-1], self.value(node.lvalue, scope), value)
                self.locate(node.lvalue, scope).store(value)
            case c_ast.UnaryOp(op=op) if op in STEPS:
                self.locate(node.expr, scope).store(arithmetic(STEPS[op], self.value(node.expr, scope), 1))
            case c_ast.If():
                self.execute(node.iftrue if self.holds(node.cond, scope) else node.iffalse, scope)
            case c_ast.For():
                self._loop(node, scope.new_child())
            case c_ast.Return():
                raise Return(node.expr and self.value(node.expr, scope))
            case c_ast.FuncCall(name=c_ast.ID(name=name)) if isinstance(scope.get(name), Function):
                self.call(
                    scope[name], *(self.value(a, scope) for a in (node.args.exprs if node.args else ()))
                )
            case _:
                raise Unsupported("this kind of statement is not read")

    def _loop(self, node: c_ast.For, scope: Scope) -> None:
        self.execute(node.init, scope)
        for _ in range(MAX_TURNS + 1):
            if not self.holds(node.cond, scope):
                return
            self.execute(node.stmt, scope)
            self.execute(node.next, scope)
        raise OverBudget(f"a loop of more than {MAX_TURNS} turns is not read")

    def _declare(self, node: c_ast.Decl, scope: Scope) -> None:
        kind = self.type_of(node.type, scope)
        if isinstance(kind, PointerType) or kind == "void":
            raise Unsupported("a pointer is read only as a parameter")
        define(scope, node.name, variable := Variable.of(kind))
        if isinstance(node.init, c_ast.InitList):
            zeroed(variable, node.init)
        elif node.init:
            variable.store(self.value(node.init, scope))
        variable.is_const = "const" in node.quals


def _can_pass(given: Type, wanted: Type) -> bool:
    if isinstance(given, ArrayType) and isinstance(wanted, ArrayType):
        return given.element == wanted.element and given.length >= wanted.length
    return isinstance(wanted, PointerType) and given == wanted
