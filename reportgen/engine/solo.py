"""Each term fitted alone with a constant, on the audited rows and weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import Model
from reportgen.engine.one_row import DEPENDS
from reportgen.engine.refits import Refitted
from reportgen.engine.rows.merging import Lowest
from reportgen.engine.rows.sweep import Block
from reportgen.engine.sample import Specification, inflation

LEVERAGE_SLACK = 1e-11


@dataclass(frozen=True)
class Solos:
    """By raw column: the solo estimate, and its range with one row left out."""

    estimate: Array
    error: Array  # Classical. A GLM's is unscaled.
    low: Array
    high: Array


@dataclass(frozen=True)
class _Batch:
    """Many solo fits, stacked so that one product serves them all."""

    coefficients: Array  # A line for each term.
    constant_leverage: Array
    slopes: Array  # A line for each column: whitened, and orthogonal to the constant.
    directions: Array  # How a row's weighted residual moves each raw coefficient, per standard error.
    sizes: Indices


def fit_solos(model: Model) -> Solos:
    design = model.design
    estimate, error, low, high = np.full((4, design.width), np.nan)
    pieces, ranged, scales = [], [], []
    geometries = [model.geometry_of(design.raw_basis(term.columns)) for term in design.terms]
    for term, geometry, solo in zip(design.terms, geometries, _solo_fits(model, geometries), strict=True):
        columns = list(term.columns)
        quantities = design.to_raw[columns]
        estimate[columns] = np.where(geometry.determines(quantities), solo.estimates(quantities), np.nan)
        if solo.spread.shape[1] > len(columns) and np.isfinite(estimate[columns]).all():
            white = quantities @ solo.spread
            scale = np.divide(geometry.squares, geometry.residual_df) if model.family.linear else 1.0
            error[columns] = lengths(white) * np.sqrt(scale)
            turned = solo.spread @ np.linalg.qr(white.T, mode="complete")[0]
            directions = (white / lengths(white)[:, None]) @ solo.spread.T
            pieces.append(
                (solo.coefficients[None], turned[:1, -1] ** 2, turned[:, :-1].T, directions, [len(columns)])
            )
            ranged += columns
            scales += list(lengths(white))
    if pieces:
        batch = _Batch(*(np.concatenate(stack) for stack in zip(*pieces, strict=True)))
        probe = partial(_ranges, model.specification, batch)
        fall, negated_rise, undetermined = model.rows.sweep(probe, "Fitting each term alone", design.width)
        usable = np.where(undetermined > 0, np.nan, scales)
        low[ranged] = estimate[ranged] + fall.value * usable
        high[ranged] = estimate[ranged] - negated_rise.value * usable
    return Solos(estimate, error, low, high)


def _solo_fits(model: Model, geometries: list[Fit]) -> Iterable[Refitted]:
    if model.family.linear:
        return [Refitted(fit.coefficients, fit.whitener, fit.basis[:, :0], fit.basis) for fit in geometries]
    return model.refit(model.plan(fit.basis) for fit in geometries)


def _ranges(specification: Specification, batch: _Batch, block: Block) -> tuple[Lowest, Lowest, Array]:
    sample = specification.sample(block)
    root_weight, residual, _ = sample.residuals(batch.coefficients, block.weight)
    several = len(batch.slopes) > len(batch.sizes)
    along = batch.directions @ sample.columns
    if several:
        squares = np.square(batch.slopes @ sample.columns)
        leverage = np.add.reduceat(squares, np.cumsum(batch.sizes) - batch.sizes)
    else:
        leverage = np.square(along)  # With one column a term, its direction is its whitened slope.
    leverage += batch.constant_leverage[:, None]
    if root_weight is not None:
        leverage *= root_weight**2
    factor = inflation(leverage, LEVERAGE_SLACK)
    undetermined = np.zeros(len(along))
    if not factor.all():
        lone = (factor == 0) * (1.0 if root_weight is None else root_weight)
        undetermined = (np.abs(along) * np.repeat(lone, batch.sizes, axis=0) > DEPENDS).sum(axis=1)
    factor *= residual if root_weight is None else residual * root_weight
    along *= np.repeat(factor, batch.sizes, axis=0) if several else factor
    return Lowest(-along.max(axis=1)), Lowest(along.min(axis=1)), undetermined
