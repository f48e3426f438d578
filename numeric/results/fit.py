"""What a fit returns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any

import numpy as np

from numeric.inputs.data import Data
from numeric.inputs.libraries import has_tensor
from numeric.results import hypotheses, per_row
from numeric.results.axes import GroupAxis
from numeric.results.estimate import Estimate
from numeric.results.output import ARRAYS, Output


def _exported(compute: Callable[[Estimate], Any]) -> Any:
    """A property of Fit that is computed when first asked for, and handed out in the user's library."""
    return cached_property(wraps(compute)(lambda fit: fit._output.export(compute(fit._estimate))))


class Fit:
    """A least-squares fit, or a batch of them. Parameters run along the last axis, intercept first.

    It holds no reference to the input. For a fit from `numeric.ols`, `x` is a table that also holds y.
    """

    _params: Any = None

    def __init__(self, estimate: Estimate, output: Output = ARRAYS) -> None:
        self._estimate, self._output = estimate, output

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch; () for a single fit."""
        return self._estimate.shape

    @property
    def predictors(self) -> int:
        """How many columns x has."""
        return self._estimate.design.predictors

    @property
    def names(self) -> list[str]:
        """The name of each parameter."""
        return self._estimate.names

    @property
    def responses(self) -> list[str] | None:
        """The names of the columns of y, if they had any."""
        return self._estimate.design.response_names

    @property
    def params(self) -> Any:
        """The parameters, intercept first. That of an aliased column is NaN."""
        if self._params is None:  # cached_property takes a lock, which a small fit would feel
            self._params = self._output.export(
                self._estimate.per_parameter(self._estimate.stored.params), "params"
            )
        return self._params

    @property
    def intercept(self) -> Any:
        """The constant term, or 0 in a model without one."""
        return (
            self.params[..., self._estimate.intercept_place][()]
            if self._estimate.model.intercept
            else self.params[..., :0].sum(-1)
        )

    @property
    def coef(self) -> Any:
        """The parameters other than the intercept."""
        if place := self._estimate.intercept_place:
            return self.params[..., [other for other in range(len(self.names)) if other != place]]
        return self.params[..., int(self._estimate.model.intercept) :]

    @cached_property
    def rss(self) -> Any:
        """The weighted sum of squared residuals."""
        self._estimate.require_statistics()
        return self._output.export(self._estimate.stored.rss, "rss")

    @cached_property
    def r2(self) -> Any:
        """The share of variance explained. It is uncentred without an intercept, and NaN for a constant y."""
        self._estimate.require_statistics()
        return self._output.export(self._estimate.stored.r2, "r2")

    bound = _exported(Estimate.bound)
    aliased = _exported(Estimate.aliased)
    n = _exported(Estimate.n)
    rank = _exported(Estimate.rank)
    stderr = _exported(Estimate.stderr)
    cov = _exported(Estimate.cov)
    t = _exported(Estimate.t)
    p = _exported(Estimate.p)
    adj_r2 = _exported(hypotheses.adj_r2)
    f = _exported(hypotheses.f)
    f_p = _exported(hypotheses.f_p)
    aic = _exported(hypotheses.aic)
    bic = _exported(hypotheses.bic)

    @property
    def cov_type(self) -> str:
        """The kind of standard error, on which `cov`, the tests and the intervals rest too."""
        return self._estimate.sandwich.cov_type if self._estimate.sandwich else "nonrobust"

    def test(self, restrictions: str) -> hypotheses.FTest:
        """The joint F test of restrictions such as "a = b, c = 0": `f`, `p`, `df_num` and `df_denom`."""
        return hypotheses.FTest._make(
            map(self._output.export, hypotheses.test_restrictions(self._estimate, restrictions))
        )

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Each parameter's 1 - alpha confidence interval, with its two limits on the last axis."""
        return self._output.export(self._estimate.conf_int(alpha))

    def predict(self, x: Any) -> Any:
        """The unrounded solution's value at each row of x, as (..., rows). A missing x gives NaN."""
        x, index = self._predictors(x)
        return 0.0 - self._output_for(x).residuals(self._estimate, x, None)[index][()]

    def residuals(self, x: Any, y: Any = None) -> Any:
        """y minus the prediction, accurate also where the two nearly cancel. They are not weighted."""
        y, (x, index) = self._response(x, y), self._predictors(x)
        return self._output_for(x, y).residuals(self._estimate, x, y)[index][()]

    def predict_stderr(self, x: Any) -> Any:
        """The standard error of the fitted curve at each row of x, without the noise of a new observation."""
        return self._per_row(per_row.predict_stderr, x, None)

    def predict_interval(self, x: Any, alpha: float = 0.05, weights: Any = None) -> Any:
        """Where a new observation falls with probability 1 - alpha, with the two limits on the last axis.

        Its variance is that of a residual over its weight, which is 1 unless `weights` are given.
        """
        weights = None if weights is None else self._weights(x, weights)
        limits = self._per_row(per_row.predict_interval, x, None, alpha, weights)
        return np.moveaxis(limits, 0, -1) if isinstance(limits, np.ndarray) else limits.movedim(0, -1)

    def leverage(self, x: Any, weights: Any = None) -> Any:
        """How far each fitted row pulls its own prediction, from 0 to 1. A weighted fit needs the weights."""
        return self._per_row(per_row.leverage, x, None, self._weights(x, weights))

    def loo_residuals(self, x: Any, y: Any = None, weights: Any = None) -> Any:
        """Each fitted row's residual from the fit of all the other rows. It is NaN at a leverage of 1."""
        return self._per_row(per_row.loo_residuals, x, self._response(x, y), self._weights(x, weights))

    def _per_row(self, compute: Callable[..., Any], x: Any, y: Any, *options: Any) -> Any:
        x, index = self._predictors(x)
        return self._output_for(x, y).per_row(compute, self._estimate, x, y, *options)[index][()]

    def _predictors(self, x: Any) -> tuple[Any, Any]:
        """The columns that a formula makes of a table, and an index that drops the axis of a single row."""
        expansion = self._estimate.design.expansion
        x, is_single = expansion.predictors(x) if expansion else (x, False)
        return x, (..., 0) if is_single else ()

    def _response(self, x: Any, y: Any) -> Any:
        if expansion := self._estimate.design.expansion:
            return expansion.response(x, y)
        if y is None:
            raise TypeError("This needs y as well as x. Only a fit from numeric.ols finds y in its table.")
        return y

    def _weights(self, x: Any, weights: Any) -> Any:
        expansion = self._estimate.design.expansion
        return expansion.weights(x, weights) if expansion else weights

    def _rows(self, x: Any, y: Any) -> Data:
        return self._estimate.read(self._predictors(x)[0], self._response(x, y))[0]

    def _output_for(self, *rows: Any) -> Output:
        """Tensors get tensors, also from a fit of arrays."""
        return output_like(*rows, refusing=False) if type(self._output) is Output else self._output

    @property
    def groups(self) -> Any:
        """For a grouped fit, the key of each fit, sorted."""
        return self._group_axis().keys.values()

    def on(self, groups: Any) -> "Fit":
        """For a grouped fit, the same fits for new rows with these keys: `fit.on(groups).predict(x)`."""
        return Fit(replace(self._estimate, axis=self._group_axis().on(groups)), self._output)

    def _group_axis(self) -> GroupAxis:
        if not isinstance(self._estimate.axis, GroupAxis):
            raise AttributeError("This fit has no groups. Make it with numeric.grouped.")
        return self._estimate.axis

    def to_frame(self) -> Any:
        """A row for each parameter, or for each fit of a batch: in pandas if that went in, else Polars."""
        from numeric.results.tables import as_frame

        return as_frame(self._estimate)

    def summary(self) -> str:
        """The equation, a table of coefficients and the statistics. A notebook shows it as a table."""
        from numeric.results.summary import summarise

        return summarise(self._estimate)

    def plot(self, x: Any, y: Any = None) -> Any:
        """A matplotlib figure of the data, the fit, its confidence band and the residuals."""
        from numeric.results.plot import plot_fit

        return plot_fit(self._estimate, self._rows(x, y))

    def plot_diagnostics(self, x: Any, y: Any = None, weights: Any = None) -> Any:
        """A matplotlib figure of the fitted rows' residuals, their normal quantiles, and their leverage."""
        from numeric.results.diagnostics import plot_diagnostics

        return plot_diagnostics(self._estimate, self._rows(x, y), self._weights(x, weights))

    def __repr__(self) -> str:
        if self.shape:
            return f"<Fit: a batch of shape {self.shape}, of {len(self.names)} parameters each>"
        params = self._estimate.params().tolist()
        listed = ", ".join(f"{name}={value!r}" for name, value in zip(self.names[:8], params, strict=False))
        return f"<Fit: {listed}{', ...' * (len(params) > 8)}, n={self._estimate.n()}>"


def output_like(*inputs: Any, refusing: bool = True) -> Output:
    """Tensors if one went in. If `refusing`, a gradient that reaches a result on its way to them raises."""
    if not has_tensor(*inputs):
        return ARRAYS
    from numeric.results.tensors import tensors_like

    return tensors_like(inputs, refusing)
