"""What leaving out any one row does to each quantity and each joint test.

One Newton step serves for most rows, and is exact for least squares. `InfluentialRows` finds those that
other models must refit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.algebra.distributions import critical, f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.algebra.ties import TIE, tie_proof
from reportgen.engine.algebra.tolerances import RESTS_ON_ROW, SMALLEST_P
from reportgen.engine.passes.contributions import Contributions, inflation
from reportgen.engine.results import LeaveOneOut, RowInterval, WeakestTest
from reportgen.engine.rows.merging import Highest, Lowest, Range


@dataclass(frozen=True)
class Rescaling:
    """How the estimated scale changes without a row. It does not when the family fixes it."""

    squares: float
    df: float  # Infinite when the scale is fixed.
    confidence: float

    @staticmethod
    def of(estimates: Estimates) -> "Rescaling":
        df = estimates.residual_df if estimates.errors.exist else np.inf
        return Rescaling(estimates.fit.squares, df, estimates.confidence)

    def variance(self, residual: Array, inflation: Array) -> Array:
        """s²₍ᵢ₎/s² = (1 − eᵢ²/((1 − hᵢ)·SSE)) × df/(df − 1). A lone row takes its own degree with it."""
        if np.isinf(self.df):
            return np.ones(len(residual))
        left = np.maximum(1 - residual**2 * inflation / self.squares, 0.0)
        return left * np.where(inflation > 0, self.df / max(self.df - 1, 1), 1.0)

    def refitted_variance(self, pearson: float) -> float:
        """The same from a refit's Pearson χ²."""
        return 1.0 if np.isinf(self.df) else pearson / self.squares * self.df / max(self.df - 1, 1)

    @cached_property
    def wider(self) -> float:
        """What one degree of freedom fewer does to the critical value."""
        return critical(self.confidence, max(self.df - 1, 1)) / critical(self.confidence, self.df)

    def width(self, residual: Array, inflation: Array) -> Array:
        """The factor on every interval's width."""
        return np.sqrt(self.variance(residual, inflation)) * np.where(inflation > 0, self.wider, 1.0)


@dataclass(frozen=True)
class UnitQuantities:
    """Quantities scaled to a whitened length of 1, so that single precision can rank the rows for all."""

    white: Array
    working: Array
    half_widths: Array

    @staticmethod
    def of(estimates: Estimates, count: int | None) -> "UnitQuantities":
        """The first `count` of the estimates. One that does not exist becomes zero."""
        per_length = np.nan_to_num(1 / estimates.lengths[:count], posinf=0.0)
        return UnitQuantities(
            estimates.white[:count] * per_length[:, None],
            estimates.quantities[:count] * per_length[:, None],
            np.nan_to_num(estimates.half_widths[:count] * per_length),
        )


class RowEffects(NamedTuple):
    """Changes from each unit quantity's estimate."""

    lowest: Lowest
    highest: Highest
    lowest_end: Lowest  # Of the interval. Its companion is the interval's other end.
    highest_end: Highest
    lone_rows: Range  # The low end is the first row without which the quantity is undetermined, or infinity.


def extremes(shift: Array, half: Array, numbers: Indices, lone_rows: Range) -> RowEffects:
    """`shift` and `half` (of the interval's width) are quantities × rows left out."""
    lines = np.arange(len(shift))

    def at(chosen: Indices) -> tuple[Array, Array, Array]:
        return shift[lines, chosen], half[lines, chosen], numbers[chosen].astype(float)

    ranked = tie_proof(shift)
    centre, width, row = at(ranked.argmin(axis=1))
    lowest = Lowest(centre, row, width)
    centre, width, row = at(ranked.argmax(axis=1))
    highest = Highest(centre, row, width)

    centre, width, row = at(tie_proof(shift - half).argmin(axis=1))
    lowest_end = Lowest(centre - width, row, centre + width)
    centre, width, row = at(tie_proof(shift + half).argmax(axis=1))
    highest_end = Highest(centre + width, row, centre - width)
    return RowEffects(lowest, highest, lowest_end, highest_end, lone_rows)


def flagged_rows(flags: Mask, numbers: Indices) -> Range:
    """The first and last row flagged on each line of quantities × rows. With none, both are infinite."""
    first = np.where(flags, numbers, np.inf).min(axis=1, initial=np.inf)
    last = np.where(flags, numbers, -np.inf).max(axis=1, initial=-np.inf)
    return Range(first, last)


def row_effects(
    quantities: UnitQuantities, rescaling: Rescaling, passed_by: Indices, view: Contributions
) -> RowEffects:
    """The quantity w moves by its DFBETA and, with a = w·zᵢ, its variance grows by 1 + a²/(1 − hᵢ).

    Rows in `passed_by` count as having no effect, because the caller refits them exactly.
    """
    along, shift = view.dfbeta(quantities.white)
    inflation, numbers = view.inflation, view.numbers
    lone = np.flatnonzero(inflation == 0)
    lone_rows = flagged_rows(np.abs(along[:, lone]) > RESTS_ON_ROW, numbers[lone])
    if passed_by.size:
        is_refitted = np.isin(numbers, passed_by)
        inflation, shift[:, is_refitted] = np.where(is_refitted, 0.0, inflation), 0.0
    width = rescaling.width(view.residual, inflation)

    # A quantity's intervals differ little in width, so only rows near its extremes can give their ends.
    extent = Range.of(along)
    most_growth = np.sqrt(1 + np.maximum(extent.low**2, extent.high**2) * inflation.max())
    narrowest, widest = width.min(), width.max() * most_growth
    rows = _near_extremes(shift, quantities.half_widths * (widest - narrowest + TIE * widest))
    growth = np.sqrt(1 + np.square(along[:, rows]) * inflation[rows])
    half = np.outer(quantities.half_widths, width[rows]) * growth
    return extremes(shift[:, rows], half, numbers[rows], lone_rows)


def _near_extremes(shift: Array, reach: Array) -> Indices:
    """The rows whose shift is within reach of some quantity's lowest or highest. Long data have few."""
    extent = Range.of(shift)
    reach = reach + TIE * (np.abs(extent.low) + np.abs(extent.high))
    near = (shift < (extent.low + reach)[:, None]) | (shift > (extent.high - reach)[:, None])
    rows = near.any(axis=0)
    rows[0] = True  # It wins where all the rows tie.
    return np.flatnonzero(rows)


def refitted_effects(
    quantities: UnitQuantities, fit: Fit, refits: Sequence[Refitted], widths: Array, numbers: Indices
) -> RowEffects:
    """The same from refits without the rows of these numbers. Each of `widths` scales a refit's intervals."""
    units = quantities.working
    shift = np.column_stack([refit.estimates(units) for refit in refits])
    shift -= (units @ fit.coefficients)[:, None]
    half = np.column_stack([refit.errors(units) for refit in refits])
    half *= np.outer(quantities.half_widths, widths)
    lone_rows = flagged_rows(np.isnan(shift), numbers)
    return extremes(np.nan_to_num(shift), np.nan_to_num(half), numbers, lone_rows)


def weakest_tests(
    tests: Mapping[JointTest, Indices], effects: Array, rescaling: Rescaling, view: Contributions
) -> Highest:
    """Each test's highest p-value with one row left out, passing by the rows that go with it.

    `effects` are the fit's whitened coefficients.
    """
    found = np.array([_weakest(*each, effects, rescaling, view) for each in tests.items()]).reshape(-1, 2)
    return Highest(found[:, 0], found[:, 1], np.zeros(len(tests)))


def wald_ratios(
    hypothesis: Array, effects: Array, rescaling: Rescaling, view: Contributions
) -> tuple[Array, Array]:
    """The share of Wald's statistic that is left without each row, and the row's leverage on the test.

    With a = Hzᵢ, and b the tested coefficients without the row, it is |b|² − (a·b)²/(1 − hᵢ + |a|²).
    """
    along, moved = view.dfbeta(hypothesis)
    tested = hypothesis @ effects
    moved += tested[:, None]
    leverage = np.einsum("ij,ij->j", along, along)
    lost = np.einsum("ij,ij->j", along, moved) ** 2 * inflation(view.leverage - leverage, view.leverage_slack)
    left = (np.einsum("ij,ij->j", moved, moved) - lost) / (tested @ tested)
    return np.nan_to_num(left / rescaling.variance(view.residual, view.inflation)), leverage


def _weakest(
    test: JointTest, passed_by: Indices, effects: Array, rescaling: Rescaling, view: Contributions
) -> tuple[float, int]:
    """The statistic is taken to change as Wald's does, which is exact for least squares.

    A lone row, such as a level's only one, takes its direction with it, and the rest are tested.
    """
    hypothesis = test.sub_model.hypothesis
    if np.isnan(test.statistic):
        return np.nan, 0
    ratio, leverage = wald_ratios(hypothesis, effects, rescaling, view)
    ratio[np.isin(view.numbers, passed_by)] = np.inf
    # All ordinary rows leave the same degrees of freedom, so only the one of least ratio need be tested.
    lone = view.inflation == 0
    rows = np.append(np.flatnonzero(lone), tie_proof(np.where(lone, np.inf, ratio)).argmin())
    takes_direction = lone[rows] & (1 - view.leverage[rows] + leverage[rows] > view.leverage_slack)
    remaining = len(hypothesis) - takes_direction
    df = np.where(test.df_is_residual & ~lone[rows], test.df - 1, test.df)
    statistic = test.statistic * ratio[rows] * len(hypothesis) / remaining
    p_values = np.nan_to_num(f_tail(statistic, remaining, df), nan=1.0)
    worst = rows[tie_proof(np.log(p_values)).argmax()]
    return float(p_values.max()), int(view.numbers[worst])


def leave_one_out(
    estimates: Estimates, effects: RowEffects, tests: Sequence[JointTest], weakest: Highest
) -> LeaveOneOut:
    """The merged results, back in the quantities' own units."""
    count = len(effects.lowest.value)
    lone_row = np.nan_to_num(effects.lone_rows.low, posinf=0).astype(np.intp)
    values = np.where(lone_row, np.nan, estimates.values[:count])

    def restored(change: Array) -> Array:
        return values + estimates.lengths[:count] * change

    low_end, high_end = effects.lowest_end, effects.highest_end
    return LeaveOneOut(
        low=restored(effects.lowest.value),
        low_row=effects.lowest.row,
        high=restored(effects.highest.value),
        high_row=effects.highest.row,
        lowest_interval=RowInterval(restored(low_end.value), restored(low_end.companion), low_end.row),
        highest_interval=RowInterval(restored(high_end.companion), restored(high_end.value), high_end.row),
        lone_row=lone_row,
        tests={
            test: WeakestTest(p_value, int(row) if p_value > SMALLEST_P else None)
            for test, p_value, row in zip(tests, weakest.value, weakest.row, strict=True)
        },
    )
