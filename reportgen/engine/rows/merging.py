"""How the results of two consecutive stretches of rows become the result of both."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.tolerances import NEGLIGIBLE


def merge(earlier: Any, later: Any) -> Any:
    """Numbers add and lists join; tuples and dicts merge by position and key; the rest merge themselves."""
    if earlier is None:
        return later
    if later is None:
        return earlier
    if hasattr(earlier, "merge"):
        return earlier.merge(later)
    if isinstance(earlier, tuple):
        merged = map(merge, earlier, later)
        return earlier._make(merged) if hasattr(earlier, "_make") else tuple(merged)
    if isinstance(earlier, dict):
        for key, value in later.items():
            earlier[key] = merge(earlier.get(key), value)
        return earlier
    return earlier + later


@dataclass(frozen=True)
class Range:
    """The lowest and the highest value of each of several variables."""

    low: Array
    high: Array

    @staticmethod
    def of(variables: Array) -> "Range":
        """`variables` is variables × rows."""
        return Range(variables.min(axis=-1), variables.max(axis=-1))

    def merge(self, later: Self) -> "Range":
        return Range(np.fmin(self.low, later.low), np.fmax(self.high, later.high))


@dataclass(frozen=True)
class Extreme:
    """For each of several quantities, its most extreme value, the row of that, and one more figure there.

    The earlier row wins a tie within rounding, on every machine.
    """

    value: Array
    row: Array
    companion: Array

    def _replaced_where(self, take: np.ndarray, later: "Extreme") -> Self:
        return type(self)(
            np.where(take, later.value, self.value),
            np.where(take, later.row, self.row),
            np.where(take, later.companion, self.companion),
        )


class Lowest(Extreme):
    def merge(self, later: Self) -> Self:
        return self._replaced_where(later.value < self.value - NEGLIGIBLE * np.abs(self.value), later)


class Highest(Extreme):
    def merge(self, later: Self) -> Self:
        return self._replaced_where(later.value > self.value + NEGLIGIBLE * np.abs(self.value), later)
