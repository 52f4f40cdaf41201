"""The base of kinds whose fit is, close up, weighted least squares on independent rows.

Such a kind gives its `Loss`, and inherits robust errors and every way of leaving rows out. Those are
one Newton step, which is exact for least squares. Other kinds can refine them with exact refits.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.additions import Addition, AugmentedFit
from reportgen.engine.algebra.arrays import Array, Indices, lengths, stretches
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.algebra.uncertainty import Alternative, Errors, Uncertainty
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.kinds.base import Kind, ModelOptions
from reportgen.engine.kinds.convention import Convention
from reportgen.engine.model import DiagnosticsWanted, Unavailable
from reportgen.engine.passes import one_row, segments, serial, subsets, units
from reportgen.engine.passes.additions import added_to, cross_products
from reportgen.engine.passes.one_row import Rescaling, RowEffects, UnitQuantities
from reportgen.engine.passes.sandwich import (
    restricted_meats,
    sandwich,
    uneven_errors_meat,
    without_negative_variances,
)
from reportgen.engine.passes.segments import Segment, Segments
from reportgen.engine.passes.solo import SoloFit, solo_estimates
from reportgen.engine.passes.working import Loss, WorkingRows
from reportgen.engine.problem import Problem
from reportgen.engine.results import (
    GroupFit,
    GroupScores,
    Pull,
    RowDiagnostics,
    SeriesSums,
    Solos,
    TimePattern,
)
from reportgen.engine.rows.merging import Highest
from reportgen.engine.structure import Grouping, Timeline
from reportgen.inputs.expressions import Expression

OVERDISPERSION_LEVEL = 0.01


def widened_for_overdispersion(errors: Errors, fit: Fit) -> Errors:
    """Claims about counts and proportions are widened by Pearson's χ²/df when that is significant."""
    df = fit.residual_df - fit.factored.saturated
    if errors.robust or errors.own.scale != 1 or df <= 0:
        return errors
    dispersion = fit.squares / df
    if not f_tail(dispersion, df, np.inf) < OVERDISPERSION_LEVEL:
        return errors
    matrix = None if errors.own.matrix is None else errors.own.matrix * dispersion
    widened = Uncertainty(dispersion, fit.residual_df, matrix)
    return replace(errors, for_claims=widened, scale_estimated=True, overdispersion=dispersion)


class ExactRows:
    """The rows for which a kind replaces the one-step estimates by refits. By default there are none."""

    numbers = np.arange(0)

    def corrected(
        self, quantities: UnitQuantities, effects: RowEffects, tests: Sequence[JointTest], weakest: Highest
    ) -> tuple[RowEffects, Highest]:
        return effects, weakest


class LinearisedKind(Kind):
    scale_known = False  # Whether the family fixes the variance of the working residuals at 1.

    def __init__(self, problem: Problem, options: ModelOptions, loss: Loss) -> None:
        super().__init__(problem, options)
        self.working = WorkingRows(problem.rows, problem.variables, loss)
        self._convention: Convention | None = None
        self._series: dict[Timeline, serial.TimePatterns] = {}

    @abstractmethod
    def _is_perfect(self, fit: Fit) -> bool:
        """Whether no residual error is left from which to estimate the scale."""

    def _solo_fits(self, geometries: Sequence[Fit], errors: Errors) -> list[SoloFit]:
        """The fit within each of these bases."""
        raise Unavailable

    @abstractmethod
    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        """The fit on each group's rows alone."""

    def errors(self, fit: Fit) -> Errors:
        ours = self._uncertainty(fit)
        own = self._convention_for(fit, ours).applied(ours, full=fit is self.full)
        return Errors(own, own, self.options.covariance.kind != "classical", not self.scale_known)

    def _uncertainty(self, fit: Fit) -> Uncertainty:
        if self.scale_known:
            classical = Uncertainty(1.0, np.inf)
        elif self._is_perfect(fit):
            return Uncertainty(np.nan, np.nan)
        else:
            classical = Uncertainty(fit.squares / fit.residual_df, fit.residual_df)
        if self.options.covariance.kind == "classical":
            return classical
        robust = sandwich(self.working, fit, classical, self.options.covariance)
        if len(self.options.covariance.columns) > 1 and robust.matrix is not None:
            white = self.design.quantities[self.design.coefficient_columns] @ fit.whitener
            return replace(robust, matrix=without_negative_variances(robust.matrix, white))
        return robust

    def _convention_for(self, fit: Fit, ours: Uncertainty) -> Convention:
        """It is learnt from the full fit, once."""
        own = self.options.own_errors
        if own is None:
            return Convention()
        if self._convention is None:
            of_full = ours if fit is self.full else self._uncertainty(self.full)
            self._convention = Convention.of(own, self.design, self.full, of_full)
        return self._convention

    def solos(self, errors: Errors) -> Solos:
        design = self.design
        geometries = [Fit(self.geometry.factored, design.raw_basis(term.columns)) for term in design.terms]
        return solo_estimates(self.working, design, self._solo_fits(geometries, errors))

    def diagnostics(self, estimates: Estimates, wanted: DiagnosticsWanted) -> RowDiagnostics:
        """One pass serves them all, because whitening the rows is most of its cost."""
        fit, groups = estimates.fit, wanted.groups
        quantities, rescaling = UnitQuantities.of(estimates, wanted.challenged), Rescaling.of(estimates)
        exact = self._exact_rows(estimates, rescaling)
        effects, weakest, meat, meats, lagged, tenth_sums, group_sums = self.working.sweep(
            fit,
            "Leaving rows out",
            partial(one_row.row_effects, quantities, rescaling, exact.numbers),
            partial(one_row.weakest_tests, wanted.tests, fit.effects, rescaling),
            uneven_errors_meat,
            partial(restricted_meats, wanted.tests, fit.effects),
            serial.residual_lags,
            segments.by_tenth if wanted.tenths else None,
            partial(segments.by_level, groups) if groups else None,
        )
        effects, weakest = exact.corrected(quantities, effects, wanted.tests, weakest)
        alone = self._groups_alone(estimates, groups, group_sums) if groups and wanted.groups_alone else []
        # The residuals of a saturated fit are only its solver's last step.
        saturated = self.scale_known and fit.squares < NEGLIGIBLE
        return RowDiagnostics(
            leave_one_out=one_row.leave_one_out(estimates, effects, wanted.tests, weakest),
            hc3=Uncertainty(estimates.errors.for_claims.scale, estimates.residual_df, meat),
            without_tenths=self._without_segments(fit, None, tenth_sums or {}),
            without_groups=self._without_segments(fit, groups, group_sums or {}),
            groups_alone=alone,
            restricted_meats=dict(zip(wanted.tests, meats, strict=True)),
            group_information=[group_sums[key].information for key in sorted(group_sums or ())],
            residual_autocorrelation=np.nan if saturated else lagged.autocorrelation(np.ones((1, 1))),
        )

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        return added_to(fit, cross_products(self.working, fit, column_sets))

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        (addition,) = self.additions(fit, [columns])
        return AugmentedFit.in_one_step(addition)

    def without_rows(
        self, estimates: Estimates, row_sets: Sequence[Expression | Indices]
    ) -> list[Alternative]:
        chosen = [subsets.WithoutRows(rows) for rows in row_sets]
        sums = self._lost_with(estimates.fit, chosen)
        refits = self._without_subsets(estimates.fit, chosen, sums)
        return [segments.as_alternative(estimates, *pair) for pair in zip(sums, refits, strict=True)]

    def _lost_with(self, fit: Fit, chosen: Sequence[subsets.Subset]) -> list[Segment]:
        """What the fit's sums lose with the rows that each subset leaves out."""
        (sums,) = self.working.sweep(fit, "Leaving rows out", partial(subsets.left_out, chosen))
        return list(sums)

    def pulls(self, fit: Fit, whites: Sequence[Array], conditions: Sequence[Expression]) -> list[Pull]:
        white, sizes = np.vstack(whites), np.array([len(each) for each in whites])
        directions = (white / lengths(white)[:, None]) @ fit.whitener.T
        probe = partial(subsets.pulls, directions, sizes, Vectorised(conditions))
        ((counts, information, scores),) = self.working.sweep(fit, "Looking for far rows", probe)
        return [
            Pull(int(count), information[own].sum(), scores[own])
            for count, own in zip(counts, stretches(sizes), strict=True)
        ]

    def effective_rows(self, fit: Fit, white: Array) -> tuple[Array, Array]:
        probe = partial(units.squared_shares, white / lengths(white)[:, None])
        ((squares, variances),) = self.working.sweep(fit, "Weighing rows", probe)
        return 1 / squares, variances

    def group_scores(
        self, fit: Fit, groupings: Sequence[Grouping], whites: Sequence[Array]
    ) -> Iterator[tuple[Grouping, int, GroupScores]]:
        return units.group_scores(self.working, fit, groupings, whites)

    def without_groups(self, fit: Fit, grouping: Grouping) -> list[Refitted]:
        sums = segments.by_group(self.working, fit, grouping)
        return [segments.step_without(fit, sums[key]) for key in sorted(sums)]

    def time_pattern(self, fit: Fit, timeline: Timeline) -> TimePattern:
        return self._over(timeline).of(fit, self._outcome_mean(), self._time_values(fit, timeline))

    def series_sums(self, fit: Fit, timeline: Timeline, added: Array) -> SeriesSums:
        values = self._time_values(fit, timeline)
        return serial.series_sums(self._over(timeline).working, fit, timeline, added, values)

    def _time_values(self, fit: Fit, timeline: Timeline) -> serial.TimeValues:
        """The trend and the seasons. A kind that transforms its columns does the same to these."""
        return serial.time_values

    def _outcome_mean(self) -> float:
        """Of the outcome as the passes see it."""
        return self.problem.outcome_mean

    def _over(self, timeline: Timeline) -> serial.TimePatterns:
        """The rows are sorted for each timeline only once."""
        if timeline not in self._series:
            self._series[timeline] = serial.TimePatterns(
                serial.in_series_order(self.working, timeline), timeline
            )
        return self._series[timeline]

    def _exact_rows(self, estimates: Estimates, rescaling: Rescaling) -> ExactRows:
        return ExactRows()

    def _without_segments(self, fit: Fit, column: str | None, sums: Segments) -> dict[int, Refitted]:
        """The segments are the levels of this column or, with None, the tenths."""
        keys = sorted(sums)
        chosen = [subsets.WithoutSegment(column, key) for key in keys]
        return dict(zip(keys, self._without_subsets(fit, chosen, [sums[key] for key in keys]), strict=True))

    def _without_subsets(
        self, fit: Fit, chosen: Sequence[subsets.Subset], left_out: Sequence[Segment]
    ) -> list[Refitted]:
        return [segments.step_without(fit, each) for each in left_out]
