"""The `ols` function."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from numeric.api.fit import estimate_any
from numeric.api.formulas.model import DerivedModel, with_rows
from numeric.api.formulas.variables import Variables
from numeric.core.model import Model, make_model
from numeric.inputs.frames import row_labels
from numeric.inputs.labels import shared_index
from numeric.inputs.libraries import has_tensor
from numeric.inputs.reading import read
from numeric.results.estimate import Estimate
from numeric.results.fit import Fit, output_like
from numeric.results.keys import MISSING
from numeric.results.output import Output
from numeric.results.robust.clusters import read_clusters
from numeric.results.robust.options import Robust, make_robust


def ols(
    formula: Any,
    data: Any,
    *,
    weights: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
    statistics: bool = True,
    cov_type: str = "nonrobust",
    clusters: Any = None,
    lags: int | None = None,
    constants: Mapping[str, float] | None = None,
) -> Fit:
    """Fit a formula to a table. Each parameter is correctly rounded, for the columns as computed.

    Args:
        formula: Text such as "y ~ a * b + log(c) + C(k)", or a model from `derive.solve`.
        data: A pandas, Polars or Arrow table, or a dict of columns. `predict` takes the same.
        weights: The name of a column, or the weights themselves.
        clusters: The name of a column, a list of two names, or the keys themselves.
        constants: The value of each constant of a model from `derive.solve`.

    The other arguments are those of `numeric.fit`.
    """
    model = make_model(True, 1, ridge, missing, statistics)
    robust, variables = make_robust(model, cov_type, clusters, lags), Variables(data)
    if isinstance(formula, str):
        if constants:
            raise ValueError(
                "constants is for a model from derive.solve. Write the numbers into the formula."
            )
        estimate, output = _fit_formula(formula, variables, weights, model, robust, clusters)
    elif hasattr(type(formula), "regression"):
        derived = DerivedModel(formula.regression, constants or {}, weights)
        estimate, output = _fit_derived(derived, variables, weights, model, robust, clusters)
    else:
        raise TypeError(
            f"ols takes text such as 'y ~ x' or a result of derive.solve, not {type(formula).__name__}."
        )
    estimate.from_pandas = variables.labels is not None
    estimate.report_losses()
    return Fit(estimate, output)


def _cluster_names(clusters: Any) -> list[str]:
    if (
        isinstance(clusters, list | tuple)
        and len(clusters) <= 2
        and all(isinstance(own, str) for own in clusters)
    ):
        return list(clusters)
    return [clusters] if isinstance(clusters, str) else []


def _cluster_keys(clusters: Any, variables: Variables) -> Any:
    return [variables.given(name) for name in _cluster_names(clusters)] or clusters


def _fit_formula(
    text: str, variables: Variables, weights: Any, model: Model, robust: Robust | None, clusters: Any
) -> tuple[Estimate, Output]:
    from numeric.api.formulas.formula import Formula
    from numeric.api.formulas.terms import Terms

    formula = Formula(weights)
    taken = formula.weights_name, *_cluster_names(clusters)
    terms = Terms(text, [name for name in variables.names if name not in taken])
    given = [variables.given(name) for name in terms.columns()]
    weights = weights if formula.weights_name is None else formula.own_weights(variables)
    clusters = _cluster_keys(clusters, variables)
    x, y = formula.learn(terms, variables, _usable(variables.count(), weights, clusters, model), model.drop)
    estimate, output = estimate_any(
        x, y, weights, model._replace(intercept=terms.intercept), robust, clusters
    )
    estimate.design = estimate.design._replace(expansion=formula)
    return estimate, output_like(*given, weights) if has_tensor(*given) else output


def _usable(rows: int, weights: Any, clusters: Any, model: Model) -> Any:
    """Which rows have a weight and a cluster, or True if all may. A wrong shape is refused later."""
    usable: Any = True
    if weights is not None and (floats := read(weights, "weights").blocks[0].floats()).size == rows:
        usable = True if (counted := floats.ravel() > 0).all() else counted
    if model.drop and clusters is not None and len(codes := read_clusters(clusters).ways[-1].codes) == rows:
        usable = usable & (codes != MISSING)
    return usable


def _fit_derived(
    derived: DerivedModel,
    variables: Variables,
    weights: Any,
    model: Model,
    robust: Robust | None,
    clusters: Any,
) -> tuple[Estimate, Output]:
    if model.ridge:
        raise ValueError(
            "A model from derive.solve states its own penalty. Add it there, and leave out ridge."
        )
    x, y, own_weights = derived.learn(variables, model.drop)
    weights, model = (
        weights if own_weights is None else own_weights,
        model._replace(intercept=derived.intercept),
    )
    if not derived.regression.penalties:
        estimate, output = estimate_any(x, y, weights, model, robust, _cluster_keys(clusters, variables))
    elif robust:
        raise ValueError("A model with a penalty has no standard errors. Leave out cov_type.")
    else:
        estimate, output = _fit_penalised(x, y, weights, model, derived.penalty_rows(variables), variables)
    estimate.design = estimate.design._replace(
        expansion=derived, response_names=[derived.regression.rows.response]
    )
    if variation := getattr(output, "variation", None):
        output.variation = variation._replace(params=estimate.in_order(variation.params))  # type: ignore[attr-defined]
    return estimate, output


def _fit_penalised(
    x: Any, y: Any, weights: Any, model: Model, extra: np.ndarray, variables: Variables
) -> tuple[Estimate, Output]:
    """The extra rows would count in every statistic, so there are none."""
    shared_index([variables.labels, *row_labels(weights)])
    weights = np.ones(variables.count(), bool) if weights is None else weights
    x, y = with_rows(x, extra[:, :-2], "x"), with_rows(y, extra[:, -2:-1], "y")
    weights = with_rows(weights, extra[:, -1:], "weights")
    estimate, output = estimate_any(x, y, weights, model._replace(statistics=False), None, None)
    return replace(
        estimate, stored=estimate.stored._replace(count=estimate.stored.count - len(extra))
    ), output
