"""The arithmetic of pairs, balls and tallies. The rounding checker proves each rule from its text."""

from typing import NamedTuple

from derive.checker.rounding.contracts import DIVISOR_MARGIN, TALLY_TERMS
from derive.checker.rounding.floats import FORMATS
from derive.program.builder import BALL, PAIR, Code, Value, typed
from derive.program.nodes import BOOL, REAL, Member, Node, Parameter, Struct

TALLY = Struct(
    "Tally",
    (*PAIR.members, Member("mass", REAL)),
    f"A quick sum of up to {TALLY_TERMS} terms. Their magnitudes add up to its mass, which limits its error.",
)


class Literals(NamedTuple):
    u: str
    u_squared: str
    up: str
    tiny: str
    largest: str


LITERALS = {
    "float64": Literals("1.12e-16", "1.24e-32", "1.000000000000002", "1e-300", "1.7e308"),
    "float32": Literals("5.97e-8", "3.56e-15", "1.000001", "1e-36", "3.4e38"),
}


def _of(kind: Struct | str, *names: str) -> list[Parameter]:
    return [Parameter(name, kind) for name in names]


class Rules:
    """Writes the rules into a program. `may_fuse` is for C, whose compilers may contract a*b + c."""

    def __init__(self, code: Code, may_fuse: bool) -> None:
        self.code, self.may_fuse = code, may_fuse
        literals = LITERALS[code.program.dtype]
        self.u = code.constant("U", literals.u, "the unit roundoff, rounded up")
        self.u2 = code.constant("U2", literals.u_squared, "the square of the unit roundoff, rounded up")
        self.up = code.constant("UP", literals.up, "makes up for the rounding of a radius")
        self.tiny = code.constant("TINY", literals.tiny, "makes up for underflow")
        self.largest = code.constant("LARGEST", literals.largest, "nearly the largest finite number")
        code.struct(PAIR)
        code.struct(BALL)
        self._exact_steps()
        self._from_floats()
        self._arithmetic()
        self._questions()

    def _return(self, struct: Struct, *values: Value | int) -> None:
        self.code.emit("return", self.code.record(struct, *values))

    def _exact_steps(self) -> None:
        code = self.code
        with code.function("two_sum", "a + b, exactly (Knuth).", *_of(REAL, "a", "b"), result=PAIR) as (a, b):
            high = code.let("high", a + b)
            taken = code.let("taken", high - a)
            self._return(PAIR, high, (a - (high - taken)) + (b - taken))

        def by_halves(a: Value, b: Value) -> None:
            splitter, halves = FORMATS[code.program.dtype].splitter, []
            code.comment("Split each factor in two, so that every product below is exact.")
            for name, value in (("a", a), ("b", b)):
                scaled = code.let(f"{name}_scaled", value * splitter + value)
                top = code.let(f"{name}_top", scaled - (scaled - value))
                halves += [top, code.let(f"{name}_rest", value - top)]
            a_top, a_rest, b_top, b_rest = halves
            top, middle = code.let("top", a_top * b_top), code.let("middle", a_top * b_rest + a_rest * b_top)
            high = code.let("high", top + middle)
            self._return(PAIR, high, top - high + middle + a_rest * b_rest)

        comment = "a * b, exactly unless it underflows (Dekker)."
        with code.function("two_product", comment, *_of(REAL, "a", "b"), result=PAIR) as (a, b):
            if not self.may_fuse:
                return by_halves(a, b)
            with code.block() as fused:
                code.comment("Not a * b, which the compiler could fuse into a later sum.")
                high = code.let("high", Value(Node("fma", a.node, b.node, typed(0, REAL).node), REAL))
                self._return(PAIR, high, Value(Node("fma", a.node, b.node, (-high).node), REAL))
            with code.block() as plain:
                by_halves(a, b)
            return code.emit("if fused", tuple(fused), tuple(plain))

    def _from_floats(self) -> None:
        code = self.code

        def as_given(value: Value) -> Value:
            if not self.may_fuse:
                return value
            code.comment("Volatile, so that a product of the caller's is rounded, and not fused into ours.")
            return code.let("given", value, "volatile")

        with code.function("exact", "A number with no error.", *_of(REAL, "a"), result=BALL) as (a,):
            self._return(BALL, as_given(a), 0, 0)
        with code.function("difference", "a - b, with no error.", *_of(REAL, "a", "b"), result=BALL) as (
            a,
            b,
        ):
            gap = code.let("gap", code.call("two_sum", as_given(a), -b))
            self._return(BALL, gap.high, gap.low, 0)

    def _arithmetic(self) -> None:
        code, u2, tiny = self.code, self.u2, self.tiny
        operands = _of(BALL, "a", "b")

        def finish(high: Value, low: Value, radius: Value) -> None:
            total = code.let("total", code.call("two_sum", high, low))
            self._return(BALL, total.high, total.low, code.let("radius", (radius + tiny) * self.up))

        comment = "In each rule, the radius covers those of the operands and the rule's own rounding."
        with code.function("add", comment, *operands, result=BALL) as (a, b):
            top = code.let("top", code.call("two_sum", a.high, b.high))
            rounding = code.let("rounding", 4 * u2 * (abs(a.high) + abs(b.high)))
            finish(top.high, top.low + (a.low + b.low), a.radius + b.radius + rounding)
        with code.function("subtract", "", *operands, result=BALL) as (a, b):
            negated = code.let("negated", code.record(BALL, -b.high, -b.low, b.radius))
            code.emit("return", a + negated)
        with code.function("multiply", "", *operands, result=BALL) as (a, b):
            top = code.let("top", code.call("two_product", a.high, b.high))
            carried = code.let(
                "carried", abs(a.high) * b.radius + abs(b.high) * a.radius + a.radius * b.radius
            )
            finish(top.high, top.low + (a.high * b.low + a.low * b.high), carried + 16 * u2 * abs(top.high))
        comment = "The result means something only if b is clearly positive."
        with code.function("divide", comment, *operands, result=BALL) as (a, b):
            first = code.let("first", a.high / b.high)
            back = code.let("back", code.call("two_product", first, b.high))
            second = code.let("second", (a.high - back.high - back.low + a.low - first * b.low) / b.high)
            carried = code.let("carried", (a.radius + abs(first) * b.radius + tiny) / b.high)
            finish(first, second, (carried + 40 * u2 * abs(first)) * typed("1.001", REAL))

    def _questions(self) -> None:
        code = self.code
        comment = "How far the number can be from its high part."
        with code.function("error", comment, *_of(BALL, "a"), result=REAL) as (a,):
            code.emit("return", (abs(a.low) + a.radius + self.tiny) * self.up)
        comment = "Whether the number is positive, and known to three digits."
        with code.function("is_clearly_positive", comment, *_of(BALL, "a"), result=BOOL) as (a,):
            code.emit("return", DIVISOR_MARGIN * a.radius < a.high)
        with code.function("is_finite", "", *_of(REAL, "a"), result=BOOL) as (a,):
            code.emit("return", abs(a) <= self.largest)

    def tallies(self) -> None:
        """Cheaper sums for many rows. They keep no radius, so a row costs few operations."""
        code, tally = self.code, Parameter("tally", self.code.struct(TALLY))
        with code.function("tally_value", "", tally, *_of(PAIR, "a"), result=TALLY) as (t, a):
            top = code.let("top", code.call("two_sum", t.high, a.high))
            self._return(TALLY, top.high, t.low + (top.low + a.low), t.mass + abs(a.high))
        with code.function("tally_product", "", tally, *_of(PAIR, "a", "b"), result=TALLY) as (t, a, b):
            top = code.let("top", code.call("two_product", a.high, b.high))
            term = code.let("term", code.record(PAIR, top.high, top.low + a.high * b.low + a.low * b.high))
            code.emit("return", code.call("tally_value", t, term))
        with code.function("close_tally", "", tally, result=BALL) as (t,):
            total = code.let("total", code.call("two_sum", t.high, t.low))
            self._return(BALL, total.high, total.low, TALLY_TERMS**2 * self.u2 * t.mass + self.tiny)

        comment, squares = f"A plain sum of up to {TALLY_TERMS} squares.", Parameter("squares", REAL)
        with code.function("add_square", comment, squares, *_of(PAIR, "a"), result=REAL) as (total, a):
            code.emit("return", total + a.high * a.high)
        with code.function("close_squares", "", squares, result=BALL) as (total,):
            self._return(BALL, total, 0, 2 * TALLY_TERMS * self.u * total + self.tiny)
