"""Means and ranges of expressions over all the rows. This pass also refuses what is not finite."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, total
from reportgen.engine.design.evaluation import evaluate, not_finite
from reportgen.engine.rows.merging import Lowest
from reportgen.engine.rows.sweep import Block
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
    least: Lowest
    negated_most: Lowest

    @property
    def low(self) -> Array:
        return self.least.value

    @property
    def high(self) -> Array:
        return -self.negated_most.value

    @property
    def means(self) -> Array:
        """Clipped, so that a constant's mean is the constant to the last bit."""
        return np.clip(self.sums / self.mass, self.low, self.high)


def measure(expressions: Sequence[Expression], block: Block) -> Moments:
    values = np.empty((len(expressions), len(block)))
    for line, expression in zip(values, expressions, strict=True):
        line[:] = evaluate(expression, block)
    low, high = values.min(axis=1), values.max(axis=1)
    for index in np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high)).tolist():
        raise not_finite(expressions[index], block, int(np.argmin(np.isfinite(values[index]))))
    sizes = np.maximum(-low, high)
    for index in np.flatnonzero(sizes > LARGEST).tolist():
        raise out_of_range(expressions[index].name())
    mass = len(block) if block.mass is None else block.mass.sum()
    return Moments(mass, total(values, block.mass), Lowest(low), Lowest(-high))
