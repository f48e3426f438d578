"""Open a path or standard input as a `Source`, whatever its format."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from numeric.files.excel import read_excel
from numeric.files.parquet import read_parquet
from numeric.files.source import FileError, ReadOptions, Source
from numeric.files.text import read_text

_SIGNATURES = {b"PAR1": read_parquet, b"PK\x03\x04": read_excel, b"\xd0\xcf\x11\xe0": read_excel}


@contextmanager
def open_source(name: str, wanted: Sequence[str], options: ReadOptions) -> Iterator[Source]:
    """`wanted` are the columns asked for, the response first. They tell the header from titles above it."""
    with ExitStack() as stack:
        path = Path(name)
        if name == "-" or not path.is_file():
            # A pipe cannot be read twice, so it is copied to the disk, not to memory.
            pipe = sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb"))
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        with path.open("rb") as file:
            signature = file.read(4)
        if not signature:
            raise FileError("the file is empty")
        source = _SIGNATURES.get(signature, read_text)(path, wanted, options)
        if options.sheet is not None and _SIGNATURES.get(signature) is not read_excel:
            raise FileError("--sheet was given, but this is not a workbook")
        yield source
