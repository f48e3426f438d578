"""The last axis of a rolling or grouped fit: what names its fits, and which of them serves each row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from numeric.inputs.data import Data
from numeric.inputs.frames import frame_columns, from_arrow, is_frame, row_labels
from numeric.inputs.labels import find_columns, is_same_index, shared_index
from numeric.inputs.reading import named_columns
from numeric.results.keys import MISSING, Keys, combined_keys, read_keys


@dataclass(frozen=True)
class WindowAxis:
    """One fit per row: that of the window which ends there."""

    rows: int
    index: Any  # the row labels, if pandas went in

    def places(self, data: Data) -> np.ndarray:
        """For each new row, where its fit lies on the axis."""
        if data.rows != self.rows:
            raise ValueError(
                f"Each row is served by its own window's fit, so x needs {self.rows} rows, "
                f"but has {data.rows}. To forecast one step ahead, pass x moved up by one row."
            )
        if not is_same_index(self.index, data.labels):
            raise ValueError(
                "Each row is served by its own window's fit, but the row labels are not those that "
                "were fitted. Restore them and their order, or pass .to_numpy() to pair by position."
            )
        return np.arange(self.rows)

    def labels(self) -> Any:
        """What names the fits: a pandas Index, or else (name, column) pairs."""
        return [("row", np.arange(self.rows))] if self.index is None else self.index

    def shown(self, count: int) -> tuple[np.ndarray, list[str]]:
        """The places and titles of the fits that a summary lists: the newest first."""
        places = np.arange(self.rows)[::-1][:count]
        return places, [f"row {row}" for row in places]


@dataclass(frozen=True)
class GroupAxis:
    """One fit per key."""

    keys: Keys
    index: Any  # the labels of the rows that have these keys, if pandas went in
    from_pandas: bool
    as_fitted: bool = True  # False once the user has named the groups of other rows

    def on(self, groups: Any) -> "GroupAxis":
        if is_frame(groups := from_arrow(groups)) and len(self.keys.names) > 1:
            names, columns = frame_columns(groups)
            order = find_columns(list(self.keys.names), names, "groups")
            given = combined_keys([read_keys(columns[place]) for place in order])
        else:
            given = read_keys(groups)
        places = self._places_of(given)
        if len(unknown := given.values()[places[:-1] == MISSING]):
            raise ValueError(f"There is no fit for the group {unknown[0]}. Leave its rows out.")
        keys = self.keys._replace(codes=places[given.codes])
        return replace(self, keys=keys, index=shared_index(row_labels(groups)), as_fitted=False)

    def _places_of(self, given: Keys) -> np.ndarray:
        """Where the fit of each given key lies, or MISSING. One more MISSING serves the code of no key."""
        comparable = given.zoned() == self.keys.zoned()
        places = {key: place for place, key in enumerate(self.keys.values()) if comparable}
        return np.array([*(places.get(key, MISSING) for key in given.values()), MISSING])

    def places(self, data: Data) -> np.ndarray:
        """For each new row, where its fit lies on the axis: MISSING if it has none."""
        if data.rows != (rows := len(self.keys.codes)):
            raise _other_rows(f"x needs {rows} rows, but has {data.rows}")
        if not is_same_index(self.index, data.labels):
            raise _other_rows("x needs the row labels that the groups had, in the same order")
        return self.keys.codes

    def check_key_columns(self, x: Any, predictors: list[str]) -> None:
        """A frame or records that still have their keys show by them whether the rows have moved."""
        columns = named_columns(x) if self.as_fitted else None
        if not columns or not set(self.keys.names) <= set(columns[0]) - set(predictors):
            return
        keys = [columns[1][columns[0].index(name)] for name in self.keys.names]
        if len(keys[0]) != len(self.keys.codes):
            return
        given = combined_keys(list(map(read_keys, keys)))
        places = self._places_of(given)
        if MISSING in places[:-1]:  # then the keys were computed from the column, as years are from dates
            places[given.codes] = self.keys.codes
        if (places[given.codes] != self.keys.codes).any():
            raise _other_rows(
                f"x needs the keys that were fitted, but its column {self.keys.names[0]!r} differs"
            )

    def labels(self) -> Any:
        if not self.from_pandas:
            return list(zip(self.keys.names, self.keys.columns, strict=True))
        import pandas as pd

        if len(self.keys.columns) > 1:
            return pd.MultiIndex.from_arrays(self.keys.columns, names=self.keys.names)
        return pd.Index(self.keys.columns[0], name=self.keys.names[0], copy=True)

    def shown(self, count: int) -> tuple[np.ndarray, list[str]]:
        return np.arange(len(self.keys.counts)), [str(key) for key in self.keys.values()[:count]]


def _other_rows(cause: str) -> ValueError:
    return ValueError(
        f"Each row is served by its own group's fit, so {cause}. "
        "For other rows, name their groups first: fit.on(groups).predict(x)."
    )
