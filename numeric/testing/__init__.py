"""Tools for testing a least-squares solver: an exact oracle, hard data, and Hypothesis strategies."""

from numeric.testing.data import Dataset, make_dataset
from numeric.testing.oracle import ExactFit, exact_fit
from numeric.testing.rationals import rounded, stored_values
from numeric.testing.strategies import awkward_datasets, datasets, powers_of_ten, weights

__all__ = [
    "Dataset",
    "ExactFit",
    "awkward_datasets",
    "datasets",
    "exact_fit",
    "make_dataset",
    "powers_of_ten",
    "rounded",
    "stored_values",
    "weights",
]
