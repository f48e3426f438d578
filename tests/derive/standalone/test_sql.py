import sqlite3

import numpy as np
import pytest
from hypothesis import given, settings

from derive.codegen.request import Request
from derive.reader.verify import verify_text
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


def test_a_second_pass_wins_back_the_digits_that_elimination_loses(database):
    x, y = problems.nearly_collinear()
    query = text("sql", predictors=2, dialect=database.dialect)
    assert digits(database.fit(query, x, y), exact_fit(x, y).params) >= 10


def test_wampler_keeps_8_digits(database, shared):
    (x, y), query = problems.nist(shared, "Wampler1"), text("sql", degree=5, dialect=database.dialect)
    assert digits(database.fit(query, x, y), exact_fit(x, y, degree=5).params) >= 8.5


@pytest.mark.parametrize(
    "options", [{}, {"predictors": 3}, {"degree": 3}, {"degree": 2, "intercept": False}], ids=problems.label
)
def test_weights_r2_and_standard_errors(database, options):
    x, y = make_dataset(24, options.get("predictors", 1), offset=5)
    weights, request = np.arange(24.0) % 4, Request("sql", weights=True, **options)
    table = np.column_stack([x, y, weights]).tolist()
    rows = [(key, *row) for key in (1, None, 3) for row in table] + [(3, *table[0][:-1], -1.0)]
    rows += [(4, *row[:-1], 1.0) for row in table[: request.model.params]] + [(1, *table[0][:-1], None)]
    database.load({"g": "INTEGER"} | dict.fromkeys(request.columns, "DOUBLE PRECISION"), rows)
    query = code(target="sql", dialect=database.dialect, by="g", weights=True, stderr=True, **options)
    got, count = {key: rest for key, *rest in database.rows(query)}, request.model.params
    exact = exact_fit(x, y, weights=weights, degree=request.degree, intercept=request.intercept)
    assert [got[1], got[None]] == [pytest.approx([18, *exact.params, exact.r2, *exact.stderr], rel=1e-9)] * 2
    assert got[3] == [19, *[None] * (2 * count + 1)]
    assert None not in got[4][: count + 2] and got[4][count + 2 :] == [None] * count


@pytest.mark.parametrize(
    "options",
    [{}, {"form": "summation"}, {"intercept": False}, {"degree": 4}, {"predictors": 2, "stderr": True}],
    ids=problems.label,
)
def test_one_extreme_group_does_not_end_the_query_in_postgres(postgres, options):
    database, request = Database("postgres", postgres), Request("sql", **options)
    x, y = make_dataset(12, options.get("predictors", 1))
    x[0], y[1] = 1e-200, 1e-300  # tiny values among ordinary ones do no harm
    scales = [(1, 1), (1e160, 1), (1e-170, 1), (1, 1e160), (1, 1e-170), (1e300, 1e-300)]
    rows = [(k, *row) for k, (a, b) in enumerate(scales) for row in np.column_stack([a * x, b * y]).tolist()]
    database.load({"g": "INTEGER"} | dict.fromkeys(request.columns, "DOUBLE PRECISION"), rows)
    good, *others = database.rows(code(target="sql", dialect="postgres", by="g", **options))
    exact = exact_fit(x, y, degree=request.degree, intercept=request.intercept).params
    assert good[2 : 2 + len(exact)] == pytest.approx(exact, rel=1e-9)
    assert [set(row[1:]) for row in others] == [{12, None}] * 5


@pytest.mark.parametrize(
    "options, columns",
    [
        ({"form": "summation"}, "0.3::DOUBLE AS x"),
        ({"predictors": 2}, "i % 2 * 1.3::DOUBLE AS x1, i % 2 * 1.1::DOUBLE AS x2"),
    ],
    ids=["constant", "dependent"],
)
def test_the_rounding_of_a_million_terms_does_not_pass_for_data(options, columns):
    connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    connection.execute(f"CREATE TABLE data AS SELECT {columns}, i % 7 AS y FROM range(1000000) AS t(i)")
    n, *params = connection.execute(text("sql", **options)).fetchone()
    assert (n, set(params)) == (10**6, {None})


def test_duckdb_fits_nearly_equal_columns_over_many_rows():
    """Two times within a year, about a minute apart."""
    connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    columns = "1.7e9 + i * 150 AS x1, x1 + i * 7919 % 181 AS x2, 3 * x2 - 2 * x1 + 5 AS y"
    connection.execute(f"CREATE TABLE data AS SELECT {columns} FROM range(200000) AS t(i)")
    *_, first, second = connection.execute(text("sql", predictors=2)).fetchone()
    assert (first, second) == pytest.approx((-2, 3), rel=1e-9)


def test_only_duckdb_has_a_compensated_sum():
    source = text("sql", predictors=2, dialect="postgres")
    assert verify_text(source.replace("SUM(x1 * y)", "FSUM(x1 * y)"), "sql").status == "unsupported"
