"""Match the column names that a user types to those of a file."""

import difflib
import unicodedata
from collections.abc import Sequence

from numeric.files.source import FileError

_LISTED = 30


def canonical(name: str) -> str:
    """A name without the differences that people do not see or mean: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def position(name: str, names: Sequence[str]) -> int:
    """The column with exactly this name or, failing that, with the same canonical name."""
    key = canonical(name)
    found = [j for j, other in enumerate(names) if other == name]
    found = found or [j for j, other in enumerate(names) if canonical(other) == key]
    if not found:
        raise unknown_column(name, names)
    if len(found) > 1:
        numbers = " and ".join(str(j + 1) for j in found)
        raise FileError(f"columns {numbers} are each called {name!r}; rename all but one")
    return found[0]


def unknown_column(name: str, names: Sequence[str]) -> FileError:
    spellings = {canonical(other): other for other in names if other}
    close = difflib.get_close_matches(canonical(name), spellings, n=1)
    close = close or [key for key in spellings if canonical(name) in key]
    suggestion = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    return FileError(f"there is no column {name!r}.{suggestion} The columns are {listing(names)}")


def listing(names: Sequence[str]) -> str:
    shown = [repr(name[:60]) for name in names if name]
    more = f" and {len(shown) - _LISTED:,} more" if len(shown) > _LISTED else ""
    return ", ".join(shown[:_LISTED]) + more
