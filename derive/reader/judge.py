"""From a program, in any language, to a verdict.

The program is first interpreted on tiny datasets in exact arithmetic, which may refute it. It is then
interpreted on symbols, and every path through it goes to the prover. Agreement on datasets proves nothing.
"""

import itertools
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from derive import algebra
from derive.algebra import Expr, Fact
from derive.algebra.printing import text
from derive.forms.notation import IN_WORDS, Y_VARIES, n, y
from derive.prover import Proof, Undecided, entails
from derive.reader.arrays import blocks
from derive.reader.arrays.array import Array
from derive.reader.claims import at_full_rank, equality, facts_of_positions, with_rows
from derive.reader.entries.cells import changes_by_row, factors, flip
from derive.reader.entries.exact import Undefined
from derive.reader.entries.scalars import is_zero
from derive.reader.errors import Raised, Stop, Unsupported
from derive.reader.problem import VECTORS, Problem
from derive.reader.run import Run
from derive.reader.trials import SECONDS, Outcome, Program, Trials, paths
from derive.reader.verdict import Example, Status, Verdict

LONGEST_FORMULA = 40  # a longer condition is stated by its place in the code


def judge(program: Program, problem: Problem) -> Verdict:
    trials = Trials(program, problem)
    example = trials.counterexample("ordinary") or (
        None if trials.agreed else trials.counterexample("awkward")
    )
    if example := example or trials.zero_divisor():
        return _refuted(trials, example)
    extra: list[str] | Stop
    try:
        trials.require_settled()
        extra = prove_every_path(program, problem, witnessed=bool(trials.agreed))
    except Stop as stop:
        extra = stop
    # Awkward data shows a guard that is too eager. Extreme data would trip any tolerance, so it comes last.
    for kind in ["awkward"] * bool(extra) + ["extreme"] * isinstance(extra, Stop):
        if trials.agreed and (example := trials.counterexample(kind)):
            return _refuted(trials, example)
    if isinstance(extra, Stop):
        return stopped(problem, extra, trials.agreed)
    if problem.predictors == "p" and trials.fails_with_one_column:
        extra.append(f"p ≥ 2; with one column it fails at {trials.fails_with_one_column}")
    claim = f"{problem}, for {problem.scope}"
    conditions = tuple(dict.fromkeys(problem.conditions.values()))
    return Verdict("proved", claim, conditions, tuple(dict.fromkeys(extra)))


def _refuted(trials: Trials, example: Example) -> Verdict:
    return Verdict("refuted", f"this is not {trials.problem}", (), trials.assumed, example, trials.remark)


def stopped(problem: Problem | str, stop: Stop, agreed: int = 0) -> Verdict:
    reason = f"on valid data, {stop.reason}" if isinstance(stop, Raised) else stop.reason
    if agreed:
        reason += f" (it is right on {agreed} small datasets, which proves nothing)"
    status: Status = "unsupported" if isinstance(stop, Unsupported) else "undecided"
    return Verdict(status, str(problem), reason=reason, line=stop.line, construct=stop.construct or None)


def prove_every_path(program: Program, problem: Problem, witnessed: bool = True) -> list[str]:
    """The extra conditions. Without a dataset on which the code is right, they might exclude all data."""
    settings: dict[str, Any] = {"deadline": time.process_time() + SECONDS, "fewest_rows": problem.fewest_rows}
    runs = paths(program, problem.symbolic_inputs, **settings)
    if any(run.layout_mattered and not _fits(outcome, problem) for run, outcome in runs):
        others = paths(program, problem.symbolic_inputs, ones_first=False, **settings)
        runs = others if all(_fits(outcome, problem) for _, outcome in others) else runs
    extra: list[str] = []
    for _, outcome in runs:
        if isinstance(outcome, Unsupported):
            raise outcome
    for run, outcome in runs:
        if isinstance(outcome, Stop) or _gives_up(run, outcome):
            if not run.forks:
                raise outcome if isinstance(outcome, Stop) else _undecided(run, "the result is not finite")
            extra.append(run.enough_rows or run.forks[-1].otherwise)
        elif not witnessed and (run.assumptions or run.forks):
            raise _undecided(run, "no dataset was found that gets past the code's guards")
        elif time.process_time() > run.deadline:
            raise _undecided(run, "proving every path takes too long")
        else:
            with run:
                extra += _prove_path(run, outcome, problem)
    if all(isinstance(outcome, Stop) or _gives_up(run, outcome) for run, outcome in runs):
        raise Stop("every path through the code raises an error")
    return extra


def _gives_up(run: Run, values: Array) -> bool:
    """It returns NaN. Or, with the fewest rows that fit, it returns a zero and nothing that depends on x."""
    cells = list(values.store.flat)
    if any(isinstance(cell, Undefined) for cell in cells):
        return True
    sources = (factor.source for cell in cells for factor in factors(cell) if isinstance(factor.source, Expr))
    names = {symbol.data[0] for symbol in algebra.symbols(*sources)}
    return bool(run.enough_rows) and any(map(is_zero, cells)) and all(k == "y" or "unit_" in k for k in names)


def _undecided(run: Run, reason: str) -> Stop:
    place = run.forks[-1].place if run.forks else None
    return Stop(reason).at(place.line, str(place)) if place else run.at_result(Stop(reason))


def _fits(outcome: Outcome, problem: Problem) -> bool:
    if isinstance(outcome, Stop):
        return isinstance(outcome, Raised)
    return outcome.axes[0] == tuple(part for e in problem.expected for part in e.rows)


def _prove_path(run: Run, values: Array, problem: Problem) -> list[str]:
    if not _fits(values, problem):
        raise _undecided(run, "for general sizes, the values are not laid out as expected")
    cells, ends = values.cells, itertools.accumulate(len(e.rows) for e in problem.expected)
    results = [
        flip(blocks.to_matrix(values.like(cells[end - len(e.rows) : end], [e.rows])))
        for e, end in zip(problem.expected, ends, strict=True)
    ]
    claims = run.claims + [fact for facts in map(equality, results, problem.expected) for fact in facts]
    conditions = [*problem.conditions, *run.conditions]
    if run.fewest_rows != problem.fewest_rows:
        conditions.append(algebra.definite(n - algebra.size(problem.normal_equations[0].rows)))
    local = [fork.fact for fork in run.forks if fork.fact] + facts_of_positions(results)
    proof = next(filter(None, _attempts(claims, conditions, local, results[0], problem)), None)
    if not proof and run.enough_rows and not run.fewest_rows[1]:
        small = with_rows(claims + conditions, run.fewest_rows[0])
        proof = _prove(small[: len(claims)], small[len(claims) :])
    if not isinstance(proof, Proof) or any(changes_by_row(fact.term) for fact in proof.extra_conditions):
        raise _undecided(run, "no proof was found" + " for one way that this test can go" * bool(run.forks))
    return _extra_conditions(run, conditions, proof, set(algebra.walk(*results)), problem)


@lru_cache(maxsize=512)
def _cached(claims: tuple[Fact, ...], conditions: tuple[Fact, ...], **options: Any) -> Proof | Undecided:
    return entails(claims, conditions, **options)


def _prove(claims: list[Fact], conditions: list[Fact], **options: Any) -> Proof | Undecided:
    """The readings of one function mostly lead to the same claims, which are then proved once."""
    return _cached(tuple(claims), tuple(conditions), **options)


def _attempts(
    claims: list[Fact], conditions: list[Fact], local: list[Fact], first: Expr, problem: Problem
) -> Iterator[Proof | Undecided]:
    """`local` facts hold on this path. They slow the search, so it goes without them first."""
    gram, moments = problem.normal_equations
    if problem.targets[0] in VECTORS and not problem.is_line and problem.predictors != "p":
        yield _prove(claims, conditions, lemmas=(algebra.equal(gram @ first, moments),))
    yield _prove(claims, conditions)
    if local:
        yield _prove(claims, conditions + local)
    if (spelled_out := [fact._replace(term=at_full_rank(fact.term)) for fact in claims]) != claims:
        yield _prove(spelled_out, conditions)


def _extra_conditions(
    run: Run, usual: list[Fact], proof: Proof, proved: set[Expr], problem: Problem
) -> list[str]:
    """The proof has shown that everything in `proved` has a value."""
    known, stated = [*usual, *proof.extra_conditions], []
    for value, words in run.values.items():
        if value not in proved:
            exists = _prove([algebra.equal(value, value)], known)
            known = [*known, *exists.extra_conditions] if isinstance(exists, Proof) else known
            stated += [words] * (not exists)

    def is_usual(fact: Fact) -> bool:
        alike = [
            e
            for e in problem.definite
            if e.shape == fact.term.shape and fact.kind in ("independent", "definite")
        ]
        return any(_prove([algebra.equal(fact.term, e)], usual, assume=False) for e in alike)

    def worded(fact: Fact) -> str:
        if y in algebra.symbols(fact.term) and _prove([fact], [*usual, Y_VARIES], assume=False):
            return IN_WORDS[Y_VARIES]
        formula = text(fact)
        return run.origins.get(fact.term.core, formula) if len(formula) > LONGEST_FORMULA else formula

    for words, fact in run.assumptions.values():
        stated += [words] * (not (fact and _prove([fact], known, assume=False)))
    needed = [fact for fact in known[len(usual) :] if not is_usual(fact)]
    return [*map(worded, needed), *stated, *(run.overflow[1:] if run.overflow else ())]
