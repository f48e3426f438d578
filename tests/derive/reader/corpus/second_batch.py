# ruff: noqa
"""A second, mixed batch. The comment above a function gives its verdict and what it returns."""

from __future__ import annotations

import logging
import math
import operator
import warnings
from collections import namedtuple
from typing import NamedTuple, Optional, Sequence

import numpy as np
import numpy.typing as npt
import torch
import torch.nn.functional as F
from scipy import stats
from scipy.linalg import lstsq, qr, solve, solve_triangular

log = logging.getLogger(__name__)
Fit = namedtuple("Fit", ["slope", "intercept", "r2"])
MIN_POINTS: int = 3


class Result(NamedTuple):
    intercept: float
    slope: float


def _validate(x, y):
    x, y = np.asarray(x, float).ravel(), np.asarray(y, float).ravel()
    if x.size != y.size:
        raise ValueError("x and y must have the same length: %d vs %d" % (x.size, y.size))
    if x.size < MIN_POINTS:
        raise ValueError("too few points")
    if not (np.all(np.isfinite(x)) and np.isfinite(y).all()):
        raise ValueError("non-finite input")
    if np.allclose(x, x[0]):
        raise ValueError("x is constant")
    return x, y


# proved: slope,intercept,r2
def validated(x: npt.ArrayLike, y: npt.ArrayLike) -> Fit:
    x, y = _validate(x, y)
    log.debug("fitting %d points", len(x))
    (sxx, sxy), (_, syy) = np.cov(x, y, ddof=0)
    slope = sxy / sxx
    r2 = sxy**2 / (sxx * syy) if syy > 0 else 1.0
    return Fit(slope, y.mean() - slope * x.mean(), r2)


# proved: intercept,slope
def drops_missing(x, y) -> Result:
    keep = ~(np.isnan(x) | np.isnan(y))
    x, y = x[keep], y[keep]
    if np.ptp(x) == 0:
        warnings.warn("flat x")
        return Result(float(np.mean(y)), 0.0)
    slope = np.inner(x - np.average(x), y) / np.square(x - np.average(x)).sum()
    return Result(np.mean(y - slope * x), slope)


# proved: r
def clipped_correlation(x, y):
    xm, ym = x - x.mean(), y - y.mean()
    r = np.dot(xm / np.linalg.norm(xm), ym / np.linalg.norm(ym))
    return max(min(r, 1.0), -1.0)


# proved: params
def standardised(X, y):
    mu, sigma = X.mean(0), X.std(0)
    Z = (X - mu) / sigma
    w = np.linalg.solve(Z.T @ Z, Z.T @ (y - y.mean()))
    coef = w / sigma
    return np.append(y.mean() - coef @ mu, coef)


# refuted: params
def never_unscaled(X, y):
    Z = (X - X.mean(0)) / X.std(0)
    return np.linalg.lstsq(np.insert(Z, 0, 1, axis=1), y, rcond=None)[0]


# proved: params
def from_covariance_matrix(X, y):
    C = np.cov(np.column_stack([X, y]), rowvar=False)
    coef = solve(C[:-1, :-1], C[:-1, -1], assume_a="pos")
    return y.mean() - X.mean(axis=0).dot(coef), coef


# proved: coefficients
def full_qr(A, b):
    Q, R = qr(A)
    k = A.shape[1]
    return solve_triangular(R[:k, :k], (Q.T @ b)[:k])


# proved: params
def optional_intercept(X, y, fit_intercept: bool = True, weights: Optional[np.ndarray] = None):
    X = np.atleast_2d(X)
    if fit_intercept:
        X = np.concatenate((np.ones((X.shape[0], 1), dtype=X.dtype), X), axis=1)
    W = np.diag(np.ones(len(y)) if weights is None else weights)
    if np.linalg.matrix_rank(X) < X.shape[1]:
        raise np.linalg.LinAlgError("rank deficient")
    return np.linalg.inv(X.T @ W @ X) @ (X.T @ W @ y)


# proved: coefficients
def falls_back(X, y):
    try:
        return np.linalg.solve(X.T @ X, X.T @ y)
    except np.linalg.LinAlgError:
        return lstsq(X, y)[0]


# proved: coefficients
def truncated_svd(X, y, rcond=1e-15):
    u, s, vh = np.linalg.svd(X, full_matrices=False)
    s_inv = np.where(s > rcond * s.max(), 1 / s, 0.0)
    return vh.T @ np.diag(s_inv) @ u.T @ y


# refuted: coefficients
def forgets_to_invert(X, y):
    u, s, vh = np.linalg.svd(X, full_matrices=False)
    return vh.T @ (s * (u.T @ y))


# proved: coefficients
def gram_by_loops(X, y):
    n, p = X.shape
    G, g = np.zeros((p, p)), np.empty(p)
    for j in range(p):
        g[j] = sum(X[i, j] * y[i] for i in range(n))
        for k in range(p):
            for i in range(n):
                G[j][k] += X[i][j] * X[i][k]
    return np.linalg.solve(G, g)


# proved: r2
def hat_matrix(x, y):
    X = np.array([np.ones_like(x), x]).T
    H = X @ np.linalg.inv(X.T @ X) @ X.T
    e = (np.eye(len(x)) - H) @ y
    return 1 - e.var() / y.var()


# refuted: r2
def uncentred_total(x, y):
    m, b = np.polyfit(x, y, 1)
    line = np.poly1d([m, b])
    return 1 - np.sum((y - line(x)) ** 2) / np.sum(y**2)


# refuted: slope
def square_outside_the_sum(x, y):
    return np.sum((x - np.mean(x)) * (y - np.mean(y))) / np.sum(x - np.mean(x)) ** 2


# proved: params
def padded(X: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    if X.dim() == 1:
        X = X.unsqueeze(1)
    with torch.no_grad():
        A = F.pad(X, (1, 0), value=1.0)
        Q, R = torch.linalg.qr(A, mode="reduced")
        beta = torch.linalg.solve_triangular(R, Q.transpose(-2, -1) @ y.view(-1, 1), upper=True)
    return beta.flatten()


# proved: slope,intercept
def safe_division(x, y):
    x, y = torch.as_tensor(x, dtype=torch.float64), torch.as_tensor(y, dtype=torch.float64)
    var, mx = torch.var_mean(x, correction=0)
    cov = torch.einsum("i,i->", x - mx, y) / x.numel()
    slope = torch.where(var > 0, cov / var, torch.zeros_like(var))
    return slope, y.mean() - slope * mx


# refuted: r
def mixed_corrections(x: torch.Tensor, y: torch.Tensor):
    return ((x - x.mean()) * (y - y.mean())).mean() / (x.std() * y.std())


# refuted: params
def penalised_by_default(X, y, l2=1e-3):
    A = torch.column_stack([X.new_ones(len(X)), X])
    penalty = l2 * torch.eye(A.shape[1], dtype=A.dtype)
    penalty[0, 0] = 0
    return torch.linalg.solve(A.T @ A + penalty, A.T @ y)


# proved: slope,intercept
def counted_while(xs: Sequence[float], ys: Sequence[float]):
    sums = {"x": 0.0, "y": 0.0, "xx": 0.0, "xy": 0.0}
    i = 0
    while i < len(xs):
        sums["x"] += xs[i]
        sums["y"] += ys[i]
        sums["xx"] += math.pow(xs[i], 2)
        sums["xy"] += xs[i] * ys[i]
        i += 1
    det = i * sums["xx"] - sums["x"] ** 2
    if math.isclose(det, 0.0, abs_tol=1e-12):
        raise ZeroDivisionError
    return (i * sums["xy"] - sums["x"] * sums["y"]) / det, (
        sums["xx"] * sums["y"] - sums["x"] * sums["xy"]
    ) / det


# proved: slope
def starts_from_the_first_row(x: list[float], y: list[float]) -> float:
    mx, my, sxx, sxy = x[0], y[0], 0.0, 0.0
    for i in range(1, len(x)):
        dx, dy = x[i] - mx, y[i] - my
        sxx += dx * dx * i / (i + 1)
        sxy += dx * dy * i / (i + 1)
        mx += dx / (i + 1)
        my += dy / (i + 1)
    return sxy / sxx


# proved: slope,intercept
def unzipped(data):
    xs, ys = zip(*data)
    if len(set(xs)) == 1:
        return 0.0, sum(ys) / len(ys)
    n = len(xs)
    dot = lambda u, v: sum(map(operator.mul, u, v))
    b = (dot(xs, ys) - sum(xs) * sum(ys) / n) / (dot(xs, xs) - sum(xs) ** 2 / n)
    return b, (sum(ys) - b * sum(xs)) / n


# proved: slope
def trend(values):
    n = len(values)
    centre = (n - 1) / 2
    top = sum((t - centre) * v for t, v in enumerate(values))
    return top / sum((t - centre) ** 2 for t in range(n))


# refuted: slope
def skips_zeros(x, y):
    pairs = [(a, b) for a, b in zip(x, y) if a and b]
    mx = sum(a for a, _ in pairs) / len(pairs)
    return sum((a - mx) * b for a, b in pairs) / sum((a - mx) ** 2 for a, _ in pairs)


# refuted: slope
def sorts_one_side(x, y):
    x = sorted(x)
    mx = sum(x) / len(x)
    return sum((a - mx) * b for a, b in zip(x, y)) / sum((a - mx) ** 2 for a in x)


# refuted: slope,intercept
def shadows_its_argument(x, y):
    n, sx, sy, sxy, sxx = len(x), sum(x), sum(y), 0, 0
    for x, y in zip(x, y):
        sxy += x * y
        sxx += x * x
    slope = (n * sxy - sx * sy) / (n * sxx - sx**2)
    return slope, y - slope * x


# proved: params
def cramer(x, y):
    s = [sum(v**k for v in x) for k in range(5)]
    t = [sum(v**k * w for v, w in zip(x, y)) for k in range(3)]

    def det(m):
        return sum(
            m[0][j] * (m[1][(j + 1) % 3] * m[2][(j + 2) % 3] - m[1][(j + 2) % 3] * m[2][(j + 1) % 3])
            for j in range(3)
        )

    m = [s[i : i + 3] for i in range(3)]
    return [
        det([[t[i] if j == c else m[i][j] for j in range(3)] for i in range(3)]) / det(m) for c in range(3)
    ]


# proved: intercept,slope
def gaussian_elimination(x, y):
    rows = [[1.0, v] for v in x]
    a = [
        [sum(r[i] * r[j] for r in rows) for j in range(2)] + [sum(r[i] * t for r, t in zip(rows, y))]
        for i in range(2)
    ]
    for c in range(2):
        pivot = max(range(c, 2), key=lambda r: abs(a[r][c]))
        a[c], a[pivot] = a[pivot], a[c]
        if abs(a[c][c]) < 1e-12:
            raise ValueError("singular")
        a[c] = [v / a[c][c] for v in a[c]]
        for r in range(2):
            if r != c:
                a[r] = [v - a[r][c] * w for v, w in zip(a[r], a[c])]
    return a[0][2], a[1][2]


# proved: slope,intercept,r2
def preallocated(x, y):
    n = len(x)
    xbar, ybar = sum(x) / n, sum(y) / n
    deviations = [0.0] * n
    for i in range(n):
        deviations[i] = x[i] - xbar
    b1 = sum(d * v for d, v in zip(deviations, y)) / sum(d * d for d in deviations)
    b0 = ybar - b1 * xbar
    predictions = [b0 + b1 * v for v in x]
    print("slope = {:.3f}".format(b1), f"intercept = {round(b0, 2)}")
    explained = sum((f - ybar) ** 2 for f in predictions)
    total = sum((v - ybar) ** 2 for v in y)
    return dict(slope=b1, intercept=b0, r2=explained / total if total else 0.0)


class Regression:
    def __init__(self, add_bias=True):
        self.add_bias = add_bias
        self.coef_ = None

    @staticmethod
    def _augment(X):
        return np.hstack((np.ones((X.shape[0], 1)), X))

    def fit(self, X, y):
        X = self._augment(X) if self.add_bias else X
        theta = np.linalg.pinv(X.T @ X) @ X.T @ y.reshape(-1, 1)
        self.intercept_, self.coef_ = theta[0, 0], theta[1:].ravel()
        return self

    def predict(self, X):
        return X @ self.coef_ + self.intercept_


# proved: params
def estimator(X, y):
    model = Regression().fit(X, y)
    return np.array([model.intercept_, *model.coef_])


# proved: params,stderr,_
def inference(X, y):
    A = np.c_[np.ones(len(y)), X]
    inverse = np.linalg.inv(A.T @ A)
    b = inverse @ A.T @ y
    spare = len(y) - len(b)
    errors = np.sqrt(np.diag(inverse) * np.sum((y - A @ b) ** 2) / spare)
    return b, errors, 2 * stats.t.sf(np.abs(b / errors), spare)


if __name__ == "__main__":
    print(validated([1, 2, 3], [2, 4, 7]))
