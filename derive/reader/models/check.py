"""`check` with a model, which leaves one way to pass the inputs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from derive.algebra.printing import text
from derive.language.syntax import name_list
from derive.models.derivation import derive
from derive.models.model import Names, read_model
from derive.reader.errors import BadInput, Stop
from derive.reader.judge import stopped
from derive.reader.models.problem import ModelProblem, Truth
from derive.reader.models.reading import ModelReading, assigned
from derive.reader.problem import SKIPPED
from derive.reader.python.agreement import agreed_verdict
from derive.reader.python.parameters import parameters_of
from derive.reader.python.readings import Openings, Subject
from derive.reader.python.subjects import REFERENCE, as_reported, find, libraries_for
from derive.reader.trials import SECONDS
from derive.reader.verdict import Verdict


def against_model(
    code: Any,
    returns: str | Sequence[str] | None,
    asked: set[str],
    model: str,
    unknowns: Names,
    constants: Names,
) -> Verdict:
    truth = _truth_of(model, unknowns, constants)
    names = _returned_names(truth, returns)
    is_formula = isinstance(code, str) and not REFERENCE.fullmatch(code)
    asked = asked or ({"numpy"} if is_formula else set())
    try:
        subjects, mentioned = find(code, list(truth.symbols), time.process_time() + SECONDS)
        reading = _reading_of(subjects[0], truth, names)
        libraries = libraries_for(reading, asked, mentioned, "")
        deadline = time.process_time() + 2 * SECONDS
        verdict = agreed_verdict(Openings([reading], subjects, *libraries, asked, False, deadline))
    except Stop as stop:
        return stopped(", ".join(names), stop)
    return _with_advice(as_reported(verdict, code), reading)


def _truth_of(model: str, unknowns: Names, constants: Names) -> Truth:
    found = derive(read_model(model, unknowns, constants))
    if found.skeleton.has_matrices or not found.model.data:
        raise NotImplementedError("code is checked against a model in columns and single unknowns")
    return Truth(found)


def _returned_names(truth: Truth, returns: str | Sequence[str] | None) -> tuple[str, ...]:
    unknowns = tuple(map(text, truth.model.unknowns))
    words = returns.split(",") if isinstance(returns, str) else returns or unknowns
    names = tuple(word.strip() for word in words)
    wanted = name_list([name for name in names if name != SKIPPED], "--is")
    if not wanted or not set(wanted) <= set(unknowns):
        raise BadInput(
            f"with a model, --is lists what is returned among {', '.join(unknowns)}, and _ skips a value"
        )
    return names


def _reading_of(subject: Subject, truth: Truth, names: tuple[str, ...]) -> ModelReading:
    returned = tuple(name for name in names if name != SKIPPED)
    # As "params", the judge first shows that the values solve the normal equations.
    targets = ("params",) if len(returned) == len(truth.model.unknowns) else ("unknowns",)
    parameters = assigned(parameters_of(subject.function, subject.method), list(truth.symbols))
    return ModelReading(subject, names, parameters, ModelProblem(targets, truth=truth, returned=returned))


def _with_advice(verdict: Verdict, reading: ModelReading) -> Verdict:
    example, returned = verdict.counterexample, reading.problem.returned
    if not example or len(example.got) != len(returned):
        return verdict
    names = {f"{float(value):.9g}": name for value, name in zip(example.expected, returned, strict=True)}
    order = [names.get(f"{float(value):.9g}") for value in example.got]
    if set(order) != set(returned) or tuple(order) == returned:
        return verdict
    return replace(
        verdict,
        reason=f"these are the right values in another order; for that, say --is {','.join(map(str, order))}",
    )
