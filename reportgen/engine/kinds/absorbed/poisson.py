"""Poisson regression with absorbed effects, which is also the usual estimator for gravity models."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from reportgen.engine.algebra.additions import AugmentedFit
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates, SubModel
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.algebra.tolerances import CANCELLATION
from reportgen.engine.algebra.uncertainty import Errors, Uncertainty
from reportgen.engine.kinds.absorbed.base import AbsorbedKind, absorb
from reportgen.engine.kinds.absorbed.poisson_fits import FOR_DEVIANCE, PoissonFits
from reportgen.engine.kinds.absorbed.within import WithinVariables, absorb_columns, within_of
from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.glm.families import Family
from reportgen.engine.kinds.groups import segment_codes
from reportgen.engine.kinds.linearised import widened_for_overdispersion
from reportgen.engine.kinds.refitting import as_sub_model, basis_without
from reportgen.engine.passes.cells import cells_where
from reportgen.engine.passes.group_sums import rows_by_code
from reportgen.engine.passes.influential import Deletion
from reportgen.engine.passes.segments import Segments
from reportgen.engine.passes.solo import SoloFit, solo_estimates
from reportgen.engine.passes.subsets import WithoutRows
from reportgen.engine.passes.working import SquaredError
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.results import Cell, FitStatistics, GroupFit, Pull, Solos
from reportgen.engine.rows.sweep import Rows
from reportgen.inputs.expressions import Expression
from reportgen.inputs.terms import Formula


class AbsorbedPoisson(AbsorbedKind):
    """fixest's `fepois`, but its classical covariance is the plain inverse information, as in `glm`."""

    families = ("poisson", "quasipoisson")
    drops_zero_levels = True
    solver_slack = 1e-2

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return bool(formula.absorbed) and options.family in cls.families and options.link in (None, "log")

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        assert formula.outcome is not None
        inspect = partial(Family(options.family, "log").inspect, formula.outcome.name())
        return replace(super().read_outcome(formula, rows, options), inspect=inspect)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        absorbed, family = absorb(problem), Family(options.family, "log")
        self._family, self.scale_known, self.compared_by_aic = family, family.known_scale, not family.quasi
        super().__init__(absorbed.problem, options, SquaredError())
        self._work_within(absorbed.controls)
        self.scale = structs.replace(
            family.scale(has_offset=problem.variables.offset is not None),
            model=f"{'Quasi-' if family.quasi else ''}Poisson regression with fixed effects",
            fit_measure="within deviance R²",
        )
        self._fits = PoissonFits(absorbed, problem.geometry.factored)
        self.full, self.null_deviance = self._fits.full, self._fits.null.deviance
        self.statistics = FitStatistics(deviance=self.full.deviance, null_deviance=self.null_deviance)

    def errors(self, fit: Fit) -> Errors:
        errors = super().errors(fit)
        return widened_for_overdispersion(errors, fit) if self.scale_known else errors

    def aic(self, deviance: float, rank: int) -> float:
        factored, likelihood = self.geometry.factored, self.problem.outcome_sums.likelihood
        rank += factored.absorbed
        return self._family.aic(deviance, rank, likelihood, self.observations, factored.mass)

    def fit_within(self, basis: Array) -> Fit:
        return self._fits.fit_within(basis)

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        geometry, found = self.geometry_of(fit), []
        for columns in column_sets:
            refit, _ = self._fits.refit(basis_without(fit.basis, columns), FOR_DEVIANCE)
            found.append(as_sub_model(fit, geometry, columns, refit))
        return found

    def deviances(self, coefficients: Array) -> Array:
        """The effects are refitted for each."""
        return np.array([self._fits.deviance_at(line) for line in coefficients])

    def separated_cells(self) -> list[Cell]:
        if not self.separated:
            return []
        within = within_of(self.full)
        certain = np.asarray(within.working_weight) == 0
        return cells_where(self.problem.rows, self.design, lambda block: certain[within.places.of(block)])

    def solos(self, errors: Errors) -> Solos:
        """Each term is fitted with the effects. It has its own weights, and so its own pass."""
        found = np.full((4, self.design.width), np.nan)
        for term in self.design.terms:
            basis = self.design.raw_basis(term.columns)
            refit, predictor = self._fits.refit(basis)
            if np.isnan(refit.deviance):
                continue
            within = self._fits.linearised(refit.coefficients, predictor, np.flatnonzero(basis.any(axis=1)))
            working = replace(self.working, variables=WithinVariables.of(self.problem.variables, within))
            fit = SoloFit(Fit(self.geometry.factored, basis), refit, errors.for_claims.scale)
            own = solo_estimates(working, replace(self.design, terms=[term]), [fit])
            found = np.fmax(found, [own.estimate, own.error, own.low, own.high])
        return Solos(*found)

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        """Iterates from the one-step fit, which stands if the search fails."""
        step = super().with_columns(fit, columns)
        addition, within = step.addition, within_of(fit)
        if not addition.kept.size:
            return step
        extra = self._added_to(fit).values([columns[j] for j in addition.kept])
        absorb_columns(within.effects, extra)
        # The whitened columns and the orthonormal extra ones, on the whitened and the extra columns.
        basis = np.eye(len(step.change))
        basis[:, fit.rank :] = addition.root
        found = self._fits.near(fit, basis.T @ np.vstack([fit.whitener.T @ within.columns, extra]))
        if np.isnan(found.deviance) or found.lost.size:
            return step
        root = basis @ found.covariance_root
        return AugmentedFit(addition, basis @ found.step, root @ root.T)

    def pulls(self, fit: Fit, whites: Sequence[Array], conditions: Sequence[Expression]) -> list[Pull]:
        """A large count all but sets its own level's effect, which hides what it tells of the slopes."""
        sums = self._lost_with(fit, [WithoutRows(each) for each in conditions])
        found = []
        for plain, white, lost in zip(super().pulls(fit, whites, conditions), whites, sums, strict=True):
            along = white / lengths(white)[:, None]
            found.append(Pull(plain.rows, np.trace(along @ lost.information @ along.T), along @ lost.score))
        return found

    def _is_perfect(self, fit: Fit) -> bool:
        """Only an estimated scale can be zero."""
        return not self.scale_known and (
            fit.residual_df <= 0 or fit.deviance <= CANCELLATION * self.null_deviance
        )

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        """Each group has effects of its own, and keeps the full fit's scale."""
        uncertainty = Uncertainty(estimates.errors.for_claims.scale, estimates.residual_df)
        found = []
        for level, rows in rows_by_code(segment_codes(self.working.rows, column)).items():
            if level >= 0:
                refit = self._fits.on_rows(estimates.fit, rows)
                found.append(GroupFit(level, round(sums[level].observations), refit, uncertainty))
        return found

    def can_refit(self, fit: Fit) -> bool:
        return True

    def refit(self, fit: Fit, deletions: Sequence[Deletion]) -> list[Refitted]:
        return [self._fits.keeping(fit, self._kept(each.subset), each.columns or ()) for each in deletions]
