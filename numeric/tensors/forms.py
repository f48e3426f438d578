"""Run a generated textbook form in the input's own dtype."""

from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numeric.generated import FORMS
from numeric.inputs.blocks import Block
from numeric.inputs.data import Data
from numeric.model import Model
from numeric.prediction import unshifted_root
from numeric.result import Fit
from numeric.solution import Solution
from numeric.tensors.gradients import Sample, Variation, residual_surrogate
from numeric.tensors.graph import outside
from numeric.tensors.operands import CPU, tracked
from numeric.tensors.results import TensorFit, as_tensors, on_device


def check_form(form: Any, data: Data, model: Model) -> None:
    """Refuse a form that does not exist, or that cannot fit this model."""
    if not isinstance(form, str) or form not in FORMS:
        raise ValueError(f"There is no form {form!r}. Choose one of {', '.join(FORMS)}, or leave it at None.")
    takes = FORMS[form].takes
    beyond = {
        f"{data.predictors} predictors": takes == "line" and data.predictors != 1,
        f"degree={model.degree}": takes == "line" and model.degree > 1,
        "intercept=False": not model.intercept,
        "weights": data.weights,
        "ridge": model.ridge,
        "missing='drop' in a batch": model.drop and data.batch,
    }
    if takes != "design" and (refused := [option for option, used in beyond.items() if used]):
        able = ", ".join(name for name, entry in FORMS.items() if entry.takes == "design")
        raise ValueError(
            f"The {form} form cannot take {refused[0]}. Use one of {able}, or leave form at None."
        )


def _floats(blocks: list[Block], device: torch.device) -> Tensor:
    """The columns side by side in their own floating-point type. Integers and times become float64."""
    columns = []
    for block in blocks:
        values: Any = block.values
        if not isinstance(values, Tensor):
            values = torch.from_numpy(np.array(values if block.format.precision else block.floats()))
        columns.append((values if values.is_floating_point() else values.double()).to(device))
    return torch.cat(columns, -1) if len(columns) > 1 else columns[0]


def _run(form: str, data: Data, model: Model, device: torch.device) -> Tensor:
    """The form's parameters, with a zero for the intercept in a model without one."""
    x, y = _floats(data.x, device), _floats(data.y, device)
    dtype = torch.promote_types(x.dtype, y.dtype)
    x, y = x.to(dtype), y.to(dtype).expand(*data.batch, -1, -1)
    weights = _floats(data.weights, device).to(dtype) if data.weights else None
    if model.drop:
        used = ~(x.isnan().any(-1, keepdim=True) | y.isnan())
        weights = used.to(dtype) if weights is None else torch.where(used, weights.nan_to_num(0.0), 0.0)
        x, y = x.nan_to_num(0.0), y.nan_to_num(0.0)
    if model.degree > 1:
        x = torch.cat([x**power for power in range(1, model.degree + 1)], -1)

    module, takes = import_module(FORMS[form].module), FORMS[form].takes
    try:
        if takes == "design":
            params = module.coefficients(*_system(x, y, weights, model))
            return params if model.intercept else torch.nn.functional.pad(params, (1, 0))
        if model.drop:
            x, y = x[used[:, 0]], y[used[:, 0]]
        return module.fit(x[..., 0] if takes == "line" else x, y[..., 0])
    except RuntimeError as error:
        if isinstance(error, torch.linalg.LinAlgError):
            cause = f"met a singular matrix in {dtype}. Drop the dependent columns"
        elif dtype.itemsize < 4:
            cause = f"needs a factorisation that torch lacks for {dtype}. Convert the input to float32"
        elif x.shape[-2] < x.shape[-1] + model.intercept:
            cause = "needs at least as many rows as parameters. Add rows"
        else:
            raise
        raise ValueError(f"The {form} form {cause}, or leave form at None.") from error


def _system(x: Tensor, y: Tensor, weights: Tensor | None, model: Model) -> tuple[Tensor, Tensor]:
    """The plain problem with the same solution: rows times the roots of their weights, and rows for ridge."""
    design = torch.nn.functional.pad(x, (int(model.intercept), 0), value=1.0)
    if weights is not None:
        roots = torch.where(weights > 0, torch.where(weights > 0, weights, 1.0).sqrt(), 0.0)
        design, y = design * roots, y * roots
    if model.ridge:
        penalty = torch.eye(design.shape[-1], dtype=x.dtype, device=x.device)[int(model.intercept) :]
        design = torch.cat([design, model.ridge**0.5 * penalty.expand(*design.shape[:-2], -1, -1)], -2)
        y = torch.nn.functional.pad(y, (0, 0, 0, len(penalty)))
    return design, y[..., 0]


def fit_form(form: str, exact: TensorFit, data: Data, inputs: tuple[Any, ...]) -> Fit:
    """Put the form's curve in the place of the exact one, and judge it by its own residuals."""
    model, tensors = exact.model, [value for value in inputs if isinstance(value, Tensor)]
    home = next((value.device for value in tensors if value.device != CPU), CPU)
    params = _run(form, data, model, home).to(exact.device).double()
    curve = outside(_numbers, params)
    solution = exact.solution._replace(
        params=curve,
        curve=np.concatenate((curve, np.zeros_like(curve)), axis=-1),
        rank=np.full(exact.shape, float(len(exact.names))),
        centre=np.zeros((*exact.shape, 2)) if model.degree > 1 else None,
        exact={},
    )
    plain = Fit(solution, model, exact.columns, exact.responses)
    plain.form = form
    no_shift, shown = params.new_zeros(1), params[..., int(not model.intercept) :]
    variation = Variation(params - params.detach(), (no_shift, no_shift), model.degree, shown)
    if model.statistics:
        sample = Sample.of(data, exact.device)
        residuals = residual_surrogate(on_device(plain, exact.device), data, sample) - variation.at(sample.x)
        rss, r2 = sample.squares(residuals, model.intercept)
        variation = variation._replace(rss=rss, r2=r2)
        plain.solution = _with_statistics(plain, outside(_numbers, rss), outside(_numbers, r2))
    fit = as_tensors(plain, *inputs)
    if tracked(*inputs):
        fit.variation = variation
    return fit


def _numbers(values: Tensor) -> np.ndarray:
    return values.numpy(force=True).copy()


def _with_statistics(fit: Fit, rss: np.ndarray, r2: np.ndarray) -> Solution:
    with np.errstate(all="ignore"):
        spread = np.linalg.norm(unshifted_root(fit.solution, fit.model.degree), axis=-2)
        stderr = np.sqrt(rss / fit._freedom())[..., None] * np.where(spread > 0, spread, np.nan)
    return fit.solution._replace(rss=np.where(fit.n > 0, rss, np.nan), r2=r2, stderr=stderr)
