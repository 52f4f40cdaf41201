"""What leaving out any one row does to each quantity and each joint test.

For least squares the closed forms are exact (Belsley, Kuh and Welsch, 1980, chapter 2). For other
kinds they are one Newton step (Pregibon, 1981). Below, row i has whitened columns zᵢ, residual eᵢ
and leverage hᵢ = |zᵢ|².
"""

from collections.abc import Sequence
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
from reportgen.engine.passes.working import WhitenedBlock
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
    quantities: UnitQuantities, rescaling: Rescaling, passed_by: Indices, view: WhitenedBlock
) -> RowEffects:
    """With a = w·zᵢ, the quantity w moves by −a·eᵢ/(1 − hᵢ), and its variance grows by 1 + a²/(1 − hᵢ).

    Rows in `passed_by` count as having no effect, because the caller refits them exactly.
    """
    along = quantities.white @ view.columns
    inflation, numbers = view.inflation, view.block.numbers
    lone = np.flatnonzero(inflation == 0)
    lone_rows = flagged_rows(np.abs(along[:, lone]) > RESTS_ON_ROW, numbers[lone])
    if passed_by.size:
        inflation = np.where(np.isin(numbers, passed_by), 0.0, inflation)
    shift = along * (-view.residual * inflation)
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
    tests: Sequence[JointTest], effects: Array, rescaling: Rescaling, view: WhitenedBlock
) -> Highest:
    """Each test's highest p-value with one row left out. `effects` are the fit's whitened coefficients."""
    found = np.array([_weakest(test, effects, rescaling, view) for test in tests]).reshape(-1, 2)
    return Highest(found[:, 0], found[:, 1], np.zeros(len(tests)))


def _weakest(test: JointTest, effects: Array, rescaling: Rescaling, view: WhitenedBlock) -> tuple[float, int]:
    """Leaving out row i lowers any fit's sum of squares by eᵢ²/(1 − hᵢ), with that fit's own eᵢ and hᵢ.

    A lone row, such as a level's only one, takes its direction with it, and the rest are tested.
    """
    hypothesis = test.sub_model.hypothesis
    if np.isnan(test.statistic):
        return np.nan, 0
    along, tested_effects = hypothesis @ view.columns, hypothesis @ effects
    restricted_residual = view.residual + tested_effects @ along
    restricted_inflation = view.inflation_at(view.leverage - np.einsum("ij,ij->j", along, along))
    gain = tested_effects @ tested_effects
    gain_without = gain + view.residual**2 * view.inflation - restricted_residual**2 * restricted_inflation
    ratio = np.nan_to_num(gain_without / gain / rescaling.variance(view.residual, view.inflation))

    # All ordinary rows leave the same degrees of freedom, so only the one of least ratio need be tested.
    lone = view.inflation == 0
    rows = np.append(np.flatnonzero(lone), tie_proof(np.where(lone, np.inf, ratio)).argmin())
    takes_direction = (lone & (restricted_inflation > 0))[rows]
    remaining = len(hypothesis) - takes_direction
    df = np.where(test.df_is_residual & ~lone[rows], test.df - 1, test.df)
    statistic = test.statistic * ratio[rows] * len(hypothesis) / remaining
    p_values = np.nan_to_num(f_tail(statistic, remaining, df), nan=1.0)
    worst = rows[tie_proof(np.log(p_values)).argmax()]
    return float(p_values.max()), int(view.block.numbers[worst])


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
