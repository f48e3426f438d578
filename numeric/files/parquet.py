"""Parquet, streamed. Its columns have names and types already."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from numeric.files.source import Chunk, Expected, FileError, ReadOptions, Source

CHUNK_ROWS = 2**18


def read_parquet(path: Path, wanted: Sequence[str], options: ReadOptions) -> Source:
    if options.skip:
        raise FileError("--skip does not apply to Parquet, which has no lines above its table")
    table = pl.scan_parquet(path.resolve(), glob=False)
    try:
        names = table.collect_schema().names()
        rows = table.select(pl.len()).collect().item()
    except pl.exceptions.PolarsError as error:
        raise _damaged(error) from None

    def chunks(expected: Expected) -> Iterator[Chunk]:
        done = 0
        try:
            for cells in table.collect_batches(chunk_size=CHUNK_ROWS):
                first, done = done + 1, done + cells.height
                yield Chunk(cells, pl.int_range(first, done + 1, eager=True), done / rows)
        except pl.exceptions.PolarsError as error:
            raise _damaged(error) from None

    return Source(names, chunks, typed_by_people=False)


def _damaged(error: Exception) -> FileError:
    return FileError(f"the Parquet file is damaged ({str(error).splitlines()[0]})")
