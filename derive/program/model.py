"""What a solver fits, and what it offers."""

from collections.abc import Iterator
from typing import NamedTuple

MAX_PREDICTORS = 12  # where the size is fixed; one more without an intercept
MAX_DEGREE = 8
MAX_BOUNDED_DEGREE = 10


class Model(NamedTuple):
    """What is fitted. Without a number of predictors, it is any number of them."""

    predictors: int | None = 1
    degree: int = 1
    intercept: bool = True

    @property
    def terms(self) -> int:
        """The number of coefficients besides the intercept."""
        return (self.predictors or 1) * self.degree

    @property
    def params(self) -> int:
        return self.terms + self.intercept

    @property
    def order(self) -> str:
        """Which parameter is which."""
        slopes = "the coefficients " + ("in rising powers of x" if self.degree > 1 else "in the order of x")
        return "the intercept, then " * self.intercept + (slopes if self.terms > 1 else "the slope")

    @property
    def condition(self) -> str:
        """When the parameters are unique."""
        if self.degree > 1:
            values = f"{self.degree + 1} values" if self.intercept else f"{self.degree} values besides 0"
            return f"x takes at least {values}"
        if self.predictors == 1:
            return "x is not constant" if self.intercept else "x is not all zero"
        return f"the columns of x{' and a column of ones' * self.intercept} are independent"

    @classmethod
    def with_sizes(cls, predictors: int, params: int) -> Iterator["Model"]:
        """The models within the limits that have these numbers of predictors and parameters."""
        for intercept in (True, False):
            model = cls(predictors, params - intercept if predictors == 1 else 1, intercept)
            is_within = (
                1 <= predictors <= MAX_PREDICTORS + (not intercept) and 1 <= model.degree <= MAX_DEGREE
            )
            if is_within and model.params == params:
                yield model

    def __str__(self) -> str:
        count = {None: "any number of predictors", 1: "one predictor"}
        what = count.get(self.predictors, f"{self.predictors} predictors")
        if self.degree > 1:
            what = f"a polynomial of degree {self.degree}"
        return f"{what}, {'with an' if self.intercept else 'without an'} intercept"


LINE = Model()


class Features(NamedTuple):
    """The options that add to a solver."""

    weights: bool = False
    ridge: bool = False
    forget: bool = False
    stderr: bool = False
