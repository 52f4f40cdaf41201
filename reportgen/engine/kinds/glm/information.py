"""The information matrices that some refits want of one pass, each within its own basis."""

from collections.abc import Mapping

import numpy as np

from reportgen.engine.algebra.arrays import Array, sparse_product, weighted_lines


class Informations:
    """For a basis B and weights W, the information is BᵀXᵀWXB. `bases` are by each refit's place."""

    def __init__(self, bases: Mapping[int, Array]) -> None:
        # A model has a solo fit of two columns for each input, and those are worked out together.
        self._pairs = [k for k, basis in bases.items() if basis.shape[1] == 2]
        self._pair_lines = np.array([line for k in self._pairs for line in bases[k].T])
        self._others = {k: basis for k, basis in bases.items() if basis.shape[1] != 2}

    def of(self, columns: Array, weights: Array) -> dict[int, Array]:
        """Over a block, given its working columns × rows, and refits × rows of weights."""
        found, last = {}, None
        for k, basis in self._others.items():
            if basis is not last:
                lines, last = weighted_lines(basis.T, columns), basis
            weighted = lines * np.sqrt(weights[k])
            found[k] = weighted @ weighted.T
        if self._pairs:
            pairs = sparse_product(self._pair_lines, columns).reshape(len(self._pairs), 2, -1)
            pairs *= np.sqrt(weights[self._pairs])[:, None]
            found.update(zip(self._pairs, np.vecdot(pairs[:, :, None], pairs[:, None]), strict=True))
        return found
