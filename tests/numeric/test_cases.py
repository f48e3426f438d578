import numpy as np
import pytest

import numeric
from tests.numeric.cases import CASES


@pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")
@pytest.mark.parametrize(
    "case", [case for case in CASES if "window" not in case], ids=lambda case: case["name"]
)
def test_case(case):
    x = np.array(case["x"], case["dtype"])
    y = np.array(case["y"], "float64" if case["dtype"] == "int64" else case["dtype"])
    expected = case["expected"]
    if "error" in expected:
        for missing in ("raise", "drop"):
            with pytest.raises(ValueError, match="row 0, column 0"):
                numeric.fit(x, y, missing=missing)
        return
    fit = numeric.fit(x, y, weights=case.get("weights"), **case["options"])
    params = np.array(expected["coef"] or expected["coef_drop_later_columns"], float)
    np.testing.assert_array_equal(fit.params, params)
    assert (fit.n, fit.rank) == (expected["n_used"], expected["rank"])
    for name in ("rss", "r2", *["stderr"] * bool(expected["coef"])):
        np.testing.assert_allclose(getattr(fit, name), np.array(expected[name], float), rtol=1e-10)
    if "fitted" in expected:
        np.testing.assert_array_equal(fit.predict(x), expected["fitted"])
