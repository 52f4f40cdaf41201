"""Weighted least squares on the dummies alone: what the effects explain of any variable.

With the main factor first, the normal equations DᵀWD·a = DᵀWv have the matrix [[T, C], [Cᵀ, B]], where
T is diagonal. Eliminating the main effects leaves S = B − CᵀT⁻¹C for the others, which is small in most
panels and is then solved outright. A large S is solved by conjugate gradients.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.tolerances import NO_INFORMATION
from reportgen.engine.kinds.absorbed.dummies import Dummies
from reportgen.engine.model import NoConvergence
from reportgen.engine.rows.runner import on_all_cores

MOST_DIRECT_WORK = 2_000_000_000  # Multiplications: a fraction of a second.
MOST_DIRECT_CELLS = 20_000_000
EIGENVALUE_WORK = 10  # Times the cube of the size.
LEAST_DIAGONAL = 1e-3  # Of a level's weight.
SETTLED = 1e-11  # Of a variable's length: what conjugate gradients may leave in the normal equations.
MOST_ITERATIONS = 20_000
SHARED_OUT, PIECES = 1_000_000, 4  # So many values are absorbed in that many pieces, side by side.


def reciprocal(values: Array) -> Array:
    """1/x, and 0 for a level that has no weight."""
    return np.divide(1.0, values, out=np.zeros_like(values), where=values > 0)


def root_of_inverse(schur: Array, totals: Array) -> Array:
    """R, where RRᵀ is a generalised inverse of S. `totals` are the levels' weights, which set its scale."""
    scale = np.sqrt(reciprocal(totals))
    values, vectors = np.linalg.eigh(schur * np.outer(scale, scale))
    known = values > NO_INFORMATION
    return scale[:, None] * vectors[:, known] / np.sqrt(values[known])


class Effects(ABC):
    """The normal equations under one set of weights. None means that all weights are 1."""

    def __init__(self, dummies: Dummies, weights: Array | None) -> None:
        self.dummies, self.weights = dummies, weights
        totals = dummies.matrix.T @ (np.ones(len(dummies.factors[0])) if weights is None else weights)
        self.main_totals, self.other_totals = np.split(totals, [dummies.main_levels])
        self._per_main = reciprocal(self.main_totals)

    @abstractmethod
    def solve(self, sums: Array, squares: Array) -> Array:
        """The effects, variables × levels, from the variables' weighted sums and sums of squares."""

    @abstractmethod
    def leverage(self) -> Array:
        """dᵢᵀ(DᵀWD)⁻dᵢ: each row's leverage from the effects, per unit of its weight."""

    def explained(self, by_factor: Sequence[Array], squares: Array) -> Array:
        """sᵀ(DᵀWD)⁻s: what the effects explain of some variables' cross-products.

        s is the variables' weighted sums, which come as variables × levels for each factor.
        """
        sums = np.hstack(by_factor)
        return self.solve(sums, squares) @ sums.T

    def absorb(self, values: Array) -> Array:
        """Replaces each line by its residuals, in place. Gives each one's weighted sum of squares before."""
        if values.size < SHARED_OUT:
            return self._absorb(values)
        pieces = np.array_split(values, min(len(values), PIECES))
        return np.concatenate(list(on_all_cores(self._absorb, pieces)))

    def _absorb(self, values: Array) -> Array:
        squares = self.squares(values)
        effects = self.solve(self.dummies.sums(values, self.weights), squares)
        for line, own in zip(values, effects, strict=True):
            line -= self.dummies.on_rows(own)
        return squares

    def squares(self, values: Array) -> Array:
        """Each line's weighted sum of squares."""
        return np.array([line @ (line if self.weights is None else line * self.weights) for line in values])


def effects_for(dummies: Dummies, weights: Array | None, most_work: int = MOST_DIRECT_WORK) -> Effects:
    """The direct method, if it takes no more than this many multiplications."""
    main, others = dummies.main_levels, dummies.levels - dummies.main_levels
    if main * others <= MOST_DIRECT_CELLS and (main + EIGENVALUE_WORK * others) * others**2 <= most_work:
        return DirectEffects(dummies, weights)
    return IteratedEffects(dummies, weights)


def cross_table(
    lines: list[np.ndarray], columns: list[np.ndarray], weights: Array | None, shape: tuple[int, int]
) -> Array:
    """The rows' weight in each cell, added up over each pair of a factor of lines and one of columns."""
    table = np.zeros(shape)
    for line in lines:
        for column in columns:
            table += np.bincount(line * shape[1] + column, weights, table.size).reshape(shape)
    return table


class DirectEffects(Effects):
    """Exact, with C and S as dense arrays."""

    def __init__(self, dummies: Dummies, weights: Array | None) -> None:
        super().__init__(dummies, weights)
        others, count = dummies.others, len(self.other_totals)
        self.links = cross_table(dummies.factors[:1], others, weights, (dummies.main_levels, count))
        self._shares = self.links * self._per_main[:, None]
        self.schur = cross_table(others, others, weights, (count, count)) - self.links.T @ self._shares
        self._root = root_of_inverse(self.schur, self.other_totals)

    def solve(self, sums: Array, squares: Array) -> Array:
        main, others = np.split(sums, [self.dummies.main_levels], axis=1)
        other_effects = (others - main @ self._shares) @ self._root @ self._root.T
        return np.hstack([main * self._per_main - other_effects @ self._shares.T, other_effects])

    def explained(self, by_factor: Sequence[Array], squares: Array) -> Array:
        """The main factor's part, and then the others'. That is quicker than solving for every effect."""
        main, *later = by_factor
        others = np.hstack(later) if later else main[:, :0]
        by_others = (others - main @ self._shares) @ self._root
        return np.asarray((main * self._per_main) @ main.T + by_others @ by_others.T)

    def leverage(self) -> Array:
        """1/T + (b − c)ᵀS⁻(b − c), for the row's other dummies b, and their means c in its main level."""
        main, others = self.dummies.factors[0], self.dummies.others
        inverse = self._root @ self._root.T
        towards = self._shares @ inverse
        leverage = (self._per_main + np.einsum("ij,ij->i", towards, self._shares))[main]
        for first in others:
            leverage += sum(inverse[first, second] for second in others) - 2 * towards[main, first]
        return leverage


class IteratedEffects(Effects):
    """Conjugate gradients on S, scaled by its diagonal. C and B are sparse, and S is never formed."""

    def __init__(self, dummies: Dummies, weights: Array | None) -> None:
        super().__init__(dummies, weights)
        main, others = dummies.matrix[:, : dummies.main_levels], dummies.matrix[:, dummies.main_levels :]
        weighted = others if weights is None else others.multiply(weights[:, None]).tocsr()
        self._links, self._among = (main.T @ weighted).tocsr(), (others.T @ weighted).tocsr()
        self._shares = self._links.multiply(self._per_main[:, None]).tocsr()
        diagonal = self.other_totals - self._links.multiply(self._shares).sum(axis=0)
        # The main factor leaves nothing of a level that is made up of whole levels of its own, and next to
        # nothing of one that only Poisson's vanishing means link to the rest. Dividing by that would only
        # magnify rounding error.
        self._per_other = reciprocal(np.maximum(diagonal, LEAST_DIAGONAL * self.other_totals))

    def solve(self, sums: Array, squares: Array) -> Array:
        main, others = np.split(sums.T, [self.dummies.main_levels])
        other_effects = self._conjugate_gradients(others - self._shares.T @ main, SETTLED**2 * squares)
        return np.vstack([main * self._per_main[:, None] - self._shares @ other_effects, other_effects]).T

    def _conjugate_gradients(self, right: Array, tolerances: Array) -> Array:
        """Solves S·a = right for each column, by the method of Hestenes and Stiefel (1952)."""
        solution, remainder = np.zeros_like(right), right.copy()
        direction = remainder * self._per_other[:, None]
        sizes = np.einsum("ij,ij->j", remainder, direction)
        for _ in range(MOST_ITERATIONS):
            active = sizes > tolerances
            if not active.any():
                return solution
            image = self._among @ direction - self._links.T @ (self._shares @ direction)
            step = active * sizes * reciprocal(np.einsum("ij,ij->j", direction, image))
            solution += step * direction
            remainder -= step * image
            scaled = remainder * self._per_other[:, None]
            previous, sizes = sizes, np.einsum("ij,ij->j", remainder, scaled)
            direction = scaled + active * sizes * reciprocal(previous) * direction
        raise NoConvergence(
            "The fixed effects cannot be solved for, because too few rows link their levels to each other."
            " Absorb fewer factors, or coarser ones."
        )

    def leverage(self) -> Array:
        """A lower bound: that of the main factor, with the one other dummy of the row's that adds most.

        It is exact for a balanced panel, and close wherever the levels are well linked.
        """
        main = self.dummies.factors[0]
        added = [
            np.square(1 - self._shares[main, codes]) * self._per_other[codes] for codes in self.dummies.others
        ]
        return self._per_main[main] + np.max(added, axis=0)
