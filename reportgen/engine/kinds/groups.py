"""Which group each row is in, and where it is kept, for the kinds that hold their rows in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reportgen.engine.algebra.arrays import Indices
from reportgen.engine.design.evaluation import group_codes
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping


def level_codes(rows: Rows, columns: Sequence[str]) -> Indices:
    """For each row, the number of its combination of these columns' levels. No number is left unused.

    A single column keeps its own codes, which are −1 where it has a gap.
    """
    codes = rows.gathered(lambda block: block.joint_codes(columns)).astype(np.intp, copy=False)
    return codes if len(columns) == 1 else renumbered(codes)


def segment_codes(rows: Rows, column: str | None) -> Indices:
    """Each row's level of this column or, with None, its tenth."""
    return rows.gathered(lambda block: block.tenths) if column is None else level_codes(rows, [column])


def grouping_codes(rows: Rows, grouping: Grouping) -> Indices:
    """Each row's group."""
    return rows.gathered(partial(group_codes, grouping))


def renumbered(codes: Indices) -> Indices:
    """The same groups, numbered from 0 with no gaps."""
    return np.unique(codes, return_inverse=True)[1]


@dataclass(frozen=True)
class RowPlaces:
    """Where each row is in arrays that follow the audited order."""

    numbers: Indices

    @cached_property
    def _place_of(self) -> Indices:
        places = np.zeros(self.numbers.max() + 1, dtype=np.intp)
        places[self.numbers] = np.arange(len(self.numbers))
        return places

    def of(self, block: Block) -> slice | Indices:
        """The block may come from a copy of the rows in another order."""
        stretch = slice(block.first_position, block.first_position + len(block))
        if np.array_equal(self.numbers[stretch], block.numbers):
            return stretch
        return self._place_of[block.numbers]
