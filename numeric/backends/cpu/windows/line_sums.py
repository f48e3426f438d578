"""The sums of a straight line as LLVM's wide integers, for kernels.

Values have at most 62 bits and there are fewer than 2^31 of them. So a sum of products has 155 bits, the
determinant 186, the intercept's numerator 249 and that of the RSS 372.
"""

from typing import Any

from llvmlite import ir

from numeric.backends.cpu.lanes import BIT, DOUBLE, INT64, Value, power_of_two, traced

VALUE_BITS = 62
# The integers are kept in this order. The parameters are the last two over the DETERMINANT.
N, X, Y, XX, XY, YY, DETERMINANT, SLOPE, LEVEL = range(9)
INTEGER_BYTES = 32
_STORED = ir.IntType(8 * INTEGER_BYTES)


class Integer:
    """A signed integer whose operators emit instructions, and wrap around at its width."""

    def __init__(self, builder: Any, llvm: Any) -> None:
        self.builder, self.llvm, self.width = builder, llvm, llvm.type.width

    def __add__(self, other: "Integer") -> "Integer":
        return Integer(self.builder, self.builder.add(self.llvm, other.to(self.width).llvm))

    def __sub__(self, other: "Integer") -> "Integer":
        return Integer(self.builder, self.builder.sub(self.llvm, other.to(self.width).llvm))

    def __mul__(self, other: "Integer") -> "Integer":
        return Integer(self.builder, self.builder.mul(self.llvm, other.to(self.width).llvm))

    def __lshift__(self, other: "Integer") -> "Integer":
        return Integer(self.builder, self.builder.shl(self.llvm, other.to(self.width).llvm))

    def to(self, width: int) -> "Integer":
        resize = self.builder.sext if width > self.width else self.builder.trunc
        return Integer(self.builder, resize(self.llvm, ir.IntType(width)))

    def pair(self) -> tuple[Value, Value]:
        """The leading 106 bits."""
        builder, kind = self.builder, self.llvm.type
        negative = builder.icmp_signed("<", self.llvm, kind(0))
        size = builder.select(negative, builder.neg(self.llvm), self.llvm)
        zeros = builder.ctlz(builder.or_(size, kind(1)), BIT(0))
        leading, parts = builder.shl(size, zeros), []
        for dropped in (self.width - 53, self.width - 106):
            bits = builder.and_(builder.trunc(builder.lshr(leading, kind(dropped)), INT64), INT64(2**53 - 1))
            part = builder.sitofp(builder.select(negative, builder.neg(bits), bits), DOUBLE)
            exponent = builder.sub(INT64(dropped), builder.trunc(zeros, INT64))
            parts.append(Value(builder, part) * power_of_two(Value(builder, exponent)))
        high = parts[0] + parts[1]
        return high, parts[1] - (high - parts[0])


def _place(start: Value, index: int | Value) -> Any:
    builder = start.builder
    offset = builder.mul(index.llvm if isinstance(index, Value) else INT64(index), INT64(INTEGER_BYTES))
    return builder.inttoptr(builder.add(start.llvm, offset), _STORED.as_pointer())


def _load(start: Value, index: int | Value, width: int = _STORED.width) -> Integer:
    return Integer(start.builder, start.builder.load(_place(start, index), align=8)).to(width)


def _store(start: Value, index: int, value: Integer) -> None:
    start.builder.store(value.to(_STORED.width).llvm, _place(start, index), align=8)


def _count(start: Value, width: int) -> Integer:
    """Known to be short and positive, which saves most of a long multiplication."""
    return Integer(start.builder, start.builder.zext(_load(start, N, 64).llvm, ir.IntType(width)))


@traced
def add_point(start: Value, times: Value, x: Value, y: Value) -> Value:
    """Add a row once, or take it away with `times` = -1."""
    n, a, b = (Integer(start.builder, value.llvm) for value in (times, x, y))
    signed_a, signed_b = (n * a).to(128), (n * b).to(128)
    for index, term in enumerate((n, signed_a, signed_b, signed_a * a, signed_a * b, signed_b * b)):
        _store(start, index, _load(start, index) + term)
    return start


@traced
def apply_cramer(start: Value) -> Value:
    n, x, y, xx, xy = _count(start, 256), *(_load(start, index) for index in (X, Y, XX, XY))
    _store(start, DETERMINANT, n.to(192) * xx - x.to(192) * x)
    _store(start, SLOPE, n.to(192) * xy - x.to(192) * y)
    _store(start, LEVEL, y * xx - x * xy)
    return start


@traced
def as_pair(start: Value, index: Value) -> tuple[Value, Value]:
    return _load(start, index).pair()


@traced
def squares(start: Value) -> tuple[Value, Value]:
    """n times the total sum of squares, and n times the determinant times the RSS."""
    y, slope = _load(start, Y, 192), _load(start, SLOPE, 384)
    total = _count(start, 192) * _load(start, YY) - y * y
    return total.pair()[0], (_load(start, DETERMINANT, 384) * total - slope * slope).pair()[0]


@traced
def equals_ratio(start: Value, top: Value, bottom: Value, odd: Value, up: Value, down: Value) -> Value:
    """Whether top/bottom is odd·2^(up - down), given that it is so near that wrapping does no harm."""
    builder = start.builder
    factor, up_shift, down_shift = (Integer(builder, value.llvm) for value in (odd, up, down))
    left, right = _load(start, top) << down_shift, (_load(start, bottom) * factor) << up_shift
    return Value(builder, builder.icmp_signed("==", left.llvm, right.llvm))


@traced
def bit_range(value: Value) -> tuple[Value, Value]:
    """For a normal float: the exponent of its lowest bit, and one more than that of its highest."""
    builder = value.builder
    bits = builder.bitcast(value.llvm, INT64)
    top = builder.sub(builder.and_(builder.lshr(bits, INT64(52)), INT64(2047)), INT64(1022))
    zeros = builder.cttz(builder.or_(bits, INT64(2**52)), BIT(0))
    return Value(builder, builder.add(builder.sub(top, INT64(53)), zeros)), Value(builder, top)
