"""Dates and times written as text. Polars parses them; this module chooses the format."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m")
_NAMED_MONTH = ("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d%B%Y", "%B %d, %Y", "%B %d %Y", "%B %Y", "%B-%Y")
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y")
_SELF_EVIDENT = (*_YEAR_FIRST, *_NAMED_MONTH, "%d.%m.%Y", "%d.%m.%y", "%m/%Y")
_ORDERS = {None: _DAY_FIRST + _MONTH_FIRST, "day-first": _DAY_FIRST, "month-first": _MONTH_FIRST}
_CLOCKS = (
    "",
    *(gap + clock + zone for zone in ("", "%#z") for clock in ("%H:%M:%S%.f", "%H:%M") for gap in " T"),
    " %H:%M:%S%.f UTC",
    " %I:%M:%S%.f %p",
    " %I:%M %p",
)
_TIMES_OF_DAY = ("%H:%M", "%H:%M:%S", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p")
_DATE_LIKE = r"^(\d{1,4}[-/.]\d|\d\d?[- ]?\p{L}{3}|\p{L}{3,9}[- ]\d)"
_PROBES = 20
_MANY = 5000  # cells, from which on it pays to try the likeliest clock first


@dataclass(frozen=True)
class Dates:
    """Dates in one format, each with or without a time of day. A time without a zone is taken as UTC."""

    format: str

    def read(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is no such date."""
        cells = cells.str.strip_chars()
        values = self._read(cells, "us")
        if cells.str.contains(r":\d\d\.\d{7}").any():
            # Outside the years 1678 to 2261 nanoseconds wrap around.
            fine = self._read(cells, "ns")
            return fine.set(fine.dt.year().ne_missing(values.dt.year()), None)
        return values

    def _read(self, cells: pl.Series, unit: Literal["us", "ns"]) -> pl.Series:
        if self.format in _TIMES_OF_DAY:  # they count from midnight
            return Dates(f"%F {self.format}")._read("1970-01-01 " + cells, unit)
        values = pl.repeat(None, cells.len(), dtype=pl.Datetime(unit), eager=True)
        complete = any(code in self.format for code in ("%H", "%I", "%T", "%R", "%s"))
        formats = [self.format] if complete else [self.format + clock for clock in _CLOCKS]
        if cells.len() > _MANY:
            formats.sort(key=lambda f: -cells.head(_PROBES).str.to_datetime(f, strict=False).count())
        for full_format in formats:
            pending = (values.is_null() & cells.is_not_null()).arg_true()
            if pending.is_empty():
                break
            parsed = cells.gather(pending).str.to_datetime(full_format, time_unit=unit, strict=False)
            values.scatter(pending, parsed.dt.replace_time_zone(None))
        # %Y takes 24 for the year 24, and %y takes 55 for 2055.
        year = values.dt.year()
        return values.set((year >= 2050 if "%y" in self.format else year < 1000).fill_null(False), None)


def candidates(sample: pl.Series, choice: str | None) -> list[Dates]:
    """The formats that read most of a few cells: two of them where day and month could change places."""
    if choice in _ORDERS:
        probes = sample.gather_every(sample.len() // _PROBES + 1)
        formats = (*_SELF_EVIDENT, *_ORDERS[choice]) if probes.str.contains(_DATE_LIKE).any() else ()
        # Only the date counts here, so one search within the text replaces one reading for each clock.
        likely = [f for f in formats if probes.str.to_datetime(f, strict=False, exact=False).count()]
    best = best_of(list(map(Dates, likely if choice in _ORDERS else [str(choice)])), sample)
    return best if best and 2 * best[0].read(sample).count() >= sample.len() else []


def best_of(rivals: list[Dates], cells: pl.Series) -> list[Dates]:
    counts = [dates.read(cells).count() for dates in rivals]
    return [dates for dates, count in zip(rivals, counts, strict=True) if count == max(counts)]
