"""Name a value that is not allowed by its row and column."""

import numpy as np

from numeric.inputs.blocks import Block
from numeric.inputs.data import Data

_SCAN_VALUES = 2**20


def check_values(data: Data, drop: bool, first_row: int = 0) -> None:
    """Raise a ValueError that names the first value that is not allowed, if there is one."""
    names, responses = data.design.names, data.design.response_names
    for label, blocks in (("x", data.x), ("y", data.y), ("weights", data.weights)):
        first_column = 0
        for block in blocks:
            if fault := _first_fault(block, drop, negative=label == "weights"):
                (*member, row, column), value = fault
                place, column = f"row {row + first_row}", first_column + column
                if label == "x":
                    place += f", column {names[column] if names else column!r}"
                elif label == "y" and responses:
                    place += f", column {responses[member.pop() if member else 0]!r}"
                if member:
                    place += f" of batch member {member[0] if len(member) == 1 else tuple(member)}"
                raise ValueError(_complaint(label, value, place))
            first_column += block.values.shape[-1]


def _first_fault(block: Block, drop: bool, negative: bool) -> tuple[list[int], float] | None:
    rows = block.values.shape[-2]
    step = max(1, _SCAN_VALUES * rows // max(block.values.size, 1))
    for start in range(0, rows, step):
        floats = block.view(np.s_[..., start : start + step, :]).floats()
        bad = np.isinf(floats) if drop else ~np.isfinite(floats)
        if (bad := bad | (floats < 0) if negative else bad).any():
            *member, row, column = (int(index) for index in np.unravel_index(bad.argmax(), bad.shape))
            return [*member, start + row, column], float(floats[(*member, row, column)])
    return None


def _complaint(label: str, value: float, place: str) -> str:
    if np.isnan(value):
        return f"{label} is missing (NaN) at {place}. Pass missing='drop' to leave such rows out."
    if np.isinf(value):
        return f"{label} is infinite ({value}) at {place}. Remove or replace that value."
    return f"weights is negative ({value}) at {place}. Weights must be zero or more."
