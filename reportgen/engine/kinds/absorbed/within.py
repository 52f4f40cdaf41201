"""A fit's variables with the effects taken out, held in memory, and how the passes come to see them.

The effects include the constant. So working column 0 is zero in every row, and the triangular factor is
given a line for it that touches no other column. All that is built on a fit then works unchanged.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.triangle import Triangle
from reportgen.engine.kinds.absorbed.effects import Effects
from reportgen.engine.kinds.groups import RowPlaces
from reportgen.engine.passes.working import (
    Loss,
    ModelBlock,
    SquaredError,
    Variables,
    Whitening,
    WorkingResiduals,
    WorkingRows,
)
from reportgen.engine.rows.sweep import Block, Rows

ABSORBING_ROUNDING = 1e-9  # Of a variable's length: what taking out the effects may leave of nothing.
LEVERAGE_SLACK = 1e-9  # The rounding error of the effects' leverage.


@dataclass(frozen=True)
class Within:
    """A weighted least-squares problem within the effects. For Poisson, it is that of a Newton step."""

    columns: Array  # Working columns × rows.
    outcome: Array
    effects: Effects  # Under the prior weights, times the counts, times any working weights.
    places: RowPlaces
    working_weight: Array | None = None
    predictor: Array | None = None  # Poisson's, with the effects and the offset, where the step begins.

    @cached_property
    def leverage(self) -> Array:
        return self.effects.leverage()

    def residuals(self, coefficients: Array, rows: Indices | slice = slice(None)) -> Array:
        """Not weighted."""
        return self.outcome[rows] - coefficients @ self.columns[:, rows]


def absorb_columns(effects: Effects, values: Array, rounding: float | Array = ABSORBING_ROUNDING) -> None:
    """Takes the effects out of each line, in place. One of which only rounding error is left becomes zero."""
    before = effects.absorb(values)
    left = effects.squares(values) / before
    is_nothing = ~(left > np.square(rounding))
    values[is_nothing] = 0.0


@dataclass(frozen=True)
class _WeightedBlock(ModelBlock):
    working_weight: Array | None = None

    def residuals(self, loss: Loss, coefficients: Array, prior: Array | None) -> WorkingResiduals:
        if self.working_weight is not None:
            prior = self.working_weight if prior is None else prior * self.working_weight
        return super().residuals(loss, coefficients, prior)


@dataclass(frozen=True)
class WithinVariables(Variables):
    """Looks up the within variables of a block, in place of computing the formula's."""

    within: Within

    def on(self, block: Block, spare_lines: int = 0) -> ModelBlock:
        within = self.within
        at = within.places.of(block)
        weight = None if within.working_weight is None else within.working_weight[at]
        return _WeightedBlock(within.columns[:, at], within.outcome[at], None, within.leverage[at], weight)

    @staticmethod
    def of(variables: Variables, within: Within) -> "WithinVariables":
        return WithinVariables(variables.recipe, variables.outcome, variables.offset, within)


@dataclass(frozen=True)
class WithinFactored(Factored):
    """It keeps its rows, because each Poisson fit has its own weights, and so its own within columns."""

    within: Within = field(kw_only=True, repr=False)


def within_of(fit: Fit) -> Within:
    """The rows as this fit sees them."""
    assert isinstance(fit.factored, WithinFactored)
    return fit.factored.within


class WithinRows(WorkingRows):
    """Shows each fit its own within variables."""

    def whitening(self, fit: Fit) -> Whitening:
        return replace(
            super().whitening(fit),
            variables=WithinVariables.of(self.variables, within_of(fit)),
            loss=SquaredError(),
            leverage_slack=max(fit.leverage_slack, LEVERAGE_SLACK),
        )


def factor_within(rows: Rows, within: Within, pooled: Factored, start: Array) -> WithinFactored:
    """The triangular factor at the coefficients `start`. `pooled` is that of the columns as they were."""
    width = len(within.columns)
    root = np.zeros((width + 1, width + 1))
    root[0, 0] = np.sqrt(within.effects.main_totals.sum())
    root[1:, 1:] = rows.sweep(partial(_factor_block, within, start), "Fitting", width).square()
    return WithinFactored(
        columns=root[:, :-1],
        residual=root[:, -1],
        start=start,
        rounding=pooled.rounding + ABSORBING_ROUNDING * pooled.spreads(np.eye(width)),
        observations=pooled.observations,
        absorbed=within.effects.dummies.parameters - 1,
        within=within,
    )


def _factor_block(within: Within, start: Array, block: Block) -> Triangle:
    at, weights = within.places.of(block), within.effects.weights
    stacked = np.vstack([within.columns[1:, at], within.residuals(start, at)])
    if weights is not None:
        stacked *= np.sqrt(weights[at])
    return Triangle.of(stacked)
