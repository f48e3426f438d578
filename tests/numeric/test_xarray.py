"""The coordinates of a DataArray are matched or refused, as the labels of pandas are."""

import numpy as np
import pytest
import xarray as xr

import numeric
from numeric.sklearn import LinearRegression

RANDOM, TIME = np.random.default_rng(0), {"time": np.arange(10, 18)}
X = xr.DataArray(RANDOM.random((8, 2)), TIME | {"feature": ["a", "b"]})
Y = xr.DataArray(RANDOM.random((2, 8)), {"site": ["north", "south"]} | TIME)
BATCH = xr.concat([X, X * X], Y["site"])


def test_columns_and_responses_are_found_by_name():
    fit, plain = numeric.fit(X, Y), numeric.fit(X.values, Y.values)
    assert (fit.names, fit.responses) == (["intercept", "a", "b"], ["north", "south"])
    np.testing.assert_array_equal(fit.residuals(X[:, ::-1], Y[::-1]), plain.residuals(X.values, Y.values))
    np.testing.assert_array_equal(fit.predict(X[0, ::-1]), plain.predict(X.values[0]))
    total = numeric.Accumulator().update(X[:4], Y[:, :4]).update(X[4:, ::-1], Y[::-1, 4:])
    np.testing.assert_array_equal(total.fit().params, plain.params)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        fit.predict(X.assign_coords(feature=["a", "c"]))


@pytest.mark.parametrize(
    "use",
    [
        lambda rows: numeric.fit(X, rows),
        lambda rows: numeric.fit(X.to_pandas(), rows.expand_dims("column", 1)),
        lambda rows: numeric.fit(BATCH, Y, weights=rows),
        lambda rows: numeric.fit(X, Y, cov_type="cluster", clusters=rows > 0.5),
        lambda rows: numeric.grouped(X[:, 0], Y, rows > 0.5),
        lambda rows: numeric.ols("y ~ a", {"y": rows, "a": X[:, 0]}),
    ],
)
def test_rows_must_have_the_same_labels(use):
    use(Y[0])
    use(Y[0, ::-1].drop_vars("time"))
    with pytest.raises(ValueError, match="different row labels"):
        use(Y[0, ::-1])


def test_the_members_of_a_batch_must_have_the_same_labels():
    fit = numeric.fit(BATCH, Y)
    np.testing.assert_array_equal(fit.residuals(BATCH, Y[::-1]), fit.residuals(BATCH.values, Y.values))
    for use in (lambda x: numeric.fit(x, Y), fit.predict):
        with pytest.raises(ValueError, match="labelled differently along 'site'"):
            use(BATCH[::-1])


def test_members_are_compared_wherever_they_meet():
    cube, first, later = xr.concat([Y, Y * Y], "level"), {"time": slice(4)}, {"time": slice(4, None)}
    cube["level"] = [500, 850]
    total = numeric.Accumulator().update(X[first], cube[first])
    for use in (
        lambda: total.update(X[later], cube[later][::-1]),
        lambda: numeric.fit(X, cube, weights=cube).leverage(X, cube[::-1]),
        lambda: numeric.fit(X, [Y, Y[::-1]]),
        lambda: numeric.fit(BATCH, Y[::-1].T.to_pandas()),
    ):
        with pytest.raises(ValueError, match="labelled differently"):
            use()
    np.testing.assert_array_equal(
        total.update(X[later], cube[later]).fit().params, numeric.fit(X, cube).params
    )


def test_the_weights_of_leverages_are_matched_to_their_responses():
    for weights in (Y[::-1], Y[::-1].T.to_pandas()):
        fit = numeric.fit(X, Y, weights=weights)
        np.testing.assert_array_equal(fit.leverage(X, weights), fit.leverage(X, Y.values))


def test_the_estimator_matches_labels_too():
    model = LinearRegression().fit(X, Y[0])
    np.testing.assert_array_equal(model.predict(X[:, ::-1]), model.predict(X.values))
    with pytest.raises(ValueError, match="different row labels"):
        model.fit(X[::-1], Y[0])


@pytest.mark.parametrize("coordinates", [{}, TIME])
def test_a_square_array_that_is_transposed_is_refused(coordinates):
    x = xr.DataArray(RANDOM.random((8, 8)), coordinates, ("time", "feature"))
    y, line = x.rename(feature="site").T, x.isel(feature=0)
    cube, fit = x.expand_dims(level=8) + y[:, 0].drop_vars(coordinates), numeric.fit(line, y, weights=y)
    cube, ridged = cube.transpose("level", "site", "time", "feature"), numeric.fit(x, line, ridge=1)
    for use, right, wrong in (
        (lambda own: numeric.fit(own, line, ridge=1), x, x.T),
        (lambda own: numeric.fit(line, own), y, y.T),
        (lambda own: numeric.fit(line, [own, own]), y, y.T),
        (lambda own: numeric.fit(line, y, weights=own), y, y.T),
        (lambda own: numeric.fit(own, y, ridge=1), cube, cube.transpose("site", ...)),
        (lambda own: numeric.Accumulator().update(x, y.values).update(own, y.values), x, x.T),
        (ridged.predict, x, x.T),
        (lambda own: fit.residuals(line.values, own), y, y.T),
        (lambda own: fit.leverage(line.values, own), y, y.T),
    ):
        use(right)
        with pytest.raises(ValueError, match="is in different places"):
            use(wrong)


def test_names_of_dimensions_that_do_not_conflict():
    x, y = X.drop_vars(X.coords), Y.drop_vars(Y.coords)
    fit = numeric.fit(x, y)
    for given in ((x, y.rename(site="feature", time="day")), map(xr.DataArray, (X.values, Y.values))):
        np.testing.assert_array_equal(numeric.fit(*given).params, fit.params)
    np.testing.assert_array_equal(fit.predict(x[0]), fit.predict(X.values[0]))
    assert numeric.fit(x[:, 0], y).predict(y[:, 0]).shape == (2, 2)


def test_the_rows_of_a_fit_may_become_a_batch():
    x = xr.DataArray(RANDOM.random((8, 4, 2)), dims=("site", "time", "feature"))
    fit, weights = numeric.fit(x[:, 0], x[:, 1, 0]), x[..., 0]
    np.testing.assert_array_equal(fit.predict(x), fit.predict(x.values))
    np.testing.assert_array_equal(fit.leverage(x, weights), fit.leverage(x.values, weights.values))


def test_one_row_of_several_responses_is_no_column():
    total, last = numeric.Accumulator(), {"time": [-1]}
    for rows in ({"time": slice(-1)}, last):
        total.update(X[rows], Y[rows], weights=Y[rows])
    np.testing.assert_array_equal((fit := total.fit()).params, numeric.fit(X, Y, weights=Y).params)
    np.testing.assert_array_equal(fit.residuals(X[last], Y[last]), fit.residuals(X, Y)[:, -1:])
    for y in (Y[last][:1].drop_vars(Y.coords), [Y[last], Y[last]]):
        numeric.Accumulator().update(X[last], y)


def test_a_variable_is_read_by_position():
    np.testing.assert_array_equal(numeric.fit(X.variable, Y.variable).params, numeric.fit(X, Y).params)
