"""Calls of everything in the reader's tables, with arguments that fit and that do not."""

import ast
import contextlib
import functools
import io
import warnings
from fractions import Fraction

import numpy as np
import pandas
import torch

from derive.reader.arrays.array import Array
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries import common, registry
from derive.reader.python import source
from derive.reader.python.objects import Scope
from derive.reader.python.statements import execute
from derive.reader.run import Run

IMPORTS = """import collections, copy, functools, itertools, math, operator, statistics
import numpy, pandas, scipy.linalg, scipy.stats, torch
"""
PACKAGES = {
    "numpy": ("numpy", "scipy", "builtins", "math", "statistics", "copy"),
    "pandas": ("numpy", "scipy", "pandas", "builtins", "statistics", "copy"),
    "torch": ("torch", "builtins", "math", "copy"),
    "list": ("numpy", "builtins", "math", "statistics", "copy"),
}
# These need a device, compile something, exit, or give memory that was never set.
NOT_RUN = (
    "cuda",
    "compile",
    "jit",
    "empty",
    "no_grad",
    "inference_mode",
    "property",
    "method",
    "exit",
    "quit",
)
# What follows the first argument. {0} is the array library.
ARGUMENTS = (
    *("", "y", "0", "-1", "1", "2", "0.5", "None", "True", "(0,)", "(-1, 1)", "0, 1", "0, 0", "y, 1", "y, y"),
    *("{0}.float32", "{0}.float64", "float", "dtype={0}.float32", "dtype={0}.float64", "dtype=int", "'cpu'"),
    *("axis=0", "axis=-1", "dim=0", "keepdims=True", "axis=0, keepdims=True", "dim=-1, keepdim=True"),
    *("ddof=1", "correction=0", "copy=False", "out=y", "y, out=y", "y.sum()", "[1, 2]"),
)


VECTOR, OTHER = [1.5, 2.25, 4.0], [2.0, -1.5, 2.75]
OPERANDS = {
    "vector": VECTOR,
    "column": [[v] for v in VECTOR],
    "matrix": [[4, 1, 0], [1, 3, 0], [0, 0, 9]],
    "number": 2.25,
    "plain number": 6.25,
}


@functools.cache
def module():
    with Run():
        return source.load(ast.parse(IMPORTS))


def model_array(values, library, dtype):
    cells = np.array(np.frompyfunc(Fraction, 1, 1)(np.array(values, dtype=float)), dtype=object)
    array = Array(cells, tuple((1,) * size for size in cells.shape), dtype, library.replace("list", "numpy"))
    array.is_boxed = library == "numpy" and not cells.ndim
    return common.to_list(array) if library == "list" else array


def modelled(library, template, operand, dtype):
    """What the reader makes of a call, and its arguments afterwards; or None if it refuses the call."""
    with Run(tries=1):  # as inside `try`, where it matters most what raises
        execute(ast.parse(f"def use(x, y): return {template.format(x='x')}").body, scope := Scope(module()))
        first = model_array(OPERANDS[operand], "list" if "plain" in operand else library, dtype)
        arguments = [first, model_array(OTHER, library, dtype)]
        try:
            return scope.names["use"](*arguments), arguments
        except Raised as error:
            return error, arguments
        except Unsupported:
            return None


@functools.cache
def templates(library):
    """Texts with {x} for the first argument."""
    module = "torch" if library == "torch" else "numpy"
    functions = [name for name in registry.FUNCTIONS if name.partition(".")[0] in PACKAGES[library]]
    heads = [name.removeprefix("builtins.") + "({x}, " for name in functions]
    heads += [f"{{x}}.{name}(" for name in registry.METHODS[library]]
    calls = [f"{head}{more.format(module)})" for head in heads for more in ARGUMENTS]
    calls += [f"{{x}}.{name}" for name in registry.PROPERTIES[library]]
    calls += [
        f"{{x}}[{key}]" for key in (":", "...", "None", ":, None", "0", "-1", "::1", "::-1", "y == y", "1:")
    ]
    calls += [
        f"({text})" for text in ("+{x}", "-{x}", "{x} * 1", "{x} + 0.0", "{x} @ y", "{x} ** 1", "[1.0] * {x}")
    ]
    calls += [
        "f'{{{x}:.2f}}'",
        "f'{{{x}!r:>9}}'",
        "'%f' % {x}",
        "'%s %s' % ({x},)",
        "'' + {x}",
        "' '.join({x})",
    ]
    return [call for call in calls if not any(word in call for word in NOT_RUN)]


def real_array(values, library, dtype="float64"):
    array = np.array(values, dtype=dtype)
    return {"numpy": np.asarray, "torch": torch.tensor, "list": np.ndarray.tolist, "pandas": _table}[library](
        array
    )


def _table(array):
    return pandas.Series(array) if array.ndim == 1 else pandas.DataFrame(array) if array.ndim else array[()]


@functools.cache
def _modules():
    exec(IMPORTS, namespace := {})
    return namespace


def really(function, *args):
    """What a function returns, or the exception that it raises."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        try:
            return function(*args)
        except Exception as error:
            return error


def real_function(text):
    """The last function that the text defines."""
    tree = ast.parse(text)
    exec(compile(tree, "<generated>", "exec"), namespace := dict(_modules()))
    return namespace[tree.body[-1].name]
