"""Compile a function with Numba, and keep the result on disk for later processes."""

import contextlib
import functools
import glob
import hashlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite.binding import parse_assembly
from numba.core import compiler, types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from derive.atomic import atomic_write
from numeric.core.progress import announced

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILING = "Compiling a kernel, which later runs will reuse..."
_PACKAGE = Path(__file__).parents[2]
_KERNEL_SOURCES = ("generated/steps.py", "core/*.py", "solve/*.py", "backends/cpu/**/*.py")

if hasattr(os, "register_at_fork"):  # a child cannot use a compiler that another thread was in the middle of
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function for Python to call. It releases the GIL, and is kept on disk under its name."""
    # Kernels never own an array, so they need no reference counting.
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)(function)
    dispatcher._compiler.compile = announced(_COMPILING)(dispatcher._compiler.compile)
    # Before loading a kernel, Numba would search every installed package for extensions. Kernels use none.
    dispatcher._compilation_chain_init_hook = lambda: None
    with contextlib.suppress(RuntimeError):  # raised when no cache folder is writable
        dispatcher._cache = _Cache(function)
    return dispatcher


def is_on_disk(compiled: Any) -> bool:
    """Whether an earlier process has left some variant of this kernel."""
    return isinstance(compiled._cache, _Cache) and compiled._cache._cache_file.has_any()


def declare(function: Any, signature: Callable[..., Any]) -> None:
    """Tell Numba how `function` is typed: `signature(*types)` gives a signature, or None."""

    class Template(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return signature(*map(types.unliteral, arguments))

    infer_global(function, types.Function(Template))


def routine(function: Function, inline: bool = False) -> Function:
    """Let kernels call a function, with positional arguments.

    A nested `njit` function is optimised and assembled at every level of the call tree. This one is only
    translated, and optimised once inside each kernel, which halves the time of the first call.
    """

    @functools.cache
    def translated(*arguments: Any) -> Any:
        flags, target = compiler.Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.forceinline = "numpy", inline
        library = _LinkedOnly(target.codegen(), function.__name__)
        with ConfigStack().enter(flags):
            return compiler.compile_extra(
                cpu_target.typing_context, target, function, arguments, None, flags, {}, library, _Pipeline
            )

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = translated(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, result.signature, arguments)

    declare(function, lambda *arguments: translated(*arguments).signature)
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


def inlined(function: Function) -> Function:
    """A routine that is copied into each caller, where constant arguments simplify it."""
    return routine(function, inline=True)


class _Pipeline(compiler.CompilerBase):
    """Numba's passes, less those for closures, array expressions and literal loops, which routines lack."""

    UNUSED = (
        "InlineClosure",
        "InlineInlinables",
        "InlineOverloads",
        "Literal",
        "MakeFunction",
        "NopythonRewrites",
    )

    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [step for step in manager.passes if not step[0].__name__.startswith(self.UNUSED)]
        manager.finalize()
        return [manager]


class _LinkedOnly(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _fingerprint() -> bytes:
    paths = sorted(path for pattern in _KERNEL_SOURCES for path in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths)) + numba.__version__.encode()).digest()


class _Cache(FunctionCache):
    """Numba's own cache watches only the file of the outer function, and trusts whatever it finds on disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(Path(self._cache_path, self._impl.filename_base))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The inherited method first imports all of Numba's library, which finished code does not need.
        return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Numba would add a pickle of the closure, which differs with the way that a process was started.
        return sig, codegen.magic_tuple()

    def save_overload(self, sig: Any, data: Any) -> None:
        # Beside the machine code Numba keeps the source for LLVM, which is slow to read back and only
        # serves compiled callers. All that it needs of that here is the name of the entry point.
        data.library._shared_module = parse_assembly(
            f'@"{data.fndesc.llvm_cpython_wrapper_name}" = global i8 0'
        )
        with contextlib.suppress(OSError):
            self._save_overload(sig, data)


class _CheckedFiles:
    """One file for each variant of a kernel. One that is damaged or outdated fails its checksum."""

    def __init__(self, stem: Path) -> None:
        self.stem = stem

    def load(self, key: Any) -> Any:
        content = self._read(self._path(key))
        return pickle.loads(content) if content else None

    def has_any(self) -> bool:
        return any(map(self._read, self.stem.parent.glob(f"{glob.escape(self.stem.name)}-*.nbc")))

    def _read(self, path: Path) -> bytes | None:
        try:
            checksum, _, content = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        return content if checksum == self._checksum(content) else None

    def save(self, key: Any, compiled: Any) -> None:
        content = dumps(compiled)
        with atomic_write(self._path(key)) as file:
            file.write(self._checksum(content) + b"\n" + content)

    def _path(self, key: Any) -> Path:
        return Path(f"{self.stem}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(_fingerprint() + content).hexdigest().encode()
