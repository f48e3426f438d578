"""What `numeric fit` prints: the fit, and an account of the rows and columns that are not in it."""

from collections import defaultdict
from typing import Any

from numeric.files.columns import Kind
from numeric.files.names import listing
from numeric.files.table import Table


def as_document(table: Table, fields: dict[str, Any]) -> dict[str, Any]:
    account = {"dropped": table.dropped, "left_out": table.left_out, "notes": _notes(table)}
    return {"response": table.y.name, **fields, **account}


def as_text(table: Table, fits: dict[Any, Any], fields: dict[str, Any]) -> str:
    parts = [f"{group_title(table, key)}\n{fit.summary()}".strip("\n") for key, fit in fits.items()]
    return "\n\n".join([*(parts or [_group_table(table, fields)]), _account(table)])


def group_title(table: Table, key: Any) -> str:
    return f"{table.by.name} = {key}" if table.by else ""


def _group_table(table: Table, fields: dict[str, Any]) -> str:
    """One line for each of many groups."""
    assert table.by
    columns = [[table.by.name, *map(str, fields["groups"])], ["n", *map(str, fields["n"])]]
    for name, values, errors in zip(fields["names"], fields["params"].T, fields["stderr"].T, strict=True):
        columns += [[name, *(f"{v:.6g}" for v in values)], ["stderr", *(f"{e:.3g}" for e in errors)]]
    columns.append(["R²", *(f"{value:.4f}" for value in fields["r2"])])
    widths = [max(map(len, column)) for column in columns]
    lines = ("  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True))
    return "\n".join([f"{table.y.name} fitted for each {table.by.name}", "", *lines])


def _account(table: Table) -> str:
    rows = f"{table.used:,} row{'s' * (table.used != 1)} used, {table.dropped:,} dropped"
    if table.dropped:
        rows += " for missing values"
    if table.weightless:
        rows += f", {table.weightless:,} with a weight of zero"
    reasons = defaultdict(list)
    for name, reason in table.left_out.items():
        reasons[reason].append(name)
    left_out = [f"Columns left out ({reason}): {listing(names)}." for reason, names in reasons.items()]
    return "\n".join([f"{rows}.", *left_out, *_notes(table)])


def _notes(table: Table) -> list[str]:
    dated = [column.name for column in (*table.x, table.y) if column.kind is Kind.DATES]
    return table.notes + [
        f"The times in {name} count in seconds, dates from 1970-01-01 UTC." for name in dated
    ]
