"""The effect of an input that has several coefficients: a category, a curve, or part of a product."""

from reportgen.record.base import Frozen


class Change(Frozen, frozen=True):
    """The change in the linear predictor from one value of the input, or one level, to another."""

    start: float | str
    end: float | str
    estimate: float
    se: float | None
    ci_low: float | None
    ci_high: float | None


class Profile(Frozen, frozen=True):
    """Any other inputs that it is multiplied by are at their averages."""

    # For a category, from its commonest level to each other. For a number, steps of one standard deviation,
    # first the one across its average.
    steps: tuple[Change, ...]
    curve: tuple[Change, ...] = ()  # From its average to each of a row of values. Empty for a straight line.
    in_product: bool = False
