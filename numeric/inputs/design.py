"""What a fit remembers of its input."""

from typing import Any, NamedTuple, Protocol

from numeric.core.model import Model
from numeric.inputs.blocks import Format, Kind
from numeric.inputs.labels import ROWS, Dimension, shared_dimensions, shared_members


class Expansion(Protocol):
    """How a formula or a model turns a table into the columns of a fit, with its levels and transforms."""

    names: list[str]  # of the parameters
    intercept_place: int  # among them
    title: str  # for a summary, in place of the fitted equation

    def predictors(self, data: Any) -> tuple[Any, bool]:
        """x, and whether the data was a single row."""

    def response(self, data: Any, y: Any) -> Any:
        """y as given or, if it is a table or None, computed from that or from the data."""

    def weights(self, data: Any, weights: Any) -> Any:
        """The weights as given, from the column that they name or, for None, as the fit found them."""


class Design(NamedTuple):
    """The names, kinds and precisions of the columns. New rows are read by it, and must agree with it."""

    formats: tuple[Format, ...]  # of each column of x
    response: Format
    names: list[str] | None = None  # of the columns of x, if they had any
    response_names: list[str] | None = None
    expansion: Expansion | None = None
    members: tuple[Any, ...] = ()  # xarray's labels along each axis of the batch, or None where it has none
    dimensions: tuple[Dimension, ...] = ()

    @property
    def predictors(self) -> int:
        return len(self.formats)

    @property
    def has_fine_times(self) -> bool:
        """Whether a column counts fractions of a second."""
        return any(format.ticks > 1 for format in (*self.formats, self.response))

    def parameter_names(self, model: Model) -> list[str]:
        if self.expansion:
            return list(self.expansion.names)
        names = self.names or (["x"] if self.predictors == 1 else [f"x{at}" for at in range(self.predictors)])
        powers = [f"{names[0]}^{power}" for power in range(2, model.degree + 1)]
        return ["intercept"] * model.intercept + names + powers

    def check_axes(self, new: "Design") -> None:
        """Refuse new rows from an xarray whose axes are not the fit's. What were rows may now be a batch."""
        if len(new.dimensions) > 1:  # a vector of new values may lie along any axis
            shared_dimensions([(own for own in self.dimensions if own.place != ROWS), new.dimensions])
        shared_members([self.members, new.members])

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
