"""A model takes more spellings than its library does. These rules turn away the ones that the library may
refuse or read otherwise, so that no call is taken to succeed when it would raise."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np

from derive.reader.arrays.array import Array
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries import installed

ARITHMETIC = re.compile(r"(add|sub(tract)?|mul(tiply)?|(true_|floor_)?div(ide)?|pow(er)?|sqrt|square)_?")
TAKE_DTYPE = re.compile(r"(nan|cum)?(sum|mean)")  # besides the models with a parameter of that name
TAKE_SEQUENCE = re.compile(r"torch\.(reshape|permute|tile|flip|broadcast_to)")
# NumPy's functions that give a plain array for a Series. Ufuncs give a Series, and the rest may do either.
GIVE_ARRAYS = re.compile(
    r"\w+_like|as\w+array\w*|asarray\w*|array|where|sort|polyval|nan_to_num|dot|ravel|atleast_1d"
)
HAND_OVER = re.compile(
    r"(nan|a|cum)?(sum|mean|var|std|max|min|all|any)|ptp|reduce|outer|vecdot|matmul|squeeze|astype"
)


class Call(NamedTuple):
    dotted: str
    args: tuple[Any, ...]
    keywords: dict[str, Any]  # as the code spells them
    parameters: Mapping[str, Parameter]  # the model's
    bound: dict[str, Any]  # by the model's parameters

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]

    def of(self, library: str) -> list[Array]:
        values = (*self.args, *self.keywords.values())
        return [value for value in values if isinstance(value, Array) and value.library == library]


def require_signature(dotted: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    if why := installed.refusal(dotted, len(args), tuple(keywords)):
        raise Raised(f"{dotted} refuses its arguments: {why}", "TypeError")


def require_accepted(call: Call) -> None:
    if call.keywords or not call.dotted.startswith("scipy."):  # SciPy is slow to import
        require_signature(call.dotted, call.args, call.keywords)
    flags = {
        name
        for name, parameter in call.parameters.items()
        if parameter.annotation is bool or isinstance(parameter.default, bool)
    }
    has_dtype = "dtype" in call.parameters
    doubts = [
        any(
            (name in flags) != isinstance(value, bool)
            for name, value in call.bound.items()
            if name not in ("axis", "value", "fill_value", "copy")
        ),
        "out" in call.keywords and not (ARITHMETIC.fullmatch(call.name) and "Tensor" not in call.dotted),
        "dtype" in call.keywords and not has_dtype and not TAKE_DTYPE.fullmatch(call.name),
        "device" in call.keywords and not has_dtype,
        "correction" in call.keywords and "ndarray" in call.dotted,
        call.dotted.startswith("torch.") and _torch_doubts(call),
        call.of("pandas") and _pandas_doubts(call),
    ]
    if any(doubts):
        raise Unsupported(f"these arguments of {call.name} are not read")


def _torch_doubts(call: Call) -> bool:
    def is_tensor(value: Any) -> bool:
        return getattr(value, "library", "") == "torch"

    name, bound, keywords = call.name, call.bound, call.keywords.keys()
    operands = [is_tensor(bound[key]) for key in "ab" if key in bound]
    arrays = bound.get("arrays", ())
    doubts = [
        keywords
        & {"a", "b", "x", "y", "arrays", "columns", "library", "where", "shape"},  # the models' names
        keywords & {"axis", "keepdims", "ord"} and name == "norm" and "linalg" not in call.dotted,
        not all(operands) and not (any(operands) and ARITHMETIC.fullmatch(name)),
        not (isinstance(arrays, list | tuple) and all(is_tensor(getattr(a, "value", a)) for a in arrays)),
        "keepdims" in bound and "axis" not in bound and name in ("sum", "mean", "max", "min"),
        "dtype" in bound and "dtype" not in keywords and name != "finfo",
        TAKE_SEQUENCE.fullmatch(call.dotted) and not isinstance(call.args[1], list | tuple),
        name in ("max", "min", "squeeze") and not isinstance(bound.get("axis", 0), int | Array),
        name != "where" and len({is_tensor(bound[key]) for key in "xy" if bound.get(key) is not None}) > 1,
        name.endswith("vander") and not is_tensor(bound["x"]),
        getattr(bound.get("condition"), "dtype", "bool") != "bool",
    ]
    return any(doubts)


def _pandas_doubts(call: Call) -> bool:
    """NumPy hands some calls over to the method of the same name, which takes few of its arguments."""
    is_plain = len(call.args) == 1 and call.args[0].ndim == 1 and call.keywords.keys() <= {"ddof"}
    return bool(HAND_OVER.fullmatch(call.name)) and not is_plain and call.dotted != "pandas.Series.astype"


def as_numpy_gives(result: Any, call: Call) -> Any:
    if not isinstance(result, Array):
        return result
    if not result.ndim and any(
        a.is_mutable and np.shares_memory(a.store, result.store) for a in call.of("numpy")
    ):
        return replace(result, is_boxed=True)  # a view without axes is still an array
    tables = call.of("pandas")
    if not tables or GIVE_ARRAYS.fullmatch(call.name) or "linalg" in call.dotted:
        return result
    is_alike = {table.axes for table in tables} == {result.axes}
    if is_alike and result.ndim == 1 and installed.is_ufunc(call.dotted):
        return replace(result, library="pandas")
    if is_alike or (result.ndim and (installed.is_ufunc(call.dotted) or hasattr(np.ndarray, call.name))):
        raise Unsupported("it is not known what this gives for pandas; convert it with .to_numpy()")
    return result
