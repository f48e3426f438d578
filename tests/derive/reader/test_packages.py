"""What the other files of a package do to the checked code while they are imported."""

import pytest

from derive.reader.check import check
from derive.reader.python import meddling

FILES = {
    "h.py": """
k, OPTIONS = 1, {"k": 1}
class C:
    k = 1
def configure(value):
    global k
    k = value
def factor(times=1):
    return k * OPTIONS["k"] * C.k * times
""",
    "tools.py": """
from .h import OPTIONS as SETTINGS
def patch(subject):
    subject.k = 2
def at_once(function):
    function()
class Patcher:
    def __init__(self):
        SETTINGS["k"] = 2
""",
    "model.py": """
import numpy as np
from .h import factor, k as copied
OWN = 1
def fit(x, y):
    return np.polyfit(x, y, abs(1))[0] * factor() * copied * OWN
""",
}


@pytest.fixture
def in_package(tmp_path):
    def run(start, **others):
        (package := tmp_path / "pkg").mkdir()
        for name, text in (
            FILES | {f"{k}.py": v for k, v in others.items()} | {"__init__.py": start}
        ).items():
            (package / name).write_text(text)
        return check(f"{package}/model.py:fit", "slope", inputs="numpy,float64,contiguous")

    return run


MEDDLING = [
    "from . import h; h.k = 2",
    "from . import h as g; g.k += 1",
    "import pkg.h; pkg.h.k = 2",
    "import pkg.h; pkg.h.configure(2)",
    "from . import model; model.OWN = 2",
    "from . import model; model.fit = lambda x, y: 0",
    "from . import model; model.abs = lambda a: 2",
    "from .h import *; OPTIONS['k'] = 2",
    "from .h import C as D; D.k = 2",
    "from .h import factor; factor.__defaults__ = (2,)",
    "from .model import fit; fit.__globals__['OWN'] = 2",
    "from . import h; setattr(h, 'k', 2)",
    "from . import h; vars(h).update(k=2)",
    "from . import h, tools; tools.patch(h)",
    "from . import h, tools; tools.patch(h.C)",
    "from .h import C\nfor name in 'k': setattr(C, name, 2)",
    "from .tools import SETTINGS; SETTINGS['k'] = 2",
    "from .tools import Patcher; Patcher()",
    "from . import h, tools\n@tools.at_once\ndef _(): h.k = 2",
    "def start():\n    from . import h\n    h.k = 2\nstart()",
    "from .h import OPTIONS\ntry: import absent\nexcept ImportError: OPTIONS['k'] = 2",
    "import importlib; importlib.import_module('.h', __name__).k = 2",
    "from importlib import import_module\nfor n in 'h': m = import_module('.' + n, __name__); m.k = 2",
    "import sys; from . import h; sys.modules['pkg.h'].k = 2",
    "import sys, types; sys.modules['pkg.h'] = types.SimpleNamespace(k=2, factor=lambda: 1)",
    "import numpy; setattr(numpy, 'polyfit', lambda *a: [0])",
    "import numpy\nfor library in [numpy]: library.polyfit = lambda *a: [0]",
    "import numpy, builtins; builtins.abs = lambda a: 2",
]


@pytest.mark.parametrize("start", MEDDLING)
def test_what_a_package_changes_is_not_relied_on(in_package, start):
    verdict = in_package(start)
    assert verdict.status == "unsupported" and ".py" in verdict.reason


@pytest.mark.parametrize("start", ["from . import other", "__import__('pkg.other')"])
def test_nor_is_what_its_other_files_change(in_package, start):
    assert in_package(start, other=MEDDLING[0]).status == "unsupported"


@pytest.mark.parametrize(
    "lines",
    [
        "import pkg.h; pkg.h.configure(2)",
        "import sys; sys.modules[__name__].OWN = 2",
        "import sys; sys.modules['pkg.h'].configure(2)",
        "from . import h\ndef start(): h.k = 2\nif np.__version__: start()",
    ],
)
def test_nor_is_what_the_file_changes_out_of_sight(in_package, lines):
    assert in_package("", model=FILES["model.py"] + lines).status == "unsupported"


def test_nor_is_anything_once_a_mock_may_have_replaced_it(in_package):
    verdict = in_package("from unittest.mock import patch\npatch('numpy.var').start()")
    assert verdict.status == "unsupported" and "mock.patch" in verdict.reason


def test_an_ordinary_package_changes_nothing(in_package):
    start = """
import logging, os, sys, warnings
from importlib.metadata import version
import pandas as pd, requests, torch
from . import h, tools
from .model import fit
__version__ = version(__name__)
logging.getLogger(__name__).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore")
os.environ["THREADS"] = "1"
pd.options.mode.chained_assignment = None
torch.backends.cudnn.benchmark = True
fit.__module__ = __name__
Path = str | None
def reset():
    h.k = 2
if __name__ == "__main__":
    reset()
"""
    verdict = in_package(start)
    assert verdict and not verdict.extra_conditions


def test_files_past_the_limit_are_named(in_package, monkeypatch):
    monkeypatch.setattr(meddling, "MAX_BYTES", 1000)
    verdict = in_package("from . import other", other="#" * 1000)
    assert verdict and "other.py" in verdict.extra_conditions[0]
