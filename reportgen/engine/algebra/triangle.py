"""The triangular factor of many rows, built a block at a time (tall-skinny QR)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array


@dataclass(frozen=True)
class Triangle:
    """A few rows with the same cross-products as all the rows that they stand for."""

    rows: Array

    @staticmethod
    def of(variables: Array) -> "Triangle":
        width, count = variables.shape
        # LAPACK is fastest on what fits in the cache, and NumPy lets other threads run only during a
        # stack of factorings.
        step = max(256, 6 * width)
        whole = count // step * step
        stack = variables[:, :whole].reshape(width, -1, step).transpose(1, 2, 0)
        return Triangle(np.vstack([_factor(stack).reshape(-1, width), variables[:, whole:].T]))

    def merge(self, later: Self) -> "Triangle":
        stacked = np.vstack([self.rows, later.rows])
        return (
            Triangle.of(stacked.T)
            if len(stacked) > max(4_096, 72 * stacked.shape[1]) or stacked.size > 4e6
            else Triangle(stacked)
        )

    def square(self) -> Array:
        factor = _factor(self.rows)
        return np.pad(factor, ((0, factor.shape[1] - len(factor)), (0, 0)))


def _factor(rows: Array) -> Array:
    return np.asarray(np.linalg.qr(rows, mode="r"))
