"""Welford's recurrences. A state is a count, the mean of each column, and a centred sum for each pair."""

from collections.abc import Sequence

from derive.algebra import Expr, named, scalar
from derive.forms.form import Formula

Pairs = Sequence[tuple[str, str]]
LINE_COLUMNS, LINE_PAIRS = ("x", "y"), (("x", "x"), ("x", "y"))


def _state(columns: Sequence[str], pairs: Pairs, prefix: str = "") -> dict[str, Expr]:
    fields = ["count", *(f"mean_{c}" for c in columns), *(f"s_{a}{b}" for a, b in pairs)]
    return {prefix + field: scalar(prefix + field) for field in fields}


def _one_row(name: str, summary: str, adding: bool, columns: Sequence[str], pairs: Pairs) -> Formula:
    old, row = _state(columns, pairs), {c: scalar(c) for c in columns}

    def moved(field: str, change: Expr | int) -> Expr:
        return named(f"new_{field}", old[field] + change if adding else old[field] - change)

    count = moved("count", 1)
    delta = {c: named(f"delta_{c}", row[c] - old[f"mean_{c}"], rf"\delta_{{{c}}}") for c in columns}
    means = {c: moved(f"mean_{c}", delta[c] / count) for c in columns}
    sums = [moved(f"s_{a}{b}", delta[a] * (row[b] - means[b])) for a, b in pairs]
    return Formula(name, summary, old | row, (count, *means.values(), *sums))


def update(columns: Sequence[str] = LINE_COLUMNS, pairs: Pairs = LINE_PAIRS) -> Formula:
    return _one_row("update", "Add one row to a state.", True, columns, pairs)


def downdate(columns: Sequence[str] = LINE_COLUMNS, pairs: Pairs = LINE_PAIRS) -> Formula:
    return _one_row("downdate", "Take one row out of a state of at least two.", False, columns, pairs)


def merge(columns: Sequence[str] = LINE_COLUMNS, pairs: Pairs = LINE_PAIRS) -> Formula:
    old = _state(columns, pairs, "left_") | _state(columns, pairs, "right_")
    count = named("count", old["left_count"] + old["right_count"])
    share = named("share", old["right_count"] / count)
    weight = named("weight", old["left_count"] * share)
    gap = {c: named(f"gap_{c}", old[f"right_mean_{c}"] - old[f"left_mean_{c}"]) for c in columns}
    means = [
        named(f"mean_{c}", old[f"left_mean_{c}"] + share * gap[c], rf"\bar{{{c}}}^{{\prime}}")
        for c in columns
    ]
    sums = [
        named(f"s_{a}{b}", old[f"left_s_{a}{b}"] + old[f"right_s_{a}{b}"] + weight * gap[a] * gap[b])
        for a, b in pairs
    ]
    return Formula(
        "merge", "Join the states of two sets of rows, not both empty.", old, (count, *means, *sums)
    )
