"""A fit, solved from the triangular factor alone.

A model is a `basis`: its columns as combinations of the working columns. A `quantity` is a row of
weights on the working coefficients, such as one raw coefficient or the difference of two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array, Mask, lengths, product
from reportgen.engine.algebra.span import span_of
from reportgen.engine.design.columns import FACTOR_ROUNDING


@dataclass(frozen=True)
class Summary:
    """All that least squares needs to know of the rows, at the coefficients `start`."""

    columns: Array  # The triangular factor of the weighted working columns.
    residual: Array  # The weighted working residual, in the same coordinates.
    start: Array
    rounding: Array
    observations: int
    deviance: float = np.nan
    saturated: int = 0  # Observations that a GLM predicts with certainty.

    @cached_property
    def noise(self) -> Array:
        return self.rounding * abs(self.columns[0, 0]) + FACTOR_ROUNDING * lengths(self.columns, axis=0)

    @property
    def mass(self) -> float:
        return float(self.columns[0, 0] ** 2)

    def unit_columns(self, basis: Array, centred: bool) -> tuple[Array, Array]:
        """These combinations at length 1, and their lengths. One that is only rounding error is all zeros."""
        columns = product(self.columns[int(centred) :], basis)
        sizes = lengths(columns, axis=0)
        sizes[sizes <= self.noise @ np.abs(basis)] = np.inf
        return columns / sizes, sizes

    def means(self, basis: Array) -> Array:
        return self.columns[0] @ basis / self.columns[0, 0]

    def spreads(self, basis: Array) -> Array:
        """The standard deviations of these combinations of working columns."""
        degrees = self.mass * max(1 - 1 / self.observations, 0.5)
        return np.nan_to_num(self.unit_columns(basis, centred=True)[1], posinf=0.0) / np.sqrt(degrees)

    def typical(self, changes: Array) -> Array:
        """The root mean square effect on the linear predictor of each change in the coefficients."""
        return lengths(changes @ self.columns.T) / np.sqrt(self.mass)


class Fit:
    """One Newton step from the summary's start, which for least squares is the answer."""

    def __init__(self, summary: Summary, basis: Array) -> None:
        self.summary, self.basis = summary, basis
        self.span = span = span_of(product(summary.columns, basis), summary.noise @ np.abs(basis))
        self.rank = span.rank
        self.residual_df = summary.observations - span.rank
        self.whitener: Array = basis[:, span.kept] @ span.inverse  # Makes the columns orthonormal.
        explained = span.orthonormal.T @ summary.residual
        self.step = np.zeros(basis.shape[1])
        self.step[span.kept] = np.linalg.solve(span.triangle, explained)
        self.coefficients: Array = summary.start + basis @ self.step
        self.decrement = float(explained @ explained)
        self.squares = float(np.square(summary.residual - span.orthonormal @ explained).sum())

    @property
    def deviance(self) -> float:
        return self.squares if np.isnan(self.summary.deviance) else self.summary.deviance

    @cached_property
    def condition(self) -> float:
        """The condition number of the columns at unit length, to within a small factor."""
        return float((lengths(self.span.triangle, axis=0) @ np.abs(self.span.inverse)).max(initial=1.0))

    @property
    def leverage_slack(self) -> float:
        """How near to 1 a leverage must be to count as 1."""
        return min(FACTOR_ROUNDING * self.condition, 1e-6)

    def leaks(self, quantities: Array) -> Array:
        return self.span.leaks(quantities @ self.basis)

    def determines(self, quantities: Array) -> Mask:
        if not self.span.aliased.size:
            return np.ones(len(quantities), dtype=bool)
        return np.count_nonzero(self.leaks(quantities), axis=1) == 0

    def estimates(self, quantities: Array) -> Array:
        return np.where(self.determines(quantities), quantities @ self.coefficients, np.nan)

    def whiten_change(self, change: Array) -> Array:
        """A change in the working coefficients, in whitened coordinates."""
        return self.span.orthonormal.T @ (self.summary.columns @ change)

    def hypothesis(self, columns: Sequence[int]) -> Array:
        """Orthonormal rows, in whitened coordinates, for what only these working columns span."""
        rows = self.whitener[list(columns)]
        if self.span.aliased.size:
            sizes = lengths(self.summary.columns[:, list(columns)], axis=0)
            sizes[sizes == 0] = 1.0
            tied = self._ties[list(columns)] * sizes[:, None]
            tied = tied[:, tied.any(axis=0)]
            left, values, _ = np.linalg.svd(tied / lengths(tied, axis=0))
            rows = (left[:, int((values > 1e-7).sum()) :].T * sizes) @ rows
        return np.linalg.qr(rows.T)[0].T

    @cached_property
    def _ties(self) -> Array:
        return self.leaks(np.eye(len(self.basis)))

    @cached_property
    def effects(self) -> Array:
        """The coefficients in whitened coordinates, the constant's aside."""
        return self.whiten_change(np.append(0.0, self.coefficients[1:]))
