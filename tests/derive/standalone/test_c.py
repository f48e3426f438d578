import re
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from numeric.testing import exact_fit, make_dataset
from tests.derive.standalone import problems
from tests.derive.standalone.engines import STRICT, assert_fits, digits, text

OK, DEGENERATE, NOT_FINITE = range(3)


@pytest.mark.parametrize("options", [*problems.MODELS, *problems.RAW_SUMS], ids=problems.label)
def test_updates_and_merges_agree_with_exact_arithmetic(gcc, options):
    library = gcc(text("c", **options), problems.size(options), ["-O2"])

    @settings(max_examples=15)
    @given(problems.data_for(options), st.integers(0, 30))
    def check(data, cut):
        x, y = data
        exact = exact_fit(x, y, intercept=options.get("intercept", True))
        parts = library.state(x[:0], y[:0]), library.state(x[:cut], y[:cut]), library.state(x[cut:], y[cut:])
        for state in (library.state(x, y), library.merged(*parts)):
            status, params, predict = library.solve(state)
            assert status == OK
            assert_fits(params, exact, x, y, 1e-10)
            assert abs(predict(x[1]) - exact.predict(x)[1]) <= 1e-10 * np.abs(y).max()

    check()


def test_a_line_over_unix_seconds_keeps_11_digits(gcc):
    x, y = problems.unix_seconds()
    assert digits(gcc(text("c"), 2).fit(x, y), exact_fit(x, y).params) >= 11


def test_longley_keeps_10_digits(gcc, shared):
    x, y = problems.longley(shared)
    assert digits(gcc(text("c", predictors=6), 7).fit(x, y), exact_fit(x, y).params) >= 10


def test_a_cubic_in_years_merges_and_predicts(gcc):
    (x, y), library = problems.cubic_in_years(), gcc(text("c", degree=3), 4, ["-O2"])
    exact = exact_fit(x, y, degree=3)
    _, params, predict = library.solve(
        library.merged(library.state(x[20:], y[20:]), library.state(x[:20], y[:20]))
    )
    assert digits(params, exact.params) >= 10
    np.testing.assert_allclose(list(map(predict, x)), exact.predict(x), atol=1e-11)


@pytest.mark.parametrize("options", [{}, {"predictors": 2}, {"degree": 2}], ids=problems.label)
def test_float32_has_no_double_and_predicts_from_the_centre(gcc, options):
    source = text("c", dtype="float32", **options)
    assert "double" not in source
    library = gcc(source, problems.size(options), ["-O2", "-Wdouble-promotion", "-Wconversion", "-Wshadow"])
    x, y = make_dataset(100, options.get("predictors", 1), dtype="float32", offset=1e5)
    y = y - y.mean()
    status, _, predict = library.solve(library.state(x, y))
    assert status == OK
    exact = exact_fit(x, y, degree=options.get("degree", 1))
    np.testing.assert_allclose(list(map(predict, x)), exact.predict(x), atol=1e-4 * np.abs(y).max())


def test_float32_keeps_its_digits_over_more_rows_than_a_float_can_count(gcc):
    stream = """void stream(fit_state *state) {
        for (int i = 0; i < 20000000; i++) fit_update(state, (float)(i % 1000), (float)(i % 1000 * 3 + 700));
    }"""
    library = gcc(text("c", dtype="float32") + stream, 2, ["-O2"])
    library.functions.stream(state := library.state([], []))
    assert digits(library.solve(state)[1], np.array([700, 3])) >= 6


def test_degenerate_and_infinite_data_have_a_status(gcc):
    line, plane = gcc(text("c"), 2), gcc(text("c", predictors=3), 4)
    x, y = make_dataset(40, 3)

    def status(library, x, y):
        return library.solve(library.state(x, y))[0]

    assert status(line, [], []) == status(line, [1], [2]) == status(line, [0.1] * 40, y) == DEGENERATE
    assert status(plane, x[:3], y[:3]) == DEGENERATE
    assert status(plane, np.column_stack([x[:, :2], x[:, :2] @ [0.3, 0.7]]), y) == DEGENERATE
    assert status(line, [1, 2, np.nan], [1, 2, 3]) != OK
    assert status(line, [1, 2, 3], [1, np.inf, 3]) == status(plane, x, y * np.nan) == NOT_FINITE


def test_headers_with_two_prefixes_serve_two_source_files(gcc, tmp_path):
    for name in ("drift", "gain"):
        source = text("c", name=name, predictors=2, output=f"{name}.h")
        assert not re.search(r"\bfit_|\bFIT_", source)
        (tmp_path / f"{name}.h").write_text(source)
    includes = '#include "drift.h"\n#include "gain.h"\n#include "drift.h"\n'
    (tmp_path / "other.c").write_text(includes)
    (tmp_path / "main.c").write_text(
        includes
        + "int main(void) { drift_state s; drift_model m; drift_init(&s); return drift_solve(&s, &m); }\n"
    )
    subprocess.run(["gcc", *STRICT, "main.c", "other.c"], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "a.out").returncode == DEGENERATE
