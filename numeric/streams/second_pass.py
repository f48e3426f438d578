"""Robust errors for rows that come in chunks, and that can be read again once their totals are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from numeric.backends.cpu.scores import SLACK_ROW
from numeric.backends.cpu.table import Table
from numeric.inputs.data import prepare
from numeric.results.estimate import Estimate
from numeric.results.robust.bases import members_of
from numeric.results.robust.clusters import read_clusters
from numeric.results.robust.finishing import Passes
from numeric.results.robust.options import Robust
from numeric.results.robust.sandwich import Sandwich
from numeric.results.robust.scores import NO_CODES, Scores, score_rows
from numeric.results.robust.spans import extremes, span_bits
from numeric.streams.totals import Totals


@dataclass(frozen=True)
class ChunkScores:
    """The scores of consecutive rows, for each member that has a plan. Add later rows on the right."""

    members: list[Scores]
    rows: int
    extremes: np.ndarray | None = None  # found by a last pass, which has no scores

    def __add__(self, later: "ChunkScores") -> "ChunkScores":
        joined = []
        for own, theirs in zip(self.members, later.members, strict=True):
            findings = theirs.findings.copy()
            findings[:, SLACK_ROW] += self.rows
            joined.append(own + theirs._replace(findings=findings))
        both = None if self.extremes is None or later.extremes is None else (self.extremes, later.extremes)
        return ChunkScores(joined, self.rows + later.rows, both and np.maximum(*both))


class SecondPass:
    """While it `is_open`, give `take` the scores of all chunks. That is once, but for extreme data.

    A stream has exact moments already, so it starts with the pass in pairs.
    """

    def __init__(self, estimate: Estimate, totals: Totals, robust: Robust) -> None:
        self.model, self.shape = estimate.model, estimate.shape
        self.spans: np.ndarray | None = None
        self.members = [
            Passes(robust, members_of(estimate.solution, np.array([member])), self.model, moments)
            for member, moments in enumerate(totals.moments)
        ]

    @property
    def is_open(self) -> bool:
        return any(own.plan or (self.spans is None and own.sandwich.lost.any()) for own in self.members)

    @property
    def sandwich(self) -> Sandwich:
        whole = Sandwich.joined([own.sandwich for own in self.members], (len(self.members),))
        return Sandwich.joined([whole if self.spans is None else whole.vouched(self.spans)], self.shape)

    def scores(self, x: Any, y: Any, weights: Any, clusters: Any) -> ChunkScores | None:
        """For a chunk that the first pass has read. None if it has no rows."""
        codes, keys, given = NO_CODES, None, None if clusters is None else read_clusters(clusters)
        if given:
            weights = given.leave_out_keyless(weights, self.model.drop)
            codes = np.stack([way.codes for way in given.ways])
            keys = [list(way.values()) for way in given.ways]
        if not (data := prepare(x, y, weights)).rows:
            return None
        if given:
            given.check_rows(data.rows, data.labels)
        if not any(own.plan for own in self.members):
            return ChunkScores([], data.rows, extremes(data))
        table, cells = Table(data, self.model), max(map(len, keys or [[]]))
        found = (
            score_rows(table, member[None], own.plan, codes, cells, max(len(codes), 1), False)
            for own, member in zip(self.members, table.members(), strict=True)
            if own.plan
        )
        return ChunkScores([own._replace(keys=keys) for own in found], data.rows)

    def take(self, scores: ChunkScores | None) -> None:
        waiting = [own for own in self.members if own.plan]
        for own, found in zip(waiting, scores.members if scores else (), strict=True):
            assert own.plan
            own.take(found.closed(own.plan))
        if not waiting:
            assert scores and scores.extremes is not None
            self.spans = span_bits(scores.extremes, self.model.degree)
