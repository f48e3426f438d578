"""The registry's look-ups, with every library's table loaded."""

from derive.reader.libraries import (  # noqa: F401
    for_builtins,
    for_numpy,
    for_numpy_linalg,
    for_pandas,
    for_scipy,
    for_stdlib,
    for_torch,
    for_torch_linalg,
)
from derive.reader.libraries.registry import attribute, builtin, call, exported

__all__ = ["attribute", "builtin", "call", "exported"]
