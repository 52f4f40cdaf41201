"""Ways to leave some rows out of a refit. Each gives the share of every row's count that stays in."""

from dataclasses import dataclass
from typing import Protocol

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.rows.sweep import Block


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
