"""Classes, weights, ridge, standard errors, values that are not checked, and helpers in other files."""

import json

import numpy as np
import pytest

from derive.cli import main
from derive.reader.check import check
from numeric.testing import exact_fit
from tests.derive.reader.running import function

ONES = "X = np.column_stack([np.ones(len(X)), X])"
SOLVED = "b = np.linalg.solve(X.T @ X, X.T @ y); e = y - X @ b; n, k = X.shape"
LINE = "n = len(x); d = x - x.mean(); m = d @ y / (d @ d); e = y - y.mean() - m * d"
LINE += "; s = np.sqrt(e @ e / (n - 2))"
ESTIMATOR = """
from abc import ABC, abstractmethod

class Base(ABC):
    def __init__(self, fit_intercept):
        self.fit_intercept = fit_intercept

    @abstractmethod
    def fit(self, X, y): ...

    def predict(self, X):
        return X @ self.coef_ + self.intercept_

class Model(Base):
    def __init__(self, alpha=0.0, fit_intercept=True):
        super().__init__(fit_intercept)
        self.alpha = alpha

    def fit(self, X, y, sample_weight=None):
        w = np.ones(len(y)) if sample_weight is None else sample_weight
        centre, level = w @ X / w.sum(), w @ y / w.sum()
        C = X - centre
        gram = C.T @ (w[:, None] * C) + self.alpha * np.eye(X.shape[1])
        self.coef_ = np.linalg.solve(gram, C.T @ (w * y))
        self.intercept_ = level - centre @ self.coef_
        return self
"""


@pytest.mark.parametrize("options", [{}, {"ridge": "alpha", "weights": "sample_weight"}])
def test_a_class_is_judged_by_its_predictions_for_new_rows(checked, options):
    assert checked(ESTIMATOR, "predictions", name="Model", **options)
    assert checked(ESTIMATOR, "params", name="Model", **options)
    wrong = checked(ESTIMATOR.replace(" + self.intercept_", ""), "predictions", name="Model", **options)
    example, others = wrong.counterexample, wrong.counterexample.others
    more = {name: np.array(others[name], float) for name in options}
    fit = exact_fit(np.array(example.x, float), np.array(example.y, float), **more)
    expected = fit.params[0] + np.array(others["new rows"], float) @ fit.params[1:]
    np.testing.assert_allclose(np.array(example.expected, float), expected)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("alpha=0.0", "alpha=1.0"),
        ("return X @", "return (X - X.mean(0)) @"),
        ("level - centre", "level + centre"),
    ],
)
def test_faults_in_a_class(checked, old, new):
    assert checked(ESTIMATOR.replace(old, new), "predictions", name="Model").status == "refuted"


def test_the_settings_of_a_class_are_not_taken_for_its_results(checked):
    text = "class Model:\n    def fit(self, X, y): self.rate, self.w = 0.1, np.linalg.pinv(X) @ y"
    assert checked(text, "coefficients", name="Model").status == "undecided"
    assert checked(text, "_,coefficients", name="Model")


def test_a_class_object_and_one_without_an_intercept():
    class Base:
        def predict(self, X):
            return X @ self.w

    class Model(Base):
        def __init__(self):
            super().__init__()

        def fit(self, X, y):
            self.w = np.linalg.pinv(X) @ y

    verdict = check(Model, "predictions")
    assert verdict and "the code adds none" in verdict.extra_conditions[0]


@pytest.mark.parametrize(
    ("returns", "parameters", "lines", "right", "wrong"),
    [
        ("rss,residuals,predictions", "X, y", [ONES, SOLVED, "return e @ e, e, X @ b"], ", e,", ", -e,"),
        (
            "params,stderr",
            "X, y",
            [ONES, SOLVED, "return b, np.sqrt(np.diag(e @ e / (n - k) * np.linalg.inv(X.T @ X)))"],
            "n - k",
            "n - 1",
        ),
        (
            "slope_stderr,intercept_stderr",
            "x, y",
            [LINE, "return s / np.sqrt(d @ d), s * np.sqrt(1 / n + x.mean() ** 2 / (d @ d))"],
            "return s",
            "return -s",
        ),
        (
            "params",
            "X, y, w",
            [ONES, "return np.linalg.inv(X.T @ np.diag(w) @ X) @ X.T @ (w * y)"],
            "(w * y)",
            "y",
        ),
        ("slope,intercept", "x, y, w", ["return np.polyfit(x, y, 1, w=np.sqrt(w))"], "np.sqrt(w)", "w"),
        (
            "params",
            "X, y, a",
            [ONES, "I = np.eye(X.shape[1]); I[0, 0] = 0", "return np.linalg.solve(X.T @ X + a * I, X.T @ y)"],
            "0] = 0",
            "0] = 1",
        ),
    ],
)
def test_other_targets(checked, returns, parameters, lines, right, wrong):
    options = {"w": {"weights": "w"}, "a": {"ridge": "a"}}.get(parameters[-1], {})
    text = function(*lines, parameters=parameters)
    assert checked(text, returns, **options)
    assert checked(text.replace(right, wrong), returns, **options).status == "refuted"


def test_the_options_on_the_command_line(capsys):
    formula = "solve(X.T @ diag(w) @ X + lam * eye(p), X.T @ y)"
    assert main(["check", formula, "--is", "coefficients", "--weights", "w", "--ridge", "lam", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["counterexample"]["others"]["ridge"] == "9/4"
    assert check(formula.replace("@ y", "@ (w * y)"), "coefficients", weights="w", ridge="lam")
    with pytest.raises(ValueError, match="not defined for ridge"):
        check(formula, "stderr", ridge="lam")


@pytest.mark.parametrize(
    "lines",
    [
        ["t = 2 * stats.t.sf(abs(m / s), n - 2)"],
        ["t = other.diagnose(e, x)"],
        ["t = 'high' if stats.norm.sf(m) < 0.05 else f'{np.log(s):.2f}'"],
        ["t = 0", "for i in range(1, n): t += (e[i] - e[i - 1]) ** 2"],
        ["t = np.zeros(n)", "t[::2] = np.exp(e)[::2]"],
        ["t = [round(v, 2) for v in np.exp(e)]"],
        ["try: t = stats.shapiro(e).pvalue", "except ValueError: t = None"],
        ["figure, t = plt.subplots()", "t.plot(x, y)", "plt.show()"],
    ],
    ids=lambda lines: lines[-1][:30],
)
def test_a_value_that_is_not_checked_blocks_nothing(checked, lines):
    head = "import numpy as np, other, matplotlib.pyplot as plt\nfrom scipy import stats\n"
    verdict = checked(function(LINE, *lines, "return m, t"), "slope,_", head=head)
    assert verdict and "is not read" in verdict.extra_conditions[0]


@pytest.mark.parametrize(
    "line",
    [
        "x.sort()",
        "t = x.sort()",
        "t = np.random.shuffle(x)",
        "t = random.shuffle(x)",
        "t = np.exp(x, x)",
        "t = np.exp(x, out=x)",
        "t = x.clip(0, 1, x)",
        "t = np.nan_to_num(np.roll(x, 0).base, False)",
        "other.change(x)",
        "t = np.real(x); t -= 1; t[0] = 0",
        "t = x[::2]; t *= 2",
        "t = x\n    for i in range(0, len(x), 50): t[i] += np.log(1 + i)",
        "t = [np.exp(x, x) for _ in np.exp(y)]",
        "if np.log(len(x)) > 9: x = x * x",
    ],
)
def test_an_unread_step_that_may_change_the_data_blocks(checked, line):
    text = function(line, "return np.polyfit(x, y, 1)[0], 0")
    assert not checked(text, "slope,_", head="import numpy as np, other, random\n")


@pytest.mark.parametrize(
    "line", ["t = x.expand(-1); t[0] += 1", "t = x + 0; x = t.expand(-1); t[0] = y.median()"]
)
def test_a_write_is_not_skipped_if_the_library_shares_what_the_reader_copied(checked, line):
    text = function(line, "return (x - x.mean()) @ y / ((x - x.mean()) ** 2).sum()")
    assert checked(text, head="import torch\n", inputs="torch").status == "unsupported"


def test_code_is_not_refuted_if_an_unread_call_could_make_it_right(checked):
    text = function("t = other.centre_in_place(x)", "return x @ y / (x @ x)")
    assert checked(text, head="import numpy, other\n").status == "unsupported"


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from helpers import centred", "centred"),
        ("import helpers as h", "h.centred"),
        ("from .helpers import *", "centred"),
        ("from . import helpers", "helpers.centred"),
    ],
)
def test_helpers_in_neighbouring_files_are_read_and_not_run(checked, tmp_path, statement, call):
    witness, text = tmp_path / "ran", function(f"return {call}(x) @ y / ({call}(x) @ x)")
    (tmp_path / "deeper.py").write_text("import numpy as np\ndef middle(v): return np.mean(v)\n")
    helpers = (
        f"from deeper import middle\nopen({str(witness)!r}, 'w')\ndef centred(v): return v - middle(v)\n"
    )
    (tmp_path / "helpers.py").write_text(helpers)
    assert checked(text, head=statement + "\n")
    (tmp_path / "deeper.py").write_text("import numpy as np\ndef middle(v): return np.median(v)\n")
    assert checked(text, head=statement + "\n").status == "refuted"
    assert not witness.exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("helpers", "import numpy\nnumpy.polyfit = None"),
        ("helpers", "import numpy\ndef patch(): numpy.polyfit = None\npatch()"),
        ("numpy", "def polyfit(x, y, degree): return [0]"),
    ],
)
def test_a_neighbour_may_change_what_a_library_means(checked, tmp_path, name, text):
    (tmp_path / f"{name}.py").write_text(text)
    verdict = checked(function("return np.polyfit(x, y, 1)[0]"), head="import helpers, numpy as np\n")
    assert verdict.status == "unsupported"
