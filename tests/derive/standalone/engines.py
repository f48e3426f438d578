"""Runs generated text for real: C through gcc and ctypes, SQL in its engine, Python as a module."""

import ctypes
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from derive.codegen.request import Request
from derive.codegen.sql import quote
from derive.codegen.standalone import render

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]


def text(target, form=None, **options):
    """Generated text, without the time that verifying it takes."""
    return render(Request(target, form, **options))


def python_fit(source):
    exec(compile(source, "generated.py", "exec"), namespace := {})
    return namespace["fit"]


class CLibrary:
    def __init__(self, source, params, flags=("-O0",)):
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "fit.so")
            command = ["gcc", *STRICT, *flags, "-shared", "-fPIC", "-o", library, "-x", "c", "-"]
            subprocess.run(command, input=source.encode(), check=True)
            self.functions = ctypes.CDLL(str(library))
        self.params, self.takes_array = params, bool(re.search(r"_update\(.*\[", source))
        self.real = ctypes.c_float if "float params" in source else ctypes.c_double
        self.functions.fit_predict.restype = self.real

    def _x(self, row):
        row = np.atleast_1d(row)
        return (self.real * len(row))(*row) if self.takes_array else self.real(row[0])

    def state(self, x, y):
        state = (ctypes.c_double * 500)(*[np.nan] * 500)
        self.functions.fit_init(state)
        for row, target in zip(x, y, strict=True):
            self.functions.fit_update(state, self._x(row), self.real(target))
        return state

    def merged(self, *states):
        for other in states[1:]:
            self.functions.fit_merge(states[0], other)
        return states[0]

    def solve(self, state):
        """The status, the parameters, and a function that predicts."""
        model = (self.real * 100)()
        status = self.functions.fit_solve(state, model)
        return (
            status,
            np.array(model[: self.params]),
            lambda row: self.functions.fit_predict(model, self._x(row)),
        )

    def fit(self, x, y):
        status, params, _ = self.solve(self.state(x, y))
        return None if status else params


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, columns, rows, table="data"):
        """`columns` maps names to types. Values are sent as literals, which all three engines read alike."""
        listed = ", ".join(f"{quote(name)} {kind}" for name, kind in columns.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {quote(table)}")
        self.connection.execute(f"CREATE TABLE {quote(table)} ({listed})")
        if values := ", ".join(f"({', '.join(map(_literal, row))})" for row in rows):
            self.connection.execute(f"INSERT INTO {quote(table)} VALUES {values}")

    def rows(self, query):
        return [tuple(row) for row in self.connection.execute(query).fetchall()]

    def fit(self, query, x, y):
        x = np.reshape(x, (len(y), -1))
        names = [*Request("sql", predictors=x.shape[1]).x_columns, "y"]
        self.load(dict.fromkeys(names, "DOUBLE PRECISION"), np.column_stack([x, y]).tolist())
        ((n, *params),) = self.rows(query)
        assert n == len(y)
        return None if params[0] is None else np.array(params)


def _literal(value):
    return "NULL" if value is None else f"{value:.17e}" if isinstance(value, float) else repr(value)


def digits(got, exact):
    """The fewest correct digits of any parameter."""
    return -np.log10(np.max(np.abs((np.asarray(got) - exact) / exact)) + 1e-17)


def assert_fits(got, exact, x, y, tolerance):
    """Each parameter's error is measured by how far it moves the fit, since a parameter may be near 0."""
    reach = np.abs(exact.predict(x)).max() + np.abs(y).max()
    columns = np.abs(np.reshape(x, (len(y), -1))).max(axis=0)
    sizes = np.concatenate([[1.0] * (len(exact.params) - len(columns)), columns])
    assert (np.abs(got - exact.params) * sizes).max() <= tolerance * max(
        reach, np.abs(exact.params * sizes).max()
    )
