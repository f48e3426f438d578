"""Which of the values that a function returns stands for which target."""

import re
from typing import Any

from derive.reader.arrays import shapes
from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Each, resolved
from derive.reader.entries.scalars import ONE
from derive.reader.errors import Raised, Unread, Unsettled
from derive.reader.libraries.tables import attribute
from derive.reader.problem import SKIPPED, VECTORS
from derive.reader.python.objects import Descriptor, Instance, Record
from derive.reader.python.sequences import unpack

ERROR = r"(se|std_?err(or)?|standard_error)"
SPELLINGS = {
    "slope": r"slope|gradient",
    "intercept": r"(y_?)?intercept|bias|const(ant)?",
    "r": r"r|r_?value|corr(elation)?",
    "r2": r"r_?(2|sq|squared?)(_score)?",
    "rss": r"rss|sse|ss_?res(id)?",
    "residuals": r"resid(ual)?s?",
    "predictions": r"pred(iction)?s?|y_?(hat|pred)|fitted(_values)?",
    "slope_stderr": rf"slope_{ERROR}|{ERROR}_slope",
    "intercept_stderr": rf"intercept_{ERROR}|{ERROR}_intercept",
}
# These may stand for one number or for several, so they never contradict a position.
LOOSE_SPELLINGS = dict.fromkeys(VECTORS, r"coef+(icient)?s?|params|betas?|theta")
LOOSE_SPELLINGS |= dict.fromkeys(("stderr", "slope_stderr"), rf"b?{ERROR}s?")


def checked_values(result: Any, names: tuple[str, ...]) -> list[Array]:
    is_object = isinstance(result, Instance) and result.type.kind == "plain"  # which may hold settings too
    if isinstance(result, Instance):
        members = result.type.attributes.items()
        properties = (k for k, v in members if isinstance(v, Descriptor) and k.lower().strip("_") in names)
        result = result.attributes | {name: attribute(result, name) for name in properties}
    elif isinstance(result, Record):
        result = dict(zip(result.fields, result, strict=True))
    if result is None or (isinstance(result, tuple | dict) and not result):
        raise Raised("it returns nothing")
    if isinstance(result, dict):
        return list(map(_as_array, _by_name(result, names, is_object)))
    if SKIPPED not in names:
        return list(map(_as_array, result if isinstance(result, tuple) else [result]))
    items = unpack(result, len(names), None)
    return [_as_array(item) for name, item in zip(names, items, strict=True) if name != SKIPPED]


def _by_name(fields: dict[Any, Any], names: tuple[str, ...], is_object: bool) -> list[Any]:
    """A field that is named for a target is that target. The other names go to the other fields, in order."""
    keys = {name: _key_for(name, fields) for name in names if name != SKIPPED}
    slopes = _key_for("slope", fields) or _key_for("coefficients", fields)
    intercept = _key_for("intercept", fields) or (slopes == "beta" and "alpha" in fields and "alpha")
    if "params" in keys and "params" not in fields and slopes and intercept:
        fields, keys["params"] = fields | {slopes: (fields[intercept], fields[slopes])}, slopes
        del fields[intercept]
    open_names = [name for name in names if not keys.get(name)]
    open_keys = [key for key in fields if key not in keys.values()]
    if set(open_names) <= {SKIPPED}:
        return [fields[key] for key in map(keys.get, names) if key]
    are_parts = not is_object and not re.search("slope|intercept", str([*fields]).lower())
    if len(names) == 1 and names[0] in VECTORS and are_parts:
        return list(fields.values())
    if len(open_names) != len(open_keys):
        raise Unsettled(
            f"its fields are {', '.join(map(str, fields))}; name each in order with --is, or as _"
        )
    for name, key in zip(open_names, open_keys, strict=True):
        for other in SPELLINGS.keys() - {name}:
            if name != SKIPPED and _suggests(str(key), other, name):
                raise Unsettled(f"its field {key} would be read as {name}, but its name says {other}")
        keys[name] = key
    return [fields[keys[name]] for name in names if name != SKIPPED]


def _key_for(name: str, fields: dict[Any, Any]) -> str | None:
    spelt = {key: key.lower().strip("_") for key in fields if isinstance(key, str)}
    for pattern in filter(None, (name, SPELLINGS.get(name), LOOSE_SPELLINGS.get(name))):
        keys = [key for key, spelling in spelt.items() if re.fullmatch(pattern, spelling)]
        if name in keys or len(keys) == 1:
            return name if name in keys else keys[0]
    return None


def _suggests(key: str, other: str, name: str) -> bool:
    is_in_key = other in ("slope", "intercept") and other in key.lower() and other not in name
    return is_in_key or bool(re.fullmatch(SPELLINGS[other], key.lower().strip("_")))


def _as_array(value: Any) -> Array:
    value = resolved(value.value if isinstance(value, Each) and isinstance(value.value, Unread) else value)
    if isinstance(value, Unread):
        raise value.stop
    if value is None:
        raise Raised("it returns None for a value")
    if isinstance(value, list | tuple) and not any(isinstance(item, Each) for item in value):
        parts = [shapes.reshape(_as_array(item), [-ONE]) for item in value]
        return shapes.join([Array(part.cells, part.axes) for part in parts] or [shapes.from_items([])], 0)
    return shapes.from_items(value)
