"""The inverse of the terms' correlation matrix, from which their VIFs follow."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, log_volume, starts_of


class Precision:
    """A root L of the inverse correlation matrix, R⁻¹ = LLᵀ, with a line for each column of each term."""

    def __init__(self, terms: list[int], sizes: Indices, root: Array) -> None:
        self.terms, self.sizes, self.root = terms, sizes, root
        self.starts = starts_of(sizes)

    @staticmethod
    def of(blocks: Mapping[int, Array]) -> "Precision":
        """From each term's orthonormal columns, which must be of full rank together."""
        sizes = np.array([block.shape[1] for block in blocks.values()], dtype=np.intp)
        stacked = np.hstack(list(blocks.values())) if blocks else np.zeros((0, 0))
        return Precision(list(blocks), sizes, np.linalg.inv(np.linalg.qr(stacked, mode="r")))

    def lines(self, terms: Iterable[int]) -> Array:
        return self.root[self._selects(terms)]

    def _selects(self, terms: Iterable[int]) -> Mask:
        return np.repeat(np.isin(self.terms, list(terms)), self.sizes)

    def inflation(self) -> Array:
        """Each term's GVIF^(1/df). With its own columns orthonormal, the GVIF is det of its block of R⁻¹."""
        values = np.square(self.root[self.starts]).sum(axis=1)
        for k in np.flatnonzero(self.sizes > 1):
            values[k] = np.exp(log_volume(self.lines([self.terms[k]])) / self.sizes[k])
        return np.maximum(values, 1.0)

    def without(self, terms: Sequence[int]) -> "Precision":
        """Removing terms from the model projects their lines out of the others (a Schur complement)."""
        removed, stays = self._selects(terms), ~np.isin(self.terms, terms)
        directions, _ = np.linalg.qr(self.root[removed].T)
        rest = self.root[~removed]
        left = [term for term in self.terms if term not in terms]
        return Precision(left, self.sizes[stays], rest - (rest @ directions) @ directions.T)
