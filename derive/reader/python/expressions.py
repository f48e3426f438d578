"""Python expressions."""

import ast
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from derive.reader.arrays.array import number
from derive.reader.arrays.values import Deferred, Each, Lost, resolved
from derive.reader.errors import MISFITS, Patched, Raised, Stop, Unread, Unsupported
from derive.reader.libraries.registry import has_models, inherited
from derive.reader.libraries.tables import attribute, builtin, call
from derive.reader.loops.sums import collect, collect_lazily
from derive.reader.python import operators
from derive.reader.python.objects import (
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Scope,
    Stream,
    Text,
    bound_names,
)
from derive.reader.python.sequences import iterate, key, unpack
from derive.reader.python.skipping import or_skipped
from derive.reader.python.text import formatted
from derive.reader.python.unread import attempt, attempt_call
from derive.reader.run import current

SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
    ast.USub: "-", ast.UAdd: "+", ast.Invert: "~",
}  # fmt: skip


class Place:
    """A node of the syntax tree, as messages quote it. The text is made only if it is needed."""

    def __init__(self, node: ast.expr | ast.stmt | ast.ExceptHandler) -> None:
        self.node, self.line = node, node.lineno

    def __str__(self) -> str:
        text = ast.unparse(self.node).partition("\n")[0].rstrip(":")
        return text if len(text) <= 80 else text[:77] + "..."


def visit(node: Any, scope: Scope, action: Callable[[Any, Scope], Any]) -> Any:
    """Take one step at `node`, so that whatever it assumes or fails at is tied to that place."""
    run = current()
    run.step()
    outer, run.place = run.place, Place(node)
    try:
        return action(node, scope)
    except Stop as stop:
        if stop.line is None:
            stop.at(node.lineno, str(Place(node)))
        raise
    except MISFITS as error:
        raise Unsupported("the reader has no model of this use").at(node.lineno, str(Place(node))) from error
    finally:
        run.place = outer


def evaluate(node: ast.expr, scope: Scope) -> Any:
    return visit(node, scope, lambda node, scope: _resolved(_value(node, scope)))


def _resolved(value: Any) -> Any:
    run = current()
    if isinstance(value, Lost) and run.tolerant and not run.loops:
        return Unread(Unsupported(value.reason).at(run.place.line, str(run.place)))
    return attempt(resolved, value) if isinstance(value, Deferred) else resolved(value)


def holds(node: ast.expr, scope: Scope) -> bool:
    if isinstance(node, ast.BoolOp):
        return (any if isinstance(node.op, ast.Or) else all)(holds(operand, scope) for operand in node.values)
    return _is_true(evaluate(node, scope), node, scope)


def _is_true(value: Any, node: ast.expr, scope: Scope) -> bool:
    return visit(node, scope, lambda *_: operators.truth(value))


def _value(node: ast.expr, scope: Scope) -> Any:
    match node:
        case ast.Name(name):
            owner = scope.owner(name)
            return owner.names[name] if owner else builtin(name)
        case ast.Constant(value):
            return constant(value)
        case ast.BinOp(left, op, right):
            operands = evaluate(left, scope), evaluate(right, scope)
            return attempt(operators.binary, SIGNS[type(op)], *operands, is_new=True)
        case ast.Attribute(subject, name):
            return attempt(attribute, evaluate(subject, scope), name)
        case ast.Call(_, [ast.GeneratorExp()]):
            return or_skipped(lambda: called(node, scope), node, scope)
        case ast.Call():
            return called(node, scope)
        case ast.Subscript(subject, index):
            return attempt(operators.get_item, evaluate(subject, scope), evaluate(index, scope))
        case ast.Slice(lower, upper, step):
            return slice(*(part and evaluate(part, scope) for part in (lower, upper, step)))
        case ast.UnaryOp(ast.Not(), operand):
            return not holds(operand, scope)
        case ast.UnaryOp(op, operand):
            return attempt(operators.unary, SIGNS[type(op)], evaluate(operand, scope))
        case ast.Compare():
            return _compare(node, scope)
        case ast.BoolOp(op, [*leading, last]):
            for operand in leading:
                value = evaluate(operand, scope)
                if _is_true(value, operand, scope) == isinstance(op, ast.Or):
                    return value
            return evaluate(last, scope)
        case ast.IfExp(test, body, orelse):
            return evaluate(body if holds(test, scope) else orelse, scope)
        case ast.Tuple(elements):
            return tuple(_spread(elements, scope))
        case ast.List(elements):
            return _spread(elements, scope)
        case ast.Dict():
            return _dictionary(node, scope)
        case ast.ListComp(element, clauses):
            return or_skipped(lambda: list(_comprehend(element, clauses, scope)), node, scope)
        case ast.GeneratorExp(element, clauses):
            return Stream(_comprehend(element, clauses, scope, is_lazy=True))
        case ast.SetComp(element, clauses):
            return call(builtin("set"), [list(_comprehend(element, clauses, scope))], {})
        case ast.DictComp(label, element, clauses):
            pair = ast.copy_location(ast.Tuple([label, element], ast.Load()), node)
            return call(builtin("dict"), [list(_comprehend(pair, clauses, scope))], {})
        case ast.Lambda(_, body):
            return Function(
                node,
                scope.for_functions(),
                defaults_of(node.args, scope),
                lambda inner: evaluate(body, inner),
            )
        case ast.NamedExpr(target, expression):
            assign(target, value := evaluate(expression, scope), scope)
            return value
        case ast.JoinedStr(parts):
            pieces = [evaluate(part, scope) for part in parts]
            return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else Text()
        case ast.FormattedValue(expression, conversion, template):
            value, spec = evaluate(expression, scope), evaluate(template, scope) if template else ""
            if type(value) in (int, str) and conversion < 0 and spec == "":
                return str(value)
            return attempt(_field, value, conversion >= 0, spec)
    raise Unsupported("this kind of expression is not read")


def _field(value: Any, is_converted: bool, spec: str | Text) -> Text:
    if isinstance(spec, Text):
        raise Unsupported("a format that is computed is not read")
    return formatted(format, formatted(repr, value) if is_converted else value, spec)


def constant(value: Any) -> Any:
    """A literal. A decimal stands for the real number that it spells."""
    if isinstance(value, complex | bytes) or (isinstance(value, float) and not abs(value) < float("inf")):
        raise Unsupported("only finite real numbers are read")
    return number(Fraction(repr(value))) if isinstance(value, float) else value


def defaults_of(spec: ast.arguments, scope: Scope) -> dict[str, Any]:
    positional = zip(reversed(spec.posonlyargs + spec.args), reversed(spec.defaults), strict=False)
    pairs = [*positional, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True)]
    return {parameter.arg: evaluate(default, scope) for parameter, default in pairs if default}


def _spread(elements: list[ast.expr], scope: Scope) -> list[Any]:
    items: list[Any] = []
    for element in elements:
        if isinstance(element, ast.Starred):
            items += iterate(evaluate(element.value, scope))
        else:
            items.append(evaluate(element, scope))
    return items


def _dictionary(node: ast.Dict, scope: Scope) -> dict[Any, Any]:
    result: dict[Any, Any] = {}
    for label, entry in zip(node.keys, node.values, strict=True):
        more = {key(evaluate(label, scope)): evaluate(entry, scope)} if label else evaluate(entry, scope)
        result |= _mapping(more)
    return result


def _mapping(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise Unsupported("** is read for dictionaries only")
    return value


def called(node: ast.Call, scope: Scope, is_statement: bool = False) -> Any:
    method = None
    if isinstance(node.func, ast.Attribute):
        method = evaluate(node.func.value, scope), node.func.attr
        function = _resolved(attempt(attribute, *method))
    else:
        function = evaluate(node.func, scope)
    args = _spread(node.args, scope)
    if function == builtin("super") and (owner := scope.owner("__class__")):
        return inherited(*(args or (owner.names["__class__"], next(iter(scope.names.values())))))
    keywords: dict[str, Any] = {}
    for keyword in node.keywords:
        value = evaluate(keyword.value, scope)
        more = {keyword.arg: value} if keyword.arg else _mapping(value)
        if more.keys() & keywords.keys():
            raise Raised("a keyword is given twice", "TypeError")
        keywords |= more
    if any(isinstance(arg, Each) for arg in args) and function not in (builtin("zip"), builtin("print")):
        raise Unsupported("a call with one argument for each row is not read")
    return attempt_call(function, args, keywords, method, is_statement)


def _compare(node: ast.Compare, scope: Scope) -> Any:
    left, outcome = evaluate(node.left, scope), True
    for op, operand in zip(node.ops, node.comparators, strict=True):
        if not operators.truth(outcome):
            break
        right = evaluate(operand, scope)
        left, outcome = right, attempt(operators.compare, SIGNS[type(op)], left, right, is_new=True)
    return outcome


def _comprehend(
    element: ast.expr, clauses: list[ast.comprehension], outer: Scope, is_lazy: bool = False
) -> Iterator[Any]:
    """As in Python, the first iterable is evaluated at once, and all else when the items are asked for."""
    scope = Scope(outer)
    nodes = [node for part in (element, *clauses) for node in ast.walk(part)]
    scope.redirected = {node.target.id: outer for node in nodes if isinstance(node, ast.NamedExpr)}
    names = [node.id for node in nodes if isinstance(node, ast.Name)]
    free = set(names) - {name for clause in clauses for name in bound_names(clause.target)}

    def produce(item: Any, clauses: list[ast.comprehension]) -> Iterator[Any]:
        clause, *rest = clauses
        assign(clause.target, item, scope)
        if all(holds(test, scope) for test in clause.ifs):
            if rest:
                yield from over(iterate(evaluate(rest[0].iter, scope)), rest)
            else:
                yield evaluate(element, scope)

    def over(items: Iterator[Any], clauses: list[ast.comprehension]) -> Iterator[Any]:
        for item in items:
            turn = partial(produce, clauses=clauses)
            if isinstance(item, Each) and is_lazy:
                yield from collect_lazily(item, turn, lambda: [*map(outer.value_of, free)], scope)
            elif isinstance(item, Each):
                yield from collect(item, turn, scope)
            else:
                yield from turn(item)

    return over(iterate(evaluate(clauses[0].iter, outer)), clauses)


def assign(target: ast.expr, value: Any, scope: Scope) -> None:
    match target:
        case ast.Name(name):
            scope.bind(name, value)
        case ast.Subscript(subject, index):
            operators.set_item(evaluate(subject, scope), evaluate(index, scope), value)
        case ast.Attribute(subject, name):
            set_attribute(evaluate(subject, scope), name, value)
        case ast.Starred(inner):
            assign(inner, value, scope)
        case ast.Tuple(targets) | ast.List(targets):
            starred = next((k for k, inner in enumerate(targets) if isinstance(inner, ast.Starred)), None)
            for inner, item in zip(targets, unpack(value, len(targets), starred), strict=True):
                assign(inner, item, scope)
        case _:
            raise Raised("this cannot be assigned to", "SyntaxError")


def set_attribute(subject: Any, name: str, value: Any) -> None:
    if isinstance(subject, Function | Class) or (isinstance(subject, External) and has_models(subject)):
        raise Patched(f"setting .{name} on this object is not read")
    if not isinstance(subject, Instance) or isinstance(subject.type.attributes.get(name), Descriptor):
        raise Unsupported(f"setting .{name} on this object is not read")
    if subject.type.is_frozen:
        raise Raised("a frozen dataclass cannot be assigned to", "AttributeError")
    subject.attributes[name] = value
