"""The quick way to add many rows to a line: in independent lanes, which a compiler turns into vectors."""

from derive.checker.rounding.contracts import TALLY_TERMS
from derive.program.builder import BALL, PAIR, Value, array, typed
from derive.program.frame import Frame
from derive.program.nodes import COUNT, REAL, SIZE, Member, Node, Parameter, Struct
from derive.program.rules import TALLY

LANES = 8


def define_block(frame: Frame, arrays: list[Parameter]) -> None:
    code = frame.code
    frame.rules.tallies()
    lanes = code.constant("LANES", LANES, "rows that are summed side by side")
    code.constant("BLOCK", LANES * TALLY_TERMS, "the most rows that the lanes' tallies can take")
    parts = [member.name for member in TALLY.members]
    struct = code.struct(
        Struct(
            "Lanes",
            tuple(Member(part, array(REAL, lanes)) for part in parts),
            "A tally for each lane, laid out for vector instructions.",
        )
    )
    reads, index = Parameter("lanes", struct, "read"), Parameter("lane", SIZE)
    with code.function("load", "", reads, index, result=TALLY) as (source, lane):
        code.emit("return", code.record(TALLY, *(getattr(source, part)[lane] for part in parts)))
    with code.function(
        "store", "", reads._replace(access="write"), index, Parameter("tally", TALLY)
    ) as values:
        target, lane, tally = values
        for part in parts:
            code.set(getattr(target, part)[lane], getattr(tally, part))
    for kind, names in (("value", "a"), ("product", "ab")):
        parameters = reads._replace(access="write"), index, *(Parameter(name, PAIR) for name in names)
        with code.function(f"lane_{kind}", "", *parameters) as (target, lane, *pairs):
            tally = code.let("tally", code.call(f"tally_{kind}", code.call("load", target, lane), *pairs))
            code.call("store", target, lane, tally)

    # The squares of y enter R² and no parameter, so in float64 they can do without the second half of a pair.
    is_rough = not frame.features.stderr and code.program.dtype == "float64"
    moments = {"sum_x": (0, 1), "sum_y": (0, 2), "sum_xx": (1, 1), "sum_xy": (1, 2), "sum_yy": (2, 2)}
    if is_rough:
        del moments["sum_yy"]
    comment = "Add the rows from start to stop: at most BLOCK, and a multiple of LANES."
    bounds = Parameter("start", SIZE), Parameter("stop", SIZE)
    with code.function("add_block", comment, frame.writes, *arrays, *bounds) as (state, x, y, start, stop):
        frame.set_origin(state, x[start], y[start])
        sums = {name: code.variable(name, struct) for name in moments}
        squares = code.variable("sum_yy", array(REAL, lanes)) if is_rough else None
        zero = frame.opaque("zero", typed(0, REAL))
        empty = code.let("empty", code.record(TALLY, zero, zero, zero))
        for lane in code.loop("lane", 0, lanes, kind=SIZE):
            for total in sums.values():
                code.call("store", total, lane, empty)
            if squares is not None:
                code.set(squares[lane], empty.high)

        for i in code.loop("i", start, stop, lanes, SIZE):
            for lane in code.loop("lane", 0, lanes, kind=SIZE):
                dx = code.let("dx", code.call("two_sum", x[i + lane], -state.origin[0]))
                dy = code.let("dy", code.call("two_sum", y[i + lane], -state.origin[1]))
                for name, total in sums.items():
                    factors = [{1: dx, 2: dy}[column] for column in moments[name] if column]
                    code.call("lane_product" if factors[1:] else "lane_value", total, lane, *factors)
                if squares is not None:
                    code.set(squares[lane], code.call("add_square", squares[lane], dy))

        code.comment("Close the tallies into balls, and add up the lanes.")
        totals = {
            name: code.variable(name.replace("sum", "all"), BALL, 0)
            for name in (*sums, *["sum_yy"] * is_rough)
        }
        for lane in code.loop("lane", 0, lanes, kind=SIZE):
            for name, total in sums.items():
                code.set(totals[name], code.call("close_tally", code.call("load", total, lane)), "+")
            if squares is not None:
                code.set(totals["sum_yy"], code.call("close_squares", squares[lane]), "+")
        for name, (j, k) in (moments | {"sum_yy": (2, 2)}).items():
            code.set(state.sums[j][k], totals[name], "+")
        rows = code.let("rows", (stop - start).cast(REAL))
        code.set(state.sums[0][0], rows, "+")
        code.set(state.count, (stop - start).cast(COUNT), "+")
        if frame.features.stderr:
            code.set(state.rows, rows, "+")


def add_blocks(frame: Frame, state: Value, rows: list[Value], n: Value) -> Value:
    """The statements that add all but the last few rows. Returns how many rows they add."""
    code, (lanes, block) = frame.code, (Value(Node("name", name), SIZE) for name in ("LANES", "BLOCK"))
    whole = code.let("whole", n - n % lanes)
    for start in code.loop("start", 0, whole, block, SIZE):
        stop = code.variable("stop", SIZE, whole)
        with code.when(whole - start > block):
            code.set(stop, start + block)
        if frame.rules.may_fuse:
            code.comment("Volatile, so that rows come from memory, and no caller's product is fused.")
        code.call("add_block", state, *rows, frame.opaque("first", start), stop)
    return whole
