import warnings

import numpy as np
import pytest

import numeric
from numeric.testing import exact_fit


@pytest.fixture(autouse=True)
def quiet_aliases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", numeric.AliasedWarning)
        yield


@pytest.fixture(scope="session")
def assert_member():
    """Compare one member of a batch with the oracle, and with `fit`, on the given rows."""

    def check(batch, index, x, y, rows, weights=None, **options):
        own = {"weights": None if weights is None else weights[rows], **options}
        exact = exact_fit(x[rows], y[rows], **own)
        np.testing.assert_array_equal(batch.params[index], exact.params)
        assert (batch.n[index], batch.rank[index]) == (exact.n, exact.rank)
        if exact.n:
            np.testing.assert_array_equal(batch.params[index], numeric.fit(x[rows], y[rows], **own).params)
        for name in ("rss", "r2", "stderr") if hasattr(batch, "rss") else ():
            np.testing.assert_allclose(
                getattr(batch, name)[index], getattr(exact, name), 1e-10, 1e-310, err_msg=name
            )

    return check
