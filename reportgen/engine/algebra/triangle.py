"""The triangular factor of many rows, built a block at a time.

This is tall-skinny QR (Demmel, Grigori, Hoemmen and Langou, 2012): the R of stacked blocks is the R
of their stacked R's. Unlike XᵀX, it does not square the condition number.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array

# LAPACK is fastest on what fits in the cache, so rows are factored in short stretches.
_FEWEST_STRETCH_ROWS, _STRETCH_ROWS_A_COLUMN = 256, 6
# Stacked factors are factored again only once they pass these sizes.
_FEWEST_STACKED_ROWS, _STACKED_ROWS_A_COLUMN, _MOST_STACKED_CELLS = 4_096, 72, 4_000_000
_INVERTED_WHOLE = 64


@dataclass(frozen=True)
class Triangle:
    """A few rows with the same cross-products as all the rows that they stand for."""

    rows: Array

    @staticmethod
    def of(variables: Array) -> "Triangle":
        """`variables` is variables × rows."""
        width, count = variables.shape
        stretch = max(_FEWEST_STRETCH_ROWS, _STRETCH_ROWS_A_COLUMN * width)
        whole = count // stretch * stretch
        # NumPy lets other threads run only during a stack of factorings, so they are made in one call.
        stack = variables[:, :whole].reshape(width, -1, stretch).transpose(1, 2, 0)
        return Triangle(np.vstack([_factor(stack).reshape(-1, width), variables[:, whole:].T]))

    def merge(self, later: Self) -> "Triangle":
        stacked = np.vstack([self.rows, later.rows])
        most_rows = max(_FEWEST_STACKED_ROWS, _STACKED_ROWS_A_COLUMN * stacked.shape[1])
        if len(stacked) > most_rows or stacked.size > _MOST_STACKED_CELLS:
            return Triangle.of(stacked.T)
        return Triangle(stacked)

    def square(self) -> Array:
        """The upper triangular R, variables × variables, padded with zeros if there were fewer rows."""
        factor = _factor(self.rows)
        return np.pad(factor, ((0, factor.shape[1] - len(factor)), (0, 0)))


def triangular_inverse(upper: Array) -> Array:
    """By halves: [A B; 0 C]⁻¹ = [A⁻¹ −A⁻¹BC⁻¹; 0 C⁻¹]. That is a quarter of the work of a general inverse."""
    if len(upper) <= _INVERTED_WHOLE:
        return np.asarray(np.linalg.inv(upper))
    half = len(upper) // 2
    inverse = np.zeros(upper.shape)
    first = inverse[:half, :half] = triangular_inverse(upper[:half, :half])
    last = inverse[half:, half:] = triangular_inverse(upper[half:, half:])
    inverse[:half, half:] = -first @ (upper[:half, half:] @ last)
    return inverse


def _factor(rows: Array) -> Array:
    return np.asarray(np.linalg.qr(rows, mode="r"))
