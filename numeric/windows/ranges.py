"""Fit ranges of consecutive rows, each on its own, for every member of a batch."""

import numpy as np

from numeric.cpu.table import Table
from numeric.ladder import solve_members
from numeric.layout import START, STOP, record_start
from numeric.solution import Solution, unpack


def range_members(table: Table, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """One member for each index of the batch and each range, in C order."""
    members = np.repeat(table.members()[:, None], len(starts), axis=1)
    members[..., START], members[..., STOP] = starts, stops
    return members.reshape(-1, members.shape[-1])


def window_members(table: Table, windows: np.ndarray, length: int) -> np.ndarray:
    """The windows that end at these flat indices into (*batch, rows)."""
    owners, lasts = np.divmod(windows, table.data.rows)
    members = table.members()[owners]
    members[:, START], members[:, STOP] = np.maximum(lasts + 1 - length, 0), lasts + 1
    return members


def solve_ranges(table: Table, members: np.ndarray, shape: tuple[int, ...]) -> Solution:
    results, curves = solve_members(table, members)
    results = results.reshape(*shape, results.shape[1])
    start = record_start(table.k, table.model.statistics, 0)
    exact = {member: curve for (member, _), curve in curves.items()}
    return unpack(results[..., :start], results[..., start:], table.k, table.model.degree, exact)
