import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.linalg import solve

from derive.cli import main
from derive.reader.check import check
from tests.derive.reader.running import function

SLOPE = "np.polyfit(x, y, 1)[0]"
DDOF = 1


@pytest.mark.parametrize(
    ("formula", "returns"),
    [
        ("(n*sum(x*y) - sum(x)*sum(y)) / (n*sum(x**2) - sum(x)**2)", "slope"),
        ("b = cov(x, y)/var(x); b, ybar - b*xbar", "slope,intercept"),
        ("Sxy^2 / (Sxx*Syy)", "r2"),
        ("inv(X.T @ X) @ X.T @ y", "coefficients"),
    ],
)
def test_formulas(formula, returns):
    verdict = check(formula, returns)
    assert verdict and not verdict.extra_conditions


@pytest.mark.parametrize(
    ("formula", "returns", "discrepancy"),
    [
        ("cov(x, y) / np.var(x)", "slope", "slope × n/(n-1)"),
        ("-2 * Sxy / Sxx", "slope", "-slope × 2"),
        ("corr(x, y) * std(y) / np.std(x)", "slope", "slope × sqrt(n/(n-1))"),
        ("Sxy / Syy", "slope", "the slope of x on y"),
        ("Sxy / Sxx", "intercept", "slope"),
        ("corr(x, y)", "r2", "r"),
        ("Sxy / Sxx + 1", "slope", "slope + 1"),
        ("Sxy / (Sxx + 1)", "slope", None),
    ],
)
def test_a_simple_discrepancy_is_named(formula, returns, discrepancy):
    assert check(formula, returns).counterexample.discrepancy == discrepancy


def test_a_divisor_that_cancels_is_an_extra_condition():
    assert check("Sxy / Sxx * sum(x) / sum(x)", "slope").extra_conditions == ("sum(x) ≠ 0",)
    assert check("corr(x, y) * std(y) / std(x)", "slope").extra_conditions == ("y is not constant",)


def test_an_inverse_that_never_exists_proves_nothing():
    assert check("X.T @ inv(X @ X.T) @ y", "coefficients").status == "undecided"


def test_the_first_source_as_written(shared, checked):
    text = (shared / "sources" / "regression-course.txt").read_text(encoding="utf-8")
    shown = [
        re.sub(r"\\cdot", "*", re.sub(r"\\text\{denominator\}", "denominator", s)) for s in text.splitlines()
    ]
    denominator = next(re.search(r"denominator = (X.*?) =", s)[1] for s in shown if "denominator = X" in s)
    slope, intercept = (re.search(rf"{name} &= \\frac\{{(.*?)\}}", "\n".join(shown))[1] for name in "ab")
    line = [f"denominator = {denominator}", f"return ({slope}) / denominator, ({intercept}) / denominator"]
    assert checked(function(*line, parameters="X, Y"), "slope,intercept")
    score = re.search(r"^d1 = .*\nd2 = .*\nr2 = .*\nprint.*", text, re.MULTILINE)[0].splitlines()
    solvers = re.findall(r"^(w = .*)\n(Yhat = .*)", text, re.MULTILINE)
    assert len(solvers) == 2
    for solver in solvers:
        for returned, returns in (("w", "coefficients"), ("r2", "r2"), ("w, r2", "coefficients,r2")):
            verdict = checked(function(*solver, *score, f"return {returned}", parameters="X, Y"), returns)
            assert verdict and "all n and p" in verdict.claim


def test_the_second_source_as_written(shared, checked):
    text = (shared / "sources" / "regression-with-torch.txt").read_text(encoding="utf-8")

    def found(pattern):
        return re.search(pattern, text, re.MULTILINE)[0].splitlines()

    counter, line = found(r"^x = torch.*?float\(\)"), found(r"^demean_x(.*\n){4}b = .*")
    design, solved = found(r"^X = torch.*?\.T"), found(r"^b, m1, m2 = .*")
    by_qr = [*found(r"Q, R = torch.qr\(X\)"), "return R.inverse() @ Q.T @ y"]
    for lines, parameters, returns in (
        ([*line, "return m, b"], "x, y", "slope,intercept"),
        ([*counter, *line, "return m, b"], "y", "slope,intercept"),
        ([*design, *solved, "return b, m1, m2"], "x, y", "params"),
        ([*counter, *design, *solved, "return b, m1, m2"], "y", "params"),
        ([*solved, "return b, m1, m2"], "X, y", "coefficients"),
        (by_qr, "X, y", "coefficients"),
    ):
        assert checked(function(*lines, parameters=parameters), returns, head="import torch\n")


@pytest.mark.parametrize(
    ("guard", "status", "extra"),
    [
        ("if len(x) < 2 or np.var(x) == 0: return 0.0", "proved", None),
        ("if np.var(x) < 1e-9: return 0.0", "proved", "`np.var(x) < 1e-09` on line 3 is false"),
        ("assert len(x) >= 5", "proved", "`len(x) >= 5` on line 3 is true"),
        ("if x.sum() < 0: return None", "proved", "`x.sum() < 0` on line 3 is false"),
        ("unused = 1 / float(x.sum())", "proved", "sum(x) ≠ 0"),
        ("if np.var(x) < 0.1: return 0.0", "refuted", None),
        ("if x.mean() == 0: return 0.0", "refuted", None),
        ("if len(x) > 20: x = x + np.arange(len(x))", "refuted", None),
        ("if len(x) > 1000: return 0.0", "undecided", None),
        ("if len(x) % 1000 == 0: return 0.0", "undecided", None),
        ("if x[0] == 12345: return 0.0", "undecided", None),
        ("if len(x) > 0: raise ValueError", "undecided", None),
        ("x, y = x[:1000], y[:1000]", "unsupported", None),
        ("x = np.clip(x, -50000, 50000)", "refuted", None),
    ],
)
def test_guards(checked, guard, status, extra):
    verdict = checked(function(guard, f"return {SLOPE}"))
    assert (verdict.status, verdict.extra_conditions) == (status, (extra,) if extra else ())
    assert verdict.line == (3 if status.startswith("un") else None)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (function(f"return {SLOPE}") + function("return 1.0"), "refuted"),
        (function(f"return abs({SLOPE})") + "abs = float", "proved"),
        (function(f"return float({SLOPE})") + "float = abs", "refuted"),
        (
            "def double(f): return lambda x, y: 2 * f(x, y)\n@double\n" + function(f"return {SLOPE}"),
            "refuted",
        ),
        ("import other\n@other.wrap\n" + function(f"return {SLOPE}"), "unsupported"),
        (function(f"return {SLOPE}") + "np.polyfit = np.cov", "unsupported"),
        (function(f"return {SLOPE}") + "from other import *", "unsupported"),
        (function(f"return {SLOPE}") + "exec('fit = None')", "unsupported"),
        ("K = [1]\n" + function(f"return K[0] * {SLOPE}") + "import other\nother.change(K)", "unsupported"),
        (
            function("seen.append(1)", f"return {SLOPE} * len(seen)", parameters="x, y, seen=[]"),
            "unsupported",
        ),
        ("data = np.loadtxt('absent.csv')\n" + function(f"return {SLOPE}") + "print(fit(*data))", "proved"),
        (function("while True: pass"), "unsupported"),
        (function("return fit(x, y)"), "unsupported"),
        (function("return 9**9**9**9"), "unsupported"),
        (function("return np.zeros((10**5, 10**5))"), "unsupported"),
    ],
)
def test_what_a_name_means(checked, text, status):
    assert checked(text).status == status


def test_the_code_is_not_run(checked, tmp_path):
    witness = tmp_path / "ran"
    verdict = checked(f"open({str(witness)!r}, 'w')\n" + function(f"open({str(witness)!r}, 'w')"))
    assert (verdict.status, verdict.line, witness.exists()) == ("unsupported", 4, False)


def test_the_library_is_not_guessed(checked):
    text = function("return ((x - x.mean()) * y).mean() / x.var()")
    assert checked(text, head="").status == "undecided"
    assert checked(text, head="", inputs="numpy")
    assert checked(text, head="import torch\n").status == "refuted"
    assert checked(text.replace("(x, y)", "(x: 'pd.Series', y)"), head="").status == "refuted"


@pytest.mark.parametrize(
    ("lines", "parameters", "returns"),
    [
        ([f"return {SLOPE}"], "y, x", "slope"),
        ([f"return n, {SLOPE}"], "x, y, n", "_,slope"),
        ([f"return dict(other=0, slope={SLOPE})"], "x, y", "slope"),
        (
            ["x, y = x - x.mean(1, keepdims=True), y", "return (x * y).sum(1) / (x * x).sum(1)"],
            "x, y",
            "slope",
        ),
        (["x = x[:, 0] - x.mean()", "return (x * y).sum() / (x * x).sum()"], "x, y", "slope"),
        (["return np.linalg.pinv(np.c_[x1**0, x1, x2]) @ y"], "x1, x2, y", "params"),
    ],
)
def test_ways_to_call_and_to_return(checked, lines, parameters, returns):
    assert checked(function(*lines, parameters=parameters), returns)


def test_a_loop_over_columns_is_proved_for_a_fixed_number_of_them(checked):
    text = """
    def fit(X, y):
        G, b = X.T @ X, X.T @ y
        for i in range(len(b)):
            for j in range(i + 1, len(b)):
                b[j] -= G[j, i] / G[i, i] * b[i]
                G[j] -= G[j, i] / G[i, i] * G[i]
        for i in reversed(range(len(b))):
            b[i] = (b[i] - G[i, i + 1:] @ b[i + 1:]) / G[i, i]
        return b
    """
    assert checked(text, "coefficients").status == "unsupported"
    assert "p = 2" in checked(text, "coefficients", predictors=2).claim


def test_code_that_is_right_for_one_column_only_is_not_proved():
    assert check("X.T @ y / (X.T @ X)", "coefficients").status == "refuted"
    assert check("inv(X.T @ X) * X.T @ y", "coefficients").status == "undecided"
    assert check("inv(X.T @ X) * X.T @ y", "coefficients", predictors=1)


def test_function_objects():
    ridge = 0

    def gram(X):
        return X.T @ X + ridge * np.eye(X.shape[1])

    def fit(X, y):
        return solve(gram(X), X.T @ y)

    @torch.no_grad()
    def slope(x, y, correction=DDOF):
        return torch.cov(torch.stack([x, y]), correction=correction)[0, 1] / x.var()

    assert check(fit, "coefficients")
    assert check(slope, ["slope"])
    assert check(lambda x, y: np.cov(x, y)[0, 1] / np.var(x, ddof=DDOF), "slope")
    ridge = 1
    with pytest.raises(AssertionError, match="refuted"):
        assert check(fit, "coefficients")


@pytest.mark.parametrize(
    ("code", "returns", "message"),
    [
        ("sum(x", "slope", "never closed"),
        ("", "slope", "an expression"),
        ("import os", "slope", "an expression"),
        ("sum(z)", "slope", "uses z"),
        ("__import__('os')", "slope", "uses __import__"),
        ("Sxy / Sxx", "gradient", "list any of"),
        ("Sxy / Sxx", "slope,params", "only with r2"),
        ("Sxy / Sxx", "slope,intercept", "returns 1 numbers"),
        ("x+" * 10**6, "slope", "longer than"),
        ("-" * 5000 + "x", "slope", "nested"),
        ("absent.py:fit", "slope", "not a file"),
        ("model.py", "slope", "file.py:function"),
        (f"{__file__}:absent", "slope", "does not define absent"),
        (f"{__file__}:SLOPE", "slope", "must be a function"),
        (np.polyfit, "slope", "written in Python"),
        (lambda x, y, w: 0, "slope", "give the others defaults"),
    ],
    ids=lambda value: str(value)[-20:] if isinstance(value, str) else "function",
)
def test_bad_input(code, returns, message):
    with pytest.raises(ValueError, match=message):
        check(code, returns)


@pytest.mark.parametrize(
    "content", [b"#" * 2_000_000, b"\xff\xfe\x00", b"x = 1\x00", b"def fit(:", b"break"], ids=len
)
def test_bad_files(tmp_path, content):
    (tmp_path / "model.py").write_bytes(content)
    with pytest.raises(ValueError, match=r"model\.py"):
        check(f"{tmp_path / 'model.py'}:fit", "slope")


def test_a_file_saved_on_windows(checked):
    assert checked(function(f"return {SLOPE}").replace("\n", "\r\n"), head="\ufeffimport numpy as np\r\n")


@pytest.mark.parametrize(
    ("formula", "status", "word"),
    [("Sxy/Sxx", 0, "proved"), ("Sxy/Syy", 1, "refuted"), ("Sxy/", 2, ""), ("np.exp(Sxy)", 3, "unsupported")],
)
def test_the_command(capsys, formula, status, word):
    assert main(["check", formula, "--is", "slope"]) == status
    assert capsys.readouterr().out.startswith(word)


def test_json(capsys):
    main(["check", "2*Sxy/Sxx", "--is", "slope", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["status"], report["counterexample"]["discrepancy"]) == ("refuted", "slope × 2")


def test_methods():
    path = Path(__file__).with_name("corpus") / "loops_and_layouts.py"
    assert check(f"{path}:Slope.fit", "slope")

    class Model:
        def __init__(self, ddof):
            self.ddof = ddof

        def slope(self, x, y):
            return np.cov(x, y)[0, 1] / np.var(x, ddof=self.ddof)

    assert [check(Model(ddof).slope, "slope").status for ddof in (0, 1)] == ["refuted", "proved"]
