"""A model's rows in memory, and its fits in the form that the rest of the engine knows.

The *held* columns span the working columns, less the constant. They are scaled so that their information
is the identity where all coefficients are zero, which keeps every digit when inputs are near copies.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.newton import SEPARATED
from reportgen.engine.kinds.profiled.likelihood import Likelihood, Point
from reportgen.engine.kinds.profiled.newton import Sample
from reportgen.engine.passes.working import Variables
from reportgen.engine.problem import Problem
from reportgen.engine.rows.sweep import Block, Rows

NEVER_INFORMED = 1e-10  # Of the rows' mean curvature: the outcomes say nothing of a direction with less.
LOST_ROUNDING = 1e-7  # Of a column's spread: what may be left of it when a direction is taken out.


def row_columns(rows: Rows) -> tuple[Indices, Array, Array]:
    """Each row's number, prior weight and count of observations."""
    numbers, weight, count = rows.gathered(_row_columns)
    return numbers.astype(np.intp), weight, count


def _row_columns(block: Block) -> Array:
    ones = np.ones(len(block))
    weight, count = (ones if each is None else each for each in (block.weight, block.count))
    return np.array([block.numbers, weight, count])


class Subspace(NamedTuple):
    """Some directions, in the working coefficients and in the held ones, where they are orthonormal."""

    working: Array
    held: Array


@dataclass(frozen=True)
class HeldRows:
    """A sample, and how its columns stand to the design's."""

    sample: Sample
    to_held: Array  # Held coefficients = to_held @ working coefficients.
    geometry: Fit

    def subspace(self, basis: Array) -> Subspace:
        """What these combinations of working columns span, beyond the constant."""
        whitener = Fit(self.geometry.factored, basis).whitener
        left, values, right = np.linalg.svd(self.to_held @ whitener, full_matrices=False)
        spanned = values > SEPARATED * values.max(initial=0.0)
        return Subspace(whitener @ right[spanned].T / values[spanned], left[:, spanned])

    def narrowed(self, subspace: Subspace) -> "HeldRows":
        """With only these directions, which is quicker. Its fits say nothing of the other columns."""
        sample = replace(self.sample, columns=subspace.held.T @ self.sample.columns)
        return HeldRows(sample, subspace.held.T @ self.to_held, self.geometry)

    def fit_at(self, coefficients: Array, point: Point, basis: Array) -> Fit:
        """One Newton step within the basis, from these working coefficients and their point.

        The constant is given a line of its own, orthogonal to the others, and takes no step.
        """
        inputs, columns = self.geometry.factored, self.sample.columns
        values, vectors = np.linalg.eigh(point.information(columns))
        finite = values > SEPARATED
        roots, vectors = np.sqrt(values[finite]), vectors[:, finite]
        mass = max(point.curvature.sum(), SEPARATED * inputs.mass)
        factored = _with_lines(inputs, mass, (vectors * roots).T @ self.to_held, lossy=not finite.all())
        residual = np.zeros(len(factored.columns))
        residual[1 : len(roots) + 1] = columns @ point.gradient @ vectors / roots
        residual[-1] = np.sqrt(max(self.geometry.residual_df, 0))  # As for residuals of variance 1.
        return Fit(replace(factored, residual=residual, start=coefficients, deviance=point.deviance), basis)


def hold(problem: Problem, likelihood: Likelihood, strata: Indices | None) -> tuple[HeldRows, Point]:
    """The rows, and the point where all coefficients are zero.

    With strata, the geometry is that within them. It also lacks any direction on which no outcome bears,
    such as one that is the same for all the rows that are at risk together.
    """
    pooled, mass = problem.geometry, likelihood.weight * likelihood.count
    probe = partial(_orthonormal_columns, problem.variables, pooled.whitener[:, 1:])
    stacked = problem.rows.gathered(probe, problem.design.width)
    columns, offset = stacked[:-1], stacked[-1].copy()
    if strata is not None:
        totals = np.bincount(strata, mass)
        for line in columns:
            line -= (np.bincount(strata, line * mass) / totals)[strata]

    null = likelihood.at(offset)
    values, vectors = np.linalg.eigh(null.information(columns))
    informed = values > NEVER_INFORMED * null.curvature.sum() / mass.sum()
    roots, vectors = np.sqrt(values[informed]), vectors[:, informed]
    columns = (vectors / roots).T @ columns
    to_held = (vectors * roots).T @ (pooled.span.orthonormal[:, 1:].T @ pooled.factored.columns)
    to_held[:, 0] = 0.0

    geometry = pooled
    if strata is not None or not informed.all():
        lines = np.linalg.cholesky((columns * mass) @ columns.T).T @ to_held
        factored = _with_lines(pooled.factored, pooled.factored.mass, lines, lossy=not informed.all())
        geometry = Fit(factored, pooled.basis)
    return HeldRows(Sample(likelihood, columns, offset), to_held, geometry), null


def _orthonormal_columns(variables: Variables, whitener: Array, block: Block) -> Array:
    """With the offset as a last line."""
    model = variables.on(block)
    offset = np.zeros(len(block)) if model.offset is None else model.offset
    return np.vstack([whitener.T @ model.columns, offset])


def _with_lines(inputs: Factored, mass: float, lines: Array, lossy: bool) -> Factored:
    """The factor whose constant has this mass, and whose centred columns are these lines.

    If they are `lossy`, a direction was taken out of them, and what is left of it must count as rounding.
    """
    columns = np.zeros_like(inputs.columns)
    columns[0] = inputs.columns[0] * np.sqrt(mass / inputs.mass)
    columns[1 : len(lines) + 1] = lines
    rounding = inputs.rounding
    if lossy:
        rounding = np.maximum(
            rounding, LOST_ROUNDING * lengths(inputs.columns[1:], axis=0) / np.sqrt(inputs.mass)
        )
    return replace(inputs, columns=columns, rounding=rounding, residual=np.zeros(len(columns)))
