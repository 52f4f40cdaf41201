"""Does the claim hold once a trend, seasons and serial correlation are allowed for?

One gate and one refit serve every kind of model. If the residuals show any pattern in time, the fit is
repeated with a trend, with any seasons that are significant, and with autoregressive errors.

When times repeat, the series is that of each period's means. With no clock, the file's order stands in for
time unless the rows have names, the file is merely sorted, or the claim's input hardly follows the order. The
challenge is then also skipped under clustered errors, which already allow for the order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    keeps_sign,
    retest_of_refit,
    retest_widened,
    widening_of,
)
from reportgen.analysis.time_patterns import (
    FILE_ORDER_LEVEL,
    LIKE_A_TREND,
    RESIDUAL,
    TREND,
    FoundInTime,
    autocorrelation_limit,
    follows_seasons,
    look_over_time,
)
from reportgen.engine.algebra.additions import Addition, AugmentedFit
from reportgen.engine.algebra.arrays import LOST_DIRECTION, Array, lengths
from reportgen.engine.algebra.autoregression import SerialFit, WithinPeriods, autoregressive_fit
from reportgen.engine.algebra.inference import Alternative, Uncertainty
from reportgen.engine.model import SeriesSums, TimePattern
from reportgen.engine.structure import Timeline
from reportgen.phrases import joined
from reportgen.record.claims import SORTED_FILE, ChallengeSummary

FEWEST_PERIODS = 8  # With fewer, only a trend can be allowed for.
BEYOND_SORTING = 0.3  # Sorting gives the input's autocorrelation times the residuals' at most a quarter.
LITTLE_MEMORY = 0.3  # An input's autocorrelation, which any file that was gathered in batches may show.
CARRY_OVER = "carry-over from one period to the next"  # Serial correlation, for any reader.
PLAINLY_UNEVEN = 1.25  # The factor that HC3 puts on a standard error, when that is more than chance.


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    for timeline in context.audit.structure.timelines:
        if not timeline.columns and context.audit.covariance.has_units:
            continue  # Its rows follow their clusters, which its errors allow for.
        pattern = context.model.time_pattern(context.estimates.fit, timeline)
        found = look_over_time(context.estimates, [each.contrasts for each in estimands], timeline, pattern)
        asked = estimands
        if not (found.trending or found.seasons or found.serial):
            # A break is part of the course that a claim about time itself sums up.
            asked = [each for each in estimands if found.jumps and not _is_about_clock(context, each)]
        if not asked:
            continue
        addition = Addition(pattern.columns.only(found.columns))
        if timeline.periods is not None and len(timeline.periods) < FEWEST_PERIODS:
            yield from _with_trend_alone(context, asked, timeline, found, addition)
        else:
            yield from _with_serial_errors(context, asked, timeline, found, pattern, addition)


def _is_about_clock(context: FitContext, estimand: Estimand) -> bool:
    """A claim about time itself, or about the intercept, would lose its meaning if a trend were added."""
    inputs = context.model.design.inputs_of(estimand.terms)
    return 0 in estimand.weights or not inputs.isdisjoint(context.audit.structure.clock)


def _with_trend_alone(
    context: FitContext,
    estimands: Sequence[Estimand],
    timeline: Timeline,
    found: FoundInTime,
    addition: Addition,
) -> Iterator[Retest]:
    if not (found.trending or found.seasons):
        return
    refit = AugmentedFit.in_one_step(addition).alternative(context.estimates)
    for estimand in estimands:
        if not _is_about_clock(context, estimand):
            yield retest_of_refit(context, refit, estimand, _explanation(timeline, found.patterns))


def _with_serial_errors(
    context: FitContext,
    estimands: Sequence[Estimand],
    timeline: Timeline,
    found: FoundInTime,
    pattern: TimePattern,
    addition: Addition,
) -> Iterator[Retest]:
    rank = context.estimates.fit.rank
    added = np.zeros((len(pattern.columns.score), len(addition.kept)))
    added[found.columns] = addition.transform
    sums = context.model.series_sums(context.estimates.fit, timeline, added)
    refits: dict[bool, SerialFit] = {}
    for estimand in estimands:
        memory = _autocorrelation(estimand, sums)
        in_seasons = not timeline.columns and follows_seasons(
            context.estimates, estimand.contrasts, pattern, found
        )
        if not (
            timeline.columns
            or in_seasons
            or memory > autocorrelation_limit(FILE_ORDER_LEVEL, sums.series.length)
        ):
            yield Retest(estimand, skipped="no_serial_pattern")
            continue
        about_clock = _is_about_clock(context, estimand)
        if about_clock not in refits:
            refits[about_clock] = _refit(sums, addition, found.degree, with_added=not about_clock)
        allowed = [CARRY_OVER] if about_clock else [*found.patterns, CARRY_OVER]
        explanation = _explanation(timeline, allowed)
        refit = _alternative(refits[about_clock], rank, estimand, sums.within)
        if sums.within:  # Rows within a period were taken as independent, which their units may belie.
            retest = retest_of_refit(context, refit, estimand, explanation)
        else:
            retest = retest_widened(
                context, refit, estimand, explanation, _uneven_widening(context, estimand)
            )
        if not timeline.columns and _is_merely_sorted(context, memory, in_seasons, pattern):
            yield _spared(context, retest)
        else:
            yield retest if about_clock else _told_from_trend(context, retest, timeline, pattern)


def _autocorrelation(estimand: Estimand, sums: SeriesSums) -> float:
    """Of the claim's own input, once the others are allowed for."""
    weights = np.zeros((len(estimand.contrasts), len(sums.series.head)))
    weights[:, : estimand.contrasts.shape[1]] = estimand.contrasts
    return sums.series.autocorrelation(weights)


def _is_merely_sorted(context: FitContext, memory: float, in_seasons: bool, pattern: TimePattern) -> bool:
    """Without a clock, the file's order is time only if the input follows it more than a sort explains."""
    unused = context.audit.structure.unused
    if unused.is_no_series or (memory < LITTLE_MEMORY and not in_seasons):
        return True
    return bool(unused.sorted_by) and memory * pattern.lagged.autocorrelation(RESIDUAL) < BEYOND_SORTING


def _spared(context: FitContext, retest: Retest) -> Retest:
    """The retest does not count. The reader is told so if it would have cost the claim its sign."""
    estimand, estimates = retest.estimand, context.estimates
    is_significant = estimand.test or estimates.p_values[estimand.line] < 1 - estimates.confidence
    if keeps_sign(context, retest) or not is_significant:
        return Retest(estimand, skipped="no_serial_pattern")
    unexamined = "A pattern in the order of the rows, which was not taken to be an order in time."
    return Retest(estimand, Explanation(finding=unexamined), skipped=SORTED_FILE)


def _uneven_widening(context: FitContext, estimand: Estimand) -> float:
    """The errors of a series that grows grow with it, and the autoregression takes them to be even."""
    if context.evidence.diagnostics is None:
        return 1.0
    factor = widening_of(context, context.diagnostics.hc3, estimand)
    return factor if factor > PLAINLY_UNEVEN else 1.0


def _refit(sums: SeriesSums, addition: Addition, degree: int, with_added: bool) -> SerialFit:
    """For accuracy, the added columns are made orthogonal to the fit's, and that is undone after."""
    rank, count = addition.displacement.shape
    weights = np.eye(rank + count + 1)
    weights[:rank, rank:-1] = -addition.displacement
    if not with_added:
        weights = np.delete(weights, slice(rank, -1), axis=1)
    within = sums.within and sums.within.combined(weights)
    fit = autoregressive_fit(sums.series.combined(weights), degree if with_added else 1, within)
    restore = weights[:rank, :-1]
    return SerialFit(
        restore @ fit.coefficients,
        restore @ fit.covariance @ restore.T,
        restore @ fit.series_covariance @ restore.T,
        fit.df,
    )


def _alternative(
    refit: SerialFit, rank: int, estimand: Estimand, within: WithinPeriods | None
) -> Alternative:
    """Degrees of freedom are Satterthwaite's: the series', over its share of the variance squared."""
    contrasts, df = estimand.contrasts, refit.df
    if within:
        share = np.sum(contrasts @ refit.series_covariance * contrasts) / np.sum(
            contrasts @ refit.covariance * contrasts
        )
        df = min(max(df, 1) / share**2, within.df + df)
    scale = (
        float(np.sum(contrasts @ refit.covariance * contrasts) / np.square(contrasts).sum())
        if df > 0
        else np.nan
    )
    return Alternative(Uncertainty(scale, df, refit.covariance), refit.coefficients)


def _told_from_trend(context: FitContext, retest: Retest, timeline: Timeline, pattern: TimePattern) -> Retest:
    """An input that is nearly the trend gets a huge interval, and that is better said in words."""
    trend, estimand = Addition(pattern.columns.only([TREND])), retest.estimand
    over = f"over {joined(timeline.columns)}" if timeline.columns else "down the file"
    explanation = Explanation(
        mend="Find rows in which it moves against the trend, or say only that the two rose or fell together.",
        finding=f"The input moves so steadily {over} that it cannot be told from a trend.",
    )
    if trend.kept.size:
        return (
            replace(retest, explanation=explanation)
            if trend.overlap(estimand.contrasts) > LIKE_A_TREND
            else retest
        )
    if timeline.columns and _makes_up_trend(context, estimand, trend.sums.cross[:, 0]):
        return Retest(estimand, explanation)
    return retest


def _makes_up_trend(context: FitContext, estimand: Estimand, trend: Array) -> bool:
    """Whether the model spans the trend only through this input and others, as a flag for the second year
    does beside dummies for the months. An input that is the trend by itself is just the clock.
    """
    fit, design = context.estimates.fit, context.model.design
    if not lengths(estimand.contrasts @ trend) > LOST_DIRECTION * lengths(
        estimand.contrasts.ravel()
    ) * lengths(trend):
        return False
    own = fit.whiten_change(design.raw_basis(design.columns_of(estimand.terms)))
    left = trend - own @ np.linalg.lstsq(own, trend)[0]
    return bool(lengths(left) > LOST_DIRECTION * lengths(trend))


def _explanation(timeline: Timeline, allowed: Sequence[str]) -> Explanation:
    mend = f"Refit the model so that it allows for {joined(allowed)}."
    order = (
        f"in order of {joined(timeline.columns)}" if timeline.columns else "taking the rows’ order as time"
    )
    return Explanation(f"after allowing for {joined(allowed)} ({order})", mend)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="serial_errors",
        description="allowing for a trend, seasons and serial correlation",
        problem="does not survive allowing for patterns in time",
    ),
    retests,
)
