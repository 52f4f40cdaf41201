"""The covariance of a fit's whitened coefficients, and the intervals and tests that follow from it.

`white` always means some quantities in whitened coordinates: quantities × rank.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.distributions import critical_values
from reportgen.engine.algebra.tolerances import LOST_DIRECTION, SINGULAR_VARIANCE


@dataclass(frozen=True)
class Uncertainty:
    """A covariance, and the degrees of freedom of the t and F distributions that go with it."""

    scale: float  # The classical variance of one whitened coordinate. NaN means no intervals.
    df: float
    matrix: Array | None = None  # None for the classical covariance, which is scale × I.

    def errors(self, white: Array) -> Array:
        """Standard errors, √(wᵀVw). NaN where a sandwich estimate is singular."""
        classical = lengths(white) * np.sqrt(self.scale)
        if self.matrix is None:
            return classical
        variances = np.einsum("ij,ij->i", white @ self.matrix, white)
        return np.sqrt(np.where(variances > SINGULAR_VARIANCE * classical**2, variances, np.nan))

    def covariance(self, white: Array) -> Array:
        if self.matrix is None:
            return self.scale * white @ white.T
        return white @ self.matrix @ white.T

    def df_of_each(self, white: Array) -> Array | float:
        """Each quantity's degrees of freedom. They differ only where the variance has several sources."""
        return self.df

    def df_of_all(self, white: Array) -> float:
        """The denominator's degrees of freedom in an F test of these quantities together."""
        return self.df

    def half_widths(self, white: Array, confidence: float) -> Array:
        return critical_values(confidence, self.df_of_each(white)) * self.errors(white)

    def wald(self, hypothesis: Array, effects: Array) -> tuple[float, int]:
        """Wald's F = (Hb)ᵀ(HVHᵀ)⁺(Hb) / q, and q: the number of directions that have some variance."""
        values, vectors = np.linalg.eigh(self.covariance(hypothesis))
        usable = values > SINGULAR_VARIANCE * self.scale
        along = (hypothesis @ effects) @ vectors[:, usable]
        count = int(usable.sum())
        return float(np.sum(along**2 / values[usable]) / max(count, 1)), count


@dataclass(frozen=True)
class Errors:
    """A fit's covariance as the model gives it, and as its claims are judged."""

    own: Uncertainty
    for_claims: Uncertainty  # The same, unless it was widened for overdispersion.
    robust: bool  # Whether it is a sandwich estimate.
    scale_estimated: bool  # False when the family fixes the variance, as the binomial does.
    overdispersion: float | None = None  # The factor by which the variances were widened.

    @property
    def exist(self) -> bool:
        """False for a perfect fit, which leaves no error to measure."""
        return bool(np.isfinite(self.own.scale))


@dataclass(frozen=True, eq=False)
class Alternative:
    """The fit's whitened coefficients under other assumptions."""

    uncertainty: Uncertainty
    shift: Array | None = None
    lost: Array | None = None  # Rank × directions that some refit could not determine.
    from_groups: bool = False  # The covariance is the scatter of a few groups, which widens a joint test.

    def loses(self, white: Array) -> bool:
        """Whether any of these quantities is undetermined."""
        if self.lost is None:
            return False
        return bool((lengths(white @ self.lost) > LOST_DIRECTION * lengths(white)).any())

    def still_testable(self, hypothesis: Array) -> Array:
        """The part of a hypothesis that remains determined."""
        if self.lost is None or not self.lost.size:
            return hypothesis
        left, values, _ = np.linalg.svd(hypothesis @ self.lost)
        lost_count = int((values > LOST_DIRECTION).sum())
        return left[:, lost_count:].T @ hypothesis
