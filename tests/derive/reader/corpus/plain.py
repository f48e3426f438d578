# ruff: noqa
"""Regression in plain Python. The comment above a function gives its verdict and what it returns."""

import math
import statistics
from dataclasses import dataclass


def mean(values):
    return sum(values) / len(values)


# proved: slope,intercept
def comprehensions(xs, ys):
    if not xs or len(xs) != len(ys):
        raise ValueError("need two lists of one length")
    mx, my = mean(xs), mean(ys)
    sxy = sum((x - mx) * (y - my) for x, y in zip(xs, ys))
    sxx = sum([(x - mx) ** 2 for x in xs])
    if sxx == 0:
        return None
    return sxy / sxx, my - sxy / sxx * mx


# proved: intercept,slope
def index_loop(x, y):
    n = len(x)
    sx = sy = sxx = sxy = 0
    for i in range(n):
        sx += x[i]
        sy += y[i]
        sxx += x[i] * x[i]
        sxy = sxy + x[i] * y[i]
    b = (n * sxy - sx * sy) / (n * sxx - sx * sx)
    return [(sy - b * sx) / n, b]


# refuted: slope
def skips_the_first_row(x, y):
    mx, my = mean(x), mean(y)
    top = bottom = 0.0
    for i in range(1, len(x)):
        top += (x[i] - mx) * (y[i] - my)
        bottom += (x[i] - mx) ** 2
    return top / bottom


# refuted: slope
def forgets_to_accumulate(x, y):
    mx, my = mean(x), mean(y)
    top = bottom = 0.0
    for i, xi in enumerate(x):
        top += (xi - mx) * (y[i] - my)
        bottom = (xi - mx) ** 2
    return top / bottom


# refuted: slope
def floor_division(x, y):
    mx, my = sum(x) // len(x), sum(y) // len(y)
    return sum((a - mx) * (b - my) for a, b in zip(x, y)) / sum((a - mx) ** 2 for a in x)


# proved: slope,intercept
def welford(xs, ys):
    n = 0
    mx = my = sxx = sxy = 0.0
    for x, y in zip(xs, ys):
        n += 1
        dx = x - mx
        mx += dx / n
        my += (y - my) / n
        sxx += dx * (x - mx)
        sxy += dx * (y - my)
    return sxy / sxx, my - sxy / sxx * mx


# refuted: slope
def welford_with_stale_means(xs, ys):
    mx = my = sxx = sxy = 0.0
    for k, (x, y) in enumerate(zip(xs, ys), start=1):
        dx, dy = x - mx, y - my
        sxx += dx * dx
        sxy += dx * dy
        mx += dx / k
        my += dy / k
    return sxy / sxx


# proved: r
def pearson(x, y):
    n = len(x)
    top = n * math.fsum(map(lambda a, b: a * b, x, y)) - sum(x) * sum(y)
    left = n * sum(a * a for a in x) - sum(x) ** 2
    right = n * sum(pow(b, 2) for b in y) - sum(y) ** 2
    return top / math.sqrt(left * right)


# proved: slope
def sample_statistics(x, y):
    return statistics.covariance(x, y) / statistics.variance(x)


# refuted: slope
def population_variance(x, y):
    return statistics.covariance(x, y) / statistics.pvariance(x)


# proved: slope,intercept
def pairs(points):
    xs = [p[0] for p in points]
    ys = [y for _, y in points]
    products = []
    for x, y in points:
        products.append(x * y)
    slope = (mean(products) - mean(xs) * mean(ys)) / (mean([x * x for x in xs]) - mean(xs) ** 2)
    return slope, mean(ys) - slope * mean(xs)


# refuted: slope
def spent_iterator(x, y):
    rows = zip(x, y)
    sxx = sum((a - mean(x)) ** 2 for a, _ in rows)
    sxy = sum((a - mean(x)) * b for a, b in rows)
    return sxy / sxx


# refuted: slope
def never_negative(x, y):
    slope = statistics.linear_regression(x, y).slope
    if slope < 0:
        return 0.0
    return slope


# refuted: slope,intercept
def rounded(x, y):
    slope, intercept = comprehensions(x, y)
    return round(slope, 4), round(intercept, 4)


# proved: slope
def shifted_by_the_first_row(x, y):
    u = [a - x[0] for a in x]
    v = [b - y[0] for b in y]
    n = float(len(u))
    return (sum(a * b for a, b in zip(u, v)) - sum(u) * sum(v) / n) / (sum(a**2 for a in u) - sum(u) ** 2 / n)


@dataclass
class Line:
    slope: float
    intercept: float


class Sums:
    def __init__(self):
        self.n = 0
        self.x = self.y = self.xx = self.xy = 0.0

    def add(self, x, y):
        self.n += 1
        self.x += x
        self.y += y
        self.xx += x * x
        self.xy += x * y


# proved: slope,intercept
def with_classes(x, y):
    s = Sums()
    for point in zip(x, y):
        s.add(*point)
    try:
        slope = (s.n * s.xy - s.x * s.y) / (s.n * s.xx - s.x**2)
    except ZeroDivisionError:
        slope = float("nan")
    return Line(slope=slope, intercept=(s.y - slope * s.x) / s.n)
