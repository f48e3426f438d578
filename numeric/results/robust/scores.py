"""Run the second pass over some rows, and join what it finds in consecutive parts of them."""

from typing import Any, NamedTuple

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.scores import NORMS, SLACK, square_cells, sum_scores
from numeric.backends.cpu.table import Table
from numeric.core.layout import START, STOP
from numeric.generated.steps import merge
from numeric.inputs.blocks import FLOAT64, Block
from numeric.results.prediction import exact_residuals
from numeric.results.robust.bases import Basis

NO_CODES = np.empty((0, 0), np.int32)
SQUARING_WORK, FEWEST_CELLS = 2**26, 256  # the products and the clusters of one task for a thread


class Plan(NamedTuple):
    """How to sum the scores of some members."""

    basis: Basis
    lags: np.ndarray
    leverage_roots: int
    axes: np.ndarray | None = None  # those of a Sandwich, for a pass that finds only the meat
    params: list[Any] | None = None  # rationals, for one member whose residuals are found exactly

    @property
    def maps(self) -> np.ndarray:
        """Those of the basis, with any `axes` in place of the rows that give influences."""
        if self.axes is None:
            return self.basis.maps
        maps, k = self.basis.maps.copy(), self.axes.shape[-1]
        maps[:, 0, k:] = self.axes.mT
        return maps


class Scores(NamedTuple):
    squares: np.ndarray  # (members, parts, k² + k + 1), as numeric.backends.cpu.score_sums lays them out
    findings: np.ndarray  # (members, NORMS + k), as numeric.backends.cpu.scores does
    # The rest serves to join parts of one member.
    ends: np.ndarray  # (1, 2, lags, 2k): its first and its last scores, padded with zeros
    cells: np.ndarray  # (ways, clusters, 2, k + 1): the sums that have not been squared yet
    keys: list[list[Any]] | None = None  # of each way's cells, unless all parts number them alike
    # Once it is `closed`: each column's norm over the clusters' sums, and the size of the largest cluster.
    sum_norms: np.ndarray | None = None
    most_rows: float = 0.0

    def __add__(self, later: Any) -> "Scores":
        findings = min(self.findings, later.findings, key=lambda own: own[0, SLACK]).copy()
        findings[:, NORMS:] = self.findings[:, NORMS:] + later.findings[:, NORMS:]
        squares = self.squares + later.squares
        squares[0, -1, :-1] += self._straddling(later)
        return Scores(squares, findings, self._joined_ends(later), *self._joined_cells(later))

    def _straddling(self, later: "Scores") -> np.ndarray:
        """What the windows that hold rows of both parts add to the squares of either."""
        before, after = self.ends[0, 1, ::-1].cumsum(axis=0), later.ends[0, 0].cumsum(axis=0)[::-1]
        k = before.shape[1] // 2
        products = before[:, :k].T @ after[:, :k]
        return np.append(np.tril(products + products.T), 2 * (before * after)[:, k:].sum(axis=0))

    def _joined_ends(self, later: "Scores") -> np.ndarray:
        (first, before), (after, last), lags = self.ends[0], later.ends[0], self.ends.shape[2]
        own, theirs = (min(int(part.squares[0, -1, -1]), lags) for part in (self, later))
        head = np.concatenate((first[:own], after[: lags - own]))
        tail = np.concatenate((before[theirs:], last[lags - theirs :]))
        return np.stack((head, tail))[None]

    def _joined_cells(self, later: "Scores") -> tuple[np.ndarray, list[list[Any]] | None]:
        if self.keys is None or later.keys is None:
            return _added(self.cells, later.cells), None
        keys = [list(dict.fromkeys(own + theirs)) for own, theirs in zip(self.keys, later.keys, strict=True)]
        cells = np.zeros((len(keys), max(map(len, keys)), *self.cells.shape[2:]))
        cells[:, : self.cells.shape[1]] = self.cells
        for own, every, theirs, more in zip(cells, keys, later.keys, later.cells, strict=True):
            numbers = {key: number for number, key in enumerate(every)}
            places = [numbers[key] for key in theirs]
            own[places] = _added(own[places], more[: len(places)])
        return cells, keys

    def closed(self, plan: Plan) -> "Scores":
        """Square the sums of the clusters, once all rows are in them."""
        (ways, count, _, width), maps = self.cells.shape, plan.maps
        if not ways:
            return self
        step, sums = max(FEWEST_CELLS, SQUARING_WORK // width**2), self.cells[:, :, 0, :-1]
        sum_norms, most_rows = np.sqrt(np.einsum("wck,wck->k", sums, sums)), self.cells[:, :, 0, -1].max()

        def square(first: int) -> np.ndarray:
            squares = np.zeros_like(self.squares)
            square_cells(maps, plan.axes is not None, self.cells, first, min(first + step, count), squares)
            return squares

        workers = threads.thread_limit() if count > step else 1
        found = threads.run(square, range(0, count, step), workers, "Squaring clusters")
        return self._replace(squares=sum(found, self.squares), sum_norms=sum_norms, most_rows=most_rows)


def _added(cells: np.ndarray, more: np.ndarray) -> np.ndarray:
    return np.stack(merge(*((own[..., 0, :], own[..., 1, :]) for own in (cells, more))), axis=-2)


def score_rows(
    table: Table, members: np.ndarray, plan: Plan, codes: np.ndarray, clusters: int, ways: int, closing: bool
) -> Scores:
    """`codes` numbers each way's clusters below `clusters`. Unless `closing`, there is one member.

    Two `ways` count as three, with their intersections. Without clusters, the rows are the one way.
    """
    k, count, (scales, shifts, curves, *_), maps = table.k, len(members), plan.basis, plan.maps
    if plan.params:
        table, members = _with_residuals(table, members[0], plan.params, scales.item())
        scales, curves = np.ones(1), np.zeros_like(curves)
    squares, findings = np.zeros((count, ways, k * k + k + 1)), np.zeros((count, NORMS + k))
    out = squares, findings, np.zeros((1, 2, plan.lags.max(), 2 * k))
    cells = np.zeros((len(codes), clusters, 2, k + 1))
    settings = plan.lags, plan.leverage_roots, plan.axes is not None
    sum_scores(table.layout, members, (scales, shifts, curves, maps), *settings, codes, cells, closing, out)
    return Scores(*out, cells)


def _with_residuals(
    table: Table, member: np.ndarray, params: list[Any], scale: float
) -> tuple[Table, np.ndarray]:
    """A table of this member alone, with its scaled residuals for y; and the member in that table."""
    batch, rows = table.data.batch, np.s_[member[START] : member[STOP]]
    place = np.unravel_index((table.members()[:, :START] == member[:START]).all(axis=1).argmax(), batch)
    data = table.data.map(lambda values: np.broadcast_to(values, batch + values.shape[-2:])[place])
    residuals = np.zeros((data.rows, 1))
    residuals[rows, 0] = exact_residuals(
        [own.view(rows) for own in data.x + data.y], params, table.model, scale
    )
    np.clip(residuals, -1e300, 1e300, out=residuals)  # in a row of weight zero, one may have overflowed
    alone = Table(data._replace(y=[Block(residuals, FLOAT64)], batch=()), table.model)
    return alone, alone.ranges(member[START, None], member[STOP, None])
