"""What code is held to, when that is a user's model."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any

from derive import algebra
from derive.algebra import UNIT, Expr, Fact, hstack, ones, operands, samples, vstack
from derive.algebra.exact import Evaluator, Undefined
from derive.algebra.printing import text
from derive.language.domain import needs
from derive.models.derivation import Derivation
from derive.prover.counterexample import Dataset
from derive.prover.determinants import determinant, is_small
from derive.reader.arrays import blocks
from derive.reader.arrays.array import Array, number
from derive.reader.entries.exact import Exact
from derive.reader.entries.functions import BITS, Approximate, Uninterpreted, approximately
from derive.reader.errors import Unsupported
from derive.reader.models.terms import Speller
from derive.reader.problem import Problem
from derive.reader.run import current
from derive.reader.verdict import Example

CLOSE = Fraction(1, 10**12)  # of the largest unknown: what rounded logarithms and sines may account for
NUDGE = 1 + Fraction(1, 2**60)  # an answer that this moves rests on the rounding of pi, as sin(pi) does
TRIALS, DATASETS = 60, 3


class Truth:
    """A model's normal equations and conditions, in the reader's spelling, and its answers on small data."""

    def __init__(self, found: Derivation) -> None:
        self.found, self.model, self.spell = found, found.model, Speller()
        self.symbols = {text(e): self.spell(e) for e in (*self.model.data, *self.model.constants)}
        self.conditions: dict[Fact, str] = {}
        for fact in filter(None, map(needs, algebra.every_part(self.model.objective))):
            self._assume(fact, text(fact) if fact in found.domain else None)
        terms = found.equations.residuals
        self.gram, self.moments = self._from_squares() if terms else self._from_sums()

    @cached_property
    def is_rounded(self) -> bool:
        """Whether the answers rest on rounded values of functions or roots."""
        return bool(self.spell.functions) or any(
            e.op == "sqrt" for e in algebra.walk(self.gram, self.moments)
        )

    def _assume(self, fact: Fact, words: str | None) -> None:
        """As facts that the prover can use: a column has a sign in each row, and a product in each factor."""
        kind, term = fact
        value = term.args[0] if term.op == "diag" else term
        if kind != "independent":
            self.conditions[algebra.nonnegative(self.spell(value))] = words or ""
        pending = [value] * (kind != "nonnegative")
        while pending:
            if (e := pending.pop()).op in ("mul", "pow") and e.data != 0:
                pending += e.args
            else:
                self.conditions[algebra.nonzero(self.spell(e))] = words or ""

    def _assume_definite(self, gram: Expr, words: str) -> None:
        """Then its determinant is not zero either, which is what a closed form divides by."""
        self.conditions[algebra.definite(gram)] = words
        if is_small(gram.rows):
            self.conditions[algebra.nonzero(determinant(gram))] = words

    def _from_squares(self) -> tuple[Expr, Expr]:
        """Σ DᵀWD and Σ DᵀWy, over the sums of squares and penalties, which the checker confirms."""
        self.found.confirm_residuals()
        grams, moments, designs = [], [], []
        for weight, response, columns, rows in self.found.equations.residuals:
            weight, response, *parts = (
                self.spell(self.found.in_users_terms(e)) for e in (weight, response, *columns)
            )
            response, *parts = (_spread(e, rows or UNIT) for e in (response, *parts))
            designs.append(design := hstack(*parts) if len(parts) > 1 else parts[0])
            is_plain = weight is algebra.number(1)
            grams.append(design.T @ (design if is_plain else weight * design))
            moments.append(design.T @ (response if is_plain else weight * response))
            if not is_plain and algebra.symbols(weight):
                signs = [algebra.nonnegative(weight), algebra.nonzero(weight)]
                signs += [algebra.definite(algebra.total(weight))] * (not weight.is_scalar)
                self.conditions |= dict.fromkeys(signs, f"{text(weight)} > 0")
        gram = sum(grams[1:], grams[0])
        if len(designs) == 1:
            self.conditions[algebra.independent(designs[0])] = "the model's columns are independent"
        if len(designs) > 1 or not is_plain:
            self._assume_definite(gram, "the model has one minimum" if designs[1:] else "")
        return gram, sum(moments[1:], moments[0])

    def _from_sums(self) -> tuple[Expr, Expr]:
        rows = [list(map(self.spell, row)) for row in self.found.uncentred()]
        gram = vstack(*(hstack(*row[:-1]) for row in rows))
        self._assume_definite(gram, "the model has one minimum")
        return gram, vstack(*(row[-1] for row in rows))

    def inputs_of(self, data: Dataset) -> dict[str, Any]:
        """A dataset has a column for each input. That of a constant repeats it."""
        columns = dict(zip(self.symbols, zip(*data.rows, strict=True), strict=True))
        return {name: v[0] if self.symbols[name].is_scalar else list(v) for name, v in columns.items()}

    def _solution(self, data: Dataset, bits: int, nudge: Fraction | int = 1) -> list[Fraction] | None:
        values: dict[Expr, Any] = {self.symbols[name].core: v for name, v in self.inputs_of(data).items()}
        sizes = {str(e.rows[0]): len(data.y) for e in self.symbols.values() if not e.is_scalar}
        try:
            for e in self.spell.functions:
                evaluator = Evaluator(values, sizes)
                arguments = [
                    evaluator(a if a.shape == e.shape else a * ones(e.rows)).flat for a in operands(e)
                ]
                rows = zip(*arguments, strict=True)
                values[e] = [approximately(e.data[0], nudge * a, *rest, bits=bits) for a, *rest in rows]
                if None in values[e]:
                    return None
            evaluator = Evaluator(values, sizes)
            is_valid = all(map(evaluator.holds, self.conditions))
            return list(evaluator(algebra.solve(self.gram, self.moments)).flat) if is_valid else None
        except Undefined:
            return None

    @cached_property
    def answers(self) -> dict[Dataset, list[Fraction]]:
        """Datasets that meet the conditions, and on which rounding the functions hardly moves the answer."""
        found = dict(islice(self._solved_datasets(), DATASETS))
        if not found:
            raise Unsupported("no small dataset was found that meets the model's conditions")
        return found

    def _solved_datasets(self) -> Iterator[tuple[Dataset, list[Fraction]]]:
        for data in self._candidates():
            fine = self._solution(data, BITS)
            coarse = self._solution(data, BITS - 30, NUDGE) if fine and self.spell.functions else fine
            if fine and coarse and are_close(coarse, fine):
                yield data, fine

    def _candidates(self) -> Iterator[Dataset]:
        """Squares have rational roots. The model's own example is for conditions that are hard to meet."""
        count = len(self.model.unknowns) + 2
        for trial in range(TRIALS):
            random, rows = Random(trial), count + trial % 3
            scale = Fraction(1, (1, 4, 64, 1024)[trial // 3 % 4])
            columns = [
                [scale * k * k for k in random.sample(range(1, count + 6), rows)] for _ in self.symbols
            ]
            if trial % 3 == 2:
                columns = [[samples.signed(random) for _ in column] for column in columns]
            if trial == TRIALS // 4:
                given = [
                    self.found.example.data[e].ravel() for e in (*self.model.data, *self.model.constants)
                ]
                columns = [list(column) * (max(map(len, given)) // len(column)) for column in given]
            yield Dataset(tuple(zip(*columns, strict=True)), tuple(columns[0]))


def _spread(e: Expr, rows: algebra.Dim) -> Expr:
    return e if e.rows == rows else ones(rows) if e is algebra.number(1) else e * ones(rows)


def are_close(got: list[Any], truth: list[Fraction]) -> bool:
    margin = float(CLOSE * max(map(abs, truth)))
    return len(got) == len(truth) and all(
        abs(float(a - b)) <= margin for a, b in zip(got, truth, strict=True)
    )


@dataclass(frozen=True)
class ModelProblem(Problem):
    """`returned` lists the unknowns that the code returns, in order."""

    truth: Truth = field(kw_only=True)
    returned: tuple[str, ...] = field(kw_only=True)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.truth.symbols)

    @property
    def is_line(self) -> bool:
        return False

    @property
    def _places(self) -> list[int]:
        return list(map(list(map(text, self.truth.model.unknowns)).index, self.returned))

    def _picked(self, e: Expr) -> Expr:
        is_whole = self._places == list(range(len(e.rows)))
        return e if is_whole else vstack(*(algebra.block(e, k) for k in self._places))

    @cached_property
    def normal_equations(self) -> tuple[Expr, Expr]:
        """With the unknowns in the code's order, if it returns them all."""
        gram, moments = self.truth.gram, self.truth.moments
        if len(self.returned) < len(gram.rows) or self._picked(moments) is moments:
            return gram, moments
        return self._picked(self._picked(gram).T).T, self._picked(moments)

    @cached_property
    def definite(self) -> list[Expr]:
        return [self.truth.gram]

    @cached_property
    def expected(self) -> list[Expr]:
        solution = algebra.solve(*self.normal_equations)
        return [solution if len(solution.rows) == len(self.returned) else self._picked(solution)]

    @cached_property
    def conditions(self) -> dict[Fact, str]:
        """One without words of its own follows from the others, so it shares those of the last."""
        last = [words for words in self.truth.conditions.values() if words][-1]
        return {fact: words or last for fact, words in self.truth.conditions.items()}

    @property
    def fewest_rows(self) -> tuple[int, int]:
        is_one_sum = len(self.truth.found.equations.residuals) == 1
        return len(self.truth.model.unknowns) if is_one_sum else 1, 0

    def __str__(self) -> str:
        return f"{', '.join(self.returned)} of the model {self.truth.model.text}"

    @property
    def scope(self) -> str:
        return "all n"

    def symbolic_inputs(self) -> list[Array]:
        current().functions = Uninterpreted(self.truth.spell.functions)
        return [number(e) if e.is_scalar else blocks.from_column(e) for e in self.truth.symbols.values()]

    def values_of(self, data: Dataset) -> dict[str, Any]:
        return self.truth.inputs_of(data)

    def dataset_of(self, example: Example) -> Dataset:
        shown = {"x": example.x, "y": example.y, **example.others}
        return next(data for data in self.truth.answers if self.values_of(data).items() <= shown.items())

    def exact_inputs(self, data: Dataset) -> list[Array]:
        current().functions = Approximate(truth=[self.truth.answers[data][k] for k in self._places])
        return super().exact_inputs(data)

    def datasets(self, width: int, kind: str = "ordinary") -> tuple[Dataset, ...]:  # type: ignore[override]
        return tuple(self.truth.answers) if kind == "ordinary" else ()

    def true_values(self, data: Dataset) -> list[tuple[str, Exact]]:  # type: ignore[override]
        return [
            (name, self.truth.answers[data][k]) for name, k in zip(self.returned, self._places, strict=True)
        ]

    def lookalikes(self, data: Dataset) -> dict[str, Exact]:  # type: ignore[override]
        return {}
