"""A refit's inverse information, kept up to date without another look at the rows."""

import numpy as np

from reportgen.engine.algebra.arrays import Array


class Curvature:
    """The inverse information RRᵀ, where R is some first root, or the identity, plus a few outer products.

    In a wide model a fresh information matrix costs as much as hundreds of steps, and each of these
    operations less than one.
    """

    def __init__(self, width: int, root: Array | None = None) -> None:
        self._first = root
        self._left = np.zeros((width, 0))
        self._right = np.zeros((width if root is None else root.shape[1], 0))

    def add(self, left: Array, right: Array) -> None:
        """Adds left @ right.T to the root."""
        self._left, self._right = np.column_stack([self._left, left]), np.column_stack([self._right, right])

    def whitened(self, scores: Array) -> Array:
        """scores @ R"""
        first = scores if self._first is None else scores @ self._first
        return first + scores @ self._left @ self._right.T if self._left.size else first

    def step(self, whitened: Array) -> Array:
        """R @ whitened, which for a whitened score is Newton's step."""
        first = whitened if self._first is None else self._first @ whitened
        return first + self._left @ (whitened @ self._right)

    def learn(self, whitened: Array, fall: Array) -> None:
        """The BFGS update (Nocedal and Wright, 2006, 6.1), after this step lowered the score by `fall`."""
        step = self.step(whitened)
        bend = step @ fall
        if bend > 0:
            self.add(step, whitened / np.sqrt(bend * (whitened @ whitened)) - self.whitened(fall) / bend)

    @property
    def growth(self) -> float:
        """By how much the outer products have lengthened the root, at most."""
        return float(np.sqrt(np.abs(np.sum((self._left.T @ self._left) * (self._right.T @ self._right)))))

    def began_singular(self, floor: float) -> bool:
        """Whether the first root lacks a direction, or may have one with less information than this."""
        first = self._first
        return first is not None and (first.shape[1] < len(first) or floor * np.square(first).sum() >= 1)
