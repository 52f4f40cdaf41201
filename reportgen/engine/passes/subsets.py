"""Ways to leave some rows out of a refit. Each gives the share of every row's count that stays in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.passes.segments import Segment, segment_of
from reportgen.engine.passes.working import WhitenedBlock
from reportgen.engine.rows.sweep import Block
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
class WithoutRows:
    """The rows where an expression is not zero, or those with these numbers, in ascending order."""

    rows: Expression | Indices

    def kept(self, block: Block) -> Array:
        if isinstance(self.rows, Expression):
            return (evaluate(self.rows, block) == 0).astype(float)
        places = np.searchsorted(self.rows, block.numbers).clip(max=len(self.rows) - 1)
        return (self.rows[places] != block.numbers).astype(float)


def left_out(subsets: Sequence[Subset], view: WhitenedBlock) -> tuple[Segment, ...]:
    """The sums over the rows that each subset leaves out."""
    return tuple(segment_of(view, np.flatnonzero(each.kept(view.block) == 0)) for each in subsets)


def pulls(directions: Sequence[Array], conditions: Sequence[Expression], view: WhitenedBlock) -> Array:
    """For each condition, over the rows where it holds: their count, their share of the information in its
    directions, and their score along each of those. The last are padded with zeros to one length.
    """
    found = np.zeros((len(conditions), 2 + max(map(len, directions))))
    row_scale = np.broadcast_to(view.row_scale, len(view.block))
    residual = view.residual * view.root_count
    for line, own, condition in zip(found, directions, conditions, strict=True):
        rows = np.flatnonzero(evaluate(condition, view.block) != 0)
        if rows.size:
            along = (own @ view.model.columns[:, rows]) * row_scale[rows]
            line[: 2 + len(own)] = rows.size, np.square(along).sum(), *(along @ residual[rows])
    return found
