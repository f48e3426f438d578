"""`numeric.fit` beside its peers, through the public call and with statistics unless a row says otherwise."""

import tracemalloc
import warnings

import numpy as np
import polars as pl
import polars_ols
import scipy.stats
import torch
from sklearn.linear_model import LinearRegression

import numeric
from tests.bench.timing import compare, duration, heading, race

RANDOM = np.random.default_rng(2027)
POLARS_SLOPE = "Polars cov/var, the slope alone"
LAYOUTS = [("C", "float64"), ("F", "float32")]


def gaussian(*shape, order="C", dtype="float64"):
    x = RANDOM.standard_normal(shape)
    y = 1 + x @ RANDOM.standard_normal(shape[-1]) + RANDOM.standard_normal(shape[:-1])
    return np.asarray(x, dtype, order=order), y.astype(dtype)


def with_ones(x):
    return np.concatenate((np.ones_like(x[..., :1]), x), axis=-1).copy("F" if np.isfortran(x) else "C")


def ours(x, y, **options):
    return lambda: numeric.fit(x, y, **options).params


def label(shape, order="C", dtype="float64"):
    size = " x ".join(f"{length:,}" for length in shape)
    return size + ", column-major" * (order == "F") + ", float32" * (dtype == "float32")


def line_peers(x, y):
    frame = pl.DataFrame({"x": x, "y": y})
    slope = pl.cov("x", "y") / pl.var("x")
    tx, ty = torch.from_numpy(x), torch.from_numpy(y)

    def raw_sums():
        mean_x, mean_y, total = x.mean(), y.mean(), x.sum()
        slope = (x.dot(y) - mean_y * total) / (x.dot(x) - mean_x * total)
        return slope, mean_y - slope * mean_x

    def centred():
        dx, dy = tx - tx.mean(), ty - ty.mean()
        slope = torch.sum(dx * dy) / torch.sum(dx**2)
        return slope, ty.mean() - slope * tx.mean()

    return {
        POLARS_SLOPE: lambda: frame.select(slope),
        "scipy linregress": lambda: scipy.stats.linregress(x, y),
        "raw sums in NumPy": raw_sums,
        "centred sums in torch": centred,
    }


def stable_peers(x, y):
    """The column of ones and the frame are built beforehand, which favours the peers."""
    design = with_ones(x)
    a, b = torch.from_numpy(design), torch.from_numpy(y)[:, None]
    frame = pl.DataFrame(x).with_columns(y=y)
    ols = polars_ols.compute_least_squares(
        pl.col("y"), *map(pl.col, frame.columns[:-1]), add_intercept=True, mode="coefficients"
    )
    return {
        "torch gels": lambda: torch.linalg.lstsq(a, b, driver="gels"),
        "numpy lstsq": lambda: np.linalg.lstsq(design, y),
        "scikit-learn": lambda: LinearRegression().fit(x, y),
        "polars-ols": lambda: frame.select(ols),
    }


def normal_equations(x, y):
    design = with_ones(x)
    a, b = torch.from_numpy(design), torch.from_numpy(y)[..., None]
    peers = {"normal equations in torch": lambda: torch.linalg.solve(a.mT @ a, a.mT @ b)}
    if x.ndim == 2:
        peers["normal equations in NumPy"] = lambda: np.linalg.solve(design.T @ design, design.T @ y)
    return peers


def lines():
    heading("Lines")
    for rows in (10**7, 10**6, 10**5):
        x, y = gaussian(rows, 1)
        peers = line_peers(x[:, 0], y)
        polars = {POLARS_SLOPE: peers.pop(POLARS_SLOPE)}
        compare(f"{rows:,} rows", ours(x[:, 0], y), polars)
        compare("The same", ours(x[:, 0], y), peers)
    x, y = gaussian(100, 1)
    x = x[:, 0]
    compare("100 rows", ours(x, y), {"numpy polyfit": lambda: np.polyfit(x, y, 1)})


def several_predictors(sizes=((10**6, 8), (10**6, 32), (10**5, 256))):
    heading("Several predictors")
    for order, dtype in LAYOUTS:
        x, y = gaussian(200, 5, order=order, dtype=dtype)
        peer = {"numpy lstsq": stable_peers(x, y)["numpy lstsq"]}
        compare(label(x.shape, order, dtype), ours(x, y), peer)
    for shape in sizes:
        for order, dtype in LAYOUTS:
            x, y = gaussian(*shape, order=order, dtype=dtype)
            compare(label(shape, order, dtype), ours(x, y), stable_peers(x, y))
            if shape[1] == 8:
                compare(label(shape, order, dtype), ours(x, y), normal_equations(x, y))


def other_sizes():
    heading("Sizes between and beyond")
    for shape in ((3000, 3), (20_000, 17), (300_000, 5), (5000, 70)):
        x, y = gaussian(*shape)
        compare(label(shape), ours(x, y), stable_peers(x, y))


def batches():
    heading("Batches, statistics=False")
    for dtype in ("float64", "float32"):
        x, y = gaussian(10**5, 64, 4, dtype=dtype)
        for order, stored in (("C", x), ("F", x.mT.copy().mT)):
            compare(label(x.shape, order, dtype), ours(stored, y, statistics=False), normal_equations(x, y))
    x, y = gaussian(2000, 20)[0], RANDOM.standard_normal((5000, 2000))
    a, b = torch.from_numpy(with_ones(x)), torch.from_numpy(y).T
    peer = {"torch gels": lambda: torch.linalg.lstsq(a, b, driver="gels")}
    compare("5,000 responses on one 2,000 x 20", ours(x, y, statistics=False), peer)
    for years, degree in ((9, 1), (9, 2), (40, 1), (365, 2)):
        x, y = 2000 + np.arange(years), RANDOM.integers(0, 256, (50_000, years), np.uint8)
        peer = {"numpy polyfit": lambda x=x, y=y, degree=degree: np.polyfit(x, y.T, degree)}
        work = f"Degree {degree} through {years} values of each of 50,000 pixels"
        compare(work, ours(x, y, degree=degree, statistics=False), peer)


def hard_variants(x, y):
    def standardised(values, axis):
        return (values - values.mean(axis, keepdims=True)) / values.std(axis, keepdims=True)

    stamped = x.copy()
    stamped[..., 0] = 1.76e9 + 60.0 * np.arange(x.shape[-2])
    return {
        "timestamps": (stamped, y),
        "standardised": (standardised(x, -2), standardised(y, -1)),
        "integers": (np.rint(10 * x).astype(np.int64), np.rint(10 * y).astype(np.int64)),
        "perfect fit": (x, 0.5 + x @ RANDOM.standard_normal(x.shape[-1])),
        "y = 2x": (x, 2 * x[..., 0]),
        "constant y": (x, np.full_like(y, 0.7)),
    }


def hard_data(shapes=((10**7, 1), (200, 5), (10**6, 8), (10**6, 32), (10**5, 256), (10**5, 64, 4))):
    print("\n### Hard data: time over that of Gaussian data of the same shape\n")
    for index, shape in enumerate(shapes):
        plain = gaussian(*shape)
        variants = hard_variants(*plain)
        if not index:
            print(f"| Shape | Gaussian | {' | '.join(variants)} |\n" + "|---" * (len(variants) + 2) + "|")
        times = race({name: ours(*data) for name, data in {"": plain, **variants}.items()}, 0.05)
        ratios = " | ".join(f"{times[name] / times['']:.1f}" for name in variants)
        print(f"| {label(shape)} | {duration(times[''])} | {ratios} |", flush=True)


def growth():
    print(
        "\n### Growth with the rows, 8 predictors\n\n| Rows | Time | Peak of traced memory |\n|---|---|---|"
    )
    for rows in (10**5, 10**6, 10**7):
        fit = ours(*gaussian(rows, 8))
        seconds = race({"": fit})[""]
        tracemalloc.start()
        fit()
        print(f"| {rows:,} | {duration(seconds)} | {tracemalloc.get_traced_memory()[1] / 1e3:.0f} kB |")
        tracemalloc.stop()


def main():
    warnings.simplefilter("ignore")
    for part in (lines, several_predictors, other_sizes, batches, hard_data, growth):
        part()


if __name__ == "__main__":
    main()
