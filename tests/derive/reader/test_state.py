"""Results that an object holds, and state that a file's top level or Python itself changes out of sight."""

import pytest

from tests.derive.reader.running import function

LINE = "m, b = np.polyfit(x, y, 1)"
GETTER = "@property\n    def {}(self): return {}"


@pytest.mark.parametrize(
    ("member", "stores", "returns", "status"),
    [
        ("pass", "self.slope, self.intercept = b, m; return m, b", "slope,intercept", "refuted"),
        ("pass", "self.slope, self.intercept = m, b; return 0.5", "slope,intercept", "proved"),
        ("pass", "self.c, self.m = b, m", "slope,intercept", "proved"),
        ("pass", "self.w, self.b = m, b", "params", "proved"),
        ("slope = 0.0", "self.slop = m", "slope", "refuted"),
        ("def __init__(self, slope=0.0): self.slope = slope", "self.slop = m", "slope", "refuted"),
        ("def __init__(self, intercept=True): self.intercept = intercept", "self.t = m", "slope", "proved"),
        ("def __init__(self, alpha=0): self.alpha = alpha", "self.beta = b, m", "params", "proved"),
        ("def slope(self): return 2 * self._slope", "self._slope = m", "slope", "refuted"),
        (GETTER.format("gradient", "2 * self._slope"), "self._slope = m", "slope", "refuted"),
        (GETTER.format("coef_", "self.theta[0]"), "self.theta, self.bias = (m, b), b", "params", "proved"),
        ("def __del__(self): pass", "self.slope = m", "slope", "unsupported"),
    ],
)
def test_an_object_is_read_as_its_user_would_read_it(checked, member, stores, returns, status):
    text = f"class Line:\n    {member}\n    def fit(self, x, y):\n        {LINE}\n        {stores}\n"
    assert checked(text, returns, name="Line").status == status


def test_the_verdict_says_how_it_read_fields_without_telling_names(checked):
    verdict = checked(function(LINE, "return dict(u=m, v=b)"), "slope,intercept")
    assert verdict and "u as slope, v as intercept" in verdict.inputs


def test_a_frozen_dataclass_stores_nothing(checked):
    text = """
        from dataclasses import dataclass
        @dataclass(frozen=True)
        class Line:
            def fit(self, x, y):
                self.slope = np.polyfit(x, y, 1)[0]
    """
    assert "frozen" in checked(text, name="Line").reason


HELPER = """
FACTOR, OPTIONS = 1, {"k": 1}
def set_factor(k):
    global FACTOR
    FACTOR = k
def factor():
    return FACTOR * OPTIONS["k"]
"""


@pytest.mark.parametrize(
    ("definition", "change", "factor"),
    [
        ("from helper import *", "set_factor(len(os.sep) + 1)", "factor()"),
        ("from helper import *", "OPTIONS.update(k=len(os.sep) + 1)", "factor()"),
        ("from helper import *", "import other", "factor()"),
        ("T = ([1],)", "T[0].insert(0, len(os.sep) + 1)", "T[0][0]"),
        ("class C: k = [1]", "C.k.insert(0, len(os.sep) + 1)", "C.k[0]"),
        ("def g(k=[1]): return k", "g().insert(0, len(os.sep) + 1)", "g()[0]"),
    ],
)
def test_state_that_the_top_level_may_change_is_unknown(checked, tmp_path, definition, change, factor):
    (tmp_path / "helper.py").write_text(HELPER)
    (tmp_path / "other.py").write_text("from helper import OPTIONS\nOPTIONS['k'] = 2\n")
    text = function(LINE, f"return {factor} * m")
    assert checked(f"import os\n{definition}\n{text}")
    assert checked(f"import os\n{definition}\n{change}\n{text}").status == "unsupported"


@pytest.mark.parametrize(
    "lines",
    [
        ["try: assert False, [][1]", "except AssertionError: return m"],
        ["try: raise ValueError(a=1)", "except ValueError: return m"],
        ["try: raise ValueError from [][1]", "except ValueError: return m"],
        ["try: raise ValueError", "except ValueError as e: pass", "e", "return m"],
        ["return (lambda a: a)(a=0, **{'a': m})"],
        ["return (lambda a, /, **k: a)(a=m)"],
    ],
)
def test_code_that_python_would_stop_is_not_proved(checked, lines):
    assert checked(function(LINE, *lines)).status in ("undecided", "unsupported")


def test_equal_weights_are_not_degenerate(checked):
    lines = "if np.var(w) < 1e-12: return 0.0", "return np.polyfit(x, y, 1, w=np.sqrt(w))[0]"
    assert not checked(function(*lines, parameters="x, y, w"), weights="w")


@pytest.mark.parametrize(("step", "status"), [("a = a * 2", "proved"), ("a *= 2", "unsupported")])
def test_an_unread_call_may_run_the_function_that_it_is_given(checked, step, status):
    lines = f"def g(a): {step}; return 0", "p = np.apply_along_axis(g, 0, x)", LINE, "return m, p"
    assert checked(function(*lines), "slope,_").status == status


@pytest.mark.parametrize(
    "statement",
    [
        "raise RuntimeError('not ready')",
        "assert 1 > 2",
        "LIMIT = undefined + 1",
        "SHARE = 1 / 0",
        "import sys; sys.exit(1)",
        "import broken",
        "from broken import LIMIT",
        "import garbled",
        "from sound import LIMITS",
        "def other(x=[][0]): pass",
        *(
            pytest.param(own, marks=pytest.mark.skipif("sys.version_info >= (3, 14)"))
            for own in (
                "def other(x: List[float]): pass",
                "def other(x: np.ndarry): pass",
                "LIMIT: Final = 1",
                "class Result: values: List[float]",
            )
        ),
    ],
)
def test_a_file_that_raises_on_import_is_not_proved(checked, tmp_path, statement):
    (tmp_path / "broken.py").write_text("LIMIT = 1\nundefined\n")
    (tmp_path / "garbled.py").write_text("def (:\n")
    (tmp_path / "sound.py").write_text("LIMIT = 1\n")
    verdict = checked(f"{function(LINE, 'return m')}\n{statement}\n")
    assert verdict.status == "undecided" and "cannot be imported" in verdict.reason


@pytest.mark.parametrize(
    "head",
    [
        "from __future__ import annotations\ndef other(x: List[float]): pass",
        "import os\nHERE = os.path.dirname(__file__)",
        "def load():\n    global TEXT\n    TEXT = open('data').read()\nload()\nCOPY = TEXT",
        "class Named:\n    name = __qualname__",
        "def other(x: (lambda size: size)): pass",
        "if __name__ == '__main__':\n    raise SystemExit",
        "try:\n    undefined\nexcept NameError:\n    pass",
    ],
)
def test_a_top_level_that_only_seems_to_raise(checked, head):
    assert checked(function(LINE, "return m"), head=f"{head}\nimport numpy as np\n")


@pytest.mark.parametrize(
    "step",
    ["x = x.astype(np.float16)", "x = np.array(x, dtype='half')", "x = x + np.zeros(len(x), np.float16)"],
)
def test_half_precision_is_not_read_as_exact(checked, step):
    verdict = checked(function(step, LINE, "return m"), inputs="numpy")
    assert verdict.status == "unsupported" and "float16" in verdict.reason
    assert checked(function("return (x.half() * y).sum()"), inputs="torch").status == "unsupported"


@pytest.mark.parametrize(
    "package, head, start, status",
    [
        (".", "", "from .model import *", "proved"),
        (".", "", "try: import fast\nexcept ImportError: pass\n" * 6, "proved"),
        (".", "", "LIMIT = 1 / 0", "undecided"),
        (".", "", "def (", "undecided"),
        (".", "", "import numpy\nnumpy.mean = None", "unsupported"),
        ("tools", "import tools.sound\n", "raise ValueError", "undecided"),
        ("tools", "from tools.sound import LIMIT\n", "raise ValueError", "undecided"),
    ],
)
def test_the_packages_around_a_file_run_before_it(checked, tmp_path, package, head, start, status):
    (folder := tmp_path / package).mkdir(exist_ok=True)
    (folder / "__init__.py").write_text(start)
    (folder / "sound.py").write_text("LIMIT = 1")
    verdict = checked(function(LINE, "return m"), head=f"{head}import numpy as np\n")
    assert verdict.status == status and (verdict or "__init__.py" in verdict.reason)


def test_a_proof_states_that_the_file_must_import(checked):
    verdict = checked("import absent\nDATA = open('absent.csv').read()\n" + function(LINE, "return m"))
    assert verdict and "model.py can be imported" in verdict.conditions


@pytest.mark.parametrize(
    "lines",
    [
        ["t = x.copy(); rows = zip(t, y)", "t[np.argsort(y)[0]] = 0", "x = [a for a, _ in rows]"],
        ["t = x.copy(); held = (iter(t),)", "t[np.argsort(y)[0]] = 0", "x = list(held[0])"],
        ["t = [1, 1]", "for k in t: t[1 + 0 * np.argsort(y)[0]] = 2", "y = k * y"],
    ],
)
def test_an_unread_write_is_not_skipped_under_an_iterator(checked, lines):
    assert checked(function(*lines, LINE, "return m")).status == "unsupported"
