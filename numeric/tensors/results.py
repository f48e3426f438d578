"""A Fit whose results are tensors."""

import functools
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numeric.inputs.data import Data
from numeric.result import Fit
from numeric.solution import Solution
from numeric.tensors.graph import dead_end, outside, substitute, uncompiled
from numeric.tensors.operands import as_pairs, filled, on_host, result_device, stand_in, tracked


class TensorFit(Fit):
    """Results are tensors on `device`. Where the input was tracked, each has its gradient or refuses one."""

    device: torch.device
    refusal: Tensor | None = None  # the surrogate of every result that has no other
    variation: Any = None  # numeric.tensors.gradients.Variation, for a fit that has gradients

    def track(self, *inputs: Any) -> None:
        if sources := tracked(*inputs):
            self.refusal = dead_end(self.device, sources)

    def stored(self, name: str) -> Tensor:
        """A copy of one field of the solution."""
        return self._tensor(self._statistic(name))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(values)).to(self.device)

    def export(self, values: np.ndarray) -> Tensor:
        return self._attached(self._tensor(values))

    def _attached(self, value: Tensor, name: str | None = None) -> Tensor:
        if self.refusal is None or not value.is_floating_point():
            return value
        with torch.enable_grad():  # results are cached, so the first look must not decide for later ones
            return substitute(
                getattr(self.variation, name) if name and self.variation else self.refusal, value
            )

    @cached_property
    def params(self) -> Tensor:
        return self._attached(self._per_parameter(self.stored("params")), "params")  # type: ignore[arg-type]

    @property
    def intercept(self) -> Tensor:
        return self.params[..., 0] if self.model.intercept else self._tensor(np.zeros(self.shape))

    @cached_property
    def rss(self) -> Tensor:
        return self._attached(self.stored("rss"), "rss")

    @cached_property
    def r2(self) -> Tensor:
        return self._attached(self.stored("r2"), "r2")

    def predict(self, x: Any) -> Tensor:
        return 0.0 - self._evaluate(x, None)

    def residuals(self, x: Any, y: Any) -> Tensor:
        return self._evaluate(x, y)

    def predict_stderr(self, x: Any) -> Tensor:
        return self._refused(uncompiled(super().predict_stderr)(x), x)

    @uncompiled
    def _evaluate(self, x: Any, y: Any) -> Tensor:
        blank, index = outside(self._new_rows, stand_in(x), stand_in(y))
        data = filled(blank, x, y)
        value = outside(self.untracked_residuals, data)
        if self.refusal is None and not tracked(x, y):
            return value[index]
        if type(self).owners is not Fit.owners or (self.refusal is not None and not self.variation):
            return self._refused(value, x, y, self.refusal)[index]

        from numeric.tensors.gradients import curve_values

        rows = as_pairs(data.x, self.device)
        surrogate = as_pairs(data.y, self.device)[0][..., 0] - curve_values(self, rows)
        if self.variation:
            surrogate = surrogate - self.variation.at(rows)
        return substitute(surrogate, value)[index]

    def _refused(self, value: Tensor, *inputs: Any) -> Tensor:
        return substitute(dead_end(self.device, sources), value) if (sources := tracked(*inputs)) else value

    def untracked_residuals(self, data: Data) -> Tensor:
        return self._tensor(self._residuals(on_host(data)))

    def forget_statistics(self) -> None:
        self.model, self.solution = self.model._replace(statistics=False), without_statistics(self.solution)

    def __reduce__(self) -> Any:
        return _blank, (getattr(type(self), "plain", Fit),), self.__dict__


def without_statistics(solution: Solution) -> Solution:
    return solution._replace(**Solution._field_defaults)


@functools.cache
def _tensor_class(plain: type) -> type[TensorFit]:
    return TensorFit if plain is Fit else type(plain.__name__, (TensorFit, plain), {"plain": plain})


def _blank(plain: type) -> TensorFit:
    return object.__new__(_tensor_class(plain))


def on_device(fit: Fit, device: torch.device) -> TensorFit:
    """Turn a new fit of any class into one that gives tensors."""
    converted = _blank(type(fit))
    vars(converted).update(vars(fit), device=device)
    return converted


def as_tensors(fit: Fit, *inputs: Any) -> Any:
    """Make a new fit give tensors if there is one among its inputs. Its results refuse gradients."""
    if (device := result_device(*inputs)) is None:
        return fit
    converted = on_device(fit, device)
    converted.track(*inputs)
    return converted
