"""The tracer's spellings for Triton, and the lines of code that a traced computation becomes."""

import math
from collections.abc import Iterable
from typing import Any

from numeric.core.tracing import Traced

_INFIX = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "and_": "&", "or_": "|"}
_INFIX |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_TEMPLATES = {operation: f"{{}} {sign} {{}}" for operation, sign in _INFIX.items()}
_TEMPLATES |= {"abs": "tl.abs({})", "invert": "~{}", "sqrt": "tl.sqrt({})"}
_TEMPLATES |= {"where": "tl.where({}, {}, {})", "fma": "tl.fma({}, {}, {})"}


class Node(Traced):
    """A value in each lane of a kernel: a template filled in with earlier values. An input is a name."""

    def __init__(self, template: str, *operands: Any) -> None:
        self.template, self.operands = template, operands

    def apply(self, operation: str, *operands: Any) -> "Node":
        if operation == "neg":  # Triton's own minus subtracts from zero, which loses the sign of a zero
            return self * -1.0
        return Node(_TEMPLATES[operation], *operands)


class Positive(Node):
    """An input that is known to be above zero, so that code may branch on that."""

    def apply(self, operation: str, *operands: Any) -> Any:
        if operation in ("gt", "eq") and operands[1] == 0.0:
            return operation == "gt"
        return super().apply(operation, *operands)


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
