"""The fit again, allowing for first-order serial correlation and a linear trend."""

from typing import Any

import numpy as np

from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.refitted import jackknife
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.engine.passes.sandwich import hac_meat
from reportgen.engine.passes.sequence import RowOrder
from reportgen.inputs.request import MAX_LAGS

MAX_CORRELATION = 0.999
MAX_ITERATIONS = 500
MOST_LASTING = 0.9  # Past this an input is more like a trend, which longer lags cannot help with.


class SerialEvidence:
    """The order of the rows, and the refits that allow for it."""

    def __init__(self, model: Any, estimates: Any, diagnostics: Any) -> None:
        self._model, self._estimates, self._diagnostics = model, estimates, diagnostics
        self.order = RowOrder(model, estimates.fit, diagnostics.order_sums)
        self.count = model.problem.rows.layout.count

    def refits(self) -> list[Alternative]:
        fit, tenths = self._estimates.fit, self._diagnostics.without_tenths
        views = [prais_winsten(self.order, fit)]
        if not self._model.scale.quadratic:
            views.append(hac(self._model, fit, self.order, self._diagnostics.hc3))
            if tenths:
                views.append(
                    Alternative(jackknife(fit, tenths.values(), self._diagnostics.hc3.scale).uncertainty)
                )
        return views

    def hac_lags(self, correlation: float) -> int:
        return hac_lags(correlation, self.count)


def prais_winsten(order: RowOrder, fit: Fit) -> Alternative:
    """Iterated until it settles. For a GLM it is one step on the working residuals."""
    lags, rank = order.design_lags, fit.rank
    regressors = np.eye(rank + 2)[:, : rank + (not order.spans_trend)]
    if not order.spans_trend:  # Orthonormal to the design, so that its units cannot harm the solution.
        regressors[:rank, rank] = -order.trend_along
        regressors[:, rank] /= order.trend_length
    before_last = lags.same - np.outer(lags.last, lags.last)
    inner = before_last - np.outer(lags.first, lags.first)
    response, correlation = np.eye(rank + 2)[-1], 0.0
    for _ in range(MAX_ITERATIONS):
        products = lags.same - correlation * (lags.earlier + lags.earlier.T) + correlation**2 * inner
        information = regressors.T @ products @ regressors
        residual = response - regressors @ np.linalg.solve(information, regressors.T @ products[-1])
        estimate = (residual @ lags.earlier @ residual) / (residual @ before_last @ residual)
        estimate += (2 + 4 * estimate) / (order.df + rank + 1)  # Fitting a trend biases it down by this much.
        previous, correlation = correlation, float(np.clip(estimate, -MAX_CORRELATION, MAX_CORRELATION))
        if not abs(correlation - previous) > 1e-7:
            break
    scale = float(residual @ products @ residual) / order.df if order.df > 0 else np.nan
    covariance = scale * regressors[:rank] @ np.linalg.solve(information, regressors[:rank].T)
    return Alternative(Uncertainty(scale, order.df, covariance), shift=-residual[:rank])


def hac(model: Any, fit: Fit, order: RowOrder, classical: Uncertainty) -> Alternative:
    count, slopes = model.problem.rows.layout.count, slice(int(model.design.centred), fit.rank)
    products = order.design_lags.earlier[slopes, slopes]
    # A discrete outcome dilutes the residuals' autocorrelation. The inputs show how long it lasts.
    lasting = min(np.linalg.eigvalsh(products + products.T).max(initial=0.0) / 2, MOST_LASTING)
    lags = hac_lags(max(abs(order.residual_autocorrelation), lasting), count)
    # Fixed-bandwidth theory: the Bartlett estimate is a χ² on about 1.5 n / bandwidth degrees.
    df = min(1.5 * count / (lags + 1), classical.df)
    matrix = hac_meat(model.working, fit, lags) / (1 - (lags + 1) / count)
    return Alternative(Uncertainty(classical.scale, df, matrix))


def hac_lags(correlation: float, count: int) -> int:
    """Andrews' (1991) bandwidth for the Bartlett kernel, for scores with this autocorrelation."""
    correlation = min(abs(correlation), 0.97)
    alpha = (2 * correlation / (1 - correlation**2)) ** 2
    return int(min(1.1447 * (alpha * count) ** (1 / 3), count / 3, MAX_LAGS))
