"""What formulaic knows of a formula: its terms, and which of their categories lose a level."""

import ast
import re
from typing import Any, NamedTuple

import formulaic
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.formula import SimpleFormula
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Term, Token

from numeric.api.formulas import expressions

MAX_LENGTH = 100_000


class Product(NamedTuple):
    """The columns of a term are all products of one column from each factor."""

    factors: list[tuple[str, bool]]  # each with whether it is reduced: without the level that others span
    scale: Any = 1


class Terms:
    def __init__(self, text: str, available: list[str]) -> None:
        """A dot in the text stands for the `available` columns that the response does not use."""
        if len(text) > MAX_LENGTH:
            raise ValueError(f"The formula has {len(text):,} characters and the limit is {MAX_LENGTH:,}.")
        try:
            parsed: Any = formulaic.Formula(text, _context={"__formulaic_variables_available__": available})
            self.sides: list[Any] = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
            _check_sides(text, self.sides)
            factors = [factor for side in self.sides for term in side for factor in term.factors]
            self.trees = {own.expr: _tree(own) for own in factors if own.eval_method.value != "literal"}
        except (FormulaicError, SyntaxError, RecursionError) as error:
            cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).replace("\n\n", " At: ")
            raise ValueError(f"The formula cannot be read. {cause}") from None
        self.intercept = any(term.degree == 0 for term in self.sides[1])

    def columns(self) -> list[str]:
        """The names that the formula uses, those of the response first."""
        return list(
            dict.fromkeys(name for tree in self.trees.values() for name in expressions.columns_in(tree))
        )

    def products(self, side: int, categorical: set[str]) -> list[Product]:
        """formulaic decides from a stand-in table, so it evaluates none of the user's names or values."""
        texts = {f"f{place}": text for place, text in enumerate(self.trees)}
        stand_ins = {text: Factor(name, eval_method="lookup") for name, text in texts.items()}
        terms = [Term([stand_ins.get(own.expr, own) for own in term.factors]) for term in self.sides[side]]
        table = pd.DataFrame(
            {
                name: pd.Categorical([0, 1]) if text in categorical else [0.0, 1.0]
                for name, text in texts.items()
            }
        )
        matrix: Any = SimpleFormula(terms, _ordering="none").get_model_matrix(table, output="numpy")
        return [
            Product([(texts[own.factor.expr], own.reduced) for own in scoped.factors], scoped.scale)
            for term in matrix.model_spec.structure
            for scoped in term.scoped_terms
            if scoped.factors
        ]


def _check_sides(text: str, sides: list[Any]) -> None:
    if not sides[0] or sides[1] is None:
        raise ValueError(f"The formula {text!r:.80} has no response. Write it as in 'y ~ a + b'.")
    if not all(isinstance(side, SimpleFormula) for side in sides):
        raise ValueError("A formula cannot have parts separated by |. Write fixed effects as + C(name).")
    tokens = list(tokenize(text))
    operators = "".join(own.token for own in tokens if own.kind is Token.Kind.OPERATOR)
    if set(operators.partition("~")[0]) & set("-*/^"):  # y - a would drop the term a, and fit y
        raise ValueError("Arithmetic in the response needs I(), as in 'I(y - a) ~ b'.")
    for left, joint, right in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_power = joint.token in ("^", "**") or (joint.token in ("*", ":") and left.token == right.token)
        if is_power and left.kind in (Token.Kind.NAME, Token.Kind.PYTHON) and left.token != ".":
            raise ValueError(
                f"A term crossed with itself is just that term, here {left.token!r:.80}. "
                "A power needs I(), as in 'y ~ a + I(a**2)'."
            )


def _tree(factor: Any) -> ast.expr:
    is_name = factor.eval_method.value == "lookup"
    return expressions.column(factor.expr) if is_name else expressions.parse(factor.expr)
