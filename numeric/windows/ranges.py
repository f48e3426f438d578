"""Windows as members of a table."""

import numpy as np

from numeric.cpu.table import Table
from numeric.layout import START, STOP


def window_members(table: Table, windows: np.ndarray, length: int) -> np.ndarray:
    """The windows that end at these flat indices into (*batch, rows)."""
    owners, lasts = np.divmod(windows, table.data.rows)
    members = table.members()[owners]
    members[:, START], members[:, STOP] = np.maximum(lasts + 1 - length, 0), lasts + 1
    return members
