"""Exact GLM refits without the rows whose one-step estimates are too large to trust."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.kinds.glm.refits import WIDE, RefitPlan
from reportgen.engine.kinds.glm.solver import Solver
from reportgen.engine.kinds.linearised import ExactRows
from reportgen.engine.kinds.refitting import ROW_MATTERS
from reportgen.engine.passes.one_row import Rescaling, RowEffects, UnitQuantities, refitted_effects
from reportgen.engine.passes.subsets import WithoutRow
from reportgen.engine.passes.working import Loss, WhitenedBlock, WorkingRows
from reportgen.engine.rows.merging import Highest, merge

MOST_ROWS = 50
MOST_FOR_TESTS = 3


@dataclass(frozen=True)
class _Candidates:
    """Some rows, each with the most standard errors by which leaving it out moves any quantity."""

    distance: Array
    numbers: Indices
    pull: Array  # e / (1 − h)
    columns: Array  # Whitened: rank × rows.

    def most_influential(self) -> "_Candidates":
        large = np.flatnonzero(self.distance > ROW_MATTERS)
        chosen = large[np.argsort(-self.distance[large], kind="stable")[:MOST_ROWS]]
        return _Candidates(
            self.distance[chosen], self.numbers[chosen], self.pull[chosen], self.columns[:, chosen]
        )

    def merge(self, later: Self) -> "_Candidates":
        both = _Candidates(
            np.concatenate([self.distance, later.distance]),
            np.concatenate([self.numbers, later.numbers]),
            np.concatenate([self.pull, later.pull]),
            np.hstack([self.columns, later.columns]),
        )
        return both.most_influential()


def _candidates(scale: float, view: WhitenedBlock) -> _Candidates:
    """The distance is √(h/scale)·|e|/(1 − h): the root of Cook's, before dividing by the rank."""
    pull = view.residual * view.inflation
    distance = np.sqrt(view.leverage / scale) * np.abs(pull)
    return _Candidates(distance, view.block.numbers, pull, view.columns).most_influential()


def _pearson_sums(loss: Loss, coefficients: Array, left_out: Indices, view: WhitenedBlock) -> Array:
    residuals = view.model.residuals(loss, coefficients, view.block.weight).residual
    counts = (1.0 if view.count is None else view.count) - (view.block.numbers == left_out[:, None])
    return (np.square(residuals) * counts).sum(axis=1)


class InfluentialRows(ExactRows):
    """Making one finds the rows, and refits without each."""

    def __init__(
        self, working: WorkingRows, solver: Solver, estimates: Estimates, rescaling: Rescaling
    ) -> None:
        self._solver, self._fit, self._rescaling = solver, estimates.fit, rescaling
        probe = partial(_candidates, estimates.errors.for_claims.scale)
        (rows,) = working.sweep(self._fit, "Finding influential rows", probe)
        self.numbers = rows.numbers
        self._refits = list(solver.refitter.run(self._plan(rows, k) for k in range(len(self.numbers))))
        self._variances = self._variance_ratios(working)

    def _plan(self, rows: _Candidates, k: int) -> RefitPlan:
        row, fit = rows.columns[:, k], self._fit
        plan = self._solver.plan_near(fit, WithoutRow(rows.numbers[k]))
        plan = replace(plan, guess=fit.coefficients - fit.whitener @ row * rows.pull[k])
        if fit.rank >= WIDE:
            return replace(plan, removed=row[None])
        return replace(plan, information=np.eye(fit.rank) - np.outer(row, row))

    def _variance_ratios(self, working: WorkingRows) -> Array:
        """Each refit's Pearson scale, as a share of the full fit's."""
        df = self._rescaling.df
        if np.isinf(df) or not self._refits:
            return np.ones(len(self._refits))
        coefficients = np.array([refit.coefficients for refit in self._refits])
        probe = partial(_pearson_sums, working.loss, coefficients, self.numbers)
        (squares,) = working.sweep(self._fit, "Refitting", probe)
        return squares / self._rescaling.squares * df / max(df - 1, 1)

    def corrected(
        self, quantities: UnitQuantities, effects: RowEffects, tests: Sequence[JointTest], weakest: Highest
    ) -> tuple[RowEffects, Highest]:
        if not self._refits:
            return effects, weakest
        widths = np.sqrt(self._variances) * self._rescaling.wider
        exact = refitted_effects(quantities, self._fit, self._refits, widths, self.numbers)
        return merge(effects, exact), self._retested(tests, weakest)

    def _retested(self, tests: Sequence[JointTest], approximate: Highest) -> Highest:
        """Likelihood ratios without each test's weakest row, and without the few most influential."""
        place_of = {row: k for k, row in enumerate(self.numbers)}
        p_values, rows = approximate.value.copy(), approximate.row.astype(np.intp)
        trials = []
        for index, test in enumerate(tests):
            if np.isnan(test.statistic) or test.sub_model.separated:
                continue
            candidates = dict.fromkeys([rows[index], *self.numbers[:MOST_FOR_TESTS]])
            trials += [(index, row) for row in candidates if row in place_of]
            if rows[index] in place_of:  # Its one-step p-value is about to be replaced.
                p_values[index] = 0.0
        plans = (
            replace(
                self._solver.plan_without(self._fit, tests[index].sub_model.columns), subset=WithoutRow(row)
            )
            for index, row in trials
        )
        for (index, row), restricted in zip(trials, self._solver.refitter.run(plans), strict=True):
            test, k = tests[index], place_of[row]
            rise = restricted.deviance - self._refits[k].deviance
            statistic = test.statistic * rise / test.sub_model.rise / self._variances[k]
            df = test.df - 1 if test.df_is_residual else test.df
            p_value = np.nan_to_num(f_tail(statistic, test.sub_model.rank_lost, df), nan=1.0)
            if p_value >= p_values[index]:
                p_values[index], rows[index] = p_value, row
        return Highest(p_values, rows.astype(float), approximate.companion)
