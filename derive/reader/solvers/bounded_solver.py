"""Proves a solver's bound. Its rules may be any text that meets their contracts. The rest must be ours.

Each rule turns balls that hold some numbers into a ball that holds their exact result. So if the program
is right with exact numbers in place of balls, each parameter's ball holds the exact parameter.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from derive.checker.rounding.contracts import CONTRACTS
from derive.codegen import scalar
from derive.codegen.request import Request
from derive.program.nodes import Program
from derive.reader.errors import Stop, Unsupported
from derive.reader.solvers.bounded_algebra import prove_algebra
from derive.reader.solvers.matching import Differs, Match
from derive.reader.solvers.rounding import prove_rule
from derive.reader.solvers.stages import Broken
from derive.reader.verdict import Verdict
from derive.targets import TARGETS

DECLINES = "columns that are aliased, or too nearly dependent to bound, are reported as degenerate"


@dataclass(frozen=True, repr=False)
class BoundedVerdict(Verdict):
    bound: str = "proved"


def has_bound(program: Program) -> bool:
    return any(member.name == "bound" for struct in program.structs.values() for member in struct.members)


def prove(program: Program, target: str, claim: Request | None) -> Verdict:
    if claim and claim.dtype != program.dtype:
        raise Broken(f"the header says {claim.dtype}, but the code is in {program.dtype}")
    stops: list[Stop] = []
    for request in [claim] if claim else _requests(program, target):
        try:
            _prove_rounding(program, request)
        except Differs as stop:
            stops.append(stop)
            continue
        request = request.plain
        prove_algebra(request.model, request.features, request.dtype)
        offers = "".join(f", --{name}" for name, is_on in request.features._asdict().items() if is_on)
        what = f"least squares for {request.model}{offers}, for all n, in {program.dtype}"
        return BoundedVerdict(
            "proved", f"{what}, and the bound on each parameter", (request.model.condition,), (DECLINES,)
        )
    furthest = max(stops, key=lambda stop: stop.line or 0, default=Unsupported("its sizes fit no model"))
    furthest.reason = f"the bound is not proved: {furthest.reason}"
    raise furthest


def _prove_rounding(program: Program, request: Request) -> None:
    speller, parser = TARGETS[request.target]
    spelled = speller(scalar.program(request), request.name).name
    rules = {spelled(rule): rule for rule in CONTRACTS}
    known = parser(scalar.code_of(request)).parse()
    match = Match(known, program, rules)
    # A rule that only other rules call is proved as a part of them.
    for name in sorted(rules.keys() & match.functions.keys(), key=list(known.functions).index):
        prove_rule(program, rules[name], match.functions[name], match.fields, may_fuse=request.target == "c")
    if idle := program.functions.keys() - program.used_by(*program.entries.values()):
        raise Unsupported(f"{min(idle)} is no part of the solver, so nothing is proved of it; move it out")


def _requests(program: Program, target: str) -> Iterator[Request]:
    """What a file with no header could be, going by its constants and the names of its entry points."""
    sizes = {name.rpartition("_")[2]: item.value.args[0] for name, item in program.constants.items()}
    predictors, terms, params = (sizes.get(name) for name in ("PREDICTORS", "TERMS", "PARAMS"))
    prefix = program.entries.get("solve", "").removesuffix("_solve") if target == "c" else "fit"
    for weights, ridge, stderr in product((False, True), repeat=3):
        with suppress(ValueError, NotImplementedError, TypeError):
            request = Request(
                target,
                predictors=predictors,
                degree=terms if predictors == 1 and terms else 1,
                intercept=params != terms,
                name=prefix,
                dtype=program.dtype,
                weights=weights,
                ridge=ridge,
                forget="forget" in program.entries,
                stderr=stderr,
            )
            yield request
