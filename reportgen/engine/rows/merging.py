"""How the results of two consecutive stretches of rows become the result of both."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from reportgen.engine.algebra.arrays import Array


def merge(earlier: Any, later: Any) -> Any:
    """Numbers add, tuples and dicts merge by position and key, and the rest merge themselves."""
    if earlier is None or later is None:
        return later if earlier is None else earlier
    if hasattr(earlier, "merge"):
        return earlier.merge(later)
    if isinstance(earlier, tuple):
        return getattr(earlier, "_make", tuple)(map(merge, earlier, later))
    if isinstance(earlier, dict):
        for key, value in later.items():
            earlier[key] = merge(earlier.get(key), value)
        return earlier
    return earlier + later


@dataclass(frozen=True)
class Lowest:
    """For each of several quantities, its lowest value and some details of where that arose."""

    value: Array
    details: tuple[Array, ...] = ()

    def merge(self, later: Self) -> "Lowest":
        # Where details are kept, the earlier wins a tie within rounding, on every machine.
        take = later.value < (self.value - 1e-9 * np.abs(self.value) if self.details else self.value)
        details = (np.where(take, new, old) for old, new in zip(self.details, later.details, strict=True))
        return Lowest(np.where(take, later.value, self.value), tuple(details))
