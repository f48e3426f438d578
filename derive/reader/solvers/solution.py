"""The last stage in C and in SQL: from moments, past the tests for degenerate data, to the parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

from derive.algebra import Expr, Fact, equal, nonzero, number, size, substitute, vstack
from derive.program.formulas import GROWTH, TOLERANCES
from derive.reader.errors import Stop
from derive.reader.solvers.moments import COUNT, Moments, Role
from derive.reader.solvers.stages import Broken, Sample, establish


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
    first_fit: Sequence[Expr] = ()  # the coefficients that a second pass corrects
    finite: list[Expr] = field(default_factory=list)  # values that the code tests for NaN
    tolerance: Fraction | None = None  # the one that the header names
    has_summed_pivots: bool = False  # from orthogonalised columns, so that each tolerance is squared


def prove_solution(solver: Solver, moments: Moments) -> tuple[str, ...]:
    """Prove that the solver declines (nearly) dependent columns only, and otherwise gives least squares.

    Each claim may assume only that the pivots tested before it are not zero. Returns the extra conditions.
    """
    factors = {symbol: moments.factored(role) for symbol, role in solver.roles.items()}
    samples = [Sample(map(moments.factored, moments.roles()), seed) for seed in (0, 1)]
    stages: dict[frozenset[Expr], list[tuple[Fact, str]]] = {}
    tested: dict[Guard, Expr] = {}

    def claim(fact: Fact, words: str, passed: frozenset[Guard]) -> None:
        pivots = frozenset(tested[guard] for guard in passed)
        stages.setdefault(pivots, []).append((fact._replace(term=substitute(fact.term, factors)), words))

    rows = moments.factored(COUNT if moments.weights is None else Role("rows"))
    power = 2 if solver.has_summed_pivots else 1
    growths = {"": number(1), f"·(1 + {GROWTH}·n){'²' * (power - 1)}": (1 + Fraction(GROWTH) * rows) ** power}
    largest, widest = Fraction(0), ""
    for guard in solver.guards:
        try:
            left, right = (substitute(side, factors) for side in (guard.left, guard.right))
            tested[guard], tolerance, growth, *meant = _meaning(left, right, moments, samples, growths)
            _check_tolerance(tolerance, power, solver, is_exact=guard.left in factors)
        except Stop as stop:
            raise stop.at(guard.line, guard.text) from None
        largest, widest = max(largest, tolerance), widest or growth
        claim(equal(vstack(left, right), vstack(*meant)), f"line {guard.line} tests a pivot", guard.after)
    for divisor, passed in dict.fromkeys(solver.divisors):
        claim(nonzero(divisor), "every divisor is NULL or else not zero", passed)
    if any(set(moments.pivots) - {tested[guard] for guard in passed} for _, passed in solver.params):
        raise Broken("it gives parameters for degenerate data: a pivot is not tested before it is used")
    for fact, words in _results(solver, moments):
        claim(fact, words, frozenset(solver.guards))

    for pivots, claims in stages.items():
        establish(claims, [nonzero(pivot) for pivot in moments.pivots if pivot in pivots])
    share = f"each pivot keeps more than {float(largest):g}{widest} of its column's sum of squares"
    return (f"{share}, or else the data is reported as degenerate",) if largest else ()


def _results(solver: Solver, moments: Moments) -> Iterator[tuple[Fact, str]]:
    """Parameters that give the fitted value at every point are the fitted parameters."""
    point = moments.scalars("point")[:-1]
    row, fitted = [number(1)] * moments.model.intercept + moments.terms(point), moments.fitted(point)
    curve = Expr("plus", *(value * term for (value, _), term in zip(solver.params, row, strict=True)))
    yield equal(curve, fitted), "the parameters are those of least squares"
    if solver.prediction is not None:
        yield equal(solver.prediction, fitted), "predict gives the fitted value"
    for value, slope in zip(solver.first_fit, moments.slopes, strict=False):
        yield equal(value, slope), "the first pass gives least squares too"
    for value in solver.finite:
        yield equal(value, value), "what is tested for NaN has a value"


def _meaning(
    left: Expr, right: Expr, moments: Moments, samples: list[Sample], growths: Mapping[str, Expr]
) -> tuple[Expr, Fraction, str, Expr, Expr]:
    """Guess that a test is `pivot > tolerance · growth · sum of squares`, perhaps with both sides times n.

    Returns the pivot, the tolerance, the name of the growth, and both sides. As no growth and no sum of
    squares is negative, a zero pivot fails it.
    """
    n = size("n")
    for (j, pivot), factor in product(enumerate([n, *moments.pivots]), (number(1), n)):
        if all(sample.number(left) == sample.number(factor * pivot) for sample in samples):
            for kind, growth in product(("sum", "centred")[: 2 if j else 1], growths):
                squares = growths[growth] * factor * moments.factored(Role(kind, j, j))
                first, second = (sample.number(right / squares) for sample in samples)
                if first is not None and first == second:
                    return pivot, first, growth, factor * pivot, first * squares
    raise Stop("a test on the data must be `pivot > tolerance * sum of squares`, and this is not")


def _check_tolerance(tolerance: Fraction, power: int, solver: Solver, is_exact: bool) -> None:
    """A pivot that is stored, not reached by subtraction, may be compared with 0."""
    low, high = (Fraction(end) ** power for end in TOLERANCES[solver.dtype])
    if not (low <= tolerance <= high or (is_exact and not tolerance)):
        limits = f"from {float(low):g} to {float(high):g}"
        raise Broken(f"in {solver.dtype} the tolerance for degenerate data must be {limits}")
    if solver.tolerance and tolerance != solver.tolerance**power:
        raise Broken("this is not the tolerance that the header names")
