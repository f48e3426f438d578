"""From a program, in any language, to a verdict.

The program is first interpreted on tiny datasets in exact arithmetic, which may refute it. It is then
interpreted on symbols, and every path through it goes to the prover. Agreement on datasets proves nothing.
"""

import time
from typing import Any

from derive import algebra
from derive.algebra import Fact
from derive.algebra.printing import text
from derive.prover import Proof, Undecided, prove
from derive.reader.arrays import blocks
from derive.reader.arrays.array import Array
from derive.reader.entries.cells import flip
from derive.reader.entries.exact import Undefined
from derive.reader.errors import Raised, Stop, Unsupported
from derive.reader.problem import Problem
from derive.reader.run import Run
from derive.reader.trials import SECONDS, Outcome, Program, Trials, paths
from derive.reader.verdict import Verdict


def judge(program: Program, problem: Problem) -> Verdict:
    trials = Trials(program, problem)
    if example := trials.counterexample():
        return Verdict("refuted", f"this is not {problem}", counterexample=example, reason=trials.remark)
    try:
        if not trials.agreed and (raised := next((s for s in trials.stops if isinstance(s, Raised)), None)):
            raise raised
        extra = _prove_every_path(program, problem, witnessed=bool(trials.agreed))
    except Stop as stop:
        return stopped(problem, stop, trials.agreed)
    if problem.predictors == "p" and trials.fails_with_one_column:
        extra.append(f"p ≥ 2, because of {trials.fails_with_one_column}")
    claim = f"{problem}, for {problem.scope}"
    return Verdict("proved", claim, tuple(problem.conditions.values()), tuple(dict.fromkeys(extra)))


def stopped(problem: Problem | str, stop: Stop, agreed: int = 0) -> Verdict:
    reason = f"on valid data, {stop.reason}" if isinstance(stop, Raised) else stop.reason
    if agreed:
        reason += f" (it is right on {agreed} small datasets, which proves nothing)"
    status = "unsupported" if isinstance(stop, Unsupported) else "undecided"
    return Verdict(status, str(problem), reason=reason, line=stop.line, construct=stop.construct or None)  # type: ignore[arg-type]


def _prove_every_path(program: Program, problem: Problem, witnessed: bool) -> list[str]:
    """The extra conditions. Without a dataset on which the code is right, they might exclude all data."""
    settings: dict[str, Any] = {"deadline": time.process_time() + SECONDS, "fewest_rows": problem.fewest_rows}
    runs = list(paths(program, problem.symbolic_inputs, **settings))
    if any(run.layout_mattered and not _fits(outcome, problem) for run, outcome in runs):
        others = list(paths(program, problem.symbolic_inputs, ones_first=False, **settings))
        runs = others if all(_fits(outcome, problem) for _, outcome in others) else runs
    extra: list[str] = []
    for run, outcome in runs:
        if isinstance(outcome, Unsupported):
            raise outcome
    for run, outcome in runs:
        if isinstance(outcome, Stop) or any(isinstance(cell, Undefined) for cell in outcome.store.flat):
            if not run.forks:
                raise outcome if isinstance(outcome, Stop) else Stop("the result is not a finite number")
            extra.append(run.forks[-1].otherwise)
            continue
        with run:
            proof = _prove_path(run, outcome, problem)
        extra += [text(fact) for fact in proof.extra_conditions]
        known = [*problem.conditions, *proof.extra_conditions]
        extra += [
            words
            for words, fact in run.assumptions.values()
            if not (fact and prove(fact, known, assume=False))
        ]
        if not witnessed and (run.assumptions or run.forks):
            raise Stop("no dataset was found that gets past the code's guards")
    if all(isinstance(outcome, Stop) for _, outcome in runs):
        raise Stop("every path through the code raises an error")
    return extra


def _fits(outcome: Outcome, problem: Problem) -> bool:
    if isinstance(outcome, Stop):
        return isinstance(outcome, Raised)
    return outcome.axes[0] == tuple(part for e in problem.expected for part in e.rows)


def _prove_path(run: Run, values: Array, problem: Problem) -> Proof:
    result: Proof | Undecided = Undecided("the values that it returns are not laid out as expected")
    if _fits(values, problem):
        claims, cells, start = list(run.claims), values.cells, 0
        for expected in problem.expected:
            part = values.like(cells[start : (start := start + len(expected.rows))], [expected.rows])
            claims.append(algebra.equal(flip(blocks.to_matrix(part)), expected))
        conditions: list[Fact] = [*problem.conditions, *run.conditions]
        result = prove(claims, conditions)
        if not result and (facts := [fork.fact for fork in run.forks if fork.fact]):
            result = prove(claims, conditions + facts)
    if isinstance(result, Proof):
        return result
    reason = "no proof was found" if len(result.reason) > 100 else result.reason
    raise Stop(
        reason + (f" for the case where it is not so that {run.forks[-1].otherwise}" if run.forks else "")
    )
