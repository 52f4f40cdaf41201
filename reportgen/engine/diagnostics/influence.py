"""What leaving out any one row does to each quantity and each joint test.

One Newton step serves for most rows, and is exact for least squares. `InfluentialRows` finds those that
other models must refit.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from reportgen.engine.algebra.arrays import (
    RESTS_ON_ROW,
    SMALLEST_P,
    TIE,
    Array,
    Indices,
    Mask,
    lengths,
    tie_proof,
)
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates, JointTest, critical, f_tail
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.diagnostics.contributions import Contributions, inflation
from reportgen.engine.diagnostics.deletion import Subset, WithoutRow
from reportgen.engine.model import LeaveOneOut, RowInterval, WeakestTest
from reportgen.engine.rows.sweep import Highest, Lowest, Range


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

    contrasts: Array
    working: Array
    half_widths: Array

    @staticmethod
    def of(estimates: Estimates, count: int | None) -> "UnitQuantities":
        """The first `count` of the estimates. One that does not exist becomes zero."""
        per_length = np.nan_to_num(1 / estimates.lengths[:count], posinf=0.0)
        return UnitQuantities(
            estimates.contrasts[:count] * per_length[:, None],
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
    along, shift = view.dfbeta(quantities.contrasts)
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


# The one rule for which rows, and which segments, are refitted because one Newton step may not do.
#
# At 100 rows, one step catches only 78 to 92% of the move of a logit's most influential row, and as little
# as half for a Cox model. That errs towards `supported`.

# In standard errors: a row that moves the fit by more is refitted. Below it, one step is good to 0.02.
ROW_MATTERS = 0.1
HIGH_LEVERAGE = 0.2  # Such a row may be alone in some direction, whatever its score.
RIVAL = 0.75  # A row with this share of a quantity's largest move in one step may really move it most.
ROWS_A_TEST = 3
TEST_MATTERS = 0.98  # A test that keeps more of its statistic without any row needs no refit.
ROW_WORK = 20  # The work of a refit is about rows × (columns + this)².
CHEAP_WORK = 50_000_000  # Up to this much, refits are made although one step might do.
FEWEST, MOST_THAT_MATTER, MOST = 3, 50, 100


class RefitBudget(NamedTuple):
    """How many refits to make, of those that matter, and of any."""

    needed: int
    cheap: int

    @staticmethod
    def of(rows: int, columns: int, most_work: float = np.inf) -> "RefitBudget":
        work = rows * (columns + ROW_WORK) ** 2
        return RefitBudget(
            int(np.clip(most_work / work, FEWEST, MOST_THAT_MATTER)), min(CHEAP_WORK // work, MOST)
        )

    def chosen(self, sizes: Array, matters: float) -> Indices:
        """The places of the largest changes: those above `matters`, and any others that are cheap."""
        candidates = np.flatnonzero(sizes > 0)
        largest_first = candidates[np.argsort(-sizes[candidates].astype(np.float32), kind="stable")]
        return largest_first[: max(min(int(np.count_nonzero(sizes > matters)), self.needed), self.cheap)]


@dataclass(frozen=True)
class Deletion:
    """A refit without some rows, with what one Newton step knows of it."""

    subset: Subset
    guess: Array | None = None  # Working coefficients.
    root: Array | None = None  # A single row's z, or else
    lost: Array | None = None  # the whitened information that the rows take with them.
    # If this is set, these working columns go too, and only the deviance is wanted.
    columns: Sequence[int] | None = None
    wants_pearson: bool = False

    def information(self, rank: int) -> Array | None:
        """What is left of it, whitened."""
        lost = self.lost if self.root is None else np.outer(self.root, self.root)
        return None if lost is None else np.eye(rank) - lost


@dataclass(frozen=True)
class InfluentialRows:
    """The rows that could decide a quantity's range or a test. The last axis of each array is those rows."""

    numbers: Indices
    size: Array  # The root of Cook's distance before dividing by the rank, plus any high leverage.
    is_high: Mask  # In leverage.
    shift: Array  # Quantities × rows, in standard errors.
    ratios: Array  # Tests × rows: see `wald_ratios`.
    tested: Array  # Tests × rows: the leverage on the hypothesis.
    roots: Array  # Rank × rows.
    dfbeta: Array  # Rank × rows.

    @staticmethod
    def of(
        contrasts: Array,
        unit: float,
        budget: RefitBudget,
        wald: Sequence[Callable[[Contributions], tuple[Array, Array]]],
        view: Contributions,
    ) -> "InfluentialRows":
        """The quantities have a whitened length of 1, and `unit` is their typical standard error."""
        roots, dfbeta = view.dfbeta()
        leverage = np.einsum("ij,ij->j", roots, roots) * (view.inflation > 0)
        is_high = leverage > HIGH_LEVERAGE
        size = lengths(dfbeta, axis=0) / unit + leverage * is_high
        ratios, tested = np.array([each(view) for each in wald]).reshape(-1, 2, len(size)).swapaxes(0, 1)
        is_wanted = size > (0 if budget.cheap else ROW_MATTERS)
        is_wanted[_weakest_rows(ratios, tested)] = True
        rows = np.flatnonzero(is_wanted)
        return InfluentialRows(
            view.numbers[rows],
            size[rows],
            is_high[rows],
            contrasts @ dfbeta[:, rows] / unit,
            ratios[:, rows],
            tested[:, rows],
            roots[:, rows],
            dfbeta[:, rows],
        )._fewer()

    def merge(self, later: Self) -> "InfluentialRows":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return InfluentialRows(*(np.concatenate(pair, axis=-1) for pair in pairs))._fewer()

    def _fewer(self) -> "InfluentialRows":
        most = RefitBudget(MOST, MOST).chosen(self._suspicion(), 0.0)
        rows = np.union1d(most, _weakest_rows(self.ratios, self.tested))
        return InfluentialRows(*(each[..., rows] for each in vars(self).values()))

    def _suspicion(self) -> Array:
        """The size of each row that could give some quantity's lowest or highest value, and otherwise 0."""
        low, high = self.shift.min(axis=1, initial=0.0), self.shift.max(axis=1, initial=0.0)
        is_rival = (self.shift < RIVAL * low[:, None]) | (self.shift > RIVAL * high[:, None])
        return self.size * (self.is_high | (is_rival | (np.abs(self.shift) > ROW_MATTERS)).any(axis=0))

    def for_quantities(self, budget: RefitBudget) -> Indices:
        """The places of the rows to refit."""
        return budget.chosen(self._suspicion(), ROW_MATTERS)

    def for_test(self, k: int) -> Indices:
        """The places of the rows without which to make this test again."""
        if self.ratios[k].min(initial=1.0) >= TEST_MATTERS:
            return np.arange(0)
        return np.unique(_weakest_rows(self.ratios[[k]], self.tested[[k]]))

    def deletion(self, fit: Fit, place: int) -> Deletion:
        guess = fit.coefficients + fit.whitener @ self.dfbeta[:, place]
        return Deletion(WithoutRow(int(self.numbers[place])), guess, self.roots[:, place])


def _weakest_rows(ratios: Array, tested: Array) -> Indices:
    """For all the tests. A level's only row or only event can carry one, although its score is small."""
    return np.argsort(tie_proof(np.vstack([ratios, -tested])), axis=1, kind="stable")[:, :ROWS_A_TEST].ravel()
