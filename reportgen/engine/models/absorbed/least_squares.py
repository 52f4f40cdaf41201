"""Least squares with absorbed effects, and what Poisson regression shares with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from msgspec import structs

from reportgen.engine.algebra.additions import Addition, AdditionSums
from reportgen.engine.algebra.arrays import (
    CANCELLATION,
    NO_INFORMATION,
    Array,
    Indices,
    batches,
    lengths,
    slices,
)
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.evaluation import Vectorised, all_values
from reportgen.engine.diagnostics import serial, tabulation
from reportgen.engine.diagnostics.added_columns import (
    ColumnSet,
    CrossProducts,
    StackedProducts,
    TriedColumns,
    flattened,
    without_spanned,
)
from reportgen.engine.diagnostics.contributions import SquaredError, Variables, WorkingBlock, WorkingRows
from reportgen.engine.diagnostics.deletion import LeftOut, Segment, Segments, Subset, by_group, step_without
from reportgen.engine.diagnostics.group_sums import GroupSums, rows_by_code, sums_by
from reportgen.engine.model import GroupFit
from reportgen.engine.models.absorbed.effects import (
    ABSORBING_ROUNDING,
    EIGENVALUE_WORK,
    MOST_DIRECT_WORK,
    DirectEffects,
    Dummies,
    Within,
    WithinRows,
    WithinVariables,
    absorb_columns,
    cross_table,
    effects_for,
    factor_within,
    fitted_by_own_level,
    reciprocal,
    root_of_inverse,
    within_of,
)
from reportgen.engine.models.base import ModelOptions, RowPlaces, grouping_codes, level_codes, segment_codes
from reportgen.engine.models.least_squares import LeastSquares
from reportgen.engine.models.scored import LinearisedModel
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.runner import on_all_cores
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping, Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.inputs.formula.terms import Formula
from reportgen.record.base import LEAST_SQUARES
from reportgen.record.model import Control, Controls

# The extra columns that challenges try, with the effects taken out of them too.

BATCH_CELLS = 32_000_000  # Of extra columns in one pass. In unsorted rows, their sums by level are as large.


class AddedColumns:
    """For one set of weights. What does not depend on the fit is worked out once."""

    def __init__(self, working: WorkingRows, within: Within) -> None:
        self._rows, self.within = working.rows, within
        self.tried = TriedColumns(partial(_products_within, working))
        self._times: dict[Timeline, Array] = {}

    def values(self, columns: Sequence[Expression]) -> Array:
        """Columns × rows, as they are."""
        return all_values(columns, self._rows)

    def time_values(self, timeline: Timeline) -> serial.TimeValues:
        """Period effects leave nothing of a trend or a season, and those columns are then zero."""
        if timeline not in self._times:
            self._times[timeline] = self._rows.gathered(partial(serial.time_values, timeline))
            absorb_columns(self.within.effects, self._times[timeline])
        return self._look_up

    def _look_up(self, timeline: Timeline, block: Block) -> Array:
        return self._times[timeline][:, self.within.places.of(block)]


def _products_within(working: WorkingRows, fit: Fit, column_sets: Sequence[ColumnSet]) -> list[CrossProducts]:
    """The within variables are orthogonal to the effects, so only BᵀWB needs them taken out of B.

    With s = DᵀWB, the sums of the columns by level, it loses sᵀ(DᵀWD)⁻s.
    """
    within, found = within_of(fit), []
    for batch in batches(column_sets, BATCH_CELLS // working.rows.layout.count):
        columns, sizes = flattened(batch)
        probe = partial(_block_sums, within, Vectorised(columns), sizes)
        ((stacked, by_factor),) = working.sweep(fit, "Trying other shapes", probe)
        plain: list[CrossProducts] = stacked.by_set(sizes, fit)
        sums = [each.table() for each in by_factor]
        explained = within.effects.explained(sums, np.concatenate([each.gram.diagonal() for each in plain]))
        for each, own in zip(plain, slices(sizes), strict=True):
            left = AdditionSums(each.cross, each.gram - explained[own, own], each.score)
            found.append(CrossProducts(*without_spanned(left, each.gram), each.coefficients))
    return found


def _block_sums(
    within: Within, columns: Vectorised, sizes: Sequence[int], view: WorkingBlock
) -> tuple[StackedProducts, tuple[GroupSums, ...]]:
    """The plain cross-products, and the block's part of DᵀWB."""
    at, weights = within.places.of(view.block), within.effects.weights
    values = columns(view.block)
    times_weight = values if weights is None else values * weights[at]
    by_factor = tuple(GroupSums.of(codes[at], times_weight) for codes in within.effects.dummies.factors)
    return StackedProducts.of(values, sizes, view), by_factor


# What leaving out some rows does to a fit, when the effects are estimated afresh without them.
#
# The within variables V are orthogonal to the dummies over all the rows. So over the rows that are kept,
# their level sums are minus the sums s over those left out, and new effects explain sᵀ(DᵀWD)⁻s of their
# cross-products, with D and W those of the kept rows. Only the levels that lose a row enter into that.


class LeavingOut:
    """Corrects the sums of some segments of the rows, so that `segments.step_without` is an exact refit.

    If the other factors have too many levels for that, only the main factor's effects are refitted.
    """

    def __init__(self, fit: Fit, segment_count: int) -> None:
        self._fit, self._within = fit, within_of(fit)
        effects = self._within.effects
        work = segment_count * EIGENVALUE_WORK * len(effects.other_totals) ** 3
        affordable = 0 < work <= EIGENVALUE_WORK * MOST_DIRECT_WORK
        self._direct = effects if isinstance(effects, DirectEffects) and affordable else None

    def corrected(self, segment: LeftOut, rows: Indices) -> Segment:
        """`segment` has the plain sums over the rows at these positions."""
        within, effects = self._within, self._within.effects
        weights = np.ones(len(rows)) if effects.weights is None else effects.weights[rows]
        columns = within.columns.take(rows, axis=1)  # Unlike an index, this keeps each line contiguous.
        values = np.vstack([columns, within.outcome[rows] - self._fit.coefficients @ columns])
        values *= weights

        touched, main = np.unique(effects.dummies.factors[0][rows], return_inverse=True)
        totals = effects.main_totals[touched]
        kept_totals = totals - np.bincount(main, weights)
        per_kept = reciprocal(np.where(kept_totals > CANCELLATION * totals, kept_totals, 0.0))
        main_sums = self._whitened_sums(values, main, len(touched))
        explained = (main_sums * per_kept) @ main_sums.T
        effects_lost = np.count_nonzero(per_kept == 0)

        if self._direct:
            others = [codes[rows] for codes in effects.dummies.others]
            count, links = len(effects.other_totals), self._direct.links[touched]
            kept_links = links - cross_table([main], others, weights, links.shape)
            kept_shares = kept_links * per_kept[:, None]
            among = cross_table(others, others, weights, (count, count))
            schur = self._direct.schur - among + (links.T * reciprocal(totals)) @ links
            schur -= kept_links.T @ kept_shares
            sums = sum(self._whitened_sums(values, codes, count) for codes in others)
            along = (sums - main_sums @ kept_shares) @ root_of_inverse(schur, effects.other_totals)
            explained += along @ along.T
            effects_lost += np.count_nonzero(among.diagonal() >= (1 - CANCELLATION) * effects.other_totals)

        return Segment(
            segment.information + explained[:-1, :-1],
            segment.score + explained[:-1, -1],
            segment.squares + explained[-1, -1],
            segment.observations - effects_lost,  # An effect that goes gives its degree of freedom back.
        )

    def _whitened_sums(self, values: Array, codes: Indices, count: int) -> Array:
        """By level: the sums of the whitened columns, then of the residual."""
        sums = sums_by(codes, values, count)
        return np.vstack([self._fit.whitener.T @ sums[:-1], sums[-1]])


# What least squares and Poisson share when effects are absorbed: the within columns, and their passes.

MAX_CELLS = 250_000_000  # Rows × columns. Each takes 8 bytes, and a Poisson fit holds several copies.


class Absorbed(NamedTuple):
    """A problem with the effects taken out of it."""

    problem: Problem  # Its geometry is within the effects.
    controls: Controls
    outcome: Array  # As it was.
    offset: Array


def absorb(problem: Problem) -> Absorbed:
    """Reads the model's variables into memory, and takes the effects out under the prior weights."""
    rows, design, pooled = problem.rows, problem.design, problem.design_qr.factored
    count = rows.layout.count
    if count * design.width > MAX_CELLS:
        raise ReportgenError(
            f"A model with absorbed effects is held in memory, and {count:,} rows of {design.width:,} columns"
            f" are past the limit of {MAX_CELLS:,} values. Audit a random sample of the units."
        )
    columns, (outcome, offset, mass) = np.empty((design.width, count)), np.zeros((3, count))
    read = partial(_read_block, problem.variables, columns, outcome, offset, mass)
    numbers = np.concatenate(rows.sweep(read, "Absorbing effects", design.width))
    factors = {factor: level_codes(rows, factor.columns) for factor in design.formula.absorbed}
    effects = effects_for(Dummies(list(factors.values())), mass if rows.request.weight_columns else None)

    columns[0] = 0.0
    stored_rounding = np.nan_to_num(pooled.noise / lengths(pooled.columns, axis=0))
    absorb_columns(effects, columns[1:], ABSORBING_ROUNDING + stored_rounding[1:])
    response = (outcome - offset - pooled.start[0])[None]
    absorb_columns(effects, response)
    within = Within(columns, response[0], effects, RowPlaces(numbers))
    design_qr = Fit(factor_within(rows, within, pooled, pooled.start), design.basis())

    shares = {term.name: _share_absorbed(problem.design_qr, design_qr, term.columns) for term in design.terms}
    controls = Controls(
        terms=tuple(Control(each.label, "absorbed", int(codes.max()) + 1) for each, codes in factors.items()),
        shares={name: share for name, share in shares.items() if np.isfinite(share)},
        absorbed=tuple(
            term.name
            for term in design.terms
            if np.isfinite(shares[term.name]) and not design_qr.factored.columns[:, term.columns].any()
        ),
    )
    if len(controls.absorbed) == len(design.terms):
        raise ReportgenError(
            f"No input varies within the effects of {' and '.join(each.label for each in factors)}, so there"
            " is nothing to estimate. Absorb fewer factors, or add an input that changes within their levels."
        )
    return Absorbed(replace(problem, design_qr=design_qr), controls, outcome, offset)


def _read_block(
    variables: Variables, columns: Array, outcome: Array, offset: Array, mass: Array, block: Block
) -> list[Indices]:
    """Fills in the block's stretch of the arrays, and gives its rows' numbers."""
    at = slice(block.first_position, block.first_position + len(block))
    model = variables.on(block)
    columns[:, at], outcome[at] = model.columns, model.outcome
    offset[at] = 0.0 if model.offset is None else model.offset
    mass[at] = 1.0 if block.mass is None else block.mass
    return [block.numbers]


def _share_absorbed(pooled: Fit, within: Fit, columns: Sequence[int]) -> float:
    """A term's R² on the effects, or its mean over orthonormal columns. NaN for a constant."""
    basis = pooled.basis[:, [0, *columns]]
    whitener = Fit(pooled.factored, basis).whitener[:, 1:]
    left = np.square(within.factored.columns[1:] @ whitener).sum()
    return float(np.clip(1 - left / whitener.shape[1], 0.0, 1.0))


class AbsorbedModel(LinearisedModel):
    """The passes of `LinearisedModel`, with the effects refitted wherever rows go or columns come."""

    special_parts = frozenset({"absorbed"})
    in_memory = True
    drops_zero_levels: ClassVar[bool] = False  # Whether a level of zeros alone has an infinite effect.

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        return replace(super().read_outcome(formula, rows, options), absorbs_intercept=True)

    @classmethod
    def uninformative_rows(cls, formula: Formula, rows: Rows, options: ModelOptions) -> dict[str, Indices]:
        factors = {factor: level_codes(rows, factor.columns) for factor in formula.absorbed}
        counts, nonzero = None, None
        if name := rows.request.freq_weights:
            (counts,) = all_values([column(name)], rows)
        if cls.drops_zero_levels and (outcome := cls.read_outcome(formula, rows, options).expression):
            nonzero = all_values([outcome], rows)[0] != 0
        return fitted_by_own_level(factors, counts, nonzero)

    def _work_within(self, controls: Controls) -> None:
        """Every constructor calls this, once `problem` has its within geometry."""
        self.absorbed = controls
        rows, within = self.problem.rows, within_of(self.design_qr)
        clusterings = [level_codes(rows, [name]) for name in self.options.covariance.columns]
        self.working = WithinRows(
            rows,
            WithinVariables.of(self.problem.variables, within),
            SquaredError(),
            nested_in_clusters=within.effects.dummies.nested_in(clusterings),
        )
        self._added: AddedColumns | None = None

    def r_squared(self, deviance: float, rank: int) -> tuple[float, float]:
        """Within the effects: the share that the inputs explain of what the effects leave."""
        unexplained = np.float64(deviance) / self.null_deviance
        df = self.observations - self.design_qr.factored.absorbed
        return 1 - unexplained, 1 - unexplained * (df - 1) / (df - rank) if df > rank else np.nan

    def largest_moves(self, changes: Array) -> Array:
        return tabulation.largest_moves(self.working.rows, self.working.variables, changes)

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        return self._added_to(fit).tried.additions(fit, column_sets)

    def _time_values(self, fit: Fit, timeline: Timeline) -> serial.TimeValues:
        return self._added_to(fit).time_values(timeline)

    def _outcome_mean(self) -> float:
        return 0.0

    def _added_to(self, fit: Fit) -> AddedColumns:
        if self._added is None or self._added.within is not within_of(fit):
            self._added = AddedColumns(self.working, within_of(fit))
        return self._added

    def _lost_with(self, fit: Fit, chosen: Sequence[Subset]) -> list[Segment]:
        plain = super()._lost_with(fit, chosen)
        leaving = LeavingOut(fit, len(chosen))
        return [
            leaving.corrected(segment, np.flatnonzero(self._kept(subset) == 0))
            for segment, subset in zip(plain, chosen, strict=True)
        ]

    def without_groups(self, fit: Fit, grouping: Grouping) -> list[Refitted]:
        plain = by_group(self.working, fit, grouping)
        sums = _corrected(fit, plain, grouping_codes(self.working.rows, grouping))
        return [step_without(fit, sums[key]) for key in sorted(sums)]

    def _without_segments(self, fit: Fit, column: str | None, sums: Segments) -> dict[int, Refitted]:
        if sums:
            sums = _corrected(fit, sums, segment_codes(self.working.rows, column))
        return super()._without_segments(fit, column, sums)

    def _kept(self, subset: Subset) -> Array:
        return self.working.rows.gathered(subset.kept)


def _corrected(fit: Fit, plain: Segments, codes: Indices) -> Segments:
    leaving = LeavingOut(fit, len(plain))
    rows = rows_by_code(codes)
    corrected = on_all_cores(leaving.corrected, [plain[code] for code in rows], list(rows.values()))
    return dict(zip(rows, corrected, strict=True))


# Least squares with absorbed effects. Every shortcut is exact, as it is without them.


class AbsorbedLeastSquares(AbsorbedModel, LeastSquares):
    """fixest's `feols`."""

    scale = structs.replace(LEAST_SQUARES, model="Least squares with fixed effects", fit_measure="within R²")

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return bool(formula.absorbed) and super().accepts(formula, options)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        absorbed, outcome = absorb(problem), problem.design.formula.outcome
        if outcome and not within_of(absorbed.problem.design_qr).outcome.any():
            raise ReportgenError(
                f"The outcome '{outcome.name()}' does not vary within the fixed effects, so they leave the"
                " inputs nothing to explain. Absorb fewer factors, or coarser ones."
            )
        super().__init__(absorbed.problem, options)
        self._work_within(absorbed.controls)

    def aic(self, deviance: float, rank: int) -> float:
        return super().aic(deviance, rank + self.design_qr.factored.absorbed)

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        """Each group has effects of its own."""
        rows_at = rows_by_code(segment_codes(self.working.rows, column))
        own = {level: self._alone(estimates, rows_at[level], sums[level]) for level in sums if level >= 0}
        fits = super()._groups_alone(estimates, column, own)
        return [replace(fit, observations=round(sums[fit.level].observations)) for fit in fits]

    def _alone(self, estimates: Estimates, rows: Indices, plain: Segment) -> Segment:
        fit, within = estimates.fit, within_of(estimates.fit)
        dummies, weights = within.effects.dummies.only(rows), within.effects.weights
        effects = effects_for(dummies, None if weights is None else weights[rows])
        values = np.vstack([within.columns[:, rows], within.residuals(fit.coefficients, rows)])
        absorb_columns(effects, values, np.sqrt(NO_INFORMATION))
        values = np.vstack([fit.whitener.T @ values[:-1], values[-1]])
        products = (values if effects.weights is None else values * effects.weights) @ values.T
        return Segment.of_products(products, plain.observations - dummies.parameters)
