"""The named forms in C, Rust and JavaScript, compiled and run."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from numeric.testing import exact_fit, make_dataset
from tests.derive.standalone import problems
from tests.derive.standalone.drivers import DEGENERATE, MERGE, NOT_FINITE, OK, Solver, rows
from tests.derive.standalone.engines import assert_fits, digits

WELFORD = [{"form": "welford"}, {"form": "welford", "predictors": 3}]
CASES = [
    *(("gcc -O2", options) for options in (*WELFORD, *problems.RAW_SUMS)),
    ("gcc -O2", {"form": "normal", "intercept": False}),
    *((build, options) for build in ("rustc", "node") for options in (WELFORD[1], problems.RAW_SUMS[0])),
]


@pytest.mark.parametrize("build, options", CASES, ids=str)
def test_updates_and_merges_agree_with_exact_arithmetic(build, options):
    compiled = Solver(build, **options)

    @settings(max_examples=10)
    @given(problems.data_for(options), st.integers(0, 30))
    def check(data, cut):
        x, y = data
        exact = exact_fit(x, y, intercept=options.get("intercept", True))
        for script in ([rows(x, y)], [MERGE, rows(x[:cut], y[:cut]), MERGE, rows(x[cut:], y[cut:])]):
            fit = compiled.run(*script, point=x[1])
            assert fit.status == OK
            assert_fits(fit.params, exact, x, y, 1e-10)
            assert abs(fit.prediction - exact.predict(x)[1]) <= 1e-10 * np.abs(y).max()

    check()


def test_welford_merges_a_cubic_in_years():
    x, y = problems.cubic_in_years()
    fit = Solver("gcc", form="welford", degree=3).run(rows(x[20:], y[20:]), MERGE, rows(x[:20], y[:20]))
    assert digits(fit.params, exact_fit(x, y, degree=3).params) >= 10


def test_welford_in_float32_keeps_its_digits_over_millions_of_rows():
    x = np.arange(3_000_000) % 1000
    fit = Solver("gcc -O2", form="welford", dtype="float32").fit(x, 3 * x + 700)
    assert digits(fit.params, np.array([700, 3])) >= 6


@pytest.mark.parametrize("form", ["summation", "normal"])
def test_a_long_constant_column_is_declined(form):
    compiled, y = Solver("gcc -O2", form=form), np.arange(10**6) % 7
    assert {compiled.fit(np.full(len(y), x), y).status for x in (0.3, 0.37, 1.7e9 + 0.1)} == {DEGENERATE}
    assert compiled.fit(1000.0 + y, y).status == OK


def test_degenerate_and_infinite_data_have_a_status():
    plane, (x, y) = Solver("gcc", **WELFORD[1]), make_dataset(40, 3)
    assert plane.fit(x[:3], y[:3]).status == DEGENERATE
    assert plane.fit(np.column_stack([x[:, :2], x[:, :2] @ [0.3, 0.7]]), y).status == DEGENERATE
    assert plane.fit(x, y * np.nan).status == NOT_FINITE
