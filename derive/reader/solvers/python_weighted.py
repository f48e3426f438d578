"""A torch or NumPy solver with weights, ridge, standard errors or a user's own model.

The text must be the one that its header makes. The statements that give the parameters are then read on
symbols, and proved to solve the weighted, penalised normal equations.
"""

import ast
from typing import Any

from derive.algebra import Expr, block, column, definite, equal, independent, matrix, nonnegative, total
from derive.codegen import python, python_features, python_model
from derive.codegen.arrays import LIBRARIES
from derive.codegen.request import Request
from derive.forms.notation import X, y
from derive.program.model import Features
from derive.prover import entails
from derive.reader.arrays import blocks
from derive.reader.arrays.array import Array
from derive.reader.errors import Stop
from derive.reader.libraries.tables import call
from derive.reader.run import current
from derive.reader.solvers import python_loops, python_text
from derive.reader.verdict import Verdict

MATCHED = "the parameters of by_qr are proved; the rest of the text is matched with what was generated"


def prove(source: str, claim: Request) -> Verdict:
    own, code = claim.own_model, _code(source)
    matched = claim.edition_that(
        lambda r: code == _code(python_model.render(r, own) if own else python.render(r))
    )
    if not matched:
        raise Stop("this solver is verified only as it was generated, apart from comments and layout")
    features = python_model.features_of(claim, own) if own else claim.features
    prove_parameters(claim.target, claim.plain.intercept, features, matched.edition)
    claim = claim.plain
    offers = "".join(f", --{name}" for name, is_on in claim.features._asdict().items() if is_on)
    model = python.model_of(claim)
    what = f"least squares for {model}{offers}, for all n, by fit in {claim.target}"
    return Verdict("proved", what, (model.condition,), reason=MATCHED)


def _code(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def prove_parameters(library: str, intercept: bool, features: Features, edition: int) -> None:
    """`solve` meets the normal equations of the rows that it is given, and those rows' are the model's."""
    parts = python_features.functions(intercept, features._replace(stderr=False), LIBRARIES[library], edition)
    scope, _ = python_text.load(python.module(LIBRARIES[library], parts))
    python_loops.replace_guards(scope, library)
    w, penalty, target, b = column("w"), matrix("P", "q", "p"), column("t", "q"), column("b", "p")

    def run(name: str, *arguments: Expr) -> Any:
        return call(scope.names[name], [blocks.from_matrix(e, (), library) for e in arguments], {})

    solved = blocks.to_matrix(run("solve", X, y, X)[0])
    stages = [([equal(X.T @ (y - X @ solved), 0)], [independent(X)])]
    given: list[Expr] = []

    def solve(rows: Array, response: Array, offsets: Array) -> tuple[Array, None]:
        given.extend(map(blocks.to_matrix, (rows, response)))
        return blocks.from_matrix(b, (), library), None

    scope.names["solve"] = solve
    solution = blocks.to_matrix(
        run("by_qr", X, y, *[w] * features.weights, *[penalty, target] * features.ridge)
    )
    residuals = y - X @ b - block(solution, rows=0) if intercept else y - X @ b
    weighted = w * residuals if features.weights else residuals
    gradient = X.T @ weighted + penalty.T @ (target - penalty @ b) if features.ridge else X.T @ weighted
    rows, response = given
    claims = [equal(block(solution, rows=-1), b), equal(gradient, rows.T @ (response - rows @ b))]
    stages.append(([*claims, *[equal(total(weighted), 0)] * intercept], [nonnegative(w), definite(total(w))]))
    for claims, conditions in stages:
        if current().forks or not entails([*current().claims, *claims], conditions, assume=False):
            raise Stop("no proof was found that by_qr solves the normal equations")
