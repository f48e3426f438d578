"""Carries on past what the reader has no model of, so that a p-value beside a slope does not block the slope.

The value becomes `Unread`, as does all that is computed from it, and a test of it goes both ways. That is
sound only if the step changes nothing that is followed. So a step that is meant to change something stops
the reader, and any other is named in an extra condition.
"""

import ast
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from derive.reader.arrays.array import Array
from derive.reader.errors import MISFITS, OverBudget, Unread, Unsupported
from derive.reader.libraries import installed
from derive.reader.libraries.conventions import require_signature
from derive.reader.libraries.registry import FUNCTIONS, TYPE_NAMES, call, is_inert
from derive.reader.python.objects import Class, External, Function, Instance, Method, Stream
from derive.reader.run import current

DRAWING = ("matplotlib.", "seaborn.")
# These leave their arguments alone, apart from the names and keywords below.
COMPUTING = ("numpy.", "scipy.", "torch.", "pandas.", "sklearn.metrics.", "math.", "statistics.", "builtins.")
WRITING = re.compile(
    r".*_|set.*|put.*|fill.*|pop.*|sort|resize|partition|place|copyto|shuffle|at|byteswap|append|extend|insert"
    r"|remove|reverse|clear|update|next|exec|eval|delattr|globals|locals|vars|open|exit|quit"
)
WRITING_KEYWORDS = re.compile(r"out|inplace|copy|overwrite_.*")
CONDITION = "is not read, so it and its uses must raise nothing and change no other value"
CONTAINERS = (External("builtins.dict"), External("builtins.print"))


def attempt(action: Callable[..., Any], *operands: Any, is_new: bool = False) -> Any:
    """An operator or a look-up. With `is_new`, its result shares no entries with its operands."""
    for operand in operands:
        if isinstance(operand, Unread):
            current().may_raise()
            return Unread(operand.stop, is_new, operand.origin)
    try:
        return action(*operands)
    except (Unsupported, *MISFITS) as error:
        stop = error if isinstance(error, Unsupported) else Unsupported("the reader has no model of this use")
        if stop.line or current().loops or any(isinstance(part, Stream | Instance) for part in operands):
            raise  # the user's own code may have been left half way
        return replace(passed_over(stop), is_new=is_new, origin="numpy." * isinstance(operands[0], Array))


def passed_over(stop: Unsupported) -> Unread:
    run = current()
    if not run.tolerant or isinstance(stop, OverBudget):
        raise stop
    run.assume(CONDITION)
    run.may_raise()
    return Unread(stop.at(run.place.line, str(run.place)))


def attempt_call(
    function: Any,
    args: list[Any],
    keywords: dict[str, Any],
    method: tuple[Any, str] | None,
    is_statement: bool,
) -> Any:
    """`method` is the object and the name, if the call is written with a dot."""
    given = [*args, *keywords.values()]
    unread = next((value for value in (function, *given) if isinstance(value, Unread)), None)
    is_users = isinstance(function.function if isinstance(function, Method) else function, Function | Class)
    holds_any = is_users or is_inert(function) or function in CONTAINERS or (method and method[1] == "append")
    try:
        if unread is None or (holds_any and unread is not function):
            return call(function, args, keywords)
        stop = unread.stop
    except Unsupported as error:
        stop = error
        has_model = not isinstance(function, External) or function.name in FUNCTIONS
        if is_users or stop.line or (has_model and (current().loops or any(map(callable, given)))):
            raise
    subject, name = method or (None, "")
    origin = function.name if isinstance(function, External) else getattr(function, "origin", "")
    if isinstance(subject, Array):
        origin, args = f"{TYPE_NAMES.get(subject.library, 'builtins.float')}.{name}", [subject, *args]
    if isinstance(function, External) or isinstance(subject, Array):
        require_signature(origin, args, keywords)
    is_writer = is_statement or may_write(origin, name or origin.rpartition(".")[2], len(args), keywords)
    if (is_writer and not origin.startswith(DRAWING)) or _holds_iterator(given) or any(map(_writes, given)):
        raise stop
    passed_over(stop) if unread is None else current().may_raise()
    if not origin.startswith(COMPUTING + DRAWING) and any(map(_can_change, [subject, *given])):
        if origin.partition(".")[0] in sys.stdlib_module_names:
            raise stop
        current().assume(CONDITION)
        current().unread_writer = stop
    return Unread(stop, origin.startswith("math.") or installed.is_ufunc(origin), origin)


def may_write(origin: str, name: str, count: int, keywords: Iterable[str]) -> bool:
    """Whether a call's name or arguments say that it writes in place."""
    has_output = installed.is_given_an_output(origin, count) or any(map(WRITING_KEYWORDS.fullmatch, keywords))
    return has_output or bool(WRITING.fullmatch(name))


def _writes(value: Any) -> bool:
    """Whether it is a function of the user's whose text changes more than its own names."""
    function = value.function if isinstance(value, Method) else value
    for node in ast.walk(function.node) if isinstance(function, Function) else ():
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                return True
            case ast.AugAssign() | ast.Global() | ast.Nonlocal():
                return True
    return False


def _holds_iterator(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return isinstance(value, Stream) or any(map(_holds_iterator, items))


def _can_change(value: Any) -> bool:
    if isinstance(value, Array | Unread):
        return value.is_mutable if isinstance(value, Array) else not value.is_new
    return not isinstance(value, int | str | External | None)
