"""From a model to its proved steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import isfinite

import flint

from derive.algebra import Expr, Fact, definite, equal, symmetry, walk
from derive.algebra.balls import BITS
from derive.calculus import matrices, solving, sums
from derive.calculus.equations import NormalEquations
from derive.calculus.notation import Step
from derive.checker import Rejected, replay
from derive.checker.rules import Ledger
from derive.language.domain import depends_on_data, domain
from derive.language.functions import ARITY
from derive.models import proof
from derive.models.example import Example, examples
from derive.models.model import Model
from derive.models.skeleton import Skeleton
from derive.prover import entails

PLAIN_SIZE, MOST_COMPARED = 1e4, 5
RESERVED = (*ARITY, "pi", "Q", "ones", "column_stack")


@dataclass(frozen=True, kw_only=True)
class Derivation:
    """`steps` and the conditions are in the user's terms. `equations` is in those of the skeleton."""

    model: Model
    skeleton: Skeleton
    equations: NormalEquations
    steps: list[Step]
    domain: list[Fact]  # the model has a value
    positive: list[Fact]  # its minimum is unique
    example: Example
    values: dict[Expr, list[float]]  # of the unknowns, in the example
    certificate_steps: int

    def in_users_terms(self, e: Expr) -> Expr:
        return self.skeleton.shown(self.equations.notation.spelled_out(e))

    def confirm_residuals(self) -> None:
        """Have the checker prove that `equations.residuals` are the objective."""
        _replay([proof.same_as_squares(self.skeleton.objective, self.equations)])

    def uncentred(self) -> list[list[Expr]]:
        """The rows of [A, r] for all the unknowns, in the user's terms. The checker proves them right."""
        objective = self.skeleton.objective
        equations = sums.normal_equations(objective, self.model.unknowns, self.model.names, centre=False)
        rows = [list(map(equations.notation.spelled_out, row)) for row in equations.entries()]
        _replay([proof.same_as_quadratic(objective, equations, rows)])
        return [list(map(self.skeleton.shown, row)) for row in rows]


def _replay(statements: Iterable[proof.Statement]) -> int:
    """Returns the number of steps."""
    count = 0
    try:
        for statement in statements:
            replay(*statement)
            count += len(statement.certificate)
    except Rejected as error:
        raise NotImplementedError(f"undecided: the checker did not accept the derivation: {error}") from None
    return count


def normal_equations(model: Model) -> tuple[Skeleton, NormalEquations, list[Expr]]:
    """Also returns the matrices of the skeleton that are known to be symmetric."""
    skeleton = Skeleton(model.objective, model.unknowns)
    taken = [*model.names, *RESERVED, *(str(side[0]) for e in walk(model.objective) for side in e.shape)]
    if not skeleton.has_matrices:
        return skeleton, sums.normal_equations(skeleton.objective, model.unknowns, taken), []
    given = [*map(definite, model.definite), *domain(model.objective)]
    square = (
        e for e in walk(skeleton.objective) if e.op == "symbol" and e.rows == e.cols and not e.is_scalar
    )
    symmetric = [e for e in square if _is_symmetric(skeleton.shown(e), given, model)]
    return (
        skeleton,
        matrices.normal_equations(skeleton.objective, model.unknowns, taken, symmetric),
        symmetric,
    )


def _is_symmetric(e: Expr, given: list[Fact], model: Model) -> bool:
    lemmas = [fact for w in model.definite for fact in symmetry(w)]
    return bool(entails(equal(e.T, e), given, lemmas=lemmas, assume=False))


def derive(model: Model) -> Derivation:
    """Raises `Unsolvable`, or NotImplementedError if the checker does not accept the result."""
    skeleton, equations, symmetric = normal_equations(model)
    with flint.ctx.workprec(BITS):
        candidates = examples(model, skeleton, equations)
        first = next(candidates)  # with no example, a pivot may be zero, and nothing can be solved
        solved = solving.solve(equations)
        steps = [step._replace(value=skeleton.shown(step.value)) for step in equations.notation.steps]
        declared = list(map(definite, model.definite))
        needed = _not_evident(domain(model.objective), declared)
        positive = _not_evident([definite(skeleton.shown(e)) for e in solved.positive], declared)
        conditions = (*declared, *needed, *positive)
        example, values = _plainest(chain([first], candidates), steps, solved.best, conditions)
    return Derivation(
        model=model,
        skeleton=skeleton,
        equations=equations,
        steps=steps,
        domain=list(filter(depends_on_data, declared + needed)),
        positive=list(filter(depends_on_data, positive)),
        example=example,
        values={unknown: values[unknown] for unknown in model.unknowns},
        certificate_steps=_replay(proof.statements(skeleton.objective, equations, solved, symmetric)),
    )


def _plainest(
    candidates: Iterable[Example], steps: list[Step], best: dict[Expr, Expr], conditions: Sequence[Fact]
) -> tuple[Example, dict[Expr, list[float]]]:
    """An example that meets the conditions, and its solution. A huge solution shows a poorly chosen one."""
    found = []
    for example in candidates:
        balls = example.evaluated(steps)
        values = {unknown: list(map(float, balls(name).flat)) for unknown, name in best.items()}
        sizes = list(map(abs, chain(*values.values())))
        if all(map(isfinite, sizes)) and all(balls.holds(fact).all() for fact in conditions):
            found.append((max(sizes), example, values))
            if max(sizes) < PLAIN_SIZE or len(found) == MOST_COMPARED:
                break
    if not found:
        raise NotImplementedError("undecided: no example within the range of floats meets the conditions")
    return min(found, key=lambda entry: entry[0])[1:]


def _not_evident(facts: list[Fact], given: list[Fact]) -> list[Fact]:
    """Leave out the likes of n > 0, and those that are given already."""
    ledger = Ledger(given)
    ledger.known |= dict.fromkeys(ledger.conditions)
    return [fact for fact in dict.fromkeys(facts) if not ledger.holds(*fact)]
