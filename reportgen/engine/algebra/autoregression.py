"""Regression with autoregressive errors, from the lagged cross-products of a series."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from reportgen.engine.algebra.arrays import CANCELLATION, Array
from reportgen.engine.algebra.refitted import inverse_root

ROWS_A_LAG, MOST_LAGS = 25, 6
MOST_PERSISTENCE = 0.995  # Of the sum of the coefficients. At 1 the constant would be lost.
SETTLED = 1e-4
MOST_ITERATIONS = 50


def lags_for(length: int) -> int:
    """The order of the autoregression for a series of this length."""
    return int(np.clip(length // ROWS_A_LAG, 1, MOST_LAGS))


@dataclass(frozen=True)
class LagSums:
    """Of some variables m: products[d] = Σₜ mₜ·mₜ₋dᵀ, for each lag d from 0."""

    products: Array  # (lags + 1) × variables × variables
    head: Array  # The first `lags` rows, as variables × rows.
    tail: Array
    length: int

    @staticmethod
    def of(variables: Array, lags: int) -> "LagSums":
        """`variables` is variables × rows."""
        length = variables.shape[1]
        products = np.array(
            [variables[:, d:] @ variables[:, : max(length - d, 0)].T for d in range(lags + 1)]
        )
        return LagSums(
            products, variables[:, :lags].copy(), variables[:, max(length - lags, 0) :].copy(), length
        )

    @property
    def lags(self) -> int:
        return len(self.products) - 1

    def merge(self, later: Self) -> "LagSums":
        # The pairs that straddle the boundary are those of the joined ends, less those within each end.
        joined = np.hstack([self.tail, later.head])
        across = LagSums.of(joined, self.lags).products
        across -= LagSums.of(self.tail, self.lags).products + LagSums.of(later.head, self.lags).products
        return LagSums(
            self.products + later.products + across,
            np.hstack([self.head, later.head])[:, : self.lags],
            np.hstack([self.tail, later.tail])[:, -self.lags :],
            self.length + later.length,
        )

    def combined(self, weights: Array) -> "LagSums":
        """Of the combinations weightsᵀ·m."""
        return LagSums(
            weights.T @ self.products @ weights, weights.T @ self.head, weights.T @ self.tail, self.length
        )

    def autocorrelation(self, weights: Array) -> float:
        """At lag 1, of the combinations in the lines of `weights`, pooled."""
        same, earlier = (np.sum(weights @ self.products[d] * weights) for d in (0, 1))
        return float(earlier / same) if same > 0 else 0.0

    @cached_property
    def _overhang(self) -> Array:
        """The windows (mₜ, …, mₜ₋lags) that reach past either end, with zeros there.

        It is windows × (lags + 1) × variables.
        """
        lags, zeros = self.lags, np.zeros_like(self.head)
        padded = np.hstack([zeros, self.head]).T, np.hstack([self.tail, zeros]).T
        return np.array([end[t : t + lags + 1][::-1] for end in padded for t in range(lags)])

    def filtered(self, coefficients: Array) -> Array:
        """Σ fₜfₜᵀ for fₜ = mₜ − Σ φⱼ·mₜ₋ⱼ.

        The first row is kept, as √(1 − (Σφ)²)·m₀ (Prais and Winsten, 1954).
        """
        weights = np.append(1.0, -coefficients)
        by_lag = np.correlate(weights, weights, "full")[self.lags :]
        lagged = np.tensordot(by_lag[1:], self.products[1:], 1)
        overhang = weights @ self._overhang
        first = max(1 - coefficients.sum() ** 2, 0.0) * np.outer(self.head[:, 0], self.head[:, 0])
        return by_lag[0] * self.products[0] + lagged + lagged.T - overhang.T @ overhang + first

    def autoregression(self, weights: Array) -> Array:
        """The least-squares coefficients of the combination weightsᵀ·m on its own lags."""
        steps = np.arange(self.lags + 1)
        overhang = self._overhang @ weights
        products = (weights @ self.products @ weights)[np.abs(steps - steps[:, None])] - overhang.T @ overhang
        return np.linalg.lstsq(products[1:, 1:], products[0, 1:])[0]


class WithinPeriods(NamedTuple):
    """When a series is the means of periods: the cross-products of the rows about those means."""

    products: Array
    df: int

    def combined(self, weights: Array) -> "WithinPeriods":
        """Of the combinations weightsᵀ·m."""
        return WithinPeriods(weights.T @ self.products @ weights, self.df)


@dataclass(frozen=True)
class SerialFit:
    coefficients: Array
    covariance: Array
    series_covariance: Array  # The part of it that comes from the series, and not from within its periods.
    df: float  # Of that part.


def autoregressive_fit(series: LagSums, degree: int, within: WithinPeriods | None = None) -> SerialFit:
    """The last variable on the others, by iterated feasible generalised least squares.

    `degree` is that of the polynomial trend among them. Rows within periods are taken as independent.
    They are pooled with the series, each part weighted by the inverse of its own residual variance.
    """
    coefficients, within_weight = np.zeros(series.lags), 1.0
    inner = np.zeros_like(series.products[0]) if within is None else within.products
    for _ in range(MOST_ITERATIONS):
        filtered = series.filtered(coefficients)
        products = filtered + within_weight * inner
        root, _ = inverse_root(products[:-1, :-1], CANCELLATION)
        inverse = root @ root.T
        residual = np.append(-inverse @ products[:-1, -1], 1.0)
        # The series pays for its first rows, for the autoregression and for its share of the fit.
        fitted = np.sum(inverse * filtered[:-1, :-1])
        df = series.length - 2 * series.lags + 1 - fitted
        scale = residual @ filtered @ residual / max(df, 1)
        previous = np.append(coefficients, np.log(within_weight))
        if within is not None:
            within_scale = residual @ inner @ residual / max(within.df - (len(inverse) - fitted), 1)
            scale = max(scale, within_scale)  # A period's mean has at least the noise of its own rows.
            within_weight = scale / within_scale if within_scale > CANCELLATION * scale else 1.0
        coefficients = _unbiased(series.autoregression(residual), series.length, degree)
        if not np.abs(np.append(coefficients, np.log(within_weight)) - previous).max() > SETTLED:
            break
    from_series = scale * inverse @ filtered[:-1, :-1] @ inverse if within else scale * inverse
    return SerialFit(-residual[:-1], scale * inverse, from_series, df)


def _unbiased(coefficients: Array, length: int, degree: int) -> Array:
    """A trend of k columns, with its constant, biases their sum ρ down by about (k·(1 + ρ) + 2ρ)/n.

    Kendall (1954) has the case of a constant alone.
    """
    persistence = coefficients.sum()
    bias = ((degree + 1) * (1 + persistence) + 2 * persistence) / length
    corrected = np.clip(persistence + bias, -MOST_PERSISTENCE, MOST_PERSISTENCE)
    return coefficients + (corrected - persistence) / len(coefficients)
