"""Respells a model's expressions as the reader spells those of code. This is trusted to keep their values."""

import re

from derive import algebra
from derive.algebra import Expr, is_applied, number, operands
from derive.language.reading import rational
from derive.reader.entries.divisors import with_plain_divisors
from derive.reader.entries.functions import PI, shared
from derive.reader.entries.guards import RIDGE, WEIGHTS

RESERVED = re.compile(r"(k|index|running|rest|unset)_|.*unit_")  # the reader's own symbols start so


class Speller:
    def __init__(self) -> None:
        self.functions: list[Expr] = []  # the different values of log, sin and the like so far

    def __call__(self, root: Expr) -> Expr:
        spelled: dict[Expr, Expr] = {}
        for e in algebra.every_part(root):
            args = tuple(spelled[a] for a in operands(e))
            if is_applied(e):
                spelled[e] = self._applied(e.data[0], args)
            elif e.op == "symbol":
                is_taken = e in (WEIGHTS, RIDGE) or RESERVED.match(e.data[0])
                own = algebra.matrix("the " + e.data[0].replace("unit_", "unit "), *e.shape)
                spelled[e] = algebra.named(e.data[0], own) if is_taken else e
            else:
                spelled[e] = Expr(e.op, *args, data=e.data)
        return with_plain_divisors(spelled[root])

    def _applied(self, function: str, args: tuple[Expr, ...]) -> Expr:
        if function == "pi":
            return algebra.named("pi", number(PI))
        if function == "abs":
            return algebra.sqrt(args[0] ** 2)
        if function == "pow" and (k := rational(args[1])) is not None and k.denominator == 2 and abs(k) < 32:
            return algebra.sqrt(args[0]) ** k.numerator
        found = shared(function, args, self.functions)
        self.functions += [found] * (found not in self.functions)
        return found
