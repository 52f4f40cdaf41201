"""A block of rows as a weighted least-squares problem, which is what a fit looks like close up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from reportgen.engine.algebra.arrays import Array, sparse_product
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.recipe import Recipe
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.inputs.expressions import Expression


class WorkingResiduals(NamedTuple):
    root_weight: Array | None  # The root of each row's working weight. None means 1.
    residual: Array  # The working residual times that root: Pearson's residual.


class Loss(Protocol):
    """What a fit minimises, row by row."""

    def linearise(self, outcome: Array, predictor: Array, prior: Array | None) -> WorkingResiduals:
        """The weights and residuals of a Newton step from this predictor, which may be overwritten."""


class SquaredError:
    """The loss of least squares."""

    def linearise(self, outcome: Array, predictor: Array, prior: Array | None) -> WorkingResiduals:
        residual = np.subtract(outcome, predictor, out=predictor)
        if prior is None:
            return WorkingResiduals(None, residual)
        root = np.sqrt(prior)
        return WorkingResiduals(root, residual * root)


@dataclass(frozen=True)
class ModelBlock:
    """The model's variables on one block."""

    columns: Array  # Working columns × rows.
    outcome: Array
    offset: Array | None
    # The leverage that absorbed effects give a row of weight 1. They include the constant, which is then 0.
    absorbed_leverage: Array | None = None

    def predictor(self, coefficients: Array) -> Array:
        """The linear predictor, for one set of coefficients or for a line of each of several."""
        predictor = sparse_product(coefficients, self.columns[: coefficients.shape[-1]])
        if self.offset is not None:
            predictor += self.offset
        return predictor

    def residuals(self, loss: Loss, coefficients: Array, prior: Array | None) -> WorkingResiduals:
        return loss.linearise(self.outcome, self.predictor(coefficients), prior)


@dataclass(frozen=True)
class Variables:
    """How to compute the model's variables: small enough to send to every worker."""

    recipe: Recipe
    outcome: Expression | None
    offset: Expression | None

    def on(self, block: Block, spare_lines: int = 0) -> ModelBlock:
        """`spare_lines` are left unfilled below the columns, to save a copy when more are to be stacked."""
        columns = np.empty((self.recipe.width + spare_lines, len(block)))
        self.recipe.fill(block, columns)
        outcome = np.zeros(len(block)) if self.outcome is None else evaluate(self.outcome, block)
        offset = None if self.offset is None else np.broadcast_to(evaluate(self.offset, block), len(block))
        return ModelBlock(columns, outcome, offset)


@dataclass(frozen=True)
class Whitening:
    """What a worker needs to see rows as a fit does."""

    variables: Variables
    loss: Loss
    coefficients: Array
    whitener: Array
    leverage_slack: float
    around: Array | None


class WhitenedBlock:
    """Weighted rows in coordinates where the fit's columns are orthonormal.

    Under frequency weights each figure is that of one observation, and sums must use `count`.
    """

    def __init__(self, whitening: Whitening, block: Block) -> None:
        self.block, self.count, self._whitening = block, block.count, whitening
        self.model = whitening.variables.on(block)
        at = whitening.coefficients if whitening.around is None else whitening.around
        self.root_weight, self.residual = self.model.residuals(whitening.loss, at, block.weight)
        if whitening.around is not None:
            step = (whitening.coefficients - at) @ self.model.columns
            self.residual -= step if self.root_weight is None else step * self.root_weight

    @cached_property
    def columns(self) -> Array:
        """Rank × rows."""
        columns = self._whitening.whitener.T @ self.model.columns
        if self.root_weight is not None:
            columns *= self.root_weight
        return columns

    @cached_property
    def leverage(self) -> Array:
        return np.einsum("ij,ij->j", self.columns, self.columns) + self._absorbed_leverage

    @cached_property
    def _absorbed_leverage(self) -> Array | float:
        per_weight = self.model.absorbed_leverage
        if per_weight is None:
            return 0.0
        return per_weight if self.root_weight is None else per_weight * self.root_weight**2

    @cached_property
    def root_unabsorbed(self) -> Array:
        """The factor by which absorbed effects shrink each row's error, on average."""
        return np.sqrt(np.maximum(1 - self._absorbed_leverage, NEGLIGIBLE))

    @cached_property
    def inflation(self) -> Array:
        return self.inflation_at(self.leverage)

    def inflation_at(self, leverage: Array) -> Array:
        return inflation(leverage, self._whitening.leverage_slack)

    @cached_property
    def root_count(self) -> Array | float:
        return 1.0 if self.count is None else np.sqrt(self.count)

    @cached_property
    def row_scale(self) -> Array | float:
        """The root of each row's working weight times its count, which weights a column as the fit does."""
        return self.root_count if self.root_weight is None else self.root_weight * self.root_count

    def weighted(self, variables: Array) -> Array:
        """Times `row_scale`. Where that is 1 they are not copied."""
        return variables if isinstance(self.row_scale, float) else variables * self.row_scale


def inflation(leverage: Array, slack: float) -> Array:
    """1 / (1 − leverage), and 0 for a *lone row*: one that alone determines some direction."""
    rest = 1 - leverage
    if not rest.min(initial=1.0) > slack:
        rest[rest <= slack] = np.inf
    return np.reciprocal(rest, out=rest)


Probe = Callable[[WhitenedBlock], Any]


@dataclass(frozen=True)
class WorkingRows:
    """A model's rows with its loss: the way to make a pass over them as some fit sees them."""

    rows: Rows
    variables: Variables
    loss: Loss
    around: Array | None = None  # Coefficients at which the weights are fixed, in place of the fit's own.
    nested_in_clusters: int = 0  # Absorbed effects that the clusters' small-sample factor does not count.

    def sweep(self, fit: Fit, label: str, *probes: Probe | None, least_rows: int = 0) -> tuple[Any, ...]:
        """One pass that gives each probe's merged result, and None for a probe that is None."""
        work = partial(_apply, self.whitening(fit), probes)
        return self.rows.sweep(work, label, self.variables.recipe.width, least_rows)

    def whitening(self, fit: Fit) -> Whitening:
        """How this fit sees the rows."""
        return Whitening(
            self.variables, self.loss, fit.coefficients, fit.whitener, fit.leverage_slack, self.around
        )


def _apply(whitening: Whitening, probes: Sequence[Probe | None], block: Block) -> tuple[Any, ...]:
    view = WhitenedBlock(whitening, block)
    return tuple(None if probe is None else probe(view) for probe in probes)
