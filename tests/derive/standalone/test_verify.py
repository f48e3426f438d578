import re
from pathlib import Path

import pytest

import numeric.generated
from derive.reader.verify import LANGUAGES, verify, verify_text
from tests.derive.standalone import mutants
from tests.derive.standalone.engines import text

RELEASED_LINE = (Path(__file__).parents[2] / "released" / "line.c").read_text()
LINE = {"predictors": 1}
GROUPED = {"by": ("g",)}


def edited(target, options, old, new):
    """The verdict after one edit. An `old` of None appends. Edits to C are made to the released line."""
    source = RELEASED_LINE if target == "c" else text(target, **options)
    assert old is None or old in source
    return verify_text(source + new if old is None else source.replace(old, new, 1), LANGUAGES[target])


@pytest.mark.parametrize("form", numeric.generated.FORMS)
def test_the_forms_that_numeric_runs_pass_the_same_check(form):
    entry = numeric.generated.FORMS[form]
    verdict = verify(Path(numeric.generated.__file__).with_name(entry.module.rpartition(".")[2] + ".py"))
    assert verdict, verdict
    assert ("one predictor" if entry.takes == "line" else "any number of predictors") in verdict.claim


@pytest.mark.parametrize(
    "target, options",
    [
        ("c", {"form": "welford", "degree": 3, "dtype": "float32", "output": "fit.h"}),
        ("rust", {"form": "welford", "predictors": 4}),
        ("js", {"form": "normal", "predictors": 2, "intercept": False}),
        ("c", {"form": "normal", "degree": 2}),
        ("sql", {"predictors": 8, "dialect": "postgres"}),
        ("sql", {"degree": 3, "intercept": False, "dialect": "sqlite"}),
        *((target, {"form": f"summation{kind}"}) for target in ("c", "sql") for kind in ("", "-corrected")),
        ("numpy", {"degree": 8}),
        ("torch", {"degree": 2, "intercept": False}),
    ],
)
def test_generated_text_verifies(target, options):
    verdict = verify_text(text(target, **options), LANGUAGES[target])
    assert verdict, verdict


@pytest.mark.parametrize(
    "target, options, names",
    [
        ("c", {"form": "welford"}, "mean origin state params count slopes"),
        ("sql", GROUPED, "sum_xy centre_x complete pivot_x slope n"),
        ("numpy", LINE, "dx s_xy slope line x"),
        ("torch", {"form": "welford"}, "half merge gap_x state"),
    ],
)
def test_neither_names_nor_comments_nor_line_ends_matter(target, options, names):
    source = re.sub(r"(?m)^(#|//|--).*", "", text(target, **options))
    for k, name in enumerate(names.split()):
        source = re.sub(rf'(?<!")\b{name}\b', f"v{k}", source)
    verdict = verify_text(source.replace("\n", "\r\n"), LANGUAGES[target])
    assert verdict, verdict
    assert "one predictor, with an intercept" in verdict.claim


@pytest.mark.parametrize(
    "target, old, new",
    [
        ("c", "mean_y - slope * mean_x", "-(mean_x * state->s_xy) / state->s_xx + mean_y"),
        ("sql", "sum_xy - sum_x / n * sum_y", "(n * sum_xy - sum_y * sum_x) / n"),
        ("numpy", "(dx * dy).sum", "(dx * y).sum"),
    ],
)
def test_other_algebra_with_the_same_value_verifies(target, old, new):
    assert edited(target, LINE, old, new)


@pytest.mark.parametrize("target, old", [("c", "delta_x * (y"), ("sql", "SUM(x * y"), ("torch", "(dx * dy")])
def test_a_changed_operator_is_refuted_with_a_dataset(target, old):
    verdict = edited(target, LINE, old, old.replace("*", "+"))
    assert verdict.status == "refuted" and verdict.counterexample.got != verdict.counterexample.expected


@pytest.mark.parametrize(
    "old, new, reason",
    [
        (None, "void fit_init(fit_state *state) { state->count = 1; }", "defined twice"),
        (None, "static int twice(int a) { return 2 * a; }", "no part of the solver"),
        (None, "double hidden;", "outside a function"),
        ("enum {", "#define double int\nenum {", "directives"),
        ("enum {", "%:define double int\nenum {", "directives"),
        ("    x -= state", "    // shift \\\n    x -= state", "backslash"),
        ("    x -= state", "    // shift ??/\n    x -= state", "backslash"),
        ("    x -= state", "    // shift\r x *= 2;\n    x -= state", "unusual line break"),
        ("const double slope", "const int slope", "conversion"),
        ("const double slope", "const float slope", "mixes float and double"),
        ("const double slope", "static double slope", "static is not defined"),
        ("right_count / count", "other->count / (state->count + other->count)", "divides integers"),
        ("unsigned long long count", "int count", "is no count"),
        ("state->s_xx > 0", "state->s_xx >= 0", "does not report success"),
        ("state->s_xx > 0", "state->s_xx > 1e-9", "must be `pivot > tolerance"),
        ("state->s_xx > 0", "state->s_xy > 0", "must be `pivot > tolerance"),
        ("if (!(state->s_xx > 0)) return FIT_DEGENERATE;", "", "degenerate data"),
        ("> 0)) return FIT_DEGENERATE", "> 0)) return FIT_OK", "when this test fails"),
        ("count < FIT_PARAMS", "count <= FIT_PARAMS", "some numbers of rows"),
        ("    x -= state", "    if (state->count == 1000) return;\n    x -= state", "some numbers of rows"),
        ("    x -= state", "    if (y > 1e9) return;\n    x -= state", "branch on the data"),
        ("    x -= state", "    for (int i = 0; 1; i += 0) {}\n    x -= state", "more than 1000 turns"),
        ("weight * gap_x * gap_y", "weight * gap_y * gap_y", "s_xy is right after merging two states"),
        ("        *state = *other;\n", "", "into an empty state"),
        ("(x - model->origin_x) - model->mean_x", "x - model->origin_x", "predict"),
        ("--target c", "--target c --no-intercept", "than the header says"),
        ("--target c", "--target c --degree 2 --no-intercept", "not least squares"),
        ("--target c", "--target c --dtype float32", "header says float32"),
    ],
)
def test_c_that_must_not_verify(old, new, reason):
    verdict = edited("c", {}, old, new)
    assert not verdict and reason in str(verdict)


@pytest.mark.parametrize(
    "old, new, reason",
    [
        (None, "DROP TABLE data;", "single SELECT"),
        ('CAST(source."x" AS DOUBLE PRECISION)', 'source."x"', "cast this column first"),
        ("DOUBLE PRECISION", "INTEGER", "only cast"),
        ("DOUBLE PRECISION", "REAL", "only cast"),
        ("sum_x / n * sum_y", "1 / n * sum_x * sum_y", "could be integral"),
        ("x IS NOT NULL AND y IS NOT NULL THEN x", "x IS NOT NULL THEN x", "complete rows"),
        ("THEN y END", "THEN y ELSE 0 END", "DEFAULT is not read"),
        ("COUNT(y)", "COUNT(*)", "incomplete rows"),
        ("SUM(x * y)", "SUM(DISTINCT x * y)", "not read"),
        ("SUM(x * y)", "SUM(x * y) FILTER (WHERE x > 0)", "are read"),
        ("FROM numbers", "FROM numbers WHERE x > 0", "WHERE is not read"),
        ("FROM numbers", "FROM numbers LIMIT 1000", "LIMIT is not read"),
        ("FROM numbers", "FROM numbers, data", "JOINS is not read"),
        ("SELECT\n        key_1,", "SELECT DISTINCT\n        key_1,", "DISTINCT is not read"),
        ("GROUP BY key_1", "GROUP BY key_1, x", "stored columns only"),
        ("GROUP BY key_1", "GROUP BY key_1 HAVING COUNT(y) > 5", "HAVING is not read"),
        ("GROUP BY key_1", "GROUP BY ROLLUP (key_1)", "ROLLUP"),
        ("(PARTITION BY key_1)", "()", "keys of its GROUP BY"),
        ("(PARTITION BY key_1)", "(PARTITION BY key_1 ORDER BY x)", "ORDER is not read"),
        ("1e-11", "0", "tolerance"),
        ("1e-11", "0.5", "tolerance"),
        ("4e-5 * n", "4e5 * n", "must be `pivot > tolerance"),
        ("s_xy / pivot_x", "s_xy / (sum_xx - sum_x * sum_x / n)", "degenerate data"),
        ("COUNT(y) AS n,", "COUNT(y) AS n, 1 / SUM(x * x) AS unused,", "every divisor"),
        (
            "    intercept,\n    slope\n",
            "    intercept AS slope,\n    slope AS intercept\n",
            "named slope holds",
        ),
        ("-- Cast first", "/* /* */ -- Cast first", "nested comments"),
        ("-- Cast first", "-- Cast\rfirst", "this character"),
        ('source."y"', 'source."z"', "other columns than the header"),
        ('FROM "data"', 'FROM "other"', "another table than the header"),
        ("--by g", "--by g --x y --y x", "not least squares"),
        ("--by g", "--by h", "other groups than the header"),
        ("--by g", "--by g --dialect sqlite", "SQLite casts text"),
    ],
)
def test_sql_that_must_not_verify(old, new, reason):
    verdict = edited("sql", GROUPED, old, new)
    assert not verdict and reason in str(verdict)


@pytest.mark.parametrize(
    "options, old, new, reason",
    [
        (LINE, None, "def line(x, y):\n    return x\n", "defined twice"),
        (LINE, None, "fit = line\n", "defined twice"),
        (LINE, None, "torch.cat = torch.stack\n", "torch.cat"),
        (LINE, None, "if True:\n    line = None\n", "defined twice"),
        (LINE, None, "import patches\n", "no other package"),
        (LINE, "-> torch.Tensor:", "-> exec('1'):", "annotated"),
        (LINE, "\n#\n", "\n# coding: utf-7\n# +AAo-raise SystemExit\n", "encoding"),
        (LINE, "y.mean(dim=-1,", "y.mean(dim=0,", "batch"),
        (LINE, "    dx = ", "    if x.shape[-1] > 1000:\n        y = y * 2\n    dx = ", "no proof"),
        (LINE, "    intercept = ", "    slope = slope.clamp(max=1e9)\n    intercept = ", "this is not"),
        (LINE, "--predictors 1", "--no-intercept", "this is not"),
        ({"weights": True}, "sqrt(weights) * y", "sqrt(weights * y)", "only as it was generated"),
        (LINE, "varies, s_xx,", "varies, 2 * s_xx,", "this is not"),
        ({"degree": 2}, "DEGREE = 2", "DEGREE = 3", "this is not"),
        ({"degree": 2}, "- centre * params", "+ centre * params", "this is not"),
        ({"form": "welford"}, "weight * gap_x * gap_y", "share * gap_x * gap_y", "merge step"),
        (
            {"form": "welford"},
            "    s_xx = left_s_xx + ",
            "    left_s_xx += 1\n    s_xx = left_s_xx - 1 + ",
            "changes its arguments",
        ),
        ({"degree": 2}, "by_qr(powers, y)", "by_qr(powers, y, 1)", "nothing else"),
        ({"form": "centred"}, "return solution[..., 0]", "return solution", "last axis"),
        (LINE, "    dx = ", "    global calls\n    dx = ", "no state"),
        ({"form": "welford"}, None, "def zip(*parts, strict):\n    return []\n", "line"),
        ({"form": "gram-schmidt"}, "share - loadings", "share + loadings", "substitute step"),
    ],
)
def test_python_that_must_not_verify(options, old, new, reason):
    verdict = edited("torch", options, old, new)
    assert not verdict and reason in str(verdict)


@pytest.mark.parametrize(
    "options, old, new, reason",
    [
        ({"weights": True}, "SUM(w * x * y)", "SUM(x * y)", "no count or sum"),
        ({"weights": True}, "least_w > 0", "x IS NOT NULL", "positive weights"),
        ({"weights": True}, "COUNT(counted)", "COUNT(y)", "declined"),
        ({"weights": True}, " --weights", "", "other weights"),
        ({"stderr": True}, "NULLIF(n - 2, 0)", "NULLIF(n - 1, 0)", "only as it was generated"),
        ({"dialect": "postgres"}, "1e60", "1e2", "tests that are read"),
        ({"predictors": 2}, "UNION ALL", "UNION", "DISTINCT is not read"),
        ({"predictors": 2}, "CAST(NULL AS DOUBLE PRECISION) AS y", "sum_y AS y", "name is needed"),
        ({"predictors": 2}, "MAX(guess_x1) OVER (PARTITION BY key_1)", "guess_x1 + 0", "usual test"),
        ({"predictors": 2}, "guess_x1 + step_x1", "step_x1", "not least squares"),
        ({"predictors": 2}, "/ pivot_x2 AS guess_x2", "* pivot_x2 AS guess_x2", "first pass"),
    ],
)
def test_weights_ranges_and_second_passes_that_must_not_verify(options, old, new, reason):
    verdict = edited("sql", GROUPED | options, old, new)
    assert not verdict and reason in str(verdict)


@pytest.mark.parametrize(
    "target, old, new, reason",
    [
        ("js", "return this.origin[PREDICTORS] + total;", "", "does not return"),
        ("js", "return null;", "return 1;", "neither a model nor a refusal"),
        ("js", "const delta = Array.from({ length: TERMS + 1 }, () => 0.0);", "const delta = row;", "shared"),
        ("rust", "!= 0.0", "!= 0", "with a point"),
        ("rust", "multiplier", "match", "keyword"),
    ],
)
def test_forms_in_other_languages_that_must_not_verify(target, old, new, reason):
    verdict = edited(target, {"form": "welford"}, old, new)
    assert not verdict and reason in str(verdict)


@pytest.mark.parametrize("case", ["c-plane", "js-curve", "sql-line", "sql-curve", "torch-line"])
def test_no_mutant_that_changes_the_result_verifies(case):
    assert mutants.tally(case, sample=20)["refuted"]


@pytest.mark.parametrize(
    "target, options, old, new, reason",
    [
        ("numpy", {}, "y.mean(axis=-1, keepdims=True)", "y.mean()", "batch"),
        ("numpy", {}, "y.mean(axis=-2, keepdims=True)", "y.mean(axis=x.ndim - 2, keepdims=True)", "batch"),
        ("numpy", {}, "dtype=np.float64", "dtype=np.float32", "rounds to float32"),
        ("numpy", {}, "x - mean_x", "(x - mean_x).astype('f4').astype(float)", "rounds to float32"),
        ("numpy", {}, "floats(x),", "np.asarray(x),", "before it is converted"),
        ("torch", LINE, "x - mean_x", "(x - mean_x).float().double()", "rounds to float32"),
        ("numpy", {}, "dx = x - mean_x", "x -= mean_x\n    dx = x", "caller's array"),
        ("numpy", {}, "dx = x - mean_x", "x -= mean_x\n    dx = x + 0\n    x += mean_x", "caller's array"),
        ("torch", {}, "dy = y - mean_y\n    slopes", "y -= mean_y\n    dy = y\n    slopes", "caller's array"),
        ("torch", {"degree": 2}, "    powers =", "    y += 0 * centre\n    powers =", "caller's array"),
    ],
)
def test_python_must_keep_its_promises_of_shape_precision_and_memory(target, options, old, new, reason):
    verdict = edited(target, options, old, new)
    assert not verdict and reason in str(verdict)


@pytest.mark.parametrize("comment", ["    // {}", "/* {} */", "/*\n * {}\n */", "//{}"])
def test_the_claim_counts_in_any_comment(comment):
    code = text("c", "summation").partition("\n")[2]
    for options, is_true in (("summation --target c", True), ("summation --target c --dtype float32", False)):
        header = comment.format(f"Generated by: derive code {options}")
        assert bool(verify_text(f"{header}\n{code}", "c")) == is_true
