"""What it means for a fit to agree with the exact oracle."""

from fractions import Fraction

import numpy as np

from numeric.testing import exact_fit

TINY = 2.0**-1030  # a subnormal statistic cannot have a small relative error


def assert_exact(fit, x, y, member=(), **options):
    """Check the bits, the bounds, the aliasing and the statistics of a fit, or of one member of a batch."""
    statistics = options.pop("statistics", True)
    exact = exact_fit(x, y, **options)
    params = np.asarray(fit.params)[member]
    np.testing.assert_array_equal(params, exact.params)
    assert (np.asarray(fit.n)[member], np.asarray(fit.rank)[member]) == (exact.n, exact.rank)
    for value, bound, truth in zip(params, np.asarray(fit.bound)[member], exact.exact_params, strict=True):
        if np.isfinite(value):
            assert abs(Fraction(value) - truth) <= Fraction(bound)
    for name in ("rss", "r2", "stderr") if statistics else ():
        ours = np.asarray(getattr(fit, name))[member]
        np.testing.assert_allclose(ours, getattr(exact, name), rtol=1e-10, atol=TINY, err_msg=name)
    return exact
