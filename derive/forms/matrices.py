"""The coefficients for any number of columns."""

from derive import algebra
from derive.algebra import (
    Expr,
    column,
    diag,
    inv,
    matrix,
    mean,
    named,
    scalar,
    solve,
    substitute,
    tril,
    triu,
    vstack,
)
from derive.calculus.matrices import normal_equations, with_factors
from derive.forms import accuracy
from derive.forms.form import Form, Formula
from derive.forms.notation import FULL_RANK, FULL_RANK_WITH_ONES, X, dy, mean_y, y

SQUARED = (
    "Forming XᵀX squares the condition number, so it loses twice the digits that QR does on nearly collinear "
    "columns, such as the ones beside a predictor that is far from zero."
)
PIVOTED = (
    f"{SQUARED} Pivoting also depends on units: if two columns differ in length by as many digits as the "
    "dtype has, it can pick a pivot that is all rounding error, and the error bound does not hold."
)
COLLINEAR = (
    "It loses as many digits as the condition number has, and twice that when the residual is large. It does "
    "not cure collinearity: dependent columns give huge or infinite coefficients."
)

_beta = column("β", "p")
_equations = normal_equations((y - X @ _beta).T @ (y - X @ _beta), [_beta])
((_gram, _moments),) = _equations.entries()
gram, moments = named("G", _gram), named("g", _moments)


def _on_design(name: str, title: str, solution: Expr, fragile: str, bound: Expr, *steps: Formula) -> Form:
    return Form(name, title, "design", solution, (FULL_RANK,), fragile, bound, steps)


def qr_factors(design: Expr) -> tuple[Expr, Expr]:
    q, r = algebra.qr(design)
    return named("Q", q), named("R", r)


def _by_qr(design: Expr, response: Expr) -> Expr:
    q, r = qr_factors(X)
    return substitute(with_factors(_equations, X, [q, triu(r)], orthonormal=[q]), {X: design, y: response})


L = named("L", algebra.cholesky(gram))
U, s, V = (named(name, factor) for name, factor in zip("UsV", algebra.svd(X), strict=True))

NORMAL = _on_design(
    "normal", "The normal equations, solved", solve(gram, moments), PIVOTED, accuracy.GRAM_MATRIX
)
INVERSE = _on_design(
    "inverse", "The normal equations, by the inverse", inv(gram) @ X.T @ y, PIVOTED, accuracy.GRAM_MATRIX
)
QR = _on_design("qr", "The QR factorisation", _by_qr(X, y), COLLINEAR, accuracy.ORTHOGONAL)
CHOLESKY = _on_design(
    "cholesky",
    "The Cholesky factorisation",
    solve(triu(L.T), named("w", solve(tril(L), moments))),
    SQUARED + " It fails once rounding leaves XᵀX indefinite.",
    accuracy.GRAM_MATRIX,
)
SVD = _on_design(
    "svd",
    "The singular value decomposition",
    with_factors(_equations, X, [U, diag(s), V.T], orthonormal=[U, V]),
    "Unlike QR it depends on the units of the columns, so scale them first. No small singular value is cut "
    "off: dependent columns give huge or infinite coefficients.",
    accuracy.UNSCALED,
)

z, rest = column("z"), matrix("A", "n", "q")
_length = named("length", z.T @ z, r"\ell")
_loadings, _share = named("loadings", z.T @ rest / _length, "a"), named("share", z.T @ y / _length, "c")
ORTHOGONALISE = Formula(
    "orthogonalise",
    "Regress the later columns and y on the column z, and keep their residuals.",
    {"z": z, "rest": rest, "y": y},
    (_loadings, _share, rest - z @ _loadings, y - z @ _share),
)
_known = {"loadings": matrix("a", 1, "q"), "share": scalar("c"), "later": column("b", "q")}
SUBSTITUTE = Formula(
    "substitute",
    "Put the coefficient of z in front of those of the later columns.",
    _known,
    (vstack(_known["share"] - _known["loadings"] @ _known["later"], _known["later"]),),
)
GRAM_SCHMIDT = _on_design(
    "gram-schmidt",
    "Successive orthogonalisation (modified Gram-Schmidt)",
    NORMAL.solution,
    COLLINEAR + " It loops over the columns, so it is slow when they are many.",
    accuracy.ORTHOGONAL,
    ORTHOGONALISE,
    SUBSTITUTE,
)

centre = named("centre", mean(X), r"\bar{X}")
centred = named("centred", X - centre, r"\tilde{X}")
_slopes = named("slopes", _by_qr(centred, dy), "b")
CENTRED = Form(
    "centred",
    "QR of the centred predictors",
    "predictors",
    vstack(named("intercept", mean_y - centre @ _slopes, "b_0"), _slopes),
    (FULL_RANK_WITH_ONES,),
    "Centring removes the trouble of predictors that are far from zero, but not of those that are nearly "
    "collinear with each other. It always fits an intercept.",
    accuracy.TWO_PASSES,
)

FORMS = (NORMAL, INVERSE, QR, CHOLESKY, SVD, GRAM_SCHMIDT, CENTRED)
