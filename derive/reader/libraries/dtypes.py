"""The many spellings of a number type."""

from fractions import Fraction
from typing import Any

from derive.reader.arrays.array import DTYPES, number
from derive.reader.errors import Unsupported
from derive.reader.python.objects import External, Record

ALIASES = {
    "torch.float": "float32", "torch.int": "int32", "float": "float64", "double": "float64", "f8": "float64",
    "single": "float32", "f4": "float32", "half": "float16", "int": "int64", "long": "int64", "bool_": "bool",
}  # fmt: skip
NUMPY_ONLY = ("f8", "f4", "single", "bool_")
PRECISION = {"float16": (10, -14), "bfloat16": (7, -126), "float32": (23, -126), "float64": (52, -1022)}


def dtype_name(value: Any) -> str | None:
    if isinstance(value, External):
        module, _, name = value.name.partition(".")
        value = ALIASES.get(value.name, name) if module in ("builtins", "numpy", "torch", "<dtype>") else None
    name = ALIASES.get(value, value) if isinstance(value, str) else ""
    return name if name in DTYPES else None


def required_dtype(value: Any, library: str) -> str:
    """Each library takes its own types and Python's. NumPy takes their names too."""
    spelling = value.name if isinstance(value, External) else ""
    is_torchs = spelling.startswith("torch.") and spelling.removeprefix("torch.") not in NUMPY_ONLY
    name = dtype_name(value)
    if name and (
        spelling.startswith("builtins.") or (is_torchs if library == "torch" else "torch" not in spelling)
    ):
        return name
    raise Unsupported("this number type is not read")


def are_one_type(left: Any, right: Any) -> bool:
    """An array's dtype, such as <dtype>.float64, equals each of NumPy's spellings. Others do not mix."""
    modules = {
        side.name.partition(".")[0] if isinstance(side, External) else "text" for side in (left, right)
    }
    are_comparable = len(modules) == 1 or ("<dtype>" in modules and "torch" not in modules)
    return are_comparable and dtype_name(left) == dtype_name(right)


def float_limits(dtype: str) -> Record:
    bits, lowest = PRECISION[dtype]
    tiny = number(Fraction(2) ** lowest)
    return Record(eps=number(Fraction(2) ** -bits), tiny=tiny, smallest_normal=tiny)
