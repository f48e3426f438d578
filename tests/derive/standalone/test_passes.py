"""The forms that JavaScript fits in several passes: run against exact arithmetic, and edited."""

import subprocess

import numpy as np
import pytest

from derive.reader.verify import verify_text
from numeric.testing import exact_fit, make_dataset
from tests.derive.standalone import mutants
from tests.derive.standalone.drivers import fit_in_passes, need
from tests.derive.standalone.engines import digits, text

MEMBERS = " ".join(
    f"this.{name} = 0.0;" for name in ["n", "sumX", "sumY", "sumXx", "sXx", "sXy", "meanX", "meanY"]
)


@pytest.mark.parametrize(
    "options, data, least",
    [
        ({"form": "covariance"}, {"offset": 1e6}, 13),
        ({"form": "covariance", "dtype": "float32"}, {"offset": 10}, 5),
        ({"form": "gram-schmidt", "predictors": 2}, {"condition": 1e7, "residual": 0}, 7),
        ({"form": "gram-schmidt", "predictors": 3, "intercept": False}, {}, 13),
    ],
    ids=str,
)
def test_it_verifies_fits_and_declines(options, data, least):
    source = text("js", **options)
    assert verify_text(source, "js")
    x, y = make_dataset(40, options.get("predictors", 1), dtype=options.get("dtype", "float64"), **data)
    exact = exact_fit(x, y, intercept=options.get("intercept", True))
    fit, *declined = fit_in_passes(source, (x, y), (x[:1], y[:1]), (0 * x + 0.1, y), (x, y * np.inf))
    assert digits(np.array(fit[:-1]), exact.params) >= least
    assert fit[-1] == pytest.approx(exact.predict(x)[0], rel=1e-4)
    assert declined == [None] * 3


@pytest.mark.parametrize("form", ["covariance", "gram-schmidt"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_long_constant_column_is_declined(form, dtype):
    source = text("js", form, dtype=dtype)
    rows, x = (30_000, "Math.fround(0.37)") if dtype == "float32" else (10**6, "0.3")
    source += f"const x = Array({rows}).fill({x}); console.log(fit(x, x.map((_, i) => i % 7)))"
    assert subprocess.check_output([need("node"), "--input-type=module"], input=source, text=True) == "null\n"


def test_a_tolerance_may_have_every_digit():
    assert verify_text(text("js", "covariance", tolerance=1e-11 / 3), "js")


def test_float32_refuses_what_it_would_round():
    calls = "[[0.1, 1], [1, 2]], [[1, 2], [1]]"
    script = f"for (const [x, y] of [{calls}]) try {{ fit(x, y) }} catch (e) {{ console.log(e.message) }}"
    source = text("js", "covariance", dtype="float32") + script
    said = subprocess.check_output([need("node"), "--input-type=module"], input=source, text=True)
    expected = ["0.1 is no float32", "of length 2"]
    assert all(words in line for words, line in zip(expected, said.splitlines(), strict=True))


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("PASSES = 2", "PASSES = 1", "pivot"),
        ("PARAMS = 2", "PARAMS = 3", "other numbers"),
        ("this.sXx += dx * dx", "this.sXx = dx * dx", "adds to sums"),
        ("this.sumY += y", "this.sumY += y + this.n - this.n", "adds to sums"),
        ("this.sXy += dx * dy", "this.sXy += dx * dy * x / x", "row"),
        ("this.sXy += dx * dy", "this.sXy += dx * dy + 0.0 * (x / this.meanY)", "no proof"),
        ("if (pass === 1)", "if (x > 0.0)", "a branch on the data"),
        ("let i = 0; i < y.length", "let i = 1; i < y.length", "must define `fit`"),
        ("1e-11", "1e-16", "tolerance"),
        ("1.0 + 0.00004", "1.0 - 0.00004", "must be `pivot > tolerance"),
        ("--target js", "--target js --tolerance 1e-12", "tolerance that the header names"),
        ("code covariance", "code normal", "must define"),
        ("PASSES = 2", "PASSES = 2 && 2", "outcome of a test"),  # it is 2, where C would have 1
        ("return state.solve()", "return /*\n*/ state.solve()", "line break"),
        ("class State {", "const LAST = new Model(); class State {", "state between calls"),
        ("check(y);", "check(y, 1, 1);", "throws an error on good data"),
        ("    endPass(pass) {", f"}} class Twin {{ constructor() {{ {MEMBERS} }} endPass(pass) {{", "type"),
    ],
)
def test_edits_that_are_refused(old, new, reason):
    source = text("js", "covariance")
    assert old in source
    verdict = verify_text(source.replace(old, new), "js")
    assert not verdict and (verdict.counterexample or reason in verdict.reason)


@pytest.mark.parametrize(
    "old, new",
    [
        ("f32(f32(grownXy - this.sXy) - correctedXy)", "f32(f32(grownXy - this.sXy) + correctedXy)"),
        ("f32(f32(dx * dy) - this.sXyExcess)", "f32(f32(dx * dy) - this.sXxExcess)"),
        ("this.meanX = f32(", "this.sXyExcess = 1.0; this.meanX = f32("),
        ("this.sXy = grownXy;", ""),
    ],
)
def test_an_excess_must_be_that_of_its_own_sum_and_start_at_zero(old, new):
    source = text("js", "covariance", dtype="float32")
    assert old in source
    assert not verify_text(source.replace(old, new), "js")


def test_no_mutant_that_behaves_otherwise_verifies():
    counts = mutants.tally("js-passes", sample=25)
    assert counts["refuted"]
