"""What a fit remembers of its input."""

from typing import NamedTuple

from numeric.core.model import Model
from numeric.inputs.blocks import Format, Kind


class Design(NamedTuple):
    """The names, kinds and precisions of the columns. New rows are read by it, and must agree with it."""

    formats: tuple[Format, ...]  # of each column of x
    response: Format
    names: list[str] | None = None  # of the columns of x, if they had any
    response_names: list[str] | None = None

    @property
    def predictors(self) -> int:
        return len(self.formats)

    @property
    def has_fine_times(self) -> bool:
        """Whether a column counts fractions of a second."""
        return any(format.ticks > 1 for format in (*self.formats, self.response))

    def parameter_names(self, model: Model) -> list[str]:
        names = self.names or (["x"] if self.predictors == 1 else [f"x{at}" for at in range(self.predictors)])
        powers = [f"{names[0]}^{power}" for power in range(2, model.degree + 1)]
        return ["intercept"] * model.intercept + names + powers

    def check_predictors(self, count: int) -> None:
        if count != self.predictors:
            raise ValueError(
                f"The fit has {self.predictors} predictors, but x has {count}. Pass the same ones."
            )

    def check_kind(self, column: int, given: Kind) -> None:
        """Refuse another kind of value for this column of x. The one past the last is y."""
        is_response = column == self.predictors
        fitted = (self.response if is_response else self.formats[column]).kind
        if not given.agrees_with(fitted):
            label = "y" if is_response else f"Column {self.names[column] if self.names else column!r} of x"
            zones = {given, fitted} == {Kind.NAIVE_TIME, Kind.ZONED_TIME}
            remedy = "Set or remove the zone, as tz_localize does" if zones else f"Pass {fitted}"
            raise TypeError(f"{label} holds {given}, but the fit was made with {fitted}. {remedy}.")
