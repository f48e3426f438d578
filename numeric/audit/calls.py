"""How the audited function is called, and what it should return."""

import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from numeric.testing import Dataset, ExactFit, exact_fit
from numeric.testing.rationals import rounded_sqrt

SCALARS = ("slope", "intercept", "r", "r2")
VECTORS = ("params", "coefficients")


class AuditError(Exception):
    """The function cannot be audited: it does not work on benign data, hangs, or ends its process."""


class CallFailed(Exception):
    """One call raised, or returned something other than the numbers asked for."""


def parse_returns(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    if not (set(names) <= set(SCALARS) or (len(names) == 1 and names[0] in VECTORS)):
        raise ValueError(
            f"{text!r} does not say what the function returns. Give any of {', '.join(SCALARS)}, in order "
            f"and separated by commas, or else one of {' and '.join(VECTORS)}"
        )
    return names


@dataclass(frozen=True)
class Convention:
    """With `predictors` None, x is a vector. For `coefficients`, x starts with a column of ones."""

    returns: tuple[str, ...]
    library: str = "numpy"
    predictors: int | None = None
    degree: int = 1

    def arguments(self, data: Dataset) -> Dataset:
        if self.returns == ("coefficients",):
            return Dataset(np.column_stack([np.ones_like(data.y), data.x]), data.y)
        return Dataset(data.x[:, 0], data.y) if self.predictors is None else data

    @property
    def size(self) -> int:
        return (self.predictors or 1) * self.degree + 1 if self.returns[0] in VECTORS else len(self.returns)

    def expected(self, data: Dataset) -> np.ndarray | None:
        """The exact answer, rounded once. None if there is none to within the rounding of the data."""
        if not (np.isfinite(data.x).all() and np.isfinite(data.y).all()):
            return None
        exact = exact_fit(*data, degree=self.degree)
        if exact.aliased.any():
            return None
        values = self.select(exact.params, exact.r2, partial(_correlation, exact))
        return values if np.isfinite(values).all() else None

    def select(self, params: np.ndarray, r2: float, r: Callable[[], float]) -> np.ndarray:
        """Arrange the results of a fit as the function returns them."""
        if self.returns[0] in VECTORS:
            return params
        known = {"intercept": params[0], "slope": params[1], "r2": r2}
        return np.array([r() if name == "r" else known[name] for name in self.returns])

    def __str__(self) -> str:
        kind = {"numpy": "NumPy arrays", "torch": "torch tensors"}[self.library]
        if self.returns == ("coefficients",):
            return f"{kind}, x of shape (n, {self.size}) with ones first"
        return f"{kind}, x of shape (n,{f' {self.predictors}' if self.predictors else ''})"


def _correlation(exact: ExactFit) -> float:
    return rounded_sqrt(exact.exact_r2) * (-1 if (exact.exact_params[1] or Fraction(0)) < 0 else 1)


Solver = Callable[[Convention, Dataset], np.ndarray]


def call(function: Callable[..., Any], convention: Convention, data: Dataset) -> np.ndarray:
    """Run the function on copies of the data, and return its results as a float64 vector."""
    arguments: Sequence[Any] = [array.copy() for array in convention.arguments(data)]
    if convention.library == "torch":
        import torch

        arguments = [torch.from_numpy(array) for array in arguments]
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*arguments)
    except (Exception, SystemExit) as error:
        filename = getattr(getattr(function, "__code__", None), "co_filename", None)
        raise CallFailed(f"raised {describe_error(error, filename)}") from None
    values = _numbers(_unwrapped(result, convention.returns))
    if values.size != convention.size:
        wanted = f"{convention.size} ({', '.join(convention.returns)})"
        raise CallFailed(f"returned {values.size} number{'s' * (values.size != 1)} instead of {wanted}")
    return values


def describe_error(error: BaseException, filename: str | None) -> str:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename
    ]
    message = str(error).strip().partition("\n")[0][:200]
    return (
        type(error).__name__ + (f" at line {lines[-1]}" if lines else "") + (f": {message}" * bool(message))
    )


def _unwrapped(result: Any, returns: tuple[str, ...]) -> Any:
    """A result object or a dictionary gives its fields by name."""
    if isinstance(result, dict) and result.keys() >= set(returns):
        return [result[name] for name in returns]
    for fields in (returns, ("params",), ("solution",))[: 3 if returns[0] in VECTORS else 1]:
        if all(hasattr(result, name) for name in fields):
            return [getattr(result, name) for name in fields]
    return result


def _numbers(result: Any) -> np.ndarray:
    if isinstance(result, tuple | list):
        return np.concatenate([np.empty(0), *map(_numbers, result)])
    if hasattr(result, "detach") and not result.is_complex():
        return result.detach().cpu().double().numpy().ravel()
    if hasattr(result, "__float__") or hasattr(result, "__array__"):
        array = np.asarray(result)
        if array.dtype.kind in "fiu" or (array.ndim == 0 and array.dtype.kind == "O"):
            return array.astype(np.float64).ravel()
    raise CallFailed(f"returned {'None' if result is None else type(result).__name__}, not real numbers")
