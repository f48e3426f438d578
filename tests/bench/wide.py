"""Wide fits, many targets, and designs that the first rung cannot decide."""

import warnings

import numpy as np
import sklearn.linear_model
import torch

import numeric
from numeric.sklearn import Ridge
from tests.bench.fit import RANDOM, gaussian, label, ours, with_ones
from tests.bench.timing import compare, heading

normal = RANDOM.standard_normal


def one_hot(levels, repeats):
    return np.eye(levels)[np.repeat(np.arange(levels), repeats)][:, 1:], normal(repeats * levels)


def bumps(centres, rows):
    x = RANDOM.random(rows)
    return np.exp(-(((x[:, None] - np.linspace(0, 1, centres)) * centres) ** 2) / 18), np.sin(6 * x) + normal(
        rows
    )


def embeddings(width):
    x = normal((4 * width, width), "f4")
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True), normal(4 * width)


def redundant(rows, width):
    x = normal((rows, width))
    x[:, -1] = x[:, 3]
    return x, normal(rows)


HARD = {
    "4,000 x 1,100, with one column twice": lambda: redundant(4000, 1100),
    "Balanced one-hot, 900 levels": lambda: one_hot(900, 8),
    "Words in documents, 250 x 700": lambda: (RANDOM.random((250, 700)) < 0.03, RANDOM.integers(0, 2, 250)),
    "Radial basis, 3,000 x 80": lambda: bumps(80, 3000),
    "Normalised float32 embeddings, 640 wide": lambda: embeddings(640),
    "float32 of rank 150, 2,500 x 450": lambda: (
        normal((2500, 150), "f4") @ normal((150, 450), "f4"),
        normal(2500),
    ),
    "400 x 3,000": lambda: (normal((400, 3000)), normal(400)),
}


def main():
    warnings.simplefilter("ignore")
    heading("Wide fits")
    for shape in ((3000, 256), (20_000, 700), (6000, 2000), (9000, 4096)):
        x, y = gaussian(*shape)
        a, b = torch.from_numpy(with_ones(x)), torch.from_numpy(y)[:, None]
        peer = {"torch gels": lambda a=a, b=b: torch.linalg.lstsq(a, b, driver="gels")}
        compare(f"{label(shape)}, statistics=False", ours(x, y, statistics=False), peer)
        compare(label(shape), ours(x, y), peer)
        compare(f"{label(shape)}, reading `stderr`", lambda x=x, y=y: numeric.fit(x, y).stderr, peer)
    x = normal((5000, 768), "f4")
    y = x @ normal((768, 100), "f4") + normal((5000, 100), "f4")
    peer = {"scikit-learn": lambda: sklearn.linear_model.Ridge().fit(x, y)}
    compare("Ridge, 5,000 x 768 float32, 100 targets", lambda: Ridge().fit(x, y), peer)
    own, theirs = Ridge().fit(x, y), sklearn.linear_model.Ridge().fit(x, y)
    compare(
        "Its predictions for those rows", lambda: own.predict(x), {"scikit-learn": lambda: theirs.predict(x)}
    )
    short, target = gaussian(100, 3000)
    peer = {"scikit-learn": lambda: sklearn.linear_model.Ridge().fit(short, target)}
    compare("Ridge, 100 x 3,000", lambda: Ridge().fit(short, target), peer)

    heading("Hard designs")
    for name, make in HARD.items():
        x, y = make()
        design = with_ones(x).astype(float)
        compare(name, ours(x, y), {"numpy lstsq": lambda design=design, y=y: np.linalg.lstsq(design, y)})


if __name__ == "__main__":
    main()
