"""A fit without some of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import Model
from reportgen.engine.refits import Refit
from reportgen.engine.rows.merging import Lowest
from reportgen.engine.sample import Whitened

DEVIANCE_TOLERANCE = 1e-6  # Looser than for coefficients: the deviance's error is the square of theirs.


@dataclass(frozen=True)
class SubModel:
    columns: Sequence[int]
    rank_lost: int
    hypothesis: Array  # What the fit determines of the lost directions, in its whitened coordinates.
    rise: float  # In the deviance. NaN if the refit did not converge.
    change: Array  # In the working coefficients.


def without(model: Model, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
    hypotheses = [fit.hypothesis(columns) for columns in column_sets]
    if model.family.linear:
        lost = [hypothesis @ fit.effects for hypothesis in hypotheses]
        moves = np.array([part @ hypothesis for part, hypothesis in zip(lost, hypotheses, strict=True)])
        changes = -moves.reshape(len(lost), fit.rank) @ fit.whitener.T
        return [
            SubModel(columns, len(part), hypothesis, float(part @ part), change)
            for columns, hypothesis, part, change in zip(column_sets, hypotheses, lost, changes, strict=True)
        ]
    geometry = model.geometry_like(fit)
    refits = model.refit(plan_without(model, fit, columns) for columns in column_sets)
    return [
        SubModel(
            columns,
            len(geometry.hypothesis(columns)),
            hypothesis,
            float(np.maximum(refit.deviance - fit.deviance, 0.0)),
            refit.coefficients - fit.coefficients,
        )
        for columns, hypothesis, refit in zip(column_sets, hypotheses, refits, strict=True)
    ]


def plan_without(model: Model, fit: Fit, columns: Sequence[int]) -> Refit:
    refit = model.plan(fit.basis[:, ~fit.basis[list(columns)].any(axis=0)])
    return replace(refit, tolerance=max(refit.tolerance, model.tolerance(DEVIANCE_TOLERANCE)))


def largest_moves(model: Model, changes: Array) -> Array:
    """The most that any row's linear predictor moves, for each line of changes in the coefficients."""
    if not len(changes):
        return np.zeros(0)
    return -model.observe(model.geometry, "Comparing fits", partial(_negated_moves, changes))[0].value


def _negated_moves(changes: Array, view: Whitened) -> Lowest:
    return Lowest(-np.abs(changes @ view.sample.columns).max(axis=1))
