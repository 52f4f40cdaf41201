"""Newton's method for a Poisson regression with absorbed effects.

Each step is weighted least squares of (y − μ)/μ on the columns and the dummies, with weights μ. The
effects are eliminated from its normal equations, so only the columns' information is ever inverted.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.newton import SEPARATED, NewtonSearch
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.kinds.absorbed.dummies import Dummies
from reportgen.engine.kinds.absorbed.effects import effects_for, reciprocal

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
