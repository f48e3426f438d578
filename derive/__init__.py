"""Least-squares formulas: derived, proved for every size, and turned into code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.reader.check import check
    from derive.reader.verify import verify
    from derive.solution import solve
    from derive.standalone import code

__all__ = ["check", "code", "solve", "verify"]

# Imported on first use, so that the checker and `derive --help` load no SymPy.
_HOMES = {
    "check": "derive.reader.check",
    "code": "derive.standalone",
    "solve": "derive.solution",
    "verify": "derive.reader.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'derive' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
