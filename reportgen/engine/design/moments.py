"""Means and ranges of expressions over all the rows. This pass also refuses what is not finite."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, total
from reportgen.engine.design.evaluation import not_finite
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.rows.merging import Range
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression

LARGEST, SMALLEST = 1e70, 1e-70  # Fourth powers of a column's length must stay within a double.


def out_of_range(name: str) -> ReportgenError:
    return ReportgenError(
        f"The values of {name} are too large or too small to work with. Change their units."
    )


class Moments(NamedTuple):
    mass: float
    sums: Array
    range: Range

    @property
    def means(self) -> Array:
        """Clipped, so that a constant's mean is the constant to the last bit."""
        return np.clip(self.sums / self.mass, self.range.low, self.range.high)


def all_values(expressions: Sequence[Expression], rows: Rows) -> Array:
    """Expressions × rows, in memory."""
    return rows.gathered(Vectorised(expressions), len(expressions))


def measure(measured: Vectorised, block: Block) -> Moments:
    values, expressions = measured(block), measured.expressions
    extent = Range.of(values)
    finite = np.isfinite(extent.low) & np.isfinite(extent.high)
    if not finite.all():
        first = int(finite.argmin())
        raise not_finite(expressions[first], block, int(np.isfinite(values[first]).argmin()))
    too_large = np.maximum(-extent.low, extent.high) > LARGEST
    if too_large.any():
        raise out_of_range(expressions[int(too_large.argmax())].name())
    mass = len(block) if block.mass is None else block.mass.sum()
    return Moments(mass, total(values, block.mass), extent)
