import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from numeric.testing import awkward_datasets, datasets, exact_fit, make_dataset


def test_the_controls_do_what_they_say():
    x, y = make_dataset(200, 3, offset=1e3, scale=1e-5, condition=1e4, residual=1e-3)
    assert np.linalg.cond(x - x.mean(axis=0)) == pytest.approx(1e4)
    assert x.mean(axis=0) == pytest.approx(1e-2)
    assert np.sqrt(exact_fit(x, y).rss / 200) == pytest.approx(1e-8, rel=0.2)


@given(st.sampled_from(["float16", "float32", "int64"]), st.data())
def test_fixed_arguments_are_kept(dtype, more):
    x, y = more.draw(datasets(rows=7, predictors=2, dtype=dtype))
    assert (x.shape, y.shape, x.dtype) == ((7, 2), (7,), dtype)
    assert np.isfinite(x).all()


@pytest.mark.parametrize(
    "feature",
    [
        lambda fit: fit.aliased.any() and fit.n > 5,
        lambda fit: fit.exact_rss == 0 and fit.n > fit.rank > 1,
        lambda fit: 0 in fit.exact_params,
        lambda fit: np.isinf(fit.rss),
    ],
)
def test_awkward_data_reaches_the_hard_cases(feature):
    search = settings(max_examples=500, phases=["generate"])
    assert feature(exact_fit(*find(awkward_datasets(), lambda d: feature(exact_fit(*d)), settings=search)))
