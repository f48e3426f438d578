"""The minimum-norm solution of one system, in rational arithmetic."""

import torch
from flint import fmpq_mat
from torch import Tensor

from numeric.cpu.exact import exact_moments
from numeric.cpu.table import Table
from numeric.exact.projections import factorise, project
from numeric.exact.rounding import rational, rounded
from numeric.exact.solve import with_ridge
from numeric.inputs.data import Data
from numeric.inputs.reading import read
from numeric.model import Model


def minimum_norm(a: Tensor, b: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """The solution (p, responses), and columns (p, rank) that span the rows of a.

    An aliased column counts as its projection on the kept ones. Then a = kept · mixing, and the shortest
    solution is the one in the row space of mixing.
    """
    p = a.shape[1]
    data = Data(read(a, "a").blocks, read(b, "b").blocks, [], *a.shape)
    table = Table(data, Model(intercept=False, ridge=ridge))
    moments = with_ridge(exact_moments(table, table.members()[0]), rational(ridge))
    kept = list(factorise(moments, range(1, p + 1), table.roundoffs()))
    projections = project(moments, kept, list(range(1, len(moments.rows))))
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
