"""What a fit's residuals show over time: a trend, a curve, a break, seasons, or serial correlation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums
from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array
from reportgen.engine.algebra.inference import Estimates, critical, f_tail
from reportgen.engine.model import TimePattern
from reportgen.engine.structure import Timeline

LEVEL = 0.05
FILE_ORDER_LEVEL = 0.01  # A file's order may mean nothing, so it must show more.
CURVE_SHARE = 0.2  # Of the level. A curve's degree is chosen before it is tested.
BREAK_SHARE = 0.02  # Of the level. The break is the best of many.
EXTRA_DEGREES = 2  # Beyond the curve that fits best, since the claim's input has taken up some of it.
SHORT_SERIES = 40  # In so few rows the fit hides the residuals' autocorrelation, so the outcome's counts too.
LIKE_A_TREND = 0.9  # The share of a claim's information that a trend takes, if the two cannot be told apart.
TREND = 0  # Its place among the time columns. Its higher degrees follow, the seasons' dummies, and a step.
RESIDUAL, OUTCOME = np.eye(2)[:, None]


@dataclass(frozen=True)
class FoundInTime:
    """What a first look over time shows."""

    columns: list[int]  # The time columns to add.
    degree: int  # Of the trend among them.
    seasons: list[str]
    jumps: bool
    trending: bool
    serial: bool

    @property
    def patterns(self) -> list[str]:
        """What the columns allow for, in words."""
        return ["a trend", *(["a sudden change of level"] if self.jumps else []), *self.seasons]


def look_over_time(
    estimates: Estimates, contrast_sets: Sequence[Array], timeline: Timeline, pattern: TimePattern
) -> FoundInTime:
    """`contrast_sets` are the claims' quantities, in whitened coordinates."""
    level = LEVEL if timeline.columns else FILE_ORDER_LEVEL
    columns, seasons, start = [TREND], [], timeline.degree
    for season in timeline.seasons:
        dummies = list(range(start, start + season.length))
        start += season.length
        if _season_p_value(estimates, pattern.columns.only(dummies)) < level / len(timeline.seasons):
            columns += dummies
            seasons.append(season.name)
    step = _break(estimates, pattern, columns, BREAK_SHARE * level)
    columns += step
    curve = _curve(estimates, contrast_sets, pattern, columns, timeline.degree, CURVE_SHARE * level)
    trending = bool(curve) or Addition(pattern.columns.only([TREND])).p_value(estimates) < level

    lagged = pattern.lagged
    limit = autocorrelation_limit(level, lagged.length)
    # Period effects, or a saturated fit, leave residuals that are only rounding error.
    has_residuals = lagged.products[0, 0, 0] > NEGLIGIBLE * max(
        estimates.fit.squares, estimates.errors.own.scale
    )
    serial = lagged.autocorrelation(RESIDUAL) > limit
    if lagged.length <= SHORT_SERIES:
        serial |= lagged.autocorrelation(OUTCOME) > limit
    return FoundInTime(
        [*columns, *curve], 1 + len(curve), seasons, bool(step), trending, bool(has_residuals and serial)
    )


def autocorrelation_limit(level: float, length: int) -> float:
    """What independent rows exceed with this probability."""
    return critical(1 - 2 * level, np.inf) / np.sqrt(length)


def _season_p_value(estimates: Estimates, dummies: AdditionSums) -> float:
    """The dummies can show any pattern. One sine wave shows a smooth pattern much sooner."""
    angles = np.linspace(0, 2 * np.pi, len(dummies.score), endpoint=False)
    wave = dummies.combined(np.column_stack([np.sin(angles), np.cos(angles)]))
    return min(Addition(each).p_value(estimates) for each in (dummies, wave))


def _break(estimates: Estimates, pattern: TimePattern, chosen: Sequence[int], level: float) -> list[int]:
    """The step's column, if it adds significantly to these."""
    step = len(pattern.columns.score) - 1
    with_step = Addition(pattern.columns.only([*chosen, step]))
    return [step] if len(chosen) in with_step.kept and with_step.p_value_of_last(estimates, 1) < level else []


def _curve(
    estimates: Estimates,
    contrast_sets: Sequence[Array],
    pattern: TimePattern,
    chosen: Sequence[int],
    degree: int,
    level: float,
) -> list[int]:
    """The trend's columns above the first degree: as many as Mallows's Cp asks for, if they are significant.

    Two series that follow one curve leave no pattern in the residuals, and only this finds them. An input
    that follows the curve closely leaves the test little to go by, and Cp then decides alone.
    """
    every = Addition(pattern.columns.only([*chosen, *range(1, degree)]))
    curved = every.kept >= len(chosen)
    gains = np.cumsum(np.square(every.effects[curved]) / every.scale(estimates) - 2)
    if not (gains > 0).any():
        return []
    columns, best = (every.kept[curved] - len(chosen) + 1).tolist(), int(gains.argmax()) + 1
    with_best = Addition(pattern.columns.only([*chosen, *columns[:best]]))
    straight = Addition(pattern.columns.only(chosen))
    followed = any(
        1 - every.overlap(contrasts) < (1 - LIKE_A_TREND) * (1 - straight.overlap(contrasts))
        for contrasts in contrast_sets
    )
    if followed or with_best.p_value_of_last(estimates, best) < level:
        return columns[: best + EXTRA_DEGREES]
    return []


def follows_seasons(estimates: Estimates, contrasts: Array, pattern: TimePattern, found: FoundInTime) -> bool:
    """An input that the seasons determine exactly is only a design that repeats, such as doses in turn."""
    addition = Addition(pattern.columns.only(found.columns))
    count, df = len(addition.kept), estimates.fit.residual_df - len(addition.kept)
    if not found.seasons or count < len(found.columns) - len(found.seasons):
        return False
    share = addition.overlap(contrasts)
    return bool(f_tail(share / count / (1 - share) * df, count, df) < FILE_ORDER_LEVEL)
