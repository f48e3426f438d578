"""Where each number lies in the flat buffers that the kernels and the solver pass to each other.

A slot is a column's number. Slot 0 is the intercept's column of ones, slots 1 to k - 1 are the predictors
or powers, and the responses follow. k counts slot 0 even in a model without an intercept.
A pair is two floats, a high and a low part, whose sum is the value.
"""

from typing import Any, NamedTuple


class Header(NamedTuple):
    """A table describes the input to the kernels as whole numbers: these, then an Entry for each block."""

    k: int
    degree: int
    slots: int  # k and the responses
    intercept: int
    weighted: int
    drop: int
    blocks: int
    # The first slot whose products with earlier ones are wanted. Residuals get their squares.
    first_product: int
    start: int = 0  # in a kernel, the table's own address


class Entry(NamedTuple):
    """Adjacent columns of one dtype."""

    address: int
    storage: int  # an index into STORAGES
    columns: int
    row_stride: int  # in bytes
    column_stride: int
    slot: int  # of the first column
    ticks: int  # per second, for times


STORAGES = ["float64", "float32", "float16", "bfloat16", "bool", "int8", "uint8", "int16", "uint16"]
STORAGES += ["int32", "uint32", "int64", "uint64", "time64"]
FIRST_PAIRED_STORAGE = STORAGES.index("int64")  # from here on, a value may need a pair

# A member is one fit of a batch: byte offsets into the blocks of weights, x and y, and a range of rows.
W_OFFSET, X_OFFSET, Y_OFFSET, START, STOP, MEMBER_SIZE = range(6)

# Moments are pairs. The first holds the number of rows and the relative error of the sums. Then each slot r
# has a row: its products with slots 0 to min(r, k) - 1, its square, and from k + 1 on these entries.
SHIFT = 1  # what was subtracted from the column
SPREAD = 2  # a bound on the error of the column's sum, and one on its largest magnitude
NOISE = 3  # a bound on the error of one residual
ROW_EXTRAS = 4

# A result starts with the number of rows, the rank, and the number of suspects: columns that were left out
# because they seem aliased. Then come the shifts (k high and k low parts), with statistics the k by k
# inverse factor, and a record for each response. That factor is lower triangular, and is kept as pairs: the
# low part of an entry below the diagonal stands opposite it, above the diagonal.
COUNT, RANK, SUSPECT, RESULT_HEADER = range(4)
# A record is DECIDED if it is right, REFINE if a second pass may make it so, and else EXACT.
DECIDED, REFINE, EXACT = 0.0, 1.0, 2.0


def moment_row(k: int, slot: int) -> int:
    return 1 + slot * (k + ROW_EXTRAS)


def moment_rows(moments: Any, k: int) -> Any:
    """View the moments of one member, (1, size), as (slots, entries, the two parts of a pair)."""
    return moments[0, 2:].reshape(-1, k + ROW_EXTRAS, 2)


class Record(NamedTuple):
    """One response's part of a result: where each field starts, or else the fields themselves."""

    status: Any
    rss: Any
    r2: Any
    params: Any  # this and the rest have k numbers each
    curve: Any  # the high parts of the unrounded solution
    curve_low: Any
    stderr: Any  # only with statistics


def result_size(k: int, statistics: bool, responses: int) -> int:
    return RESULT_HEADER + (2 + statistics * k) * k + responses * (3 + (3 + statistics) * k)


def record_places(k: int, statistics: bool, response: int) -> Record:
    start = result_size(k, statistics, response)
    return Record(start, start + 1, start + 2, start + 3, start + 3 + k, start + 3 + 2 * k, start + 3 + 3 * k)
