"""A verdict must hold under every reading that the source leaves open."""

import json

import pytest

from derive.reader.check import check
from tests.derive.reader.running import function

LINE = "m, b = np.polyfit(x, y, 1)"
PLAIN = "c = sum(x) / len(x); m = sum((a - c) * b for a, b in zip(x, y)) / sum((a - c) ** 2 for a in x)"
CENTRED = "d -= d.mean(); m = d @ y / (d @ d); return m, y.mean() - m * x.mean()"
NUMPY, PANDAS, TORCH = "import numpy as np\n", "import numpy as np, pandas as pd\n", "import torch\n"


@pytest.mark.parametrize(
    ("result", "returns", "status"),
    [
        ("dict(intercept=b, slope=m, r_squared=r2)", "slope,intercept,r2", "proved"),
        ("dict(intercept=m, slope=b, r_squared=r2)", "slope,intercept,r2", "refuted"),
        ("dict(intercept=b, slope=m, score=r2)", "slope,intercept,r2", "proved"),
        ("dict(intercept=m, slope=b)", "slope,_", "refuted"),
        ("dict(intercept=b, slope=m, n=0)", "slope,_", "proved"),
        ("dict(Intercept=m, k=b)", "slope,intercept", "refuted"),
        ("dict(fitted_intercept=m, k=b)", "slope,intercept", "undecided"),
        ("dict(slope=m, intercept=b)", "params", "proved"),
        ("dict(my_slope=b, my_intercept=m)", "params", "undecided"),
        ("dict(a=b, c=m, d=0)", "intercept,slope", "undecided"),
        ("dict(b=b, m=m)", "slope,intercept", "proved"),
        ("dict(b=m, m=b)", "slope,intercept", "undecided"),
        ("dict(w=m, b=b)", "params", "proved"),
        ("dict(alpha=m, beta=b)", "slope,intercept", "refuted"),
        ("dict(first=b, second=m)", "slope,_", "undecided"),
        ("dict(first=b, second=2 * m)", "slope,intercept", "refuted"),
        ("dict(beta=[b, m], intercept=b)", "params", "proved"),
        ("namedtuple('Fit', 'intercept slope')(m, b)", "slope,_", "refuted"),
    ],
)
def test_a_named_field_is_matched_by_name(checked, result, returns, status):
    text = function(LINE, "r2 = np.corrcoef(x, y)[0, 1] ** 2", f"return {result}")
    assert checked(text, returns, head=NUMPY + "from collections import namedtuple\n").status == status


def test_roles(checked):
    text = function("return np.cov(a, b)[0, 1] / np.var(b, ddof=ddof)", parameters="a, b, *, ddof=1")
    verdict = checked(text)
    assert verdict.status == "undecided" and "--x a or --x b" in verdict.reason
    assert checked(text, x="a").status == "refuted"
    verdict = checked(text, x="b")
    assert verdict and "b as x" in verdict.inputs and "with ddof=1" in verdict.inputs
    swapped = function("return np.polyfit(ydata, xdata, 1)[0]", parameters="ydata, xdata")
    assert checked(swapped).status == "refuted"
    wrapper = "def logged(f):\n    return lambda *args: f(*args)\n@logged\n"
    assert checked(wrapper + swapped).status == "refuted"
    with pytest.raises(ValueError, match="--x must name a parameter"):
        checked(text, x="c")


@pytest.mark.parametrize(
    ("head", "lines", "returns", "right", "wrong"),
    [
        (PANDAS, ["return np.cov(x, y)[0, 1] / x.var()"], "slope", "pandas", "numpy"),
        (NUMPY, ["return np.cov(x, y)[0, 1] / x.var()"], "slope", "pandas", "numpy"),
        (PANDAS, ["return np.mean((x - x.mean()) * y) / x.var()"], "slope", "numpy", "pandas"),
        (
            NUMPY,
            ["'Takes two Series.'", "return np.mean((x - x.mean()) * y) / np.negative(x).var()"],
            "slope",
            "numpy",
            "pandas",
        ),
        (TORCH, ["d, y = x.double(), y.double()", CENTRED], "slope,intercept", "float32", "float64"),
        (TORCH, ["d = x.contiguous()", CENTRED], "slope,intercept", "strided", "contiguous"),
        (NUMPY, ["d = np.float64(x)", CENTRED], "slope,intercept", "numpy,float32", "numpy,float64"),
        (
            NUMPY,
            ["d = np.asarray(x, np.float32)", CENTRED],
            "slope,intercept",
            "numpy,float64",
            "numpy,float32",
        ),
        (
            NUMPY,
            ["d = x.reshape(-1, 1) - x.mean()", "return (d * y).sum(0) / (d * d).sum(0)"],
            "slope",
            "column-y",
            "vector-y",
        ),
    ],
)
def test_an_open_type_or_shape_is_settled_by_the_option_named(checked, head, lines, returns, right, wrong):
    text = function(*lines)
    verdict = checked(text, returns, head=head)
    assert checked(text, returns, head=head, inputs=wrong).status == "refuted"
    assert verdict.status == "undecided" and "--inputs" in verdict.reason
    assert checked(text, returns, head=head, inputs=right)


def test_series(checked):
    of_series = {"parameters": "x: pd.Series, y: pd.Series"}
    biased = "return ((x - x.mean()) * y).mean() / x.var()"
    assert checked(function("x = x.iloc[: len(x)]", biased, **of_series), head=PANDAS).status == "refuted"
    assert checked(function("x = x.values", biased, **of_series), head=PANDAS)
    assert "no pandas Series" in checked(function(biased)).extra_conditions[0]
    may_raise = function("try: np.all(y, (0,))", "except ValueError: return 0.0", LINE, "return m")
    assert "no pandas Series" in checked(may_raise).extra_conditions[0]
    mixed = function(
        "return np.corrcoef(x, y)[0, 1] * y.std() / x.std()", parameters="x: pd.Series, y: np.ndarray"
    )
    assert checked(mixed, head=PANDAS).status == "refuted"
    for index, conditions in (("", 1), (", index=y.index", 0)):
        lines = [f"x = pd.Series(range(len(y)){index}, dtype=float)", "return x.cov(y) / x.var()"]
        verdict = checked(function(*lines, parameters="y: pd.Series"), head=PANDAS)
        assert verdict and len(verdict.extra_conditions) == conditions
    assert not checked(
        function("x = x.iloc[::-1].iloc[::-1]", "return x.cov(y) / x.var()", **of_series), head=PANDAS
    )


@pytest.mark.parametrize(
    "spoiler",
    [
        "', '.join(map(str, d))",
        "print(*d)",
        "0.5 in d",
        "any(a > 1e6 for a in d)",
        "t = other.show([d])",
        "list(zip(d, y))",
    ],
)
def test_a_generator_is_spent_by_whatever_reads_it(checked, spoiler):
    lines = ["c = sum(x) / len(x)", "d = (a - c for a in x)", spoiler]
    text = function(*lines, "return sum(a * b for a, b in zip(d, y)) / sum((a - c) ** 2 for a in x)")
    assert not checked(text, head="import other\n")
    assert checked(text.replace(spoiler, "print(d)"), head="")


@pytest.mark.parametrize(
    "lazy", ["(s[0] for _ in x)", "map(lambda _: s[0], x)", "(v for _, v in zip(y, (s[0] for _ in x)))"]
)
def test_a_generator_sees_what_its_consumer_changes(checked, lazy):
    lines = ["s = [0.0]", f"for v in {lazy}: s[0] += 1 + v", "x = x * (1 + s[0] - len(x))"]
    assert not checked(function("if len(x) > 500:", *(f"    {line}" for line in lines), LINE, "return m"))


def test_a_view_shows_later_writes(checked):
    lines = ["u = x.copy()", "d = np.broadcast_to(u, u.shape)", "u -= u.mean()", "return d @ y / (d @ d)"]
    assert checked(function(*lines)).status == "unsupported"


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("print(f'{m:.3f} {len(x):d}', '%5.2f' % m, '{} {b}'.format(m, b=b), 'a' + str(m))", "proved"),
        ("print('slope ' + m)", "refuted"),
        ("print(f'{m:d}')", "refuted"),
        ("print(f'{np.array(x):.3f}')", "refuted"),
        ("print('%f and %f' % m)", "refuted"),
        ("print('{} {}'.format(m))", "refuted"),
        ("print(', '.join([m, b]))", "refuted"),
        ("t = np.float(m)", "refuted"),
        ("t = np.array(x).median()", "refuted"),
        ("from math import nothing", "refuted"),
        ("import absent", "undecided"),
        ("t = np.log(x)", "undecided"),
        ("t = np.sum(x, dim=0)", "refuted"),
        ("t = 1 / (float(x[0]) - 12345)", "undecided"),
        ("t = (float(x[0]) - 12345) ** -1", "undecided"),
    ],
)
def test_what_an_except_returns_counts(checked, statement, status):
    text = function(LINE, "try:", f"    {statement}", "except Exception:", "    return 0.0", "return m")
    assert checked(text).status == status


def test_a_handler_catches_what_python_would(checked):
    lines = ["try: t = [][0]", "except KeyError: return {}", "except LookupError: return {}"]
    text = function(LINE, *lines)
    assert checked(text.format("0.0", "m"))
    assert checked(text.format("m", "0.0")).status == "refuted"


def test_a_name_that_the_library_lacks(checked):
    verdict = checked(function("x = np.asarray(x, dtype=np.float)", LINE, "return m"))
    assert verdict.status == "undecided" and "no numpy.float" in verdict.reason
    assert not checked("from numpy import asfarray\n" + function(LINE, "return m"))


@pytest.mark.parametrize(("fallback", "status"), [("m", "proved"), ("m + 1", "undecided")])
def test_an_import_may_fail(checked, fallback, status):
    head = "try:\n    import numpy as np\nexcept ImportError:\n    np = None\n"
    text = function("if np is not None: return np.polyfit(x, y, 1)[0]", PLAIN, f"return {fallback}")
    assert checked(text, head=head).status == status


@pytest.mark.parametrize("handler", ["raise", "raise RuntimeError('no NumPy')", "sys.exit(1)", "pass"])
def test_a_failed_import_that_stops_the_code_is_no_reading(checked, handler):
    head = f"import sys\ntry:\n    import numpy as np\nexcept ImportError:\n    {handler}\n"
    assert checked(function(LINE, "return m"), head=head)


@pytest.mark.parametrize(
    ("positions", "condition"),
    [
        ("np.arange(n)", "n ≤ 40,000"),
        ("np.arange(n).astype(np.int32)", "int32"),
        ("np.arange(n, dtype=float)", None),
    ],
)
def test_fixed_width_integers_limit_n(checked, positions, condition):
    slope = "(n * np.sum(x * y) - np.sum(x) * np.sum(y)) / (n * np.sum(x * x) - np.sum(x) ** 2)"
    verdict = checked(function("n = len(y)", f"x = {positions}", f"return {slope}", parameters="y"))
    assert verdict
    assert condition in verdict.extra_conditions[0] if condition else not verdict.extra_conditions


@pytest.mark.parametrize(
    ("branch", "status", "conditions"),
    [
        ("if len(x) == 2: return (y[1] - y[0]) / (x[1] - x[0])", "proved", 0),
        ("if len(x) < 3: return 0.0", "proved", 1),
        ("if np.ptp(x) < 1e-12 or np.all(y == y[0]): return 0.0", "proved", 2),
        ("if len(x) == 2: return (x[1] - x[0]) / (y[1] - y[0])", "refuted", 0),
        ("if len(x) < 3: return y[1] - y[0]", "refuted", 0),
        ("if x.max() > 1e9: x = x / 1000", "refuted", 0),
        ("if x.max() / 1e30 > 1: x = x / 1000", "undecided", 0),
        ("if x.var() > 1e60: return 0.0", "undecided", 0),
        ("if x[0] == x[-1] + y[0] * 977: return 0.0", "undecided", 0),
        ("if abs(x.mean() - 1234.5) < 1e-9: return 0.0", "undecided", 0),
        ("if abs(x[0] * 977 - y[1] + x[1]) < 1e-9: return 0.0", "undecided", 0),
        ("if len(x) * len(x) - 10**6 > 0: return 0.0", "undecided", 0),
    ],
)
def test_only_a_guard_on_degenerate_data_is_a_condition(checked, branch, status, conditions):
    verdict = checked(function(branch, LINE, "return m"))
    assert (verdict.status, len(verdict.extra_conditions)) == (status, conditions), verdict


def test_the_known_faults(shared):
    folder = shared / "faults" / "check"
    for case in json.loads((folder / "index.json").read_text()):
        verdict = check(f"{folder}/{case['target']}", case["is"])
        assert {
            "proved": bool(verdict),
            "not proved": not verdict,
            "not refuted": verdict.status != "refuted",
            "not proved without an extra condition": not verdict or verdict.extra_conditions,
        }[case["must_be"]], (case, verdict)


@pytest.mark.parametrize(
    "unpacking, arguments, status, words",
    [
        ("y, x = np.array(data).T", "x, y", "proved", "pairs (y, x)"),
        ("y, x = np.array(data).T", "y, x", "refuted", "pairs (y, x)"),
        ("x, y = np.array(data).T", "y, x", "refuted", "pairs (x, y)"),
        ("u, v = [xi for _, xi in data], [yi for yi, _ in data]", "u, v", "proved", "pairs (y, x)"),
        ("u, v = zip(*data)", "u, v", "proved", "pairs (x, y)"),
        ("u, v = zip(*data); dot = lambda x, y: np.dot(x, y); dot(v, u)", "u, v", "proved", "pairs (x, y)"),
        ("u, v = zip(*data)", "v, u", "undecided", "--inputs xy-pairs or --inputs yx-pairs"),
    ],
)
def test_names_say_the_order_within_pairs(checked, unpacking, arguments, status, words):
    text = function(unpacking, f"return np.polyfit({arguments}, 1)[0]", parameters="data")
    verdict = checked(text)
    assert verdict.status == status and words in str(verdict)
    if status == "undecided":
        assert checked(text, inputs="yx-pairs") and checked(text, inputs="xy-pairs").status == "refuted"
