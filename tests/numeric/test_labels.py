"""Labels are matched or refused, and a fit serves only the kind of value that it was made with."""

import datetime
from collections import deque, namedtuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import numeric
from numeric.sklearn import LinearRegression

TABLE = pd.DataFrame({"a": [1.0, 2, 3, 5], "b": [2.0, 1, 4, 3]}, index=[7, 2, 9, 4])
Y = (10 * TABLE.a + TABLE.b).rename("y")
BOTH = pd.DataFrame({"y": Y, "twice": 2 * Y})
SITES = pd.DataFrame({"g": list("aaabbb"), "x": [1, 2, 3, 1, 2, 3], "y": [1, 2, 3, 10, 20, 30]})
DAYS = pd.date_range("2024-01-01", periods=4)
ZONED = DAYS.tz_localize("UTC")


@pytest.mark.parametrize(
    "row",
    [
        pd.Series({"b": 2.0, "a": 1.0}),
        pd.Series({"note": "text", "b": 2, "a": 1}, name=7),
        {"b": 2, "a": 1},
        namedtuple("Row", "Index b a")(0, 2, 1),
    ],
)
def test_a_labelled_row_is_read_by_its_names(row):
    fit = numeric.fit(TABLE, Y)
    assert fit.predict(row) == 12 and fit.residuals(row, 13) == 1
    assert fit.predict([row, row]).tolist() == fit.predict(deque([row, row])).tolist() == [12, 12]
    assert fit.predict([[row], [row]]).tolist() == [[12], [12]]
    with pytest.raises(TypeError, match="Some rows of x name their values"):
        fit.predict([[1, 2], row])
    assert fit.predict_stderr(row) == fit.predict_stderr([1, 2])
    assert numeric.fit(TABLE[["a"]], 3 * TABLE.a).predict(row) == 3


@pytest.mark.parametrize("x", [pd.Series({"a": 1.0, "c": 2.0}), pd.Series([1.0, 2.0]), pa.table({"a": [1]})])
def test_a_row_that_lacks_a_name_is_refused(x):
    with pytest.raises(ValueError, match="lacks the column"):
        numeric.fit(TABLE, Y).predict(x)


def test_a_series_of_another_name_is_refused():
    fit = numeric.fit(TABLE.a, Y)
    with pytest.raises(ValueError, match=r"lacks the column 'a'\. It has 'b'"):
        fit.predict(TABLE.b)
    np.testing.assert_array_equal(fit.predict(TABLE.b.rename(None)), fit.predict(TABLE.b.to_numpy()))


def test_names_that_repeat_cannot_be_matched():
    with pytest.raises(ValueError, match="Several columns are named 'a'"):
        numeric.fit(TABLE, Y).predict(TABLE[["a", "b", "a"]])


@pytest.mark.parametrize("other", [Y[::-1], Y.reset_index(drop=True)], ids=["reordered", "renumbered"])
@pytest.mark.parametrize(
    "door",
    [
        lambda other: numeric.fit(TABLE, other),
        lambda other: numeric.fit(TABLE, other, form="qr"),
        lambda other: numeric.fit(TABLE.to_numpy(), Y, weights=other),
        lambda other: numeric.fit(TABLE.to_numpy(), [Y, other]),
        lambda other: numeric.fit([TABLE, TABLE], [Y, other]),
        lambda other: numeric.rolling(TABLE, other, 3),
        lambda other: numeric.grouped(TABLE.to_numpy(), Y.to_numpy(), other > 0, weights=Y),
        lambda other: numeric.Accumulator().update(TABLE, other),
        lambda other: numeric.fit(dd.from_pandas(TABLE, 2, sort=False), other),
        lambda other: LinearRegression().fit(TABLE, other),
        lambda other: LinearRegression().fit(TABLE, Y, sample_weight=other),
        lambda other: LinearRegression().fit(TABLE, Y).score(TABLE, other),
        lambda other: numeric.fit(TABLE, Y).residuals(TABLE, other),
        lambda other: numeric.fit(TABLE, Y).plot(TABLE, other),
    ],
)
def test_row_labels_that_differ_are_refused_with_both_remedies(door, other):
    door(Y)
    with pytest.raises(ValueError, match=r"different row labels.*align.*to_numpy"):
        door(other)


@pytest.mark.parametrize(
    ("first", "second"),
    [(TABLE.index, TABLE.index.astype("Int64")), (ZONED, ZONED.tz_convert("Asia/Tokyo"))],
)
def test_equal_row_labels_may_have_different_dtypes(first, second):
    assert numeric.fit(TABLE.set_axis(first), Y.set_axis(second)).params.tolist() == [0, 10, 1]
    with pytest.raises(ValueError, match="different row labels"):
        numeric.fit(TABLE.set_axis(first), Y.set_axis(second[::-1]))


def test_a_frame_is_matched_wherever_it_stands_in_a_batch():
    batch = [TABLE.to_numpy(), TABLE, TABLE[["b", "a"]]]
    assert numeric.fit(batch, Y).params.tolist() == [[0, 10, 1]] * 3
    assert numeric.fit(TABLE, Y).predict(batch).tolist() == [Y.tolist()] * 3


def test_labels_that_are_not_text_are_matched():
    numbered, nested = TABLE.set_axis([0, 1], axis=1), pd.concat({"top": TABLE}, axis=1)
    assert LinearRegression().fit(numbered, Y).predict(numbered[[1, 0]]).tolist() == Y.tolist()
    assert numeric.fit(nested.iloc[:, :1], 3 * TABLE.a).predict(nested.iloc[1]) == 6


def test_members_of_a_batch_may_have_labels_of_their_own():
    other = TABLE.set_axis(list("wxyz"))[["b", "a"]]
    assert numeric.fit([TABLE, other], [Y, Y.set_axis(other.index)]).params.tolist() == [[0, 10, 1]] * 2


@pytest.mark.parametrize(
    "y", [BOTH[["twice", "y"]], [BOTH.twice, BOTH.y], pl.from_pandas(BOTH[["twice", "y"]])]
)
def test_responses_are_matched_by_name(y):
    assert not numeric.fit(TABLE, BOTH).residuals(TABLE, y).any()
    assert numeric.Accumulator().update(TABLE, BOTH).update(TABLE, y).fit().coef.tolist() == [
        [10, 1],
        [20, 2],
    ]


@pytest.mark.parametrize("y", [Y, [Y], [Y.rename(None), Y]])
def test_a_response_that_is_not_named_is_not_found(y):
    with pytest.raises(ValueError, match="lacks the column 'twice'"):
        numeric.fit(TABLE, BOTH).residuals(TABLE, y)


def test_the_estimator_scores_responses_by_name():
    assert LinearRegression().fit(TABLE, BOTH).score(TABLE, BOTH[["twice", "y"]]) == 1


def test_the_estimator_scores_no_other_response_and_no_gap():
    model = LinearRegression().fit(TABLE, Y)
    for y, cause in ((BOTH.twice, "lacks the column"), (np.ma.masked_equal(Y.to_numpy(), 12), "NaN")):
        with pytest.raises(ValueError, match=cause):
            model.score(TABLE, y)
    rows = [row for _, row in BOTH.iterrows()]
    assert LinearRegression().fit(TABLE, rows).coef_.tolist() == [[10, 1], [20, 2]]


def test_each_response_gets_the_weights_of_its_name():
    weights = pd.DataFrame({"twice": [1, 1, 1, 0], "y": 1}, TABLE.index)
    assert numeric.fit(TABLE, BOTH, weights=weights).n.tolist() == [4, 3]
    for own in (weights, [weights.twice, weights.y]):
        assert numeric.fit(dd.from_pandas(TABLE, 2, sort=False), BOTH, weights=own).n.tolist() == [4, 3]


def test_a_plot_finds_its_columns_by_name():
    frame = TABLE.assign(y=Y)[["y", "b", "a"]]
    points = numeric.fit(frame[["a"]], frame.y).plot(frame, frame).axes[0].collections[0]
    assert points.get_offsets().tolist() == frame[["a", "y"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "moved",
    [SITES.sort_values("x"), SITES.sort_values("x", ignore_index=True), pl.from_pandas(SITES).sort("x")],
)
def test_a_grouped_fit_refuses_rows_that_have_moved(moved):
    fit = numeric.grouped(SITES[["x"]], SITES.y, SITES.g)
    assert fit.predict(SITES).tolist() == SITES.y.tolist()
    for use in (fit.predict, fit.predict_stderr):
        with pytest.raises(ValueError, match=r"fit\.on\(groups\)"):
            use(moved)
    assert fit.on(moved["g"]).predict(moved).tolist() == list(moved["y"])


def test_a_grouped_fit_knows_its_rows_by_their_labels():
    fit, moved = numeric.grouped(SITES.x, SITES.y, SITES.g), SITES.sort_values("x")
    for use in (lambda: fit.predict(moved.x), lambda: fit.on(moved.g).predict(SITES.x)):
        with pytest.raises(ValueError, match="row labels"):
            use()


def test_keys_that_were_computed_from_a_column_are_no_mismatch():
    frame = SITES.assign(k=[0, 2, 4, 1, 3, 5])
    assert numeric.grouped(frame[["x"]], frame.y, frame.k % 2).predict(frame).tolist() == frame.y.tolist()


def test_a_rolling_fit_refuses_rows_that_have_moved():
    fit = numeric.rolling(TABLE.a, 3 * TABLE.a.rename("y"), 2)
    assert fit.predict(TABLE.a.shift(-1))[1] == 9
    with pytest.raises(ValueError, match="row labels"):
        fit.predict(TABLE.a[::-1])


KINDS = {
    "numbers": np.array([2001, 2002, 2003, 2004]),
    "times without a zone": DAYS,
    "times with a zone": DAYS.tz_localize("Europe/Paris"),
    "durations": DAYS - DAYS[0],
}


@pytest.mark.parametrize("fitted", KINDS)
@pytest.mark.parametrize("given", KINDS)
def test_only_the_fitted_kind_is_served(fitted, given):
    y, new = [1.0, 2, 3, 4], KINDS[given]
    fit, total = numeric.fit(KINDS[fitted], y), numeric.Accumulator().update(KINDS[fitted], y)
    uses = [fit.predict, fit.predict_stderr, total.fit().predict, lambda x: total.update(x, y)]
    uses += [
        lambda x: fit.predict(x[-1]),
        lambda x: fit.predict(list(x)),
        lambda x: fit.predict(pl.Series(x)),
    ]
    uses += [lambda x: numeric.fit(y, KINDS[fitted]).residuals(y, x)]
    for use in uses:
        if given == fitted:
            use(new)
        else:
            with pytest.raises(TypeError, match=f"holds {given}, but the fit was made with {fitted}"):
                use(new)


@pytest.mark.parametrize(
    ("x", "value"),
    [
        (DAYS, DAYS[-1]),
        (DAYS, datetime.date(2024, 1, 4)),
        (DAYS, np.datetime64("2024-01-04")),
        (DAYS.tz_localize("UTC"), pd.Timestamp("2024-01-04 09:00", tz="Asia/Tokyo")),
        (DAYS - DAYS[0], pd.Timedelta(days=3)),
        (DAYS - DAYS[0], datetime.timedelta(hours=72)),
        (DAYS - DAYS[0], np.timedelta64(3, "D")),
    ],
)
def test_a_single_time_is_a_value(x, value):
    assert numeric.fit(x, [1, 2, 3, 4]).predict(value) == 4


def test_a_row_may_mix_times_numbers_and_gaps():
    frame = pd.DataFrame({"day": DAYS, "b": TABLE.b.to_numpy()})
    fit = numeric.fit(frame, [3, 3, 7, 7])
    assert fit.predict(frame.iloc[3]) == fit.predict([DAYS[3], 3]) == 7
    assert np.isnan(fit.predict([pd.NaT, 3]))
    assert numeric.fit([*ZONED, np.datetime64("NaT", "s")], range(5), missing="drop").n == 4


def test_a_deque_is_read_as_a_list():
    x = deque([2**60 + 1, 2**60 + 2, 2**60 + 3, np.nan])
    assert numeric.fit(x, [2, 4, 6, 0], missing="drop").coef.tolist() == [2]


@pytest.mark.parametrize(
    "x", [[DAYS[0], DAYS[1].tz_localize("UTC")], [DAYS[0], pd.Timedelta(1)], [np.timedelta64(1, "s"), 2]]
)
def test_a_list_of_two_kinds_is_refused(x):
    with pytest.raises(TypeError, match="mixes"):
        numeric.fit(x, [1, 2])


def test_times_that_no_one_unit_holds_are_refused():
    with pytest.raises(ValueError, match="coarser unit"):
        numeric.fit([datetime.datetime(1500, 1, 1), pd.Timestamp(1)], [1, 2])


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [([1, 2, 3], {}, "3 rows in all"), ([1, None, 3, 4, None, 6], {"missing": "drop"}, "left out")],
)
def test_a_rolling_fit_without_any_full_window_says_so(y, options, cause):
    with pytest.warns(UserWarning, match=f"No window has the 4 usable rows.*{cause}"):
        assert np.isnan(numeric.rolling(range(len(y)), y, 4, **options).params).all()


def test_keys_of_several_columns_are_found_by_name():
    keys = pd.DataFrame({"p": [0, 0, 1, 1], "q": [1, 1, 0, 0]})
    fit = numeric.grouped([0, 1, 0, 1], [1, 2, 5, 9], keys)
    assert fit.on(keys[["q", "p"]]).predict([0, 1, 0, 1]).tolist() == [1, 2, 5, 9]


def test_moved_rows_are_noticed_in_records_and_in_dask_frames():
    data = pd.DataFrame({"g": list("aabb"), "x": [0, 1, 0, 1], "y": [1, 2, 5, 9]})
    fit, moved = numeric.grouped(data[["x"]], data["y"], data["g"]), data[::-1].reset_index(drop=True)
    for rows in (moved.to_dict("records"), dd.from_pandas(moved, 2)):
        with pytest.raises(ValueError, match="column 'g' differs"):
            fit.predict(rows)


def test_keys_with_a_zone_match_none_without():
    naive = pl.Series(np.array([0, 0], "datetime64[us]"))
    with pytest.raises(ValueError, match="no fit for the group"):
        numeric.grouped([0, 1], [1, 2], naive.dt.replace_time_zone("UTC")).on(naive)


def test_a_chunk_of_gaps_has_no_kind():
    dates = np.array([0, 1], "datetime64[s]")
    stream = numeric.Accumulator(missing="drop").update([None], [1]).update(dates, [1, 3]).update([None], [1])
    assert stream.fit().predict(dates).tolist() == [1, 3]
    with pytest.raises(TypeError, match="needs y"):
        stream.fit().residuals(dates, None)


def test_the_row_labels_that_pandas_leaves_in_an_arrow_table_are_no_column():
    frame = pd.DataFrame({"a": [1.0, 2, 4, 8], "y": [1.0, 3, 2, 5]}, index=[7, 2, 9, 4])
    x, y = (pa.Table.from_pandas(frame[[name]]) for name in frame)
    assert x.num_columns == 2
    np.testing.assert_array_equal(numeric.fit(x, y).params, numeric.fit(frame["a"], frame["y"]).params)
