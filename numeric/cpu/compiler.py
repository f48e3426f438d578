"""Compile a function with Numba, and keep the result on disk for later processes."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import CPUDispatcher

# Kernels get addresses and never own an array, so they need no reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_SHARED_SOURCES = ("arithmetic.py", "layout.py", "solver.py", "generated/steps.py")


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function for Python to call. It releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # raised when no cache folder is writable
        dispatcher._cache = _Cache(function)
    return dispatcher


def routine(function: Callable[..., Any]) -> Any:
    """A compiled function for kernels to call. Called from Python, it would crash."""
    return _Routine(function, targetoptions={"nopython": True, "no_cpython_wrapper": True, **_OPTIONS})


class _Routine(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Otherwise each constant argument would compile another copy.
        return super().get_call_template([numba.types.unliteral(kind) for kind in arguments], keywords)


@functools.cache
def _fingerprint(folder: Path) -> bytes:
    paths = {*folder.glob("*.py"), *_PACKAGE.glob("cpu/*.py"), *(_PACKAGE / name for name in _SHARED_SOURCES)}
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).digest()


class _Cache(FunctionCache):
    """Numba's own cache watches only the file of the outer function, so it would outlive an upgrade."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._choose_file(sig, target_context.codegen())
        # The inherited method first imports all of Numba's library, which finished code does not need.
        with contextlib.suppress(OSError):
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        self._choose_file(sig, data.codegen)
        with contextlib.suppress(OSError):
            self._save_overload(sig, data)

    def _choose_file(self, sig: Any, codegen: Any) -> None:
        # One index per variant: processes that share an index can overwrite each other's code.
        variant = hashlib.sha256(repr(self._index_key(sig, codegen)).encode()).hexdigest()[:16]
        fingerprint = _fingerprint(Path(inspect.getfile(self._py_func)).parent)
        name = f"{self._impl.filename_base}-{variant}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, fingerprint)
