"""The answers that the challenges need, from the rows' scores and the information."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from reportgen.engine.algebra.additions import Addition, AugmentedFit
from reportgen.engine.algebra.arrays import Array, Indices, batches, lengths
from reportgen.engine.algebra.autoregression import LagSums
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.algebra.refitted import Refitted, inverse_root
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.engine.design.moments import all_values
from reportgen.engine.kinds.base import Kind
from reportgen.engine.kinds.groups import grouping_codes, segment_codes
from reportgen.engine.kinds.profiled import leaving_out, series
from reportgen.engine.kinds.profiled.held import HeldRows
from reportgen.engine.kinds.profiled.likelihood import Point
from reportgen.engine.kinds.profiled.newton import FOR_SUBSETS, Sample, maximise
from reportgen.engine.kinds.profiled.refits import refit
from reportgen.engine.kinds.profiled.scores import RowScores
from reportgen.engine.kinds.refitting import SEPARATED
from reportgen.engine.model import DiagnosticsWanted
from reportgen.engine.passes.additions import flattened
from reportgen.engine.passes.group_sums import rows_by_code
from reportgen.engine.passes.segments import Segment, as_alternative
from reportgen.engine.results import GroupFit, GroupScores, Pull, RowDiagnostics, SeriesSums, TimePattern
from reportgen.engine.structure import Grouping, Timeline
from reportgen.inputs.expressions import Expression

BATCH_CELLS = 3_000_000  # Of extra columns that are screened at once,
MOST_EXTRA_CELLS = 20_000_000  # and that are refitted with.
FITS_KEPT = 2  # Whose scores stay in memory: the audited fit's and the reduced one's.


class ScoredKind(Kind):
    """A subclass fits the model, and sets these attributes."""

    held: HeldRows
    null: Point  # Where all coefficients are zero.
    numbers: Indices  # Each row's number in the data.
    _points: WeakKeyDictionary[Fit, Point]  # Where each fit takes its step from.
    _scores: dict[Fit, RowScores]

    def scores_of(self, fit: Fit) -> RowScores:
        """They are computed when first asked for."""
        if fit not in self._scores:
            if len(self._scores) == FITS_KEPT:
                self._scores.popitem()
            self._scores[fit] = RowScores.of(self.held, fit, self._points[fit])
        return self._scores[fit]

    def diagnostics(self, estimates: Estimates, wanted: DiagnosticsWanted) -> RowDiagnostics:
        rows = self.scores_of(estimates.fit)
        tenths = rows_by_code(segment_codes(self.problem.rows, None)) if wanted.tenths else {}
        groups = rows_by_code(segment_codes(self.problem.rows, wanted.groups)) if wanted.groups else {}
        without_tenths = leaving_out.without_segments(rows, list(tenths.values()))
        without_groups = leaving_out.without_segments(rows, list(groups.values()))
        residuals = LagSums.of((rows.point.gradient / np.sqrt(rows.count))[None], 1)
        return RowDiagnostics(
            leave_one_out=leaving_out.leave_one_out(
                rows, self.numbers, estimates, wanted.challenged, wanted.tests
            ),
            hc3=Uncertainty(
                estimates.errors.for_claims.scale, np.inf, (rows.moves * rows.count) @ rows.moves.T
            ),
            restricted_meats={test: rows.restricted_meat(test.sub_model.hypothesis) for test in wanted.tests},
            without_tenths={key: found for key, (_, found) in zip(tenths, without_tenths, strict=True)},
            without_groups={key: found for key, (_, found) in zip(groups, without_groups, strict=True)},
            group_information=[segment.information for segment, _ in without_groups],
            groups_alone=list(self._groups_alone(estimates, groups)) if wanted.groups_alone else [],
            residual_autocorrelation=residuals.autocorrelation(np.ones((1, 1))),
        )

    def _groups_alone(self, estimates: Estimates, groups: dict[int, Indices]) -> Iterator[GroupFit]:
        sample, uncertainty = self.held.sample, Uncertainty(estimates.errors.for_claims.scale, np.inf)
        for level, rows in groups.items():
            if level >= 0:
                count = sample.likelihood.count[rows]
                found = refit(self.held, estimates.fit, sample.only(rows, count))
                yield GroupFit(level, round(count.sum()), found, uncertainty)

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        rows = self.scores_of(fit)
        found: list[Addition] = []
        for batch in batches(column_sets, BATCH_CELLS // len(self.numbers)):
            columns, sizes = flattened(batch)
            found += map(Addition, rows.addition_sums(all_values(columns, self.problem.rows), sizes))
        return found

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        """The one-step fit stands if the search fails, or if the columns are too many to hold."""
        rows, values = self.scores_of(fit), all_values(columns, self.problem.rows)
        addition = Addition(*rows.addition_sums(values, [len(columns)]))
        step = AugmentedFit.in_one_step(addition)
        if not (rows.at_optimum and addition.kept.size and values.size <= MOST_EXTRA_CELLS):
            return step
        own, sample = rows.columns(), self.held.sample
        extra = addition.transform.T @ values - addition.displacement.T @ own
        offset = sample.predictor(self.held.to_held @ fit.coefficients)
        sample = Sample(sample.likelihood, np.vstack([own[1:], extra]), offset)
        identity = np.eye(len(sample.columns))
        optimum = maximise(sample, identity, np.zeros(len(identity)), FOR_SUBSETS, identity, rows.point)
        if optimum is None:
            return step
        root, lost = inverse_root(optimum.point.information(sample.columns), SEPARATED)
        if lost.size:
            return step
        # From the sample's coefficients to the whitened ones and those of the extra columns as they are.
        restore = np.hstack([np.eye(len(addition.root), fit.rank)[:, 1:], addition.root])
        return AugmentedFit(addition, restore @ optimum.coefficients, restore @ root @ (restore @ root).T)

    def without_rows(
        self, estimates: Estimates, row_sets: Sequence[Expression | Indices]
    ) -> list[Alternative]:
        chosen = [self._positions(each) for each in row_sets]
        found = leaving_out.without_segments(self.scores_of(estimates.fit), chosen, matters=0.0)
        return [as_alternative(estimates, segment, refitted) for segment, refitted in found]

    def _positions(self, rows: Expression | Indices) -> Indices:
        if isinstance(rows, Expression):
            return np.flatnonzero(all_values([rows], self.problem.rows))
        return np.flatnonzero(np.isin(self.numbers, rows))

    def pulls(self, fit: Fit, whites: Sequence[Array], conditions: Sequence[Expression]) -> list[Pull]:
        rows = self.scores_of(fit)
        return [
            rows.pull(white, self._positions(each)) for white, each in zip(whites, conditions, strict=True)
        ]

    def effective_rows(self, fit: Fit, white: Array) -> tuple[Array, Array]:
        rows, directions = self.scores_of(fit), white / lengths(white)[:, None]
        squares = ((directions @ rows.roots) ** 4 / rows.count).sum(axis=1)
        return 1 / squares, np.sum(directions @ rows.meat(1) * directions, axis=1)

    def group_scores(
        self, fit: Fit, groupings: Sequence[Grouping], whites: Sequence[Array]
    ) -> Iterator[tuple[Grouping, int, GroupScores]]:
        for grouping in groupings:
            codes = grouping_codes(self.problem.rows, grouping)
            for place, scores in enumerate(self.scores_of(fit).within_groups(codes, whites)):
                yield grouping, place, scores

    def without_groups(self, fit: Fit, grouping: Grouping) -> list[Refitted]:
        groups = rows_by_code(grouping_codes(self.problem.rows, grouping))
        return [
            found for _, found in leaving_out.without_segments(self.scores_of(fit), list(groups.values()))
        ]

    def time_pattern(self, fit: Fit, timeline: Timeline) -> TimePattern:
        return series.time_pattern(self.scores_of(fit), self.problem.rows, timeline, self.null.gradient)

    def series_sums(self, fit: Fit, timeline: Timeline, added: Array) -> SeriesSums:
        return series.series_sums(self.scores_of(fit), self.problem.rows, timeline, added)

    def on_each_half(self, estimates: Estimates) -> dict[str, Alternative]:
        sample, fit = self.held.sample, estimates.fit
        no_rows = Segment(np.zeros((fit.rank, fit.rank)), np.zeros(fit.rank), 0.0, 0.0)
        return {
            words: as_alternative(estimates, no_rows, refit(self.held, fit, replace(sample, likelihood=half)))
            for words, half in sample.likelihood.halves().items()
        }
