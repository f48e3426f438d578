"""One verdict for all the readings that the source leaves open.

The first usual shapes that the code accepts are judged. A proof must then hold for each open library,
precision and layout in memory. So must a refutation, and no other shapes or roles may make the code right.
A reading under which the code raises is not open. Where open readings disagree, the verdict is undecided.
"""

from dataclasses import replace
from itertools import groupby
from math import factorial

from derive.reader.errors import Raised, Stop, Unsettled, Unsupported
from derive.reader.judge import judge, prove_every_path, stopped
from derive.reader.problem import VECTORS
from derive.reader.python.pairs import with_named_order
from derive.reader.python.parameters import PAIRS
from derive.reader.python.probing import first_accepted, sample, sample_any_width
from derive.reader.python.readings import WORDS, Openings, Reading
from derive.reader.python.results import Unnamed
from derive.reader.trials import Trials, evaluate, same_values
from derive.reader.verdict import Example, Verdict

MAX_UNNAMED = 4  # fields whose every order is tried


def agreed_verdict(openings: Openings) -> Verdict:
    reading = first_accepted(openings)
    if PAIRS.keys() & (set(reading.roles) - openings.asked):
        reading = first_accepted(openings := with_named_order(openings, reading))
    verdict = replace(judge(reading, reading.problem), inputs=reading.describe())
    if verdict.counterexample:
        objection = _objection(openings, reading, verdict.counterexample)
        return _disagreement(reading, "wrong", *objection) if objection else verdict
    if verdict.status == "unsupported" and reading.problem.predictors == "p":
        return replace(verdict, reason=f"{verdict.reason}; --predictors P checks one number of columns")
    return _confirmed(openings, reading, verdict) if verdict else verdict


def _confirmed(openings: Openings, reading: Reading, verdict: Verdict) -> Verdict:
    extra, proved_for = [*verdict.extra_conditions, *reading.subject.assumed], [reading.library]
    layouts = _rivals(openings, reading) if openings.documents_columns else []
    layouts = [reading, *(layout for layout in layouts if layout.roles == reading.roles)]
    for other in (other for layout in layouts for other in openings.variants(layout, openings.considered)):
        if other == reading or (other.library == "torch" and "list" in proved_for):
            continue  # plain Python is not written for tensors
        if isinstance(outcome := sample_any_width(other, openings.deadline), Raised):
            continue
        is_optional = other.library not in (*openings.required, *proved_for)
        is_unread = is_optional and isinstance(outcome, Unsupported | Unsettled)
        if is_unread or other.library in openings.unmentioned:
            if other.library == "pandas" and (_may_differ(other) if is_unread else outcome is not True):
                why = "not read" if is_unread else "wrong"
                extra.append(f"x and y are no pandas Series, for which it is {why}")
            continue
        try:
            if outcome is not True:
                raise outcome if isinstance(outcome, Stop) else Stop("it is wrong")
            extra += prove_every_path(other, other.problem)
        except Stop as stop:
            return _disagreement(reading, "proved", other, stop)
        proved_for.append(other.library)
    if not reading.problem.adds_ones and "coefficients" not in reading.names:
        extra.append("X has a column of ones, or else no intercept is wanted: the code adds none")
    inputs = reading.describe(list(dict.fromkeys(proved_for)))
    return replace(verdict, extra_conditions=tuple(dict.fromkeys(extra)), inputs=inputs)


def _may_differ(reading: Reading) -> bool:
    """Whether a Series could change the result, by its variance, by shared memory or by raising."""
    return reading.library == "pandas" and reading.problem.predictors is None and bool(reading.seen)


def _objection(openings: Openings, reading: Reading, example: Example) -> tuple[Reading, Stop] | None:
    """A reading under which the code may be right. Other shapes and roles are tried once for each library."""
    others = list(openings.variants(reading, openings.considered))
    orders = range(1, factorial(min(len(reading.unnamed.read_as), MAX_UNNAMED)))
    others += [replace(reading, unnamed=Unnamed(order)) for order in orders]
    for layout in _rivals(openings, reading):
        variants = groupby(openings.variants(layout, openings.considered), key=lambda other: other.library)
        others += [next(alike) for _, alike in variants]
    data = reading.problem.dataset_of(example)
    for other in dict.fromkeys(others):
        problem, outcome = other.problem, other != reading and sample(other, openings.deadline)
        is_alike = (other.shape_words, other.roles) == (reading.shape_words, reading.roles)
        is_alike &= other.unnamed == reading.unnamed
        is_needed = other.library in openings.required or _may_differ(other)
        is_open = isinstance(outcome, Unsettled) and not isinstance(sample(reading, openings.deadline), Stop)
        if is_alike and (is_open or (isinstance(outcome, Unsupported) and is_needed)):
            return other, Stop(str(outcome))
        if outcome is not True:
            continue
        fits = len(data.rows[0]) in problem.widths and problem.x_counts_rows == reading.problem.x_counts_rows
        if fits or problem == reading.problem:
            got = evaluate(other, problem, data, openings.deadline)
            if isinstance(got, Stop) or not same_values(
                got, [value for _, value in problem.true_values(data)]
            ):
                continue
        if not any(map(Trials(other, problem).counterexample, ("ordinary", "awkward"))):
            return other, Stop("it seems right")
    return None


def _rivals(openings: Openings, reading: Reading) -> list[Reading]:
    """Other ways to pass the same data. Being right for one column does not excuse code for a matrix."""
    width = reading.problem.predictors
    widths: set[int | str | None] = {None, 1} if width in (None, 1) else {width}
    if width == "p" and not set(VECTORS) & set(reading.names) and "x" not in reading.capitals:
        widths.add(None)
    return [
        replace(other, problem=reading.problem)
        if other.problem.predictors == width and "x" in other.roles
        else other
        for other in openings.layouts
        if other.problem.predictors in widths and (width or not other.batched)
    ]


def _disagreement(reading: Reading, status: str, other: Reading, stop: Stop) -> Verdict:
    ours, theirs = (
        ",".join(w for w in WORDS if w in a.words - b.words) for a, b in ((reading, other), (other, reading))
    )
    if other.roles != reading.roles and "x" in other.roles:
        names = (p.name for side in (reading, other) for p in side.parameters if p.role == "x")
        advice = "say which is x with --x " + " or --x ".join(names)
    elif other.problem.x_counts_rows != reading.problem.x_counts_rows:
        pairs = next(role for role in (*reading.roles, *other.roles) if role in PAIRS)
        advice = f"say with --y that it takes y alone, or else pass --inputs {pairs}"
    elif other.unnamed != reading.unnamed:
        advice = "name the fields for what they hold, or list them with --is in the order in which they stand"
    elif ours or theirs:
        advice = "say which is meant with --inputs " + " or --inputs ".join(filter(None, (ours, theirs)))
    else:
        advice = "check each branch as a function of its own"
    reason = f"it is {status} with {reading.describe()}; but with {other.describe()}, {stop}; {advice}"
    return stopped(reading.problem, Stop(reason))
