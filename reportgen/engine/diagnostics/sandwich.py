"""The sandwich estimates of a covariance. In whitened coordinates the bread is I, so each is its meat.

Below, row i has the score sᵢ and the leverage hᵢ.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import JointTest, Uncertainty
from reportgen.engine.diagnostics.contributions import Contributions, FitRows, WorkingRows
from reportgen.engine.diagnostics.group_sums import GroupSums
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.request import Covariance

LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}  # The k of `hc_meat`.


def sandwich(working: WorkingRows, fit: Fit, classical: Uncertainty, covariance: Covariance) -> Uncertainty:
    """The robust covariance that was asked for, in one pass. Small-sample factors are Stata's."""
    count, df = working.rows.observations, max(fit.residual_df, 1)
    if covariance.kind == "HAC":
        return replace(classical, matrix=hac_meat(working, fit, covariance.lags))
    if covariance.kind == "cluster":
        clusters = fewest_clusters(working.rows, covariance)
        correction = clusters / (clusters - 1) * (count - 1) / (df + working.nested_in_clusters)
        meat = cluster_meat(working, fit, covariance.columns)
        return Uncertainty(classical.scale, clusters - 1, correction * meat)
    (meat,) = working.sweep(fit, "Robust errors", partial(hc_meat, covariance.kind))
    if covariance.kind == "HC1":
        meat = meat * (count / df)
    return replace(classical, matrix=meat)


def hc_meat(kind: str, view: Contributions) -> Array:
    """Σ sᵢsᵢᵀ/(1 − hᵢ)ᵏ, with k = 0, 1 or 2 for HC0, HC2 or HC3 (MacKinnon and White, 1985)."""
    scores = view.scores * (view.root_count * view.inflation ** (LEVERAGE_POWERS[kind] / 2))
    return scores @ scores.T


def hc3_meat(view: Contributions) -> Array:
    """HC3 as the sum of squares of the DFBETAs, but with absorbed effects counted as in HC2.

    Their leverage does not fall as units are added, so HC3 would double every variance of a two-period panel.
    """
    _, dfbeta = view.dfbeta()
    if isinstance(scale := view.root_count * view.root_unabsorbed, np.ndarray):
        dfbeta *= scale
    return dfbeta @ dfbeta.T


def restricted_meats(tests: Sequence[JointTest], effects: Array, view: Contributions) -> tuple[Array, ...]:
    """For each test, the HC0 meat along its hypothesis, from the residuals of the fit without its columns."""
    meats = []
    for test in tests:
        hypothesis = test.sub_model.hypothesis
        roots, scores = view.along(hypothesis)
        scores += roots * ((hypothesis @ effects) @ roots)
        scores *= view.root_count / view.root_unabsorbed
        meats.append(scores @ scores.T)
    return tuple(meats)


def fewest_clusters(rows: Rows, covariance: Covariance) -> int:
    """With two columns of clusters, the one with fewer sets the small-sample factor and the t."""
    name = min(covariance.columns, key=lambda each: len(rows.levels(each)))
    if len(rows.levels(name)) < 2:
        raise ReportgenError(f"Clustered errors need two or more clusters, and '{name}' has one.")
    return len(rows.levels(name))


def cluster_meat(working: FitRows, fit: Fit, names: Sequence[str]) -> Array:
    """Σ over clusters of (Σ sᵢ)(Σ sᵢ)ᵀ (Liang and Zeger, 1986).

    For two columns it is the sum of their meats, less that of their combinations, which both have
    counted (Cameron, Gelbach and Miller, 2011).
    """
    ways = [names] if len(names) == 1 else [names[:1], names[1:], names]
    (found,) = working.sweep(fit, "Clustering errors", partial(_cluster_scores, ways))
    meats = [scores @ scores.T for scores in (each.table() for each in found)]
    return meats[0] if len(names) == 1 else meats[0] + meats[1] - meats[2]


def _cluster_scores(ways: Sequence[Sequence[str]], view: Contributions) -> tuple[GroupSums, ...]:
    scores = view.scores if view.count is None else view.scores * view.count
    return tuple(GroupSums.of(view.block.joint_codes(names), scores) for names in ways)


def without_negative_variances(meat: Array, coefficients: Array) -> Array:
    """A two-way meat is a difference, so it can give some combination of coefficients a negative variance.

    As in fixest, the negative eigenvalues of the covariance of the `coefficients` (given in whitened
    coordinates) are raised to zero. That only ever widens an interval.
    """
    if np.linalg.eigvalsh(meat).min(initial=0.0) >= -NEGLIGIBLE * np.trace(meat):
        return meat
    coefficients = coefficients[coefficients.any(axis=1)]
    sizes = lengths(coefficients)
    values, vectors = np.linalg.eigh(coefficients @ meat @ coefficients.T)
    lacking = vectors * np.sqrt(np.maximum(-values, 0.0))
    contrasts = np.linalg.lstsq(coefficients / sizes[:, None], lacking / sizes[:, None])[0]
    # Coefficients of very different sizes can hide an eigenvalue, which whitened coordinates then show.
    values, vectors = np.linalg.eigh(meat + contrasts @ contrasts.T)
    return (vectors * np.maximum(values, 0.0)) @ vectors.T


def hac_meat(working: FitRows, fit: Fit, lags: int) -> Array:
    """Σᵢⱼ max(1 − |i − j|/(lags + 1), 0)·sᵢsⱼᵀ (Newey and West, 1987)."""
    (found,) = working.sweep(fit, "Serial errors", partial(_bartlett, lags))
    return found.meat


@dataclass(frozen=True)
class _Bartlett:
    """The HAC meat of a stretch of rows, with enough scores from its ends to join it to its neighbours."""

    meat: Array
    head: Array
    tail: Array
    lags: int

    def merge(self, later: Self) -> "_Bartlett":
        distance = np.arange(self.tail.shape[1], 0, -1)[:, None] + np.arange(later.head.shape[1])
        across = self.tail @ np.maximum(1 - distance / (self.lags + 1), 0) @ later.head.T
        head = np.hstack([self.head, later.head])[:, : self.lags]
        tail = _last_columns(np.hstack([self.tail, later.tail]), self.lags)
        return _Bartlett(self.meat + later.meat + across + across.T, head, tail, self.lags)


def _bartlett(lags: int, view: Contributions) -> _Bartlett:
    """Bartlett's weights are the overlaps of moving windows, so the cost does not grow with the lags."""
    scores = view.scores * view.root_count
    running = np.cumsum(np.pad(scores, ((0, 0), (lags + 1, lags))), axis=1)
    windows = running[:, lags + 1 :] - running[:, : -lags - 1]
    return _Bartlett(
        windows @ windows.T / (lags + 1), scores[:, :lags].copy(), _last_columns(scores, lags), lags
    )


def _last_columns(matrix: Array, count: int) -> Array:
    """A copy, so that the block that it came from can be freed."""
    return matrix[:, max(matrix.shape[1] - count, 0) :].copy()
