"""The library in which a fit hands out its numbers. NumPy is here; tensors.py has the other one."""

from collections.abc import Callable
from typing import Any

from numeric.results.estimate import Estimate


class Output:
    def export(self, values: Any, name: str | None = None) -> Any:
        """A copy that the user may change. `name` is given for a result that can have a gradient."""
        # A parameter's values may lie side by side, and turning them is slow.
        return values.copy(order="K")[()]

    def residuals(self, estimate: Estimate, x: Any, y: Any) -> Any:
        """y minus the curve at x. A y of None stands for zero."""
        data, index = estimate.read(x, y)
        return estimate.residuals(data)[index][()]

    def per_row(self, compute: Callable[..., Any], estimate: Estimate, x: Any, y: Any, *options: Any) -> Any:
        """Run a function of numeric.results.per_row, whose result has no gradient."""
        data, index = estimate.read(x, y)
        return self.export(compute(estimate, data, *options)[index])


ARRAYS = Output()
