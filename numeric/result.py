"""What a fit returns."""

import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from numeric.inputs.blocks import FLOAT64, Block
from numeric.inputs.data import Data, align, predictor_blocks
from numeric.inputs.reading import Columns, has_tensor, read
from numeric.model import Model
from numeric.solution import Solution


class AliasedWarning(UserWarning):
    """A column is a combination of earlier ones, up to the rounding of the data, and was left out."""


def member_indices(shape: tuple[int, ...], data: Data) -> np.ndarray:
    """Each fit's flat index in a batch of this shape, as (..., 1). The new data must broadcast with it."""
    try:
        np.broadcast_shapes(shape, data.batch)
    except ValueError as error:
        raise ValueError(
            f"The batch of x, {data.batch}, does not broadcast with the fit's, {shape}."
        ) from error
    return np.arange(math.prod(shape)).reshape(*shape, 1)


class Fit:
    """A least-squares fit, or a batch of them. Parameters run along the last axis, intercept first.

    It holds no reference to the input.
    """

    form: str | None = None  # the textbook form that was run, or None for the correctly rounded solver

    def __init__(
        self,
        solution: Solution,
        model: Model,
        columns: list[str] | None = None,
        responses: list[str] | None = None,
    ) -> None:
        self.solution, self.model = solution, model
        self.columns = columns  # the names of the columns of x, if they had any
        self.responses = responses  # likewise for y

    def export(self, values: np.ndarray) -> Any:
        """Hand an array to the user, who may change it without harm to the fit."""
        return values.copy()[()]

    def _per_parameter(self, values: np.ndarray) -> np.ndarray:
        return values if self.model.intercept else values[..., 1:]

    def _per_member(self, values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, self.shape)

    def _statistic(self, name: str) -> np.ndarray:
        if (values := getattr(self.solution, name)) is None:
            raise AttributeError("This fit has no statistics. Fit again without statistics=False.")
        return values

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch; () for a single fit."""
        return self.solution.params.shape[:-1]

    @property
    def predictors(self) -> int:
        """How many columns x has."""
        return (self.solution.params.shape[-1] - 1) // self.model.degree

    @property
    def names(self) -> list[str]:
        """The name of each parameter."""
        return self.model.names(self.predictors, self.columns)

    @cached_property
    def params(self) -> Any:
        """The parameters, intercept first. That of an aliased column is NaN."""
        return self.export(self._per_parameter(self.solution.params))

    @property
    def intercept(self) -> Any:
        """The constant term, or 0 in a model without one."""
        return self.params[..., 0][()] if self.model.intercept else self.export(np.zeros(self.shape))

    @property
    def coef(self) -> Any:
        """The parameters after the intercept."""
        return self.params[..., int(self.model.intercept) :]

    @cached_property
    def bound(self) -> Any:
        """A bound on each parameter's distance from the exact solution: half a unit in its last place."""
        params = self._per_parameter(self.solution.params)
        half_unit = np.ldexp(1.0, np.maximum(np.frexp(params)[1] - 54, -1074))
        bound = np.where(params == 0, 2.0**-1074, np.where(np.isfinite(params), half_unit, np.abs(params)))
        return self.export(np.full_like(params, np.inf) if self.form else bound)

    @cached_property
    def aliased(self) -> Any:
        """For each parameter, whether its column was left out."""
        return self.export(self._aliased())

    def _aliased(self) -> np.ndarray:
        return np.isnan(self._per_parameter(self.solution.params)) & (self.form is None)

    @cached_property
    def n(self) -> Any:
        """The number of rows used."""
        return self.export(self._per_member(self.solution.count.astype(np.int64)))

    @cached_property
    def rank(self) -> Any:
        """The number of parameters that are not aliased."""
        return self.export(self._per_member(self.solution.rank.astype(np.int64)))

    @cached_property
    def rss(self) -> Any:
        """The weighted sum of squared residuals."""
        return self.export(self._statistic("rss"))

    @cached_property
    def r2(self) -> Any:
        """The share of variance explained. It is uncentred without an intercept, and NaN for a constant y."""
        return self.export(self._statistic("r2"))

    @cached_property
    def stderr(self) -> Any:
        """Each parameter's standard error. It is NaN with ridge, or with no residual freedom."""
        return self.export(self._stderr())

    def _stderr(self) -> np.ndarray:
        return self._per_parameter(self._statistic("stderr"))

    def _freedom(self) -> np.ndarray:
        freedom = self.solution.count - self.solution.rank
        return np.where((freedom > 0) & (not self.model.ridge), freedom, np.nan)

    @cached_property
    def cov(self) -> Any:
        """The covariance matrix of the parameters."""
        from numeric.prediction import unshifted_root

        stderr = self._stderr()
        with np.errstate(all="ignore"):
            root = self._per_parameter(unshifted_root(self.solution, self.model.degree))
            root /= np.abs(root).max(axis=-2, keepdims=True)
            root /= np.linalg.norm(root, axis=-2, keepdims=True)
            return self.export(root.mT @ root * (stderr[..., :, None] * stderr[..., None, :]))

    @cached_property
    def t(self) -> Any:
        """Each parameter over its standard error."""
        return self.export(self._t())

    def _t(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._per_parameter(self.solution.params) / self._stderr()

    @cached_property
    def p(self) -> Any:
        """The two-sided p-value of each t, under independent normal errors."""
        from scipy.special import stdtr

        return self.export(2 * stdtr(self._freedom()[..., None], -np.abs(self._t())))

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Each parameter's 1 - alpha confidence interval, with its two limits on the last axis."""
        from scipy.special import stdtrit

        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, not {alpha}. For a 95% interval pass 0.05.")
        margin = -stdtrit(self._freedom()[..., None], alpha / 2) * self._stderr()
        params = self._per_parameter(self.solution.params)
        return self.export(np.stack((params - margin, params + margin), axis=-1))

    def predict(self, x: Any) -> Any:
        """The unrounded solution's value at each row of x, as (..., rows). A missing x gives NaN."""
        if has_tensor(x):
            return self._giving_tensors(x).predict(x)
        data, index = self._new_rows(x, None)
        return self.export((0.0 - self._residuals(data))[index])

    def residuals(self, x: Any, y: Any) -> Any:
        """y minus the prediction, accurate also where the two nearly cancel. They are not weighted."""
        if has_tensor(x, y):
            return self._giving_tensors(x, y).residuals(x, y)
        data, index = self._new_rows(x, y)
        return self.export(self._residuals(data)[index])

    def predict_stderr(self, x: Any) -> Any:
        """The standard error of the fitted curve at each row of x, without the noise of a new observation."""
        from numeric.prediction import design_rows

        if has_tensor(x) and not hasattr(self, "device"):
            return self._giving_tensors(x).predict_stderr(x)
        data, index = self._new_rows(x, None)
        root, k = self._statistic("root"), self.solution.params.shape[-1]
        with np.errstate(all="ignore"):
            whitened = design_rows(self.solution, self.model, data) @ root.reshape(*root.shape[:-1], k, k).mT
            deviation = np.sqrt(self._statistic("rss") / self._freedom())
            return self.export((deviation[..., None] * np.linalg.norm(whitened, axis=-1))[index])

    def _giving_tensors(self, *rows: Any) -> "Fit":
        from numeric.tensors.operands import CPU, result_device
        from numeric.tensors.results import on_device

        return on_device(self, result_device(*rows) or CPU)

    def owners(self, data: Data) -> np.ndarray:
        """The flat index of the fit that serves each row of new data, as (..., 1) or (..., rows)."""
        return member_indices(self.shape, data)

    def _residuals(self, data: Data) -> np.ndarray:
        from numeric.prediction import residuals

        return residuals(self.solution, self.model, data, self.owners(data))

    def _new_rows(self, x: Any, y: Any) -> tuple[Data, Any]:
        """Read x, by name if it can be. The index drops the axis of rows if x was a single one."""
        if self.columns and hasattr(type(x), "columns"):
            x = self._by_name(x)
        columns = read(x, "x")
        first = columns.blocks[0]
        single = not columns.tabular and first.values.ndim == (self.predictors > 1)
        if single:
            columns = Columns([Block(first.values.reshape(1, -1), first.format)])
        rows = predictor_blocks(columns)[0].values.shape[-2]
        response = (
            Columns([Block(np.broadcast_to(0.0, rows), FLOAT64)])
            if y is None
            else read([y] if single else y, "y")
        )
        data = align(columns, response)
        if data.predictors != self.predictors:
            raise ValueError(
                f"The fit has {self.predictors} predictors, but x has {data.predictors}. Pass the same ones."
            )
        return data, np.s_[..., 0] if single else ...

    def _by_name(self, frame: Any) -> Any:
        assert self.columns
        given = {str(name): name for name in frame.columns}
        if list(map(str, frame.columns)) == self.columns:
            return frame
        if absent := [name for name in self.columns if name not in given]:
            raise ValueError(
                f"x lacks the column {absent[0]!r} that the fit was made with. Add it, or pass an array."
            )
        return frame[[given[name] for name in self.columns]]

    def report_losses(self) -> None:
        """Refuse a single fit with no usable row, and warn once of aliased columns."""
        rank, full = self.solution.rank, self.solution.params.shape[-1] - (not self.model.intercept)
        if (rank.min(initial=full) if rank.ndim else rank.item()) == full:
            return
        if not self.shape and not self.solution.count:
            raise ValueError("No row is usable: each has a missing value or a weight of zero.")
        aliased = (self._aliased() & (self.solution.count > 0)[..., None]).reshape(-1, full)
        if names := [repr(name) for name, lost in zip(self.names, aliased.T, strict=True) if lost.any()]:
            listed = ", ".join(names[:10]) + f" and {len(names) - 10} more" * (len(names) > 10)
            members = f" in {aliased.any(axis=1).sum():,} of {len(aliased):,} fits" * bool(self.shape)
            cause = "Such a column is a combination of earlier ones, so its parameter is NaN."
            warnings.warn(f"Aliased{members}: {listed}. {cause}", AliasedWarning, stacklevel=3)

    def summary(self) -> str:
        """The equation, a table of coefficients and the statistics. A notebook shows it as a table."""
        from numeric.summary import summarise

        return summarise(self)

    def plot(self, x: Any, y: Any) -> Any:
        """A matplotlib figure of the data, the fit, its confidence band and the residuals."""
        from numeric.plot import plot_fit

        return plot_fit(self, x, y)

    def __repr__(self) -> str:
        if self.shape:
            return f"<Fit: a batch of shape {self.shape}, of {len(self.names)} parameters each>"
        params = self._per_parameter(self.solution.params).tolist()
        listed = ", ".join(f"{name}={value!r}" for name, value in zip(self.names[:8], params, strict=False))
        return f"<Fit: {listed}{', ...' * (len(params) > 8)}, n={self.solution.count:.0f}>"
