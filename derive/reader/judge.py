"""From a program, in any language, to a verdict.

The program is first interpreted on tiny datasets in exact arithmetic, which may refute it. It is then
interpreted on symbols, and every path through it goes to the prover. Agreement on datasets proves nothing.
"""

import itertools
import time
from collections.abc import Iterator
from typing import Any

from derive import algebra
from derive.algebra import Expr, Fact
from derive.algebra.printing import text
from derive.forms.notation import IN_WORDS, Y_VARIES, n, y
from derive.prover import Proof, Undecided, prove
from derive.reader.arrays import blocks
from derive.reader.arrays.array import Array
from derive.reader.entries.cells import changes_by_row, flip, positions
from derive.reader.entries.exact import Undefined
from derive.reader.errors import Raised, Stop, Unsupported
from derive.reader.problem import VECTORS, Problem
from derive.reader.run import Run
from derive.reader.trials import SECONDS, Outcome, Program, Trials, paths
from derive.reader.verdict import Status, Verdict

LONGEST_FORMULA = 40  # a longer condition is stated by its place in the code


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
        extra.append(f"p ≥ 2; with one column it fails at {trials.fails_with_one_column}")
    claim = f"{problem}, for {problem.scope}"
    return Verdict("proved", claim, tuple(problem.conditions.values()), tuple(dict.fromkeys(extra)))


def stopped(problem: Problem | str, stop: Stop, agreed: int = 0) -> Verdict:
    reason = f"on valid data, {stop.reason}" if isinstance(stop, Raised) else stop.reason
    if agreed:
        reason += f" (it is right on {agreed} small datasets, which proves nothing)"
    status: Status = "unsupported" if isinstance(stop, Unsupported) else "undecided"
    return Verdict(status, str(problem), reason=reason, line=stop.line, construct=stop.construct or None)


def _prove_every_path(program: Program, problem: Problem, witnessed: bool) -> list[str]:
    """The extra conditions. Without a dataset on which the code is right, they might exclude all data."""
    settings: dict[str, Any] = {"deadline": time.process_time() + SECONDS, "fewest_rows": problem.fewest_rows}
    runs = list(paths(program, problem.symbolic_inputs, **settings))
    if any(run.layout_mattered and not _fits(outcome, problem) for run, outcome in runs):
        others = list(paths(program, problem.symbolic_inputs, ones_first=False, **settings))
        runs = others if all(_fits(outcome, problem) for _, outcome in others) else runs
    extra: list[str] = []
    for _, outcome in runs:
        if isinstance(outcome, Unsupported):
            raise outcome
    for run, outcome in runs:
        if isinstance(outcome, Stop) or any(isinstance(cell, Undefined) for cell in outcome.store.flat):
            if not run.forks:
                raise outcome if isinstance(outcome, Stop) else _undecided(run, "the result is not finite")
            extra.append(run.forks[-1].otherwise)
        elif not witnessed and (run.assumptions or run.forks):
            raise _undecided(run, "no dataset was found that gets past the code's guards")
        elif time.process_time() > run.deadline:
            raise _undecided(run, "proving every path takes too long")
        else:
            with run:
                extra += _extra_conditions(run, _prove_path(run, outcome, problem), problem)
    if all(isinstance(outcome, Stop) for _, outcome in runs):
        raise Stop("every path through the code raises an error")
    return extra


def _undecided(run: Run, reason: str) -> Stop:
    place = run.forks[-1].place if run.forks else None
    return Stop(reason).at(place.line, str(place)) if place else run.at_result(Stop(reason))


def _fits(outcome: Outcome, problem: Problem) -> bool:
    if isinstance(outcome, Stop):
        return isinstance(outcome, Raised)
    return outcome.axes[0] == tuple(part for e in problem.expected for part in e.rows)


def _prove_path(run: Run, values: Array, problem: Problem) -> Proof:
    if not _fits(values, problem):
        raise _undecided(run, "for general sizes, the values are not laid out as expected")
    cells, ends = values.cells, itertools.accumulate(len(e.rows) for e in problem.expected)
    results = [
        flip(blocks.to_matrix(values.like(cells[end - len(e.rows) : end], [e.rows])))
        for e, end in zip(problem.expected, ends, strict=True)
    ]
    claims = run.claims + list(map(algebra.equal, results, problem.expected))
    conditions = [*problem.conditions, *run.conditions]
    local = [fork.fact for fork in run.forks if fork.fact] + _facts_of_positions(results)
    proof = next(filter(None, _attempts(claims, conditions, local, results[0], problem)), None)
    if not isinstance(proof, Proof) or any(changes_by_row(fact.term) for fact in proof.extra_conditions):
        case = f" when this is {run.forks[-1].outcome}".lower() if run.forks else ""
        raise _undecided(run, f"no proof was found{case}")
    return proof


def _attempts(
    claims: list[Fact], conditions: list[Fact], local: list[Fact], first: Expr, problem: Problem
) -> Iterator[Proof | Undecided]:
    """`local` facts hold on this path. They slow the search, so it goes without them first."""
    design = problem.design
    if problem.targets[0] in VECTORS and not problem.is_line and problem.predictors != "p":
        normal_equations = algebra.equal(design.T @ design @ first, design.T @ y)
        yield prove(claims, conditions, lemmas=[normal_equations])
    yield prove(claims, conditions)
    if local:
        yield prove(claims, conditions + local)
    if (spelled_out := [fact._replace(term=_at_full_rank(fact.term)) for fact in claims]) != claims:
        yield prove(spelled_out, conditions)


def _at_full_rank(e: Expr) -> Expr:
    """`e` with each pseudo-inverse written as (AᵀA)⁻¹Aᵀ, which it is wherever that has a value."""
    while node := next((node for node in algebra.walk(e) if node.op == "pinv"), None):
        (a,) = node.args
        e = algebra.substitute(e, {node: algebra.inv(a.T @ a) @ a.T})
    return e


def _facts_of_positions(results: list[Expr]) -> list[Fact]:
    """The sums of 0, 1, ..., n - 1 and of their squares, for code that knows them by heart."""
    counter = positions("n")
    if counter not in algebra.symbols(*results):
        return []
    sums = n * (n - 1) / 2, n * (n - 1) * (2 * n - 1) / 6
    return [algebra.equal(algebra.total(counter**k), value) for k, value in enumerate(sums, start=1)]


def _extra_conditions(run: Run, proof: Proof, problem: Problem) -> list[str]:
    def worded(fact: Fact) -> str:
        if y in algebra.symbols(fact.term) and prove(fact, [*problem.conditions, Y_VARIES], assume=False):
            return IN_WORDS[Y_VARIES]
        formula = text(fact)
        return run.origins.get(fact.term.core, formula) if len(formula) > LONGEST_FORMULA else formula

    known = [*problem.conditions, *proof.extra_conditions]
    assumed = [
        words for words, fact in run.assumptions.values() if not (fact and prove(fact, known, assume=False))
    ]
    return [*map(worded, proof.extra_conditions), *assumed]
