"""Python statements."""

import ast
from typing import Any

from derive.reader.arrays.values import Each, counting
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries.tables import attribute, builtin, call, exported, is_inert
from derive.reader.loops.sums import repeat
from derive.reader.python import operators
from derive.reader.python.expressions import (
    SIGNS,
    Place,
    assign,
    defaults_of,
    evaluate,
    holds,
    set_attribute,
    visit,
)
from derive.reader.python.objects import Class, External, Function, Scope, Text, bound_names
from derive.reader.python.sequences import AfterFirst, iterate
from derive.reader.python.substitution import solve_by_substitution
from derive.reader.run import current

# Base classes that add nothing which the reader would have to follow.
PLAIN_BASES = {"builtins.object", "sklearn.base.BaseEstimator", "sklearn.base.RegressorMixin"}
HOOKS = {"__new__", "__getattr__", "__getattribute__", "__setattr__"}


class _Return(Exception):
    pass


class _Break(Exception):
    pass


class _Continue(Exception):
    pass


def execute(statements: list[ast.stmt], scope: Scope) -> None:
    for statement in statements:
        visit(statement, scope, _execute)


def _execute(node: ast.stmt, scope: Scope) -> None:
    match node:
        case ast.Assign(targets, expression):
            value = evaluate(expression, scope)
            for target in targets:
                assign(target, value, scope)
        case ast.AugAssign(target, op, expression):
            _update(target, SIGNS[type(op)], expression, scope)
        case ast.AnnAssign(target, _, expression):
            if expression:
                assign(target, evaluate(expression, scope), scope)
        case ast.Expr(expression):
            evaluate(expression, scope)
        case ast.Return(expression):
            value = expression and evaluate(expression, scope)
            current().result_place = current().place
            raise _Return(value)
        case ast.If(test, body, orelse):
            execute(body if holds(test, scope) else orelse, scope)
        case ast.For():
            if not solve_by_substitution(node, scope):
                _for(node, evaluate(node.iter, scope), node.target, node.body, scope)
        case ast.While():
            _while(node, scope)
        case ast.Assert(test):
            if not holds(test, scope):
                raise Raised("the assertion fails", "AssertionError")
        case ast.Raise(error):
            kind = error.func if isinstance(error, ast.Call) else error
            raise Raised("the code raises an error", ast.unparse(kind).rpartition(".")[2] if kind else None)
        case ast.Try():
            _try(node, scope)
        case ast.With(items, body):
            if not all(
                is_inert(evaluate(item.context_expr, scope)) and not item.optional_vars for item in items
            ):
                raise Unsupported("this context manager is not read")
            execute(body, scope)
        case ast.FunctionDef(name):
            function = define(node, scope.for_functions(), defaults_of(node.args, scope))
            scope.bind(name, _decorated(node, function, scope))
        case ast.ClassDef(name):
            scope.bind(name, _decorated(node, _class(node, scope), scope))
        case ast.Import(aliases):
            for alias in aliases:
                package = alias.name.partition(".")[0]
                scope.bind(alias.asname or package, External(alias.name if alias.asname else package))
        case ast.ImportFrom(module, aliases, level):
            source = External("." * level + (module or ""))
            for alias in aliases:
                for name in exported(source) if alias.name == "*" else [alias.name]:
                    scope.bind(alias.asname or name, attribute(source, name))
        case ast.Global(names):
            scope.redirected |= {name: scope.module() for name in names if scope.parent}
        case ast.Nonlocal(names) if scope.parent:
            scope.redirected |= {name: scope.parent.owner(name) or scope.parent for name in names}
        case ast.Delete(targets) if all(isinstance(target, ast.Name) for target in targets):
            for name in bound_names(node):
                scope.redirected.get(name, scope).names.pop(name, None)
        case ast.Break():
            raise _Break
        case ast.Continue():
            raise _Continue
        case ast.Pass():
            pass
        case _:
            raise Unsupported("this kind of statement is not read")


def define(node: ast.FunctionDef | ast.Lambda, scope: Scope, defaults: dict[str, Any]) -> Function:
    is_generator = any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node))

    def body(inner: Scope) -> Any:
        if is_generator:
            raise Unsupported("a function that yields is not read").at(node.lineno, str(Place(node)))
        if isinstance(node, ast.Lambda):
            return evaluate(node.body, inner)
        try:
            execute(node.body, inner)
        except _Return as returned:
            return returned.args[0]
        return None

    return Function(node, scope, defaults, body)


def _decorated(node: ast.FunctionDef | ast.ClassDef, value: Any, scope: Scope) -> Any:
    def applied(decorator: ast.expr, scope: Scope) -> Any:
        return call(evaluate(decorator, scope), [value], {})

    for decorator in reversed(node.decorator_list):
        value = visit(decorator, scope, applied)
    return value


def _class(node: ast.ClassDef, scope: Scope) -> Class:
    inner = Scope(scope, of_class=True)
    execute(node.body, inner)
    annotated = (line.target for line in node.body if isinstance(line, ast.AnnAssign))
    result = Class(inner.names, tuple(target.id for target in annotated if isinstance(target, ast.Name)))
    for base in (evaluate(base, scope) for base in node.bases):
        if base == External("typing.NamedTuple"):
            result.kind = "namedtuple"
        elif isinstance(base, Class) and base.kind == "plain" and len(node.bases) == 1:
            result.attributes = base.attributes | result.attributes
        elif not (isinstance(base, External) and base.name in PLAIN_BASES):
            raise Unsupported("this base class is not read")
    if node.keywords or HOOKS & inner.names.keys():
        raise Unsupported("a class that changes how objects are made or looked into is not read")
    return result


def _update(target: ast.expr, sign: str, expression: ast.expr, scope: Scope) -> None:
    def updated(old: Any) -> Any:
        return operators.in_place(sign, old, evaluate(expression, scope))

    match target:
        case ast.Subscript(subject, index):
            container, where = evaluate(subject, scope), evaluate(index, scope)
            operators.set_item(container, where, updated(operators.get_item(container, where)))
        case ast.Attribute(subject, name):
            owner = evaluate(subject, scope)
            set_attribute(owner, name, updated(attribute(owner, name)))
        case _:
            assign(target, updated(evaluate(target, scope)), scope)


def _turn(body: list[ast.stmt], scope: Scope) -> None:
    try:
        execute(body, scope)
    except _Continue:
        return


def _for(node: ast.For | ast.While, items: Any, target: ast.expr, body: list[ast.stmt], scope: Scope) -> None:
    def typical_turn(value: Any) -> None:
        assign(target, value, scope)
        try:
            _turn(body, scope)
        except (_Break, _Return):
            raise Unsupported("a loop over all rows or columns is left early") from None

    try:
        skip_first = isinstance(items, AfterFirst)
        for item in counting(items.axis) if skip_first else iterate(items):
            if isinstance(item, Each):
                repeat(item, typical_turn, scope, skip_first=skip_first)
            else:
                assign(target, item, scope)
                _turn(body, scope)
    except _Break:
        return
    execute(node.orelse, scope)


def _while(node: ast.While, scope: Scope) -> None:
    match node:
        case ast.While(
            ast.Compare(ast.Name(counter) as target, [ast.Lt()], [limit]),
            [*body, ast.AugAssign(ast.Name(stepped), ast.Add(), ast.Constant(1))],
            [],
        ) if counter == stepped and _only_counts(counter, limit, body):
            start, stop = evaluate(target, scope), evaluate(limit, scope)
            if isinstance(start, int) and operators.is_size(stop):
                _for(node, call(builtin("range"), [start, stop], {}), target, body, scope)
                scope.bind(counter, stop)
                return
    try:
        while holds(node.test, scope):
            _turn(node.body, scope)
    except _Break:
        return
    execute(node.orelse, scope)


def _only_counts(counter: str, limit: ast.expr, body: list[ast.stmt]) -> bool:
    """Whether `while counter < limit: body; counter += 1` is a loop over a range."""
    fixed = {counter} | {node.id for node in ast.walk(limit) if isinstance(node, ast.Name)}
    nodes = [node for statement in body for node in ast.walk(statement)]
    changed = {name for statement in body for name in bound_names(statement)}
    changed |= {
        node.value.id
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }
    return not (fixed & changed or any(isinstance(node, ast.Continue | ast.Break) for node in nodes))


def _try(node: ast.Try, scope: Scope) -> None:
    try:
        try:
            execute(node.body, scope)
        except Raised as error:
            handler = next((handler for handler in node.handlers if _catches(handler, error)), None)
            if handler is None:
                raise
            if handler.name:
                scope.bind(handler.name, Text())
            execute(handler.body, scope)
        else:
            execute(node.orelse, scope)
    except (Raised, _Return, _Break, _Continue):
        execute(node.finalbody, scope)
        raise
    execute(node.finalbody, scope)


def _catches(handler: ast.ExceptHandler, error: Raised) -> bool:
    listed = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    names = {ast.unparse(kind).rpartition(".")[2] if kind else "Exception" for kind in listed}
    if names & {"Exception", "BaseException", error.kind}:
        return True
    raise Unsupported(f"it is not known whether the handler on line {handler.lineno} catches this: {error}")
