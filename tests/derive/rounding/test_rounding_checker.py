"""The rounding checker against formats so small that every input can be tried.

NumPy's float64 holds every exact sum and product of such numbers, so it serves as exact arithmetic here.
"""

import ast
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.checker.rounding import floats
from derive.checker.rounding.analysis import Analysis
from derive.checker.rounding.floats import FORMATS, Format, Term, reachable
from derive.checker.rounding.magnitudes import Polynomial, Unproved
from derive.checker.rounding.step_contracts import STEP_CONTRACTS
from derive.codegen import compensated
from derive.reader.solvers.rounding import read_step

IS_LONG = settings.default.max_examples > 1000
A, B = Term("input", data="a"), Term("input", data="b")


def rounded(values, format):
    spacing = 2.0 ** np.maximum(np.frexp(values)[1] - format.precision, format.lowest_exponent)
    return np.rint(values / spacing) * spacing


def every_float(format, binades):
    multiples = np.arange(2**format.precision) * 2.0**format.lowest_exponent
    positive = np.unique(np.outer(2.0 ** np.arange(binades), multiples))
    return np.concatenate([-positive[:0:-1], positive])


def every_two(format, binades):
    return (grid.ravel() for grid in np.meshgrid(*[every_float(format, binades)] * 2))


def evaluate(results, inputs, format, fuses=lambda: False):
    """`fuses` says whether the next use of a product in a sum gets it unrounded."""
    values, exact = dict(inputs), {}
    for term in reachable(*results):
        if term.op == "input":
            continue
        args = [exact[a] if term.op == "add" and a.op == "mul" and fuses() else values[a] for a in term.args]
        operations = {"add": np.add, "mul": np.multiply, "neg": np.negative, "abs": np.abs, "div": np.divide}
        operations |= {"fma": lambda a, b, c: a * b + c, "constant": lambda term=term: float(term.data)}
        exact[term] = operations[term.op](*args)
        values[term] = rounded(exact[term], format)
    return [values[term] for term in results]


@given(st.floats(allow_nan=False, min_value=-1e30, max_value=1e30) | st.floats(-1e-37, 1e-37))
def test_rounding_is_that_of_the_hardware(value):
    assert FORMATS["float32"].round(Fraction(value)) == Fraction(float(np.float32(value)))
    assert FORMATS["float64"].round(Fraction(value) / 3) == Fraction(value / 3)


@pytest.mark.parametrize("precision", [4, 5, 6, 7] if IS_LONG else [4, 5])
def test_every_fact_that_the_checker_takes_for_granted(precision):
    format = Format(precision, -2 * precision - 2)
    a, b = every_two(format, 2 * precision + 6)
    u, eta, normal, inputs = float(format.u), float(format.eta), float(format.smallest_normal), {A: a, B: b}

    total, error = evaluate(floats.two_sum(A, B), inputs, format)
    assert (total + error == a + b).all() and (abs(error) <= u * np.minimum(abs(total), abs(a + b))).all()
    assert not error[abs(a + b) <= np.maximum(np.minimum(abs(a), abs(b)), normal)].any()
    _, fast_error = evaluate(floats.fast_two_sum(A, B), inputs, format)
    is_ordered = (abs(b) <= abs(a)) | (2 * abs(b) <= abs(a) + normal)
    assert (fast_error == error)[is_ordered].all() and (fast_error != error).any()

    generator = random.Random(0)
    fusions = [lambda: False, lambda: True, *[lambda: generator.random() < 0.5] * 4]
    splitting = floats.split_two_product(A, B, format.splitter)
    for terms, fuses in [
        *product(floats.fused_two_products(A, B), fusions[:1]),
        *product([splitting], fusions),
    ]:
        high, low = evaluate(terms, inputs, format, fuses)
        assert (abs(a * b - high - low) <= 4 * eta).all()
        assert (abs(a * b - high) <= 4 * u * abs(a * b) + 4 * eta).all()


@pytest.mark.parametrize("name", ["merge", "product"])
def test_a_proved_step_holds_for_every_two_pairs(name):
    format, function = Format(4, -11), step(name)
    STEP_CONTRACTS[name](Analysis(Format(5, -11)), function)
    high, low = every_two(format, 9 if IS_LONG else 5)
    pairs = np.flatnonzero((abs(low) <= abs(high) / 16) & (high >= 0))
    first, second = (grid.ravel() for grid in np.meshgrid(pairs, pairs))
    terms = [Term("input", data=k) for k in range(4)]
    for sign in (1, -1):
        values = high[first], low[first], sign * high[second], sign * low[second]
        result = evaluate(function(terms[:2], terms[2:]), dict(zip(terms, values, strict=True)), format)
        a, b = values[0] + values[1], values[2] + values[3]
        exact, size = (a + b, abs(a) + abs(b)) if name == "merge" else (a * b, abs(a * b))
        assert (abs(exact - sum(result)) <= size / 16 + 2.0**-7).all()
        assert (abs(result[1]) <= abs(result[0]) / 16).all()


def step(name, old="", new=""):
    functions = {f.name: f for f in ast.parse(compensated.render()).body if isinstance(f, ast.FunctionDef)}
    source = ast.unparse(functions[name])
    assert old in source
    return read_step(ast.parse(source.replace(old, new, 1)).body[0])


@pytest.mark.parametrize(
    "name, old, new",
    [
        ("merge", "left_high - (rounded - taken) + (right_high - taken)", "right_high - taken"),
        ("merge", "rounded - (rounded_2 - taken_2) + (low - taken_2)", "low - taken_2"),
        ("product", " + a_low * b_high", ""),
        ("quotient", " - first * pivot_low", ""),
        ("accumulate_biased", "fma(a, b, total_high - high)", "a * b + (total_high - high)"),
        ("add_biased", "right - (rounded - left_high)", "left_high - (rounded - right)"),
        ("merge_tracked", "slack + abs(error_3)", "slack + error_3"),
    ],
)
def test_a_spoilt_step_is_not_proved(name, old, new):
    with pytest.raises(Unproved):
        STEP_CONTRACTS[name](Analysis(FORMATS["float64"]), step(name, old, new))


def random_code(generator, a, b, format):
    """Transformations, right or with one operand changed, among plain operations."""
    pool = [a, b]

    def pick():
        return generator.choice(pool[-4:] if generator.random() < 0.5 else [a, b])

    for _ in range(generator.randint(1, 4)):
        x, y = pick(), pick()
        makers = [floats.two_sum(x, y), floats.fast_two_sum(x, y), (x * y,), (x - y,), (abs(x),)]
        makers += [*floats.fused_two_products(x, y), floats.split_two_product(x, y, format.splitter)]
        *_, last = made = generator.choice(makers)
        if last.args and generator.random() < 0.2:
            made = *made[:-1], Term(last.op, *last.args[:-1], pick())
        pool += made
    return pool


@settings(max_examples=30 if IS_LONG else 2)
@given(st.integers(0, 2**32))
def test_whatever_is_proved_of_random_code_holds_for_every_input(seed):
    generator, format, proved = random.Random(seed), Format(4, -8), 0
    (a, b), u, eta = every_two(format, 9 if IS_LONG else 7), format.u, format.eta
    for _ in range(25):
        analysis = Analysis(format, may_fuse=generator.random() < 0.5)
        symbols = Polynomial.unknown(), Polynomial.unknown()
        pool = random_code(generator, *(inputs := list(map(analysis.input, symbols))), format)
        results = [*pool[-2:], abs(generator.choice(pool))]
        fuses = (lambda: generator.random() < 0.5) if analysis.may_fuse else (lambda: False)
        numbers = evaluate(results, dict(zip(inputs, (a, b), strict=True)), format, fuses)
        try:
            values = analysis.results(*results)
        except Unproved:
            continue

        def claims(x, y, high, low, other, size):
            errors = x + y - high - low, x * y - high - low, x - y - low, x * y - low, low
            return errors, (size(x) + size(y), size(x * y), other)

        (errors, scales), (true_errors, true_scales) = (
            claims(*symbols, *values, Polynomial.size),
            claims(a, b, *numbers, abs),
        )
        for j, k, share, floor in product(
            range(5), range(3), (0, u * u, 4 * u * u, u, 2 * u, 1), (0, 6 * eta)
        ):
            if analysis.shows(errors[j], scales[k] * share + floor):
                proved += 1
                assert (abs(true_errors[j]) <= true_scales[k] * float(share) + float(floor)).all()
    assert proved > 25


def test_an_infinite_divisor_must_show_in_the_high_part():
    analysis = Analysis(FORMATS["float64"])
    a, b = (analysis.input(Polynomial.unknown()) for _ in range(2))
    analysis.results(a / b * b, a)
    with pytest.raises(Unproved, match="divisor"):
        analysis.results(a / b, b - b)


def test_a_division_by_a_constant_can_be_fused():
    analysis = Analysis(FORMATS["float64"], may_fuse=True)
    a = analysis.input(Polynomial.unknown())
    analysis.require_floats(a / a)
    with pytest.raises(Unproved, match="fuse"):
        analysis.require_floats(a / 2)
