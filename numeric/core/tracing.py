"""Run plain Python arithmetic on stand-ins, and so turn it into code for LLVM or Triton.

That is how the generated steps and the solver reach every kernel from one text. A back end subclasses
`Traced`, and says in `apply` how it spells each operation.
"""

from collections.abc import Callable
from typing import Any

from numeric.core import arithmetic

ABSENT = 0  # a low part that is known to be zero. Unlike 0.0, it costs no instruction in a traced program


def _operator(operation: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: "Traced", *others: Any) -> Any:
        return self.apply(operation, *((*others, self) if reflected else (self, *others)))

    return method


class Traced:
    """Stands for a number, or for one in each lane of a vector."""

    def apply(self, operation: str, *operands: Any) -> Any:
        """The result of an operation, named as in `operator` or `numeric.core.arithmetic`."""
        raise NotImplementedError

    def __add__(self, other: Any) -> Any:
        return self if other is ABSENT else self.apply("add", self, other)

    def __sub__(self, other: Any) -> Any:
        return self if other is ABSENT else self.apply("sub", self, other)

    def __rsub__(self, other: Any) -> Any:
        return -self if other is ABSENT else self.apply("sub", other, self)

    def __mul__(self, other: Any) -> Any:
        return ABSENT if other is ABSENT else self.apply("mul", self, other)

    __radd__, __rmul__ = __add__, __mul__
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", reflected=True)
    __and__ = __rand__ = _operator("and_")
    __or__ = __ror__ = _operator("or_")
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")
    __neg__, __abs__, __invert__ = _operator("neg"), _operator("abs"), _operator("invert")
    __hash__ = object.__hash__

    def product_error(self, other: Any, product: Any) -> Any:
        return self.apply("fma", self, other, -product)

    def __bool__(self) -> bool:
        raise TypeError("Traced code may branch on sizes only, never on a value.")


arithmetic.fma.register(Traced, _operator("fma"))
arithmetic.sqrt.register(Traced, _operator("sqrt"))
arithmetic.where.register(Traced, _operator("where"))
arithmetic.product_error.register(Traced, lambda a, b, product: a.product_error(b, product))
