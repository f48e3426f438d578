"""The steps of a query: from rows to sums, and from sums by LDLᵀ to coefficients and their statistics."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

from derive.codegen.infix import step
from derive.forms.steps import ELIMINATE, QUOTIENT
from derive.program.formulas import GROWTH, TOLERANCE


class Stage(NamedTuple):
    """One common table expression. `columns` maps each new name to its code.

    It reads the step before it. With `joins`, it lists the rows of that earlier step, and then its own.
    """

    name: str
    comment: str
    columns: dict[str, str]
    kept: tuple[str, ...] = ("*",)
    is_grouping: bool = False
    joins: "Stage | None" = None


def guarded(code: str, scale: str, grows: bool, least: str | None = None) -> str:
    tolerance = TOLERANCE["float64"] + f" * (1 + {GROWTH} * n)" * grows
    in_range = f" AND {scale} > {least}" if least else ""
    return f"CASE WHEN {code} > {tolerance} * {scale}{in_range} THEN {code} END"


def pairs(terms: Sequence[str]) -> list[tuple[str, str]]:
    """Of the terms and y, all but y with itself."""
    return list(combinations_with_replacement([*terms, "y"], 2))[:-1]


class Elimination:
    """`entry` follows the newest name of each sum. With an intercept the first pivot is `total`: the number
    of rows, or their weight. A sum of squares under `least` counts as lost. `grows` is of the tolerance."""

    def __init__(self, terms: list[str], intercept: bool, total: str, least: str | None, grows: bool) -> None:
        self.grows = grows
        self.terms, self.intercept, self.total, self.least = terms, intercept, total, least
        self.entry = {(a, b): f"sum_{a}{b}" for a, b in pairs(terms)}

    def factorising(self) -> Iterator[Stage]:
        terms, entry = self.terms, self.entry
        name, comment = "centred", f"Centre the sums exactly: s_ab = sum_ab - sum_a / {self.total} * sum_b."
        row, pivot = {a: f"sum_{a}" for a in (*terms, "y") if self.intercept}, self.total
        if not self.intercept:
            name, comment = "checked", "The first pivot."
        for k, term in enumerate(terms):
            columns = {}
            for a, b in pairs(terms[k:]) if row else [(term, term)]:
                code = (
                    step(ELIMINATE, entry[a, b], step(QUOTIENT, row[a], pivot), row[b])
                    if row
                    else entry[a, b]
                )
                entry[a, b] = f"pivot_{term}" if a == b == term else f"s_{a}{b}" + f"_{k}" * (k > 0)
                columns[entry[a, b]] = (
                    guarded(code, f"sum_{a}{b}", self.grows, self.least) if a == b == term else code
                )
            yield Stage(name, f"{comment} A pivot that is lost in rounding error is NULL.", columns)
            row, pivot = {a: entry[term, a] for a in (*terms[k + 1 :], "y")}, entry[term, term]
            name, comment = f"without_{term}", f"Take out {term}: s_ab - s_{term}a / pivot * s_{term}b."

    def substituting(self, slopes: list[str]) -> Iterator[Stage]:
        terms, entry = self.terms, self.entry
        for k, term in reversed(list(enumerate(terms))):
            rest = entry[term, "y"]
            for later, slope in zip(terms[k + 1 :], slopes[k + 1 :], strict=True):
                rest = step(ELIMINATE, rest, entry[term, later], slope)
            code = step(QUOTIENT, rest if term == terms[-1] else f"({rest})", entry[term, term])
            comment = (
                f"Substitute back for the coefficient of {term}." if terms[1:] else "slope = s_xy / s_xx"
            )
            yield Stage(f"with_{slopes[k]}", comment, {slopes[k]: code})

    def residual_squares(self) -> str:
        """What the terms leave of the sum of the squares of y."""
        code = f"sum_yy - sum_y / {self.total} * sum_y" if self.intercept else "sum_yy"
        for term in self.terms:
            code += f" - {self.entry[term, 'y']} / {self.entry[term, term]} * {self.entry[term, 'y']}"
        return code

    def inverting(self) -> Iterator[Stage]:
        """m_r_j is the share of term j in the part of term r that the earlier terms do not explain."""
        terms, entry = self.terms, self.entry
        for j, term in reversed(list(enumerate(terms))):
            columns = {f"m_{term}_{term}": "1"}
            for r, row in enumerate(terms[j + 1 :], j + 1):
                parts = " + ".join(f"{entry[term, k]} * m_{row}_{k}" for k in terms[j + 1 : r + 1])
                columns[f"m_{row}_{term}"] = f"-({parts}) / {entry[term, term]}"
            yield Stage(f"inverse_{term}", f"The column of {term} in the inverse of L.", columns)


def in_powers_of_x(coefficients: list[str]) -> list[str]:
    """Expand a polynomial in x - centre by the binomial theorem, nested as in Horner's scheme."""
    expanded = []
    for k in range(len(coefficients)):
        *lower, code = (
            name if comb(j, k) == 1 else f"{comb(j, k)} * {name}"
            for j, name in enumerate(coefficients)
            if j >= k
        )
        for depth, term in enumerate(reversed(lower)):
            code = step(ELIMINATE, term, "centre_x", f"({code})" if depth or "*" in code else code)
        expanded.append(code)
    return expanded
