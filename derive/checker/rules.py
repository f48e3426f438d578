"""Replays a certificate: a list of steps, each of which adds one fact to what is known."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from derive.checker.normal_form import Expander
from derive.checker.polynomials import TooLarge
from derive.checker.terms import UNIT, Expr, Fact, ShapeError, definition

Rewrites = tuple[tuple[Expr, Expr], ...]


class Step(NamedTuple):
    rule: str
    claim: Fact
    witness: Expr
    rewrites: Rewrites = ()


Certificate = tuple[Step, ...]


class Rejected(Exception):
    """The certificate does not prove the statement. That alone does not make the statement false."""


def replay(conditions: Iterable[Fact], claims: Iterable[Fact], certificate: Certificate) -> None:
    """Return only if, for all sizes and all real data that meet the conditions, every operation in the
    claims has a value and the claims hold. Otherwise raise `Rejected`."""
    ledger = Ledger(conditions)
    try:
        for step in certificate:
            ledger.apply(step)
        for kind, term in claims:
            ledger.admit(term.core)
            if not ledger.holds(kind, term):
                raise Rejected("a claim of the statement was not reached")
    except (ShapeError, TooLarge, ZeroDivisionError, RecursionError) as error:
        raise Rejected(str(error)) from error


class Ledger:
    """The facts established so far, and the expressions that are known to have a value."""

    def __init__(self, conditions: Iterable[Fact]) -> None:
        self.conditions = {Fact(kind, term.core) for kind, term in conditions}
        self.known: dict[Fact, None] = {}  # an ordered set
        self.admitted: set[Expr] = set()
        self._answers: dict[Fact, bool] = {}
        self._expanders: dict[tuple[bool, Rewrites], Expander] = {}

    def apply(self, step: Step) -> None:
        kind, term, witness = step.claim.kind, step.claim.term.core, step.witness.core
        for e in (term, witness, *(side.core for pair in step.rewrites for side in pair)):
            self.admit(e)
        if not self._follows(step.rule, kind, term, witness, step.rewrites):
            raise Rejected(f"a step does not follow by the rule {step.rule!r}")
        self._learn(Fact(kind, term))

    def _follows(self, rule: str, kind: str, term: Expr, witness: Expr, rewrites: Rewrites) -> bool:
        match rule, kind:
            case "given", _:
                return Fact(kind, term) in self.conditions
            case "algebra", _:  # what holds of the witness holds of an expression identical to it
                return (
                    self.holds(kind, witness)
                    and all(a.shape == b.shape for a, b in ((term, witness), *rewrites))
                    and all(self.holds("zero", a - b) for a, b in rewrites)
                    and any(self.expander(split, rewrites).is_zero(term - witness) for split in (False, True))
                )
            case "squares", "zero":  # MᵀM = 0 gives M = 0
                return self.holds("zero", term.T @ term)
            case "roots", "zero":  # a ≥ 0, b ≥ 0 and a² = b² give a - b = 0, with b as the witness
                a, b = term + witness, witness
                signs = self.holds("nonnegative", a) and self.holds("nonnegative", b)
                return term.shape == b.shape and signs and self.holds("zero", a * a - b * b)
            case "factor", "independent":  # if the columns of BA are independent, so are those of A
                return self.holds("independent", witness @ term)
            case "rank", "nonnegative":  # independent columns are no more numerous than the rows
                spare = Expr("size", data=witness.rows) - Expr("size", data=witness.cols)
                return term is spare.core and self.holds("independent", witness)
        return False

    def expander(self, split: bool, rewrites: Rewrites) -> Expander:
        if (split, rewrites) not in self._expanders:
            self._expanders[split, rewrites] = Expander(split, {a.core: b.core for a, b in rewrites})
        return self._expanders[split, rewrites]

    def admit(self, e: Expr) -> None:
        """Insist that every operation in `e` has a value, and learn what defines each."""
        if e in self.admitted:
            return
        for arg in e.args:
            self.admit(arg)
        obligations, facts = definition(e)
        if not all(self.holds(*fact) for fact in obligations):
            raise Rejected(f"{e.op} is used where it is not known to have a value")
        self.admitted.add(e)
        for kind, term in facts:
            self._learn(Fact(kind, term.core))

    def _learn(self, fact: Fact) -> None:
        self.known[fact] = None
        self._answers.clear()

    def holds(self, kind: str, term: Expr) -> bool:
        """Whether the fact is known, or follows from known facts by the way that `term` is built."""
        fact = Fact(kind, term.core)
        if fact not in self._answers:
            self._answers[fact] = fact in self.known or self._is_evident(*fact)
        return self._answers[fact]

    def _is_evident(self, kind: str, e: Expr) -> bool:
        same, zero = partial(self.holds, kind), partial(self.holds, "zero")
        nonnegative, independent = partial(self.holds, "nonnegative"), partial(self.holds, "independent")
        if e.op == "plus" and kind != "zero" and same(e.args[0]) and all(map(zero, e.args[1:])):
            return True
        if Fact("definite", e) in self.known and (
            kind == "independent" or (kind == "nonnegative" and e.is_scalar)
        ):
            return True
        match kind, e.op, e.args:
            case "zero", "number", _:
                return e.data == 0
            case "zero", "plus" | "vstack" | "transpose" | "diag" | "block", args:
                return all(map(zero, args))
            case "zero", "scale" | "matmul", args:
                return any(map(zero, args))

            case "nonnegative", "number" | "ones", _:
                return e.op == "ones" or e.data >= 0
            case "nonnegative", "scale" | "hadamard", (a, b) if a is b:
                return True
            case "nonnegative", "matmul", (a, b) if b.cols == UNIT and a.args == (b,) and a.op in SQUARING:
                return True
            case "nonnegative", op, args if op in SIGN_KEEPING:
                return all(map(nonnegative, args))

            case "independent", "number" | "ones", _:
                return e.op == "ones" or e.data != 0
            case "independent" | "definite", "matmul", (a, b) if a is b.T:
                return independent(b)
            case "independent", "scale" | "matmul" | "sqrt", args:
                return all(map(independent, args))
            case "independent", "transpose", (a,):
                return a.rows == a.cols and independent(a)
            case "independent", "diag", (a,):
                return a.op == "ones" or (a.op == "sqrt" and independent(Expr("diag", *a.args)))
            case "independent", "plus", args:
                return all(map(nonnegative, args)) and any(map(independent, args)) and e.is_scalar

            case "definite", _, _ if e.is_scalar:
                return nonnegative(e) and independent(e)
            case "definite", "scale", args:
                return all(map(same, args))
        return False


SQUARING = ("transpose", "diag")  # vᵀv and diag(v)·v
SIGN_KEEPING = ("plus", "scale", "matmul", "hadamard", "transpose", "diag", "vstack", "block", "reciprocal")
