"""The minimum-norm solution of one system, in rational arithmetic."""

import torch
from flint import fmpq_mat
from torch import Tensor

from numeric.backends.cpu.exact.sums import exact_moments
from numeric.backends.cpu.table import Table
from numeric.core.model import Model
from numeric.inputs.data import Data
from numeric.inputs.design import Design
from numeric.inputs.reading import read
from numeric.solve.exact.projections import project
from numeric.solve.exact.rounding import rounded
from numeric.solve.long.solver import kept_slots


def minimum_norm(a: Tensor, b: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """The solution (p, responses), and columns (p, rank) that span the rows of a.

    An aliased column counts as its projection on the kept ones. Then a = kept · mixing, and the shortest
    solution is the one in the row space of mixing.
    """
    p = a.shape[1]
    x, y = read(a, "a").blocks, read(b, "b").blocks
    data = Data(x, y, [], len(a), Design((x[0].format,) * p, y[0].format))
    table = Table(data, Model(intercept=False, ridge=ridge))
    moments = exact_moments(table, table.members()[0])
    kept = kept_slots(moments, table.model, table.tolerances)
    projections = project(moments.with_ridge(ridge), kept, list(range(1, moments.slots)))
    mixing, solution = (
        fmpq_mat(len(kept), len(part), [own.coefficients[slot] for slot in kept for own in part])
        for part in (projections[:p], projections[p:])
    )
    span = mixing.transpose()
    if len(kept) < p:
        solution = span * (mixing * span).solve(solution)
    return _tensor(solution, a.device), _tensor(span, a.device)


def _tensor(matrix: fmpq_mat, device: torch.device) -> Tensor:
    entries = torch.tensor(list(map(rounded, matrix.entries())), dtype=torch.float64, device=device)
    return entries.reshape(matrix.nrows(), matrix.ncols())
