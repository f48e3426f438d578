"""A solution together with what gives it meaning. Everything here is NumPy; `Fit` hands it to the user."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from numeric.core.model import Model
from numeric.inputs.data import Data, prepare_new
from numeric.inputs.design import Design
from numeric.inputs.labels import listing
from numeric.inputs.libraries import library, reorderings
from numeric.results import prediction
from numeric.results.axes import GroupAxis, WindowAxis
from numeric.results.robust.sandwich import Sandwich
from numeric.solve.solution import Solution

NO_USABLE_ROW = "No row is usable: each has a missing value or a weight of zero."


class AliasedWarning(UserWarning):
    """A column is a combination of earlier ones, up to the rounding of the data, and was left out."""


@dataclass
class Estimate:
    stored: Solution  # of arrays, or of tensors that stay on their device until the host needs them
    model: Model
    design: Design
    form: str | None = None  # the textbook form that was run, or None for the correctly rounded solver
    axis: WindowAxis | GroupAxis | None = None  # for a rolling or grouped fit
    response_labels: list[Any] | None = None  # the columns of a pandas y, which need not be text
    from_pandas: bool = False
    sandwich: Sandwich | None = None  # for robust errors
    log_weights: Any = None  # their sum, or a function for it. None without weights; NaN if it was not kept

    @cached_property
    def solution(self) -> Solution:
        """The solution on the host, with all its statistics."""
        if isinstance(self.stored.params, np.ndarray):
            return self.stored.completed()
        from numeric.backends.torch.graph import outside

        return outside(self.stored.map, lambda values: values.numpy(force=True))

    @property
    def basics(self) -> Solution:
        """The solution on the host, perhaps without the standard errors and the inverse factor."""
        return self.stored if self.stored.deferred else self.solution

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored.params.shape[:-1])

    @property
    def names(self) -> list[str]:
        return self.design.parameter_names(self.model)

    def per_parameter(self, values: Any) -> Any:
        """From slots to parameters: a model without an intercept has none for slot 0."""
        values = values if self.model.intercept else values[..., 1:]
        return self.in_order(values) if self.design.expansion else values

    @property
    def intercept_place(self) -> int:
        return self.design.expansion.intercept_place if self.design.expansion else 0

    def in_order(self, values: Any) -> Any:
        """Move the intercept from the front to where a model from `derive.solve` has it."""
        place = self.intercept_place
        return (
            values[..., [*range(1, place + 1), 0, *range(place + 1, values.shape[-1])]] if place else values
        )

    def require_statistics(self) -> None:
        if not self.model.statistics:
            raise AttributeError(
                "This fit has no statistics. Fit again without statistics=False, or without a penalty."
            )

    def without_statistics(self) -> "Estimate":
        return replace(
            self, stored=self.stored.without_statistics(), model=self.model._replace(statistics=False)
        )

    def params(self) -> np.ndarray:
        return self.per_parameter(self.basics.params)

    def bound(self) -> np.ndarray:
        """A bound on each parameter's distance from the exact solution: half a unit in its last place."""
        params = self.params()
        if self.form:
            return np.full_like(params, np.inf)
        half_unit = np.ldexp(1.0, np.maximum(np.frexp(params)[1] - 54, -1074))
        return np.where(params == 0, 2.0**-1074, np.where(np.isfinite(params), half_unit, np.abs(params)))

    def aliased(self) -> np.ndarray:
        """For each parameter, whether its column was left out."""
        return np.isnan(self.params()) & (self.form is None)

    def n(self) -> np.ndarray:
        """The number of rows used."""
        return np.broadcast_to(self.basics.count.astype(np.int64), self.shape)

    def rank(self) -> np.ndarray:
        """The number of parameters that are not aliased."""
        return np.broadcast_to(self.basics.rank.astype(np.int64), self.shape)

    def freedom(self) -> np.ndarray:
        """The residual degrees of freedom, or NaN where standard errors are not defined."""
        freedom = self.solution.count - self.solution.rank
        return np.where((freedom > 0) & (not self.model.ridge), freedom, np.nan)

    def residual_variance(self) -> np.ndarray:
        """The classical estimate, for a row of weight 1."""
        return np.asarray(self.solution.rss / self.freedom())

    def reference_freedom(self) -> np.ndarray:
        """That of the t distribution, as (..., 1). As in statsmodels, robust errors take the normal one."""
        return (self.freedom() * (np.inf if self.sandwich else 1))[..., None]

    def stderr(self) -> np.ndarray:
        """Each parameter's standard error. It is NaN with ridge, or with no residual freedom."""
        self.require_statistics()
        if self.sandwich is None:
            return self.per_parameter(self.solution.stderr)
        with np.errstate(invalid="ignore"):
            return self.per_parameter(self.solution.stderr * np.sqrt(self.sandwich.inflation))

    def cov(self) -> np.ndarray:
        """The covariance matrix of the parameters."""
        self.require_statistics()
        classical = self.per_parameter(self.solution.stderr)
        with np.errstate(all="ignore"):
            root = self.per_parameter(prediction.unshifted_root(self.solution, self.model.degree))
            root /= np.abs(root).max(axis=-2, keepdims=True)
            root /= np.linalg.norm(root, axis=-2, keepdims=True)
            if self.sandwich is None:
                ratios = root.mT @ root
            else:
                root, places = self.sandwich.axes.mT @ root, np.arange(root.shape[-1])
                ratios = root.mT @ self.sandwich.meat @ root
                ratios = (ratios + ratios.mT) / 2
                ratios[..., places, places] = self.per_parameter(self.sandwich.inflation)
            return ratios * (classical[..., :, None] * classical[..., None, :])

    def t(self) -> np.ndarray:
        """Each parameter over its standard error."""
        with np.errstate(all="ignore"):
            return self.params() / self.stderr()

    def p(self) -> np.ndarray:
        """The two-sided p-value of each t."""
        from scipy.special import stdtr

        return 2 * stdtr(self.reference_freedom(), -np.abs(self.t()))

    def critical_t(self, alpha: float) -> np.ndarray:
        """How many standard errors a 1 - alpha confidence interval reaches to each side, as (..., 1)."""
        from scipy.special import stdtrit

        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, not {alpha}. For a 95% interval pass 0.05.")
        return -stdtrit(self.reference_freedom(), alpha / 2)

    def conf_int(self, alpha: float) -> np.ndarray:
        margin, params = self.critical_t(alpha) * self.stderr(), self.params()
        return np.stack((params - margin, params + margin), axis=-1)

    def read(self, x: Any, y: Any = None) -> tuple[Data, Any]:
        """New rows, and an index for their results: it drops the axis of rows if x was a single one."""
        if isinstance(self.axis, GroupAxis) and library(x) == "dask" and not reorderings(x):
            x = x.compute()  # so that its keys can be checked too
        data, single = prepare_new(self.design, x, y)
        members = self.shape[:-1] if self.axis else self.shape
        if any(1 != own != given != 1 for own, given in zip(members[::-1], data.batch[::-1], strict=False)):
            raise ValueError(f"The batch of x, {data.batch}, does not broadcast with the fit's, {members}.")
        if isinstance(self.axis, GroupAxis):
            self.axis.check_key_columns(x, self.design.names or [])
        return data, np.s_[..., 0] if single else ...

    def places(self, data: Data) -> np.ndarray | None:
        """For each row, where its fit lies on the axis of a rolling or grouped fit."""
        return self.axis.places(data) if self.axis else None

    def residuals(self, data: Data) -> np.ndarray:
        return self.residuals_at(data, self.places(data))

    def residuals_at(self, data: Data, places: np.ndarray | None) -> np.ndarray:
        fits = np.arange(math.prod(self.shape)).reshape(self.shape)
        found = prediction.residuals(self.basics, self.model, data, fits[..., places])
        return found if places is None else np.where(places < 0, np.nan, found)

    def report_losses(self) -> None:
        """Refuse a single fit that lacks rows or robust errors. Warn once of each kind of loss."""
        count, rank = self.stored.count, self.stored.rank
        full = self.stored.params.shape[-1] - (not self.model.intercept)
        is_deficient = count[rank < full].any() if rank.ndim else rank.item() < full
        if is_deficient and (message := self._aliased_columns(full)):
            warnings.warn(message, AliasedWarning, stacklevel=3)
        for message in self._undefined_errors(self.sandwich) if self.sandwich else ():
            warnings.warn(message, stacklevel=3)

    def _undefined_errors(self, sandwich: Sandwich) -> Iterator[str]:
        for cause, members in sandwich.faults(self.freedom() > 0).items():
            if members.any() and not self.shape:
                raise ValueError(cause)
            if members.any():
                yield f"Standard errors are NaN in {members.sum():,} of {members.size:,} fits. {cause}"
        if sandwich.lost.any():
            yield (
                "A robust standard error is NaN, and so are the fit's tests: it cannot be told from "
                "rounding. Either the weights or values of some rows dwarf those of others, or the columns "
                "are all but collinear. Fit such rows apart, or centre the columns."
            )
        if (sandwich.inflation < 0).any():
            cause = "Clustering in two ways gave a negative variance, whose standard error is NaN."
            yield f"{cause} That is common with few clusters: cluster in one way."

    def _aliased_columns(self, full: int) -> str:
        if not self.shape and not self.stored.count:
            raise ValueError(NO_USABLE_ROW)
        aliased = (self.aliased() & (self.basics.count > 0)[..., None]).reshape(-1, full)
        if names := [name for name, lost in zip(self.names, aliased.T, strict=True) if lost.any()]:
            members = f" in {aliased.any(axis=1).sum():,} of {len(aliased):,} fits" * bool(self.shape)
            cause = "Such a column is a combination of earlier ones, so its parameter is NaN."
            return f"Aliased{members}: {listing(names, 10)}. {cause}"
        return ""
