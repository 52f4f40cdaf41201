"""How terms and the outcome are made from columns, so that sentences can use the columns' own units."""

from typing import Literal

from msgspec import field

from reportgen.record.base import Frozen
from reportgen.record.claims import Slope


class Form(Frozen, frozen=True):
    """A term of one column, or the outcome, as a function of one input x.

    A `line` is rate × x and a `log` is rate × ln x, each plus any constant. A `curve`, such as √x, only
    rises or only falls with x, as the sign of `rate` says. A `condition`, such as x > 3, is 1 or 0.
    """

    shape: Literal["line", "log", "curve", "condition"]
    input: str
    rate: float = 1.0
    whole: bool = False  # x seems to be counted in whole numbers, so no step is less than 1.
    values: tuple[float, float] | None = None  # Set if x has only these two, as a 1/2 code has.


class ProductForm(Frozen, frozen=True):
    """A column that is the product of some numbers in the rows that have these levels, and is else zero."""

    numbers: tuple[str, ...]  # By their labels.
    levels: dict[str, str]  # A flag's is "1".


class FittedCurve(Frozen, frozen=True):
    """The course of the linear predictor as one input rises through its range."""

    rises_first: bool
    turns: tuple[float, ...]  # The input's values at which it changes direction.


class FittedSlope(Frozen, frozen=True):
    """An input's slope in one group of rows."""

    slope: Slope
    estimate: float


class Forms(Frozen, frozen=True):
    """A term or an outcome that has none of the shapes of a `Form` is absent."""

    outcome: Form | None = None
    terms: dict[str, Form] = field(default_factory=dict)
    products: dict[str, ProductForm] = field(default_factory=dict)  # By coefficient.
    curves: dict[str, FittedCurve] = field(default_factory=dict)  # By input.
    slopes: dict[str, tuple[FittedSlope, ...]] = field(default_factory=dict)  # By input.
    # For a coefficient, the terms that do most to make it differ from its estimate alone.
    adjusted_by: dict[str, tuple[str, ...]] = field(default_factory=dict)
