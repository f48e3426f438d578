"""Each model against the library itself, on exact numbers and on symbols."""

import ast
import re
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch

from derive import algebra
from derive.algebra.exact import Evaluator, Undefined
from derive.reader.arrays import blocks
from derive.reader.arrays.array import Array
from derive.reader.arrays.shapes import from_items
from derive.reader.arrays.values import resolved
from derive.reader.entries.cells import expression, indices, positions
from derive.reader.errors import Unsupported
from derive.reader.libraries import common, registry
from derive.reader.libraries.entrywise import OF_MODELS
from derive.reader.python import source
from derive.reader.run import Run

DATA = {
    "x": [1.5, 2.0, 4.0, 7.25, 3.0],
    "y": [2.0, -1.5, 2.75, 0.5, -4.0],
    "X": [[1.0, 2.0], [-3.0, 0.5], [2.0, 5.0], [4.0, -1.0], [0.5, 3.0]],
}
SYMBOLS = {"x": algebra.column("x"), "y": algebra.column("y"), "X": algebra.matrix("X", "n", "p")}
PROGRAM = """
import collections, copy, functools, itertools, math, operator, statistics, sys, typing
import numpy as np, pandas, scipy.linalg, scipy.stats, torch
lib = torch if {library!r} == "torch" else np
def use(x, y, X):
    if not isinstance(X, list):
        G = X.T @ X
        M = X.T @ (X * x[:, None]) @ G / 1024
    return {call}
"""
SECTIONS = re.findall(
    r"^\[([a-z ]+)\]\n((?:.+\n)+)", Path(__file__).with_name("calls.txt").read_text("utf-8"), re.M
)
CASES = [
    (library, call)
    for libraries, calls in SECTIONS
    for library in libraries.split()
    for call in re.split(r"; |\n", calls.strip())
]
# Decorators are covered by the corpus; the others need a GPU or Python 3.12, give text, or exit.
NOT_CALLED = {
    *("torch.compile", "torch.jit.script", "numba.njit", "numba.jit", "functools.wraps"),
    *("builtins.staticmethod", "builtins.classmethod", "builtins.property", "builtins.str", "builtins.repr"),
    *("builtins.format", "builtins.print", "abc.abstractmethod"),
    *("sys.exit", "builtins.exit", "builtins.quit"),
    *("torch.cuda.is_available", "torch array.cuda", "math.sumprod", "dataclasses.dataclass"),
}  # fmt: skip


def really(library, call):
    namespace = {}
    exec(PROGRAM.format(library=library, call=call), namespace)
    make = {"numpy": np.array, "torch": lambda v: torch.tensor(v, dtype=torch.float64)}.get(library)
    with warnings.catch_warnings(action="ignore"):
        return namespace["use"](*((make(v) if make else np.array(v).tolist()) for v in DATA.values()))


def modelled(library, call, arrays):
    for array in arrays:
        array.library = library.replace("list", "numpy")
    use = source.load(ast.parse(PROGRAM.format(library=library, call=call))).names["use"]
    result = use(*(map(common.to_list, arrays) if library == "list" else arrays))
    return tuple(map(resolved, result)) if isinstance(result, tuple) else result


def exact_arrays():
    grids = [np.frompyfunc(Fraction, 1, 1)(np.array(values)) for values in DATA.values()]
    return [Array(grid, tuple((1,) * size for size in grid.shape)) for grid in grids]


def on_the_data(array, evaluator):
    """A symbolic array's values, block by block."""
    result = np.empty([evaluator.length(axis) for axis in array.axes])
    for place, cell in np.ndenumerate(array.cells):
        free = indices(cell)
        values = evaluator(expression(cell, *free)).astype(float)
        lengths = {index.label: evaluator.sizes[index.size] for index in free}
        edges = [
            [evaluator.length(axis[:k]), evaluator.length(axis[: k + 1])]
            for axis, k in zip(array.axes, place, strict=True)
        ]
        result[tuple(slice(*edge) for edge in edges)] = values.reshape(
            [lengths.get(k, 1) for k in range(-array.ndim, 0)]
        )
    return result


def assert_same(real, model, numbers):
    if isinstance(real, tuple) and isinstance(model, tuple) and len(real) == len(model):
        for real_part, model_part in zip(real, model, strict=True):
            assert_same(real_part, model_part, numbers)
    elif isinstance(real, list) and len({np.shape(item) for item in real}) > 1:
        assert_same(tuple(real), tuple(model), numbers)
    else:
        got, expected = (
            numbers(from_items(model)),
            np.array(real.tolist() if hasattr(real, "tolist") else real),
        )
        assert got.shape == expected.shape
        np.testing.assert_allclose(got, expected.astype(float), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("library", "call"), CASES)
def test_a_model_agrees_with_its_library(library, call):
    real = really(library, call)
    with Run():
        assert_same(real, modelled(library, call, exact_arrays()), lambda array: array.cells.astype(float))

    data = {SYMBOLS[name]: values for name, values in DATA.items()} | {positions("n"): list(range(5))}
    data |= {
        algebra.column(f"unit_{size}[{k}]", size): np.eye(length, dtype=int)[k].tolist()
        for size, length in (("n", 5), ("p", 2))
        for k in (0, 1, -1)
    }
    with Run() as run:
        x, y, X = (
            blocks.from_column(SYMBOLS["x"]),
            blocks.from_column(SYMBOLS["y"]),
            blocks.from_matrix(SYMBOLS["X"]),
        )
        try:
            model = modelled(library, call, [x, y, X])
            # Unknown functions and branches have no one value, and the signs of factors are left open.
            if not (
                run.unknowns
                or run.forks
                or run.assumptions
                or any(word in call for word in ("qr", "unique", "set(", "svd(X)[0]"))
            ):
                assert_same(real, model, lambda array: on_the_data(array, Evaluator(data)))
        except (Unsupported, Undefined):
            pass  # for general sizes a call may be refused, or be read under a condition that these data fail


def test_every_model_is_compared(monkeypatch):
    tables = {"": registry.FUNCTIONS}
    for group in (registry.METHODS, registry.PROPERTIES):
        tables |= {
            f"{kind} {'array' if group is registry.METHODS else 'property'}.": table
            for kind, table in group.items()
        }
    unused = {prefix + name for prefix, table in tables.items() for name in table}

    def recording(name, model):
        return lambda *args, **keywords: unused.discard(name) or model(*args, **keywords)

    for prefix, table in tables.items():
        for name, model in list(table.items()):
            monkeypatch.setitem(table, name, recording(prefix + name, model))
    for library, call in CASES:
        with Run():
            modelled(library, call, exact_arrays())
    # The functions of users' models are compared in test_check_model.py.
    assert {name for name in unused if name.rpartition(".")[2] not in OF_MODELS} == NOT_CALLED
