"""What the installed libraries say of themselves: which names they have, and which arguments those take.

Only libraries that provenfit itself imports are asked. torch takes too long to import, and has no signatures.
"""

import importlib
import importlib.util
import inspect
import warnings
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

ASKED = {"numpy", "scipy", "math", "statistics", "builtins", "logging", "warnings", "operator", "functools"}
ASKED |= {
    "itertools",
    "collections",
    "copy",
    "typing",
    "dataclasses",
    "fractions",
    "random",
    "string",
    "time",
}
ABSENT, UNKNOWN = object(), object()


@cache
def look_up(dotted: str) -> Any:
    owner, _, name = dotted.rpartition(".")
    if not owner:
        return importlib.import_module(name) if name in ASKED else UNKNOWN
    if (parent := look_up(owner)) is ABSENT or parent is UNKNOWN or not name.isidentifier():
        return parent if parent is ABSENT else UNKNOWN
    with warnings.catch_warnings(action="ignore"):
        found = getattr(parent, name, ABSENT)
    is_package = isinstance(parent, ModuleType) and hasattr(parent, "__path__")
    return UNKNOWN if found is ABSENT and is_package and importlib.util.find_spec(dotted) else found


@cache
def _signature(dotted: str) -> inspect.Signature | None:
    try:
        return inspect.signature(look_up(dotted))
    except (TypeError, ValueError):
        return None


@cache
def refusal(dotted: str, count: int, keywords: tuple[str, ...]) -> str | None:
    """Why the function does not take these arguments, if it does not."""
    try:
        if signature := _signature(dotted):
            signature.bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    return None


def is_given_an_output(dotted: str, count: int) -> bool:
    """Whether one of the first `count` arguments is where the result is written."""
    if isinstance(function := look_up(dotted), np.ufunc):
        return count > function.nin
    signature = _signature(dotted)
    names = list(signature.parameters)[:count] if signature else []
    return any(name in ("out", "copy") or name.startswith("overwrite_") for name in names)


def is_ufunc(dotted: str) -> bool:
    return isinstance(look_up(dotted), np.ufunc)
