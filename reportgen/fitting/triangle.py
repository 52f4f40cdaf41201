"""The triangular factor of many rows, built a block at a time (tall-skinny QR)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.fitting.arrays import Array


@dataclass(frozen=True)
class Triangle:
    """A few rows with the same cross-products as all the rows that they stand for."""

    rows: Array

    @staticmethod
    def of(variables: Array) -> "Triangle":
        width, count = variables.shape
        step = max(1024, 16 * width)  # LAPACK is fastest on what fits in the cache.
        pieces = [_factor(variables[:, start : start + step].T) for start in range(0, count, step)]
        return Triangle(np.vstack(pieces))

    def merge(self, later: Self) -> "Triangle":
        stacked = np.vstack([self.rows, later.rows])
        return Triangle(_factor(stacked) if len(stacked) > 6 * stacked.shape[1] else stacked)

    def square(self) -> Array:
        factor = _factor(self.rows)
        return np.pad(factor, ((0, factor.shape[1] - len(factor)), (0, 0)))


def _factor(rows: Array) -> Array:
    return np.linalg.qr(rows, mode="r")
