"""Covariances, and the intervals and tests that follow from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from reportgen.engine.algebra.arrays import LOST_DIRECTION, SINGULAR_VARIANCE, Array, lengths, where_defined
from reportgen.engine.algebra.fit import Fit

# Tail areas and critical values. Infinite degrees of freedom give the normal and χ² forms.


def critical(confidence: float, df: float) -> float:
    """The multiple of the standard error that gives a two-sided interval: Student's t quantile."""
    return float(critical_values(confidence, df))


def critical_values(confidence: float, df: ArrayLike) -> Array:
    """`critical`, for each of several degrees of freedom."""
    return special.stdtrit(df, (1 + confidence) / 2)


def f_tail(statistic: ArrayLike, tested: ArrayLike, df: ArrayLike) -> Array:
    """P(F > statistic), for F on `tested` and `df` degrees of freedom."""
    size = np.maximum(statistic, 0.0)
    if np.isinf(df).all():
        return special.chdtrc(tested, size * tested)
    return special.fdtrc(tested, df, size)


def ellipse_radius(confidence: float, df: float) -> float:
    """The radius of two quantities' joint confidence region, in standard errors: √(2·F(2, df))."""
    tail = 1 - confidence
    if np.isinf(df):
        return float(np.sqrt(-2 * np.log(tail)))
    return float(np.sqrt(df * (tail ** (-2 / df) - 1)))


# The covariance of a fit's whitened coefficients, and the intervals and tests that follow from it.
#
# `contrasts` always means some quantities in whitened coordinates, as an array of quantities × rank.


@dataclass(frozen=True)
class Uncertainty:
    """A covariance, and the degrees of freedom of the t and F distributions that go with it."""

    scale: float  # The classical variance of one whitened coordinate. NaN means no intervals.
    df: float
    matrix: Array | None = None  # None for the classical covariance, which is scale × I,
    growth: Array | None = None  # or scale × (I + GGᵀ) for this G, if some rows were left out.

    def errors(self, contrasts: Array) -> Array:
        """Standard errors, √(wᵀVw). NaN where a sandwich estimate is singular."""
        if self.matrix is None:
            return lengths(self._grown(contrasts)) * np.sqrt(self.scale)
        classical = lengths(contrasts) * np.sqrt(self.scale)
        variances = np.einsum("ij,ij->i", contrasts @ self.matrix, contrasts)
        return np.sqrt(np.where(variances > SINGULAR_VARIANCE * classical**2, variances, np.nan))

    def covariance(self, contrasts: Array) -> Array:
        if self.matrix is None:
            grown = self._grown(contrasts)
            return self.scale * grown @ grown.T
        return contrasts @ self.matrix @ contrasts.T

    def _grown(self, contrasts: Array) -> Array:
        return contrasts if self.growth is None else np.hstack([contrasts, contrasts @ self.growth])

    def df_of_each(self, contrasts: Array) -> Array | float:
        """Each quantity's degrees of freedom. They differ only where the variance has several sources."""
        return self.df

    def df_of_all(self, contrasts: Array) -> float:
        """The denominator's degrees of freedom in an F test of these quantities together."""
        return self.df

    def half_widths(self, contrasts: Array, confidence: float) -> Array:
        return critical_values(confidence, self.df_of_each(contrasts)) * self.errors(contrasts)

    def wald(self, hypothesis: Array, effects: Array) -> tuple[float, int]:
        """Wald's F = (Hb)ᵀ(HVHᵀ)⁺(Hb) / q, and q: the number of directions that have some variance."""
        values, vectors = np.linalg.eigh(self.covariance(hypothesis))
        usable = values > SINGULAR_VARIANCE * self.scale
        along = (hypothesis @ effects) @ vectors[:, usable]
        count = int(usable.sum())
        return float(np.sum(along**2 / values[usable]) / max(count, 1)), count


@dataclass(frozen=True)
class Errors:
    """A fit's covariance as the model gives it, and as its claims are judged."""

    own: Uncertainty
    for_claims: Uncertainty  # The same, unless it was widened for overdispersion.
    robust: bool  # Whether it is a sandwich estimate.
    scale_estimated: bool  # False when the family fixes the variance, as the binomial does.
    overdispersion: float | None = None  # The factor by which the variances were widened.

    @property
    def exist(self) -> bool:
        """False for a perfect fit, which leaves no error to measure."""
        return bool(np.isfinite(self.own.scale))


@dataclass(frozen=True, eq=False)
class Alternative:
    """The fit's whitened coefficients under other assumptions."""

    uncertainty: Uncertainty
    shift: Array | None = None
    lost: Array | None = None  # Rank × directions that some refit could not determine.
    from_groups: bool = False  # The covariance is the scatter of a few groups, which widens a joint test.

    def loses(self, contrasts: Array) -> bool:
        """Whether any of these quantities is undetermined."""
        if self.lost is None:
            return False
        return bool((lengths(contrasts @ self.lost) > LOST_DIRECTION * lengths(contrasts)).any())

    def still_testable(self, hypothesis: Array) -> Array:
        """The part of a hypothesis that remains determined."""
        if self.lost is None or not self.lost.size:
            return hypothesis
        left, values, _ = np.linalg.svd(hypothesis @ self.lost)
        lost_count = int((values > LOST_DIRECTION).sum())
        return left[:, lost_count:].T @ hypothesis


# Estimates with their intervals, and tests of several coefficients at once.

_PERFECT_FIT_ZERO = 1e-11  # Of the fitted values' length: what rounding leaves of a zero in a perfect fit.


@dataclass(frozen=True)
class Estimates:
    """Some quantities of one fit. Each array has a line for each, and NaN where it has no estimate."""

    fit: Fit
    errors: Errors
    confidence: float
    quantities: Array  # On the working coefficients.
    contrasts: Array  # The same, in whitened coordinates.
    values: Array
    lengths: Array  # Of `contrasts`: the classical standard error for a scale of 1.
    standard_errors: Array  # As claims are judged.
    half_widths: Array
    p_values: Array  # Two-sided, against zero.

    @property
    def residual_df(self) -> float:
        """The degrees of freedom of an interval whose variance is estimated row by row."""
        return self.fit.residual_df if self.errors.scale_estimated else np.inf


def estimate(fit: Fit, errors: Errors, quantities: Array, confidence: float) -> Estimates:
    """`quantities` is quantities × working columns."""
    values = fit.estimates(quantities)
    contrasts = quantities @ fit.whitener
    sizes = where_defined(lengths(contrasts), values)
    if not errors.exist:
        values[np.abs(values) < _PERFECT_FIT_ZERO * sizes * lengths(fit.effects)] = 0.0
    standard_errors = where_defined(errors.for_claims.errors(contrasts), values)
    return Estimates(
        fit=fit,
        errors=errors,
        confidence=confidence,
        quantities=quantities,
        contrasts=contrasts,
        values=values,
        lengths=sizes,
        standard_errors=standard_errors,
        half_widths=where_defined(errors.for_claims.half_widths(contrasts, confidence), values),
        p_values=f_tail((values / standard_errors) ** 2, 1, errors.for_claims.df_of_each(contrasts)),
    )


@dataclass(frozen=True)
class SubModel:
    """A fit without some of its columns."""

    columns: Sequence[int]
    rank_lost: int
    hypothesis: Array  # What the fit determines of the lost directions, in its whitened coordinates.
    rise: float  # In the deviance. NaN if the refit did not converge.
    change: Array  # In the working coefficients.

    @staticmethod
    def not_refitted(fit: Fit, columns: Sequence[int]) -> "SubModel":
        """For a kind that cannot refit. Its hypothesis is still enough for Wald's test."""
        hypothesis = fit.hypothesis(columns)
        return SubModel(columns, len(hypothesis), hypothesis, np.nan, np.full(len(fit.coefficients), np.nan))

    @property
    def separated(self) -> bool:
        """Whether separation has left some of the lost directions without a finite estimate."""
        return len(self.hypothesis) < self.rank_lost


@dataclass(frozen=True, eq=False)
class JointTest:
    """An F test that some columns add nothing. The statistic is NaN when there can be no test."""

    sub_model: SubModel
    statistic: float
    df: float
    df_is_residual: bool  # Whether leaving out a row takes one from `df`.

    @property
    def p_value(self) -> float:
        return float(f_tail(self.statistic, len(self.sub_model.hypothesis), self.df))


def joint_test(fit: Fit, errors: Errors, sub_model: SubModel) -> JointTest:
    """F = (rise in deviance / q) / scale on the q columns lost, which for a GLM is the likelihood ratio.

    It is Wald's test under a robust covariance, and also under separation, where it covers the
    directions that still have an estimate.
    """
    uncertainty, tested = errors.for_claims, len(sub_model.hypothesis)
    statistic = np.nan
    if tested and errors.exist:
        statistic = sub_model.rise / tested / uncertainty.scale
        if errors.robust or np.isnan(statistic) or sub_model.separated:
            statistic, usable = uncertainty.wald(sub_model.hypothesis, fit.effects)
            if usable < tested:
                statistic = np.nan
    df = uncertainty.df_of_all(sub_model.hypothesis)
    return JointTest(sub_model, statistic, df, df == fit.residual_df)


# The profile-likelihood interval of one coefficient (Venzon and Moolgavkar, 1988).

TOLERANCE = 1e-6  # Of the end's own size.
MOST_STEPS = 40


def profile_ends(
    rise: Callable[[float], float], estimate: float, finite: bool, confidence: float
) -> tuple[float, float]:
    """The values at which the best fit's deviance is above the optimum's by χ². `rise` gives that excess.

    The interval must exclude zero. Unless the estimate is `finite`, the end away from zero is infinite.
    """
    limit = critical(confidence, np.inf)

    def excess(value: float) -> float:
        return float(np.sqrt(max(rise(value), 0.0))) - limit

    near, far = _crossing(excess, inside=estimate, outside=0.0), np.sign(estimate) * np.inf
    if finite:
        outside = 2 * estimate - near
        for _ in range(MOST_STEPS):
            if not excess(outside) < 0:
                break
            outside = 2 * outside - estimate
        far = _crossing(excess, inside=estimate, outside=outside)
    return (near, far) if estimate > 0 else (far, near)


def _crossing(excess: Callable[[float], float], inside: float, outside: float) -> float:
    """Where `excess` is zero, or NaN if a refit on the way does not converge."""
    from scipy.optimize import brentq  # It takes a while to import, and few audits come here.

    try:
        return brentq(excess, inside, outside, rtol=TOLERANCE, maxiter=MOST_STEPS)
    except (ValueError, RuntimeError):
        return np.nan
