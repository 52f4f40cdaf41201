"""A fit, solved from the triangular factor alone.

Three words recur. A *basis* gives a model's columns as combinations of the working columns. A
*quantity* is a row of weights on the working coefficients, such as one raw coefficient or the
difference of two. *Whitened* coordinates are those in which a fit's weighted columns are orthonormal,
so that its classical covariance is a multiple of the identity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array, Mask, lengths, product, weighted_lines
from reportgen.engine.algebra.span import span_of
from reportgen.engine.algebra.tolerances import FACTOR_ROUNDING, SAME_RELATION

_MOST_LEVERAGE_SLACK = 1e-6


@dataclass(frozen=True)
class Factored:
    """All that a least-squares step needs to know of the rows, at the coefficients `start`.

    With X the weighted working columns and e the weighted residual, [columns | residual] is the R of
    the QR factoring of [X | e]. Column 0 is the constant, so dropping line 0 centres the others.
    """

    columns: Array  # (columns + 1) × columns
    residual: Array
    start: Array
    rounding: Array  # The rounding error of one value of each column.
    observations: int
    deviance: float = np.nan  # At `start`. NaN if it is simply the sum of squares.
    saturated: int = 0  # Observations that the fit predicts with certainty.
    absorbed: int = 0  # The degrees of freedom that absorbed effects take, beyond the constant's.

    @cached_property
    def noise(self) -> Array:
        """The length of each column's rounding error."""
        return self.rounding * abs(self.columns[0, 0]) + FACTOR_ROUNDING * lengths(self.columns, axis=0)

    @property
    def mass(self) -> float:
        """The sum of the rows' weights."""
        return float(self.columns[0, 0] ** 2)

    def unit_columns(self, basis: Array, centred: bool) -> tuple[Array, Array]:
        """These combinations at length 1, and their lengths. One that is only rounding error is all zeros."""
        columns = product(self.columns[1:] if centred else self.columns, basis)
        sizes = lengths(columns, axis=0)
        sizes[sizes <= self.noise @ np.abs(basis)] = np.inf
        return columns / sizes, sizes

    def means(self, basis: Array) -> Array:
        """The weighted means of these combinations of working columns."""
        return self.columns[0] @ basis / self.columns[0, 0]

    def spreads(self, basis: Array) -> Array:
        """The weighted standard deviations of these combinations of working columns."""
        degrees = self.mass * max(1 - 1 / self.observations, 0.5)
        _, sizes = self.unit_columns(basis, centred=True)
        return np.nan_to_num(sizes, posinf=0.0) / np.sqrt(degrees)

    def variance(self, column: Array) -> float:
        """The weighted variance, with no correction for the mean, of one of `columns` or of `residual`."""
        return float(np.square(column[1:]).sum() / self.mass)

    def typical_move(self, changes: Array) -> Array:
        """The root mean square effect on the linear predictor of each change in the coefficients."""
        return lengths(changes @ self.columns.T) / np.sqrt(self.mass)


class Fit:
    """One Newton step from `factored.start` within a basis, which for least squares is the answer.

    With the basis's columns factored as QR, the step is R⁻¹Qᵀe. Aliased columns take no step.
    """

    def __init__(self, factored: Factored, basis: Array) -> None:
        span = span_of(product(factored.columns, basis), factored.noise @ np.abs(basis))
        explained = span.orthonormal.T @ factored.residual
        step = np.zeros(basis.shape[1])
        step[span.kept] = np.linalg.solve(span.triangle, explained)

        self.factored, self.basis, self.span = factored, basis, span
        self.rank = span.rank
        self.residual_df = factored.observations - factored.absorbed - span.rank
        # Working columns × rank. A root of the inverse information, so it makes the columns orthonormal.
        self.whitener: Array = basis[:, span.kept] @ span.inverse
        self.coefficients: Array = factored.start + basis @ step
        self.decrement = float(explained @ explained)  # By how much the step lowers the sum of squares.
        self.squares = float(np.square(factored.residual - span.orthonormal @ explained).sum())

    @property
    def deviance(self) -> float:
        return self.squares if np.isnan(self.factored.deviance) else self.factored.deviance

    @cached_property
    def condition(self) -> float:
        """The condition number of the columns at unit length, to within a small factor."""
        return float((lengths(self.span.triangle, axis=0) @ np.abs(self.span.inverse)).max(initial=1.0))

    @property
    def leverage_slack(self) -> float:
        """How near to 1 a leverage must be to count as 1."""
        return min(FACTOR_ROUNDING * self.condition, _MOST_LEVERAGE_SLACK)

    def along_null(self, quantities: Array) -> Array:
        """Quantities × exact relations: how each changes along each direction that leaves the fit alone."""
        return self.span.along_null(weighted_lines(quantities, self.basis))

    def determines(self, quantities: Array) -> Mask:
        """Whether each quantity is estimable."""
        if not self.span.aliased.size:
            return np.ones(len(quantities), dtype=bool)
        return np.count_nonzero(self.along_null(quantities), axis=1) == 0

    def estimates(self, quantities: Array) -> Array:
        """Each quantity's value, or NaN if it is not estimable."""
        return np.where(self.determines(quantities), quantities @ self.coefficients, np.nan)

    def whiten_change(self, change: Array) -> Array:
        """A change in the working coefficients, in whitened coordinates."""
        return self.span.orthonormal.T @ (self.factored.columns @ change)

    def hypothesis(self, columns: Sequence[int]) -> Array:
        """What only these working columns span: orthonormal rows in whitened coordinates, tested × rank."""
        rows = self.whitener[list(columns)]
        if self.span.aliased.size:
            # Keep the combinations of their coefficients that no exact relation can move.
            sizes = lengths(self.factored.columns[:, list(columns)], axis=0)
            sizes[sizes == 0] = 1.0
            tied = self._relations[list(columns)] * sizes[:, None]
            tied = tied[:, tied.any(axis=0)]
            left, values, _ = np.linalg.svd(
                tied / lengths(tied, axis=0), full_matrices=len(tied) > tied.shape[1]
            )
            moved = int((values > SAME_RELATION).sum())
            rows = (left[:, moved:].T * sizes) @ rows
        return np.linalg.qr(rows.T)[0].T

    @cached_property
    def _relations(self) -> Array:
        return self.along_null(np.eye(len(self.basis)))

    @cached_property
    def effects(self) -> Array:
        """The coefficients in whitened coordinates, the constant's aside."""
        return self.whiten_change(np.append(0.0, self.coefficients[1:]))
