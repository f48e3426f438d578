"""Run plain Python arithmetic on stand-ins, and write down what it did as lines of Triton."""

import math
from collections.abc import Iterable
from typing import Any

from numeric import arithmetic
from numeric.tensors.operands import ABSENT


def _method(template: str) -> Any:
    return lambda *operands: Node(template, *operands)


class Node:
    """A value in each lane of a kernel: a template filled in with earlier values. An input is a name."""

    def __init__(self, template: str, *operands: Any) -> None:
        self.template, self.operands = template, operands

    def __add__(self, other: Any) -> "Node":
        return self if other is ABSENT else Node("{} + {}", self, other)

    def __sub__(self, other: Any) -> "Node":
        return self if other is ABSENT else Node("{} - {}", self, other)

    def __rsub__(self, other: Any) -> "Node":
        return -self if other is ABSENT else Node("{} - {}", other, self)

    def __mul__(self, other: Any) -> Any:
        return ABSENT if other is ABSENT else Node("{} * {}", self, other)

    __radd__, __rmul__ = __add__, __mul__
    __truediv__ = _method("{} / {}")
    __and__ = __rand__ = _method("{} & {}")
    __or__ = __ror__ = _method("{} | {}")
    __lt__, __le__ = _method("{} < {}"), _method("{} <= {}")
    __gt__, __ge__ = _method("{} > {}"), _method("{} >= {}")
    __eq__, __ne__ = _method("{} == {}"), _method("{} != {}")
    __abs__, __invert__ = _method("tl.abs({})"), _method("~{}")
    __hash__ = object.__hash__

    def __neg__(self) -> "Node":
        return self * -1.0  # Triton's own minus subtracts from zero, which loses the sign of a zero

    def __bool__(self) -> bool:
        raise TypeError("A traced function must not branch on a value.")


class Positive(Node):
    """An input that is known to be above zero, so that code may branch on that."""

    def __gt__(self, other: Any) -> Any:
        return True if other == 0.0 else super().__gt__(other)

    def __eq__(self, other: Any) -> Any:
        return False if other == 0.0 else super().__eq__(other)

    __hash__ = object.__hash__


arithmetic.where.register(Node, _method("tl.where({}, {}, {})"))
arithmetic.sqrt.register(Node, _method("tl.sqrt({})"))
arithmetic.product_error.register(Node, lambda a, b, product: Node("tl.fma({}, {}, {})", a, b, -product))


def _constant(value: Any) -> Node:
    """A bare float would be a float32 to Triton."""
    if isinstance(value, bool):
        return Node("tl.full([LANES], {}, tl.int1)", Node(str(int(value))))
    if isinstance(value, int):
        return Node(str(value))
    return Node(
        "tl.full([LANES], {}, tl.float64)", Node(repr(value) if math.isfinite(value) else f"float('{value}')")
    )


def render(outputs: Iterable[tuple[str, Any]]) -> list[str]:
    """Lines that compute each value that is needed, once, and then put the outputs into their statements."""
    names: dict[Node, str] = {}
    lines: dict[str, str] = {}  # the name of each expression

    def name(value: Any) -> str:
        pending = [root := value if isinstance(value, Node) else _constant(value)]
        while pending:  # a solve is too deep for recursion
            node = pending[-1]
            if waiting := [o for o in node.operands if isinstance(o, Node) and o not in names]:
                pending.extend(reversed(waiting))
                continue
            text = node.template.format(
                *(names[o] if isinstance(o, Node) else name(o) for o in node.operands)
            )
            names[pending.pop()] = lines.setdefault(text, f"v{len(lines)}") if node.operands else text
        return names[root]

    statements = [statement.format(name(value)) for statement, value in outputs]
    return [f"{target} = {text}" for text, target in lines.items()] + statements
