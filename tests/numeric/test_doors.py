"""Every kind of input, through every door, gives the same bits."""

import datetime
import json
from collections import namedtuple
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

import numeric
from numeric.cli import main
from numeric.sklearn import LinearRegression
from numeric.testing import exact_fit

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")

ROWS, GAP = 12, 4
STEPS = np.arange(ROWS)
Y = np.sin(STEPS) + STEPS / 4
NANOSECONDS = 1_760_000_000_000_000_003 + 90 * STEPS**2  # float64 would round them
SINGLES = np.cos(STEPS).astype("f4")
# The last column is aliased only if it is known to be float32.
MIXED = pd.DataFrame({"t": NANOSECONDS, "z": SINGLES, "on": STEPS % 3 == 0, "copy": SINGLES / np.float32(3)})
INTEGERS = pd.DataFrame({"t": NANOSECONDS, "k": STEPS % 5})
FLAGS = pd.DataFrame({"a": STEPS % 2 == 0, "b": STEPS % 3 == 0})
HALVES = pd.DataFrame({"a": SINGLES.astype("f2"), "b": (STEPS / 7).astype("f2")})
TIMES = pd.DataFrame(
    {"t": NANOSECONDS.astype("M8[ns]"), "for": (STEPS % 5).astype("m8[ms]"), "z": np.cos(STEPS)}
)
ZONED = TIMES.assign(t=TIMES["t"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
DAYS = pd.DataFrame({"day": (STEPS**2).astype("M8[D]")})
CENTS = pd.DataFrame({"price": STEPS**2 / 100})
GAPPED = INTEGERS.astype("Int64").mask(np.c_[STEPS == GAP, STEPS < 0])
MASKED = np.ma.array(INTEGERS.to_numpy(), mask=GAPPED.isna().to_numpy())


def rows_of(frame):
    return [list(row) for row in zip(*(frame[name].array for name in frame), strict=True)]


# Each is an input, and a plain pandas frame of the same values.
KINDS = {
    "pandas": (MIXED, MIXED),
    "pandas, nullable": (MIXED.convert_dtypes(), MIXED),
    "pandas, Arrow storage": (MIXED.convert_dtypes(dtype_backend="pyarrow"), MIXED),
    "Polars": (pl.from_pandas(MIXED), MIXED),
    "Arrow table": (pa.Table.from_pandas(MIXED), MIXED),
    "Arrow batch": (pa.RecordBatch.from_pandas(MIXED), MIXED),
    "lists": (rows_of(MIXED), MIXED),
    "objects": (np.array(rows_of(MIXED), object), MIXED),
    "named tuples": ([namedtuple("Row", MIXED.columns)(*row) for row in rows_of(MIXED)], MIXED),
    "array": (INTEGERS.to_numpy(), INTEGERS),
    "tensor": (torch.tensor(INTEGERS.to_numpy()), INTEGERS),
    "list of arrays": (list(INTEGERS.to_numpy()), INTEGERS),
    "true bytes of any value": (
        (FLAGS.to_numpy() * (20 * STEPS[:, None] + 2)).astype("u1").view(bool),
        FLAGS,
    ),
    "float16": (HALVES.to_numpy(), HALVES),
    "Arrow float16": (pa.Table.from_pandas(HALVES), HALVES),
    "times": (TIMES, TIMES),
    "times in lists": (rows_of(TIMES), TIMES),
    "zoned times in Polars": (pl.from_pandas(ZONED), ZONED),
    "zoned times in Arrow": (pa.Table.from_pandas(ZONED), ZONED),
    "dates": ([[datetime.date(1970, 1, 1) + datetime.timedelta(int(step**2))] for step in STEPS], DAYS),
    "decimals": (pa.table({"price": [Decimal(int(step**2)) / 100 for step in STEPS]}), CENTS),
    "gaps in pandas": (GAPPED, GAPPED),
    "gaps in Arrow": (pa.Table.from_pandas(GAPPED), GAPPED),
    "gaps in lists": (MASKED.tolist(), GAPPED),
    "masked array": (MASKED, GAPPED),
    "list of masked arrays": (list(MASKED), GAPPED),
    "masked items": ([list(row) for row in MASKED], GAPPED),
}


def estimator(x, plain):
    if plain is GAPPED:  # it has no option to drop rows, so it must see the gap
        with pytest.raises(ValueError, match=r"missing|NaN"):
            LinearRegression().fit(x, Y)
        x, y = plain.drop(GAP), np.delete(Y, GAP)
        return LinearRegression().fit(x, y).fit_.params
    return LinearRegression().fit(x, Y).fit_.params


DOORS = {
    "fit": lambda x, _: numeric.fit(x, Y, missing="drop").params,
    "batch": lambda x, _: numeric.fit(x, [Y + 1, Y], missing="drop").params[1],
    "rolling": lambda x, _: numeric.rolling(x, Y, None, missing="drop").params[-1],
    "grouped": lambda x, _: numeric.grouped(x, Y, ["all"] * ROWS, missing="drop").params[0],
    "Accumulator": lambda x, _: numeric.Accumulator(missing="drop").update(x, Y).fit().params,
    "Dask": lambda x, _: numeric.fit(x, da.from_array(Y, 5), missing="drop").params,
    "estimator": estimator,
}
USES = {
    "predict": lambda fit, x: fit.predict(x),
    "residuals": lambda fit, x: fit.residuals(x, Y),
    "predict_stderr": lambda fit, x: fit.predict_stderr(x),
    "plot": lambda fit, x: fit.plot(x, Y).axes[1].collections[0].get_offsets(),
}


def exact_params(plain):
    if plain is GAPPED:
        return exact_fit(INTEGERS.drop(GAP), np.delete(Y, GAP)).params
    return exact_fit(TIMES if plain is ZONED else plain, Y).params


@pytest.mark.parametrize("door", [*DOORS, *USES])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_through_every_door(kind, door):
    x, plain = KINDS[kind]
    if door in DOORS:
        np.testing.assert_array_equal(DOORS[door](x, plain), exact_params(plain))
    else:
        fit = numeric.fit(plain, Y, missing="drop")
        np.testing.assert_array_equal(USES[door](fit, x), USES[door](fit, plain))


@pytest.mark.parametrize("plain", [MIXED, INTEGERS, FLAGS, HALVES, TIMES, ZONED, DAYS, GAPPED])
def test_every_kind_through_the_command(plain, tmp_path, capsys):
    plain.assign(y=Y).to_parquet(path := tmp_path / "data.parquet")
    predictors = [f"--x={name}" for name in plain]
    assert main(["fit", str(path), "--y=y", *predictors, "--missing=drop", "--json"]) == 0
    params = np.array(json.loads(capsys.readouterr().out)["params"], float)
    np.testing.assert_array_equal(params, exact_params(plain))


def test_the_mixed_frame_tells_a_lost_dtype():
    kept, lost = (numeric.fit(x, Y) for x in (MIXED, MIXED.astype({"z": float, "copy": float})))
    assert (kept.rank, lost.rank) == (4, 5)


@pytest.mark.parametrize(
    "responses",
    [
        lambda gapped: [gapped, gapped],
        lambda gapped: [[gapped], [gapped]],
        lambda gapped: [pl.Series(gapped.tolist()), NANOSECONDS.tolist()],
        lambda gapped: [pd.Series(gapped.tolist(), dtype="Int64"), NANOSECONDS],
        lambda gapped: pa.table({"u": gapped.tolist(), "v": STEPS.astype("i1")}),
    ],
)
def test_several_responses_keep_their_gaps_and_their_digits(responses):
    fit = numeric.fit(STEPS, responses(MASKED[:, 0]), missing="drop")
    expected = exact_fit(np.delete(STEPS, GAP), np.delete(NANOSECONDS, GAP)).params
    np.testing.assert_array_equal(fit.params.reshape(2, 2)[0], expected)


def test_responses_that_share_no_exact_dtype_are_refused():
    with pytest.raises(TypeError, match="float64 would round"):
        numeric.fit(STEPS, [NANOSECONDS, Y])
    with pytest.raises(TypeError, match="mixes numbers with times"):
        numeric.fit(STEPS, TIMES[["t", "z"]])


def test_true_bytes_of_any_value_are_one_group():
    keys = np.array([1, 2, 0, 0, 255, 0], "u1").view(bool)
    assert numeric.grouped(STEPS[:6], Y[:6], keys).n.tolist() == [3, 3]
