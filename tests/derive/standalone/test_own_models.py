"""`derive code --model`, run in every target against the exact fit of the same columns."""

import json
import subprocess

import numpy as np
import pytest
import torch

from derive import code
from derive.cli import main
from derive.reader.verify import LANGUAGES, verify_text
from numeric.testing import exact_fit
from tests.derive.standalone.drivers import STRICT, need
from tests.derive.standalone.engines import python_fit

T, NOISE = np.linspace(0.5, 9, 25), np.random.default_rng(1).normal(size=25)
Y, SIGMA, ONES = 2 + np.sin(T) + 0.1 * NOISE, 1 + T % 2, np.ones(25)
# Each has its request, its inputs in order, the constants of its penalty, and its exact parameters.
CASES = {
    "weighted": (
        {
            "model": "sum(((y - b*sin(w*t) - c*t^(1/3)/2 - a - d*log(t))/σ)^2)",
            "unknowns": "b,c,a,d",
            "constants": "w",
        },
        {"t": T, "y": Y, "σ": SIGMA, "w": 1.5},
        {},
        lambda: exact_fit(
            np.column_stack([np.sin(1.5 * T), T ** (1 / 3) / 2, np.log(T)]), Y, weights=SIGMA**-2
        ).params[[1, 2, 0, 3]],
    ),
    "penalised": (
        {"model": "sum((np - m*double - q)^2) + fn*(m - 2)^2", "unknowns": "m,q", "constants": "fn"},
        {"double": T, "np": Y},
        {"fn": 4.0},
        lambda: exact_fit(np.vstack([np.column_stack([T, ONES]), [2, 0]]), [*Y, 4], intercept=False).params,
    ),
    "mean": ({"model": "exp(-y) = a", "unknowns": "a"}, {"y": Y}, {}, lambda: [np.exp(-Y).mean()]),
}
CALLERS = {
    "c": (
        ["gcc", "-O2", "-std=c99", *STRICT, "fit.c", "-lm", "-o", "fit"],
        "#include <stdio.h>\nint main(void) {{ fit_state s; fit_model m; fit_init(&s); {}"
        " if (fit_solve(&s, {}&m)) return 1;"
        ' for (int j = 0; j < FIT_PARAMS; j++) printf("%.17g ", m.params[j]); return 0; }}\n',
        "fit_update(&s, {});",
    ),
    "rust": (
        ["rustc", "-Dwarnings", "fit.rs"],
        "fn main() {{ let mut s = State::new(); {}"
        ' for v in s.solve({}).unwrap().params {{ print!("{{}} ", v); }} }}',
        "s.update({});",
    ),
    "js": ([], "const s = new State(); {} console.log(...s.solve({}).params);", "s.update({});"),
}


def table(inputs):
    return np.column_stack([ONES * value for value in inputs.values()]).tolist()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("target", CALLERS)
def test_in_c_rust_and_javascript(target, case, tmp_path):
    (request, inputs, constants, exact), (build, caller, update) = CASES[case], CALLERS[target]
    path = tmp_path / {"c": "fit.c", "rust": "fit.rs", "js": "fit.mjs"}[target]
    updates = "\n".join(update.format(", ".join(map(repr, row))) for row in table(inputs))
    path.write_text(
        code(target=target, **request) + caller.format(updates, "".join(f"{c}, " for c in constants.values()))
    )
    if build:
        subprocess.run([need(build[0]), *build[1:]], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "fit"] if build else [need("node"), path])
    np.testing.assert_allclose(list(map(float, printed.split())), exact(), rtol=1e-12)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("target", ["numpy", "torch"])
def test_in_python(target, case):
    request, inputs, constants, exact = CASES[case]
    convert = torch.tensor if target == "torch" else np.asarray
    arguments = (convert(value) if np.ndim(value) else value for value in (inputs | constants).values())
    np.testing.assert_allclose(python_fit(code(target=target, **request))(*arguments), exact(), rtol=1e-11)


def test_in_sql_a_row_outside_the_domain_is_incomplete(database):
    request, inputs, _, exact = CASES["weighted"]
    database.load(
        dict.fromkeys(inputs, "DOUBLE PRECISION"), [*table(inputs), [-1.0, 1, 1, 1], [1.0, 1, 0, 1]]
    )
    result = database.connection.execute(code(target="sql", dialect=database.dialect, stderr=True, **request))
    assert [column[0] for column in result.description][:7] == ["n", "b", "c", "a", "d", "r2", "stderr_b"]
    assert result.fetchone()[:5] == pytest.approx([25, *exact()], rel=1e-10)


@pytest.mark.parametrize(
    "target, old", [("c", "sin("), ("js", "sin("), ("numpy", "np.sin("), ("sql", "CAST(sin(")]
)
def test_another_column_than_the_model_says_does_not_verify(target, old):
    header, _, text = code(target=target, **CASES["weighted"][0]).partition("\n\n")
    assert not verify_text(f"{header}\n\n{text.replace(old, old.replace('sin', 'cos'))}", LANGUAGES[target])


def test_the_command(tmp_path, capsys):
    command = [
        "code",
        "--model",
        "y = a + b*log(x)",
        "--for",
        "a,b",
        "--target",
        "c",
        "-o",
        str(tmp_path / "a.h"),
    ]
    assert main(command) == main(command) == main(["verify", command[-1], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["bound"] == "proved"
    assert main([*command, "--degree", "2"]) == main(command[:3] + command[5:]) == 2
    assert main(["code", "--model", "T = b*t", "--for", "b", "--target", "sql"]) == 2
    assert main(["code", "--model", "sum((y - b*x)^2) + b^2", "--for", "b", "--target", "sql"]) == 3
