import json
import re
from contextlib import suppress
from fractions import Fraction

import pytest

from derive.cli import main
from derive.statements.deciding import decide
from tests.derive.models.running import as_fractions, value


def decided(claim, given=()):
    """With a, b and c as single numbers."""
    return decide(claim, given, sorted(set(re.findall(r"\b[abc]\b", " ".join([claim, *given])))))


@pytest.mark.parametrize(
    "statement",
    [
        "sum((x - mean(x))*y) = Sxy",
        "sum(x*y) = Sxy; sum(x) = 0",
        "Sxy = 2*Sxx; y = 2*x + 1",
        "Sxy = 0; Sxx = 0",
        "Sxx > 0; Sxx != 0",
        "Sxy^2 <= Sxx*Syy",
        "sum(x*y)^2 <= sum(x^2)*sum(y^2)",
        "mean(x^2) >= mean(x)^2",
        "sum((x + y)^2) <= 2*sum(x^2) + 2*sum(y^2)",
        "x^2 + y^2 >= 2*x*y",
        "a^2 + a*b + b^2 >= 0",
        "sum((x - c)^2) >= Sxx",
        "x >= 0; x > 100",
        "a >= c; a >= b; b >= c",
        "10²³ * x⁴ = 1e23 * x^4",
        "v.T @ X.T @ X @ v >= 0",
        "sum(x) = 10*mean(x); n = 10",
    ],
)
def test_true_statements_are_proved_with_no_further_condition(statement):
    claim, *given = statement.split(";")
    answer = decided(claim, given)
    assert answer, answer
    assert answer.extra_conditions == []


@pytest.mark.parametrize(
    ("claim", "needed"),
    [
        ("-1 <= corr(x, y) <= 1", ["sum((x - mean(x))²) ≠ 0", "sum((y - mean(y))²) ≠ 0"]),
        ("X.T @ (y - X @ solve(X.T@X, X.T@y)) = 0", ["Xᵀ X is invertible"]),
        ("sum(log(x) - mean(log(x))) = 0", ["x > 0"]),
        ("x/x = 1", ["x ≠ 0"]),
    ],
)
def test_what_a_statement_needs_to_have_a_value_is_reported(claim, needed):
    answer = decide(claim)
    assert (answer.verdict, answer.extra_conditions) == ("proved", needed)


def test_a_decimal_keeps_every_digit():
    assert decide("0.10000000000000000001 = 0.1").verdict == "refuted"
    assert decide("9007199254740993.0 = 9007199254740993") and decide("0e99999999999 = 0")


def test_a_definite_matrix_is_symmetric_and_positive_and_another_need_not_be():
    for claim in ("y.T @ W @ x = x.T @ W @ y", "y.T @ W @ y >= 0"):
        assert decide(claim, definite="W")
        assert decide(claim, matrices="W").verdict == "refuted"


@pytest.mark.parametrize(
    "statement",
    [
        "sum(x*y) == sum((x - mean(x))*y)",
        "sum((x - mean(x))^2) > 0",
        "sum(x*y) >= 0; sum(x) == 100; sum(y) == 7",
        "var(y) == 3*var(x); sum(y - 2*x) == 0",
        "sum(x) != 17",
        "abs(sum(x)) == sum(x)",
        "len(x) < 50",
    ],
)
def test_a_counterexample_meets_the_conditions_and_breaks_the_claim(statement):
    claim, *given = statement.split("; ")
    answer = decide(claim, given)
    assert answer.verdict == "refuted"
    data = {"x": [Fraction(0)] * int(answer.counterexample["n"])}
    data |= {
        name: as_fractions(answer.counterexample[name]) for name in "xy" if name in answer.counterexample
    }
    assert all(value(condition, data) for condition in given)
    assert not value(claim, data)


@pytest.mark.parametrize(
    "claim", ["log(x*y) = log(x) + log(y)", "exp(x) > 0", "x/(x - x) = 1", "sqrt(2)^2 = 2 + 1e-90"]
)
def test_what_is_beyond_reach_is_undecided_and_never_refuted(claim):
    assert decide(claim).verdict == "undecided"


@pytest.mark.parametrize(
    "given", ["Sxx < 0", "Sxx = 0; Sxx != 0", "a > 1; a < 0", "sum(x) = 1; sum(x) = 2", "n = 0"]
)
def test_conditions_that_contradict_each_other_are_refused(given):
    with pytest.raises(ValueError, match="contradict"):
        decided("1 = 2", given.split(";"))


@pytest.mark.parametrize("given", ["2*n = 3", "exp(a) < 0", "a = sqrt(2)", "1e150*(sqrt(2)^2 - 2) < 0"])
def test_conditions_that_no_data_is_found_to_meet_prove_nothing(given):
    with suppress(ValueError):  # they may be shown to contradict each other
        assert decided(given, [given]).verdict == "undecided"


@pytest.mark.parametrize(
    ("term", "given"),
    [
        ("log(x)", ["x < 0"]),
        ("sqrt(a)", ["a < 0"]),
        ("1/(sin(a)^2 + cos(a)^2 - 1)", []),
        ("log(log(1/(1 + a^2)))", []),
    ],
)
def test_a_claim_that_never_has_a_value_is_not_proved(term, given):
    assert decided(f"{term} = {term}", given).verdict == "undecided"


@pytest.mark.parametrize("claim", ["1e150*(sqrt(2)^2 - 2) = 0", "sqrt(2e200*a)^2 = 2e200*a"])
def test_the_rounding_of_a_root_refutes_nothing(claim):
    assert decided(claim)


def test_an_irrational_side_is_marked():
    assert decide("sqrt(2) = 1.5").counterexample["left side"] == "≈1.4142135623731"


def test_a_hint_adds_no_condition():
    assert not decide("sqrt(sum(x^2)) > 0*sum(exp(y))")


def test_the_command(capsys):
    assert main(["prove", "Sxy/Sxx*Sxx = Sxy", "--given", "Sxx != 0", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["conditions"] == ["Sxx != 0"]
    assert main(["prove", "sum(x*y) = Sxy"]) == 1
    assert "left side = " in capsys.readouterr().out
    assert main(["prove", "exp(x) > 0"]) == 3
    assert main(["prove", "sum(x)"]) == main(["prove", "qr", "--given", "n > 1"]) == 2
