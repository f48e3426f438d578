"""Robust errors for rows that come in chunks, and that can be read again once their totals are known."""

import functools
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from numeric.backends.cpu.scores import SLACK_ROW
from numeric.backends.cpu.table import Table
from numeric.inputs.data import prepare
from numeric.results.estimate import Estimate
from numeric.results.robust.bases import basis_in_pairs, members_of
from numeric.results.robust.clusters import read_clusters
from numeric.results.robust.finishing import finish
from numeric.results.robust.options import Robust
from numeric.results.robust.sandwich import Sandwich
from numeric.results.robust.scores import NO_CODES, Plan, Scores, score_rows
from numeric.streams.totals import Totals


@dataclass(frozen=True)
class ChunkScores:
    """The scores of consecutive rows, for each member. Add those of the later rows on the right."""

    members: list[Scores]
    rows: int

    def __add__(self, later: "ChunkScores") -> "ChunkScores":
        joined = []
        for own, theirs in zip(self.members, later.members, strict=True):
            findings = theirs.findings.copy()
            findings[:, SLACK_ROW] += self.rows
            joined.append(own + theirs._replace(findings=findings))
        return ChunkScores(joined, self.rows + later.rows)


def add_scores(*parts: ChunkScores | None) -> ChunkScores | None:
    given = [part for part in parts if part]
    return functools.reduce(operator.add, given) if given else None


class SecondPass:
    """A stream has exact moments already, so its one further pass is that in pairs."""

    def __init__(self, estimate: Estimate, totals: Totals, robust: Robust) -> None:
        self.model, self.robust = estimate.model, robust
        with np.errstate(all="ignore"):
            self.bases = [
                basis_in_pairs(moments, members_of(estimate.solution, np.array([member])), self.model)
                for member, moments in enumerate(totals.moments)
            ]
        self.lags = robust.lags_for(estimate.n().ravel())

    def scores(self, x: Any, y: Any, weights: Any, clusters: Any) -> ChunkScores | None:
        """For a chunk that the first pass has read. None if it has no rows."""
        codes, keys, given = NO_CODES, None, None if clusters is None else read_clusters(clusters)
        if given:
            weights = given.leave_out_keyless(weights, self.model.drop)
            codes, keys = (
                np.stack([way.codes for way in given.ways]),
                [list(way.values()) for way in given.ways],
            )
        if not (data := prepare(x, y, weights)).rows:
            return None
        if given:
            given.check_rows(data.rows, data.labels)
        table, cells = Table(data, self.model), max(map(len, keys or [[]]))
        found = (
            score_rows(table, member[None], self._plan(index, max(len(codes), 1)), codes, cells, False)
            for index, member in enumerate(table.members())
        )
        return ChunkScores([own._replace(keys=keys) for own in found], data.rows)

    def _plan(self, member: int, parts: int) -> Plan:
        return Plan(self.bases[member], self.lags[member, None], self.robust.leverage_roots, parts)

    def finish(self, estimate: Estimate, scores: ChunkScores | None) -> Estimate:
        """The estimate with its robust errors, from the scores of all chunks."""
        assert scores
        parts = []
        for member, own in enumerate(scores.members):
            solution, plan = (
                members_of(estimate.solution, np.array([member])),
                self._plan(member, own.squares.shape[1]),
            )
            with np.errstate(all="ignore"):
                sandwich, _ = finish(self.robust.cov_type, plan, own.closed(), solution)
            parts.append(sandwich)
        return replace(estimate, sandwich=Sandwich.joined(parts, estimate.shape))
