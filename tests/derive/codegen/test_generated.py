from pathlib import Path

import numeric.generated
from derive.codegen.generated import render_all


def test_the_generated_folder_is_current():
    folder = Path(numeric.generated.__file__).parent
    on_disk = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.py")}
    assert on_disk == render_all(), "run `python -m derive.codegen`"
