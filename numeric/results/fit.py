"""What a fit returns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any

from numeric.inputs.libraries import has_tensor
from numeric.results.axes import GroupAxis
from numeric.results.estimate import Estimate
from numeric.results.output import ARRAYS, Output
from numeric.results.summary import summarise
from numeric.results.tables import as_frame


def _exported(compute: Callable[[Estimate], Any]) -> Any:
    """A property of Fit that is computed when first asked for, and handed out in the user's library."""
    return cached_property(wraps(compute)(lambda fit: fit._output.export(compute(fit._estimate))))


class Fit:
    """A least-squares fit, or a batch of them. Parameters run along the last axis, intercept first.

    It holds no reference to the input.
    """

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

    @cached_property
    def params(self) -> Any:
        """The parameters, intercept first. That of an aliased column is NaN."""
        return self._output.export(self._estimate.per_parameter(self._estimate.stored.params), "params")

    @property
    def intercept(self) -> Any:
        """The constant term, or 0 in a model without one."""
        return self.params[..., 0][()] if self._estimate.model.intercept else self.params[..., :0].sum(-1)

    @property
    def coef(self) -> Any:
        """The parameters after the intercept."""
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

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Each parameter's 1 - alpha confidence interval, with its two limits on the last axis."""
        return self._output.export(self._estimate.conf_int(alpha))

    def predict(self, x: Any) -> Any:
        """The unrounded solution's value at each row of x, as (..., rows). A missing x gives NaN."""
        return 0.0 - self._output_for(x).residuals(self._estimate, x, None)

    def residuals(self, x: Any, y: Any) -> Any:
        """y minus the prediction, accurate also where the two nearly cancel. They are not weighted."""
        return self._output_for(x, y).residuals(self._estimate, x, y)

    def predict_stderr(self, x: Any) -> Any:
        """The standard error of the fitted curve at each row of x, without the noise of a new observation."""
        return self._output_for(x).predict_stderr(self._estimate, x)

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
        """For a rolling or grouped fit, a table of its numbers: pandas if pandas went in, else Polars."""
        return as_frame(self._estimate)

    def summary(self) -> str:
        """The equation, a table of coefficients and the statistics. A notebook shows it as a table."""
        return summarise(self._estimate)

    def plot(self, x: Any, y: Any) -> Any:
        """A matplotlib figure of the data, the fit, its confidence band and the residuals."""
        from numeric.results.plot import plot_fit

        return plot_fit(self._estimate, x, y)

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
