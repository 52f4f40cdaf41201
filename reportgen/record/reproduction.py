"""The coefficients that were handed over, and how they compare with the refit."""

import math
from typing import Literal

from reportgen.record.base import Check, Frozen

RowResult = Literal[
    "agrees",
    "differs",
    "renamed",  # Its name is unknown, and it equals a coefficient that the table does not name.
    "unknown",  # The model has no such coefficient.
    "absent",  # The table has no estimate for it.
    "given",  # The data fix it only in combination with others, which were compared given its value.
    "unidentified",  # The data determine no value for it.
    "penalised",
]
ErrorResult = Literal["agrees", "close", "differs"]
# What a table's figures can be without its names or headings showing it.
TableConvention = Literal["effect", "sum", "helmert", "ratios"]


class ReportedValue(Frozen, frozen=True):
    """A coefficient as it was handed over. A tolerance is half of the figure's last printed digit."""

    name: str
    estimate: float | None
    tolerance: float | None = None  # None if it came from a fitted object.
    se: float | None = None
    se_tolerance: float | None = None

    def as_logarithm(self) -> "ReportedValue":
        """The coefficient, if this is its odds or rate ratio.

        The error is left out, because programs differ on which of the two scales they give it.
        """
        if not self.estimate:  # Absent, or rounded to nothing, which has no logarithm.
            return ReportedValue(self.name, None)
        widest = -math.log1p(-(self.tolerance or 0.0) / self.estimate)
        return ReportedValue(self.name, math.log(self.estimate), widest)


class Reconciled(Frozen, frozen=True):
    """A coefficient as handed over, beside the refit's on the same coding."""

    name: str
    reported: float | None
    refit: float | None
    tolerance: float | None
    result: RowResult
    reported_name: str | None = None  # If it is renamed, what the table calls it.
    reported_se: float | None = None
    refit_se: float | None = None
    se_result: ErrorResult | None = None  # None unless the standard errors were compared.


class AssumedOrder(Frozen, frozen=True):
    """The order of a category's levels under which the table agrees, and which the data do not record."""

    column: str
    levels: tuple[str, ...]


class Reproduction(Check, frozen=True, tag="reproduction"):
    """Is this the model that was handed over?"""

    coefficients: tuple[Reconciled, ...] = ()
    convention: TableConvention | None = None
    assumed_orders: tuple[AssumedOrder, ...] = ()
    likely_cause: str | None = None  # If it fails: what the object's own solver is known to get wrong.
