"""The base of every kind whose rows have scores: all the diagnostics of rows, written once."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths, stretches
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.algebra.uncertainty import Alternative, Errors, Uncertainty
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.kinds.base import Kind
from reportgen.engine.kinds.convention import Convention
from reportgen.engine.model import DiagnosticsWanted, Unavailable
from reportgen.engine.passes import one_row, segments, serial, subsets, units
from reportgen.engine.passes.contributions import FitRows
from reportgen.engine.passes.influential import Deletion, InfluentialRows, RefitBudget
from reportgen.engine.passes.one_row import Rescaling, RowEffects, UnitQuantities, wald_ratios
from reportgen.engine.passes.sandwich import hc3_meat, restricted_meats
from reportgen.engine.passes.segments import Segment, Segments
from reportgen.engine.passes.subsets import WithoutRow
from reportgen.engine.results import GroupFit, GroupScores, Pull, RowDiagnostics
from reportgen.engine.rows.merging import Highest, merge
from reportgen.engine.structure import Grouping
from reportgen.inputs.expressions import Expression


class ScoredKind(Kind):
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
            partial(one_row.row_effects, quantities, rescaling, exact.numbers),
            partial(one_row.weakest_tests, exact.retested, fit.effects, rescaling),
            hc3_meat,
            partial(restricted_meats, wanted.tests, fit.effects),
            serial.residual_lags,
            segments.by_tenth if wanted.tenths else None,
            partial(segments.by_level, groups) if groups else None,
        )
        effects, weakest = merge(effects, exact.effects), merge(weakest, exact.weakest)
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
        unit = np.sqrt(estimates.errors.for_claims.covariance(slopes).diagonal().mean())
        budget = self.refit_budget(fit)
        probe = partial(InfluentialRows.of, quantities.white, unit, budget, wald)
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
        effects = one_row.refitted_effects(
            quantities, fit, list(refits.values()), widths, rows.numbers[places]
        )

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
    ) -> list[Alternative]:
        chosen = [subsets.WithoutRows(rows) for rows in row_sets]
        sums = self._lost_with(estimates.fit, chosen)
        refits = self._without_subsets(estimates.fit, chosen, sums, matters=0.0)
        return [segments.as_alternative(estimates, *pair) for pair in zip(sums, refits, strict=True)]

    def _lost_with(self, fit: Fit, chosen: Sequence[subsets.Subset]) -> list[Segment]:
        """What the fit's sums lose with the rows that each subset leaves out."""
        (sums,) = self.working.sweep(fit, "Leaving rows out", partial(subsets.left_out, chosen))
        return list(sums)

    def pulls(self, fit: Fit, whites: Sequence[Array], conditions: Sequence[Expression]) -> list[Pull]:
        white, sizes = np.vstack(whites), np.array([len(each) for each in whites])
        directions = white / lengths(white)[:, None]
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

    def _without_segments(self, fit: Fit, column: str | None, sums: Segments) -> dict[int, Refitted]:
        """The segments are the levels of this column or, with None, the tenths."""
        keys = sorted(sums)
        chosen = [subsets.WithoutSegment(column, key) for key in keys]
        refits = self._without_subsets(fit, chosen, [sums[key] for key in keys], self.segment_matters)
        return dict(zip(keys, refits, strict=True))

    def _without_subsets(
        self, fit: Fit, chosen: Sequence[subsets.Subset], left_out: Sequence[Segment], matters: float
    ) -> list[Refitted]:
        """One step for each, and then a refit for those that matter most."""
        refits = [segments.step_without(fit, each) for each in left_out]
        if not (refits and self.can_refit(fit)):
            return refits
        sizes = fit.factored.typical_move(np.array([each.coefficients for each in refits]) - fit.coefficients)
        if matters:
            sizes = np.maximum(sizes, [np.linalg.eigvalsh(each.information)[-1] for each in left_out])
        largest = self.refit_budget(fit).chosen(sizes, matters)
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
