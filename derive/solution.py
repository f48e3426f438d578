"""`solve`: a model's derivation, its proof and its code."""

from functools import cached_property
from math import pi
from typing import Any

import sympy

from derive.algebra import UNIT, Dim, applied, every_part
from derive.algebra.printing import latex, text
from derive.language.sympy_values import to_sympy
from derive.language.writing import formula
from derive.models import report
from derive.models.derivation import Derivation, derive
from derive.models.model import Names, read_model
from derive.models.regression import Regression, as_regression
from derive.theorems import describe


def solve(
    model: str, unknowns: Names, constants: Names = (), *, matrices: Names = (), definite: Names = ()
) -> "Solution":
    """Derive the least-squares solution of your own model, and prove that it is the unique minimum.

    `model` is an equation such as "y = a + b*log(x)", or an objective to minimise. It is parsed, never
    evaluated. `unknowns` and `constants` list names, as in "a,b"; every other name is a column of data,
    unless it is among the `matrices`, or is a symmetric positive `definite` matrix. Raises ValueError, with
    the reason, for a model that is not linear, has no minimum or cannot tell its unknowns apart.
    """
    return Solution(derive(read_model(model, unknowns, constants, matrices, definite)))


class Solution:
    """A proved solution. Printed, or shown in Jupyter, it is the whole derivation."""

    def __init__(self, derivation: Derivation) -> None:
        self._found = derivation

    @property
    def verdict(self) -> str:
        """Always "proved": any other outcome raises an error."""
        return "proved"

    @property
    def conditions(self) -> list[str]:
        """Where the model has a value, and its minimum is unique."""
        return list(map(text, self._found.domain + self._found.positive))

    @cached_property
    def formulas(self) -> list[tuple[str, str]]:
        """Each step as a name and a formula. Evaluated in order, they define every unknown."""
        steps = self._found.steps
        parts = every_part(*(step.value for step in steps))
        sizes = {side for e in parts if e.op in ("ones", "eye", "zeros") for side in e.shape}
        sizes = sizes - {UNIT} | {e.data for e in parts if e.op == "size"}
        first = [("pi", repr(pi))] * (applied("pi") in parts)
        first += [(str(side[0]), self._measured(side)) for side in sorted(sizes)]
        return first + [(name.data[0], formula(value)) for name, value, _ in steps]

    def _measured(self, side: Dim) -> str:
        symbol = next(symbol for symbol in self._found.model.data if side in symbol.shape)
        return f"len({text(symbol)})" if side == symbol.rows else f"{text(symbol)}.shape[1]"

    @cached_property
    def steps(self) -> list[tuple[str, sympy.Expr]]:
        """The steps as SymPy expressions, in which `sum` and `mean` run over the rows, and n counts them."""
        parts = every_part(*(step.value for step in self._found.steps))
        as_matrices = self._found.skeleton.has_matrices or any(UNIT not in part.shape for part in parts)
        return [(name.data[0], to_sympy(value, as_matrices)) for name, value, _ in self._found.steps]

    @cached_property
    def solution(self) -> dict[str, sympy.Expr]:
        """The last step for each unknown."""
        steps = dict(self.steps)
        return {name: steps[name] for name in map(text, self._found.model.unknowns)}

    @cached_property
    def regression(self) -> Regression:
        """The model's columns, response, weights and penalties, if it is one sum of squares."""
        return as_regression(self._found)

    def code(self, target: str, **options: Any) -> str:
        """The verified source of a solver for this model, with the options of `derive.code`."""
        from derive.standalone import code  # its reader and targets would slow every solve

        model = self.regression
        return code(
            target=target, model=model.text, unknowns=model.unknowns, constants=model.constants, **options
        )

    @cached_property
    def _sections(self) -> list[describe.Section]:
        return report.sections(self._found)

    def latex(self) -> str:
        """The derivation, for a document that loads amsmath."""
        return describe.as_latex(self._sections)

    def as_json(self) -> dict[str, Any]:
        """What `derive solve --json` prints."""
        found, model = self._found, self._found.model
        data = {
            text(symbol): value.astype(float)
            .reshape([k for k, side in zip(value.shape, symbol.shape, strict=True) if side != UNIT])
            .tolist()
            for symbol, value in found.example.data.items()
        }
        values = {text(u): value[0] if u.is_scalar else value for u, value in found.values.items()}
        return {
            "verdict": self.verdict,
            "model": model.text,
            "unknowns": list(map(text, model.unknowns)),
            "constants": list(map(text, model.constants)),
            "data": list(map(text, model.data)),
            "conditions": self.conditions,
            "meaning": report.meaning(found),
            "steps": list(map(list, self.formulas)),
            "example": {"data": data, "solution": values},
            "certificate_steps": found.certificate_steps,
        }

    def __repr__(self) -> str:
        return describe.as_text(self._sections)

    def _repr_markdown_(self) -> str:
        return describe.as_markdown(self._sections)

    def _repr_latex_(self) -> str:
        lines = (f"{latex(name)} &= {latex(value)}" for name, value, _ in self._found.steps)
        return r"$$\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}$$"
