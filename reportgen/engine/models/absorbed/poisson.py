"""Poisson regression with absorbed effects, which is also the usual estimator for gravity models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import xlogy

from reportgen.engine.algebra.additions import AugmentedFit
from reportgen.engine.algebra.arrays import CANCELLATION, Array, Indices, lengths
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.inference import Errors, Estimates, SubModel, Uncertainty
from reportgen.engine.algebra.newton import SEPARATED, NewtonSearch
from reportgen.engine.algebra.refitted import Refitted, inverse_root
from reportgen.engine.diagnostics.contributions import SquaredError
from reportgen.engine.diagnostics.deletion import Segments, WithoutRows
from reportgen.engine.diagnostics.group_sums import rows_by_code
from reportgen.engine.diagnostics.influence import Deletion
from reportgen.engine.diagnostics.tabulation import cells_where
from reportgen.engine.diagnostics.univariate import UnivariateFit, univariate_estimates
from reportgen.engine.model import (
    Cell,
    FitStatistics,
    GroupFit,
    NoConvergence,
    SubsetInfluence,
    UnivariateFits,
)
from reportgen.engine.models.absorbed.effects import (
    Dummies,
    Within,
    WithinVariables,
    absorb_columns,
    effects_for,
    factor_within,
    reciprocal,
    within_of,
)
from reportgen.engine.models.absorbed.least_squares import Absorbed, AbsorbedModel, absorb
from reportgen.engine.models.base import ModelOptions, as_sub_model, basis_without, segment_codes
from reportgen.engine.models.glm.families import Family
from reportgen.engine.models.scored import widened_for_overdispersion
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Rows
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula

# Newton's method for a Poisson regression with absorbed effects.
#
# Each step is weighted least squares of (y − μ)/μ on the columns and the dummies, with weights μ. The
# effects are eliminated from its normal equations, so only the columns' information is ever inverted.

NO_STEP = 1e-14  # Of the largest information: a direction with less takes no step.
DEVIANCE_ROUNDING = 1e-13  # Of the outcomes' total.
STEP_ROUNDING = 1e-22  # Likewise: the finest decrement that can be reached.
VANISHING = 1e-30  # The factor on the means of a level whose outcomes are all zero.
WORK_A_ROW, LEAST_WORK = 500, 10_000_000  # Multiplications for which solving the effects outright pays.


class Solution(NamedTuple):
    """All NaN if the search failed."""

    step: Array  # In the coefficients, from where the search began.
    covariance_root: Array
    lost: Array
    deviance: float
    predictor: Array


@dataclass(frozen=True)
class Counts:
    """The outcomes of some rows, with their weights and their levels."""

    outcome: Array
    mass: Array
    dummies: Dummies

    def only(self, rows: Indices) -> "Counts":
        """These rows alone."""
        return Counts(self.outcome[rows], self.mass[rows], self.dummies.only(rows))

    def keeping(self, shares: Array) -> "Counts":
        """With this share of each row's weight."""
        return replace(self, mass=self.mass * shares)

    @cached_property
    def _weighted(self) -> Array:
        return self.mass * self.outcome

    @cached_property
    def total(self) -> float:
        return float(self._weighted.sum())

    @property
    def row_deviance(self) -> float:
        """The size of one row's deviance: 1 for counts, and less for outcomes in large units."""
        return min(1.0, self.total / len(self.outcome))

    @cached_property
    def _saturated(self) -> float:
        return float(xlogy(self._weighted, self.outcome).sum()) - self.total

    def means(self, predictor: Array) -> Array:
        """Each row's mean times its weight. A row that is left out may have no finite mean."""
        return np.where(self.mass > 0, self.mass * np.exp(predictor), 0.0)

    def _deviance(self, predictor: Array, means: Array) -> float:
        return 2 * (self._saturated - float(self._weighted @ predictor) + float(means.sum()))

    def pearson(self, predictor: Array) -> float:
        """Σ w·(y − μ)²/μ"""
        means = self.means(predictor)
        return float(np.square(self._weighted - means) @ reciprocal(means))

    def _matching_totals(self, predictor: Array) -> Array:
        """Moves each factor's effects in turn to their optimum, where a level's means sum to its counts."""
        for codes in self.dummies.factors:
            fitted = np.asarray(np.bincount(codes, self.means(predictor)), dtype=float)
            ratios = np.maximum(np.bincount(codes, self._weighted) * reciprocal(fitted), VANISHING)
            predictor = predictor + np.log(np.where(fitted > 0, ratios, 1.0))[codes]
        return predictor

    def solve(self, columns: Array, predictor: Array, tolerance: float) -> Solution:
        """The best fit that can be reached from this predictor by moving the effects and these columns.

        Line 0 of `columns` stands for the constant, and is zero. The others are scaled so that their
        information is of the order of 1. It stops when a step would gain `tolerance` of one row's deviance.
        """
        enough = max(tolerance * self.row_deviance, STEP_ROUNDING * self.total)
        # The search moves the coefficients and the predictor together, since that holds the effects.
        start = np.append(np.zeros(len(columns)), self._matching_totals(predictor))
        search = NewtonSearch(start, enough, DEVIANCE_ROUNDING * self.total)
        while search.goes_on:
            predictor = search.trial[len(columns) :]
            means = self.means(predictor)
            deviance = self._deviance(predictor, means)
            if search.accepts(deviance):
                information, step, move, decrement = self._newton_step(columns, means)
                search.take(np.append(step, move), deviance, decrement)
        if search.done:
            coefficients, predictor = np.split(search.trial, [len(columns)])
            return Solution(
                coefficients, *inverse_root(information, SEPARATED), search.least_deviance, predictor
            )
        unknown = np.full((len(columns), len(columns)), np.nan)
        return Solution(unknown[0], unknown, unknown[:, :0], np.nan, np.full(len(predictor), np.nan))

    def _newton_step(self, columns: Array, means: Array) -> tuple[Array, Array, Array, float]:
        """The information, the step in the coefficients and in the predictor, and the fall in deviance."""
        effects = effects_for(self.dummies, means, max(WORK_A_ROW * len(means), LEAST_WORK))
        weighted, residual = columns * means, self._weighted - means
        products = weighted @ columns.T
        sums = np.vstack([self.dummies.sums(weighted), self.dummies.sums(residual[None])])
        # The residuals' sum of squares can vanish, and the means' total is what sets their rounding error.
        squares = np.append(
            products.diagonal(), np.square(residual) @ reciprocal(means) + STEP_ROUNDING * self.total
        )
        solved = effects.solve(sums, np.minimum(squares, max(products.max(), self.total)))
        explained = sums @ solved.T

        information = products - explained[:-1, :-1]
        information[0, 0] = 1.0
        score = columns @ residual - explained[:-1, -1]
        root, _ = inverse_root(information, NO_STEP * information.diagonal().max())
        step = root @ (score @ root)
        move = step @ columns + self.dummies.on_rows(solved[-1] - step @ solved[:-1])
        return information, step, move, float(score @ step + explained[-1, -1])


# The Poisson fit with absorbed effects, and its refits, each of which starts close to its optimum.

# A search stops when another step would lower the deviance by less than this share of one row's. It still
# takes that step, which squares the error.
SETTLED = 1e-12
FOR_COEFFICIENTS = 1e-7
FOR_DEVIANCE = 1e-4
CERTAIN = 1e-9  # Of a row's usual deviance: a zero whose mean is below this is predicted with certainty.


class PoissonFits:
    """The fits of one Poisson model: `null`, with the effects alone, `full`, and their refits."""

    def __init__(self, absorbed: Absorbed, pooled: Factored) -> None:
        self._problem, self._pooled = absorbed.problem, pooled
        self._design_qr = absorbed.problem.design_qr
        self._inputs = inputs = within_of(self._design_qr)
        weights = inputs.effects.weights
        mass = np.ones(len(absorbed.outcome)) if weights is None else weights
        self.counts = Counts(absorbed.outcome, mass, inputs.effects.dummies)
        self.null = self.counts.solve(inputs.columns[:1], absorbed.offset - absorbed.offset.mean(), SETTLED)
        self._unseparated: Fit | None = None  # The full fit, if refits can start from it.
        self.full = self.fit_within(self._problem.design.basis())
        if self.full.rank == self._design_qr.rank:
            self._unseparated = self.full

    def refit(self, basis: Array, tolerance: float = FOR_COEFFICIENTS) -> tuple[Refitted, Array]:
        """The fit on these combinations of the working columns, and its linear predictor."""
        start = np.zeros(len(basis))
        if full := self._unseparated:  # Start at the optimum of its quadratic approximation.
            near = Fit(full.factored, basis)
            scaled, start = near.whitener, near.whitener @ near.whiten_change(full.coefficients)
            columns, predictor = within_of(full).columns, self._predictor_at(start)
        else:
            mean = self.counts.total / self._design_qr.factored.mass
            scaled = Fit(self._design_qr.factored, basis).whitener / np.sqrt(mean)
            columns, predictor = self._inputs.columns, self.null.predictor
        found = self.counts.solve(scaled.T @ columns, predictor, tolerance)
        return _refitted(found, scaled, start), found.predictor

    def fit_within(self, basis: Array) -> Fit:
        """As `refit`, but with the triangular factor at the optimum. Rows that are certain get no weight."""
        refit, predictor = self.refit(basis, SETTLED)
        if np.isnan(refit.deviance):
            raise NoConvergence(
                "The Poisson fit with fixed effects does not converge, so no claim can be judged. Absorb"
                " fewer factors, simplify the model, or look for extreme values."
            )
        within = self.linearised(refit.coefficients, predictor, np.arange(len(basis)))
        factored = factor_within(self._problem.rows, within, self._pooled, refit.coefficients)
        certain = int(np.count_nonzero(within.working_weight == 0))
        return Fit(replace(factored, deviance=refit.deviance, saturated=certain), basis)

    def linearised(self, coefficients: Array, predictor: Array, used: Indices) -> Within:
        """The least-squares problem of a Newton step from here. Columns that are not `used` are zero."""
        counts, means = self.counts, np.exp(predictor)
        certain = (counts.outcome == 0) & (means < CERTAIN * counts.row_deviance)
        weight = np.where(certain, 0.0, means)
        effects = effects_for(counts.dummies, weight * counts.mass)
        values = np.vstack([self._inputs.columns[used], np.where(certain, 0.0, counts.outcome / means - 1)])
        absorb_columns(effects, values)
        columns = np.zeros(self._inputs.columns.shape)
        columns[used] = values[:-1]
        outcome = coefficients[used] @ values[:-1] + values[-1]
        return Within(columns, outcome, effects, self._inputs.places, weight, predictor)

    def deviance_at(self, coefficients: Array) -> float:
        """With these slopes, and the best effects for them."""
        constant = self._inputs.columns[:1]
        return self.counts.solve(constant, self._predictor_at(coefficients), FOR_DEVIANCE).deviance

    def _predictor_at(self, coefficients: Array) -> Array:
        """Moving along the within columns also moves the effects as they should, to first order."""
        change = coefficients - self.full.factored.start
        return _predictor(self.full) + change @ within_of(self.full).columns

    def near(self, fit: Fit, columns: Array) -> Solution:
        """From this fit, moving along these columns."""
        return self.counts.solve(columns, _predictor(fit), FOR_COEFFICIENTS)

    def keeping(self, fit: Fit, shares: Array, without: Sequence[int]) -> Refitted:
        """The fit with only this share of each row's weight, and without these working columns."""
        counts, scaled, start = self.counts.keeping(shares), fit.whitener, fit.factored.start
        predictor, columns = _predictor(fit), within_of(fit).columns
        if without:  # Start at the optimum of the quadratic approximation.
            near = Fit(fit.factored, basis_without(fit.basis, without))
            scaled, start = near.whitener, near.whitener @ near.whiten_change(fit.coefficients)
            predictor = predictor + (start - fit.factored.start) @ columns
        found = counts.solve(scaled.T @ columns, predictor, FOR_COEFFICIENTS)
        return replace(_refitted(found, scaled, start), pearson=counts.pearson(found.predictor))

    def on_rows(self, fit: Fit, rows: Indices) -> Refitted:
        """The fit on the rows at these positions alone."""
        columns = fit.whitener.T @ within_of(fit).columns[:, rows]
        found = self.counts.only(rows).solve(columns, _predictor(fit)[rows], SETTLED)
        return _refitted(found, fit.whitener, fit.factored.start)


def _predictor(fit: Fit) -> Array:
    predictor = within_of(fit).predictor
    assert predictor is not None
    return predictor


def _refitted(found: Solution, basis: Array, start: Array) -> Refitted:
    return Refitted(
        start + basis @ found.step, basis @ found.covariance_root, basis @ found.lost, basis, found.deviance
    )


# Poisson regression with absorbed effects, which is also the usual estimator for gravity models.


class AbsorbedPoisson(AbsorbedModel):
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
        self._fits = PoissonFits(absorbed, problem.design_qr.factored)
        self.full, self.null_deviance = self._fits.full, self._fits.null.deviance
        self.statistics = FitStatistics(deviance=self.full.deviance, null_deviance=self.null_deviance)

    def errors(self, fit: Fit) -> Errors:
        errors = super().errors(fit)
        return widened_for_overdispersion(errors, fit) if self.scale_known else errors

    def aic(self, deviance: float, rank: int) -> float:
        factored, likelihood = self.design_qr.factored, self.problem.outcome_sums.likelihood
        rank += factored.absorbed
        return self._family.aic(deviance, rank, likelihood, self.observations, factored.mass)

    def fit_within(self, basis: Array) -> Fit:
        return self._fits.fit_within(basis)

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        design_qr, found = self.design_qr_of(fit), []
        for columns in column_sets:
            refit, _ = self._fits.refit(basis_without(fit.basis, columns), FOR_DEVIANCE)
            found.append(as_sub_model(fit, design_qr, columns, refit))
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

    def univariate_fits(self, errors: Errors) -> UnivariateFits:
        """Each term is fitted with the effects. It has its own weights, and so its own pass."""
        found = np.full((4, self.design.width), np.nan)
        for term in self.design.terms:
            basis = self.design.raw_basis(term.columns)
            refit, predictor = self._fits.refit(basis)
            if np.isnan(refit.deviance):
                continue
            within = self._fits.linearised(refit.coefficients, predictor, np.flatnonzero(basis.any(axis=1)))
            working = replace(self.working, variables=WithinVariables.of(self.problem.variables, within))
            fit = UnivariateFit(Fit(self.design_qr.factored, basis), refit, errors.for_claims.scale)
            own = univariate_estimates(working, replace(self.design, terms=[term]), [fit])
            found = np.fmax(found, [own.estimate, own.error, own.low, own.high])
        return UnivariateFits(*found)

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

    def subset_influence(
        self, fit: Fit, contrast_sets: Sequence[Array], conditions: Sequence[Expression]
    ) -> list[SubsetInfluence]:
        """A large count all but sets its own level's effect, which hides what it tells of the slopes."""
        sums = self._each_lost(fit, [WithoutRows(each) for each in conditions])
        found = []
        for plain, contrasts, lost in zip(
            super().subset_influence(fit, contrast_sets, conditions), contrast_sets, sums, strict=True
        ):
            along = contrasts / lengths(contrasts)[:, None]
            found.append(
                SubsetInfluence(plain.rows, np.trace(along @ lost.information @ along.T), along @ lost.score)
            )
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
