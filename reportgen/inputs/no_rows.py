"""A model that is known only by its coefficients and their covariance."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from reportgen.record.controls import Control
from reportgen.record.no_rows import CovarianceKind
from reportgen.record.scale import Scale

# What the inverse of its classical covariance reflects. With independent rows, that is the inputs' spreads
# and their overlap. Correlated rows distort the spreads, and instruments distort both.
Information = Literal["inputs", "correlated", "instruments"]


@dataclass(frozen=True)
class CovarianceAlone:
    """The estimates and both matrices are in the order of `names`."""

    names: tuple[str, ...]
    estimates: NDArray[np.float64]
    matrix: NDArray[np.float64]  # The model's own, from which its intervals come.
    kind: CovarianceKind = "unknown"  # Of `matrix`.
    classical: NDArray[np.float64] | None = None  # If the model has it beside a robust one.
    df: float | NDArray[np.float64] = np.inf  # For all the coefficients, or for each. Infinite for z tests.
    observations: int = 0  # 0 if unknown.
    outcome: str | None = None
    event: str | None = None  # The outcome's level that counts as 1.
    scale: Scale | None = None
    information: Information = "inputs"
    formula: str = ""  # Its own, which has more than its coefficients' names show.
    absorbed: tuple[Control, ...] = ()  # Its fixed effects.
    variables: tuple[str, ...] = ()  # Those of its formula, as that spells them.
    references: Mapping[str, str] = field(default_factory=dict)  # Each category's reference level, if known.
    aliased: tuple[str, ...] = ()  # Coefficients for which the model has no estimate.
    notes: tuple[str, ...] = ()
    reason: str = ""  # Why there are no rows. It completes "No row was examined, because …".

    @property
    def for_overlap(self) -> NDArray[np.float64]:
        """A robust covariance also reflects the residuals, so the classical one is preferred."""
        return self.matrix if self.classical is None else self.classical

    @property
    def overlap_from(self) -> CovarianceKind:
        """The kind of `for_overlap`."""
        return self.kind if self.classical is None else "classical"
