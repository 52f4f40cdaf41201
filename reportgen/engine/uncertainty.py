"""The covariance of a fit, in whitened coordinates: classical, or one of the sandwich estimates."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths
from reportgen.engine.algebra.distributions import critical, f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import Model
from reportgen.engine.sample import Whitened
from reportgen.errors import ReportgenError
from reportgen.inputs.handover import OwnErrors
from reportgen.inputs.request import Covariance

SOLVER_LAG = 2e-4  # An iterative solver's covariance is that of its last step but one.
SINGULAR = 1e-10  # A variance this far below the classical one is rounding error.


@dataclass(frozen=True)
class Uncertainty:
    scale: float  # The classical variance of one whitened coordinate. NaN means no intervals.
    df: float
    matrix: Array | None = None  # None for the classical covariance.

    def errors(self, white: Array) -> Array:
        classical = lengths(white) * np.sqrt(self.scale)
        if self.matrix is None:
            return classical
        variances = np.einsum("ij,ij->i", white @ self.matrix, white)
        return np.sqrt(np.where(variances > SINGULAR * classical**2, variances, np.nan))

    def covariance(self, white: Array) -> Array:
        return self.scale * white @ white.T if self.matrix is None else white @ self.matrix @ white.T

    def half_widths(self, white: Array, confidence: float) -> Array:
        return critical(confidence, self.df) * self.errors(white)

    def wald(self, hypothesis: Array, effects: Array) -> tuple[float, int]:
        """The F statistic, over the directions that have some variance, and their number."""
        values, vectors = np.linalg.eigh(self.covariance(hypothesis))
        usable = values > SINGULAR * self.scale
        along = (hypothesis @ effects) @ vectors[:, usable]
        return float(np.sum(along**2 / values[usable]) / max(usable.sum(), 1)), int(usable.sum())


@dataclass(frozen=True, eq=False)
class Alternative:
    """The fit's whitened coefficients under other assumptions about the errors."""

    uncertainty: Uncertainty
    shift: Array | None = None
    lost: Array | None = None  # Whitened directions that some refit could not determine.

    def loses(self, white: Array) -> bool:
        return self.lost is not None and bool((lengths(white @ self.lost) > 1e-4 * lengths(white)).any())


def uncertainty_of(model: Model, fit: Fit, covariance: Covariance) -> Uncertainty:
    known = model.family.known_scale
    if model.is_perfect(fit):
        return Uncertainty(np.nan, np.nan)
    classical = (
        Uncertainty(1.0, np.inf) if known else Uncertainty(fit.squares / fit.residual_df, fit.residual_df)
    )
    if covariance.kind == "classical":
        return classical
    count, df = model.rows.observations, max(fit.residual_df, 1)
    if covariance.kind == "HAC":
        return replace(classical, matrix=hac_matrix(model, fit, covariance.lags))
    if covariance.kind == "cluster":
        name = str(covariance.column)
        clusters = len(model.rows.levels(name))
        if clusters < 2:
            raise ReportgenError(f"Clustered errors need two or more clusters, and '{name}' has one.")
        (sums,) = model.observe(fit, "Clustering errors", partial(_cluster_sums, name))
        scores = sums.combined().scores
        correction = clusters / (clusters - 1) * (count - 1) / df
        return Uncertainty(classical.scale, clusters - 1, correction * scores @ scores.T)
    power = {"HC2": 0.5, "HC3": 1.0}.get(covariance.kind, 0.0)
    (meat,) = model.observe(fit, "Robust errors", partial(score_products, power))
    return replace(classical, matrix=meat * (count / df if covariance.kind == "HC1" else 1.0))


@dataclass(frozen=True)
class Convention:
    """How a fitted object's errors differ from ours. It carries over to every refit."""

    factor: float = 1.0  # On every variance: a fixed scale, or another small-sample correction.
    normal: bool = False  # It uses z where we would use t.
    matrix: Array | None = None  # For the full fit only, where the difference is no mere factor.
    df: float | None = None

    @staticmethod
    def of(own: OwnErrors, quantities: Array, fit: Fit, ours: Uncertainty) -> "Convention":
        known, white = fit.determines(quantities), quantities @ fit.whitener
        errors = ours.errors(white)[known]
        # An object that is not at the optimum has the covariance of some other fit.
        if not (
            known.any() and (np.abs(fit.estimates(quantities) - own.estimates)[known] <= 0.01 * errors).all()
        ):
            return Convention()
        ratios, normal = np.diag(own.matrix)[known] / errors**2, bool(np.isinf(own.df))
        if np.allclose(ratios, ratios[0], rtol=SOLVER_LAG):
            return Convention(
                1.0 if np.allclose(ratios, 1, rtol=SOLVER_LAG) else ratios.mean(), normal, None, own.df
            )
        whole = known.all() and fit.rank == len(known)
        matrix = np.linalg.solve(white, np.linalg.solve(white, own.matrix).T) if whole else None
        return Convention(1.0, normal, matrix, own.df)

    def applied(self, ours: Uncertainty, full: bool) -> Uncertainty:
        df = np.inf if self.normal else self.df if self.df and (full or np.isinf(ours.df)) else ours.df
        matrix = None if ours.matrix is None else ours.matrix * self.factor
        own = self.matrix if full else None
        return Uncertainty(ours.scale * self.factor, df, matrix if own is None else own)


def for_claims(
    model: Model, fit: Fit, errors: Uncertainty, covariance: Covariance
) -> tuple[Uncertainty, float | None]:
    """The errors, widened if counts or proportions are overdispersed at the 1% level, and by how much."""
    counts = model.family.name == "poisson" or (model.family.name == "binomial" and model.survey.proportions)
    df = fit.residual_df - fit.summary.saturated
    if counts and covariance.kind == "classical" and errors.scale == 1 and df > 0:
        dispersion = fit.squares / df
        if f_tail(dispersion, df, np.inf) < 0.01:
            matrix = None if errors.matrix is None else errors.matrix * dispersion
            return Uncertainty(dispersion, fit.residual_df, matrix), dispersion
    return errors, None


def score_products(power: float, view: Whitened) -> Array:
    """The meat of HC0, HC2 or HC3, for a power of 0, ½ or 1."""
    scores = view.columns * (view.residual * view.root_count * (view.inflation**power if power else 1.0))
    return scores @ scores.T


@dataclass(frozen=True)
class _ClusterSums:
    codes: Indices
    scores: Array
    pending: tuple["_ClusterSums", ...] = ()  # Added up only now and then, to keep merging linear.

    def merge(self, later: "_ClusterSums") -> "_ClusterSums":
        pending = (*self.pending, _ClusterSums(later.codes, later.scores), *later.pending)
        merged = replace(self, pending=pending)
        return merged.combined() if sum(len(each.codes) for each in pending) > len(self.codes) else merged

    def combined(self) -> "_ClusterSums":
        pieces = (self, *self.pending)
        codes, inverse = np.unique(np.concatenate([each.codes for each in pieces]), return_inverse=True)
        lines = np.hstack([each.scores for each in pieces])
        sums = np.array([np.bincount(inverse, line, len(codes)) for line in lines], dtype=float)
        return _ClusterSums(codes, sums.reshape(len(lines), len(codes)))


def _cluster_sums(name: str, view: Whitened) -> _ClusterSums:
    residual = view.residual if view.count is None else view.residual * view.count
    return _ClusterSums(view.block.codes(name), view.columns * residual).combined()


@dataclass(frozen=True)
class _Bartlett:
    """The HAC meat of a stretch of rows, with enough of its ends to join it to its neighbours."""

    meat: Array
    head: Array
    tail: Array
    lags: int

    def merge(self, later: Self) -> "_Bartlett":
        distance = np.arange(self.tail.shape[1], 0, -1)[:, None] + np.arange(later.head.shape[1])
        across = self.tail @ np.maximum(1 - distance / (self.lags + 1), 0) @ later.head.T
        tail = np.hstack([self.tail, later.tail])
        head = np.hstack([self.head, later.head])[:, : self.lags]
        meat = self.meat + later.meat + across + across.T
        return _Bartlett(meat, head, tail[:, max(tail.shape[1] - self.lags, 0) :], self.lags)


def _bartlett(lags: int, view: Whitened) -> _Bartlett:
    """Bartlett's weights are the overlaps of moving windows, so the cost does not grow with the lags."""
    scores = view.columns * (view.residual * view.root_count)
    running = np.cumsum(np.pad(scores, ((0, 0), (lags + 1, lags))), axis=1)
    windows = running[:, lags + 1 :] - running[:, : -lags - 1]
    ends = scores[:, :lags].copy(), scores[:, max(scores.shape[1] - lags, 0) :].copy()
    return _Bartlett(windows @ windows.T / (lags + 1), *ends, lags)


def hac_matrix(model: Model, fit: Fit, lags: int) -> Array:
    return model.observe(fit, "Serial errors", partial(_bartlett, lags))[0].meat
