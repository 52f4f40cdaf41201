"""What each row contributes to a fit. Every diagnostic of rows is written once, on this interface.

All is in whitened coordinates, where the fit's information (the sandwich's bread) is the identity. One
observation of row i has the score sᵢ, the information zᵢzᵢᵀ and the leverage hᵢ = |zᵢ|².
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, Indices, sparse_product
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.recipe import Recipe
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.inputs.formula.expressions import Expression

ALL_ROWS = slice(None)


class Contributions(ABC):
    """Those of one block of rows. Each figure is that of one observation, so sums must use `count`."""

    block: Block
    numbers: Indices  # Each row's number in the data.
    count: Array | None  # How many observations each row stands for. None means 1.
    residual: Array  # Pearson's, or whatever stands in for it: a figure for each row.
    leverage_slack: float  # How near to 1 a leverage must be to count as 1.

    @cached_property
    @abstractmethod
    def roots(self) -> Array:
        """z, as rank × rows."""

    @cached_property
    @abstractmethod
    def scores(self) -> Array:
        """s, as rank × rows."""

    @cached_property
    @abstractmethod
    def leverage(self) -> Array:
        """h, with that of any absorbed effects."""

    @cached_property
    def root_unabsorbed(self) -> Array | float:
        """The factor by which absorbed effects shrink each row's error, on average."""
        return 1.0

    @cached_property
    def root_count(self) -> Array | float:
        return 1.0 if self.count is None else np.sqrt(self.count)

    @cached_property
    def inflation(self) -> Array:
        """1/(1 − h), and 0 for a lone row."""
        return inflation(self.leverage, self.leverage_slack)

    def along(self, contrasts: Array | None, rows: Indices | slice = ALL_ROWS) -> tuple[Array, Array]:
        """w·z and w·s for some whitened quantities w, each as quantities × rows. With None, z and s."""
        roots, scores = self.roots[:, rows], self.scores[:, rows]
        return (roots, scores) if contrasts is None else (contrasts @ roots, contrasts @ scores)

    def dfbeta(self, contrasts: Array | None = None) -> tuple[Array, Array]:
        """w·z, and the change in w when the row is left out, each as quantities × rows.

        That is one Newton step, −(I − zzᵀ)⁻¹s (Pregibon, 1981), which is exact for least squares (Belsley,
        Kuh and Welsch, 1980). Without `contrasts`, the quantities are all the whitened coefficients.
        """
        roots, scores = self.along(contrasts)
        return roots, -scores - roots * (np.einsum("ij,ij->j", self.roots, self.scores) * self.inflation)


def inflation(leverage: Array, slack: float) -> Array:
    """1 / (1 − leverage), and 0 for a *lone row*: one that alone determines some direction."""
    rest = 1 - leverage
    if not rest.min(initial=1.0) > slack:
        rest[rest <= slack] = np.inf
    return np.reciprocal(rest, out=rest)


Probe = Callable[[Any], Any]  # From a block's contributions to a result that can be merged.


class FitRows(Protocol):
    """A model's rows, and the way to make a pass over their contributions to any of its fits."""

    @property
    def rows(self) -> Rows: ...

    def sweep(self, fit: Fit, label: str, *probes: Probe | None, least_rows: int = 0) -> tuple[Any, ...]:
        """One pass that gives each probe's merged result, and None for a probe that is None."""


def probed(
    view: Callable[[Block], Contributions], probes: Sequence[Probe | None], block: Block
) -> tuple[Any, ...]:
    """The work of such a pass on one block."""
    contributions = view(block)
    return tuple(None if probe is None else probe(contributions) for probe in probes)


# A block of rows as a weighted least-squares problem, which is what a fit looks like close up.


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


class WorkingBlock(Contributions):
    """The contributions of weighted least squares, where each score is the row's root times its residual."""

    def __init__(self, whitening: Whitening, block: Block) -> None:
        self.block, self.count, self._whitening = block, block.count, whitening
        self.numbers, self.leverage_slack = block.numbers, whitening.leverage_slack
        self.model = whitening.variables.on(block)
        at = whitening.coefficients if whitening.around is None else whitening.around
        self.root_weight, self.residual = self.model.residuals(whitening.loss, at, block.weight)
        if whitening.around is not None:
            step = (whitening.coefficients - at) @ self.model.columns
            self.residual -= step if self.root_weight is None else step * self.root_weight

    @cached_property
    def roots(self) -> Array:
        columns = self._whitening.whitener.T @ self.model.columns
        if self.root_weight is not None:
            columns *= self.root_weight
        return columns

    @cached_property
    def scores(self) -> Array:
        return self.roots * self.residual

    def along(self, contrasts: Array | None, rows: Indices | slice = ALL_ROWS) -> tuple[Array, Array]:
        """The quantities are fewer to transform than the rows."""
        whitener = self._whitening.whitener.T
        roots = (whitener if contrasts is None else contrasts @ whitener) @ self.model.columns[:, rows]
        if self.root_weight is not None:
            roots *= self.root_weight[rows]
        return roots, roots * self.residual[rows]

    def dfbeta(self, contrasts: Array | None = None) -> tuple[Array, Array]:
        """Here the step is −z·e/(1 − h)."""
        roots = self.roots if contrasts is None else contrasts @ self.roots
        return roots, roots * (-self.residual * self.inflation)

    @cached_property
    def leverage(self) -> Array:
        return np.einsum("ij,ij->j", self.roots, self.roots) + self._absorbed_leverage

    @cached_property
    def _absorbed_leverage(self) -> Array | float:
        per_weight = self.model.absorbed_leverage
        if per_weight is None:
            return 0.0
        return per_weight if self.root_weight is None else per_weight * self.root_weight**2

    @cached_property
    def root_unabsorbed(self) -> Array | float:
        return np.sqrt(np.maximum(1 - self._absorbed_leverage, NEGLIGIBLE))

    @cached_property
    def row_scale(self) -> Array | float:
        """The root of each row's working weight times its count, which weights a column as the fit does."""
        return self.root_count if self.root_weight is None else self.root_weight * self.root_count

    def weighted(self, variables: Array) -> Array:
        """Times `row_scale`. Where that is 1 they are not copied."""
        return variables if isinstance(self.row_scale, float) else variables * self.row_scale


@dataclass(frozen=True)
class WorkingRows:
    """A model's rows with its loss: the way to make a pass over them as some fit sees them."""

    rows: Rows
    variables: Variables
    loss: Loss
    around: Array | None = None  # Coefficients at which the weights are fixed, in place of the fit's own.
    nested_in_clusters: int = 0  # Absorbed effects that the clusters' small-sample factor does not count.

    def sweep(self, fit: Fit, label: str, *probes: Probe | None, least_rows: int = 0) -> tuple[Any, ...]:
        """See `FitRows`."""
        work = partial(probed, partial(WorkingBlock, self.whitening(fit)), probes)
        return self.rows.sweep(work, label, self.variables.recipe.width, least_rows)

    def whitening(self, fit: Fit) -> Whitening:
        """How this fit sees the rows."""
        return Whitening(
            self.variables, self.loss, fit.coefficients, fit.whitener, fit.leverage_slack, self.around
        )
