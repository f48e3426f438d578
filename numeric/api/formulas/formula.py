"""Expand a formula such as "y ~ a * b + log(c) + C(k)" into columns."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from numeric.api.formulas.arithmetic import as_block, gaps_of, interact, with_gaps
from numeric.api.formulas.categories import Coding
from numeric.api.formulas.expansion import Expander, as_columns, check_block, evaluate, missing_at
from numeric.api.formulas.expressions import Category, Evaluation, column, columns_in, learned_from
from numeric.api.formulas.terms import Product, Terms
from numeric.api.formulas.variables import Variables
from numeric.core.model import MAX_PREDICTORS
from numeric.inputs.blocks import Block
from numeric.inputs.reading import Columns
from numeric.results.estimate import NO_USABLE_ROW
from numeric.results.keys import MISSING

Values = dict[str, Any]  # of the factors, by their text


class Formula(Expander):
    def learn(self, terms: Terms, variables: Variables, usable: Any, drop: bool) -> tuple[Columns, Columns]:
        """Return x and y. Levels and transforms are learned from the rows that count.

        `usable` marks the rows that have a weight and a cluster, or is True for all.
        """
        self.trees = terms.trees
        if not variables.count():
            raise ValueError("The data has no rows. A fit needs at least one.")
        values, usable = self._learn_values(variables, usable, drop)
        self.codings = {
            text: Coding(text, own, usable) for text, own in values.items() if isinstance(own, Category)
        }
        self.responses, self.products = (terms.products(side, set(self.codings)) for side in (0, 1))
        for text in (text for text in _factors(self.responses) if text in self.codings):
            raise TypeError(
                f"The response {text!r} holds categories. For one level of them, write I(name == 'a')."
            )
        if (count := sum(self._width(product, values) for product in self.products)) > MAX_PREDICTORS:
            raise ValueError(
                f"The formula makes {count:,} columns and the limit is {MAX_PREDICTORS:,}. Drop terms."
            )
        x, y = (self._expand(side, variables, values, False) for side in (self.products, self.responses))
        if drop and not np.all(usable):  # a row's level may have no column, and one y may lack a value
            y.blocks[:] = [with_gaps(block, ~usable) for block in y.blocks]
        self.names = ["Intercept"] * terms.intercept + (x.names or [])
        return x, y

    def x(self, variables: Variables) -> Columns:
        return self._expand(self.products, variables, self._values(variables, _factors(self.products)), True)

    def y(self, variables: Variables) -> Columns:
        return self._expand(
            self.responses, variables, self._values(variables, _factors(self.responses)), True
        )

    def _learn_values(self, variables: Variables, usable: Any, drop: bool) -> tuple[Values, Any]:
        """Also return the rows that are left. Transforms come last, to learn from no row that is dropped."""
        sources = {text: learned_from(tree) for text, tree in self.trees.items()}
        for text in self.trees if drop else ():
            beside = map(
                column, columns_in(self.trees[text]) if sources[text] else ()
            )  # b in I(center(a) * b)
            for source in (own for own in (*beside, *sources[text]) if not learned_from(own)):
                usable = usable & ~_gaps(evaluate(Evaluation(variables, self.memory), text, source))
        values: Values = {}
        for learning in (False, True):
            texts = [text for text in self.trees if bool(sources[text]) == learning]
            values |= self._values(variables, texts, usable)
            for text in texts:
                _check(text, values[text], drop)
                usable = usable & ~_gaps(values[text]) if drop else usable
            if not np.any(usable):
                raise ValueError(NO_USABLE_ROW)
        return values, usable

    def _values(self, variables: Variables, texts: list[str], usable: Any = True) -> Values:
        evaluation = Evaluation(variables, self.memory, usable)
        return {text: evaluate(evaluation, text, self.trees[text]) for text in texts}

    def _names(self, text: str, value: Any, reduced: bool) -> list[str]:
        if isinstance(value, Category):
            return self.codings[text].names(reduced)
        return [f"{text}[{field}]" for field in value] if isinstance(value, dict) else [text]

    def _width(self, product: Product, values: Values) -> int:
        return math.prod(len(self._names(text, values[text], reduced)) for text, reduced in product.factors)

    def _expand(self, products: list[Product], variables: Variables, values: Values, strict: bool) -> Columns:
        @functools.cache
        def columns(text: str, reduced: bool) -> list[tuple[str, Block]]:
            value = values[text]
            is_coded = isinstance(value, Category)
            blocks = self.codings[text].columns(value.keys, reduced, strict) if is_coded else _blocks(value)
            return list(zip(self._names(text, value, reduced), blocks, strict=True))

        names: list[str] = []
        blocks: list[Block] = []
        with np.errstate(all="ignore"):
            for factors, scale in products:
                first = len(blocks)
                for chosen in _combinations([columns(*factor) for factor in factors]):
                    names.append(":".join(name for name, _ in chosen))
                    scaled = [block for _, block in chosen] + [as_block(scale)] * (scale != 1)
                    blocks.append(functools.reduce(interact, scaled))
                for text in (text for text, _ in factors if strict and text in self.codings):
                    if (gaps := _gaps(values[text])).any():  # in every column, since some may be aliased
                        blocks[first:] = [with_gaps(block, gaps) for block in blocks[first:]]
        return as_columns(blocks, names, variables)


def _combinations(factors: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    """The first factor changes fastest, as in formulaic and in R."""
    return (chosen[::-1] for chosen in itertools.product(*factors[::-1]))


def _factors(products: list[Product]) -> list[str]:
    return list(dict.fromkeys(text for product in products for text, _ in product.factors))


def _blocks(value: Any) -> list[Block]:
    return list(value.values()) if isinstance(value, dict) else [as_block(value)]


def _gaps(value: Any) -> np.ndarray:
    if isinstance(value, Category):
        return value.keys.codes == MISSING
    return functools.reduce(np.logical_or, map(gaps_of, _blocks(value)))


def _check(text: str, value: Any, drop: bool) -> None:
    if not isinstance(value, Category):
        for block in _blocks(value):
            check_block(text, block, drop)
    elif not drop and value.keys.counts.sum() < len(value.keys.codes):
        raise missing_at(text, int(value.keys.codes.argmin()))
