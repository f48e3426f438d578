"""Correctly rounded least squares."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numeric.fitting import fit
    from numeric.result import AliasedWarning, Fit
    from numeric.streams.accumulator import Accumulator
    from numeric.tensors.lstsq import lstsq
    from numeric.windows.grouped import grouped
    from numeric.windows.rolling import rolling

__all__ = ["Accumulator", "AliasedWarning", "Fit", "fit", "grouped", "lstsq", "rolling"]

# Imported on first use, so that `numeric --help` loads no compiler and `fit` loads no torch.
_HOMES = {
    "Accumulator": "numeric.streams.accumulator",
    "AliasedWarning": "numeric.result",
    "Fit": "numeric.result",
    "fit": "numeric.fitting",
    "grouped": "numeric.windows.grouped",
    "lstsq": "numeric.tensors.lstsq",
    "rolling": "numeric.windows.rolling",
}


def __getattr__(name: str) -> Any:
    if name in ("sklearn", "testing"):
        return import_module(f"numeric.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'numeric' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
