"""Correctly rounded least squares."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numeric.api.fit import fit
    from numeric.api.grouped import grouped
    from numeric.api.lstsq import lstsq
    from numeric.api.ols import ols
    from numeric.api.rolling import rolling
    from numeric.results.comparison import table
    from numeric.results.estimate import AliasedWarning
    from numeric.results.fit import Fit
    from numeric.streams.accumulator import Accumulator

__all__ = ["Accumulator", "AliasedWarning", "Fit", "fit", "grouped", "lstsq", "ols", "rolling", "table"]

# Imported on first use, so that `numeric --help` loads no compiler and `fit` loads no torch.
_HOMES = {
    "Accumulator": "numeric.streams.accumulator",
    "AliasedWarning": "numeric.results.estimate",
    "Fit": "numeric.results.fit",
    "fit": "numeric.api.fit",
    "grouped": "numeric.api.grouped",
    "lstsq": "numeric.api.lstsq",
    "ols": "numeric.api.ols",
    "rolling": "numeric.api.rolling",
    "table": "numeric.results.comparison",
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
