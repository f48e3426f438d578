"""Files that an earlier release wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from numeric import Accumulator
from numeric.streams import storage

RELEASED = Path(__file__).parents[2] / "released"
PARAMS = json.loads((RELEASED / "params.json").read_text())


@pytest.mark.parametrize("name", PARAMS)
def test_a_file_of_version_1_opens_and_saves_again(name, tmp_path):
    Accumulator.load(RELEASED / name).save(tmp_path / name)
    for path in (RELEASED / name, tmp_path / name):
        np.testing.assert_array_equal(Accumulator.load(path).fit().params, np.array(PARAMS[name], float))


def test_times_of_version_1_take_the_kind_of_the_next_chunk(monkeypatch, tmp_path):
    days = pd.date_range("2024-01-01", periods=3)
    with monkeypatch.context() as patch:  # version 1 called every time and duration "time"
        patch.setattr(storage, "VERSION", b"1")
        patch.setattr("numeric.streams.totals._dtype", lambda format: "time" if format.ticks else "int64")
        Accumulator().update(days, [1, 2, 3]).save(tmp_path / "old.acc")
    total = Accumulator.load(tmp_path / "old.acc")
    assert total.fit().predict(days[2]) == total.fit().predict(days[2].tz_localize("UTC")) == 3
    with pytest.raises(TypeError, match="holds numbers"):
        total.update([5], [5])
    total.update(days.tz_localize("UTC"), [1, 2, 3]).save(tmp_path / "new.acc")
    with pytest.raises(TypeError, match="made with times with a zone"):
        Accumulator.load(tmp_path / "new.acc").fit().predict(days)
