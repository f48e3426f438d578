"""Runs for real what the reader only reads, to hold its verdicts against."""

import dataclasses
import warnings

import numpy as np
import torch


def function(*lines, parameters="x, y"):
    return "\n    ".join([f"def fit({parameters}):", *lines]) + "\n"


def really_returns(function, inputs, x, y):
    """The numbers that `function` gives, when called as the verdict's `inputs` describe."""
    x, y = np.array(x, dtype=float), np.array(y, dtype=float)
    y = y[:, None] if "y of shape (n, 1)" in inputs else y
    args = [np.column_stack([x, y])] if "pairs" in inputs else [y] if "x is 0, 1" in inputs else [x, y]
    args = [a[None] for a in args] if "batch" in inputs else args
    convert = torch.tensor if "tensors" in inputs else np.ndarray.tolist if "lists" in inputs else np.array
    with warnings.catch_warnings(action="ignore"):
        return np.array(flattened(function(*map(convert, args))))


def flattened(value):
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [number for item in value for number in flattened(item)]
    return np.ravel(value).astype(float).tolist()
