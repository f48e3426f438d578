import numpy as np
import pytest
from sklearn import linear_model
from sklearn.utils.estimator_checks import parametrize_with_checks

from numeric import AliasedWarning
from numeric.sklearn import LinearRegression, Ridge
from numeric.testing import exact_fit, make_dataset


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([LinearRegression(), Ridge()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("targets", [1, 3])
def test_each_weighted_target_is_exact(intercept, targets):
    x, y = make_dataset(20, 2, offset=1e9)
    ys, weights = np.column_stack([y, y**2, -y])[:, :targets], np.arange(20) % 3
    model = LinearRegression(fit_intercept=intercept).fit(x, ys, sample_weight=weights)
    exact = [exact_fit(x, column, intercept=intercept, weights=weights) for column in ys.T]
    np.testing.assert_array_equal(model.coef_, [fit.params[intercept:] for fit in exact])
    np.testing.assert_array_equal(model.intercept_, [fit.params[0] * intercept for fit in exact])
    np.testing.assert_allclose(
        model.predict(x), np.column_stack([fit.predict(x) for fit in exact]), rtol=1e-12
    )


def test_a_redundant_feature_has_a_zero_coefficient():
    with pytest.warns(AliasedWarning):
        model = LinearRegression().fit([[0, 1], [1, 0], [1, 0]], [1, 2, 4])
    assert (model.intercept_, model.coef_.tolist(), model.rank_) == (1, [2, 0], 1)
    assert model.aliased_.tolist() == [False, True]


def test_ridge_is_exact_and_means_what_scikit_learns_does():
    x, y = make_dataset(20, 3, offset=50.0)
    model = Ridge(0.7).fit(x, y)
    np.testing.assert_array_equal([model.intercept_, *model.coef_], exact_fit(x, y, ridge=0.7).params)
    np.testing.assert_allclose(model.coef_, linear_model.Ridge(0.7).fit(x, y).coef_, rtol=1e-9)
    with pytest.raises(ValueError, match="alpha must be one"):
        Ridge([1.0, 2.0]).fit(x, y)
