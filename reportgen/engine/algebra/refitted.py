"""A refit, solved from its information matrix. That is cheaper than a `Fit`, and near a fit as accurate."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import LOST_DIRECTION, Array, lengths, sums_of_runs
from reportgen.engine.algebra.fit import Fit, triangular_inverse
from reportgen.engine.algebra.inference import Alternative, Uncertainty


@dataclass(frozen=True)
class Refitted:
    """All arrays have a line for each working column. A refit that did not converge is all NaN."""

    coefficients: Array
    covariance_root: Array  # The unscaled covariance is covariance_root @ covariance_root.T.
    lost: Array  # Directions that the refit's rows do not determine.
    basis: Array
    deviance: float = np.nan
    pearson: float = np.nan  # Pearson's χ², if it was asked for.

    @staticmethod
    def failed(basis: Array) -> "Refitted":
        return Refitted(np.full(len(basis), np.nan), np.full(basis.shape, np.nan), basis[:, :0], basis)

    @staticmethod
    def solved(basis: Array, information: Array, at: Array, score: Array, floor: float) -> "Refitted":
        """The Newton step at + I⁻¹·score, with I and the score in the basis's coordinates.

        Directions with less information than `floor` are lost.
        """
        root, lost = inverse_root(information, floor)
        covariance_root = basis @ root
        return Refitted(at + covariance_root @ (score @ root), covariance_root, basis @ lost, basis)

    def estimates(self, quantities: Array) -> Array:
        """Each quantity's value, or NaN if the refit has lost it."""
        values = quantities @ self.coefficients
        if self.lost.size:
            is_lost = lengths(quantities @ self.lost) > LOST_DIRECTION * lengths(quantities @ self.basis)
            values[is_lost] = np.nan
        return values

    def errors(self, quantities: Array) -> Array:
        """Each quantity's standard error, for a scale of 1."""
        return lengths(quantities @ self.covariance_root)


def jackknife(fit: Fit, refits: Collection[Refitted], scale: float) -> Alternative:
    """(G − 1)/G · Σ (b₍g₎ − b)(b₍g₎ − b)ᵀ over the fits without each of G groups, with t on G − 1.

    This is CV3 of MacKinnon, Nielsen and Webb (2023). If a refit failed, every direction counts as lost.
    """
    moves = np.array([fit.whiten_change(refit.coefficients - fit.coefficients) for refit in refits])
    lost = np.hstack([fit.whiten_change(refit.lost) for refit in refits])
    if np.isnan(moves).any():
        moves, lost = np.zeros_like(moves), np.eye(fit.rank)
    df = len(moves) - 1
    return Alternative(Uncertainty(scale, df, df / len(moves) * moves.T @ moves), lost=lost, from_groups=True)


def information_shares(informations: Iterable[Array], contrast_sets: Sequence[Array]) -> list[Array]:
    """For each set of whitened quantities, each group's share of its information."""
    contrasts = np.vstack(contrast_sets)
    along = np.array([np.vecdot(contrasts @ each, contrasts) for each in informations]).T
    by_set = sums_of_runs(along, np.array([len(each) for each in contrast_sets]))
    return list(by_set / by_set.sum(axis=1, keepdims=True))


def inverse_root(information: Array, floor: float) -> tuple[Array, Array]:
    """A root of the inverse, over the directions above the floor, and the directions below it."""
    with suppress(np.linalg.LinAlgError):  # Cholesky is several times as fast, and usually serves.
        root = triangular_inverse(np.asarray(np.linalg.cholesky(information)).T)
        if floor * np.square(root).sum() < 1:
            return root, root[:, :0]
    values, vectors = np.linalg.eigh(information)
    known = values > floor
    return vectors[:, known] / np.sqrt(values[known]), vectors[:, ~known]
