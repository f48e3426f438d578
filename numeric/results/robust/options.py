"""The options that choose a kind of standard error, checked."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from numeric.core.model import Model

COV_TYPES = ("nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC")
MAX_LAGS = 10_000


class Robust(NamedTuple):
    cov_type: str
    lags: int | None = None

    @property
    def leverage_roots(self) -> int:
        """How often a residual is divided by the root of 1 - leverage."""
        return {"HC2": 1, "HC3": 2}.get(self.cov_type, 0)

    def lags_for(self, counts: np.ndarray) -> np.ndarray:
        """The lags of fits with so many rows. The default is Newey and West's rule, as in statsmodels."""
        if self.cov_type == "HAC" and self.lags is None:
            return np.floor(4 * (counts / 100) ** (2 / 9)).astype(np.int64)
        return np.full(len(counts), self.lags or 0, np.int64)


def make_robust(model: Model, cov_type: Any, clusters: Any, lags: Any) -> Robust | None:
    """None stands for the classical errors."""
    if cov_type == "nonrobust" and clusters is None and lags is None:
        return None
    name = next((name for name in COV_TYPES if name.lower() == str(cov_type).lower()), None)
    if name is None:
        raise ValueError(f"cov_type must be one of {', '.join(COV_TYPES)}, not {cov_type!r}.")
    if name == "cluster" and clusters is None:
        raise ValueError("cov_type='cluster' needs clusters: one key for each row. Pass clusters.")
    for option, given, needed in (("clusters", clusters, "cluster"), ("lags", lags, "HAC")):
        if given is not None and name != needed:
            raise ValueError(f"{option} has no effect with cov_type={name!r}. Pass cov_type={needed!r}.")
    if lags is not None:
        if isinstance(lags, bool | np.timedelta64) or not isinstance(lags, Integral):
            raise TypeError(f"lags must be a whole number of rows, not {lags!r}.")
        if not 0 <= int(lags) <= MAX_LAGS:
            fault = "not be negative" if int(lags) < 0 else f"be at most {MAX_LAGS:,}"
            raise ValueError(f"lags must {fault}, but is {lags}.")
    if name == "nonrobust":
        return None
    if model.ridge or not model.statistics:
        option = "ridge" if model.ridge else "statistics=False"
        raise ValueError(f"A fit with {option} has no standard errors. Leave out either that or cov_type.")
    return Robust(name, None if lags is None else int(lags))


def refuse_robust(options: dict[str, Any], cause: str) -> None:
    """For a call that has classical errors only. `options` are the keywords that it does not know."""
    for name in options.keys() - {"cov_type", "clusters", "lags"}:
        raise TypeError(f"There is no option {name!r}.")
    if make_robust(
        Model(), options.get("cov_type", "nonrobust"), options.get("clusters"), options.get("lags")
    ):
        raise ValueError(f"cov_type={options['cov_type']!r} is not available: {cause}")
