import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from matplotlib import dates
from scipy import stats

import numeric
from numeric.results.plot import MAX_POINTS
from numeric.testing import exact_fit, make_dataset


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, torch.tensor, pd.Series, pl.Series])
def test_the_points_the_curve_the_band_and_the_residuals(container):
    x, y = np.array([0.0, 1, 2, 4, 5]), np.array([1.0, 0, 3, 9, 20])
    exact = exact_fit(x, y, degree=2)
    top, bottom = numeric.fit(container(x), container(y), degree=2).plot(container(x), container(y)).axes
    points, band = top.collections
    np.testing.assert_allclose(points.get_offsets(), np.column_stack([x, y]))
    np.testing.assert_allclose(bottom.collections[0].get_offsets()[:, 1], exact.residuals(x, y))
    across, curve = top.lines[0].get_data()
    np.testing.assert_allclose(curve, exact.predict(across))
    outline = band.get_paths()[0].vertices
    assert np.ptp(outline[outline[:, 0] == 0, 1]) == pytest.approx(
        2 * stats.t.ppf(0.975, 2) * exact.stderr[0]
    )


def test_several_predictors_are_drawn_against_the_fitted_value():
    x, y = make_dataset(30, 3)
    top, bottom = numeric.fit(x, y).plot(x, y).axes
    np.testing.assert_allclose(top.collections[0].get_offsets()[:, 0], exact_fit(x, y).predict(x))
    assert bottom.get_xlabel() == "fitted y"


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_dates_make_a_date_axis(zone):
    x, y = pd.Series(pd.date_range("2024-01-01", periods=4, tz=zone), name="day"), [1, 3, 2, 5]
    top, bottom = numeric.fit(x, y).plot(x, y).axes
    across, curve = top.lines[0].get_data()
    assert (across[0], curve[0], bottom.get_xlabel()) == (dates.date2num(x[0]), pytest.approx(1.1), "day")


def test_a_density_counts_every_complete_row():
    x, y = make_dataset(MAX_POINTS + 2)
    y[:2] = np.nan, 1e3
    top, bottom, _ = numeric.fit(x, y, missing="drop").plot(x, y).axes
    assert top.images[0].get_array().sum() == bottom.images[0].get_array().sum() == MAX_POINTS + 1
    assert top.get_ylim()[1] > 1e3


def test_a_fit_without_statistics_has_no_band():
    x, y = make_dataset()
    assert len(numeric.fit(x, y, statistics=False).plot(x, y).axes[0].collections) == 1
