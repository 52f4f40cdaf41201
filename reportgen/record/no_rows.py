"""A model that was audited from its coefficients and their covariance alone."""

from typing import Literal

from reportgen.record.base import Frozen

CovarianceKind = Literal["classical", "robust", "unknown"]


class NoRows(Frozen, frozen=True):
    """No row was examined, so no claim is better than unchallenged.

    The record's count of rows is the fitted object's, or 0 if that is unknown. No figure of fit exists.
    """

    overlap_from: CovarianceKind | None  # Only a classical one measures it truly. None if it is not measured.
    reason: str  # Why there are no rows, as a clause: "only coefficients and their covariance were given".
    aliased: tuple[str, ...] = ()  # Coefficients that the model has no estimate for.
