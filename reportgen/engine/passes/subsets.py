"""Ways to leave some rows out of a refit. Each gives the share of every row's count that stays in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.design.evaluation import evaluate, group_codes
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.passes.contributions import Contributions
from reportgen.engine.passes.segments import Segment, segment_of
from reportgen.engine.rows.sweep import Block
from reportgen.engine.structure import Grouping
from reportgen.inputs.expressions import Expression


class Subset(Protocol):
    def kept(self, block: Block) -> Array: ...


@dataclass(frozen=True)
class WithoutRow:
    """Under frequency weights, one count of the row is left out."""

    number: int

    def kept(self, block: Block) -> Array:
        count = 1.0 if block.count is None else block.count
        return 1 - (block.numbers == self.number) / count


@dataclass(frozen=True)
class WithoutSegment:
    """One level of a column or, with no column, one tenth of the rows."""

    column: str | None
    segment: int

    def kept(self, block: Block) -> Array:
        segments = block.tenths if self.column is None else block.codes(self.column)
        return (segments != self.segment).astype(float)


@dataclass(frozen=True)
class WithoutGroup:
    """One of the groups that a grouping gives."""

    grouping: Grouping
    group: int

    def kept(self, block: Block) -> Array:
        return (group_codes(self.grouping, block) != self.group).astype(float)


@dataclass(frozen=True)
class WithoutRows:
    """The rows where an expression is not zero, or those with these numbers, in ascending order."""

    rows: Expression | Indices

    def kept(self, block: Block) -> Array:
        if isinstance(self.rows, Expression):
            return (evaluate(self.rows, block) == 0).astype(float)
        places = np.searchsorted(self.rows, block.numbers).clip(max=len(self.rows) - 1)
        return (self.rows[places] != block.numbers).astype(float)


def left_out(subsets: Sequence[Subset], view: Contributions) -> tuple[Segment, ...]:
    """The sums over the rows that each subset leaves out."""
    return tuple(segment_of(view, np.flatnonzero(each.kept(view.block) == 0)) for each in subsets)


def pulls(
    directions: Array, sizes: Indices, conditions: Vectorised, view: Contributions
) -> tuple[Array, Array, Array]:
    """Each condition has a run of the whitened `directions`, of the size given. Over the rows where it
    holds, these are their count, their share of the information in each direction, and their score.
    """
    holds = conditions(view.block) != 0
    rows = np.flatnonzero(holds.any(axis=0))
    holds = holds[:, rows]
    root_count = np.broadcast_to(view.root_count, len(view.numbers))[rows]
    roots, scores = view.along(directions, rows)
    chosen = np.repeat(holds, sizes, axis=0) * root_count
    return holds.sum(axis=1), np.square(roots * chosen).sum(axis=1), (scores * chosen) @ root_count
