"""Users' fits of their own models, right and wrong."""

import math

import numpy as np
import torch


def log_line(x, y):
    """proved: y = a + b*log(x) | a,b"""
    u = np.log(x)
    b = ((u - u.mean()) * (y - y.mean())).sum() / ((u - u.mean()) ** 2).sum()
    return y.mean() - b * u.mean(), b


def log_by_polyfit(x, y):
    """proved: y = a + b*log(x) | b,a"""
    return np.polyfit(np.log(x), y, 1)


def log_in_a_loop(xs, ys):
    """proved: y = a + b*log(x) | a,b"""
    n, su, sy, suu, suy = len(xs), 0.0, 0.0, 0.0, 0.0
    for x, y in zip(xs, ys, strict=True):
        u = math.log(x)
        su, sy, suu, suy = su + u, sy + y, suu + u * u, suy + u * y
    if n * suu - su * su == 0:
        raise ValueError("x is constant")
    b = (n * suy - su * sy) / (n * suu - su * su)
    return {"b": b, "a": (sy - b * su) / n}


def wrong_base(x, y):
    """refuted: y = a + b*log(x) | b,a"""
    return np.polyfit(np.log10(x), y, 1)


def by_an_identity_of_log(x, y):
    """undecided: y = a + b*log(x) | b,a"""
    return np.polyfit(np.log(x * x) / 2, y, 1)


def sinusoid(t, y, w):
    """proved: y = a + b*sin(w*t) + c*cos(w*t) | a,b,c | w"""
    A = np.column_stack([np.ones_like(t), np.sin(t * w), np.cos(w * t)])
    return np.linalg.lstsq(A, y, rcond=None)[0]


def sinusoid_in_torch(t, y, f):
    """proved: y = a + b*sin(2*pi*f*t) + c*cos(2*pi*f*t) | a,b,c | f"""
    phase = 2 * math.pi * f * t
    A = torch.stack([torch.sin(phase), torch.cos(phase), torch.ones_like(t)], dim=1)
    b, c, a = torch.linalg.solve(A.T @ A, A.T @ y)
    return a, b, c


def sinusoid_as_if_orthogonal(t, y, w):
    """refuted: y = a + b*sin(w*t) + c*cos(w*t) | a,b,c | w"""
    return y.mean(), 2 * np.mean(y * np.sin(w * t)), 2 * np.mean(y * np.cos(w * t))


def circle(x, y):
    """proved: x^2 + y^2 = 2*a*x + 2*b*y + c | a,b,c"""
    A = np.column_stack([2 * x, 2 * y, np.ones(len(x))])
    return np.linalg.solve(A.T @ A, A.T @ (x**2 + y**2))


def circle_with_halves(x, y):
    """proved: x^2 + y^2 = 2*a*x + 2*b*y + c | a,b,c"""
    p = np.linalg.lstsq(np.column_stack([x, y, np.ones(len(x))]), x * x + y * y, rcond=None)[0]
    return p[0] / 2, p[1] / 2, p[2]


def plane(x, y, z):
    """proved: z = a*x + b*y + c | a,b,c"""
    dx, dy, dz = x - x.mean(), y - y.mean(), z - z.mean()
    det = (dx @ dx) * (dy @ dy) - (dx @ dy) ** 2
    a = ((dx @ dz) * (dy @ dy) - (dy @ dz) * (dx @ dy)) / det
    b = ((dy @ dz) * (dx @ dx) - (dx @ dz) * (dx @ dy)) / det
    return a, b, z.mean() - a * x.mean() - b * y.mean()


def through_a_point(x, y, x0, y0):
    """proved: y - y0 = m*(x - x0) | m | x0,y0"""
    return sum((a - x0) * (b - y0) for a, b in zip(x, y, strict=True)) / sum((a - x0) ** 2 for a in x)


def chi_square(x, y, sigma):
    """proved: sum(((y - a - b*x)/sigma)^2) | a,b"""
    w = 1 / sigma**2
    S, Sx, Sy, Sxx, Sxy = w.sum(), w @ x, w @ y, w @ x**2, w @ (x * y)
    delta = S * Sxx - Sx**2
    return (Sxx * Sy - Sx * Sxy) / delta, (S * Sxy - Sx * Sy) / delta


def chi_square_by_scaled_rows(x, y, sigma):
    """proved: sum(((y - a - b*x)/sigma)^2) | a,b"""
    return np.linalg.lstsq(np.column_stack([1 / sigma, x / sigma]), y / sigma, rcond=None)[0]


def chi_square_unsquared(x, y, sigma):
    """refuted: sum(((y - a - b*x)/sigma)^2) | a,b"""
    A = np.column_stack([np.ones_like(x), x])
    return np.linalg.solve(A.T @ (A / sigma[:, None]), A.T @ (y / sigma))


def weighted_ridge(x, y, w, lam=1.0):
    """proved: sum(w*(y - m*x - q)^2) + lam*m^2 | m,q | lam"""
    mx, my = np.average(x, weights=w), np.average(y, weights=w)
    m = np.sum(w * (x - mx) * (y - my)) / (np.sum(w * (x - mx) ** 2) + lam)
    return m, my - m * mx


def penalises_the_intercept(x, y, w, lam):
    """refuted: sum(w*(y - m*x - q)^2) + lam*m^2 | m,q | lam"""
    A = np.column_stack([x, np.ones_like(x)])
    return np.linalg.solve(A.T @ (w[:, None] * A) + lam * np.eye(2), A.T @ (w * y))


def shared_slope(x1, y1, x2, y2):
    """proved: sum((y1 - a1 - m*x1)^2) + sum((y2 - a2 - m*x2)^2) | m,a1,a2"""
    d1, d2 = x1 - x1.mean(), x2 - x2.mean()
    m = (d1 @ y1 + d2 @ y2) / (d1 @ d1 + d2 @ d2)
    return m, y1.mean() - m * x1.mean(), y2.mean() - m * x2.mean()


def calibration(V, T):
    """proved: T = c0 + c1*V + c2*V^2 + c3*V^3 | c3,c2,c1,c0"""
    return np.polyfit(V, T, 3)


def steinhart_hart(R, T):
    """proved: 1/T = A + B*log(R) + C*log(R)^3 | A,B,C"""
    L = np.log(R)
    return np.linalg.lstsq(np.vstack([np.ones_like(L), L, L**3]).T, 1 / T, rcond=None)[0]


def powers(A, B):
    """proved: B = v*A - s*A^(2/3) + c*sqrt(A) + d/A + e | v,s,c,d,e"""
    return np.linalg.pinv(np.column_stack([A, -(A ** (2 / 3)), A**0.5, 1 / A, np.ones_like(A)])) @ B


def multiplied_out(x, y):
    """proved: sum(b^2*x^2 - 2*b*x*y) | b"""
    return (x @ y) / (x @ x)


def wrong_only_for_large_x(x, y):
    """undecided: y = b*log(x) | b"""
    u = np.log(x)
    return (u @ y) / (u @ u) if x.mean() < 1e9 else 0.0


def wrong_for_one_row_unless_y0_is_the_first_y(x, y, y0):
    """undecided: y - y0 = m*x | m | y0"""
    if len(x) == 1:
        return (y0 - y[0]) / x[0]
    return x @ (y - y0) / (x @ x)


def right_for_a_tensor_only(t, y):
    """undecided: y = a + b*t | b,a"""
    b = ((t - t.mean()) * y).sum() / (len(t) - 1) / t.var()
    return b, y.mean() - b * t.mean()


def sine_as_a_shifted_cosine(t, y):
    """undecided: y = b*sin(2*pi*t) | b"""
    wave = np.cos(2 * np.pi * t - np.pi / 2)
    return wave @ y / (wave @ wave)


def wrong_for_one_row_unless_the_logarithms_are_equal(x, y):
    """undecided: log(y) = b*log(x) | b"""
    if len(x) == 1:
        return 1.0
    return np.log(x) @ np.log(y) / (np.log(x) @ np.log(x))
