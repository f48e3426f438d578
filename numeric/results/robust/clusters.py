"""Read the clusters of the rows, in one way or in two."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from numeric.inputs.blocks import Block
from numeric.inputs.frames import frame_columns, from_arrow, is_frame, row_labels
from numeric.inputs.labels import shared_index
from numeric.inputs.libraries import has_tensor
from numeric.inputs.reading import is_container, read
from numeric.results.keys import MISSING, Keys, combined_keys, read_keys


class Clusters(NamedTuple):
    ways: list[Keys]  # with two, their intersections follow as a third
    labels: Any  # of the rows, if pandas went in

    def check_rows(self, rows: int, labels: Any = None) -> None:
        if (keys := len(self.ways[0].codes)) != rows:
            raise ValueError(f"x has {rows} rows, but clusters has {keys}. Give each row one key.")
        shared_index([labels, self.labels])

    def leave_out_keyless(self, weights: Any, drop: bool, first_row: int = 0) -> Any:
        """The weights, with zero for each row that lacks a key."""
        last = self.ways[-1]
        if last.counts.sum() == len(last.codes):
            return weights
        keyed = last.codes != MISSING
        if not drop:
            row = first_row + keyed.argmin()
            raise ValueError(f"clusters is missing at row {row}. Pass missing='drop' to leave such rows out.")
        if weights is None:
            return keyed
        if has_tensor(weights):
            return weights * weights.new_tensor(self._along_rows(keyed, weights.shape))
        given = read(weights, "weights")
        mask = self._along_rows(keyed, given.blocks[0].values.shape)
        return replace(given, blocks=[Block(values * mask, format) for values, format in given.blocks])

    def _along_rows(self, keyed: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        if shape == (len(keyed), 1):
            return keyed[:, None]
        self.check_rows(shape[-1] if shape else 1)
        return keyed

    def codes(self, groups: Keys | None = None) -> np.ndarray:
        """Each way's clusters as (ways, rows), numbered from 0 within each group.

        Intersections are left out if each is one row, as in a panel: the rows then stand for them.
        """
        ways = self.ways[:2] if self.ways[-1].counts.max(initial=0) <= 1 else self.ways
        codes = [way.codes if groups is None else _within(groups, way) for way in ways]
        return np.stack(codes) if len(codes) > 1 else codes[0][None]


def read_clusters(clusters: Any) -> Clusters:
    columns = cluster_columns(clusters)
    if not 1 <= len(columns) <= 2:
        raise ValueError(f"clusters has {len(columns)} columns. Pass one, or two to cluster in two ways.")
    ways = [read_keys(column, "clusters") for column in columns]
    if len({len(way.codes) for way in ways}) > 1:
        raise ValueError("The two columns of clusters differ in length. Give each row one key in each.")
    labels = shared_index(index for column in columns for index in row_labels(column))
    return Clusters([*ways, combined_keys(ways)] if len(ways) > 1 else ways, labels)


def cluster_columns(clusters: Any) -> list[Any]:
    """The keys of each way."""
    if isinstance(clusters, str):
        raise TypeError("clusters must hold the keys themselves. Only numeric.ols takes a column's name.")
    if is_frame(clusters := from_arrow(clusters)):
        return frame_columns(clusters)[1]
    if isinstance(clusters, list | tuple) and clusters and is_container(type(clusters[0])):
        holds_rows = len(clusters) > 2 and isinstance(clusters[0], list | tuple)
        return list(zip(*clusters, strict=True) if holds_rows else clusters)
    return list(clusters.T) if getattr(clusters, "ndim", 1) == 2 else [clusters]


def _within(groups: Keys, way: Keys) -> np.ndarray:
    joint = combined_keys([groups._replace(columns=[np.arange(len(groups.counts))]), way])
    firsts = np.searchsorted(joint.columns[0], np.arange(len(groups.counts))).astype(np.int32)
    return joint.codes - firsts[groups.codes]
