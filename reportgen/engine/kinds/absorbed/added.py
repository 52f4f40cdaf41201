"""The extra columns that challenges try, with the effects taken out of them too."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.tolerances import SPANNED
from reportgen.engine.design.evaluation import values_of
from reportgen.engine.kinds.absorbed.within import Within, absorb_columns
from reportgen.engine.passes import serial
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Timeline
from reportgen.inputs.expressions import Expression

BATCH_CELLS = 32_000_000  # Of extra columns in memory at once, unless one set has more.

ColumnSet = tuple[Expression, ...]


class AddedColumns:
    """For one set of weights. What does not depend on the fit is worked out once."""

    def __init__(self, rows: Rows, within: Within) -> None:
        self._rows, self.within = rows, within
        # Against the working columns and the outcome, in place of the whitened columns and the residual.
        self._products: dict[ColumnSet, AdditionSums] = {}
        self._times: dict[Timeline, Array] = {}

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        """What each set would add to a fit on these weights."""
        wanted = [tuple(each) for each in column_sets]
        batch: list[ColumnSet] = []
        for each in dict.fromkeys(each for each in wanted if each not in self._products):
            batch.append(each)
            if sum(map(len, batch)) * self._rows.layout.count >= BATCH_CELLS:
                self._multiply(batch)
                batch = []
        if batch:
            self._multiply(batch)
        return [
            Addition(AdditionSums(fit.whitener.T @ cross, gram, score - fit.coefficients @ cross))
            for cross, gram, score in (self._products[each] for each in wanted)
        ]

    def _multiply(self, batch: Sequence[ColumnSet]) -> None:
        """The within variables are orthogonal to the effects, so only BᵀB needs them taken out of B."""
        effects, columns = self.within.effects, [column for each in batch for column in each]
        probe = partial(_products, self.within, columns)
        cross, products, score, pieces = self._rows.sweep(probe, "Trying other shapes", len(columns) + 1)
        sums, squares = np.zeros((effects.dummies.levels, len(columns))), products.diagonal()
        for levels, piece in pieces:
            sums[levels] += piece
        gram = products - effects.solve(sums.T, squares) @ sums
        varies = gram.diagonal() > SPANNED * squares
        found = AdditionSums(cross * varies, gram * np.outer(varies, varies), score * varies)
        start = 0
        for each in batch:
            self._products[each] = found.only(range(start, start + len(each)))
            start += len(each)

    def values(self, columns: Sequence[Expression]) -> Array:
        """Columns × rows, as they are."""
        return self._rows.gathered(partial(values_of, columns), len(columns))

    def time_values(self, timeline: Timeline) -> serial.TimeValues:
        """Period effects leave nothing of a trend or a season, and those columns are then zero."""
        if timeline not in self._times:
            self._times[timeline] = self._rows.gathered(partial(serial.time_values, timeline))
            absorb_columns(self.within.effects, self._times[timeline])
        return self._look_up

    def _look_up(self, timeline: Timeline, block: Block) -> Array:
        return self._times[timeline][:, self.within.places.of(block)]


def _products(
    within: Within, columns: Sequence[Expression], block: Block
) -> tuple[Array, Array, Array, list[tuple[Indices, Array]]]:
    """XᵀWB, BᵀWB, BᵀWy, and the block's part of DᵀWB."""
    at, weights = within.places.of(block), within.effects.weights
    values = values_of(columns, block)
    times_weight = values if weights is None else values * weights[at]
    return (
        within.columns[:, at] @ times_weight.T,
        values @ times_weight.T,
        times_weight @ within.outcome[at],
        [within.effects.dummies.sums_over(at, times_weight)],
    )
