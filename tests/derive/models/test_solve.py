import dataclasses
import json
import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from latex2mathml.converter import convert

import derive
from derive.algebra import scalar
from derive.calculus import solving
from derive.checker import Rejected
from derive.cli import main
from derive.models.derivation import normal_equations
from derive.models.errors import Unsolvable
from derive.models.model import read_model
from derive.models.proof import statements
from numeric.testing import ExactFit
from numeric.testing.rationals import Column
from tests.derive.models.catalogue import MODELS, Case, polynomial
from tests.derive.models.running import FUNCTIONS, as_fractions, objective, run_steps, value

each_model = pytest.mark.parametrize("case", MODELS.values(), ids=MODELS)


@cache
def solved(case):
    return derive.solve(
        case.model, case.unknowns, case.constants, matrices=case.matrices, definite=case.definite
    )


@each_model
def test_the_printed_steps_give_the_exact_minimum_of_the_typed_text(case):
    result = json.loads(json.dumps(solved(case).as_json()))
    data = {name: as_fractions(np.array(v, dtype=object)) for name, v in result["example"]["data"].items()}
    names = {"I": FUNCTIONS["eye"](2), "n": len(data.get("y", ()))} | run_steps(result["steps"], data)
    least = objective(case.model, names)
    for unknown in result["unknowns"]:
        for nudge in np.eye(2, dtype=int) if np.ndim(names[unknown]) else [1]:
            above, below = (
                objective(case.model, names | {unknown: names[unknown] + k * nudge}) for k in (1, -1)
            )
            assert above == below > least
        assert np.array(names[unknown], float) == pytest.approx(result["example"]["solution"][unknown], 1e-4)


@each_model
def test_it_is_shown_in_every_format(case):
    solution = solved(case)
    assert "unique minimum" in repr(solution) and "~" not in repr(solution) and "…" not in repr(solution)
    assert solution.latex().isascii()
    assert set(solution.solution) == set(case.unknowns.split(","))
    if len(solution.steps) < 50:
        for formula in solution._repr_markdown_().split("$$")[1::2]:
            assert "\\" not in convert(formula)


TERMS = [
    "x",
    "z",
    "x^2",
    "x*z",
    "(x - k)",
    "1/z",
    "k*x^3",
    "log(z)",
    "sin(k*x)",
    "abs(x - 2)",
    "(x + z)/k",
    "-z^2",
]
NUMBERS = st.integers(-40, 40).map(lambda k: Fraction(k, 4))


def exact_column(fractions):
    denominator = math.lcm(*(entry.denominator for entry in fractions))
    return Column([int(entry * denominator) for entry in fractions], denominator)


@settings(max_examples=15)
@given(
    terms=st.lists(st.sampled_from(TERMS), min_size=1, max_size=5, unique=True),
    intercept=st.booleans(),
    weighted=st.booleans(),
    ridge=st.sampled_from([0, 3]),
    rows=st.lists(
        st.tuples(NUMBERS, st.integers(1, 30), NUMBERS, st.integers(1, 5)),
        min_size=9,
        max_size=9,
        unique_by=(lambda r: r[0], lambda r: r[1]),
    ),
)
def test_random_models_equal_the_exact_oracle(terms, intercept, weighted, ridge, rows):
    slopes = [f"c{j}" for j in range(len(terms))]
    fitted = " + ".join(["a"] * intercept + [f"{c}*{term}" for c, term in zip(slopes, terms, strict=True)])
    model = f"sum({'w*' * weighted}(y - ({fitted}))^2)" + "".join(
        f" + {ridge}*{c}^2" for c in slopes if ridge
    )
    data = dict(zip("xzyw", as_fractions(np.array(rows, dtype=object)).T, strict=True)) | {"k": Fraction(3)}
    columns = [exact_column(value(term, data)) for term in terms]
    weights = exact_column(data["w"] if weighted else [1] * len(rows))
    exact = ExactFit(columns, exact_column(data["y"]), weights, intercept, 1, ridge)
    unknowns = ["a"] * intercept + slopes
    try:
        solution = derive.solve(
            model if weighted or ridge else f"y = {fitted}", unknowns, "k" * ("k" in fitted)
        )
    except Unsolvable as error:
        assert error.verdict == "not identifiable" and exact.rank < len(unknowns)
        return
    assume(exact.rank == len(unknowns))
    names = run_steps(solution.formulas, data)
    assert [names[unknown] for unknown in unknowns] == list(exact.exact_params)


def test_the_line_is_the_textbooks():
    solution = solved(MODELS["line"])
    assert solution.formulas[-4:] == [
        ("s_xx", "sum(dx ** 2)"),
        ("s_xy", "sum(dx * dy)"),
        ("b", "s_xy / s_xx"),
        ("a", "mean_y - b * mean_x"),
    ]
    assert solution.conditions == ["s_xx > 0"]
    assert solution.solution["b"] == sympy.Symbol("s_xy") / sympy.Symbol("s_xx")


def test_lambda_is_the_greek_letter():
    assert derive.solve("sum((y - b*x)^2) + lambda*b^2", "b", "lambda").conditions == ["sum_xx + λ > 0"]


def test_a_matrix_that_meets_no_unknown_is_tried_with_few_columns():
    assert derive.solve("(y - X@b).T @ (I - Z@pinv(Z)) @ (y - X@b)", "b", matrices="X,Z").conditions


def test_three_unknowns_have_a_closed_form_and_four_are_eliminated():
    assert "determinant" in dict(solved(MODELS["plane"]).steps)
    assert "pivot_c" in dict(solved(MODELS["sphere"]).steps)


def test_two_sets_of_rows_may_differ_in_length():
    data = {"x1": [0, 1, 2], "y1": [1, 3, 5], "x2": [0, 4], "y2": [7, 15]}
    names = run_steps(
        solved(MODELS["shared slope, two sets"]).formulas, {k: as_fractions(v) for k, v in data.items()}
    )
    assert (names["a1"], names["a2"], names["m"]) == (1, 7, 2)


def test_matrix_steps_are_sympy_matrices():
    X, W = sympy.MatrixSymbol("X", *sympy.symbols("n p")), sympy.MatrixSymbol("W", *sympy.symbols("n n"))
    assert dict(solved(MODELS["generalised"]).steps)["G"] == X.T * W * X


@pytest.mark.parametrize("name", ["line", "plane", "sphere", "generalised", "matrix and intercept"])
def test_the_checker_refuses_a_derivation_with_any_step_wrong(name, monkeypatch):
    case, solve = MODELS[name], solving.solve
    for place in range(0, len(solved(case).steps), 3):

        def spoiled(equations, place=place):
            result, steps = solve(equations), equations.notation.steps
            steps[place] = steps[place]._replace(value=steps[place].value * 2)
            return result

        monkeypatch.setattr(solving, "solve", spoiled)
        with pytest.raises(NotImplementedError, match="undecided"):
            solved.__wrapped__(case)


def test_a_step_may_not_use_the_unknowns():
    model = read_model("y = a*x", "a")
    skeleton, equations, _ = normal_equations(model)
    result, steps = solving.solve(equations), equations.notation.steps
    steps[-1] = steps[-1]._replace(value=steps[-1].value + 0 * scalar("a"))
    with pytest.raises(Rejected, match="does not follow from the data"):
        list(statements(skeleton.objective, equations, result, []))


def test_the_checker_needs_the_conditions(monkeypatch):
    solve = solving.solve
    monkeypatch.setattr(
        solving, "solve", lambda equations: dataclasses.replace(solve(equations), positive=[])
    )
    with pytest.raises(NotImplementedError, match="checker"):
        solved.__wrapped__(MODELS["line"])


@pytest.mark.parametrize(
    ("case", "verdict", "words"),
    [
        (
            Case("y = a*exp(b*x)", "a,b"),
            "not linear",
            r"b is inside exp.*log\(y\) = log_a \+ b \* x.*different error",
        ),
        (Case("sum((y - a*x^b)^2)", "a,b"), "not linear", r"log_a \+ b \* log\(x\)"),
        (Case("y = A*exp(-t/tau)", "A,tau"), "not linear", "tau = 1/inverse_tau"),
        (Case("y = A*sin(w*t + phi)", "A,phi", "w"), "not linear", r"c\*cos"),
        (Case("v = V*s/(K + s)", "V,K"), "not linear", "K is inside a divisor"),
        (Case("(x - a)^2 + (y - b)^2 = r^2", "a,b,r"), "not linear", "circle"),
        (Case("sum(abs(y - a*x))", "a"), "not linear", "inside abs"),
        (Case("sum((y - a*x)^4)", "a"), "not linear", "squared once"),
        (Case("norm(y - X@b)", "b", matrices="X"), "not linear", "Leave out the root"),
        (Case("sum(y - a*x)", "a"), "no minimum", "as a moves"),
        (Case("-sum((y - a - b*x)^2)", "a,b"), "no minimum", "falls without limit"),
        (Case("sum((y - a*x)^2) - b^2", "a,b"), "no minimum", "as b moves"),
        (Case("a*b", "a,b"), "no minimum", "falls without limit"),
        (Case("y = a + b*sin(t)^2 + c*cos(t)^2", "a,b,c"), "not identifiable", "a, b and c apart"),
        (Case("y = a*x + c*z + b*k*x", "a,b,c", "k"), "not identifiable", "a and b apart.*x and k·x"),
        (Case("y = a*log(x) + b*log(2*x) + c", "a,b,c"), "not identifiable", "a, b and c apart"),
        (Case("y = a - a + b*x", "a,b"), "not identifiable", "no effect"),
        (Case("y = X@a + X@b", "a,b", matrices="X"), "not identifiable", "a and b apart"),
        (Case("y = a*log(-1 - x^2)", "a"), "undefined", "-1 - x² > 0"),
        (Case("y = -a*exp(b*x)", "a,b"), "not linear", r"log\(-y\)"),
        (Case("y = a*1e300*1e300*x", "a"), "undefined", "fit in a float"),
        (Case("y = a*9^9^9", "a"), "undefined", "fit in a float"),
    ],
)
def test_a_model_without_a_solution_is_told_why(case, verdict, words):
    with pytest.raises(Unsolvable, match=words) as caught:
        solved(case)
    assert caught.value.verdict == verdict


@pytest.mark.parametrize(
    "model",
    [
        "y = a*log(x - 1000) + b*sqrt(1100 - x)",
        "y = a*sin(2*pi*x) + b*cos(2*pi*x)",
        "y = a*exp(-(x - 100)^2) + b*exp(-(x - 200)^2)",
        "y = a*x + b*abs(x + 500)",
        "y = a*max(0, 1 - 9*abs(x - 400)) + b*max(0, 1 - 9*abs(x - 6500))",
        "sum((y - a - b*x)^2) - 1e6*b^2",
    ],
)
def test_a_model_that_needs_unusual_data_gets_its_example(model):
    assert np.isfinite(list(derive.solve(model, "a,b").as_json()["example"]["solution"].values())).all()


@pytest.mark.parametrize(
    ("model", "unknowns", "words"),
    [
        ("y = a + 2x", "a", "each product with"),
        ("y ~ a + b*x", "a,b", "write an equation"),
        ("pi = a + b*u", "a,b", "if it is data, rename it"),
        ("y = a*1e-400*x", "a", "too small"),
        ("y = a*yield", "a", "word of Python"),
        ("y = a*atan(x)", "a", "no function atan"),
        ("y = a*(x > 3)", "a", "column of 0 and 1"),
        ("y = a*x # + b", "a", "comment"),
        ("y = a*x.__class__", "a", "cannot read"),
        ("y = a*__import__('os')", "a", "no function __import__"),
        ("y = a*1e999", "a", "too large"),
        ("y = a*x/(1 - 1)", "a", "divides by zero"),
        ("(y - a*x)^2", "a", "single number"),
        ("y = a = x", "a", "one equation"),
        ("a = 3", "a", "must be columns"),
        ("y = a*x", "a,b", "does not use"),
        ("y = a*x", "a,a", "twice"),
        ("y = a*x", "", "from 1 to 13"),
        (*polynomial(13), "from 1 to 13"),
        ("y = a" + " + x" * 2000, "a", "longer than"),
        ("y = a*" + "-" * 500 + "x", "a", "nested"),
        ("y = a*" + "(" * 900 + "x" + ")" * 900, "a", "nested"),
        ("y = a*((x^64)^64)^64", "a", "degree"),
        ("y = a*" + "max(1, " * 30 + "x" + ")" * 30, "a", "parts"),
        ("y = " + "(a + " * 40 + "x" + ")*z" * 40, "a", "terms"),
    ],
    ids=lambda word: word[:24],
)
def test_bad_text_is_refused_with_its_cause(model, unknowns, words):
    with pytest.raises(ValueError, match=words):
        derive.solve(model, unknowns)


def test_the_command(capsys):
    model = ["solve", "sum(w*(y - m*x - q)^2) + lam*m^2", "--for", "m,q", "--const", "lam"]
    assert main(model) == main([*model, "--latex"]) == 0
    printed = capsys.readouterr().out
    for part in ("∂Q/∂q = -2·sum(w·e)", "m = s_xy/(lam + s_xx)", r"m = \frac{S_{xy}}{\lambda + S_{xx}}"):
        assert part in printed
    assert main([*model, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["conditions"] == ["sum_w > 0", "lam + s_xx > 0"]
    assert main(["solve", "y = a*exp(b*x)", "--for", "a,b", "--json"]) == 2
    printed = capsys.readouterr()
    assert json.loads(printed.out)["verdict"] == "not linear" and "logarithm" in printed.err
