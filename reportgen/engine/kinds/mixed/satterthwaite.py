"""Degrees of freedom for a variance that is estimated from several sources, such as groups and rows."""

from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.uncertainty import Uncertainty

FEWEST_DF = 1.0


@dataclass(frozen=True, kw_only=True)
class Satterthwaite(Uncertainty):
    """A variance v has 2v²/var(v) degrees of freedom (Satterthwaite, 1946; Giesbrecht and Burns, 1985).

    `df` is that of the residual variance. Each of the `sensitivities` is the derivative of the whitened
    covariance, as a share of it, along one direction in which the loadings have the variance 2.
    """

    sensitivities: Array  # Directions × rank × rank.

    def df_of_each(self, white: Array) -> Array:
        """1 / (1/df + Σ g²), where g is the derivative of log v along each direction."""
        changes = np.sum(white @ self.sensitivities * white, axis=2)
        shares = np.nan_to_num(changes / np.square(white).sum(axis=1))
        return np.maximum(1 / (1 / self.df + np.square(shares).sum(axis=0)), FEWEST_DF)

    def df_of_all(self, white: Array) -> float:
        """The F that has the mean of a sum of independent t², each on its own df (Fai and Cornelius, 1996).

        The quantities are split along their sources of variance, so that no coding changes the answer.
        """
        if not len(white):
            return self.df
        basis = np.linalg.qr(white.T)[0].T
        own = basis @ self.sensitivities @ basis.T
        _, directions = np.linalg.eigh((own @ own).sum(axis=0))
        each = self.df_of_each(directions.T @ basis)
        if each.min() <= 2:  # Such a t² has no mean.
            return float(each.min())
        mean = np.sum(each / (each - 2))
        return float(2 * mean / (mean - len(each)))
