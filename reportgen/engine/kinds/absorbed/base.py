"""What least squares and Poisson share when effects are absorbed: the within columns, and their passes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import Addition
from reportgen.engine.algebra.arrays import Array, Indices, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.moments import all_values
from reportgen.engine.kinds.absorbed.added import AddedColumns
from reportgen.engine.kinds.absorbed.dummies import Dummies, fitted_by_own_level
from reportgen.engine.kinds.absorbed.effects import effects_for
from reportgen.engine.kinds.absorbed.left_out import LeavingOut
from reportgen.engine.kinds.absorbed.within import (
    ABSORBING_ROUNDING,
    Within,
    WithinRows,
    WithinVariables,
    absorb_columns,
    factor_within,
    within_of,
)
from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.groups import RowPlaces, grouping_codes, level_codes, segment_codes
from reportgen.engine.kinds.linearised import LinearisedKind
from reportgen.engine.passes import segments, serial, subsets, tabulation
from reportgen.engine.passes.group_sums import rows_by_code
from reportgen.engine.passes.segments import Segment, Segments
from reportgen.engine.passes.working import SquaredError, Variables
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.runner import on_all_cores
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping, Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, column
from reportgen.inputs.terms import Formula
from reportgen.record.controls import Control, Controls

MAX_CELLS = 250_000_000  # Rows × columns. Each takes 8 bytes, and a Poisson fit holds several copies.


class Absorbed(NamedTuple):
    """A problem with the effects taken out of it."""

    problem: Problem  # Its geometry is within the effects.
    controls: Controls
    outcome: Array  # As it was.
    offset: Array


def absorb(problem: Problem) -> Absorbed:
    """Reads the model's variables into memory, and takes the effects out under the prior weights."""
    rows, design, pooled = problem.rows, problem.design, problem.geometry.factored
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
    geometry = Fit(factor_within(rows, within, pooled, pooled.start), design.basis())

    shares = {term.name: _share_absorbed(problem.geometry, geometry, term.columns) for term in design.terms}
    controls = Controls(
        terms=tuple(Control(each.label, "absorbed", int(codes.max()) + 1) for each, codes in factors.items()),
        shares={name: share for name, share in shares.items() if np.isfinite(share)},
        absorbed=tuple(
            term.name
            for term in design.terms
            if np.isfinite(shares[term.name]) and not geometry.factored.columns[:, term.columns].any()
        ),
    )
    if len(controls.absorbed) == len(design.terms):
        raise ReportgenError(
            f"No input varies within the effects of {' and '.join(each.label for each in factors)}, so there"
            " is nothing to estimate. Absorb fewer factors, or add an input that changes within their levels."
        )
    return Absorbed(replace(problem, geometry=geometry), controls, outcome, offset)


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


class AbsorbedKind(LinearisedKind):
    """The passes of `LinearisedKind`, with the effects refitted wherever rows go or columns come."""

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
        rows, within = self.problem.rows, within_of(self.geometry)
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
        df = self.observations - self.geometry.factored.absorbed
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

    def _lost_with(self, fit: Fit, chosen: Sequence[subsets.Subset]) -> list[Segment]:
        plain = super()._lost_with(fit, chosen)
        leaving = LeavingOut(fit, len(chosen))
        return [
            leaving.corrected(segment, np.flatnonzero(self._kept(subset) == 0))
            for segment, subset in zip(plain, chosen, strict=True)
        ]

    def without_groups(self, fit: Fit, grouping: Grouping) -> list[Refitted]:
        plain = segments.by_group(self.working, fit, grouping)
        sums = _corrected(fit, plain, grouping_codes(self.working.rows, grouping))
        return [segments.step_without(fit, sums[key]) for key in sorted(sums)]

    def _without_segments(self, fit: Fit, column: str | None, sums: Segments) -> dict[int, Refitted]:
        if sums:
            sums = _corrected(fit, sums, segment_codes(self.working.rows, column))
        return super()._without_segments(fit, column, sums)

    def _kept(self, subset: subsets.Subset) -> Array:
        return self.working.rows.gathered(subset.kept)


def _corrected(fit: Fit, plain: Segments, codes: Indices) -> Segments:
    leaving = LeavingOut(fit, len(plain))
    rows = rows_by_code(codes)
    corrected = on_all_cores(leaving.corrected, [plain[code] for code in rows], list(rows.values()))
    return dict(zip(rows, corrected, strict=True))
