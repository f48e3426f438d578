"""The registry's look-ups, with every library's table loaded."""

from derive.reader.libraries import for_numpy, for_pandas, for_scipy, for_torch, standard  # noqa: F401
from derive.reader.libraries.registry import attribute, builtin, call, exported, is_inert

__all__ = ["attribute", "builtin", "call", "exported", "is_inert"]
