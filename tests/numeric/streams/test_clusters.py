import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import numeric
from numeric.testing import awkward_datasets, exact_fit, make_dataset

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")
X, Y = make_dataset(200, 2, offset=1e9)
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y, "w": np.arange(200) % 3})


@settings(max_examples=20)
@given(awkward_datasets(), st.integers(1, 9), st.integers(1, 9))
def test_any_partitioning_equals_fit(dataset, x_rows, y_rows):
    x, y = dataset
    fit = numeric.fit(da.from_array(x, (x_rows, 1)), da.from_array(y, y_rows))
    np.testing.assert_array_equal(fit.params, numeric.fit(x, y).params)


@pytest.mark.parametrize(
    "arguments",
    [
        lambda frame: (frame[["a", "b"]], frame["y"], frame["w"]),
        lambda frame: (frame[["a", "b"]].values, frame[["y"]].values, frame["w"].values),
        lambda frame: (frame[["a", "b"]], dd.from_pandas(FRAME["y"], chunksize=49), FRAME["w"].tolist()),
        lambda frame: (
            frame[["a", "b"]],
            dd.from_pandas(FRAME["y"], chunksize=49),
            dd.from_pandas(FRAME["w"], 5),
        ),
        lambda frame: (lambda own: (own[["a", "b"]], own["y"], own["w"]))(frame[frame["w"] > 0].shuffle("w")),
    ],
    ids=["columns", "unknown chunks", "in memory", "uneven", "shuffled"],
)
def test_frames(arguments):
    x, y, weights = arguments(dd.from_pandas(FRAME, npartitions=5))
    np.testing.assert_array_equal(
        numeric.fit(x, y, weights=weights).params, exact_fit(X, Y, weights=FRAME["w"]).params
    )


REORDERINGS = {
    "shuffle": lambda frame: frame.shuffle("w"),
    "sort": lambda frame: frame.sort_values("w"),
    "index": lambda frame: frame.assign(key=frame["w"]).set_index("key"),
    "merge": lambda frame: frame.merge(dd.from_pandas(pd.DataFrame({"w": range(3), "z": 0}), 3), on="w"),
    "broadcast": lambda frame: frame.merge(dd.from_pandas(pd.DataFrame({"w": range(3)}), 2), broadcast=True),
}


def assert_paired_or_refused(moved):
    expected, together = exact_fit(X, Y).params, moved[["a", "b", "y"]].values
    np.testing.assert_array_equal(numeric.fit(moved[["a", "b"]], moved["y"]).params, expected)
    np.testing.assert_array_equal(numeric.fit(together[:, :2], together[:, 2]).params, expected)
    for x, y in [
        (moved[["a", "b"]].values, moved["y"].values),
        (moved[["a"]].to_dask_array(lengths=True) + 1, moved["y"].to_dask_array(lengths=True)),
        (moved[["a", "b"]], Y),
    ]:
        with pytest.raises(ValueError, match="columns of one Dask frame"):
            numeric.fit(x, y)
    with pytest.raises(ValueError, match="no fixed order"):
        numeric.fit(X, Y).residuals(moved[["a", "b"]].values, moved["y"].values)


@pytest.mark.parametrize("method", ["disk", "tasks"])
@pytest.mark.parametrize("name", REORDERINGS)
def test_reordered_rows_are_paired_or_refused(name, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        assert_paired_or_refused(REORDERINGS[name](dd.from_pandas(FRAME, npartitions=5)))


def test_arrays_may_be_reordered_alike():
    order = np.random.default_rng(0).permutation(200)
    fit = numeric.fit(da.from_array(X, 50)[order], da.from_array(Y, 30)[order])
    np.testing.assert_array_equal(fit.params, exact_fit(X, Y).params)
    np.testing.assert_array_equal(fit.predict(da.from_array(X, 50)), fit.predict(X))


def test_a_batch_of_responses():
    y = np.stack([Y, Y**2])
    np.testing.assert_array_equal(numeric.fit(X, da.from_array(y, (1, 30))).params, numeric.fit(X, y).params)


def test_errors_name_their_place():
    spoilt = FRAME.assign(y=FRAME["y"].where(FRAME.index != 123))
    with pytest.raises(ValueError, match=r"y is missing .* at row 123"):
        numeric.fit(X, da.from_array(spoilt["y"].to_numpy(), 50))
    frame = dd.from_pandas(spoilt, chunksize=50)
    with pytest.raises(ValueError, match=r"In partition 2: y is missing .* at row 23"):
        numeric.fit(frame["a"], frame["y"])
    with pytest.raises(ValueError, match="x has 200 rows, but y has 199"):
        numeric.fit(da.from_array(X, 50), Y[1:])


def test_a_cluster_that_loses_a_worker_gives_the_same_bits(tmp_path):
    def die_once(block, block_id=None):
        if block_id == (13,) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    expected = numeric.Accumulator().update(X, Y).fit()  # also compiles what the workers will load
    y = da.from_array(Y, 10).map_blocks(die_once, meta=Y[:0])
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster,
        Client(cluster),
    ):
        fit = numeric.fit(da.from_array(X, 10), y)
        for name in ("sort", "merge"):  # a cluster shuffles in a way of its own
            assert_paired_or_refused(REORDERINGS[name](dd.from_pandas(FRAME, npartitions=5)))
    assert (tmp_path / "died").exists() and fit.n == 200
    np.testing.assert_array_equal(fit.params, exact_fit(X, Y).params)
    np.testing.assert_array_equal(fit.stderr, expected.stderr)


def test_the_torch_distributed_example(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "streams.md").read_text()
    script = re.search(r'title="merge_ranks.py"\n(.*?)```', page, re.DOTALL)[1]
    shards = [make_dataset(1000, offset=1.7e9, seed=rank) for rank in range(2)]
    expected = numeric.fit(*map(np.concatenate, zip(*shards, strict=True)))
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", script, f"{(tmp_path / 'store').as_uri()}?rank={rank}&world_size=2"],
            env=os.environ | {"GLOO_SOCKET_IFNAME": loopback},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        printed = [process.communicate(timeout=180)[0] for process in ranks]
    finally:
        for process in ranks:
            process.kill()
    assert printed == [f"{expected.params.tolist()}\n"] * 2
