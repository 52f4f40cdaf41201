"""Estimates with their intervals, and tests of several coefficients at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths, where_defined
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.uncertainty import Errors

_PERFECT_FIT_ZERO = 1e-11  # Of the fitted values' length: what rounding leaves of a zero in a perfect fit.


@dataclass(frozen=True)
class Estimates:
    """Some quantities of one fit. Each array has a line for each, and NaN where it has no estimate."""

    fit: Fit
    errors: Errors
    confidence: float
    quantities: Array  # On the working coefficients.
    white: Array  # The same, in whitened coordinates.
    values: Array
    lengths: Array  # Of `white`: the classical standard error for a scale of 1.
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
    white = quantities @ fit.whitener
    sizes = where_defined(lengths(white), values)
    if not errors.exist:
        values[np.abs(values) < _PERFECT_FIT_ZERO * sizes * lengths(fit.effects)] = 0.0
    standard_errors = where_defined(errors.for_claims.errors(white), values)
    return Estimates(
        fit=fit,
        errors=errors,
        confidence=confidence,
        quantities=quantities,
        white=white,
        values=values,
        lengths=sizes,
        standard_errors=standard_errors,
        half_widths=where_defined(errors.for_claims.half_widths(white, confidence), values),
        p_values=f_tail((values / standard_errors) ** 2, 1, errors.for_claims.df_of_each(white)),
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
