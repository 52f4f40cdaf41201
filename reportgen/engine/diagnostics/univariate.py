"""Each term fitted alone with a constant, and the range of those estimates with one row left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import (
    NO_INFORMATION,
    RESTS_ON_ROW,
    Array,
    Indices,
    lengths,
    sparse_product,
    sums_of_runs,
)
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.design import Design
from reportgen.engine.diagnostics.contributions import Loss, Variables, WorkingRows, inflation
from reportgen.engine.model import UnivariateFits
from reportgen.engine.rows.sweep import Block, Range


class UnivariateFit(NamedTuple):
    design_qr: Fit  # The term and a constant, under the prior weights.
    refit: Refitted
    scale: float


@dataclass(frozen=True)
class _Batch:
    """Many solo fits, stacked so that one product serves them all."""

    coefficients: Array  # A line for each term.
    constant_leverage: Array  # For each term.
    slopes: Array  # A line for each column: whitened, and orthogonal to the constant.
    directions: Array  # A line for each column: how a row's residual moves it, per unscaled standard error.
    sizes: Indices  # Each term's number of columns.

    @staticmethod
    def of(refit: Refitted, contrasts: Array) -> "_Batch":
        """One term's, given its coefficients in the refit's whitened coordinates."""
        root = refit.covariance_root
        rotated = root @ np.linalg.qr(contrasts.T, mode="complete")[0]  # The last direction is the constant.
        return _Batch(
            coefficients=refit.coefficients[None],
            constant_leverage=rotated[:1, -1] ** 2,
            slopes=rotated[:, :-1].T,
            directions=(contrasts / lengths(contrasts)[:, None]) @ root.T,
            sizes=np.array([len(contrasts)]),
        )

    @staticmethod
    def stacked(batches: Sequence["_Batch"]) -> "_Batch":
        return _Batch(
            np.concatenate([each.coefficients for each in batches]),
            np.concatenate([each.constant_leverage for each in batches]),
            np.concatenate([each.slopes for each in batches]),
            np.concatenate([each.directions for each in batches]),
            np.concatenate([each.sizes for each in batches]),
        )


def univariate_estimates(
    working: WorkingRows, design: Design, fits: Sequence[UnivariateFit]
) -> UnivariateFits:
    """`fits` has one for each term. The ranges take one pass, by the formula of `one_row`."""
    estimate, unscaled, error, low, high = np.full((5, design.width), np.nan)
    batches, ranged = [], []
    for term, (design_qr, refit, scale) in zip(design.terms, fits, strict=True):
        columns = list(term.columns)
        quantities = design.to_raw[columns]
        estimate[columns] = np.where(design_qr.determines(quantities), refit.estimates(quantities), np.nan)
        if refit.covariance_root.shape[1] > len(columns) and np.isfinite(estimate[columns]).all():
            contrasts = quantities @ refit.covariance_root
            unscaled[columns] = lengths(contrasts)
            error[columns] = lengths(contrasts) * np.sqrt(scale)
            batches.append(_Batch.of(refit, contrasts))
            ranged += columns
    if batches:
        probe = partial(_moves, working.variables, working.loss, _Batch.stacked(batches))
        moves, lone_rows = working.rows.sweep(probe, "Fitting each term alone", design.width)
        unit = np.where(lone_rows > 0, np.nan, unscaled[ranged])
        low[ranged] = estimate[ranged] - moves.high * unit
        high[ranged] = estimate[ranged] - moves.low * unit
    return UnivariateFits(estimate, error, low, high)


def _moves(variables: Variables, loss: Loss, batch: _Batch, block: Block) -> tuple[Range, Array]:
    """The range of what one row adds to each coefficient, and the number of rows that it rests on alone."""
    model = variables.on(block)
    root_weight, residual = model.residuals(loss, batch.coefficients, block.weight)
    along = sparse_product(batch.directions, model.columns)
    one_column_each = len(batch.slopes) == len(batch.sizes)
    if one_column_each:  # A term's direction is then its whitened slope.
        leverage = np.square(along)
    else:
        leverage = sums_of_runs(np.square(batch.slopes @ model.columns), batch.sizes)
    if model.absorbed_leverage is None:  # The constant's column is all ones, unless rows were decorrelated.
        squares = np.square(model.columns[0])
        leverage += batch.constant_leverage[:, None] * (1.0 if (squares == 1).all() else squares)
    else:
        leverage += model.absorbed_leverage
    if root_weight is not None:
        leverage *= root_weight**2
        residual *= root_weight
    factor = inflation(leverage, NO_INFORMATION)

    lone_rows = np.zeros(len(along))
    if not factor.min() > 0:
        lone = np.where(factor == 0, 1.0 if root_weight is None else root_weight, 0.0)
        lone_rows = (np.abs(along) * np.repeat(lone, batch.sizes, axis=0) > RESTS_ON_ROW).sum(axis=1)
    factor *= residual
    along *= factor if one_column_each else np.repeat(factor, batch.sizes, axis=0)
    return Range.of(along), lone_rows
