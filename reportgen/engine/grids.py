"""The axes of a grid in which rows are counted."""

from typing import NamedTuple

from reportgen.engine.algebra.arrays import Array


class ColumnBins(NamedTuple):
    """`size` equal stretches of a combination of the working columns, from `start` upwards."""

    combination: Array
    start: float
    width: float
    size: int


Grid = tuple[ColumnBins, ColumnBins]
