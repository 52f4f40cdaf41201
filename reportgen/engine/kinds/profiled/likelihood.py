"""What a kind of model gives, to inherit all the rest: its likelihood as a function of the linear predictor.

The likelihood is *profiled*: whatever stands in for the intercept, such as thresholds or a baseline
hazard, is set to its best value for each predictor.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices

STRETCH = 8_192  # Rows that are worked on at once, so that they stay in the processor's cache.


def weighted_products(columns: Array, weight: Array) -> Array:
    """X·diag(weight)·Xᵀ, for weights that are not negative."""
    products, root = np.zeros((len(columns), len(columns))), np.sqrt(weight)
    for start in range(0, len(weight), STRETCH):
        weighted = columns[:, start : start + STRETCH] * root[start : start + STRETCH]
        products += weighted @ weighted.T
    return products


class RowParts(NamedTuple):
    """Each row's part in a fit, along some columns. Both are columns × rows."""

    scores: Array  # They add up to the score, and allow for the row's pull on what was profiled out.
    roots: Array  # A row's share of the information is nearly its root times the root's transpose.


class Point(ABC):
    """The log-likelihood ℓ near one linear predictor η. Arrays have a figure for each row, weights included.

    For columns X, the score is X·gradient and the information is X·diag(curvature)·Xᵀ − NNᵀ, where NNᵀ is
    what goes to estimate the profiled parameters.
    """

    deviance: float  # −2ℓ. It is not finite if the predictor is impossible.
    gradient: Array  # ∂ℓ/∂η
    curvature: Array  # −∂²ℓ/∂η², with the profiled parameters held still.

    @abstractmethod
    def spent(self, columns: Array) -> Array:
        """N, with a line for each of these columns."""

    @abstractmethod
    def row_parts(self, columns: Array) -> RowParts:
        """Each row's score and information along these columns."""

    @abstractmethod
    def drift(self, columns: Array) -> AdditionSums:
        """The sums for adding column × g, where g rises from 0 to 1 over the outcome's distribution."""

    def information(self, columns: Array) -> Array:
        """The observed information of these columns' coefficients."""
        spent = self.spent(columns)
        return weighted_products(columns, self.curvature) - spent @ spent.T


class Likelihood(ABC):
    """The outcomes of some rows, and how probable a linear predictor makes them."""

    weight: Array  # Each row's prior weight.
    count: Array  # How many observations each row stands for.

    @abstractmethod
    def at(self, predictor: Array, near: Point | None = None) -> Point:
        """`near` is an earlier point of this likelihood, from which to start the profiled parameters."""

    @abstractmethod
    def only(self, rows: Indices, count: Array) -> "Likelihood":
        """The likelihood of these rows, with these counts."""

    @abstractmethod
    def halves(self) -> dict[str, "Likelihood"]:
        """Those of the outcome's lower and upper part, by words for the part. Empty if it has only one."""
