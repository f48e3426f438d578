"""`derive check --model`. A function's docstring has its verdict, model, unknowns and constants."""

import inspect
import re

import numpy as np
import pytest

import derive
from derive import algebra
from derive.cli import main
from derive.reader.claims import with_rows
from derive.reader.entries.functions import Approximate
from derive.reader.libraries.entrywise import OF_MODELS
from derive.reader.run import Run
from tests.derive.models import functions
from tests.derive.reader.calls import PACKAGES
from tests.derive.reader.test_models import cases, disagreement

FUNCTIONS = dict(inspect.getmembers(functions, inspect.isfunction))


def request(name):
    status, _, rest = FUNCTIONS[name].__doc__.partition(": ")
    model, unknowns, *constants = rest.split(" | ")
    return status, {"model": model, "unknowns": unknowns, "constants": constants}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_verdict(name):
    status, options = request(name)
    verdict = derive.check(f"{functions.__file__}:{name}", **options)
    assert (verdict.status, verdict.extra_conditions) == (status, ()), verdict
    if example := verdict.counterexample:
        inputs = {"x": example.x, "y": example.y, **example.others}
        given = (
            np.array(inputs[name], dtype=float) for name in inspect.signature(FUNCTIONS[name]).parameters
        )
        np.testing.assert_allclose(FUNCTIONS[name](*given), list(map(float, example.got)), rtol=1e-9)


def test_the_steps_of_solve_are_a_formula_that_check_proves():
    model = "y = a + b*sin(2*pi*t) + c*t"
    steps = [f"{name} = {formula}" for name, formula in derive.solve(model, "a,b,c").formulas]
    assert derive.check("\n".join([*steps, "a, b, c"]), model=model, unknowns="a,b,c")


def test_a_column_called_w_is_not_taken_for_positive_weights():
    assert derive.check("sum(w*y)/sum(w^2)", model="y = v*w", unknowns="v")
    assert not derive.check("sum(w*y)/sum(w^2) if sum(w) > 0 else 0", model="y = v*w", unknowns="v")


@pytest.mark.parametrize("formula", ["sum(x*y)/sum(y^2)", "Sxy/Syy"])
def test_a_formula_may_not_use_a_column_that_the_model_lacks(formula):
    with pytest.raises(ValueError, match="the formula uses"):
        derive.check(formula, model="v = b*y", unknowns="b")
    assert derive.check("sum(v)/n", model="v = b", unknowns="b")


def test_a_logarithm_that_the_model_lacks_must_have_a_value():
    verdict = derive.check("sum(x*y)/sum(x^2) + 0*sum(log(x^2 - 1e-9))", model="y = b*x", unknowns="b")
    assert "log(x ** 2 - 1e-09)" in verdict.extra_conditions[0]


@pytest.mark.parametrize("library", PACKAGES)
def test_the_functions_agree_with_their_libraries(library, monkeypatch):
    run = Run(functions=Approximate([]))
    monkeypatch.setattr("derive.reader.entries.functions.current", lambda: run)
    chosen = [case for case in cases(library) if re.search(rf"\b({'|'.join(OF_MODELS)})\(", case[1])]
    assert not [(case, why) for case in chosen[::37] if (why := disagreement(*case))]
    assert run.functions.was_used or not chosen


def test_the_command(capsys):
    command = ["check", f"{functions.__file__}:log_by_polyfit", "--model", "y = a + b*log(x)", "--for", "a,b"]
    assert main(command) == 1
    assert "say --is b,a" in capsys.readouterr().out
    assert main([*command, "--is", "b,a"]) == main([*command, "--is", "_,a"]) == 0
    assert main([*command, "--is", "slope"]) == main([*command, "--ridge", "x"]) == main(command[:2]) == 2
    assert main([*command[:3], "y = a + b*log(t)", *command[4:]]) == 2
    assert "the model has (y, t), but the code takes (x, y)" in capsys.readouterr().err
    assert main([*command[:2], "--is", "slope,intercept"]) == 3


def test_columns_that_are_too_long_to_print_keep_their_own_entries():
    logs = [algebra.applied("log", algebra.column(letter * 3000).core) for letter in "uv"]
    (fact,) = with_rows([algebra.equal(*logs)], 2)
    assert len(algebra.symbols(fact.term)) == 4
