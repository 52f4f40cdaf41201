"""First-order serial correlation, and the fit with it and a linear trend removed."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from reportgen.fitting.arrays import Array
from reportgen.fitting.fit import Fit
from reportgen.fitting.model import Model
from reportgen.fitting.sample import Whitened
from reportgen.fitting.uncertainty import Uncertainty

MAX_CORRELATION = 0.999
MAX_ITERATIONS = 500
SPANNED = 1e-9  # The share of a trend that may be left when the design spans it.


@dataclass(frozen=True)
class Lagged:
    """Sums of products of some variables with themselves, and with their values one row earlier."""

    same: Array
    earlier: Array
    first: Array
    last: Array

    @staticmethod
    def of(variables: Array) -> "Lagged":
        earlier = variables[:, 1:] @ variables[:, :-1].T
        return Lagged(variables @ variables.T, earlier, variables[:, 0].copy(), variables[:, -1].copy())

    def merge(self, later: Self) -> "Lagged":
        earlier = self.earlier + later.earlier + np.outer(later.first, self.last)
        return Lagged(self.same + later.same, earlier, self.first, later.last)

    def filtered(self, correlation: float) -> Array:
        """The cross-products after the Prais-Winsten transform."""
        inner = self.same - np.outer(self.first, self.first) - np.outer(self.last, self.last)
        return self.same - correlation * (self.earlier + self.earlier.T) + correlation**2 * inner


def residual_lags(mean: float, view: Whitened) -> Lagged:
    """Of the residual, the time (so that its origin can be removed later), and the outcome about its mean."""
    return Lagged.of(np.array([view.residual, _times(view), view.sample.outcome - mean]))


def _times(view: Whitened) -> Array:
    key = view.block.layout.request.time_key
    return view.block.positions.astype(float) if key is None else view.block[key]


def design_lags(model: Model, fit: Fit, residuals: Lagged) -> Lagged:
    """Of the whitened columns, then the time, the position and the residual."""
    return model.observe(fit, "Serial errors", partial(_design_lags, residuals.first[1]))[0]


def _design_lags(origin: float, view: Whitened) -> Lagged:
    trends = np.array([_times(view) - origin, view.block.positions])
    weighted = trends if view.root_weight is None else trends * view.root_weight
    return Lagged.of(np.vstack([view.columns, weighted, view.residual]))


def prais_winsten(lags: Lagged, fit: Fit) -> tuple[Array, Uncertainty]:
    """The change in the whitened coefficients, and their covariance. Iterated until it settles."""
    rank = fit.rank
    trends = lags.same[rank:-1]
    unexplained = trends[:, rank:-1].diagonal() - np.square(trends[:, :rank]).sum(axis=1)
    add_trend = bool((unexplained > SPANNED * trends[:, rank:-1].diagonal()).all())
    regressors = np.eye(rank + 3)[:, : rank + add_trend]
    if add_trend:  # Orthonormal to the design, so that its units cannot harm the solution.
        regressors[:rank, rank] = -trends[0, :rank]
        regressors[:, rank] /= np.sqrt(unexplained[0])
    response, correlation = np.eye(rank + 3)[-1], 0.0
    earlier_squares = lags.same - np.outer(lags.last, lags.last)
    for _ in range(MAX_ITERATIONS):
        products = lags.filtered(correlation)
        information = regressors.T @ products @ regressors
        residual = response - regressors @ np.linalg.solve(information, regressors.T @ products[-1])
        estimate = (residual @ lags.earlier @ residual) / (residual @ earlier_squares @ residual)
        previous, correlation = correlation, float(np.clip(estimate, -MAX_CORRELATION, MAX_CORRELATION))
        if not abs(correlation - previous) > 1e-7:
            break
    df = fit.residual_df - add_trend
    scale = float(residual @ products @ residual) / df if df > 0 else np.nan
    design_part = regressors[:rank]
    covariance = scale * design_part @ np.linalg.solve(information, design_part.T)
    return -residual[:rank], Uncertainty(scale, df, covariance)


def hac_lags(correlation: float, count: int) -> int:
    """Andrews' (1991) bandwidth for the Bartlett kernel, for scores with this autocorrelation."""
    correlation = min(abs(correlation), 0.97)
    alpha = (2 * correlation / (1 - correlation**2)) ** 2
    return int(min(1.1447 * (alpha * count) ** (1 / 3), count / 3, 1_000))
