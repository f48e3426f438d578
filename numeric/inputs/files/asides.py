"""Rows that people type among the data: blank ones, comments, another table and a row of totals."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from numeric.inputs.files.names import MISSING, VALUE, is_value
from numeric.inputs.files.source import Chunk, EndOfTable, Source

_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt|somme|totale|totaal|average|mean)\b", re.I)
_NOT_A_LABEL = r"^#|^\W+$|:\s|(\S+\s+){4}"  # a comment, a rule, "Source: ..." or a sentence


def data_chunks(source: Source, limit: int | None, expected: dict[int, pl.DataType]) -> Iterator[Chunk]:
    """The first `limit` rows of the source, where blank rows and comments do not count."""
    count, labelled = 0, None
    try:
        for chunk in source.chunks(expected):
            labelled = not is_value(str(chunk.cells[0, 0]).strip()) if labelled is None else labelled
            blanks, comments, headers = _asides(chunk, source, labelled)
            chunk = chunk.where(~chunk.lines.is_in([*blanks, *comments]))
            last_wanted = chunk.lines.slice(limit - count - 1, 1) if limit else ()
            end = min([*headers, *(line + 1 for line in last_wanted), math.inf])
            source.record("Skipped comments", (line for line in comments if line < end))
            chunk = chunk.where(chunk.lines < end)
            count += len(chunk.lines)
            if end in headers and count != limit:
                fix = f"Remove it if the table goes on, or pass --skip {end - 1} for the table below it"
                raise EndOfTable(f"{source.place} {end} repeats the header. {fix}")
            yield chunk
            if count == limit:
                return
    except EndOfTable as error:
        raise EndOfTable(f"{error}{ending_above(count)}") from None


def ending_above(rows: int) -> str:
    return f". If the table ends above it, pass --rows {rows}" if rows else ""


def _asides(chunk: Chunk, source: Source, labelled: bool) -> list[list[int]]:
    """The lines of blank rows, comments and headers. In a `labelled` table the rows start with a word."""
    if not source.typed_by_people:
        return [[], [], []]
    first, *rest = (pl.col(name).cast(str).fill_null("").str.strip_chars() for name in chunk.cells.columns)
    # To turn all numbers back into text would be slow, so suspects are picked by their first two cells.
    starts = chunk.cells[:, :2].select(pl.col(pl.String).str.strip_chars())
    suspects = [cells.str.starts_with("#") | cells.is_in(["", source.names[1]]) for cells in starts]
    chunk = chunk.where(pl.select(pl.any_horizontal(chunk.cells[:, 1].is_null(), *suspects)).to_series())
    alone = pl.all_horizontal(cell == "" for cell in rest)
    unlike_data = (alone & ~first.str.contains(VALUE)) | first.str.starts_with("#")
    remark = alone & first.str.contains(_NOT_A_LABEL) if labelled else unlike_data
    kinds = chunk.cells.select(
        blank=alone & (first == ""),
        comment=first.str.contains(r"^#([\s#]|$)") | (remark & ~first.str.contains(MISSING)),
        header=pl.all_horizontal(map(pl.Expr.eq, (first, *rest), source.names)),
    )
    return [chunk.lines.filter(kind).to_list() for kind in kinds]


class Totals:
    """Follows one pass over a file, to tell whether last rows called Total or Mean are that."""

    def __init__(self, source: Source) -> None:
        self._source, self._rows = source, 0
        self._sums: dict[str, float] = defaultdict(float)

    def count(self, chunk: Chunk, values: pl.DataFrame) -> int:
        """A label is not enough, for Total may be a name: some value must be its column's sum or mean too."""
        labels = max(map(_last_labels, chunk.cells.select(pl.col(pl.String))), key=len, default=[])
        numbers, rows = values.select(pl.selectors.numeric().cast(pl.Float64)), len(labels)
        self._rows += values.height - rows
        counts = [max(1, self._rows) if label in ("average", "mean") else 1 for label in labels]
        adds_up = False
        for column in numbers:
            self._sums[column.name] = total = self._sums[column.name] + float(
                column[: len(column) - rows].sum()
            )
            claims = (own * count for own, count in zip(column.tail(rows), counts, strict=True) if own)
            adds_up |= any(math.isclose(claim, total, rel_tol=0.01) for claim in claims)
        what = "Skipped totals" if adds_up else "Kept as data, since the totals do not add up"
        self._source.record(what, chunk.lines.tail(rows))
        return rows * adds_up


def _last_labels(cells: pl.Series) -> list[str]:
    """The words for a total with which a column ends. One that recurs is a category."""
    labels: list[str] = []
    for cell in reversed(cells.tail(5)):
        if not (label := _TOTAL.match(cell or "")) or (cells == cell).sum() > 1:
            break
        labels.insert(0, label[1].lower())
    return labels
