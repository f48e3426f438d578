"""The promises of `fit`, and each rung of its ladder alone, against exact arithmetic.

`make fuzz` is the long run.
"""

from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import numeric
from numeric.backends.cpu.exact.batches import solve_rows_in_integers
from numeric.backends.cpu.table import Table
from numeric.core.layout import REFINE
from numeric.core.model import Model
from numeric.inputs.data import prepare
from numeric.ladder.climb import Source
from numeric.ladder.rows import Rows
from numeric.ladder.uncompiled import UncompiledRows
from numeric.ladder.wide import WideRows
from numeric.results.estimate import Estimate
from numeric.solve.exact.reference import solve_rationally
from numeric.solve.long.solver import solve_in_long_numbers
from numeric.testing import awkward_datasets, datasets, make_dataset, powers_of_ten, weights
from tests.numeric.agreement import assert_exact

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")

DTYPES = st.sampled_from(["float64", "float64", "float32", "float16", "int64"])
ANY_DATA = datasets(dtype=DTYPES) | awkward_datasets()


@st.composite
def problems(draw, data=ANY_DATA, plain=False):
    x, y = draw(data)
    options = {"intercept": draw(st.sampled_from([True, True, False]))}
    if not draw(st.integers(0, 2)):
        options["weights"] = draw(weights(len(y)))
        assume(options["weights"].any())
    if not plain and x.shape[1] == 1:
        options["degree"] = draw(st.sampled_from([1, 1, 2, 3, 6]))
    if not plain and draw(st.integers(0, 4)) == 4:
        options["ridge"] = draw(powers_of_ten(-12, 6))
    return x, y, options


@given(problems(), st.booleans())
def test_fit_is_exact(problem, statistics):
    x, y, options = problem
    assert_exact(numeric.fit(x, y, statistics=statistics, **options), x, y, statistics=statistics, **options)


@given(problems(), st.randoms(use_true_random=False))
def test_order_of_rows_does_not_matter(problem, random):
    x, y, options = problem
    order = random.sample(range(len(y)), len(y))
    shuffled = {name: value[order] if name == "weights" else value for name, value in options.items()}
    expected = numeric.fit(x, y, **options).params
    assert numeric.fit(x[order], y[order], **shuffled).params.tobytes() == expected.tobytes()


@given(problems(datasets(rows=st.integers(500, 1600), predictors=st.integers(1, 3), dtype=DTYPES)))
def test_several_blocks_of_rows(problem):
    x, y, options = problem
    assert_exact(numeric.fit(x, y, **options), x, y, **options)


@given(problems())
def test_predictions_belong_to_the_unrounded_solution(problem):
    x, y, options = problem
    options.pop("weights", None)  # a row of tiny weight may lie anywhere
    fit = numeric.fit(x, y, **options)
    exact = assert_exact(fit, x, y, **options)
    scale = float(np.abs(y.astype(float)).max())
    np.testing.assert_allclose(fit.predict(x), exact.predict(x), rtol=1e-13, atol=1e-13 * scale)
    np.testing.assert_allclose(fit.residuals(x, y), exact.residuals(x, y), rtol=1e-13, atol=1e-13 * scale)


@given(st.data(), st.integers(1, 3), st.integers(1, 9))
def test_batches_are_exact(data, predictors, rows):
    members = data.draw(
        st.lists(awkward_datasets(rows=rows, predictors=predictors, dtype="float64"), min_size=1, max_size=3)
    )
    x, y = (np.tile(np.stack(parts), (70, *[1] * parts[0].ndim)) for parts in zip(*members, strict=True))
    fit = numeric.fit(x, y)
    for index, member in enumerate(members):
        assert_exact(fit, *member, member=index - len(members))


@given(problems(datasets(rows=st.sampled_from([7, 64, 128, 129]), dtype=DTYPES)), st.booleans())
def test_members_side_by_side_with_any_options(problem, drop):
    x, y, options = problem
    ys = np.stack([np.roll(y, shift) for shift in range(67)]).astype(float)
    if drop:
        ys[::2, 3], options["missing"] = np.nan, "drop"
    fit = numeric.fit(np.stack([x] * 67), ys, **options)
    for member in (0, 33, 66):
        assert_exact(fit, x, ys[member], member, **options)


def first_pass(source):
    source.first_pass()


def refinement(source):
    """Forced, also where the first pass was enough."""
    with mock.patch("numeric.ladder.rows.WIDE", 0):  # so that it keeps evidence
        source.first_pass()
    source._pass_again(np.array([0]), refining=True)


def integers(source):
    Source.first_pass(source)
    solve_rows_in_integers(source.table, source.members, source.results)


def aliases(source):
    refinement(source)
    source.confirm_suspects()


def lapack(source):
    source.first_pass()


def lapack_refinement(source):
    """Forced, also where the first pass was enough."""
    source.first_pass()
    if source.factor:
        source.records().status[:] = REFINE
        source.second_pass()


def rationals(source):
    source.results, _ = solve_rationally(source.exact_moments(0), source.model, source.table.tolerances)


def long_numbers(source):
    found = solve_in_long_numbers(source.exact_moments(0), source.model, source.table.tolerances)
    source.results = np.full(source.size, np.nan) if found is None else found[0]


def uncompiled(source):
    moments = UncompiledRows(source.table).exact_moments(0)
    assert moments == source.exact_moments(0)
    source.results, _ = solve_rationally(moments, source.model, source.table.tolerances)


def decides(rung, x, y, options):
    """Run one rung alone. If it claims to have decided, it must be right."""
    model = Model(**{name: value for name, value in options.items() if name != "weights"})
    table = Table(prepare(x, y, options.get("weights")), model)
    with mock.patch("numeric.ladder.wide.PAIR_SLOTS", 0):  # no other solver may step in
        rung(source := (WideRows if rung in (lapack, lapack_refinement) else Rows)(table, table.members()))
    if len(source.undecided()):
        return False
    assert_exact(numeric.Fit(Estimate(source.solution(()), model, source.design)), x, y, **options)
    return True


@pytest.mark.parametrize(
    "rung",
    [
        first_pass,
        refinement,
        aliases,
        integers,
        lapack,
        lapack_refinement,
        long_numbers,
        rationals,
        uncompiled,
    ],
)
@given(data=st.data())
def test_each_rung_alone_is_right_or_undecided(rung, data):
    x, y, options = data.draw(problems(plain=rung in (refinement, aliases)))
    if rung in (lapack, lapack_refinement, long_numbers):
        options.pop("degree", None)
    decided = decides(rung, x, y, options)
    assert decided or rung is not rationals


def ordinary(kind):
    x, y = make_dataset(300, 3, seed=1)
    if kind == "timestamps":
        x[:, 0] = 1.76e9 + 60 * np.arange(300)
    elif kind == "standardised":
        x, y = (x - x.mean(0)) / x.std(0), (y - y.mean()) / y.std()
    elif kind == "aliased":
        x[:, 2] = 0.3 * x[:, 0] + 0.7 * x[:, 1]
    elif kind == "tie":
        x, y = np.array([[0.0], [1.0], [1.0]]), np.array([0.0, 1.0, 1.0 + 2.0**-52])
    responses = {"constant": np.full(len(x), 0.7), "double": 2 * x[:, 0], "perfect": 0.1 + x.sum(1) * 0.3}
    return x, responses.get(kind, y)


@pytest.mark.parametrize(
    ("rung", "kinds"),
    [
        (first_pass, ["gaussian", "timestamps", "standardised", "constant"]),
        (refinement, ["double", "perfect"]),
        (lapack, ["gaussian", "timestamps", "standardised", "constant", "aliased"]),
        (lapack_refinement, ["gaussian", "timestamps", "double", "perfect"]),
        (aliases, ["aliased"]),
        (long_numbers, ["gaussian", "timestamps", "standardised", "double", "perfect", "aliased", "tie"]),
        (integers, ["gaussian", "timestamps", "constant", "double", "perfect", "aliased", "tie"]),
    ],
)
def test_each_rung_decides_what_it_is_for(rung, kinds):
    for kind in kinds:
        assert decides(rung, *ordinary(kind), {}), kind


def test_first_pass_leaves_open_what_no_interval_can_decide():
    for kind in ("double", "aliased", "tie"):
        assert not decides(first_pass, *ordinary(kind), {}), kind
