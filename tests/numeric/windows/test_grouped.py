import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import numeric
from numeric.testing import awkward_datasets, datasets, exact_fit, make_dataset, weights

CODES = np.array([2, 0, 1, 1, 0, 2, 2, 0, 1, 0, 2, 1])
WORDS = np.array(["ant", "bee", "cat"])
X, Y = make_dataset(12)


@given(awkward_datasets() | datasets(), st.data())
def test_each_group_equals_fit(assert_member, dataset, data):
    x, y = dataset
    keys = np.array(
        data.draw(st.lists(st.sampled_from([-3, 0, 1, 10**15]), min_size=len(y), max_size=len(y)))
    )
    options = {"intercept": data.draw(st.booleans()), "weights": data.draw(st.none() | weights(len(y)))}
    fit = numeric.grouped(x, y, keys, **options)
    assert fit.groups.tolist() == sorted(set(keys))
    for place, key in enumerate(fit.groups):
        assert_member(fit, place, x, y, keys == key, **options)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (np.array([-128, 0, 127], np.int8)[CODES], [-128, 0, 127]),
        (np.array([2**64 - 3, 2**64 - 2, 2**64 - 1], np.uint64)[CODES], [2**64 - 3, 2**64 - 2, 2**64 - 1]),
        (CODES * 3, [0, 3, 6]),
        (CODES / 2, [0, 0.5, 1]),
        (CODES.astype("M8[D]"), [datetime.date(1970, 1, day) for day in (1, 2, 3)]),
        (torch.tensor(CODES), [0, 1, 2]),
        (WORDS[CODES], WORDS.tolist()),
        (WORDS[CODES].tolist(), WORDS.tolist()),
        ([(code // 2, code % 2) for code in CODES.tolist()], [(0, 0), (0, 1), (1, 0)]),
        (pd.Series(WORDS[CODES]), WORDS.tolist()),
        (
            pd.Series(pd.Categorical.from_codes(CODES, ["low", "mid", "high", "unused"])),
            ["low", "mid", "high"],
        ),
        (pd.DataFrame({"a": CODES // 2, "b": WORDS[CODES]}), [(0, "ant"), (0, "bee"), (1, "cat")]),
        (pl.Series(WORDS[CODES]), WORDS.tolist()),
        (pl.Series(WORDS[CODES]).cast(pl.Categorical), WORDS.tolist()),
        (pl.DataFrame({"a": CODES // 2, "b": WORDS[CODES]}), [(0, "ant"), (0, "bee"), (1, "cat")]),
    ],
)
def test_kinds_of_key(groups, expected):
    fit = numeric.grouped(X, Y, groups)
    assert fit.groups.tolist() == expected
    np.testing.assert_array_equal(
        fit.params, [exact_fit(X[c == CODES], Y[c == CODES]).params for c in range(3)]
    )
    np.testing.assert_array_equal(fit.to_frame()["x"], fit.coef[:, 0])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda keys: [np.nan if key is None else str(key) for key in keys],
        lambda keys: np.array(keys, float),
        lambda keys: pd.Series(keys, dtype="Int64"),
        lambda keys: pd.Series(keys, dtype="category"),
        lambda keys: pl.Series(keys),
        lambda keys: pl.DataFrame({"a": keys, "b": [1] * 12}),
    ],
)
def test_a_missing_key_is_named_or_dropped(spoil):
    groups = spoil([None if row == 4 else code for row, code in enumerate(CODES.tolist())])
    with pytest.raises(ValueError, match="groups is missing at row 4"):
        numeric.grouped(X, Y, groups)
    fit = numeric.grouped(X, Y, groups, missing="drop")
    assert fit.n.tolist() == [3, 4, 4]
    for values in (fit.predict(X), fit.predict_stderr(X)):
        assert np.flatnonzero(np.isnan(values)).tolist() == [4]


def test_very_uneven_groups_and_several_responses():
    x, y = make_dataset(70_000)
    keys = np.random.default_rng(0).permutation(np.maximum(np.arange(70_000) - 69_700, 0) // 2)
    fit = numeric.grouped(x, np.stack([y, -y]), keys)
    assert fit.shape == (2, 150)
    for key in (0, 1, 149):
        np.testing.assert_array_equal(fit.params[1, key], numeric.fit(x[keys == key], -y[keys == key]).params)


def test_each_row_is_served_by_its_own_group():
    fit = numeric.grouped(X, Y, WORDS[CODES])
    cats = exact_fit(X[CODES == 2], Y[CODES == 2])
    np.testing.assert_allclose(fit.residuals(X, Y)[CODES == 2], cats.residuals(X, Y)[CODES == 2], 1e-13)
    assert fit.on(["cat", "ant"]).predict([7.0, 1.0])[0] == pytest.approx(cats.predict([7.0])[0], rel=1e-15)
    with pytest.raises(ValueError, match=r"fit\.on\(groups\)"):
        fit.predict([7.0, 1.0])
    with pytest.raises(ValueError, match="no fit for the group dog"):
        fit.on(["dog"])
    assert "bee" in fit.summary()


def test_a_pandas_table_is_indexed_by_key():
    frame = pd.DataFrame({"dose": X[:, 0], "effect": Y, "animal": WORDS[CODES]})
    table = numeric.grouped(frame[["dose"]], frame["effect"], frame["animal"]).to_frame()
    assert table.index.name == "animal" and table.index.tolist() == WORDS.tolist()
    assert table.columns.tolist() == [
        "intercept",
        "dose",
        "n",
        "stderr_intercept",
        "stderr_dose",
        "r2",
        "rss",
    ]
    with pytest.raises(ValueError, match="different orders"):
        numeric.grouped(frame[["dose"]], frame["effect"], frame["animal"].sort_values())


def test_tensors_give_tensors():
    fit = numeric.grouped(torch.tensor(X), torch.tensor(Y), CODES)
    torch.testing.assert_close(fit.params, torch.tensor(numeric.grouped(X, Y, CODES).params), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"y": np.where(np.arange(12) == 7, np.nan, Y)}, ValueError, "y is missing .* at row 7"),
        ({"groups": CODES[:5]}, ValueError, "groups has 5"),
        ({"groups": "animal"}, ValueError, "one key per row"),
        ({"groups": [1, "a"] * 6}, TypeError, "cannot be sorted"),
        ({"groups": [None] * 12, "missing": "drop"}, ValueError, "No row is usable"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        numeric.grouped(**{"x": X, "y": Y, "groups": CODES} | arguments)
