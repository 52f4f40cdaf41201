"""The extra columns that challenges try, with the effects taken out of them too."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, batches, stretches
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.moments import all_values
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.kinds.absorbed.within import Within, absorb_columns, within_of
from reportgen.engine.passes import serial
from reportgen.engine.passes.additions import (
    ColumnSet,
    CrossProducts,
    StackedProducts,
    TriedColumns,
    flattened,
    without_spanned,
)
from reportgen.engine.passes.group_sums import GroupSums
from reportgen.engine.passes.working import WhitenedBlock, WorkingRows
from reportgen.engine.rows.sweep import Block
from reportgen.engine.structure import Timeline
from reportgen.inputs.expressions import Expression

BATCH_CELLS = 32_000_000  # Of extra columns in one pass. In unsorted rows, their sums by level are as large.


class AddedColumns:
    """For one set of weights. What does not depend on the fit is worked out once."""

    def __init__(self, working: WorkingRows, within: Within) -> None:
        self._rows, self.within = working.rows, within
        self.tried = TriedColumns(partial(_products_within, working))
        self._times: dict[Timeline, Array] = {}

    def values(self, columns: Sequence[Expression]) -> Array:
        """Columns × rows, as they are."""
        return all_values(columns, self._rows)

    def time_values(self, timeline: Timeline) -> serial.TimeValues:
        """Period effects leave nothing of a trend or a season, and those columns are then zero."""
        if timeline not in self._times:
            self._times[timeline] = self._rows.gathered(partial(serial.time_values, timeline))
            absorb_columns(self.within.effects, self._times[timeline])
        return self._look_up

    def _look_up(self, timeline: Timeline, block: Block) -> Array:
        return self._times[timeline][:, self.within.places.of(block)]


def _products_within(working: WorkingRows, fit: Fit, column_sets: Sequence[ColumnSet]) -> list[CrossProducts]:
    """The within variables are orthogonal to the effects, so only BᵀWB needs them taken out of B.

    With s = DᵀWB, the sums of the columns by level, it loses sᵀ(DᵀWD)⁻s.
    """
    within, found = within_of(fit), []
    for batch in batches(column_sets, BATCH_CELLS // working.rows.layout.count):
        columns, sizes = flattened(batch)
        probe = partial(_block_sums, within, Vectorised(columns), sizes)
        ((stacked, by_factor),) = working.sweep(fit, "Trying other shapes", probe)
        plain: list[CrossProducts] = stacked.by_set(sizes, fit)
        sums = [each.table() for each in by_factor]
        explained = within.effects.explained(sums, np.concatenate([each.gram.diagonal() for each in plain]))
        for each, own in zip(plain, stretches(sizes), strict=True):
            left = AdditionSums(each.cross, each.gram - explained[own, own], each.score)
            found.append(CrossProducts(*without_spanned(left, each.gram), each.coefficients))
    return found


def _block_sums(
    within: Within, columns: Vectorised, sizes: Sequence[int], view: WhitenedBlock
) -> tuple[StackedProducts, tuple[GroupSums, ...]]:
    """The plain cross-products, and the block's part of DᵀWB."""
    at, weights = within.places.of(view.block), within.effects.weights
    values = columns(view.block)
    times_weight = values if weights is None else values * weights[at]
    by_factor = tuple(GroupSums.of(codes[at], times_weight) for codes in within.effects.dummies.factors)
    return StackedProducts.of(values, sizes, view), by_factor
