"""The Poisson fit with absorbed effects, and its refits, each of which starts close to its optimum."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.kinds.absorbed.base import Absorbed
from reportgen.engine.kinds.absorbed.effects import effects_for
from reportgen.engine.kinds.absorbed.newton import Counts, Solution
from reportgen.engine.kinds.absorbed.within import Within, absorb_columns, factor_within, within_of
from reportgen.engine.kinds.refitting import basis_without
from reportgen.engine.model import NoConvergence

# A search stops when another step would lower the deviance by less than this share of one row's. It still
# takes that step, which squares the error.
SETTLED = 1e-12
FOR_COEFFICIENTS = 1e-7
FOR_DEVIANCE = 1e-4
CERTAIN = 1e-9  # Of a row's usual deviance: a zero whose mean is below this is predicted with certainty.


class PoissonFits:
    """Making one fits the effects alone, and then the model with all its columns."""

    def __init__(self, absorbed: Absorbed, pooled: Factored) -> None:
        self._problem, self._pooled = absorbed.problem, pooled
        self._geometry = absorbed.problem.geometry
        self._inputs = inputs = within_of(self._geometry)
        weights = inputs.effects.weights
        mass = np.ones(len(absorbed.outcome)) if weights is None else weights
        self.counts = Counts(absorbed.outcome, mass, inputs.effects.dummies)
        self.null = self.counts.solve(inputs.columns[:1], absorbed.offset - absorbed.offset.mean(), SETTLED)
        self._unseparated: Fit | None = None  # The full fit, if refits can start from it.
        self.full = self.fit_within(self._problem.design.basis())
        if self.full.rank == self._geometry.rank:
            self._unseparated = self.full

    def refit(self, basis: Array, tolerance: float = FOR_COEFFICIENTS) -> tuple[Refitted, Array]:
        """The fit on these combinations of the working columns, and its linear predictor."""
        start = np.zeros(len(basis))
        if full := self._unseparated:  # Start at the optimum of its quadratic approximation.
            near = Fit(full.factored, basis)
            scaled, start = near.whitener, near.whitener @ near.whiten_change(full.coefficients)
            columns, predictor = within_of(full).columns, self._predictor_at(start)
        else:
            mean = self.counts.total / self._geometry.factored.mass
            scaled = Fit(self._geometry.factored, basis).whitener / np.sqrt(mean)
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
