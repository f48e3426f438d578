"""The last stage in C and in SQL: from moments, past the tests for degenerate data, to the parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

from derive.algebra import Expr, Fact, equal, nonzero, number, size, substitute, vstack
from derive.reader.errors import Stop
from derive.reader.solvers.moments import Moments, Role
from derive.reader.solvers.stages import Broken, Sample, establish

# A smaller tolerance lets rounding error pass for data, and a larger one turns good data down.
TOLERANCES = {"float64": ("1e-15", "1e-10"), "float32": ("1e-7", "1e-3")}


@dataclass(frozen=True, eq=False)
class Guard:
    """A test `left > right` that good data passes. It is reached only where those in `after` have passed."""

    left: Expr
    right: Expr
    after: frozenset["Guard"]
    line: int
    text: str


@dataclass
class Solver:
    """What a front end found. Its expressions are in the symbols of `roles`, and guards are in order."""

    roles: Mapping[Expr, Role]
    guards: Sequence[Guard]
    params: Sequence[tuple[Expr, frozenset[Guard]]]  # each with the guards that it is withheld by
    divisors: Sequence[tuple[Expr, frozenset[Guard]]] = ()  # that must never be zero, used or not
    prediction: Expr | None = None  # at `moments.scalars("point")`
    dtype: str = "float64"
    finite: list[Expr] = field(default_factory=list)  # values that the code tests for NaN


def prove_solution(solver: Solver, moments: Moments) -> tuple[str, ...]:
    """Prove that the solver declines (nearly) dependent columns only, and otherwise gives least squares.

    Returns the extra conditions.
    """
    factors = {symbol: moments.factored(role) for symbol, role in solver.roles.items()}

    def factored(*values: Expr) -> tuple[Expr, ...]:
        return substitute(vstack(*values), factors).args

    stages: dict[frozenset[Expr], list[tuple[Fact, str]]] = {}
    tested: dict[Guard, Expr] = {}

    def claim(fact: Fact, words: str, passed: frozenset[Guard]) -> None:
        stages.setdefault(frozenset(tested[guard] for guard in passed), []).append((fact, words))

    tolerances = [Fraction(0)]
    sides = factored(number(0), *(side for guard in solver.guards for side in (guard.left, guard.right)))[1:]
    samples = [Sample([*sides, *map(moments.factored, moments.roles())], seed) for seed in (0, 1)]
    for guard, left, right in zip(solver.guards, sides[::2], sides[1::2], strict=True):
        try:
            tested[guard], tolerance, *meant = _meaning(left, right, moments, samples)
            _check_tolerance(tolerance, solver.dtype, is_exact=guard.left in factors)
        except Stop as stop:
            raise stop.at(guard.line, guard.text) from None
        tolerances.append(tolerance)
        claim(equal(vstack(left, right), vstack(*meant)), f"line {guard.line} tests a pivot", guard.after)
    divisors = dict.fromkeys(solver.divisors)
    for (_, passed), divisor in zip(
        divisors, factored(number(0), *(d for d, _ in divisors))[1:], strict=True
    ):
        claim(nonzero(divisor), "every divisor is NULL or else not zero", passed)

    for _, passed in solver.params:
        if set(moments.pivots) - {tested[guard] for guard in passed}:
            raise Broken("it gives parameters for degenerate data: a pivot is not tested before it is used")
    point, passed = moments.scalars("point")[:-1], frozenset(solver.guards)
    row = [number(1)] * moments.model.intercept + moments.terms(point)
    if len(row) != len(solver.params):
        raise Broken(f"it gives {len(solver.params)} parameters, not {len(row)}")
    curve = Expr("plus", *(value * term for (value, _), term in zip(solver.params, row, strict=True)))
    claim(equal(*factored(curve), moments.fitted(point)), "the parameters are those of least squares", passed)
    if solver.prediction is not None:
        claim(
            equal(*factored(solver.prediction), moments.fitted(point)),
            "predict gives the fitted value",
            passed,
        )
    for value in factored(number(0), *solver.finite)[1:]:
        claim(equal(value, value), "what is tested for NaN has a value", passed)

    for pivots, claims in stages.items():
        establish(claims, [nonzero(pivot) for pivot in moments.pivots if pivot in pivots])
    share = f"each pivot keeps more than {float(max(tolerances)):g} of its column's sum of squares"
    return (f"{share}, or else the data is reported as degenerate",) if max(tolerances) else ()


def _meaning(
    left: Expr, right: Expr, moments: Moments, samples: list[Sample]
) -> tuple[Expr, Fraction, Expr, Expr]:
    """Guess that a test is `pivot > tolerance · sum of squares`, perhaps with both sides times n.

    Returns the pivot, the tolerance and both sides. As no sum of squares is negative, a zero pivot fails it.
    """
    n = size("n")
    for (j, pivot), factor in product(enumerate([n, *moments.pivots]), (number(1), n)):
        if all(sample.number(left) == sample.number(factor * pivot) for sample in samples):
            for kind in ("sum", "centred")[: 2 if j else 1]:
                squares = factor * moments.factored(Role(kind, j, j))
                first, second = (sample.number(right / squares) for sample in samples)
                if first is not None and first == second:
                    return pivot, first, factor * pivot, first * squares
    raise Stop("a test on the data must be `pivot > tolerance * sum of squares`, and this is not")


def _check_tolerance(tolerance: Fraction, dtype: str, is_exact: bool) -> None:
    """A pivot that is stored, not reached by subtraction, may be compared with 0."""
    low, high = TOLERANCES[dtype]
    if not (Fraction(low) <= tolerance <= Fraction(high) or (is_exact and not tolerance)):
        raise Broken(f"in {dtype} the tolerance for degenerate data must be from {low} to {high}")
