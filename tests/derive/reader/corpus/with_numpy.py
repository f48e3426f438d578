# ruff: noqa
"""Regression in NumPy and SciPy. The comment above a function gives its verdict and what it returns."""

import numpy as np
import scipy.linalg as sla
from numpy.linalg import inv, pinv
from scipy import stats

TOLERANCE = 1e-12
EPSILON = 1e-8


# proved: slope,intercept
def centred(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The textbook line."""
    x = np.asarray(x, dtype=np.float64)
    y = np.asarray(y, dtype=float)
    assert x.shape == y.shape, "x and y differ in shape"
    dx = x - x.mean()
    slope = np.sum(dx * (y - y.mean())) / np.sum(dx**2)
    return float(slope), float(y.mean() - slope * x.mean())


# proved: slope
def covariance_over_variance(x, y):
    return np.cov(x, y)[0, 1] / np.var(x, ddof=1)


# refuted: slope
def mixed_ddof(x, y):
    return np.cov(x, y)[0, 1] / np.var(x)


# proved: slope,intercept,r
def from_correlation(x, y):
    r = np.corrcoef(x, y)[0][1]
    slope = r * y.std() / x.std()
    return slope, np.mean(y) - slope * np.mean(x), r


# refuted: slope
def spreads_swapped(x, y):
    return np.corrcoef(x, y)[0, 1] * np.std(x) / np.std(y)


# proved: slope,intercept
def guarded(x, y):
    n = len(x)
    if n < 2 or n != len(y):
        raise ValueError(f"need two points, got {n}")
    denominator = n * np.dot(x, x) - x.sum() ** 2
    if abs(denominator) < TOLERANCE:
        return 0.0, y.mean()
    slope = (n * np.dot(x, y) - x.sum() * y.sum()) / denominator
    return slope, (y.sum() - slope * x.sum()) / n


# refuted: slope
def epsilon_in_denominator(x, y):
    dx, dy = x - x.mean(), y - y.mean()
    return (dx @ dy) / (dx @ dx + EPSILON)


# undecided: slope
def column_against_vector(x, y):
    x = x.reshape(-1, 1)
    return np.sum((x - x.mean()) * (y - y.mean())) / np.sum((x - x.mean()) ** 2)


# refuted: slope,intercept
def centred_in_place(x, y):
    dx = x
    dx -= x.mean()
    slope = dx.dot(y) / dx.dot(dx)
    return slope, y.mean() - slope * x.mean()


# proved: slope,intercept
def centred_on_a_copy(x, y):
    dx = x.copy()
    dx -= x.mean()
    slope = dx.dot(y) / dx.dot(dx)
    return slope, y.mean() - slope * x.mean()


# proved: slope,intercept
def by_lstsq(x, y):
    design = np.vstack([x, np.ones(len(x))]).T
    m, c = np.linalg.lstsq(design, y, rcond=None)[0]
    return m, c


# refuted: intercept,slope
def polyfit_order(x, y):
    intercept, slope = np.polyfit(x, y, 1)
    return intercept, slope


# proved: slope,intercept,r2
def polyfit_with_score(x, y):
    coefficients = np.polyfit(x, y, deg=1)
    fitted = np.polyval(coefficients, x)
    r2 = 1 - ((y - fitted) ** 2).sum() / ((y - y.mean()) ** 2).sum()
    return {"slope": coefficients[0], "intercept": coefficients[1], "r2": r2}


# proved: intercept,slope
def two_by_two(x, y):
    a = np.array([[x.size, x.sum()], [x.sum(), (x * x).sum()]])
    b = np.array([y.sum(), (x * y).sum()])
    return np.linalg.solve(a, b)


# proved: slope,intercept,r
def by_linregress(x, y):
    result = stats.linregress(x, y)
    return result.slope, result.intercept, result.rvalue


# proved: r
def standard_scores(x, y):
    zx = (x - x.mean()) / x.std(ddof=1)
    zy = (y - y.mean()) / y.std(ddof=1)
    return (zx * zy).sum() / (len(x) - 1)


# refuted: r
def loses_the_sign(x, y):
    c = np.cov(x, y)
    return np.sqrt(c[0, 1] ** 2 / (c[0, 0] * c[1, 1]))


# proved: coefficients
def normal_equations(X, y):
    return inv(X.T @ X) @ X.T @ y


# proved: coefficients
def pseudo_inverse(X, y):
    return pinv(X).dot(y)


# proved: coefficients
def by_qr(X, y):
    Q, R = np.linalg.qr(X)
    return sla.solve_triangular(R, Q.T @ y)


# proved: coefficients
def by_cholesky(X, y):
    L = np.linalg.cholesky(X.T @ X)
    z = sla.solve_triangular(L, X.T @ y, lower=True)
    return sla.solve_triangular(L.T, z, lower=False)


# refuted: coefficients
def wrong_triangle(X, y):
    L = np.linalg.cholesky(X.T @ X)
    z = sla.solve_triangular(L, X.T @ y)
    return sla.solve_triangular(L.T, z)


# proved: coefficients
def by_cho_solve(X, y):
    return sla.cho_solve(sla.cho_factor(X.T @ X), X.T @ y)


# proved: coefficients
def by_svd(X, y):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    return Vt.T @ ((U.T @ y) / s)


# proved: coefficients
def by_einsum(X, y):
    return np.linalg.solve(np.einsum("ni,nj->ij", X, X), np.einsum("ni,n->i", X, y))


# refuted: coefficients
def hidden_ridge(X, y, alpha=1e-6):
    return np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y)


# proved: coefficients
def ridge_switched_off(X, y, alpha=0.0):
    return np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y)


def add_ones(X):
    return np.c_[np.ones((X.shape[0], 1)), X]


# proved: params
def with_helper(X, y):
    A = add_ones(X)
    return np.linalg.inv(A.T.dot(A)).dot(A.T).dot(y)


# refuted: params
def ones_last(X, y):
    A = np.hstack([X, np.ones((len(X), 1))])
    return np.linalg.solve(A.T @ A, A.T @ y)


# proved: params
def centred_columns(X, y):
    means = X.mean(axis=0)
    Xc = X - means
    coef = np.linalg.solve(Xc.T @ Xc, Xc.T @ (y - y.mean()))
    return np.concatenate([[y.mean() - means @ coef], coef])


# refuted: params
def mean_of_everything(X, y):
    Xc = X - X.mean()
    coef = np.linalg.solve(Xc.T @ Xc, Xc.T @ (y - y.mean()))
    return np.r_[y.mean() - X.mean(axis=0) @ coef, coef]


# proved: params
def filled_design(X, y):
    n, p = X.shape
    A = np.ones((n, p + 1))
    A[:, 1:] = X
    Q, R = np.linalg.qr(A)
    return np.linalg.solve(R, Q.T @ y)


# proved: coefficients
def row_by_row(X, y):
    p = X.shape[1]
    gram, moment = np.zeros((p, p)), np.zeros(p)
    for row, target in zip(X, y):
        gram += np.outer(row, row)
        moment += row * target
    return np.linalg.solve(gram, moment)


# proved: params,r2
def with_score(X, y):
    A = np.column_stack((np.ones(len(y)), X))
    beta, *_ = np.linalg.lstsq(A, y, rcond=None)
    residuals = y - A @ beta
    return beta, 1 - np.sum(residuals**2) / np.sum((y - np.mean(y)) ** 2)


# refuted: slope,intercept
def integer_result(x, y):
    result = np.array([0, 0])
    result[0] = np.cov(x, y, bias=True)[0, 1] / x.var()
    result[1] = y.mean() - result[0] * x.mean()
    return result
