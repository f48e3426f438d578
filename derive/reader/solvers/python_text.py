"""From Python text to a module's functions, and the library that they use."""

import ast
from collections.abc import Iterator
from typing import Any

from derive.reader.errors import Unsupported
from derive.reader.python import files
from derive.reader.python.expressions import evaluate
from derive.reader.python.objects import External, Scope, bound_names
from derive.reader.python.parameters import imports_of
from derive.reader.python.statements import execute
from derive.reader.solvers.python_calls import check_precision
from derive.reader.solvers.stages import Broken

ARRAY_TYPES = (External("torch.Tensor"), External("numpy.ndarray"))
BUILTIN_TYPES = ("tuple", "list", "float", "int", "bool")


def load(source: str) -> tuple[Scope, str]:
    """Unlike `check`, this answers for the whole file, so every statement at the top must be read."""
    if ast.dump(tree := files.parse(source, "the file")) != _as_saved(source):
        raise Unsupported("the file declares an encoding under which it reads differently")
    packages = {module.partition(".")[0] for node in ast.walk(tree) for module in imports_of(node)}
    if (libraries := packages - {"__future__", "math"}) not in ({"torch"}, {"numpy"}):
        raise Unsupported("the file must import either torch or NumPy, and no other package")
    scope = Scope(names={"__name__": "module"})
    for statement in tree.body:
        place = statement.lineno, ast.unparse(statement).partition("\n")[0][:80]
        if again := scope.names.keys() & bound_names(statement):
            raise Broken(f"{min(again)} is defined twice").at(*place)
        if not (_is_stateless(statement) and all(_is_type(a, scope) for a in _annotations(statement))):
            reason = "only imports, constants, and functions annotated with arrays are read, and no state"
            raise Unsupported(reason).at(*place)
        execute([statement], scope)
    check_precision(tree, library := libraries.pop())
    return scope, library


def _is_stateless(statement: ast.stmt) -> bool:
    """Nothing may last from call to call, since the parts of a solver are proved one at a time."""
    match statement:
        case ast.Expr(value) | ast.Assign([ast.Name()], value):
            return isinstance(value, ast.Constant)
        case ast.FunctionDef(args=ast.arguments(defaults=defaults, kw_defaults=more)):
            rebinds = any(isinstance(node, ast.Global | ast.Nonlocal) for node in ast.walk(statement))
            return not rebinds and all(isinstance(value, ast.Constant | None) for value in (*defaults, *more))
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _as_saved(source: str) -> str | None:
    try:
        return ast.dump(ast.parse(source.encode()))
    except SyntaxError:
        return None


def _annotations(statement: ast.stmt) -> Iterator[Any]:
    for node in ast.walk(statement):
        yield from filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None)))


def _is_type(annotation: ast.expr, scope: Scope) -> bool:
    """Python evaluates annotations when it imports the file, and the interpreter does not."""
    match annotation:
        case ast.Constant():
            return True
        case ast.Name(name) if name not in scope.names:
            return name in BUILTIN_TYPES
        case ast.Subscript(ast.Name("tuple" | "list") as container, items):
            parts = items.elts if isinstance(items, ast.Tuple) else [items]
            return all(_is_type(part, scope) for part in (container, *parts))
    return isinstance(annotation, ast.Name | ast.Attribute) and evaluate(annotation, scope) in ARRAY_TYPES
