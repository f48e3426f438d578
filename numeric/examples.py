"""A small real dataset to try things on."""

import numpy as np


def prices() -> tuple[np.ndarray, np.ndarray]:
    """The day numbers 0 to 19, and NVIDIA's share price in dollars on twenty trading days of early 2018.

    The prices are those listed by Zhang Jianhao (heerozh.com) in "Formulas and Implementations from Scratch
    for Simple and Multiple Linear Regression".
    """
    dollars = [
        *(225.58, 228.80, 217.52, 230.93, 228.03, 232.63, 241.42, 246.50, 243.84, 249.08),
        *(241.51, 242.15, 245.93, 246.58, 246.06, 242.00, 232.21, 236.54, 235.65, 242.16),
    ]
    return np.arange(len(dollars), dtype=np.float64), np.array(dollars)
