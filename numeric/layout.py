"""Where each number lies in the flat buffers that the back ends and the solver pass to each other.

Columns are numbered by slot. Slot 0 is the intercept's column of ones, slots 1 to k - 1 are the predictors
or powers, and the responses follow. k counts slot 0 even in a model without an intercept.
"""

# A table describes the input: a header, then one entry per source (a block of columns of one dtype).
SLOTS, DEGREE, RESPONSES, INTERCEPT, WEIGHTED, DROP, SOURCES, TABLE_HEADER = range(8)
ADDRESS, KIND, COLUMNS, ROW_STRIDE, COLUMN_STRIDE, SLOT, TICKS, PRECISION, SOURCE_SIZE = range(9)
# How a source is stored. The last three can hold more than a float64. time64 counts TICKS per second.
KINDS = ["float64", "float32", "float16", "bfloat16", "bool", "int8", "uint8", "int16", "uint16"]
KINDS += ["int32", "uint32", "int64", "uint64", "time64"]

# A member is one fit: byte offsets into the sources of weights, x and y, and a range of rows.
W_OFFSET, X_OFFSET, Y_OFFSET, START, STOP, MEMBER_SIZE = range(6)

# Moments are pairs. The first holds the number of rows and the relative error of the sums. Then each slot r
# has a row: its products with slots 0 to min(r, k) - 1, its square, and from k + 1 on these entries.
SHIFT = 1  # what was subtracted from the column
SPREAD = 2  # a bound on the error of the column's sum, and one on its largest magnitude
NOISE = 3  # a bound on the error of one residual; and 1 if the row's products are exact ones, rounded
ROW_EXTRAS = 4

# A result starts with the number of rows, the rank, and how many columns were left out on suspicion alone.
# Then come the shifts (k high and k low parts), with statistics the k by k inverse factor, and the records.
COUNT, RANK, SUSPECT, RESULT_HEADER = range(4)
# A record is one response's fit: three numbers, then the parameters, the curve's high and low parts and,
# with statistics, the standard errors, k of each.
STATUS, RSS, R2, RECORD_HEADER = range(4)
PARAMS, CURVE, CURVE_LOW, STDERR = range(4)
DECIDED, REFINE, EXACT = 0.0, 1.0, 2.0


def moment_row(k: int, slot: int) -> int:
    return 1 + slot * (k + ROW_EXTRAS)


def record_start(k: int, statistics: bool, response: int) -> int:
    return RESULT_HEADER + (2 + statistics * k) * k + response * (RECORD_HEADER + (3 + statistics) * k)
