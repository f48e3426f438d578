"""Python statements."""

import ast
import builtins
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from derive.reader.arrays.values import Each, Lost, counting, resolved
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries.registry import is_inert, module_named
from derive.reader.libraries.tables import attribute, builtin, call, exported
from derive.reader.loops.sums import repeat
from derive.reader.python import operators
from derive.reader.python.expressions import (
    SIGNS,
    Place,
    assign,
    called,
    defaults_of,
    evaluate,
    holds,
    set_attribute,
    visit,
)
from derive.reader.python.objects import Class, External, Function, Scope, Text, bound_names
from derive.reader.python.sequences import AfterFirst, iterate
from derive.reader.python.skipping import or_skipped
from derive.reader.python.substitution import solve_by_substitution
from derive.reader.run import current

# Base classes that add nothing which the reader would have to follow.
PLAIN_BASES = {"builtins.object", "abc.ABC", "sklearn.base.BaseEstimator", "sklearn.base.RegressorMixin"}
MODELLED_PACKAGES = {"numpy", "scipy", "torch", "pandas", *sys.stdlib_module_names}
HOOKS = {"__init_subclass__", "__slots__", "__new__", "__getattr__", "__getattribute__", "__setattr__"}
HOOKS |= {"__get__", "__set__", "__set_name__", "__del__"}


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
                write = partial(assign, target, value, scope)
                or_skipped(write, target, scope) if isinstance(target, ast.Subscript) else write()
        case ast.AugAssign(target, op, operand):
            or_skipped(partial(_update, target, SIGNS[type(op)], operand, scope), node, scope)
        case ast.AnnAssign(target, annotation, expression):
            if expression:
                assign(target, evaluate(expression, scope), scope)
            if scope.of_class or not scope.parent:
                _annotate(annotation, scope)
        case ast.Expr(ast.Call() as expression):
            visit(expression, scope, partial(called, is_statement=True))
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
                or_skipped(
                    lambda: _for(node, evaluate(node.iter, scope), node.target, node.body, scope), node, scope
                )
        case ast.While():
            _while(node, scope)
        case ast.Assert(test, message):
            if not holds(test, scope):
                if current().tries and message:
                    evaluate(message, scope)
                raise Raised("the assertion fails", "AssertionError")
        case ast.Raise(error, cause):
            kind = None
            if current().tries and error:  # a handler needs the kind, which a fault in the message changes
                parts = [error.func, *error.args] if isinstance(error, ast.Call) else [error]
                if isinstance(error, ast.Call) and error.keywords:
                    raise Unsupported("an exception that is given keywords is not read")
                kind, *_ = (evaluate(part, scope) for part in [*parts, cause] if part)
            raise Raised("the code raises an error", _exception_name(kind))
        case ast.Try():
            _try(node, scope)
        case ast.With(items, body):
            if not all(
                is_inert(evaluate(item.context_expr, scope)) and not item.optional_vars for item in items
            ):
                raise Unsupported("this context manager is not read")
            execute(body, scope)
        case ast.FunctionDef(name):
            arguments = (own.annotation for own in ast.walk(node.args) if isinstance(own, ast.arg))
            for own in filter(None, (*arguments, node.returns)):
                _annotate(own, scope)
            function = define(node, scope.for_functions(), defaults_of(node.args, scope))
            scope.bind(name, _decorated(node, function, scope))
        case ast.ClassDef(name):
            scope.bind(name, _decorated(node, _class(node, scope), scope))
        case ast.Import(aliases):
            for alias in aliases:
                module, package = _imported(alias.name, scope), alias.name.partition(".")[0]
                if not alias.asname and package != alias.name:
                    is_file = alias.name in scope.module().neighbours
                    module = (
                        Lost(f"`import {alias.name}` is read only with `as`")
                        if is_file
                        else External(package)
                    )
                scope.bind(alias.asname or package, module)
        case ast.ImportFrom(module, aliases, level):
            _import_from("." * level + (module or ""), aliases, scope)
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


def _imported(name: str, scope: Scope) -> Any:
    run = current()
    run.may_raise("ModuleNotFoundError")
    if name in scope.module().neighbours:
        return resolved(_file(name, scope))
    if not run.tries and name.partition(".")[0] not in MODELLED_PACKAGES:
        run.assume("succeeds")
    return module_named(name)


def _file(name: str, scope: Scope) -> Any:
    if isinstance(module := scope.module().neighbours[name], Raised):
        raise Raised(module.reason, module.kind)
    return module


def _annotate(node: ast.AST, scope: Scope) -> None:
    """Before Python 3.14 an annotation is evaluated, and fails on an unknown name."""
    if sys.version_info >= (3, 14) or scope.value_of("annotations") == External("__future__.annotations"):
        return
    match node:
        case ast.Name(name) if not scope.owner(name):
            evaluate(node, scope)
        case ast.Attribute(ast.Name(name)) if isinstance(scope.value_of(name), External):
            with suppress(Unsupported):
                evaluate(node, scope)
        case ast.Attribute() | ast.Subscript() | ast.BinOp() | ast.Tuple() | ast.List() | ast.Call():
            for part in ast.iter_child_nodes(node):
                _annotate(part, scope)


def submodule(package: str, name: str) -> str:
    return package + name if package.endswith(".") else f"{package}.{name}"


def _import_from(package: str, aliases: list[ast.alias], scope: Scope) -> None:
    source, files = _imported(package, scope), scope.module().neighbours
    for alias in aliases:
        for name in exported(source) if alias.name == "*" else [alias.name]:
            is_file = submodule(package, name) in files and name not in getattr(source, "attributes", ())
            providers = {name, "__getattr__", "__path__"}  # a package may hold compiled modules too
            if isinstance(source, Class) and name[:2] != "__" and providers.isdisjoint(source.attributes):
                raise Raised(f"{package} does not define {name}", "ImportError")
            try:
                value = _file(submodule(package, name), scope) if is_file else attribute(source, name)
            except Raised as error:
                raise Raised(error.reason, "ImportError") from None
            scope.bind(alias.asname or name, value)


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
    inner = Scope(around := Scope(scope), of_class=True)
    around.names |= dict.fromkeys(("__module__", "__qualname__"), Text())
    execute(node.body, inner)
    annotated = (line.target for line in node.body if isinstance(line, ast.AnnAssign))
    result = Class(inner.names, tuple(target.id for target in annotated if isinstance(target, ast.Name)))
    around.names["__class__"] = result
    for base in (evaluate(base, scope) for base in node.bases):
        if base == External("typing.NamedTuple"):
            result.kind = "namedtuple"
        elif isinstance(base, Class) and base.kind == "plain" and not result.inherited:
            result.inherited, result.attributes = base.attributes, base.attributes | result.attributes
        elif not (isinstance(base, External) and base.name in PLAIN_BASES):
            raise Unsupported("this base class is not read")
    # Python keeps a name such as __k apart from the base's name of the same spelling.
    used = inner.names.keys() | {part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)}
    has_private = result.inherited and any(name.startswith("__") and not name.endswith("__") for name in used)
    if node.keywords or HOOKS & inner.names.keys() or has_private:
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

    current().iterated.append(items)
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
    finally:
        current().iterated.pop()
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
            _guarded(node, scope)
        except Raised as error:
            handler = next((handler for handler in node.handlers if _catches(handler, error, scope)), None)
            if handler is None:
                raise
            if handler.name:
                scope.bind(handler.name, Text())
            try:
                execute(handler.body, scope)
            finally:
                scope.names.pop(handler.name or "", None)
        else:
            execute(node.orelse, scope)
    except (Raised, _Return, _Break, _Continue):
        execute(node.finalbody, scope)
        raise
    execute(node.finalbody, scope)


def _guarded(node: ast.Try, scope: Scope) -> None:
    current().seen.add("a try")
    current().tries += bool(node.handlers)
    try:
        execute(node.body, scope)
    finally:
        current().tries -= bool(node.handlers)


def _exception_name(kind: Any) -> str | None:
    return kind.name.rpartition(".")[2] if isinstance(kind, External) else None


def _catches(handler: ast.ExceptHandler, error: Raised, scope: Scope) -> bool:
    listed = evaluate(handler.type, scope) if handler.type else builtin("BaseException")
    names = [_exception_name(kind) or "" for kind in (listed if isinstance(listed, tuple) else [listed])]
    raised = getattr(builtins, error.kind or "", None)
    if error.kind in names or "BaseException" in names or (raised is None and "Exception" in names):
        return True
    kinds = tuple(getattr(builtins, name, None) for name in names)
    if raised and all(kinds):
        return issubclass(raised, kinds)  # type: ignore[arg-type]
    return visit(
        handler,
        scope,
        lambda *_: current().guess(f"catches {'nothing' if current().next_choice() else 'it'}"),
    )
