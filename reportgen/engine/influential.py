"""Exact GLM refits without the rows whose one-step estimates are too large to trust."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import Model
from reportgen.engine.one_row import JointQuestion, Rescaling, RowEffects, extremes, first_row
from reportgen.engine.refits import Refit, Subset
from reportgen.engine.rows.merging import Lowest
from reportgen.engine.sample import Whitened
from reportgen.engine.submodels import SubModel, plan_without

MATTERS = 0.1  # Standard errors that some quantity moves by. One step is then good to 0.02.
MOST_ROWS = 50
MOST_FOR_TESTS = 3


@dataclass(frozen=True)
class _Candidates:
    """The rows of largest Cook's distance, largest first."""

    distance: Array
    numbers: Indices
    residual: Array
    inflation: Array
    columns: Array

    def merge(self, later: Self) -> "_Candidates":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return _top(*(np.concatenate(pair, axis=-1) for pair in pairs))


def _top(distance: Array, *others: np.ndarray) -> _Candidates:
    large = np.flatnonzero(distance > MATTERS)
    chosen = large[np.argsort(-distance[large], kind="stable")[:MOST_ROWS]]
    return _Candidates(distance[chosen], *(values[..., chosen] for values in others))


def _candidates(scale: float, view: Whitened) -> _Candidates:
    distance = np.sqrt(view.leverage / scale) * np.abs(view.residual) * view.inflation
    return _top(distance, view.block.numbers, view.residual, view.inflation, view.columns)


def _pearson(coefficients: Array, left_out: Indices, view: Whitened) -> Array:
    residuals = view.sample.residuals(coefficients, view.block.weight)[1]
    counts = (1.0 if view.count is None else view.count) - (view.block.numbers == left_out[:, None])
    return (np.square(residuals) * counts).sum(axis=1)


class InfluentialRows:
    def __init__(self, model: Model, fit: Fit, scale: float, rescaling: Rescaling) -> None:
        self._model, self._fit = model, fit
        (self._rows,) = model.observe(fit, "Finding influential rows", partial(_candidates, scale))
        self.numbers: Indices = self._rows.numbers
        self._refits = list(model.refit(map(self._plan, range(len(self.numbers)))))
        self._variance, self._wider = self._variances(rescaling), rescaling.wider

    def _variances(self, rescaling: Rescaling) -> Array:
        """Each refit's Pearson scale, as a share of the full fit's."""
        if np.isinf(rescaling.df) or not self._refits:
            return np.ones(len(self._refits))
        coefficients = np.array([refit.coefficients for refit in self._refits])
        (squares,) = self._model.observe(
            self._fit, "Refitting", partial(_pearson, coefficients, self.numbers)
        )
        return squares / rescaling.squares * rescaling.df / max(rescaling.df - 1, 1)

    def _plan(self, k: int) -> Refit:
        row, rows, fit = self._rows.columns[:, k], self._rows, self._fit
        return replace(
            self._model.plan_near(fit, Subset("without_row", rows.numbers[k])),
            guess=fit.coefficients - fit.whitener @ row * rows.residual[k] * rows.inflation[k],
            information=np.eye(fit.rank) - np.outer(row, row),
        )

    def effects(self, units: Array, half_widths: Array) -> RowEffects | None:
        """`units` are quantities on the working coefficients, scaled to a whitened length of 1."""
        if not self._refits:
            return None
        full = units @ self._fit.coefficients
        shift = np.column_stack([refit.estimates(units) - full for refit in self._refits])
        half = np.column_stack([refit.errors(units) for refit in self._refits]) * half_widths[:, None]
        half *= np.sqrt(self._variance) * self._wider
        undetermined = first_row(np.isnan(shift), self.numbers)
        return extremes(np.nan_to_num(shift), np.nan_to_num(half), self.numbers, undetermined)

    def retest(self, tests: Sequence[tuple[SubModel, JointQuestion]], approximate: Lowest) -> Lowest:
        """Likelihood ratios without each test's weakest row, and without the few most influential."""
        model, fit = self._model, self._fit
        deviance = {row: refit.deviance for row, refit in zip(self.numbers, self._refits, strict=True)}
        variance = dict(zip(self.numbers, self._variance, strict=True))
        weakest = approximate.details[0].astype(np.intp)
        trials = [
            (j, row)
            for j in range(len(tests))
            for row in dict.fromkeys([weakest[j], *self.numbers[:MOST_FOR_TESTS]])
            if row in deviance and tests[j][0].rank_lost == len(tests[j][1].hypothesis)
        ]
        plans = (
            replace(plan_without(model, fit, tests[j][0].columns), subset=Subset("without_row", row))
            for j, row in trials
        )
        negated = approximate.value.copy()
        negated[[j for j, row in trials if row == weakest[j]]] = 0.0
        for (j, row), refit in zip(trials, model.refit(plans), strict=True):
            sub_model, question = tests[j]
            statistic = question.statistic * (refit.deviance - deviance[row]) / sub_model.rise / variance[row]
            p_value = np.nan_to_num(
                f_tail(statistic, sub_model.rank_lost, question.df - question.df_falls), nan=1.0
            )
            if -p_value <= negated[j]:
                negated[j], weakest[j] = -p_value, row
        return Lowest(negated, (weakest.astype(float),))
