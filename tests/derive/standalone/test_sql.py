import sqlite3

import numpy as np
import pytest
from hypothesis import given, settings

from derive.standalone import code
from numeric.testing import exact_fit, make_dataset
from tests.derive.standalone import problems
from tests.derive.standalone.engines import Database, assert_fits, digits, text

AWKWARD = ['a"; DROP TABLE data; --', "two\nlines\r */ 'é' %s ? $1 \\", "-x", "select", "n"]


@pytest.mark.parametrize("options", [*problems.MODELS, *problems.RAW_SUMS], ids=problems.label)
def test_queries_agree_with_exact_arithmetic(database, options):
    query = text("sql", dialect=database.dialect, **options)

    @settings(max_examples=4)
    @given(problems.data_for(options))
    def check(data):
        exact = exact_fit(*data, intercept=options.get("intercept", True))
        assert_fits(database.fit(query, *data), exact, *data, 1e-10)

    check()


def test_a_line_over_unix_seconds_keeps_11_digits(database):
    x, y = problems.unix_seconds()
    assert digits(database.fit(text("sql", dialect=database.dialect), x, y), exact_fit(x, y).params) >= 11


def test_longley_keeps_10_digits(database, shared):
    (x, y), query = problems.nist(shared, "Longley"), text("sql", predictors=6, dialect=database.dialect)
    assert digits(database.fit(query, x, y), exact_fit(x, y).params) >= 10


def test_a_cubic_in_years(database):
    (x, y), query = problems.cubic_in_years(), text("sql", degree=3, dialect=database.dialect)
    assert digits(database.fit(query, x, y), exact_fit(x, y, degree=3).params) >= 10


@pytest.mark.parametrize("form", [None, "summation", "normal"])
def test_integers_nulls_and_degenerate_groups(database, form):
    good = [(1, 1), (2, 2), (4, 2), (None, 50), (60, None)]
    groups = {
        "good": good,
        None: good,
        "flat": [(3, 1), (3, 2)],
        "one": [(1, 1)],
        "void": [(None, 1), (2, None)],
    }
    rows = [(key, *row) for key, members in groups.items() for row in members]
    database.load({"g": "TEXT", "x": "INTEGER", "y": "INTEGER"}, rows)
    got = {key: rest for key, *rest in database.rows(text("sql", form, by=("g",), dialect=database.dialect))}
    assert [got.pop("good"), got.pop(None)] == [pytest.approx([3, 1, 2 / 7])] * 2
    assert got == {"flat": [2, None, None], "one": [1, None, None], "void": [0, None, None]}


def test_rounding_error_does_not_pass_for_variation(database):
    x, y = make_dataset(30, 3)
    x[:, 2] = x[:, :2] @ [0.3, 0.7]
    assert database.fit(text("sql", predictors=3, dialect=database.dialect), x, y) is None
    line = text("sql", dialect=database.dialect)
    for value in (0.1, 1.7e9 + 0.1, 1e-7 / 3):
        assert database.fit(line, np.full(30, value), y) is None
    database.load({"x": "REAL", "y": "REAL"}, [])
    assert database.rows(line) == [(0, None, None)]


@pytest.mark.parametrize("table", ["sums", "source", 'odd "table"\n; --'])
def test_any_name_stays_a_name(database, table):
    x1, x2, y, *by = AWKWARD
    rows = [(a, b, 1 + 2 * a + 3 * b, 7, 8) for a, b in [(0, 0), (1, 0), (0, 1), (2, 5)]]
    database.load(dict.fromkeys(AWKWARD, "INTEGER"), rows, table)
    query = code(target="sql", dialect=database.dialect, table=table, x=[x1, x2], y=y, by=by)
    result = database.connection.execute(query)
    assert [column[0] for column in result.description] == [
        *by,
        "_n",
        "intercept",
        f"coef_{x1}",
        f"coef_{x2}",
    ]
    assert result.fetchall() == [pytest.approx((7, 8, 4, 1, 2, 3))]


def test_a_schema_is_named_apart_from_its_table(database):
    database.load({"x": "INTEGER", "y": "INTEGER"}, [(0, 1), (1, 3)], "a.b")
    schema = "public" if database.dialect == "postgres" else "main"
    query = code(target="sql", dialect=database.dialect, schema=schema, table="a.b")
    assert database.rows(query) == [(2, 1, 2)]


def test_sqlite_neither_reads_text_as_zero_nor_a_misspelt_column_as_text():
    database = Database("sqlite", sqlite3.connect(":memory:"))
    database.load({"x": "TEXT", "y": ""}, [("1", 3), ("2.50", "6"), ("", 9), (4, "n/a")])
    assert database.rows(text("sql", dialect="sqlite")) == [pytest.approx((2, 1, 2))]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.rows(text("sql", dialect="sqlite", by=("absent",)))
