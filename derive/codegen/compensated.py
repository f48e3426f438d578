"""Turn a scalar step into compensated floating-point code.

Over the reals every compensation term is zero, so the theorems cover the steps and not this file. Its
error bounds are analysed in docs/error-analysis.md and tested against exact arithmetic. Below, u = 2^-53.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from derive.algebra.printing import text
from derive.forms.form import Formula
from derive.forms.steps import ACCUMULATE, ELIMINATE, MERGE, PRODUCT, QUOTIENT
from derive.program.formulas import lower

Parts = tuple[str, ...]


class Writer:
    """The body of one function, with the error-free transformations that it is built from."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.uses: Counter[str] = Counter()

    def let(self, name: str, expression: str) -> str:
        self.uses[name] += 1
        name += f"_{self.uses[name]}" if self.uses[name] > 1 else ""
        self.lines.append(f"{name} = {expression}")
        return name

    def two_sum(self, a: str, b: str) -> Parts:
        """Knuth: the rounded sum and its exact error."""
        rounded = self.let("rounded", f"{a} + {b}")
        taken = self.let("taken", f"{rounded} - {a}")
        return rounded, self.let("error", f"({a} - ({rounded} - {taken})) + ({b} - {taken})")

    def fast_two_sum(self, larger: str, smaller: str) -> Parts:
        """Dekker: the same, for operands in that order of size."""
        rounded = self.let("rounded", f"{larger} + {smaller}")
        return rounded, self.let("error", f"{smaller} - ({rounded} - {larger})")

    def two_product(self, a: str, b: str) -> Parts:
        rounded = self.let("term", f"{a} * {b}")
        return rounded, self.let("term_error", f"product_error({a}, {b}, {rounded})")


@dataclass
class Operand:
    """A step's input: a float64, or a pair high + low. Operators write double-double arithmetic."""

    out: Writer
    parts: Parts

    def __mul__(self, other: Operand) -> Product:
        return Product(self, other)

    def __add__(self, other: Operand | Product) -> Any:
        return self._plus(other.pair())

    def __sub__(self, other: Operand | Product) -> Any:
        return self._plus(tuple(self.out.let("negated", f"-{part}") for part in other.pair()))

    def __truediv__(self, other: Operand) -> Operand:
        (high, low), (divisor, divisor_low), out = self.parts, other.parts, self.out
        first = out.let("first", f"{high} / {divisor}")
        term, error = out.two_product(first, divisor)
        second = out.let(
            "second", f"({high} - {term} - {error} + {low} - {first} * {divisor_low}) / {divisor}"
        )
        return Operand(out, out.fast_two_sum(first, second))

    def _plus(self, other: Parts) -> Operand:
        high, error = self.out.two_sum(self.parts[0], other[0])
        low = self.out.let("low", f"{error} + ({self.parts[1]} + {other[1]})")
        return Operand(self.out, self.out.two_sum(high, low))

    def pair(self) -> Parts:
        return self.parts

    def result(self) -> Parts:
        return self.parts


@dataclass
class Product:
    """A product that is not written yet, since a running total may want to fuse it."""

    left: Operand
    right: Operand

    def pair(self) -> Parts:
        (a, a_low), (b, b_low), out = self.left.parts, self.right.parts, self.left.out
        term, error = out.two_product(a, b)
        return term, out.let("term_low", f"{error} + ({a} * {b_low} + {a_low} * {b})")

    def result(self) -> Parts:
        return self.left.out.fast_two_sum(*self.pair())


class BiasedTotal(Operand):
    """A total whose leading parts start at a bias so large that the change in each is found exactly."""

    def __add__(self, other: Operand | Product) -> Operand:
        (*levels, low), out = self.parts, self.out
        if isinstance(other, Product):
            (a, *a_low), (b, *b_low) = other.left.parts, other.right.parts
            high = out.let("high", f"fma({a}, {b}, {levels[0]})")
            rest = out.let("rest", f"fma({a}, {b}, {levels[0]} - {high})")
            if a_low:
                rest = out.let("rest", f"fma({a}, {b_low[0]}, fma({a_low[0]}, {b}, {rest}))")
            levels = [high]
        else:
            (rest,) = other.parts
            for index, level in enumerate(levels):
                levels[index], rest = out.fast_two_sum(level, rest)
        return Operand(out, (*levels, out.let("low", f"{low} + {rest}")))


class TrackedTotal(Operand):
    """A total in several parts, then a slack: the sum of the magnitudes that did not fit."""

    biased = False

    def __add__(self, other: Operand | Product) -> Operand:
        (*levels, slack), out = self.parts, self.out
        terms = (
            other.parts
            if isinstance(other, Operand)
            else out.two_product(*other.left.parts, *other.right.parts)
        )
        for first, rest in enumerate(terms):
            for index in range(first, len(levels)):
                levels[index], rest = (out.fast_two_sum if self.biased else out.two_sum)(levels[index], rest)
            slack = out.let("slack", f"{slack} + abs({rest})")
        return Operand(out, (*levels, slack))


class BiasedTrackedTotal(TrackedTotal):
    """The same, in half the operations, when each part starts at a bias that outweighs what it receives."""

    biased = True


def _function(name: str, step: Formula, promise: str, *inputs: tuple[type[Operand], Parts]) -> str:
    out, program = Writer(), lower(step)
    operands, signature = [], []
    for argument, (kind, suffixes) in zip(program.inputs, inputs, strict=True):
        parts = tuple(f"{argument}_{suffix}" for suffix in suffixes) or (argument,)
        out.lines += [f"{', '.join(parts)} = {argument}"] * bool(suffixes)
        signature.append(f"{argument}: {_annotation(parts)}")
        operands.append(kind(out, parts))
    result = program.run(*operands)[0].result()
    body = [f'"""{text(step.outputs[0])}: {promise}"""', *out.lines, f"return {', '.join(result)}"]
    return f"def {name}({', '.join(signature)}) -> {_annotation(result)}:\n" + "".join(
        f"    {line}\n" for line in body
    )


def _annotation(parts: Parts) -> str:
    return {1: "Number", 2: "Pair"}.get(len(parts), "tuple[Number, ...]")


SINGLE, PAIR = (Operand, ()), (Operand, ("high", "low"))
BIASED, TWICE_BIASED = (BiasedTotal, ("high", "low")), (BiasedTotal, ("high", "middle", "low"))
TRACKED, DEEP = (TrackedTotal, ("high", "low", "slack")), (TrackedTotal, ("high", "middle", "low", "slack"))
EXACT = (BiasedTrackedTotal, DEEP[1])
WITHIN = "within 16 u² of the sum of the terms' magnitudes."
STAYS = "each biased part must stay within a quarter of its bias."
VARIANTS: dict[str, Any] = {
    "merge": (MERGE, WITHIN, PAIR, PAIR),
    "eliminate": (ELIMINATE, WITHIN, PAIR, PAIR, PAIR),
    "product": (PRODUCT, "within a relative 16 u².", PAIR, PAIR),
    "quotient": (QUOTIENT, "within a relative 16 u².", PAIR, PAIR),
    "accumulate_biased": (ACCUMULATE, STAYS, BIASED, SINGLE, SINGLE),
    "accumulate_biased_pairs": (ACCUMULATE, STAYS, BIASED, PAIR, PAIR),
    "add_biased": (MERGE, STAYS, TWICE_BIASED, SINGLE),
    "add_exactly": (MERGE, STAYS, EXACT, PAIR),
    "accumulate_exactly": (ACCUMULATE, STAYS, EXACT, SINGLE, SINGLE),
    "merge_tracked": (MERGE, "what is lost is added to the slack.", TRACKED, PAIR),
    "accumulate_tracked": (ACCUMULATE, "what is lost is added to the slack.", DEEP, SINGLE, SINGLE),
}


def render() -> str:
    """The text of numeric/generated/steps.py."""
    functions = [_function(name, *variant) for name, variant in VARIANTS.items()]
    names = "".join(f'    "{name}",\n' for name in sorted(VARIANTS))
    header = (
        "# Generated by `python -m derive.codegen`. Do not edit.\n"
        '"""The scalar steps in compensated arithmetic, with u = 2^-53."""\n\n'
        "from numeric.core.arithmetic import Number, Pair, fma, product_error\n\n"
        f"__all__ = [\n{names}]\n"
    )
    return "\n\n".join([header, *functions])
