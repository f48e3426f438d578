from types import SimpleNamespace

import pytest

from numeric.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run `numeric` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
