"""The base of kinds that hold their rows in memory, and whose intercept is profiled out: Cox and ordinal.

Such a kind gives a `Likelihood`, and inherits the fit, its errors, its sub-models and every challenge.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import SubModel
from reportgen.engine.algebra.profile import profile_ends
from reportgen.engine.algebra.uncertainty import Errors, Uncertainty
from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.convention import Convention
from reportgen.engine.kinds.groups import level_codes
from reportgen.engine.kinds.profiled.challenged import ScoredKind
from reportgen.engine.kinds.profiled.held import hold
from reportgen.engine.kinds.profiled.leaving_out import rise_without, row_shifts
from reportgen.engine.kinds.profiled.likelihood import Likelihood
from reportgen.engine.kinds.profiled.newton import FOR_COEFFICIENTS, FOR_DEVIANCE, maximise
from reportgen.engine.kinds.profiled.refits import Anchor, fit_alone, fit_from, least_deviance
from reportgen.engine.kinds.refitting import basis_without
from reportgen.engine.model import FittedModel, NoConvergence, Unavailable
from reportgen.engine.passes.cells import cells_where
from reportgen.engine.passes.group_sums import sums_by
from reportgen.engine.passes.sandwich import LEVERAGE_POWERS, fewest_clusters, without_negative_variances
from reportgen.engine.problem import Problem
from reportgen.engine.results import Cell, Drift, Solos
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError

MOST_ROWS, MOST_CELLS = 5_000_000, 40_000_000  # About ten arrays of rows × columns are in memory at once.
CERTAIN = 1e-6  # A row with less than this share of its curvature left is predicted with certainty.


class ProfiledKind(ScoredKind):
    """A subclass reads the outcome, and passes its likelihood to this constructor."""

    compared_by_aic = True
    solver_slack = 1e-2
    name: ClassVar[str]  # With its article, as in "a Cox model".
    counts_clusters: ClassVar[bool]  # Whether clustered variances are raised by G/(G − 1).
    why_no_convergence: ClassVar[str]
    drift_finding: str
    drift_mend: str

    @classmethod
    def check_size(cls, rows: Rows, columns: int) -> None:
        """Refuses more rows than can be held."""
        most = min(MOST_ROWS, MOST_CELLS // max(columns, 1))
        if rows.layout.count > most:
            raise ReportgenError(
                f"There are {rows.layout.count:,} rows, and {cls.name} of this width can have at most"
                f" {most:,}, because its rows are held in memory. Audit a random sample of them."
            )

    @classmethod
    def check_errors(cls, options: ModelOptions) -> None:
        """Refuses a covariance that these kinds lack."""
        if options.covariance.kind == "HAC":
            raise ReportgenError(
                f"HAC errors cannot be computed for {cls.name}. Use --cov HC0 for robust errors, or"
                " cluster:COLUMN with a column of periods."
            )

    def __init__(
        self,
        problem: Problem,
        options: ModelOptions,
        likelihood: Likelihood,
        numbers: Indices,
        strata: Indices | None = None,
    ) -> None:
        super().__init__(problem, options)
        self.check_size(problem.rows, self.design.width - 1)
        self.numbers, self._scores = numbers, {}
        self.held, self.null = hold(problem, likelihood, strata)
        self.geometry, self.null_deviance = self.held.geometry, self.null.deviance

        sample, basis = self.held.sample, self.design.basis()
        subspace, zero = self.held.subspace(basis), np.zeros(len(sample.columns))
        optimum = maximise(sample, subspace.held, zero, FOR_COEFFICIENTS, near=self.null)
        if optimum is None:
            raise self._no_convergence()
        self.point = optimum.point
        self.full = fit_from(self.held, subspace, optimum, basis)
        if self.separated:  # The optimum then says nothing about where the others lie.
            self._anchor = Anchor.at(sample, zero, self.null)
            certain = round(likelihood.count[self._certain_rows()].sum())
            self.full = Fit(replace(self.full.factored, saturated=max(certain, 1)), basis)
        else:
            self._anchor = Anchor.at(sample, optimum.coefficients, optimum.point)
        self._points = WeakKeyDictionary({self.full: optimum.point})

    def _no_convergence(self) -> NoConvergence:
        return NoConvergence(
            f"The fit of {self.name} does not converge, so no claim can be judged. {self.why_no_convergence}"
        )

    def _certain_rows(self) -> Mask:
        return self.point.curvature < CERTAIN * self.null.curvature

    def separated_cells(self) -> list[Cell]:
        if not self.separated:
            return []
        # A row that never carried information, such as one censored before any event, goes with the others.
        uninformative = self._certain_rows() | (self.null.curvature == 0)
        return cells_where(self.problem.rows, self.design, partial(_flagged, uninformative))

    def errors(self, fit: Fit) -> Errors:
        own = self._convention.applied(self._uncertainty(fit), full=fit is self.full)
        return Errors(own, own, self.options.covariance.kind != "classical", scale_estimated=False)

    @cached_property
    def _convention(self) -> Convention:
        own = self.options.own_errors
        if own is None:
            return Convention()
        return Convention.of(own, self.design, self.full, self._uncertainty(self.full))

    def _uncertainty(self, fit: Fit) -> Uncertainty:
        """Intervals use z, whatever the covariance."""
        covariance = self.options.covariance
        if covariance.kind == "classical":
            return Uncertainty(1.0, np.inf)
        if covariance.kind == "cluster":
            return Uncertainty(1.0, np.inf, self._clustered(fit))
        meat = self.scores_of(fit).meat(LEVERAGE_POWERS[covariance.kind])
        if covariance.kind == "HC1":
            meat *= self.observations / max(fit.residual_df, 1)
        return Uncertainty(1.0, np.inf, meat)

    def _clustered(self, fit: Fit) -> Array:
        """With two columns of clusters, it is the sum of their meats less that of their combinations."""
        rows, names = self.problem.rows, self.options.covariance.columns
        clusters = fewest_clusters(rows, self.options.covariance)

        def meat(way: Sequence[str]) -> Array:
            sums = sums_by(level_codes(rows, way), self.scores_of(fit).scores)
            return sums @ sums.T * (clusters / (clusters - 1) if self.counts_clusters else 1.0)

        if len(names) == 1:
            return meat(names)
        white = self.design.quantities[1:] @ fit.whitener
        both = meat(names[:1]) + meat(names[1:]) - meat(names)
        return without_negative_variances(both, white)

    def fit_within(self, basis: Array) -> Fit:
        subspace = self.held.subspace(basis)
        optimum = self._anchor.search(self.held.sample, subspace.held, FOR_COEFFICIENTS)
        if optimum is None:
            raise self._no_convergence()
        fit = fit_from(self.held, subspace, optimum, basis)
        self._points[fit] = optimum.point
        return fit

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        geometry = self.geometry_of(fit)
        return [self._without(fit, columns, len(geometry.hypothesis(columns))) for columns in column_sets]

    def _without(self, fit: Fit, columns: Sequence[int], rank_lost: int) -> SubModel:
        subspace = self.held.subspace(basis_without(fit.basis, columns))
        optimum = self._anchor.search(self.held.sample, subspace.held, FOR_DEVIANCE)
        if optimum is None:
            return replace(SubModel.not_refitted(fit, columns), rank_lost=rank_lost)
        coefficients = subspace.working @ (optimum.coefficients @ subspace.held + optimum.last_step)
        rise = max(optimum.deviance - fit.deviance, 0.0)
        return SubModel(columns, rank_lost, fit.hypothesis(columns), rise, coefficients - fit.coefficients)

    def deviances(self, coefficients: Array) -> Array:
        return np.array([self.held.sample.at(self.held.to_held @ line).deviance for line in coefficients])

    def solos(self, errors: Errors) -> Solos:
        design = self.design
        estimate, error, low, high = np.full((4, design.width), np.nan)
        for term in design.terms:
            columns = list(term.columns)
            found = fit_alone(self.held, design.raw_basis(columns), self.null)
            if found is None:
                continue
            fit, quantities = found.fit, design.to_raw[columns]
            estimate[columns] = fit.estimates(quantities)
            if np.isfinite(estimate[columns]).all():
                sizes = lengths(quantities @ fit.whitener)
                units = quantities / sizes[:, None]
                shift, _ = row_shifts(found, units @ fit.whitener, units)
                error[columns] = sizes * np.sqrt(errors.for_claims.scale)
                low[columns] = estimate[columns] + sizes * shift.min(axis=1)
                high[columns] = estimate[columns] + sizes * shift.max(axis=1)
        return Solos(estimate, error, low, high)

    def drift(self, fit: Fit) -> Drift | None:
        rows = self.scores_of(fit)
        if not (rows.at_optimum and self.held.sample.likelihood.halves()):
            return None
        cross, gram, score = rows.drift
        return Drift(score, gram - cross.T @ cross, self.drift_finding, self.drift_mend)

    def around_null(self, columns: Sequence[int]) -> FittedModel:
        if self.full.deviance < CERTAIN * self.null_deviance:
            raise Unavailable  # An outcome that is predicted in every row has more likely leaked.
        null = self.fit_within(basis_without(self.full.basis, columns))
        model = copy(self)
        model.full, model._convention = Fit(null.factored, self.full.basis), Convention()
        model._scores, self._points[model.full] = {}, self._points[null]
        return model

    def likelihood_ratio(self, columns: Sequence[int], without_row: int) -> float:
        return rise_without(self.scores_of(self.full), columns, int(np.argmax(self.numbers == without_row)))

    def profile_interval(self, column: int, confidence: float) -> tuple[float, float]:
        full, quantity = self.full, self.design.to_raw[column]
        others = self.held.subspace(basis_without(full.basis, [column])).held
        null = self.fit_within(basis_without(full.basis, [column])).coefficients
        estimate = float(quantity @ full.coefficients)

        def rise(value: float) -> float:
            start = self.held.to_held @ (null + (full.coefficients - null) * value / estimate)
            return least_deviance(self.held.sample, others, start) - full.deviance

        return profile_ends(rise, estimate, bool(full.determines(quantity[None])[0]), confidence)


def _flagged(flags: Mask, block: Block) -> Mask:
    return flags[block.positions]
