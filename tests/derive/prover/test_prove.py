import pytest

from derive import algebra as a
from derive.algebra import block, equal, hstack, inv, mean, ones, solve, sqrt, total, vstack
from derive.algebra.printing import text
from derive.prover import entails, prove

n, x, y, X = a.size("n"), a.column("x"), a.column("y"), a.matrix("X", "n", "p")
dx, dy = x - mean(x), y - mean(y)
sxx, sxy, syy = total(dx**2), total(dx * dy), total(dy**2)
slope = sxy / sxx
line = vstack(mean(y) - slope * mean(x), slope)
varies = [a.nonzero(sxx), a.nonzero(syy)]


def normal(design):
    return solve(design.T @ design, design.T @ y)


def by_qr(design):
    q, r = a.qr(design)
    return solve(a.triu(r), q.T @ y)


def by_cholesky(design):
    lower = a.cholesky(design.T @ design / n)
    return solve(a.triu(lower.T), solve(a.tril(lower), design.T @ y / n))


def by_svd(design):
    u, s, v = a.svd(design)
    return v @ (u.T @ y / s)


def by_svd_inverse(design):
    u, s, v = a.svd(design)
    return v @ inv(a.diag(s)) @ u.T @ y


SOLVERS = [
    lambda design: inv(design.T @ design) @ design.T @ y,
    lambda design: (y.T @ design @ inv(design.T @ design)).T,
    lambda design: a.pinv(design) @ y,
    lambda design: a.pinv(design.T @ design) @ design.T @ y,
    by_qr,
    by_cholesky,
    by_svd,
    by_svd_inverse,
]


def assert_proved(claim, conditions=()):
    result = prove(claim, conditions, assume=False)
    assert result, result.reason


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("design", [X, hstack(ones("n"), X), hstack(ones("n"), x, x**2)])
def test_solvers_agree_for_any_design(solver, design):
    assert_proved(equal(solver(design), normal(design)), [a.independent(design)])


@pytest.mark.parametrize("solver", SOLVERS)
def test_solvers_give_the_line(solver):
    assert_proved(equal(solver(hstack(ones("n"), x)), line), varies[:1])
    assert_proved(equal(block(solver(hstack(x, ones("n"))), 0), slope), varies[:1])


@pytest.mark.parametrize("divisor", [1, n, n - 1])
def test_centred_predictors(divisor):
    design, centred = hstack(ones("n"), X), X - mean(X)
    coef = solve(centred.T @ centred / divisor, centred.T @ dy / divisor)
    params = vstack(mean(y) - mean(X) @ coef, coef)
    assert_proved(equal(design.T @ design @ params, design.T @ y), [a.independent(design)])
    assert_proved(equal(params, normal(design)), [a.independent(design)])


def test_one_column_by_the_pseudo_inverse():
    assert_proved(equal(a.pinv(dx) @ dy, slope), varies[:1])


def test_standardised_predictors_need_only_their_spread():
    design, spread = hstack(ones("n"), X), sqrt(mean((X - mean(X)) ** 2))
    coef = normal((X - mean(X)) / spread) / spread.T
    result = prove(equal(vstack(mean(y) - mean(X) @ coef, coef), normal(design)), [a.independent(design)])
    assert list(map(text, result.extra_conditions)) == ["sqrt(mean((X - mean(X))²))ᵀ ≠ 0"]


def test_ones_column_last():
    design, beta = hstack(ones("n"), X), normal(hstack(X, ones("n")))
    assert_proved(equal(vstack(block(beta, 1), block(beta, 0)), normal(design)), [a.independent(design)])


def cholesky_by_hand():
    l00 = sqrt(n)
    l10 = total(x) / l00
    l11 = sqrt(total(x**2) - l10**2)
    return (total(x * y) - l10 * total(y) / l00) / l11 / l11


@pytest.mark.parametrize(
    "formula",
    [
        (n * total(x * y) - total(x) * total(y)) / (n * total(x**2) - total(x) ** 2),
        total(dx * dy / (n - 1)) / total(dx**2 / (n - 1)),
        sxy / sqrt(sxx * syy) * sqrt(syy / (n - 1)) / sqrt(sxx / (n - 1)),
        mean(dx / sqrt(mean(dx**2)) * dy / sqrt(mean(dy**2))) * sqrt(4 * syy) / sqrt(2 * sxx) / sqrt(2),
        sxy / sqrt(mean(x**2) - mean(x) ** 2) ** 2 / n,
        cholesky_by_hand(),
    ],
)
def test_slopes(formula):
    assert_proved(equal(formula, slope), varies)


def test_r_squared_of_a_matrix_fit():
    design = hstack(ones("n"), x)
    r_squared = 1 - total((y - design @ by_qr(design)) ** 2) / syy
    assert_proved(equal(r_squared, (sxy / sqrt(sxx) / sqrt(syy)) ** 2), varies)


def test_invariant_without_division():
    k, m, s, new = map(a.scalar, "kmsv")
    assert_proved(equal((k + 1) * (m + (new - m) / (k + 1)), s + new), [equal(k * m, s), a.nonzero(k + 1)])


@pytest.mark.parametrize("width", [1, 6, 8])
def test_a_condition_that_tall_data_cannot_meet_is_never_assumed(width):
    design = hstack(*(a.column(f"x{j}") for j in range(width)))
    assert not prove(equal(design @ design.T @ inv(design @ design.T) @ y, y))


def test_a_cancelled_divisor_is_reported():
    result = prove(equal(slope * total(x) / total(x), slope), varies)
    assert list(map(text, result.extra_conditions)) == ["sum(x) ≠ 0"]
    assert not prove(equal(slope * total(x) / total(x), slope), varies, assume=False)


@pytest.mark.parametrize(
    ("claim", "conditions"),
    [
        (equal(sxy / (n - 1) / (sxx / n), slope), varies),
        (equal(sqrt(sxy**2) / sxx, slope), varies),
        (equal(X.T @ inv(X @ X.T) @ y, normal(X)), [a.independent(X)]),
        (equal(a.qr(X)[0] @ a.qr(X)[0].T, a.eye("n")), [a.independent(X)]),
        (equal(solve(a.tril(a.qr(X)[1]), a.qr(X)[0].T @ y), normal(X)), [a.independent(X)]),
        (equal(solve(a.qr(X)[1].T, a.qr(X)[0].T @ y), normal(X)), [a.independent(X)]),
        (equal(block(normal(hstack(ones("n"), X)), 1), normal(X)), [a.independent(hstack(ones("n"), X))]),
        (equal(x / (total(x) - n * mean(x)), x), []),
        (a.nonnegative(sxy), []),
    ],
)
def test_false_claims_stay_undecided(claim, conditions):
    assert not prove(claim, conditions)


@pytest.mark.parametrize(
    "conditions",
    [[equal(sxx, 0), a.nonzero(sxx)], [a.definite(-sxx)], [equal(n, 0)], [a.independent(hstack(x, x))]],
)
def test_conditions_that_contradict_each_other_prove_nothing(conditions):
    assert entails(conditions[0], conditions)
    assert "contradict" in prove(conditions[0], conditions).reason


def test_an_example_stands_in_for_the_search():
    cubes = equal(total(x**3), 1729)
    claim = equal(2 * total(x**3), 3458)
    assert not prove(claim, [cubes])
    assert prove(claim, [cubes], example={x: [9, 10]})
    assert "example" in prove(claim, [cubes], example={x: [9, 9]}).reason


def test_two_equals_signs_get_advice():
    with pytest.raises(TypeError, match=r"equal\(a, b\)"):
        prove(total(dx * y) == sxy)


def test_a_proof_and_its_parts_are_shown_readably():
    proof = prove(equal(total(x) / total(x), 1))
    assert repr(proof).splitlines()[1:] == ["  sum(x)/sum(x) = 1", "  extra condition: sum(x) ≠ 0"]
    assert r"\sum x \neq 0" in proof._repr_latex_()
    assert (repr(dx), dx._repr_latex_()) == ("x - mean(x)", r"$\displaystyle x - \overline{x}$")
    assert repr(prove(a.nonnegative(total(x)))) == "undecided: no proof was found of sum(x) ≥ 0"
