"""What extra columns would do to a fit, from their cross-products with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import SPANNED, Array, Indices
from reportgen.engine.algebra.fit import triangular_inverse
from reportgen.engine.algebra.inference import Alternative, Estimates, Uncertainty, f_tail


class AdditionSums(NamedTuple):
    """With B the weighted extra columns, Z the whitened ones and e the residuals:"""

    cross: Array  # ZᵀB
    gram: Array  # BᵀB
    score: Array  # Bᵀe

    def only(self, chosen: Sequence[int] | Indices) -> "AdditionSums":
        at = np.asarray(chosen, dtype=np.intp)
        return AdditionSums(self.cross[:, at], self.gram[np.ix_(at, at)], self.score[at])

    def combined(self, weights: Array) -> "AdditionSums":
        """Of the columns B·weights."""
        return AdditionSums(self.cross @ weights, weights.T @ self.gram @ weights, self.score @ weights)


@dataclass(frozen=True)
class Addition:
    """Extra columns, as what they add to a fit: (B − ZZᵀB)·T, which the transform T makes orthonormal."""

    sums: AdditionSums

    @cached_property
    def _orthonormalised(self) -> tuple[Indices, Array]:
        return _independent(self.sums.gram - self.sums.cross.T @ self.sums.cross, self.sums.gram.diagonal())

    @property
    def kept(self) -> Indices:
        """The columns that neither the fit nor earlier ones span."""
        return self._orthonormalised[0]

    @property
    def transform(self) -> Array:
        """Columns × kept, and upper triangular on the lines that are kept."""
        return self._orthonormalised[1]

    @cached_property
    def effects(self) -> Array:
        """The orthonormal columns' coefficients. Their squares add up to the fall in the residuals'."""
        return self.sums.score @ self.transform

    @cached_property
    def displacement(self) -> Array:
        """Rank × kept. Each of those coefficients lowers the fit's whitened ones by its column here."""
        return self.sums.cross @ self.transform

    @property
    def root(self) -> Array:
        """(Rank + kept) × kept: how each of those moves the whitened coefficients, and the extra ones."""
        return np.vstack([-self.displacement, self.transform[self.kept]])

    @property
    def gain(self) -> float:
        return float(self.effects @ self.effects)

    def scale(self, estimates: Estimates) -> float:
        """The classical variance of a whitened coordinate, once the columns are in."""
        scale, fit = estimates.errors.for_claims.scale, estimates.fit
        if not estimates.errors.scale_estimated:
            return scale
        df = fit.residual_df - len(self.kept)
        if df <= 0 or not fit.squares:
            return np.nan
        return scale * max(1 - self.gain / fit.squares, 0.0) * fit.residual_df / df

    def p_value(self, estimates: Estimates) -> float:
        """Of the F test that they add nothing, which is the score test for other kinds than least squares."""
        count = len(self.kept)
        if not 0 < count < estimates.fit.residual_df - 1:
            return 1.0
        return float(
            f_tail(np.divide(self.gain / count, self.scale(estimates)), count, estimates.residual_df - count)
        )

    def p_value_of_last(self, estimates: Estimates, count: int) -> float:
        """The same for the last `count` columns that are kept, given the others."""
        df = estimates.residual_df - len(self.kept)
        return float(f_tail(np.square(self.effects[-count:]).mean() / self.scale(estimates), count, df))

    def overlap(self, contrasts: Array) -> float:
        """The share of these quantities' information that the columns would take: their partial R²."""
        growth = np.square(contrasts @ self.displacement).sum() / np.square(contrasts).sum()
        return float(growth / (1 + growth))


def _independent(products: Array, sizes: Array) -> tuple[Indices, Array]:
    """Gram–Schmidt from cross-products, passing by each column of which too little is left."""
    with suppress(np.linalg.LinAlgError):  # If none is passed by, that is Cholesky's method, and far quicker.
        root = np.asarray(np.linalg.cholesky(products, upper=True))
        if (np.square(root.diagonal()) > SPANNED * sizes).all():
            return np.arange(len(root)), triangular_inverse(root)
    transform = np.zeros_like(products)
    kept: list[int] = []
    for j in range(len(products)):
        earlier = transform[:, : len(kept)]
        along = products[j] @ earlier
        left = products[j, j] - along @ along
        if left > SPANNED * sizes[j]:
            direction = -earlier @ along
            direction[j] += 1
            transform[:, len(kept)] = direction / np.sqrt(left)
            kept.append(j)
    return np.array(kept, dtype=np.intp), transform[:, : len(kept)]


@dataclass(frozen=True)
class AugmentedFit:
    """A fit with extra columns. Its arrays cover the whitened coefficients, then the kept extra ones."""

    addition: Addition
    change: Array  # From the fit without them, where theirs are zero.
    covariance: Array  # For a scale of 1.

    @staticmethod
    def in_one_step(addition: Addition) -> "AugmentedFit":
        """By the formula for a partitioned inverse. It is exact for least squares."""
        rank = len(addition.sums.cross)
        root = addition.root
        covariance = root @ root.T
        covariance[:rank, :rank] += np.eye(rank)
        return AugmentedFit(addition, root @ addition.effects, covariance)

    def alternative(self, estimates: Estimates, columns: Sequence[int] | None = None) -> Alternative:
        """The fit with only these of the extra columns, found by conditioning on zeros for the others."""
        rank, kept = estimates.fit.rank, self.addition.kept
        stays = np.ones(len(kept), dtype=bool) if columns is None else np.isin(kept, columns)
        zeroed = rank + np.flatnonzero(~stays)
        shift, covariance = self.change[:rank], self.covariance[:rank, :rank]
        if zeroed.size:
            gain = np.linalg.solve(self.covariance[np.ix_(zeroed, zeroed)], self.covariance[zeroed, :rank]).T
            shift = shift - gain @ self.change[zeroed]
            covariance = covariance - gain @ self.covariance[zeroed, :rank]
        scale = Addition(self.addition.sums.only(kept[stays])).scale(estimates)
        return Alternative(Uncertainty(scale, estimates.residual_df - stays.sum(), scale * covariance), shift)
