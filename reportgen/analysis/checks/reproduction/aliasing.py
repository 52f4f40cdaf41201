"""Of the many solutions that fit equally well, picks the one that a table shows.

Where columns are aliased, the coefficients γ can move along the null directions N without changing
the fit. A program picks one solution by pinning some of them: R prints NA for those that it holds at
zero, and a reference level is held at zero too. With the same ones pinned, at the same values, every
coefficient i whose row of N is a combination W[i] of the pinned rows has one value:

    γ[i] = γ₀[i] + W[i] · (pinned values − γ₀[pinned]),

where γ₀ is any solution. That is, γ[i] − W[i] · γ[pinned] is estimable (Searle, 1971, Linear Models,
chapter 5).
"""

from collections.abc import Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, lengths

ROUNDING = 1e-6  # What is left of a difference, relative to its terms, if it is really zero.


class PinnedSolution:
    """Pins coefficients one at a time, by Gaussian elimination on the m × d null directions."""

    def __init__(self, null_directions: Array) -> None:
        self._free = null_directions.copy()
        self._weights = np.zeros_like(null_directions)
        self.pinned: list[int] = []

    @property
    def weights(self) -> Array:
        """W, which is m × the number of pinned coefficients."""
        return self._weights[:, : len(self.pinned)]

    @property
    def determined(self) -> Mask:
        """Which coefficients can no longer move."""
        return np.count_nonzero(self._free, axis=1) == 0

    def pin(self, candidates: Sequence[int]) -> None:
        """Pins each of these in turn, unless the data and the earlier pins already determine it."""
        for row in candidates:
            if self._free[row].any():
                self._eliminate(row)

    def independent(self, rows: Sequence[int]) -> list[int]:
        """Those of the rows that can still move while all the others among them stay as they are."""
        moving = [row for row in rows if self._free[row].any()]
        if not moving:
            return []
        directions = self._free[moving]
        directions = directions / lengths(directions)[:, None]
        leverages = np.einsum("ij,ji->i", directions, np.linalg.pinv(directions, rcond=ROUNDING))
        return [row for row, leverage in zip(moving, leverages, strict=True) if leverage > 1 - ROUNDING]

    def _eliminate(self, row: int) -> None:
        direction = np.abs(self._free[row]).argmax()
        moved = np.flatnonzero(self._free[:, direction])
        shares = self._free[moved, direction] / self._free[row, direction]
        substitution = self._weights[row].copy()
        substitution[len(self.pinned)] = -1.0
        _subtract(self._free, moved, shares, self._free[row].copy())
        _subtract(self._weights, moved, shares, substitution)
        self.pinned.append(row)


def _subtract(matrix: Array, rows: Indices, shares: Array, line: Array) -> None:
    """Takes a share of the line from each of these rows, leaving exact zeros where the two cancel."""
    used = np.flatnonzero(line)
    block = np.ix_(rows, used)
    change = np.outer(shares, line[used])
    left = matrix[block] - change
    matrix[block] = np.where(np.abs(left) > ROUNDING * np.abs(change), left, 0.0)
