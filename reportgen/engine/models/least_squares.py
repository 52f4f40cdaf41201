"""Least squares. Every sub-model follows from the one triangular factor, with no further pass."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from reportgen.engine.algebra.additions import Addition
from reportgen.engine.algebra.arrays import (
    CANCELLATION,
    FACTOR_ROUNDING,
    NO_INFORMATION,
    Array,
    lengths,
    total,
)
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Errors, Estimates, SubModel, Uncertainty
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.recipe import Rounding
from reportgen.engine.diagnostics.added_columns import TriedColumns, cross_products
from reportgen.engine.diagnostics.contributions import SquaredError
from reportgen.engine.diagnostics.deletion import Segments
from reportgen.engine.diagnostics.univariate import UnivariateFit, univariate_estimates
from reportgen.engine.model import FitStatistics, GroupFit, UnivariateFits
from reportgen.engine.models.base import ModelOptions
from reportgen.engine.models.scored import LinearisedModel
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula
from reportgen.record.base import LEAST_SQUARES


class LeastSquares(LinearisedModel):
    families: ClassVar[tuple[str, ...]] = ("gaussian",)
    scale = LEAST_SQUARES
    solver_slack = 1e-4
    takes_survey = True

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return options.family in cls.families and options.link in (None, "identity")

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        return replace(super().read_outcome(formula, rows, options), inspect=log_weights)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        super().__init__(problem, options, SquaredError())
        self.full = fit = problem.design_qr
        self.null_deviance = float(np.square(fit.factored.residual[self.design.first_slope :]).sum())
        residual_sd = None if self._is_perfect(fit) else np.sqrt(fit.squares / fit.residual_df)
        self.statistics = FitStatistics(sse=fit.squares, residual_sd=residual_sd)
        self._tried = TriedColumns(partial(cross_products, self.working))

    def fit_within(self, basis: Array) -> Fit:
        return Fit(self.full.factored, basis)

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        """With H the hypothesis and b the whitened coefficients, b moves by −HᵀHb, and SSE rises by |Hb|²."""
        hypotheses = [fit.hypothesis(columns) for columns in column_sets]
        lost = [hypothesis @ fit.effects for hypothesis in hypotheses]
        moves = np.array([part @ hypothesis for part, hypothesis in zip(lost, hypotheses, strict=True)])
        changes = -moves.reshape(len(lost), fit.rank) @ fit.whitener.T
        return [
            SubModel(columns, len(part), hypothesis, float(part @ part), change)
            for columns, hypothesis, part, change in zip(column_sets, hypotheses, lost, changes, strict=True)
        ]

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        """Every fit has the same weights, so columns that were tried on one need no pass for another."""
        return self._tried.additions(fit, column_sets)

    def deviances(self, coefficients: Array) -> Array:
        factored = self.full.factored
        fitted = (coefficients - factored.start) @ factored.columns.T
        return np.square(factored.residual - fitted).sum(axis=1)

    def aic(self, deviance: float, rank: int) -> float:
        if self._survey or deviance < CANCELLATION * self.null_deviance:
            return np.nan  # A survey has no likelihood, and one with no residual error has no bound.
        return normal_aic(deviance, rank, self.observations, self.problem.outcome_sums)

    def _is_perfect(self, fit: Fit) -> bool:
        """Whether the residuals are within the rounding error of the outcome and of the fitted values."""
        if fit.residual_df <= 0:
            return True
        factored, variables = fit.factored, self.problem.variables
        rounding = Rounding(self.design.extents, self.problem.rows.columns)
        stored = sum(rounding.of_atom(each) for each in (variables.outcome, variables.offset) if each)
        in_outcome = stored * np.sqrt(factored.mass) + FACTOR_ROUNDING * lengths(factored.residual)
        in_fitted = np.abs(fit.coefficients[1:]) @ factored.noise[1:]
        return bool(np.sqrt(fit.squares) <= in_outcome + in_fitted)

    def univariate_fits(self, errors: Errors) -> UnivariateFits:
        """From the fit's own factor, which a subclass may have made of other variables than the inputs."""
        fits = [Fit(self.full.factored, self.design.raw_basis(term.columns)) for term in self.design.terms]
        return univariate_estimates(self.working, self.design, self._fit_each_term(fits, errors))

    def _fit_each_term(self, design_qrs: Sequence[Fit], errors: Errors) -> list[UnivariateFit]:
        return [
            UnivariateFit(
                fit,
                Refitted(fit.coefficients, fit.whitener, lost=fit.basis[:, :0], basis=fit.basis),
                scale=np.divide(fit.squares, fit.residual_df),
            )
            for fit in design_qrs
        ]

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        """A group's own fit is the full one plus (ZᵀZ)⁻¹Zᵀe over its rows, and it estimates its own scale."""
        fit, fits = estimates.fit, []
        for level in sorted(level for level in sums if level >= 0):
            own = sums[level]
            floor = NO_INFORMATION * own.information.diagonal().max(initial=0.0)
            step = Refitted.solved(
                fit.whitener, own.information, np.zeros(len(fit.whitener)), own.score, floor
            )
            df = round(own.observations) - step.covariance_root.shape[1]
            squares = own.squares - own.score @ fit.whiten_change(step.coefficients)
            has_error = df > 0 and squares > CANCELLATION * own.squares
            refit = replace(step, coefficients=step.coefficients + fit.coefficients)
            uncertainty = Uncertainty(squares / df if has_error else np.nan, df)
            fits.append(GroupFit(level, round(own.observations), refit, uncertainty))
        return fits


def log_weights(outcome: Array, block: Block) -> float:
    """Σ log w, which the normal likelihood needs."""
    return 0.0 if block.weight is None else float(total(np.log(block.weight), block.count))


def normal_aic(squares: float, rank: int, observations: int, log_weight_sum: float) -> float:
    """n·(log(2π·SSE/n) + 1) − Σ log w + 2·(rank + 1), as R's AIC(), which counts the scale as a parameter."""
    minus_twice_likelihood = observations * (np.log(2 * np.pi * np.float64(squares) / observations) + 1)
    return minus_twice_likelihood - log_weight_sum + 2 * (rank + 1)
