"""The two loops whose arrays shrink as they go: Welford's merging in pairs, and Gram-Schmidt.

The reader cannot follow them for every size. So the loop must be the one that the theorems' induction is
about, up to the names in it, and each step that it calls is proved equal to that form's step.
"""

import ast
from functools import partial
from typing import Any

from derive.algebra import UNIT, Expr, equal, nonzero, walk
from derive.codegen.arrays import LIBRARIES
from derive.codegen.modules import LOOPS, functions
from derive.codegen.python_guards import guards
from derive.forms import Formula, find_form
from derive.reader.arrays import blocks
from derive.reader.arrays.array import Array
from derive.reader.entries.sizes import is_batch
from derive.reader.errors import Unsupported
from derive.reader.python import source
from derive.reader.python.objects import Function, Scope
from derive.reader.run import current
from derive.reader.solvers.python_calls import BATCH, INNER_BATCH, refuse_narrow_floats
from derive.reader.solvers.stages import Broken, establish

ARRIVES_AT = {"welford": ("covariance", "fit"), "gram-schmidt": ("normal", "coefficients")}


def replace_by_theorems(scope: Scope, library: str) -> str | None:
    """Put the closed formula that a known loop arrives at in its place. Returns a remark if it did."""
    remark = None
    for form_name in LOOPS:
        closed_form, name = ARRIVES_AT[form_name]
        known = _module(form_name, library)
        for label, function in list(scope.names.items()):
            if isinstance(function, Function) and (renamed := _renaming(known, name, function)):
                for step in find_form(form_name).steps:
                    _prove_step(scope.names.get(renamed[step.name]), step, library, form_name == "welford")
                scope.names[label] = _module(closed_form, library).names[name]
                remark = (
                    f"the steps are proved; the loop in {label} is matched with that of the {form_name} form"
                )
    return remark


def replace_guards(scope: Scope, library: str) -> dict[str, str]:
    """Let each known guard stand for its first argument, which is what it returns unless that is NaN.

    Returns which guard each of those names was.
    """
    sources = guards(LIBRARIES[library])
    known = source.load(ast.parse("\n".join([LIBRARIES[library].imports, *sources.values()])))
    found = {
        label: name
        for label, function in scope.names.items()
        for name in sources
        if isinstance(function, Function) and _renaming(known, name, function)
    }
    scope.names |= {
        label: partial(_first_of, len(known.names[name].positional())) for label, name in found.items()
    }
    return found


def _first_of(count: int, *arguments: Any) -> Array:
    if len(arguments) != count or not all(isinstance(argument, Array | int) for argument in arguments):
        raise Unsupported("a guard must be given numbers")
    return arguments[0]


def _module(form_name: str, library: str) -> Scope:
    parts = [LIBRARIES[library].imports, *functions(find_form(form_name), LIBRARIES[library])]
    return source.load(ast.parse("\n".join(parts)))


def _renaming(known: Scope, name: str, function: Function) -> dict[str, str] | None:
    """The one-to-one change of names that makes the known function this one, if there is one."""
    pattern: Function = known.names[name]
    names: dict[str, str] = {}

    def same(a: Any, b: Any) -> bool:
        if isinstance(a, list):
            return isinstance(b, list) and len(a) == len(b) and all(map(same, a, b))
        if type(a) is not type(b) or not isinstance(a, ast.AST):
            return type(a) is type(b) and a == b
        if isinstance(a, ast.Name | ast.arg):
            old, new = (node.id if isinstance(node, ast.Name) else node.arg for node in (a, b))
            return names.setdefault(old, new) == new
        return all(same(getattr(a, field), getattr(b, field)) for field in a._fields)

    def code(node: Any) -> list[Any]:
        return [node.args, *node.body[ast.get_docstring(node) is not None :]]

    if not isinstance(function.node, ast.FunctionDef) or not same(code(pattern.node), code(function.node)):
        return None
    stored = {
        n.id for n in ast.walk(pattern.node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    own = stored | {parameter.arg for parameter in pattern.positional()}
    for old in names.keys() - own:  # a step, the library, or a builtin that the file must not redefine
        new, meaning = names[old], known.names.get(old)
        is_same = function.scope.names.get(new) == meaning and (meaning is not None or new == old)
        if not (is_same or isinstance(meaning, Function)):
            return None
    return names if len(set(names.values())) == len(names) and function.scope.parent is None else None


def _prove_step(function: Any, step: Formula, library: str, on_vectors: bool) -> None:
    """Welford's steps see each state as entries of vectors, and Gram-Schmidt's see matrices."""
    if not isinstance(function, Function):
        raise Unsupported(f"the loop's {step.name} step is not a function of this file")
    run, is_entrywise = current(), on_vectors and len(step.outputs) > 1

    def as_array(e: Expr, leading: list[Any]) -> Array:
        if not on_vectors:
            return blocks.from_matrix(e, leading, library)
        vector = blocks.from_column(e, leading, library)
        return vector.like(vector.cells, [*leading, INNER_BATCH]) if is_entrywise else vector

    for leading in ([], [BATCH]):
        arguments = [as_array(symbol, leading) for symbol in step.inputs.values()]
        before, result = list(map(one_member, arguments)), function(*arguments)
        if list(map(one_member, arguments)) != before:
            raise Broken(f"the {step.name} step changes its arguments, which the loop shares")
        refuse_narrow_floats()
        results = list(result) if isinstance(result, tuple) else [result]
        expected = [as_array(output, leading) for output in step.outputs]
        if run.forks or run.assumptions or run.claims or run.values:
            raise Unsupported(f"the {step.name} step must be straight-line code")
        if [getattr(got, "axes", None) for got in results] != [wanted.axes for wanted in expected]:
            raise Broken(f"the {step.name} step returns values of the wrong number or shape")
        sides = (map(one_member, pair) for pair in zip(results, expected, strict=True))
        divisors = [nonzero(e.args[1]) for e in walk(*step.outputs) if e.op == "div"]
        establish([(equal(*pair), f"the {step.name} step is the form's") for pair in sides], divisors)


def one_member(array: Array) -> Expr:
    """The typical member of a batch, as a matrix. One axis is a row."""
    axes = [UNIT if any(map(is_batch, axis)) else axis for axis in array.axes]
    return blocks.to_matrix(array.like(array.cells, axes))
