"""Generalised linear models: binomial, Poisson and gamma, and the normal with another link."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from reportgen.engine.algebra.additions import AugmentedFit
from reportgen.engine.algebra.arrays import CANCELLATION, Array, Mask, total
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Errors, Estimates, SubModel, Uncertainty, profile_ends
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.atoms import indicator
from reportgen.engine.design.evaluation import Vectorised
from reportgen.engine.diagnostics.contributions import Variables
from reportgen.engine.diagnostics.deletion import Segment as Segment
from reportgen.engine.diagnostics.deletion import Segments
from reportgen.engine.diagnostics.deletion import Subset as Subset
from reportgen.engine.diagnostics.deletion import WithoutRow as WithoutRow
from reportgen.engine.diagnostics.influence import Deletion
from reportgen.engine.diagnostics.influence import Rescaling as Rescaling
from reportgen.engine.diagnostics.tabulation import cells_where
from reportgen.engine.diagnostics.univariate import UnivariateFit
from reportgen.engine.model import Cell, FitStatistics, FittedModel, GroupFit, Unavailable
from reportgen.engine.models.base import ModelOptions, as_sub_model, basis_without
from reportgen.engine.models.glm.families import LINKS, QUASI, Family, OutcomeSums
from reportgen.engine.models.glm.solver import Solver
from reportgen.engine.models.scored import LinearisedModel, widened_for_overdispersion
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.census import in_sorted_order
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula
from reportgen.record.model import Parameter

# GLM refits that go beyond the model's own columns: with extra ones, and with one coefficient held fixed.


def refitted_with(
    solver: Solver, fit: Fit, columns: Sequence[Expression], step: AugmentedFit
) -> AugmentedFit:
    """Iterates from the one-step fit with these extra columns, which stands if the search fails."""
    addition, rank, width = step.addition, fit.rank, len(fit.coefficients)
    count = len(addition.kept)
    if not count:
        return step
    variables = solver.refitter.variables
    recipe = replace(variables.recipe, extra=Vectorised([columns[j] for j in addition.kept]))
    refitter = replace(solver.refitter, variables=replace(variables, recipe=recipe))
    # The fit's whitened columns and the orthonormal extra ones, on the working and the extra columns.
    basis = np.block(
        [
            [fit.whitener, -fit.whitener @ addition.displacement],
            [np.zeros((count, rank)), addition.transform[addition.kept]],
        ]
    )
    start = np.append(fit.coefficients, np.zeros(count))
    plan = replace(
        solver.plan_near(fit),
        basis=basis,
        safe=start,
        guess=start + basis[:, rank:] @ addition.effects,
    )
    # Most steps need no fresh information, which costs as much as several. At the start it is the identity.
    (near,) = refitter.run([replace(plan, information=np.eye(rank + count), deviance_only=True)])
    (refit,) = refitter.run([plan if np.isnan(near.deviance) else replace(plan, guess=near.coefficients)])
    if np.isnan(refit.deviance) or refit.lost.size:
        return step

    def whitened(values: Array) -> Array:
        return np.concatenate([fit.whiten_change(values[:width]), values[width:]])

    root = whitened(refit.covariance_root)
    return AugmentedFit(addition, whitened(refit.coefficients - start), root @ root.T)


def profile_interval(solver: Solver, quantity: Array, column: int, confidence: float) -> tuple[float, float]:
    """The likelihood ratio's interval for one coefficient, which must exclude zero."""
    full = solver.full
    plan = solver.plan_without(full, [column])
    (null,) = solver.refitter.run([plan])
    estimate = float(quantity @ full.coefficients)
    direction = (full.coefficients - null.coefficients) / estimate

    def rise(value: float) -> float:
        start = null.coefficients + value * direction  # Between the two fits, the deviance is finite.
        (refit,) = solver.refitter.run(
            [replace(plan, safe=start, ceiling=np.inf, guess=None, information=None, removed=None)]
        )
        return refit.deviance - full.deviance

    return profile_ends(rise, estimate, bool(full.determines(quantity[None])[0]), confidence)


# A GLM as weighted least squares, with the weights of some other fit than its own.
#
# From the fit without some columns, one Newton step gives Rao's score test of them. That stays sound near
# separation, where the GLM's own weights vanish and Wald's test fails (Hauck and Donner, 1977).


class OneStep(LinearisedModel):
    """It exists to be challenged, so it offers nothing else."""

    scale_known = True

    def __init__(self, model: LinearisedModel, step: Fit) -> None:
        super().__init__(model.problem, replace(model.options, own_errors=None), model.working.loss)
        self.working = replace(self.working, around=step.factored.start)
        self.full, self.scale = step, model.scale

    def _is_perfect(self, fit: Fit) -> bool:
        return False

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        raise Unavailable


# Generalised linear models: binomial, Poisson and gamma, and the normal with another link.

PERFECT_FIT = 1e-20  # Of the null deviance.


class GeneralisedLinear(LinearisedModel):
    families: ClassVar[tuple[str, ...]] = (*LINKS, *QUASI)
    takes_survey = True
    solver_slack = 1e-2

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        return cls._outcome_for(Family(options.family, options.link), formula, rows, options)

    @classmethod
    def _outcome_for(cls, family: Family, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        assert formula.outcome is not None
        name = formula.outcome.name()
        stored = rows.columns[name].kind if formula.outcome.operation == "column" else "number"
        if family.name == "binomial" and stored == "category":
            event = _event_of(name, rows)
            outcome = Outcome(indicator(name, event), event)
        else:
            outcome = super().read_outcome(formula, rows, options)
            if family.name == "binomial" and stored == "boolean":
                outcome = replace(outcome, event="True")
        return replace(outcome, inspect=partial(family.inspect, name))

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        # A survey's weights count people and not trials, so its scale is estimated.
        family = Family(options.family, options.link, is_quasi=options.covariance.kind == "survey")
        if family.name == "binomial":
            _check_trials(problem, options, family)
            self.event = problem.outcome.event or (None if problem.outcome_sums.proportions else "1")
        self._adopt(problem, options, Solver(problem, family))

    def _adopt(self, problem: Problem, options: ModelOptions, solver: Solver) -> None:
        """Becomes the model that this solver has fitted."""
        self._solver, self._family = solver, solver.refitter.family
        self._sums: OutcomeSums = problem.outcome_sums
        super().__init__(problem, options, self._family)
        self.scale = self._family.scale(has_offset=problem.variables.offset is not None)
        if self._survey:
            self.scale = Family(options.family, options.link).scale(problem.variables.offset is not None)
        self.scale_known, self.compared_by_aic = self._family.known_scale, not self._family.quasi
        self.full = solver.full
        self.null_deviance = solver.null.deviance
        if not self.design.centred:
            self.null_deviance = float(self.deviances(np.zeros((1, self.design.width)))[0])
        self.statistics = FitStatistics(
            deviance=self.full.deviance, null_deviance=self.null_deviance, parameters=self._dispersion()
        )

    def _dispersion(self) -> tuple[Parameter, ...]:
        if self._survey or not self._family.quasi or self._is_perfect(self.full):
            return ()
        meaning = f"The outcome’s variance, as a multiple of what a {self.scale.distribution} model allows."
        return (Parameter("Dispersion", self.full.squares / self.full.residual_df, meaning),)

    def errors(self, fit: Fit) -> Errors:
        errors = super().errors(fit)
        name = self._family.name
        counts = name == "poisson" or (name == "binomial" and self._sums.proportions)
        return widened_for_overdispersion(errors, fit) if counts and self.scale_known else errors

    def fit_within(self, basis: Array) -> Fit:
        return self._solver.fit_within(basis)

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        design_qr = self.design_qr_of(fit)
        refits = self._solver.refitter.run(self._solver.plan_without(fit, each) for each in column_sets)
        return [
            as_sub_model(fit, design_qr, columns, refit)
            for columns, refit in zip(column_sets, refits, strict=True)
        ]

    def deviances(self, coefficients: Array) -> Array:
        return self._solver.refitter.deviances(coefficients)

    def separated_cells(self) -> list[Cell]:
        if not self.separated:
            return []
        certain = partial(_certain_rows, self.problem.variables, self._family, self.full.coefficients)
        return cells_where(self.problem.rows, self.design, certain)

    def aic(self, deviance: float, rank: int) -> float:
        if not self.scale_known and deviance < CANCELLATION * self.null_deviance:
            return np.nan  # With no residual error the likelihood has no bound.
        mass = self.design_qr.factored.mass
        return self._family.aic(deviance, rank, self._sums.likelihood, self.observations, mass)

    def _is_perfect(self, fit: Fit) -> bool:
        return fit.residual_df <= 0 or fit.squares < PERFECT_FIT * self._solver.null.deviance

    def _fit_each_term(self, design_qrs: Sequence[Fit], errors: Errors) -> list[UnivariateFit]:
        """Each keeps the full fit's scale."""
        refits = self._solver.refitter.run(self._solver.plan(fit.basis) for fit in design_qrs)
        return [
            UnivariateFit(design_qr, refit, errors.for_claims.scale)
            for design_qr, refit in zip(design_qrs, refits, strict=True)
        ]

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        """Each keeps the full fit's scale."""
        levels = sorted(level for level in sums if level >= 0)
        plans = (replace(self._solver.plan_near(estimates.fit), level=level) for level in levels)
        uncertainty = Uncertainty(estimates.errors.for_claims.scale, estimates.residual_df)
        return [
            GroupFit(level, round(sums[level].observations), refit, uncertainty)
            for level, refit in zip(levels, self._solver.refitter.each_level(column, plans), strict=True)
        ]

    def can_refit(self, fit: Fit) -> bool:
        return True

    def refit(self, fit: Fit, deletions: Sequence[Deletion]) -> list[Refitted]:
        """They share their passes."""
        refits = list(self._solver.refitter.run(self._solver.plan_for(fit, each) for each in deletions))
        if not any(each.wants_pearson for each in deletions):
            return refits
        coefficients = np.array([each.coefficients for each in refits])
        probe = partial(_pearson_sums, self.problem.variables, self._family, coefficients, deletions)
        squares = self.problem.rows.sweep(probe, "Refitting", max(coefficients.shape))
        return [replace(each, pearson=own) for each, own in zip(refits, squares, strict=True)]

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        return refitted_with(self._solver, fit, columns, super().with_columns(fit, columns))

    def around_null(self, columns: Sequence[int]) -> FittedModel:
        if not self.scale_known:
            raise Unavailable
        null = self.fit_within(basis_without(self.full.basis, columns))
        factored = self._solver.factor_at(null.coefficients, drop_certain=bool(null.factored.saturated))
        return OneStep(self, Fit(factored, self.full.basis))

    def profile_interval(self, column: int, confidence: float) -> tuple[float, float]:
        return profile_interval(self._solver, self.design.to_raw[column], column, confidence)


def _check_trials(problem: Problem, options: ModelOptions, family: Family) -> None:
    counted = problem.rows.request.weight_columns or options.covariance.kind != "classical"
    if problem.outcome_sums.proportions and family.known_scale and not (counted or options.is_handed_over):
        raise ReportgenError(
            "The outcome holds proportions, so each row needs its number of trials. Give that column "
            "as --weights, or use --cov HC3 if the proportions are not counts."
        )


def _pearson_sums(
    variables: Variables, family: Family, coefficients: Array, deletions: Sequence[Deletion], block: Block
) -> Array:
    residuals = variables.on(block).residuals(family, coefficients, block.weight).residual
    return total(np.square(residuals) * [each.subset.kept(block) for each in deletions], block.count)


def _certain_rows(variables: Variables, family: Family, coefficients: Array, block: Block) -> Mask:
    model = variables.on(block)
    terms = family.row_terms(model.outcome, model.predictor(coefficients))
    return family.certain(model.outcome, terms.deviance)


def _event_of(name: str, rows: Rows) -> str:
    """The later of an outcome's two words in sorted order, whatever order its file gives them."""
    levels = in_sorted_order(rows.levels(name))
    if len(levels) > 2:
        raise ReportgenError(
            f"The outcome '{name}' has {len(levels):,} levels, and a binomial model needs two. "
            f"To pick the event, write I({name} == '{levels[-1]}') ~ ..."
        )
    return levels[-1]
