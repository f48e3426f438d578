# ruff: noqa
"""Less usual loops and layouts. The comment above a function gives its verdict and what it returns."""

import functools
import operator

import numpy as np
from numpy.linalg import *


# proved: params
def welford_with_vectors(X, y):
    p = X.shape[1]
    count, mean_x, mean_y, s_xx, s_xy = 0, np.zeros(p), 0.0, np.zeros((p, p)), np.zeros(p)
    for row, target in zip(X, y):
        count += 1
        step = row - mean_x
        mean_x = mean_x + step / count
        mean_y += (target - mean_y) / count
        s_xx += np.outer(step, row - mean_x)
        s_xy += step * (target - mean_y)
    slopes = solve(s_xx, s_xy)
    return np.r_[mean_y - mean_x @ slopes, slopes]


# proved: slope
def all_pairs(x, y):
    dx, dy = x[:, None] - x[None, :], np.subtract.outer(y, y)
    return (dx * dy).sum() / (dx**2).sum()


# proved: slope
def compensated(x, y):
    def total(values):
        result = lost = 0.0
        for value in values:
            term = value - lost
            bigger = result + term
            lost, result = (bigger - result) - term, bigger
        return result

    centre = functools.reduce(operator.add, x) / len(x)
    return total((a - centre) * b for a, b in zip(x, y)) / total(abs(a - centre) ** 2 for a in x)


# proved: slope
def centres_a_list_in_place(x: list, y: list):
    centre = sum(x) / len(x)
    for i in range(len(x)):
        x[i] -= centre
    return sum(map(operator.mul, x, y)) / sum(v * v for v in x)


# refuted: slope
def recomputes_the_mean_while_centring(x: list, y: list):
    for i in range(len(x)):
        x[i] -= sum(x) / len(x)
    return sum(map(operator.mul, x, y)) / sum(v * v for v in x)


# refuted: slope
def rows_that_are_one_list(x: list, y: list):
    sums, centre = [[0.0]] * 2, sum(x) / len(x)
    for a, b in zip(x, y):
        sums[0][0] += (a - centre) ** 2
        sums[1][0] += (a - centre) * b
    return sums[1][0] / sums[0][0]


# proved: params
def ones_in_the_last_column(X, y):
    n, p = X.shape
    design = np.ones((n, p + 1))
    design[:, :p] = X
    solution = lstsq(design, y, rcond=None)[0]
    return solution[p], solution[:p]


# proved: coefficients
def gram_from_lists(X: list, y: list):
    columns = list(zip(*X))
    gram = [[sum(map(operator.mul, u, v)) for v in columns] for u in columns]
    return solve(gram, [sum(map(operator.mul, u, y)) for u in columns])


# refuted: coefficients
def takes_vh_for_v(X, y):
    U, s, V = svd(X, full_matrices=False)
    return V @ (U.T @ y / s)


# refuted: coefficients
def jitter_on_the_diagonal(X, y):
    gram = X.T @ X
    gram[np.diag_indices_from(gram)] += 1e-6
    return solve(gram, X.T @ y)


# refuted: params
def no_intercept(X, y):
    return pinv(X) @ y


# refuted: r2
def adjusted(x, y):
    return 1 - (1 - np.corrcoef(x, y)[0, 1] ** 2) * (len(x) - 1) / (len(x) - 2)


class Centring:
    def centred(self, values):
        return values - np.mean(values)


class Slope(Centring):
    def fit(self, x, y):
        return self.centred(x) @ y / (self.centred(x) @ x)


# proved: slope
def inherits(x, y):
    return Slope().fit(x, y)


# proved: params
def back_substitution(X, y):
    Q, R = qr(np.column_stack([np.ones(len(y)), X]))
    z = Q.T @ y
    k = len(z)
    beta = np.zeros(k)
    for i in range(k - 1, -1, -1):
        beta[i] = (z[i] - R[i, i + 1 :] @ beta[i + 1 :]) / R[i, i]
    return beta


# proved: coefficients
def both_substitutions(X, y):
    L, b, p = cholesky(X.T @ X), X.T @ y, X.shape[1]
    for i in range(p):
        b[i] = (b[i] - sum(L[i][j] * b[j] for j in range(i))) / L[i][i]
    for i in reversed(range(p)):
        b[i] = (b[i] - np.dot(L[i + 1 :, i], b[i + 1 :])) / L[i, i]
    return b


# refuted: coefficients
def substitutes_in_the_wrong_order(X, y):
    Q, R = qr(X)
    z, beta = Q.T @ y, np.zeros(X.shape[1])
    for i in range(len(z)):
        beta[i] = (z[i] - R[i, i + 1 :] @ beta[i + 1 :]) / R[i, i]
    return beta
