import ast
import sys
from pathlib import Path

import pytest

import derive.checker
from derive import algebra as a
from derive.algebra import Expr, Fact, equal, independent, nonnegative, nonzero, sqrt, total
from derive.checker import Rejected, ShapeError, Step, replay
from derive.prover import prove

s, t, x, y = a.scalar("s"), a.scalar("t"), a.column("x"), a.column("y")
X, A, B = a.matrix("X", "n", "p"), a.matrix("A", "p", "p"), a.matrix("B", "p", "p")
ZERO = a.number(0)
Q, R = a.qr(X)
BY_QR = equal(a.solve(R, Q.T @ y), a.solve(X.T @ X, X.T @ y))


def by_expansion(claim, *conditions):
    steps = [Step("given", condition, ZERO) for condition in conditions]
    replay(conditions, [claim], (*steps, Step("algebra", claim, a.zeros(*claim.term.shape))))


def test_it_imports_only_the_standard_library():
    imported = set()
    for path in Path(derive.checker.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= (
                    {node.module} if isinstance(node, ast.ImportFrom) else {n.name for n in node.names}
                )
    outside = {name for name in imported if not name.startswith("derive.checker.")}
    assert outside and {name.partition(".")[0] for name in outside} <= sys.stdlib_module_names


@pytest.mark.parametrize(
    ("claim", "condition"),
    [
        (equal(s / s, 1), nonzero(s)),
        (equal(0 * (1 / s), 0), nonzero(s)),
        (equal((1 / s) ** 0, 1), nonzero(s)),
        (equal(sqrt(s) ** 2, s), nonnegative(s)),
        (equal(a.inv(A), a.inv(A)), independent(A)),
        (equal(a.cholesky(A), a.cholesky(A)), a.definite(A)),
        (equal(y / x, y / x), nonzero(x)),
        (equal(Q, Q), independent(X)),
    ],
)
def test_an_operation_needs_its_condition_even_where_it_cancels(claim, condition):
    by_expansion(claim, condition)
    with pytest.raises(Rejected, match="not known to have a value"):
        by_expansion(claim)


@pytest.mark.parametrize(
    "claim",
    [
        equal(A @ B, B @ A),
        equal(A, A.T),
        equal(total(x * y), total(x) * total(y)),
        equal(x @ y.T, y @ x.T),
        equal(sqrt(s**2), s),
        equal(a.size("n"), a.size("p")),
        equal(a.pinv(X) @ X, a.eye("p")),
        equal(a.diag(x) @ x @ y.T, x @ y.T @ a.diag(x)),
        equal(a.block(a.vstack(s, t), 0), a.block(a.vstack(s, t), 1)),
    ],
)
def test_false_identities_are_rejected(claim):
    with pytest.raises(Rejected, match="does not follow"):
        by_expansion(claim)


@pytest.mark.parametrize(
    ("conditions", "step"),
    [
        ([], Step("given", nonzero(s), ZERO)),
        ([], Step("obvious", nonzero(s), ZERO)),
        ([], Step("algebra", equal(s, t), s - t)),
        ([], Step("algebra", equal(s, t), ZERO, ((s, t),))),
        ([], Step("algebra", independent(a.ones("n") @ a.ones("p").T), a.number(1))),
        ([], Step("algebra", nonnegative(X.T @ X), X.T @ X)),
        ([], Step("rank", nonnegative(a.size("n") - a.size("p")), X)),
        ([independent(X)], Step("rank", nonnegative(a.size("p") - a.size("n")), X)),
        ([independent(X)], Step("algebra", independent(X @ X.T), X @ X.T)),
        ([independent(A)], Step("algebra", a.definite(A), A)),
        ([a.definite(A)], Step("algebra", nonnegative(A), A)),
        ([nonzero(s), nonzero(t)], Step("algebra", nonzero(s + t), s + t)),
        ([Fact("zero", A @ A)], Step("squares", Fact("zero", A), ZERO)),
        ([nonnegative(t), equal((s - t + t) * (s - t + t), t * t)], Step("roots", equal(s, t), t)),
        ([nonzero(x.T @ y)], Step("factor", independent(x.T), y)),
    ],
)
def test_unsound_steps_are_rejected(conditions, step):
    with pytest.raises(Rejected, match="does not follow"):
        replay(conditions, [step.claim], (*(Step("given", fact, ZERO) for fact in conditions), step))


def test_a_certificate_proves_only_its_own_statement():
    certificate = prove(BY_QR, [independent(X)]).certificate
    replay([independent(X)], [BY_QR], certificate)
    with pytest.raises(Rejected):
        replay([], [BY_QR], certificate)
    with pytest.raises(Rejected, match="not reached"):
        replay([independent(X)], [equal(R.T, R)], certificate)


def test_every_corruption_of_a_certificate_is_rejected():
    certificate = prove(BY_QR, [independent(X)]).certificate
    assert len(certificate) > 3
    for i, step in enumerate(certificate):
        corruptions = [(), (step._replace(claim=Fact("zero", step.claim.term + 1)),)]
        if step.rule == "algebra":
            corruptions += [(step._replace(witness=2 * step.witness),), (step._replace(rule="given"),)]
        for corruption in corruptions:
            with pytest.raises(Rejected):
                replay([independent(X)], [BY_QR], certificate[:i] + corruption + certificate[i + 1 :])


@pytest.mark.parametrize(
    "huge",
    [((a.number(3) ** 64) ** 64) ** 64, total((x**64) ** 64), sum(map(a.scalar, "abcdefgh"), s) ** 40],
)
def test_oversized_expansions_are_refused(huge):
    with pytest.raises(Rejected, match="too large"):
        by_expansion(equal(huge, huge))


@pytest.mark.parametrize(
    "build",
    [lambda: X @ X, lambda: X + A, lambda: a.inv(X), lambda: s / A, lambda: s**0.5, lambda: Expr("exp", s)],
)
def test_ill_formed_expressions_cannot_be_built(build):
    with pytest.raises(ShapeError):
        build()
