"""The inverse of the terms' correlation matrix, from which their VIFs follow."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, log_volume, starts_of
from reportgen.engine.algebra.triangle import triangular_inverse


class Precision:
    """A root L of the inverse correlation matrix, R⁻¹ = LLᵀ, with a line for each column of each term."""

    def __init__(self, terms: list[int], sizes: Indices, root: Array) -> None:
        self.terms, self.sizes, self.root = terms, sizes, root
        self.starts = starts_of(sizes)
        self.diagonal: Array = np.einsum("ij,ij->i", root, root)  # Of R⁻¹.
        self._places = {term: place for place, term in enumerate(terms)}

    @staticmethod
    def of(bases: Mapping[int, Array]) -> "Precision":
        """From each term's orthonormal columns, which must be of full rank together."""
        sizes = np.array([basis.shape[1] for basis in bases.values()], dtype=np.intp)
        stacked = np.hstack(list(bases.values())) if bases else np.zeros((0, 0))
        return Precision(list(bases), sizes, triangular_inverse(np.asarray(np.linalg.qr(stacked, mode="r"))))

    def lines(self, terms: Iterable[int]) -> Array:
        """Those of these terms, in the order of `self.terms`."""
        return self.root[np.repeat(self._among(terms), self.sizes)]

    def _among(self, terms: Iterable[int]) -> Mask:
        chosen = np.zeros(len(self.terms), dtype=bool)
        chosen[[self._places[t] for t in terms if t in self._places]] = True
        return chosen

    def inflation(self) -> Array:
        """Each term's GVIF^(1/df). With its own columns orthonormal, the GVIF is det of its block of R⁻¹."""
        values = self.diagonal[self.starts]
        for k in np.flatnonzero(self.sizes > 1):
            values[k] = self.inflation_of(self.terms[k])
        return np.maximum(values, 1.0)

    def inflation_of(self, term: int) -> float:
        """The same for one term."""
        start, size = self.starts[self._places[term]], self.sizes[self._places[term]]
        if size == 1:
            return float(self.diagonal[start])
        return float(np.exp(log_volume(self.root[start : start + size]) / size))

    def without(self, terms: Sequence[int]) -> "Precision":
        """Removing terms from the model projects their lines out of the others (a Schur complement)."""
        stays = ~self._among(terms)
        directions, _ = np.linalg.qr(self.lines(terms).T)
        rest = self.root[np.repeat(stays, self.sizes)]
        rest -= (rest @ directions) @ directions.T
        return Precision(list(compress(self.terms, stays)), self.sizes[stays], rest)
