"""What came with the model besides its data: its coefficients and, for an object, its covariance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.record.reproduction import ReportedValue


@dataclass(frozen=True)
class OwnErrors:
    """A fitted object's covariance, in the order of `names`, which are the audit's coefficient names."""

    names: tuple[str, ...]
    estimates: NDArray[np.float64]
    matrix: NDArray[np.float64]
    df: float  # Infinite if the object uses z.


@dataclass(frozen=True)
class Handover:
    source: str | None = None  # The kind of fitted object, such as "statsmodels OLS".
    penalty: str | None = None  # Such as "an L2 (ridge) penalty".
    reported: tuple[ReportedValue, ...] = ()
    errors: OwnErrors | None = None
    event: str | None = None  # The outcome level that counts as 1, if the object has coded it.
    notes: tuple[str, ...] = ()  # Sentences for the appendix.
    solver_slack: float = 0.0  # In standard errors: how far from the optimum the object's solver may stop.
    gradient_slack: float = 0.0  # The gradient of the mean loss at which that solver stops.
