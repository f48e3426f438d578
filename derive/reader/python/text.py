"""Formatting. The characters do not matter, but whether it raises does, and that depends on types alone.
So Python's own formatting is applied to a stand-in of the same type for each value."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from derive.algebra import UNIT
from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Each
from derive.reader.errors import MISFITS, Raised, Unsupported
from derive.reader.python.objects import External, Instance, Text
from derive.reader.run import current

RISKY = re.compile(r"\d{5}|\{[^{}:]*[.\[]")  # a huge width, or a field that looks into its value


def formatted(operation: Callable[..., Any], *values: Any) -> Text:
    stand_ins = list(map(_stand_in, values))
    try:
        operation(*stand_ins)
    except MISFITS as error:
        raise Raised(f"formatting fails: {error}", type(error).__name__) from None
    return Text()


def filled_in(template: str | Text, *values: Any, **named: Any) -> Text:
    if isinstance(template, Text):
        raise Unsupported("a template that is itself formatted is not read")
    return formatted(lambda text, args, more: text.format(*args, **more), template, values, named)


def _stand_in(value: Any) -> Any:
    match value:
        case str() if not RISKY.search(value):
            return value
        case Text():
            return "text"
        case int():
            return 1
        case Array() if value.ndim and value.library == "numpy":
            return np.ones(
                [1 if axis == UNIT else 2 for axis in value.axes], int if "int" in value.dtype else float
            )
        case Array() if not value.ndim:
            return 1.0 if value.is_float else 1
        case Array() if (
            value.axes != (UNIT,) * value.ndim and not current().tries
        ):  # it raises as any object would
            return object()
        case list():
            return [_stand_in(item.value if isinstance(item, Each) else item) for item in value]
        case tuple():
            return tuple(map(_stand_in, value))
        case dict():
            return {name: _stand_in(item) for name, item in value.items()}
        case Instance() if not {"__str__", "__repr__", "__format__"} & value.type.attributes.keys():
            return object()
        case None | External(name="<dtype>.float64" | "<dtype>.float32" | "torch.float64" | "torch.float32"):
            return None
    raise Unsupported("formatting this value is not read")
