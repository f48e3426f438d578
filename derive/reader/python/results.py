"""Which of the values that a function returns stands for which target."""

import re
from dataclasses import dataclass, field
from itertools import islice, permutations, product
from typing import Any

from derive.reader.arrays import shapes
from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Each, resolved
from derive.reader.entries.scalars import ONE
from derive.reader.errors import Raised, Unread, Unsettled
from derive.reader.libraries.tables import attribute, call
from derive.reader.problem import SKIPPED, VECTORS
from derive.reader.python.objects import Descriptor, Function, Instance, Record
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
# Letters that mostly stand for a slope and an intercept when they come together.
PAIRS = [("m", "b"), ("m", "c"), ("w", "b")]
PAIRS += [
    (f"{letter}{gap}1", f"{letter}{gap}0") for letter in ("a", "b", "w", "beta", "theta") for gap in ("", "_")
]


@dataclass(frozen=True)
class Unnamed:
    """How fields are handed out when their names do not say what they are."""

    order: int = 0  # which of their permutations; the first is the usual order
    read_as: dict[Any, str] = field(default_factory=dict, compare=False)  # filled in as results are read

    def arranged(self, keys: list[Any], names: list[str]) -> list[Any]:
        if (pair := _as_pair(keys)) and set(names) <= {"slope", "intercept", "params", SKIPPED}:
            keys = pair if names[:1] == ["slope"] or names[1:] == ["intercept"] else pair[::-1]
        return list(next(islice(permutations(keys), self.order, None), keys))


def checked_values(result: Any, names: tuple[str, ...], unnamed: Unnamed, columns: int | None) -> list[Array]:
    """`columns` counts the parts of x's second axis, if it has one."""
    is_object = isinstance(result, Instance) and result.type.kind == "plain"  # which may hold settings too
    if isinstance(result, Instance):
        result = _fields_of(result, names)
    elif isinstance(result, Record):
        result = dict(zip(result.fields, result, strict=True))
    if result is None or (isinstance(result, tuple | dict) and not result):
        raise Raised("it returns nothing")
    if isinstance(result, dict):
        result = _without_a_second_intercept(result, columns) if "params" in names else result
        return list(map(_as_array, _by_name(result, names, is_object, unnamed)))
    if SKIPPED not in names:
        return list(map(_as_array, result if isinstance(result, tuple) else [result]))
    items = unpack(result, len(names), None)
    return [_as_array(item) for name, item in zip(names, items, strict=True) if name != SKIPPED]


def names_every_target(fields: dict[Any, Any], names: tuple[str, ...]) -> bool:
    return all(_keys_for(name, fields) for name in names if name != SKIPPED)


def _fields_of(instance: Instance, names: tuple[str, ...]) -> dict[str, Any]:
    """Its attributes, and those properties, constants and getters that are named for targets."""
    members = {
        key: member
        for key, member in instance.type.attributes.items()
        if not isinstance(member, Function) or len(member.positional()) == 1
        if not isinstance(member, Descriptor) or member.kind == "property"
    }
    fields = {key: value for key, value in instance.attributes.items() if key not in instance.settings}
    candidates = dict.fromkeys((members.keys() - instance.settings) | fields.keys())
    for key in (key for name in names for key in _keys_for(name, candidates)):
        if key not in fields:
            value = attribute(instance, key)
            fields[key] = call(value, [], {}) if isinstance(members[key], Function) else value
    return fields


def _without_a_second_intercept(fields: dict[Any, Any], columns: int | None) -> dict[Any, Any]:
    """A field such as beta may hold the intercept too. For a vector x, two in coef are a parabola's."""
    match _keys_for("params", fields):
        case [intercept, slopes] if columns or "coef" not in slopes.lower():
            if len(shapes.reshape(_as_array(fields[slopes]), [-ONE]).axes[0]) == (columns or 1) + 1:
                return {key: value for key, value in fields.items() if key != intercept}
    return fields


def _as_pair(keys: list[Any]) -> list[Any] | None:
    spelt = {str(key).lower().strip("_"): key for key in keys}
    return next(([spelt[a], spelt[b]] for a, b in PAIRS if len(keys) == 2 and spelt.keys() == {a, b}), None)


def _keys_for(name: str, fields: dict[Any, Any]) -> list[str]:
    """The field that is named for a target. For params, it may be two: the intercept and then the slopes."""
    slopes = _key_for("slope", fields) or _key_for("coef", fields) or _key_for("coefficients", fields)
    intercept = _key_for("intercept", fields) or ("alpha" if slopes == "beta" and "alpha" in fields else None)
    parts = {"intercept": intercept, "slope": slopes}
    if all(parts.values()) and name == "params" and name not in fields:
        return list(filter(None, parts.values()))
    key = name != SKIPPED and (_key_for(name, fields) or (all(parts.values()) and parts.get(name)))
    return [key] if key else []


def _by_name(fields: dict[Any, Any], names: tuple[str, ...], is_object: bool, unnamed: Unnamed) -> list[Any]:
    """A field that is named for a target is that target. The other names go to the other fields, in order."""
    keys = {name: _keys_for(name, fields) for name in names}
    open_names = [name for name in names if not keys[name]]
    taken = {key for found in keys.values() for key in found}
    open_keys = unnamed.arranged([key for key in fields if key not in taken], open_names)
    are_parts = not is_object and not re.search("slope|intercept", str([*fields]).lower())
    are_parts |= names == ("params",) and bool(_as_pair(open_keys))
    if len(names) == 1 and open_names and names[0] in VECTORS and are_parts:
        keys[names[0]] = open_keys
        unnamed.read_as.update({key: f"part {k + 1}" for k, key in enumerate(open_keys)})
    elif set(open_names) - {SKIPPED}:
        if len(open_names) != len(open_keys):
            raise Unsettled(
                f"its fields are {', '.join(map(str, fields))}; name each in order with --is, or as _"
            )
        for name, key in zip(open_names, open_keys, strict=True):
            for other in SPELLINGS.keys() - {name}:
                if name != SKIPPED and _suggests(str(key), other, name):
                    raise Unsettled(f"its field {key} would be read as {name}, but its name says {other}")
            keys[name], unnamed.read_as[key] = [key], name
    return [
        fields[first] if not rest else tuple(fields[key] for key in (first, *rest))
        for first, *rest in (keys[name] for name in names if name != SKIPPED)
    ]


def _key_for(name: str, fields: dict[Any, Any]) -> str | None:
    """A public field comes before one with a leading underscore."""
    spelt = {key: key.strip("_") for key in fields if isinstance(key, str)}
    public = {key: spelling for key, spelling in spelt.items() if not key.startswith("_")}
    patterns = filter(None, (name, SPELLINGS.get(name), LOOSE_SPELLINGS.get(name)))
    for among, pattern in product((public, spelt), patterns):
        keys = [key for key, spelling in among.items() if re.fullmatch(pattern, spelling, re.IGNORECASE)]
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
