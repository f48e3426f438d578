"""A model as columns, a response, weights and penalties: what a numeric solver needs."""

from dataclasses import dataclass
from typing import NamedTuple

from derive.algebra import Expr, every_part, number
from derive.calculus.equations import Residuals
from derive.language.writing import formula
from derive.models.derivation import Derivation, derive
from derive.models.model import Names, read_model

OVER_ROWS = ("sum", "mean", "size", "matmul", "transpose")


class Squares(NamedTuple):
    """weight·(response - Σ unknown·column)², with a column for each unknown.

    Each is a formula in names, numbers, + - * / ** and log, exp, sin, cos, sqrt and abs.
    """

    weight: str
    response: str
    columns: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Regression:
    """`rows` is summed over the rows of data, and each of the `penalties` is added once.

    That has the same minimum as the model. A penalty uses constants only. `intercept` is the place of the
    unknown whose column is 1 and which no penalty touches.
    """

    text: str
    unknowns: tuple[str, ...]
    data: tuple[str, ...]
    constants: tuple[str, ...]
    rows: Squares
    penalties: tuple[Squares, ...]
    intercept: int | None


def regression(model: str, unknowns: Names, constants: Names = ()) -> Regression:
    return as_regression(derive(read_model(model, unknowns, constants)))


def as_regression(found: Derivation) -> Regression:
    """Raises NotImplementedError unless the objective is one sum of squares, with any penalties."""
    model, terms = found.model, found.equations.residuals
    summed, penalties = [t for t in terms if t.rows], [t for t in terms if not t.rows]
    if found.skeleton.has_matrices:
        raise NotImplementedError(
            "this takes models in single unknowns; for y = X@b use the solver for many predictors"
        )
    if len(summed) != 1:
        raise NotImplementedError(
            "this takes one sum of squares, with any penalties on the unknowns. To join two sets of rows, "
            "stack them and add a column g of 1 or 0, as in y = a*g + b*(1 - g) + m*x"
        )
    found.confirm_residuals()

    def written(e: Expr) -> str:
        typed = found.in_users_terms(e)
        if any(part.op in OVER_ROWS for part in every_part(typed)):
            raise NotImplementedError(
                f"{typed} depends on all the rows, but a column, weight or penalty is computed from one row. "
                "Make it a constant, or write sum in place of mean"
            )
        return formula(typed, spell_pi=True)

    def squares(term: Residuals) -> Squares:
        return Squares(written(term.weight), written(term.response), tuple(map(written, term.columns)))

    free = (j for j, column in enumerate(summed[0].columns) if column is number(1))
    unknowns, data, constants = (
        tuple(symbol.data[0] for symbol in group) for group in (model.unknowns, model.data, model.constants)
    )
    return Regression(
        text=model.text,
        unknowns=unknowns,
        data=data,
        constants=constants,
        rows=squares(summed[0]),
        penalties=tuple(map(squares, penalties)),
        intercept=next((j for j in free if all(term.columns[j] is number(0) for term in penalties)), None),
    )
