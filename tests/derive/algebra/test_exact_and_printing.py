from fractions import Fraction

import pytest

from derive import algebra as a
from derive.algebra.exact import Evaluator, Undefined
from derive.algebra.printing import latex, text
from derive.checker.terms import definition

s, t, x, X, A = a.scalar("s"), a.scalar("t"), a.column("x"), a.matrix("X", "n", "p"), a.matrix("A", "p", "p")
DATA = {s: 2, t: 0, x: [1, 2, 4], X: [[1, 2], [3, 5], [0, 7]], A: [[1, 2], [2, 4]]}


def test_broadcasting_is_as_in_numpy():
    centred = Evaluator(DATA)(x * (X - a.mean(X)))
    assert (3 * centred).tolist() == [[-1, -8], [10, 2], [-16, 28]]


@pytest.mark.parametrize(
    "e", [*a.qr(X), *a.svd(X), a.cholesky(X.T @ X), a.pinv(A), a.pinv(X), a.sqrt(x), 1 / x]
)
def test_values_meet_the_checkers_definitions(e):
    facts = [fact for part in a.walk(e.core) for fact in definition(part)[1]]
    assert facts and all(map(Evaluator(DATA).holds, facts))


@pytest.mark.parametrize("e", [s / t, a.inv(A), a.sqrt(-s), a.cholesky(A), a.qr(A)[0], a.svd(A)[1]])
def test_undefined_operations_raise(e):
    with pytest.raises(Undefined):
        Evaluator(DATA)(e)


def test_exactness_is_lost_only_to_an_irrational_root():
    evaluator = Evaluator(DATA)
    assert evaluator(a.sqrt(s / 18)).item() == Fraction(1, 3) and evaluator.exact
    assert abs(evaluator(a.sqrt(s)).item() ** 2 - 2) < 1e-100 and not evaluator.exact


@pytest.mark.parametrize(
    ("item", "plain", "typeset"),
    [
        (s - (t - 1), "s - (t - 1)", r"s - \left(t - 1\right)"),
        (s / (t * s), "s/(t·s)", r"\frac{s}{t \, s}"),
        ((-s) ** 2, "(-s)²", r"\left(-s\right)^{2}"),
        (X.T @ (x * x), "Xᵀ (x·x)", r"X^{\top} \left(x \, x\right)"),
        (a.block(a.column("b", (1, "p")), 1), "b[1:]", "b[1:]"),
        (a.nonzero(a.size("n") - 1), "n - 1 ≠ 0", r"n - 1 \neq 0"),
        (a.independent(A), "A is invertible", r"A \text{ is invertible}"),
    ],
)
def test_printing(item, plain, typeset):
    assert (text(item), latex(item)) == (plain, typeset)


def test_shared_parts_do_not_print_exponentially():
    e = s
    for _ in range(100):
        e = e * e + 1
    assert len(text(e)) < 5000
