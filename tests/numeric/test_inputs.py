import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

import numeric
from numeric.testing import exact_fit, make_dataset
from tests.numeric.agreement import assert_exact

X, Y = make_dataset(21, 3, offset=4.0, scale=9.0, seed=7)
EXPECTED = exact_fit(X, Y).params
NANOSECONDS = 1_760_000_000_000_000_003 + 90 * np.arange(21) ** 2


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda array: array[::-1].copy()[::-1],
        lambda array: np.repeat(array, 2, axis=0)[::2],
        lambda array: array.astype(">f8"),
        lambda array: array.astype(object),
        unaligned,
        np.ndarray.tolist,
        np.ma.array,
        torch.from_numpy,
        pd.DataFrame,
        lambda array: pd.DataFrame(array, dtype="Float64"),
        lambda array: pd.DataFrame(array, dtype="float64[pyarrow]"),
        pl.DataFrame,
    ],
)
def test_containers_and_strides(convert):
    x, y = X.copy(), Y.copy()
    fit = numeric.fit(convert(x), convert(y))
    np.testing.assert_array_equal(x, X)
    np.testing.assert_array_equal(y, Y)
    x[:], y[:] = 0, 0
    np.testing.assert_array_equal(fit.params, EXPECTED)
    np.testing.assert_allclose(fit.predict(X), exact_fit(X, Y).predict(X), rtol=1e-15)


@pytest.mark.parametrize(
    "dtype",
    [
        "f2",
        "f4",
        "i1",
        "u1",
        "i2",
        "u2",
        "i4",
        "u4",
        "i8",
        "u8",
        "?",
        "m8[ms]",
        "M8[ns]",
        "M8[D]",
        "M8[M]",
        "M8[10s]",
    ],
)
def test_every_dtype_is_taken_as_stored(dtype):
    random = np.random.default_rng(8)
    if np.dtype(dtype).kind in "iu":
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (21, 3), dtype)
    else:
        values = (X > 36) if dtype == "?" else (X if dtype[0] == "f" else X.astype(int)).astype(dtype)
    for x in (values[:, :2], np.asfortranarray(values[:, :2])):
        assert_exact(numeric.fit(x, values[:, 2]), x, values[:, 2])


def test_bfloat16():
    x, y = torch.from_numpy(X - 36).bfloat16(), torch.from_numpy(Y).bfloat16()
    assert_exact(numeric.fit(x, y), x, y)


@pytest.mark.parametrize("degree", [1, 3])
def test_times_are_seconds_whatever_holds_them(degree):
    seconds = 1_760_000_000 + 3600 * np.arange(21)
    exact = exact_fit(seconds, Y, degree=degree)
    times = seconds.astype("M8[s]")
    local = pd.Series(times).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    holders = [times.astype("M8[ns]"), times.tolist(), pd.DatetimeIndex(times), local, local.tolist()]
    holders += [local.astype("timestamp[ms, tz=UTC][pyarrow]"), pl.from_pandas(local)]
    holders += [[moment.to_pydatetime() for moment in local]]
    for x in holders:
        fit = numeric.fit(x, Y, degree=degree)
        np.testing.assert_array_equal(fit.params, exact.params)
        new = local.dt.as_unit("us") if getattr(x[0], "tzinfo", None) else times.astype("M8[us]")
        np.testing.assert_allclose(fit.predict(new), exact.predict(seconds), rtol=1e-14)


def test_dates():
    dates = [datetime.date(2020, 1, day) for day in range(1, 22)]
    expected = exact_fit(np.array(dates, "M8[D]"), Y).params
    for x in (dates, pl.Series(dates), pd.Series(dates), pd.Series(dates, dtype="date32[pyarrow]")):
        np.testing.assert_array_equal(numeric.fit(x, Y).params, expected)


def test_large_integers_survive_beside_floats_and_gaps():
    frame = pd.DataFrame({"t": NANOSECONDS, "z": X[:, 0]})
    rows = [list(row) for row in zip(NANOSECONDS.tolist(), X[:, 0].tolist(), strict=True)]
    for x in (frame, pl.from_pandas(frame), rows):
        np.testing.assert_array_equal(numeric.fit(x, Y).params, exact_fit(frame, Y).params)
    gapped = [None, *NANOSECONDS[1:].tolist()]
    masked = np.ma.array(NANOSECONDS, mask=np.arange(21) == 0)
    for x in (gapped, pd.Series(gapped, dtype="Int64"), pl.Series(gapped), masked):
        assert_exact(numeric.fit(x, Y, missing="drop"), NANOSECONDS[1:], Y[1:])


def test_names():
    frame = pl.DataFrame(X, schema=["a", "b", "c"])
    fit = numeric.fit(frame, Y)
    assert fit.names == ["intercept", "a", "b", "c"]
    np.testing.assert_array_equal(fit.predict(frame.select("c", "a", "b", d=pl.lit("text"))), fit.predict(X))
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        fit.predict(frame.drop("b"))
    assert numeric.fit(frame["a"], Y, degree=2, intercept=False).names == ["a", "a^2"]


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("x", "y", "options", "error", "message"),
    [
        (X, Y[1:], {}, ValueError, r"21 rows, but y has shape \(20,\)"),
        (X, X, {}, ValueError, "transpose"),
        (np.ones((2, 21, 1)), np.ones((3, 21)), {}, ValueError, "do not broadcast"),
        ([], [], {}, ValueError, "no rows"),
        (1.0, 2.0, {}, ValueError, "single number"),
        ([[1, 2], [3]], [1, 2], {}, ValueError, "ragged"),
        (changed(X, (5, 2), np.nan), Y, {}, ValueError, "x is missing .* row 5, column 2"),
        (X, changed(Y, 20, -np.inf), {"missing": "drop"}, ValueError, "y is infinite .* row 20"),
        (changed(X, (5, [0, 1]), [np.nan, np.inf]), Y, {"missing": "drop"}, ValueError, "row 5, column 1"),
        (X, np.stack((Y, changed(Y, 3, np.nan))), {}, ValueError, "row 3 of batch member 1"),
        (pl.DataFrame({"a": [1, None, 3]}), [1, 2, 3], {}, ValueError, "row 1, column 'a'"),
        (np.array(["2020", "NaT"], "M8[s]"), [1, 2], {}, ValueError, "missing .* row 1"),
        (X, Y, {"weights": changed(Y * 0, 4, -1)}, ValueError, "negative .* row 4"),
        (X, Y, {"weights": Y * 0}, ValueError, "No row is usable"),
        (["1", "2"], [1, 2], {}, TypeError, "text"),
        (pd.DataFrame({"a": ["u", "v"]}), [1, 2], {}, TypeError, "Column 'a' of x holds text"),
        (pl.DataFrame({"a": ["u", "v"]}), [1, 2], {}, TypeError, "Column 'a' of x holds text"),
        (pd.Series([1, 2], dtype="category"), [1, 2], {}, TypeError, "categorical"),
        (X + 0j, Y, {}, TypeError, "complex"),
        ([2**70 + 1, 1], [1, 2], {}, ValueError, "neither int64 nor float64"),
        (pl.DataFrame(X).lazy(), Y, {}, TypeError, "collect"),
        (pd.DataFrame(X), pd.Series(Y)[::-1], {}, ValueError, "different orders"),
        (X, Y, {"degree": 2}, ValueError, "one predictor"),
        (Y, Y, {"degree": 21}, ValueError, "from 1 to 20"),
        (Y, Y, {"degree": 2.0}, TypeError, "whole number"),
        (np.ones((2, 4097)), [1, 2], {}, ValueError, "limit is 4,096"),
        (X, Y, {"ridge": -1}, ValueError, "not negative"),
        (X, Y, {"missing": "skip"}, ValueError, "'raise' or 'drop'"),
        (X, Y, {"form": "magic"}, ValueError, "magic"),
    ],
)
def test_bad_input_is_refused_with_its_cause(x, y, options, error, message):
    with pytest.raises(error, match=message):
        numeric.fit(x, y, **options)


@pytest.mark.parametrize("y_of", [np.sin, lambda x: 2 * x, lambda x: 1e-300 * np.sin(x)])
def test_no_rung_copies_the_rows(y_of):
    x = np.arange(10**6, dtype=np.int32)
    y = y_of(x)
    numeric.fit(x, y)
    tracemalloc.start()
    numeric.fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000
