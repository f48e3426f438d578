"""The solvers of the atlas. Each is called as solve(x, y), and returns the intercept first."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.stats
import torch
from sklearn.linear_model import LinearRegression
from statsmodels.regression.linear_model import OLS

import numeric
from numeric.generated import FORMS


class Solver(NamedTuple):
    """`call` is how a reader would write it. With `line`, it takes one predictor only."""

    name: str
    solve: Callable[[np.ndarray, np.ndarray], Any]
    package: str = "provenfit"
    call: str = ""
    line: bool = False

    @property
    def release(self) -> str:
        return f"{self.package} {version(self.package)}"


def _design(x: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones_like(x[:, 0]), x])


def _ours(form: str | None, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return numeric.fit(x, y, form=form, statistics=False).params


def _numpy(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(_design(x), y)[0]


def _numpy_centred(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    slopes = np.linalg.lstsq(x - x.mean(axis=0), y - y.mean())[0]
    return np.hstack([y.mean() - x.mean(axis=0) @ slopes, slopes])


def _torch(driver: str | None, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    design, response = torch.from_numpy(_design(x)), torch.from_numpy(y[:, None])
    return torch.linalg.lstsq(design, response, driver=driver).solution[:, 0].numpy()


def _scipy(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return scipy.linalg.lstsq(_design(x), y)[0]


def _sklearn(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    model = LinearRegression().fit(x, y)
    return np.hstack([model.intercept_, model.coef_])


def _statsmodels(method: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return OLS(y, _design(x)).fit(method=method).params


def _polyfit(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.polyfit(x[:, 0], y, 1)[::-1]


def _linregress(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    result = scipy.stats.linregress(x[:, 0], y)
    return np.array([result.intercept, result.slope])


DEFAULT = Solver("numeric.fit", partial(_ours, None), call="numeric.fit(x, y)")
OURS = [
    DEFAULT,
    *(Solver(name, partial(_ours, name), line=entry.takes == "line") for name, entry in FORMS.items()),
]
PEERS = [
    Solver("NumPy lstsq", _numpy, "numpy", "np.linalg.lstsq(X, y)"),
    Solver("NumPy lstsq, centred", _numpy_centred, "numpy", "np.linalg.lstsq(x - x.mean(0), y - y.mean())"),
    Solver("NumPy polyfit", _polyfit, "numpy", "np.polyfit(x, y, 1)", line=True),
    Solver("SciPy lstsq", _scipy, "scipy", "scipy.linalg.lstsq(X, y)"),
    Solver("SciPy linregress", _linregress, "scipy", "scipy.stats.linregress(x, y)", line=True),
    Solver("torch lstsq", partial(_torch, None), "torch", "torch.linalg.lstsq(X, y)"),
    Solver("torch lstsq, gels", partial(_torch, "gels"), "torch", 'torch.linalg.lstsq(X, y, driver="gels")'),
    Solver("scikit-learn", _sklearn, "scikit-learn", "LinearRegression().fit(x, y)"),
    Solver("statsmodels", partial(_statsmodels, "pinv"), "statsmodels", "OLS(y, X).fit()"),
    Solver("statsmodels, qr", partial(_statsmodels, "qr"), "statsmodels", 'OLS(y, X).fit(method="qr")'),
]
