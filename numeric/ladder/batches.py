"""Choose the source for a batch of rows in the host's memory."""

import math

import numpy as np

from numeric.backends.cpu.table import Table
from numeric.ladder.climb import Source, climb
from numeric.ladder.rows import Rows
from numeric.ladder.shared import shared_axis, solve_shared, solve_side_by_side
from numeric.ladder.short import ShortRows, spanning_columns
from numeric.ladder.uncompiled import UncompiledRows, spares_compiling
from numeric.solve.solution import Solution

LAPACK_SLOTS = 192  # past this many, LAPACK and a certificate are quicker than the solver in pairs


def solve_batch(table: Table) -> Solution:
    data = table.data
    if data.batch and (axis := shared_axis(table)) is not None:
        return solve_side_by_side(table) or solve_shared(table, axis, _source, at_once=table.k > LAPACK_SLOTS)
    return climb(_source(table)).solution(data.batch)


def _source(table: Table) -> Source:
    if table.k <= LAPACK_SLOTS:
        return UncompiledRows(table) if spares_compiling(table) else Rows(table, table.members())
    if math.prod(table.data.batch) == 1 and (leading := spanning_columns(table)):
        return ShortRows(table, leading)
    return rows_source(table, table.members())


def rows_source(table: Table, members: np.ndarray) -> Rows:
    if table.k <= LAPACK_SLOTS:
        return Rows(table, members)
    from numeric.ladder.wide import WideMembers, WideRows

    return (WideRows if len(members) == 1 else WideMembers)(table, members)
