import textwrap

import pytest

from derive.reader.check import check


@pytest.fixture
def checked(tmp_path):
    """Checks `fit`, or another name, in a file with this text."""

    def run(text, returns="slope", head="import numpy as np\n", name="fit", **options):
        path = tmp_path / "model.py"
        path.write_text(head + textwrap.dedent(text), encoding="utf-8")
        return check(f"{path}:{name}", returns, **options)

    return run
