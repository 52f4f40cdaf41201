"""The rounding error that a design's columns inherit from the stored values."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.engine.algebra.tolerances import DOUBLE_ROUNDING, SINGLE_ROUNDING
from reportgen.engine.design.design import Extent
from reportgen.inputs.expressions import Expression, column
from reportgen.inputs.tables.base import Column


class Rounding:
    """Errors are typical ones, of a single value."""

    def __init__(self, extents: Mapping[Expression, Extent], columns: Mapping[str, Column]) -> None:
        self._extents, self._columns = extents, columns

    def of_atom(self, atom: Expression) -> float:
        """In proportion to its size or, for a function of a column, to the column's size times the slope."""
        sources = [column(name) for name in atom.columns() if column(name) in self._extents]
        single = any(self._columns[source.text].single_precision for source in sources)
        own = self._extents[atom]
        size = abs(own.mean) + own.spread if single else abs(own.mean)
        if atom.operands:
            for source in sources:
                extent = self._extents[source]
                if extent.spread:
                    size = max(size, own.spread * abs(extent.mean) / extent.spread)
        return size * (SINGLE_ROUNDING if single else DOUBLE_ROUNDING)

    def of_product(self, pieces: Sequence[tuple[Expression, float, int]]) -> float:
        """Of Π (atom − shift)^power, by the product rule."""
        sizes = np.array(
            [self._extents[atom].spread + abs(self._extents[atom].mean - shift) for atom, shift, _ in pieces]
        )
        error = 0.0
        for index, (atom, _, power) in enumerate(pieces):
            powers = np.array([power for _, _, power in pieces])
            powers[index] -= 1
            error += power * self.of_atom(atom) * float(np.prod(sizes**powers))
        return error
