import functools
import hashlib
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import numeric
from numeric import Accumulator
from numeric.testing import awkward_datasets, datasets, exact_fit, make_dataset, weights

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")
X, Y = make_dataset(30, 2)

# Written by version 1 of the format, for x = (0, 1, 2) and y = (1, 2.5, 5). Every release must read it.
VERSION_1 = (
    b'{"model": {"intercept": true, "degree": 1, "ridge": 0.0, "missing": "raise", "statistics": true}, '
    b'"totals": {"batch": [], "columns": ["day"], "responses": null, "dtypes": [["int64"], ["float64"]], '
    b'"members": [{"n": 3, "products": [["3/1"], ["3/1", "5/1"], ["11/2", "19/2", "81/4"]]}]}}\n'
)


def signed(body, version=b"1"):
    return b"provenfit-accumulator %s %s\n%s" % (version, hashlib.sha256(body).hexdigest().encode(), body)


def assert_same(accumulator, expected):
    np.testing.assert_array_equal(accumulator.fit().params, expected.params)


@given(awkward_datasets() | datasets(), st.data())
def test_any_chunking_and_any_order_of_merging_equals_fit(dataset, data):
    x, y = dataset
    w = data.draw(weights(len(y)).filter(np.any))
    options = {"intercept": data.draw(st.booleans()), "ridge": data.draw(st.sampled_from([0.0, 0.5]))}
    options["degree"] = data.draw(st.integers(1, 3)) if x.shape[1] == 1 else 1
    cuts = sorted(data.draw(st.lists(st.integers(0, len(y)), max_size=4)))
    parts = [
        Accumulator(**options).update(x[rows], y[rows], w[rows]) for rows in np.split(np.arange(len(y)), cuts)
    ]
    while len(parts) > 1:
        first, second, *parts = data.draw(st.permutations(parts))
        parts.append(first.merge(second))
    exact, fit = exact_fit(x, y, weights=w, **options), parts[0].fit()
    assert_same(parts[0], exact)
    assert_same(parts[0], numeric.fit(x, y, weights=w, **options))
    assert parts[0].n == fit.n == exact.n
    np.testing.assert_allclose(fit.stderr, exact.stderr, 1e-10, 1e-310)


@pytest.mark.parametrize("seed", range(4))
def test_long_chunks_of_mixed_magnitudes_are_summed_exactly(seed):
    random = np.random.default_rng(seed)
    x = np.ldexp(random.standard_normal(1500), random.integers(0, 1 + 15 * seed, 1500))
    y = np.where(np.arange(1500) < 600, np.rint(x), x + 1)
    assert_same(Accumulator().update(x, y), exact_fit(x, y))


@pytest.mark.parametrize(
    ("first", "second"),
    [("float32", "float32"), ("float32", "float64"), ("float32", "int16"), ("int64", "float32")],
)
def test_mixed_dtypes_follow_the_aliasing_rule_of_their_concatenation(first, second):
    x = np.array([2**24, 2**24 + 2, 2**24 + 4]).astype(first), np.array([0]).astype(second)
    w = [1, 1, 1], [0]
    accumulator = Accumulator().update(x[0], [1, 2, 4], w[0]).update(x[1], [0], w[1])
    assert_same(accumulator, exact_fit(np.concatenate(x), [1, 2, 4, 0], weights=np.concatenate(w)))
    assert accumulator.fit().rank == (1 if np.result_type(first, second) == "float32" else 2)


def test_times_may_change_their_unit_but_not_become_numbers():
    days, fine = np.array([0, 3, 4], "M8[D]"), np.array([10**18 + 1, 10**18 + 7], "M8[ns]")
    accumulator = Accumulator().update(days, Y[:3]).update(fine, Y[3:5])
    with pytest.raises(TypeError, match="holds numbers, but the fit was made with times"):
        accumulator.update([1.0], [2.0])
    assert_same(accumulator, exact_fit(np.concatenate([days, fine]), Y[:5]))


def test_frames_are_matched_by_name():
    x, y = pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame({"u": Y, "v": Y**2})
    accumulator = Accumulator().update(x[:9], y[:9]).update(x[9:][["b", "a"]], y[9:][["v", "u"]])
    assert_same(accumulator, numeric.fit(x, y))
    assert accumulator.fit().names == ["intercept", "a", "b"] and accumulator.n.tolist() == [30, 30]
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        accumulator.update(x.rename(columns={"a": "c"}), y)


def test_empty_chunks_count_for_nothing():
    accumulator = Accumulator().update([], [])
    with pytest.raises(ValueError, match="no rows"):
        accumulator.fit()
    assert_same(accumulator.update(X, Y).update([], []).merge(Accumulator()), exact_fit(X, Y))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, np.where(np.arange(30) == 29, np.nan, Y), "row 29"),
        (X[:, :1], Y, "2 predictors"),
        (X, np.stack([Y, Y]), "batch"),
        (X, torch.tensor(Y, requires_grad=True), "gradient"),
    ],
)
def test_a_rejected_update_changes_nothing(x, y, message):
    accumulator = Accumulator().update(X, Y)
    before = pickle.dumps(accumulator)
    with pytest.raises(ValueError, match=message):
        accumulator.update(x, y)
    assert pickle.dumps(accumulator) == before


@pytest.mark.parametrize(
    "options", [{"intercept": False}, {"degree": 2}, {"ridge": 1.0}, {"missing": "drop"}]
)
def test_merge_refuses_another_model(options):
    with pytest.raises(ValueError, match=f"models differ: {next(iter(options))}"):
        Accumulator().merge(Accumulator(**options))


def test_a_sum_changes_neither_term():
    left, right = Accumulator().update(X[:9], Y[:9]), Accumulator().update(X[9:], Y[9:])
    assert ((left + right).n, left.n, right.n) == (30, 9, 21)


def test_updates_from_several_threads_all_count():
    accumulator = Accumulator()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(accumulator.update, [*X[:, None]] * 10, [*Y[:, None]] * 10))
    assert accumulator.n == 300
    assert_same(accumulator, exact_fit(X, Y))


def test_its_size_does_not_grow_with_the_rows():
    accumulator = Accumulator().update(X, Y)
    grown = functools.reduce(lambda own, _: own + own, range(30), accumulator)
    assert grown.n == 30 * 2**30 and len(pickle.dumps(grown)) < len(pickle.dumps(accumulator)) + 200


def test_tensors_give_tensors_also_after_pickling():
    accumulator = pickle.loads(pickle.dumps(Accumulator().update(torch.tensor(X), torch.tensor(Y))))
    assert torch.equal(accumulator.fit().params, torch.tensor(exact_fit(X, Y).params))


def test_a_saved_file_resumes(tmp_path):
    x = np.array([5e-324, 1e300, 3.0, -2.0, 7.5])  # its powers have more digits than Python will print
    Accumulator(degree=4).update(x[:3], Y[:3]).save(tmp_path / "sums")
    assert_same(Accumulator.load(tmp_path / "sums").update(x[3:], Y[3:5]), exact_fit(x, Y[:5], degree=4))
    assert [path.name for path in tmp_path.iterdir()] == ["sums"]


def test_version_1_stays_readable(tmp_path):
    (tmp_path / "old").write_bytes(signed(VERSION_1))
    fit = Accumulator.load(tmp_path / "old").fit()
    assert (fit.names, fit.params.tolist()) == (["intercept", "day"], [5 / 6, 2.0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a saved Accumulator"),
        (pickle.dumps([1]), "not a saved Accumulator"),
        (signed(VERSION_1)[:-20], "damaged"),
        (signed(VERSION_1)[:21], "damaged"),
        (signed(VERSION_1).replace(b"11/2", b"13/2"), "damaged"),
        (signed(VERSION_1.replace(b', "5/1"', b"")), "damaged"),
        (signed(VERSION_1.replace(b"11/2", b"11/0")), "damaged"),
        (signed(VERSION_1, b"3"), "Upgrade"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_refused(tmp_path, content, message):
    (tmp_path / "sums").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        Accumulator.load(tmp_path / "sums")


def test_a_chunk_that_threads_share_equals_fit():
    x, y = make_dataset(200_000)
    x[150_000:] *= 2.0**-40  # so that their grids differ
    assert_same(Accumulator().update(x, y), numeric.fit(x, y))
