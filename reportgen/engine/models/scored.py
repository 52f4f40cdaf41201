"""The base of every kind whose rows have scores: all the diagnostics of rows, written once."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import Addition, AugmentedFit
from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, Indices, lengths, slices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Alternative, Errors, Estimates, JointTest, Uncertainty, f_tail
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.evaluation import Vectorised
from reportgen.engine.diagnostics import serial
from reportgen.engine.diagnostics.added_columns import added_to, cross_products
from reportgen.engine.diagnostics.contributions import FitRows, Loss, WorkingRows
from reportgen.engine.diagnostics.deletion import (
    FewRows,
    LeftOut,
    Segment,
    Segments,
    Subset,
    WithoutRow,
    WithoutRows,
    WithoutSegment,
    as_alternative,
    by_group,
    by_level,
    by_tenth,
    left_out,
    one_step_without,
    step_without,
    subset_influence,
)
from reportgen.engine.diagnostics.group_sums import group_scores, squared_shares
from reportgen.engine.diagnostics.influence import (
    Deletion,
    InfluentialRows,
    RefitBudget,
    Rescaling,
    RowEffects,
    UnitQuantities,
    leave_one_out,
    refitted_effects,
    row_effects,
    wald_ratios,
    weakest_tests,
)
from reportgen.engine.diagnostics.sandwich import (
    hc3_meat,
    restricted_meats,
    sandwich,
    without_negative_variances,
)
from reportgen.engine.diagnostics.survey import SurveyDesign
from reportgen.engine.diagnostics.univariate import UnivariateFit, univariate_estimates
from reportgen.engine.model import (
    DiagnosticsWanted,
    GroupFit,
    GroupJackknife,
    GroupScores,
    RowDiagnostics,
    SeriesSums,
    SubsetInfluence,
    TimePattern,
    Unavailable,
    UnivariateFits,
)
from reportgen.engine.models.base import Convention, Model, ModelOptions
from reportgen.engine.problem import Problem
from reportgen.engine.rows.sweep import LONG_BLOCK_CELLS, Highest, merge
from reportgen.engine.structure import Grouping, Timeline
from reportgen.inputs.formula.expressions import Expression

LEFT_OUT_CELLS = 40_000_000  # The most that the rows of several subsets may hold at once.


class ScoredModel(Model):
    """A subclass gives its rows' `Contributions` through `working`.

    If one Newton step is not exact for it, it also gives `refit`, and says so in `can_refit`.
    """

    working: FitRows
    scale_known = False  # Whether the family fixes the variance of the working residuals at 1.
    most_refit_work = np.inf  # Past this much, only a few refits are made. See `RefitBudget`.
    # A segment is refitted if it has this share of some direction's information, or moves the fit this far.
    segment_matters = 0.0
    _convention: Convention | None = None

    def can_refit(self, fit: Fit) -> bool:
        """Whether `refit` improves on one step from this fit."""
        return False

    def refit(self, fit: Fit, deletions: Sequence[Deletion]) -> list[Refitted]:
        """The fit's columns, fitted again for each deletion."""
        raise Unavailable

    @abstractmethod
    def _uncertainty(self, fit: Fit) -> Uncertainty:
        """The covariance that the options ask for."""

    @abstractmethod
    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        """The fit on each group's rows alone."""

    def errors(self, fit: Fit) -> Errors:
        ours = self._uncertainty(fit)
        own = self._convention_for(fit, ours).applied(ours, full=fit is self.full)
        return Errors(own, own, self.options.covariance.kind != "classical", not self.scale_known)

    def _convention_for(self, fit: Fit, ours: Uncertainty) -> Convention:
        """It is learnt from the full fit, once."""
        own = self.options.own_errors
        if own is None:
            return Convention()
        if self._convention is None:
            of_full = ours if fit is self.full else self._uncertainty(self.full)
            self._convention = Convention.of(own, self.design, self.full, of_full)
        return self._convention

    def diagnostics(self, estimates: Estimates, wanted: DiagnosticsWanted) -> RowDiagnostics:
        """One pass serves them all, because whitening the rows is most of its cost."""
        fit, groups = estimates.fit, wanted.groups
        quantities, rescaling = UnitQuantities.of(estimates, wanted.challenged), Rescaling.of(estimates)
        exact = self._refitted_rows(estimates, quantities, rescaling, wanted.tests)
        effects, weakest, meat, meats, lagged, tenth_sums, group_sums = self.working.sweep(
            fit,
            "Leaving rows out",
            partial(row_effects, quantities, rescaling, exact.numbers),
            partial(weakest_tests, exact.retested, fit.effects, rescaling),
            hc3_meat,
            partial(restricted_meats, wanted.tests, fit.effects),
            serial.residual_lags,
            by_tenth if wanted.tenths else None,
            partial(by_level, groups) if groups else None,
        )
        effects, weakest = merge(effects, exact.effects), merge(weakest, exact.weakest)
        alone = self._groups_alone(estimates, groups, group_sums) if groups and wanted.groups_alone else []
        # The residuals of a saturated fit are only its solver's last step.
        saturated = self.scale_known and fit.squares < NEGLIGIBLE
        return RowDiagnostics(
            leave_one_out=leave_one_out(estimates, effects, wanted.tests, weakest),
            hc3=Uncertainty(estimates.errors.for_claims.scale, estimates.residual_df, meat),
            without_tenths=self._without_segments(fit, None, tenth_sums or {}),
            without_groups=self._without_segments(fit, groups, group_sums or {}),
            groups_alone=alone,
            restricted_meats=dict(zip(wanted.tests, meats, strict=True)),
            group_information=[group_sums[key].information for key in sorted(group_sums or ())],
            residual_autocorrelation=np.nan if saturated else lagged.autocorrelation(np.ones((1, 1))),
        )

    def refit_budget(self, fit: Fit) -> RefitBudget:
        return RefitBudget.of(self.problem.rows.layout.count, fit.rank - 1, self.most_refit_work)

    def _refitted_rows(
        self,
        estimates: Estimates,
        quantities: UnitQuantities,
        rescaling: Rescaling,
        tests: Sequence[JointTest],
    ) -> "RefittedRows":
        """Finds the influential rows, and refits without each. Tests get the likelihood ratio itself."""
        fit, none = estimates.fit, np.arange(0)
        retested = dict.fromkeys(tests, none)
        if not self.can_refit(fit):
            return RefittedRows(none, retested)
        # A test that fails with all the rows needs no closer look.
        at_risk = [
            each
            for each in tests
            if each.p_value < 1 - estimates.confidence
            and each.sub_model.rise > 0
            and not each.sub_model.separated
        ]
        wald = [partial(wald_ratios, each.sub_model.hypothesis, fit.effects, rescaling) for each in at_risk]
        # Robust errors of overdispersed counts can be many times the classical ones.
        slopes = np.eye(fit.rank)[min(1, fit.rank - 1) :]
        unit = np.sqrt(estimates.errors.for_claims.covariance(slopes).trace() / len(slopes))
        budget = self.refit_budget(fit)
        probe = partial(InfluentialRows.of, quantities.contrasts, unit, budget, wald)
        (rows,) = self.working.sweep(fit, "Finding influential rows", probe)

        trials = [(test, place) for k, test in enumerate(at_risk) for place in rows.for_test(k)]
        places = list(dict.fromkeys([*rows.for_quantities(budget), *(place for _, place in trials)]))
        if not places:
            return RefittedRows(none, retested)
        is_scaled = bool(np.isfinite(rescaling.df))
        deletions = {place: replace(rows.deletion(fit, place), wants_pearson=is_scaled) for place in places}
        refits = dict(zip(places, self.refit(fit, list(deletions.values())), strict=True))
        variances = {place: rescaling.refitted_variance(each.pearson) for place, each in refits.items()}
        widths = np.sqrt(list(variances.values())) * rescaling.wider
        effects = refitted_effects(quantities, fit, list(refits.values()), widths, rows.numbers[places])

        smaller = [
            Deletion(deletions[place].subset, columns=test.sub_model.columns) for test, place in trials
        ]
        weakest = Highest(np.full(len(tests), -1.0), np.zeros(len(tests)), np.zeros(len(tests)))
        for (test, place), restricted in zip(trials, self.refit(fit, smaller), strict=True):
            share = (
                max(restricted.deviance - refits[place].deviance, 0.0)
                / test.sub_model.rise
                / variances[place]
            )
            df = test.df - 1 if test.df_is_residual else test.df
            p_value = np.nan_to_num(f_tail(test.statistic * share, test.sub_model.rank_lost, df), nan=1.0)
            retested[test], k = np.append(retested[test], rows.numbers[place]), tests.index(test)
            if p_value > weakest.value[k]:
                weakest.value[k], weakest.row[k] = p_value, rows.numbers[place]
        return RefittedRows(rows.numbers[places], retested, effects, weakest)

    def likelihood_ratio(self, columns: Sequence[int], without_row: int) -> float:
        restricted, full = self.refit(
            self.full, [Deletion(WithoutRow(without_row), columns=each) for each in (columns, ())]
        )
        return float(np.maximum(restricted.deviance - full.deviance, 0.0))

    def without_rows(
        self, estimates: Estimates, row_sets: Sequence[Expression | Indices]
    ) -> Iterator[Alternative]:
        fit, chosen = estimates.fit, [WithoutRows(rows) for rows in row_sets]
        exact = self._refitted_without(estimates, chosen) if self.can_refit(fit) else {}
        others = self._each_lost(fit, [each for k, each in enumerate(chosen) if k not in exact])
        for k in range(len(chosen)):
            yield exact[k] if k in exact else one_step_without(estimates, next(others))

    def _refitted_without(self, estimates: Estimates, chosen: Sequence[Subset]) -> dict[int, Alternative]:
        """By their places, the refits for the subsets whose first step moves the fit most."""
        fit = estimates.fit
        steps = np.array([one_step_without(estimates, each).shift for each in self._each_lost(fit, chosen)])
        largest = self.refit_budget(fit).chosen(lengths(steps), 0.0).tolist()
        lost = dict(zip(largest, self._each_lost(fit, [chosen[k] for k in largest]), strict=True))
        deletions = [
            Deletion(chosen[k], fit.coefficients + fit.whitener @ steps[k], lost=lost[k].information)
            for k in largest
        ]
        refits = zip(largest, self.refit(fit, deletions), strict=True)
        return {k: as_alternative(estimates, lost[k], refit) for k, refit in refits}

    def _each_lost(self, fit: Fit, chosen: Sequence[Subset]) -> Iterator[LeftOut]:
        """In batches, since a wide model may have a subset for every column."""
        size = max(LEFT_OUT_CELLS // (FewRows.most_kept(fit.rank) * fit.rank), 1)
        for start in range(0, len(chosen), size):
            yield from self._lost_with(fit, chosen[start : start + size])

    def _lost_with(self, fit: Fit, chosen: Sequence[Subset]) -> Sequence[LeftOut]:
        """What the fit's sums lose with the rows that each subset leaves out."""
        probe = partial(left_out, chosen)
        (sums,) = self.working.sweep(fit, "Leaving rows out", probe, least_rows=LONG_BLOCK_CELLS // fit.rank)
        return list(sums)

    def subset_influence(
        self, fit: Fit, contrast_sets: Sequence[Array], conditions: Sequence[Expression]
    ) -> list[SubsetInfluence]:
        contrasts, sizes = np.vstack(contrast_sets), np.array([len(each) for each in contrast_sets])
        directions = contrasts / lengths(contrasts)[:, None]
        probe = partial(subset_influence, directions, sizes, Vectorised(conditions))
        ((counts, information, scores),) = self.working.sweep(fit, "Looking for far rows", probe)
        return [
            SubsetInfluence(int(count), information[own].sum(), scores[own])
            for count, own in zip(counts, slices(sizes), strict=True)
        ]

    def effective_rows(self, fit: Fit, contrasts: Array) -> tuple[Array, Array]:
        probe = partial(squared_shares, contrasts / lengths(contrasts)[:, None])
        ((squares, variances),) = self.working.sweep(fit, "Weighing rows", probe)
        return 1 / squares, variances

    def group_scores(
        self, fit: Fit, groupings: Sequence[Grouping], contrast_sets: Sequence[Array]
    ) -> Iterator[tuple[Grouping, int, GroupScores]]:
        return group_scores(self.working, fit, groupings, contrast_sets)

    def without_groups(self, fit: Fit, grouping: Grouping) -> list[Refitted]:
        sums = by_group(self.working, fit, grouping)
        return [step_without(fit, sums[key]) for key in sorted(sums)]

    def _without_segments(self, fit: Fit, column: str | None, sums: Segments) -> dict[int, Refitted]:
        """The segments are the levels of this column or, with None, the tenths."""
        keys = sorted(sums)
        chosen = [WithoutSegment(column, key) for key in keys]
        refits = self._without_subsets(fit, chosen, [sums[key] for key in keys])
        return dict(zip(keys, refits, strict=True))

    def _without_subsets(
        self, fit: Fit, chosen: Sequence[Subset], left_out: Sequence[Segment]
    ) -> list[Refitted]:
        """One step for each, and then a refit for those that matter most."""
        refits = [step_without(fit, each) for each in left_out]
        if not (refits and self.can_refit(fit)):
            return refits
        sizes = fit.factored.typical_move(np.array([each.coefficients for each in refits]) - fit.coefficients)
        if self.segment_matters:
            sizes = np.maximum(sizes, [np.linalg.eigvalsh(each.information)[-1] for each in left_out])
        largest = self.refit_budget(fit).chosen(sizes, self.segment_matters)
        deletions = [
            Deletion(chosen[k], refits[k].coefficients, lost=left_out[k].information) for k in largest
        ]
        for k, exact in zip(largest, self.refit(fit, deletions), strict=True):
            refits[k] = exact
        return refits


class RefittedRows(NamedTuple):
    """What the refits without single rows gave."""

    numbers: Indices
    retested: Mapping[JointTest, Indices]  # For every test, the rows without which it was made again.
    effects: RowEffects | None = None
    weakest: Highest | None = None


# The base of kinds whose fit is, close up, weighted least squares on independent rows.
#
# Such a kind gives its `Loss`. Its rows stream, and their contributions are worked out afresh in each pass.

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


class LinearisedModel(ScoredModel):
    working: WorkingRows

    def __init__(self, problem: Problem, options: ModelOptions, loss: Loss) -> None:
        super().__init__(problem, options)
        self.working = WorkingRows(problem.rows, problem.variables, loss)
        self._survey: SurveyDesign | None = None
        if options.covariance.kind == "survey":
            self._survey = SurveyDesign(problem.rows, options.covariance)
            self.grouped_by = options.covariance.groupings
        self._series: dict[Timeline, serial.TimePatterns] = {}

    @abstractmethod
    def _is_perfect(self, fit: Fit) -> bool:
        """Whether no residual error is left from which to estimate the scale."""

    def _fit_each_term(self, design_qrs: Sequence[Fit], errors: Errors) -> list[UnivariateFit]:
        """The fit within each of these bases."""
        raise Unavailable

    def _uncertainty(self, fit: Fit) -> Uncertainty:
        if self.scale_known:
            classical = Uncertainty(1.0, np.inf)
        elif self._is_perfect(fit):
            return Uncertainty(np.nan, np.nan)
        else:
            classical = Uncertainty(fit.squares / fit.residual_df, fit.residual_df)
        if self.options.covariance.kind == "classical":
            return classical
        if self._survey:
            return Uncertainty(
                classical.scale, self._survey.df(fit.rank), self._survey.meat(self.working, fit)
            )
        robust = sandwich(self.working, fit, classical, self.options.covariance)
        if len(self.options.covariance.columns) > 1 and robust.matrix is not None:
            contrasts = self.design.quantities[self.design.coefficient_columns] @ fit.whitener
            return replace(robust, matrix=without_negative_variances(robust.matrix, contrasts))
        return robust

    def jackknives(self, fit: Fit, contrast_sets: Sequence[Array]) -> list[GroupJackknife]:
        if self._survey is None:
            return []
        return self._survey.jackknives(self.working, fit, contrast_sets, self.errors(fit).for_claims.scale)

    def within_groups(self, estimates: Estimates) -> dict[str, Alternative]:
        """Only a mixed model assumes that its groups have nothing to do with the inputs."""
        return {}

    def univariate_fits(self, errors: Errors) -> UnivariateFits:
        design = self.design
        design_qrs = [Fit(self.design_qr.factored, design.raw_basis(term.columns)) for term in design.terms]
        return univariate_estimates(self.working, design, self._fit_each_term(design_qrs, errors))

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        return added_to(fit, cross_products(self.working, fit, column_sets))

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        (addition,) = self.additions(fit, [columns])
        return AugmentedFit.in_one_step(addition)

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
