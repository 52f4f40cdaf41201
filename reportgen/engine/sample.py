"""A block of rows as the model sees it, and as a fit sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.columns import Recipe
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.families import Family
from reportgen.engine.rows.sweep import Block
from reportgen.inputs.expressions import Expression


@dataclass(frozen=True)
class Specification:
    """The model without its rows: small enough to send to every worker."""

    recipe: Recipe
    outcome: Expression | None
    offset: Expression | None
    family: Family

    def sample(self, block: Block, spare_lines: int = 0) -> "Sample":
        columns = np.empty((len(self.recipe.products) + spare_lines, len(block)))
        self.recipe.fill(block, columns)
        outcome = np.zeros(len(block)) if self.outcome is None else evaluate(self.outcome, block)
        offset = None if self.offset is None else np.broadcast_to(evaluate(self.offset, block), len(block))
        return Sample(columns, outcome, offset, self.family)


@dataclass(frozen=True)
class Sample:
    columns: Array
    outcome: Array
    offset: Array | None
    family: Family

    def predictor(self, coefficients: Array) -> Array:
        predictor = coefficients @ self.columns[: coefficients.shape[-1]]
        if self.offset is not None:
            predictor += self.offset
        return predictor

    def residuals(self, coefficients: Array, prior: Array | None) -> tuple[Array | None, Array, Array | None]:
        """The root of each row's weight, its weighted working residual, and a GLM's unit deviance."""
        predictor, weight, deviance = self.predictor(coefficients), prior, None
        if self.family.linear:
            residual = np.subtract(self.outcome, predictor, out=predictor)
        else:
            weight, score, deviance = self.family.working(self.outcome, predictor)
            residual = np.divide(score, weight, out=np.zeros_like(score), where=weight > 0)
            weight = weight if prior is None else weight * prior
        if weight is None:
            return None, residual, deviance
        root = np.sqrt(weight)
        return root, residual * root, deviance


@dataclass(frozen=True)
class Lens:
    """A fit without its summary: what a worker needs to see rows as the fit does."""

    specification: Specification
    coefficients: Array
    whitener: Array
    leverage_slack: float

    def apply(self, probes: Sequence[Callable[["Whitened"], Any] | None], block: Block) -> tuple[Any, ...]:
        view = Whitened(self, block)
        return tuple(probe and probe(view) for probe in probes)


class Whitened:
    """Weighted rows in coordinates where the fit's columns are orthonormal.

    Under frequency weights each figure is that of one observation, and sums must use `count`.
    """

    def __init__(self, lens: Lens, block: Block) -> None:
        self.block, self.count, self._lens = block, block.count, lens
        self.sample = lens.specification.sample(block)
        self.root_weight, self.residual, _ = self.sample.residuals(lens.coefficients, block.weight)

    @cached_property
    def columns(self) -> Array:
        columns = self._lens.whitener.T @ self.sample.columns
        if self.root_weight is not None:
            columns *= self.root_weight
        return columns

    @cached_property
    def leverage(self) -> Array:
        return np.einsum("ij,ij->j", self.columns, self.columns)

    @cached_property
    def inflation(self) -> Array:
        return self.inflation_at(self.leverage)

    def inflation_at(self, leverage: Array) -> Array:
        return inflation(leverage, self._lens.leverage_slack)

    @cached_property
    def root_count(self) -> Array | float:
        return 1.0 if self.count is None else np.sqrt(self.count)


def inflation(leverage: Array, slack: float) -> Array:
    """1 / (1 − leverage), and 0 for a lone row: one that alone determines some direction."""
    rest = 1 - leverage
    rest[rest <= slack] = np.inf
    return np.reciprocal(rest, out=rest)
