from types import SimpleNamespace

import pytest

from numeric.commands.fit_report import notes
from numeric.inputs.files.formats import open_source
from numeric.inputs.files.source import Request
from numeric.inputs.files.table import GROUP, Table


@pytest.fixture
def read(tmp_path):
    """Read text, bytes or a path as `numeric fit` does, and give the columns as lists."""

    def read(content, y="y", x=(), *, drop=False, by=None, weights=None, name="data.csv", **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        request = Request(y, tuple(x), weights, by, "drop" if drop else "raise", **options)
        with open_source(str(path), request) as source:
            table = Table(source, request)
            ((rows, _),) = table.batches(10**9, lambda share: None)
        frame = rows.rename({GROUP: by}) if by else rows
        columns = frame.to_dict(as_series=False)
        return SimpleNamespace(columns=columns, frame=frame, table=table, notes=notes(table))

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("numeric.inputs.files.text.BLOCK_CHARACTERS", 40)
