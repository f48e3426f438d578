"""Runs generated text for real: C through gcc and ctypes, SQL in its engine, Python as a module."""

import numpy as np

from derive.codegen.request import Request
from derive.codegen.sql import quote
from derive.standalone import render


def text(target, form=None, **options):
    """Generated text, without the time that verifying it takes."""
    return render(Request(target, form, **options))


def python_fit(source):
    exec(compile(source, "generated.py", "exec"), namespace := {})
    return namespace["fit"]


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
