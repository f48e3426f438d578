"""Numbers as people write them: decimal commas, thousands marks, currency signs and units."""

import re
from dataclasses import dataclass

import polars as pl

_SPACES = r"[ \u{A0}\u{202F}\u{2009}'’]"
_UNIT = r"^[-+−(]?(\p{Sc})|[\d.]\s*([\p{L}\p{Sc}%°][\p{L}/°²³]*)\)?$"
_REWRITES = {
    "^−": "-",
    r"(\d) ?[*#†]+$": "${1}",  # the mark of a footnote
    r"^\((.*)\)$|^(.*\d)-$": "-${1}${2}",  # an accountant's negative
    r"(\d)[dD]([-+]\d+)$": "${1}e${2}",  # Fortran's exponent
    rf"(\d){_SPACES}(\d{{3}})": "${1}_${2}",
    rf"(_\d{{3}}){_SPACES}(\d{{3}})": "${1}_${2}",  # matches cannot overlap, so every other gap is left
}
# These two are written for a decimal point.
_GROUPED = r"^[-+]?[1-9]\d{0,2}((,\d{2})*(,\d{3})+|(_\d{3})+)(\.\d*)?$"
_ONE_COMMA = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_SWAP = {".": ",", ",": "."}


@dataclass(frozen=True)
class Numbers:
    """One way of writing numbers. `grouped` allows 1,234 (or 1.234 with a decimal comma) for 1234."""

    decimal: str = "."
    grouped: bool = False
    unit: str = ""
    whole: bool = False

    def read(self, cells: pl.Series) -> pl.Series:
        """Int64 if the column is `whole` and these cells are, else Float64. Null where it is no number."""
        if self.decimal == ",":
            cells = cells.str.replace_many(_SWAP)
        for repair in (None, stripped, self._plain):
            if repair:
                cells = repair(cells)
            values = cells.cast(pl.Float64, strict=False)
            if values.null_count() == cells.null_count():
                break
        if self.whole:
            integers = cells.cast(pl.Int64, strict=False)
            if integers.null_count() == values.fill_nan(None).null_count():
                return integers
        return values

    def _plain(self, cells: pl.Series) -> pl.Series:
        """Rewrite the cells that are no plain numbers yet."""
        odd = (cells.cast(pl.Float64, strict=False).is_null() & cells.is_not_null()).arg_true()
        text = original = cells.gather(odd)
        if self.unit:
            text = text.str.replace(rf"\s*{re.escape(self.unit)}\s*", "")
        for pattern, replacement in _REWRITES.items():
            text = text.str.replace_all(pattern, replacement)
        grouped = text.str.contains(_GROUPED)
        if not self.grouped:
            grouped &= ~text.str.contains(_ONE_COMMA)
        text = text.str.replace_all("[,_]", "").zip_with(grouped, text)
        if self.unit == "%":
            text = (text + "e-2").zip_with(original.str.contains("%"), text + "%")
        return cells.clone().scatter(odd, text)


def stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(' \t"\u00a0\0')


@dataclass(frozen=True)
class Evidence:
    """What a sample of a column shows. `decimal` and `thousands` are the marks that it proves, if any."""

    readable: int
    unit: str = ""
    whole: bool = False
    decimal: str | None = None
    thousands: bool = False
    # The mark in values such as 1,234 or 1.234, which read either way.
    doubtful: str | None = None


def examine(sample: pl.Series) -> Evidence:
    """`sample` holds stripped cells, none of them missing."""
    if not sample.cast(pl.Int64, strict=False).has_nulls():
        return Evidence(sample.len(), whole=True)
    if not sample.cast(pl.Float64, strict=False).has_nulls():
        marked = sample.filter(sample.str.contains(".", literal=True))
        if not marked.str.replace_many(_SWAP).str.contains(_ONE_COMMA).all():
            return Evidence(sample.len(), decimal=".")
    unit = _shared_unit(sample)
    point, comma = (Numbers(mark, grouped=True, unit=unit).read(sample) for mark in ".,")
    readable = point.is_not_null() | comma.is_not_null()
    votes = {".": (readable & comma.is_null()).sum(), ",": (readable & point.is_null()).sum()}
    decimal = max(votes, key=votes.__getitem__) if any(votes.values()) else None
    doubtful = sample.filter(point != comma)
    return Evidence(
        int(readable.sum()),
        unit,
        whole=not sample.filter(readable).str.contains("[.,eE]").any(),
        decimal=decimal,
        thousands=bool(sample.filter(readable).str.contains(r"[.,]\d{3}[.,]").any()),
        doubtful=None if doubtful.is_empty() else "," if "," in doubtful[0] else ".",
    )


def choose_notation(own: Evidence, file: set[Evidence], separator: str, decimal: str | None) -> Numbers:
    """The user's `decimal` mark, or the one that the column shows, or the one that the whole file does.

    Where a doubtful value stays doubtful, the notation cannot read it, so that it is reported with its line.
    """
    marks = {evidence.decimal for evidence in file} - {None}
    grouped = decimal is not None or own.thousands or (len(marks) == 1 and any(e.thousands for e in file))
    decimal = decimal or own.decimal
    if decimal is None and own.doubtful == ".":
        decimal = "," if "," in marks or (separator == ";" and not marks) else "."
    return Numbers(decimal or ("," if marks == {","} else "."), grouped, own.unit, own.whole)


def _shared_unit(sample: pl.Series) -> str:
    """The unit or currency sign that most cells carry."""
    found = sample.str.extract_groups(_UNIT).struct.unnest()
    units = found[:, 0].fill_null(found[:, 1]).drop_nulls()
    unit = units.mode().sort().first()
    return str(unit) if unit and 2 * (units == unit).sum() > sample.len() else ""
