"""Does the claim hold once a trend, seasons and serial correlation are allowed for?

One gate and one refit serve every kind of model. If the residuals show any pattern in time, the fit is
repeated with a trend, with any seasons that are significant, and with autoregressive errors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.analysis.challenges.base import (
    Case,
    Challenge,
    Question,
    Telling,
    Trial,
    keeps_sign,
    trial_of_refit,
    trial_widened,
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
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.autoregression import SerialFit, WithinPeriods, autoregressive_fit
from reportgen.engine.algebra.tolerances import LOST_DIRECTION
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.engine.results import SeriesSums, TimePattern
from reportgen.engine.structure import Timeline
from reportgen.phrases import joined
from reportgen.record.claims import SORTED_FILE, ChallengeSummary

FEWEST_PERIODS = 8  # With fewer, only a trend can be allowed for.
BEYOND_SORTING = 0.3  # Sorting gives the input's autocorrelation times the residuals' at most a quarter.
LITTLE_MEMORY = 0.3  # An input's autocorrelation, which any file that was gathered in batches may show.
CARRY_OVER = "carry-over from one period to the next"  # Serial correlation, for any reader.
PLAINLY_UNEVEN = 1.25  # The factor that HC3 puts on a standard error, when that is more than chance.


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    for timeline in case.circumstances.structure.timelines:
        if not timeline.columns and case.circumstances.covariance.kind == "cluster":
            continue  # Its rows follow their clusters, which its errors allow for.
        pattern = case.model.time_pattern(case.estimates.fit, timeline)
        found = look_over_time(case.estimates, [each.white for each in questions], timeline, pattern)
        asked = questions
        if not (found.trending or found.seasons or found.serial):
            # A break is part of the course that a claim about time itself sums up.
            asked = [each for each in questions if found.jumps and not _is_about_clock(case, each)]
        if not asked:
            continue
        addition = Addition(pattern.columns.only(found.columns))
        if timeline.periods is not None and len(timeline.periods) < FEWEST_PERIODS:
            yield from _with_trend_alone(case, asked, timeline, found, addition)
        else:
            yield from _with_serial_errors(case, asked, timeline, found, pattern, addition)


def _is_about_clock(case: Case, question: Question) -> bool:
    """A claim about time itself, or about the intercept, would lose its meaning if a trend were added."""
    inputs = case.model.design.inputs_of(question.terms)
    return 0 in question.weights or not inputs.isdisjoint(case.circumstances.structure.clock)


def _with_trend_alone(
    case: Case, questions: Sequence[Question], timeline: Timeline, found: FoundInTime, addition: Addition
) -> Iterator[Trial]:
    if not (found.trending or found.seasons):
        return
    refit = AugmentedFit.in_one_step(addition).alternative(case.estimates)
    for question in questions:
        if not _is_about_clock(case, question):
            yield trial_of_refit(case, refit, question, _telling(timeline, found.patterns))


def _with_serial_errors(
    case: Case,
    questions: Sequence[Question],
    timeline: Timeline,
    found: FoundInTime,
    pattern: TimePattern,
    addition: Addition,
) -> Iterator[Trial]:
    rank = case.estimates.fit.rank
    added = np.zeros((len(pattern.columns.score), len(addition.kept)))
    added[found.columns] = addition.transform
    sums = case.model.series_sums(case.estimates.fit, timeline, added)
    refits: dict[bool, SerialFit] = {}
    for question in questions:
        memory = _autocorrelation(question, sums)
        in_seasons = not timeline.columns and follows_seasons(case.estimates, question.white, pattern, found)
        if not (
            timeline.columns
            or in_seasons
            or memory > autocorrelation_limit(FILE_ORDER_LEVEL, sums.series.length)
        ):
            yield Trial(question, skipped="no_serial_pattern")
            continue
        about_clock = _is_about_clock(case, question)
        if about_clock not in refits:
            refits[about_clock] = _refit(sums, addition, found.degree, with_added=not about_clock)
        allowed = [CARRY_OVER] if about_clock else [*found.patterns, CARRY_OVER]
        telling = _telling(timeline, allowed)
        refit = _alternative(refits[about_clock], rank, question, sums.within)
        if sums.within:  # Rows within a period were taken as independent, which their units may belie.
            trial = trial_of_refit(case, refit, question, telling)
        else:
            trial = trial_widened(case, refit, question, telling, _uneven_widening(case, question))
        if not timeline.columns and _is_merely_sorted(case, memory, in_seasons, pattern):
            yield _spared(case, trial)
        else:
            yield trial if about_clock else _told_from_trend(case, trial, timeline, pattern)


def _autocorrelation(question: Question, sums: SeriesSums) -> float:
    """Of the claim's own input, once the others are allowed for."""
    weights = np.zeros((len(question.white), len(sums.series.head)))
    weights[:, : question.white.shape[1]] = question.white
    return sums.series.autocorrelation(weights)


def _is_merely_sorted(case: Case, memory: float, in_seasons: bool, pattern: TimePattern) -> bool:
    """Without a clock, the file's order is time only if the input follows it more than a sort explains."""
    unused = case.circumstances.structure.unused
    if unused.is_no_series or (memory < LITTLE_MEMORY and not in_seasons):
        return True
    return bool(unused.sorted_by) and memory * pattern.lagged.autocorrelation(RESIDUAL) < BEYOND_SORTING


def _spared(case: Case, trial: Trial) -> Trial:
    """The trial does not count. The reader is told so if it would have cost the claim its sign."""
    question, estimates = trial.question, case.estimates
    is_significant = question.test or estimates.p_values[question.line] < 1 - estimates.confidence
    if keeps_sign(case, trial) or not is_significant:
        return Trial(question, skipped="no_serial_pattern")
    unexamined = "A pattern in the order of the rows, which was not taken to be an order in time."
    return Trial(question, Telling(finding=unexamined), skipped=SORTED_FILE)


def _uneven_widening(case: Case, question: Question) -> float:
    """The errors of a series that grows grow with it, and the autoregression takes them to be even."""
    if case.evidence.diagnostics is None:
        return 1.0
    factor = widening_of(case, case.diagnostics.hc3, question)
    return factor if factor > PLAINLY_UNEVEN else 1.0


def _refit(sums: SeriesSums, addition: Addition, degree: int, with_added: bool) -> SerialFit:
    """For accuracy, the added columns are made orthogonal to the fit's, and that is undone after."""
    rank, count = addition.displacement.shape
    weights = np.eye(rank + count + 1)
    weights[:rank, rank:-1] = -addition.displacement
    if not with_added:
        weights = np.delete(weights, slice(rank, -1), axis=1)
    within = sums.within and WithinPeriods(weights.T @ sums.within.products @ weights, sums.within.df)
    fit = autoregressive_fit(sums.series.combined(weights), degree if with_added else 1, within)
    restore = weights[:rank, :-1]
    return SerialFit(
        restore @ fit.coefficients,
        restore @ fit.covariance @ restore.T,
        restore @ fit.series_covariance @ restore.T,
        fit.df,
    )


def _alternative(
    refit: SerialFit, rank: int, question: Question, within: WithinPeriods | None
) -> Alternative:
    """Degrees of freedom are Satterthwaite's: the series', over its share of the variance squared."""
    white, df = question.white, refit.df
    if within:
        share = np.sum(white @ refit.series_covariance * white) / np.sum(white @ refit.covariance * white)
        df = min(max(df, 1) / share**2, within.df + df)
    scale = float(np.sum(white @ refit.covariance * white) / np.square(white).sum()) if df > 0 else np.nan
    return Alternative(Uncertainty(scale, df, refit.covariance), refit.coefficients)


def _told_from_trend(case: Case, trial: Trial, timeline: Timeline, pattern: TimePattern) -> Trial:
    """An input that is nearly the trend gets a huge interval, and that is better said in words."""
    trend, question = Addition(pattern.columns.only([TREND])), trial.question
    over = f"over {joined(timeline.columns)}" if timeline.columns else "down the file"
    telling = Telling(
        mend="Find rows in which it moves against the trend, or say only that the two rose or fell together.",
        finding=f"The input moves so steadily {over} that it cannot be told from a trend.",
    )
    if trend.kept.size:
        return replace(trial, telling=telling) if trend.overlap(question.white) > LIKE_A_TREND else trial
    if timeline.columns and _makes_up_trend(case, question, trend.sums.cross[:, 0]):
        return Trial(question, telling)
    return trial


def _makes_up_trend(case: Case, question: Question, trend: Array) -> bool:
    """Whether the model spans the trend only through this input and others, as a flag for the second year
    does beside dummies for the months. An input that is the trend by itself is just the clock.
    """
    fit, design = case.estimates.fit, case.model.design
    if not lengths(question.white @ trend) > LOST_DIRECTION * lengths(question.white.ravel()) * lengths(
        trend
    ):
        return False
    own = fit.whiten_change(design.raw_basis(design.columns_of(question.terms)))
    left = trend - own @ np.linalg.lstsq(own, trend)[0]
    return bool(lengths(left) > LOST_DIRECTION * lengths(trend))


def _telling(timeline: Timeline, allowed: Sequence[str]) -> Telling:
    mend = f"Refit the model so that it allows for {joined(allowed)}."
    order = (
        f"in order of {joined(timeline.columns)}" if timeline.columns else "taking the rows’ order as time"
    )
    return Telling(f"after allowing for {joined(allowed)} ({order})", mend)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="serial_errors",
        description="allowing for a trend, seasons and serial correlation",
        problem="does not survive allowing for patterns in time",
    ),
    trials,
)
