"""Estimates of what rounding does to a pass over the scores. They are tested, and are no bounds."""

import numpy as np

from numeric.backends.cpu.scores import NORMS
from numeric.core.arithmetic import UNIT
from numeric.results.prediction import unshifted_root
from numeric.results.robust.scores import Plan, Scores
from numeric.solve.solution import Solution

HIDDEN_SHARE = 2.0**-12  # of the rows' own noise, that errors of a factor and a curve in pairs stay below


def row_noise(plan: Plan, scores: Scores, freedom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The relative errors that cancellation leaves in a typical orthonormal row, and in its residual."""
    basis, norms = plan.basis, np.sqrt(scores.findings[:, NORMS:])
    k = norms.shape[1]
    reach = np.einsum("mrc,mc->mr", np.abs(basis.maps[:, 0, :k]), norms).max(axis=1)
    if not basis.in_pairs:  # the curve was found for the columns as given
        norms = norms + np.abs(basis.shifts[:, :k]) * norms[:, :1]
    terms = (np.abs(basis.curves[:, :k]) * norms).sum(axis=1) * basis.scales
    cancellation = np.where(
        (basis.deviations == 0) | bool(plan.params), 0.0, terms / (basis.deviations * np.sqrt(freedom))
    )
    if basis.in_pairs:
        # Each row rounds its cluster's running sum, and equal rows all round it the same way.
        drift = scores.most_rows * np.sqrt(freedom) / 16
        return (4 + drift) * UNIT**2 * reach, 2.0**-150 * cancellation
    return UNIT * reach, 2.0**-96 * cancellation


def cluster_noise(
    plan: Plan, scores: Scores, solution: Solution, degree: int, size: np.ndarray
) -> np.ndarray:
    """For one member in floats, the error of each slot's influences. Its scores are of this `size`.

    Clusters are summed in pairs, so floats round only what is left of the sums. That is next to nothing
    in the columns of fixed effects that are also the clusters. Roundings add up as a random walk.
    """
    assert scores.sum_norms is not None
    norms, root = np.sqrt(scores.findings[0, NORMS:]), solution.root[0]
    squares_rows = scores.squares.shape[1] > len(scores.cells)
    is_rough = (solution.factor == root.ravel()).all()  # without low parts, it may be LAPACK's own
    if squares_rows or is_rough:
        share = 1.0
    else:  # Newton's step squares the error of a wide fit's factor, which is u times the condition number
        share = np.clip(UNIT * (np.abs(root) @ norms).max() ** 3, HIDDEN_SHARE, 1.0)
    columns = np.hypot(scores.sum_norms / (plan.basis.deviations or np.inf), share * size * norms)
    # The readout is rounded too, by a share of the terms that undo the shifts.
    terms = solution._replace(factor=np.abs(solution.factor), shift=-np.abs(solution.shift))
    readout = unshifted_root(terms, degree)[0] / np.linalg.norm(unshifted_root(solution, degree)[0], axis=0)
    return UNIT * np.sqrt(np.square(root * columns).sum(axis=1) @ np.nan_to_num(readout) ** 2)
