"""The coefficients that were handed over, and how they compare with the refit."""

from typing import Literal

from reportgen.record.base import Check, Frozen


class ReportedValue(Frozen, frozen=True):
    """A coefficient as it was handed over. `tolerance` is half of its last printed digit."""

    name: str
    estimate: float | None
    tolerance: float | None = None


class Reconciled(Frozen, frozen=True):
    """A coefficient as handed over, beside the refit's."""

    name: str
    reported: float | None
    refit: float | None
    tolerance: float | None
    result: Literal["agrees", "differs", "unknown", "absent", "unidentified", "penalised"]


class Reproduction(Check, frozen=True, tag="reproduction"):
    coefficients: tuple[Reconciled, ...] = ()
