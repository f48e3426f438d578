"""Open a path or standard input as a `Source`, whatever its format."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from numeric.inputs.files.excel import read_excel
from numeric.inputs.files.parquet import read_parquet
from numeric.inputs.files.source import FileError, Request, Source
from numeric.inputs.files.text import read_text

_SIGNATURES = {b"PAR1": read_parquet, b"PK\x03\x04": read_excel, b"\xd0\xcf\x11\xe0": read_excel}


@contextmanager
def open_source(name: str, request: Request) -> Iterator[Source]:
    with ExitStack() as stack:
        path = Path(name)
        if name == "-" or not path.is_file():
            # A pipe cannot be read twice, so it is copied to the disk, not to memory.
            pipe = sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb"))
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        if not (signature := stack.enter_context(path.open("rb")).read(4)):
            raise FileError("the file is empty")
        read = _SIGNATURES.get(signature, read_text)
        if request.sheet is not None and read is not read_excel:
            raise FileError("--sheet was given, but this is not a workbook")
        yield read(path, request)
