"""The many spellings of a number type."""

from fractions import Fraction
from typing import Any

from derive.reader.arrays.array import DTYPES, number
from derive.reader.errors import Unsupported
from derive.reader.python.objects import External, Record

ALIASES = {
    "torch.float": "float32", "torch.int": "int32", "float": "float64", "double": "float64", "f8": "float64",
    "d": "float64", "longdouble": "float64", "single": "float32", "f4": "float32", "half": "float16",
    "int": "int64", "int_": "int64", "long": "int64", "bool_": "bool",
}  # fmt: skip
PRECISION = {"float16": (10, -14), "bfloat16": (7, -126), "float32": (23, -126), "float64": (52, -1022)}


def dtype_name(value: Any) -> str | None:
    if isinstance(value, External):
        module, _, name = value.name.partition(".")
        value = ALIASES.get(value.name, name) if module in ("builtins", "numpy", "torch") else None
    name = ALIASES.get(value, value) if isinstance(value, str) else ""
    return name if name in DTYPES else None


def required_dtype(value: Any) -> str:
    if name := dtype_name(value):
        return name
    raise Unsupported("this number type is not read")


def float_limits(dtype: str) -> Record:
    bits, lowest = PRECISION[dtype]
    tiny = number(Fraction(2) ** lowest)
    return Record(eps=number(Fraction(2) ** -bits), tiny=tiny, smallest_normal=tiny)
