import pytest

from derive.models.regression import Squares, regression


def test_a_model_becomes_columns_weights_and_penalties():
    found = regression("sum(w*(m*x + q + c*sin(2*pi*t) - y)^2)/2 + lam*(m - 1)^2 + c^2", "m,q,c", "lam")
    assert (found.data, found.constants, found.intercept) == (("w", "x", "t", "y"), ("lam",), 1)
    assert found.rows == Squares("w", "y", ("x", "1", "sin(2 * 3.141592653589793 * t)"))
    assert set(found.penalties) == {
        Squares("2 * lam", "1", ("1", "0", "0")),
        Squares("2", "0", ("0", "0", "1")),
    }


def test_error_bars_are_weights_and_a_penalised_constant_is_no_intercept():
    assert regression("mean(((y - a - b*x)/s)^2)", "a,b").rows == Squares("(1 / s) ** 2", "y", ("1", "x"))
    assert regression("sum((y - a)^2) + a^2", "a").intercept is None


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("sum((y - a*x)^2) + sum((v - a*u)^2)", "one sum of squares"),
        ("sum((y - a*x)^2) + a", "one sum of squares"),
        ("y = a*(x - mean(x))", "all the rows"),
        ("mean((y - a*x)^2) + a^2", "all the rows"),
    ],
)
def test_other_objectives_are_declined(model, words):
    with pytest.raises(NotImplementedError, match=words):
        regression(model, "a")
