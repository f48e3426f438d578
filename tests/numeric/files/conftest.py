from types import SimpleNamespace

import polars as pl
import pytest

from numeric.files.formats import open_source
from numeric.files.source import ReadOptions
from numeric.files.table import Selection, Table


@pytest.fixture
def read(tmp_path):
    """Read text, bytes or a path as `numeric fit` does, and give the columns as lists."""

    def read(content, y="y", x=(), *, drop=False, by=None, weights=None, name="data.csv", **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        selection, options = Selection(y, tuple(x), weights, by), ReadOptions(**options)
        with open_source(str(path), selection.wanted, options) as source:
            table = Table(source, selection, options, drop)
            ((rows, _),) = table.batches(10**9, lambda share: None)
        frame = pl.DataFrame([*rows.x, rows.y, *([rows.groups] if by else [])])
        return SimpleNamespace(columns=frame.to_dict(as_series=False), frame=frame, table=table)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("numeric.files.text.BLOCK_CHARACTERS", 40)
