"""Each row's score and share of the information, in a fit's whitened coordinates, and their sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices, stretches
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.tolerances import NO_INFORMATION
from reportgen.engine.kinds.profiled.held import HeldRows
from reportgen.engine.kinds.profiled.likelihood import Point
from reportgen.engine.passes.additions import without_spanned
from reportgen.engine.passes.contributions import ALL_ROWS, Contributions, Probe, probed
from reportgen.engine.rows.sweep import Block, Rows

AT_OPTIMUM = 1e-6  # A fit whose last step lowered the deviance by more is only one step from elsewhere.
FITS_KEPT = 2  # Whose scores stay in memory: the audited fit's and the reduced one's.
MOST_LEVERAGE = 0.99  # Leverage is approximate here, so only a refit can show that a row is alone.


@dataclass(frozen=True)
class RowScores:
    """With these a fit looks like least squares: row i has the score sᵢ, and the information zᵢzᵢᵀ.

    Both are of all the row's observations together. The first coordinate is the constant's.
    """

    held: HeldRows
    fit: Fit
    point: Point
    step: Array  # From the point to the fit.
    scores: Array  # Rank × rows.
    roots: Array  # Rank × rows, and orthonormal.

    @staticmethod
    def of(held: HeldRows, fit: Fit, point: Point) -> "RowScores":
        """`point` is that of the fit's start. If the fit is a step from there, so are the scores."""
        scores, roots = point.row_parts(_whitened(held, fit))
        constant = fit.factored.columns[0] @ fit.whitener / np.sqrt(fit.factored.mass)
        scores[0], roots[0] = constant[0] * point.gradient, constant[0] * np.sqrt(point.curvature)
        roots = _inverse_square_root(roots @ roots.T) @ roots
        step = fit.whiten_change(fit.coefficients - fit.factored.start)
        if fit.decrement > AT_OPTIMUM * held.sample.unit:
            scores -= roots * (step @ roots)
        return RowScores(held, fit, point, step, scores, roots)

    @property
    def at_optimum(self) -> bool:
        """Whether the fit maximises the likelihood, so that refits can be compared with it."""
        return self.fit.decrement <= AT_OPTIMUM * self.held.sample.unit

    @property
    def count(self) -> Array:
        return self.held.sample.likelihood.count

    def columns(self) -> Array:
        """The fit's whitened columns, unweighted. The constant's is zero."""
        return _whitened(self.held, self.fit)

    def addition_sums(self, added: Array, sizes: Sequence[int]) -> list[AdditionSums]:
        """For each set of extra columns. They are stacked in `added`, and the sets have these sizes."""
        point, own = self.point, self.held.sample.columns
        weighted, spent = added * point.curvature, point.spent(added)
        cross = (self.held.to_held @ self.fit.whitener).T @ (own @ weighted.T - self._spent @ spent.T)
        score = added @ point.gradient - self.step @ cross
        found = []
        for part in stretches(sizes):
            whole = weighted[part] @ added[part].T
            gram = whole - spent[part] @ spent[part].T
            found.append(without_spanned(AdditionSums(cross[:, part], gram, score[part]), whole))
        return found

    @cached_property
    def drift(self) -> AdditionSums:
        """`Point.drift`, for the whitened columns."""
        directions = self.held.to_held @ self.fit.whitener
        cross, gram, score = self.point.drift(self.held.sample.columns)
        return AdditionSums(
            directions.T @ cross @ directions, directions.T @ gram @ directions, score @ directions
        )

    @cached_property
    def _spent(self) -> Array:
        return self.point.spent(self.held.sample.columns)


class HeldBlock(Contributions):
    """The contributions of the held rows in one stretch."""

    leverage_slack = 0.0

    def __init__(self, rows: RowScores, numbers: Indices, stretch: slice = ALL_ROWS) -> None:
        self._rows, self._stretch, self.numbers = rows, stretch, numbers
        count = rows.count[stretch]
        self.count = None if (count == 1).all() else count
        self.residual = rows.point.gradient[stretch] / count

    @staticmethod
    def of(rows: RowScores, block: Block) -> "HeldBlock":
        view = HeldBlock(rows, block.numbers, slice(block.first_position, block.first_position + len(block)))
        view.block = block
        return view

    @cached_property
    def roots(self) -> Array:
        return self._rows.roots[:, self._stretch] / self.root_count

    @cached_property
    def scores(self) -> Array:
        scores = self._rows.scores[:, self._stretch]
        return scores if self.count is None else scores / self.count

    @cached_property
    def leverage(self) -> Array:
        return np.minimum(np.einsum("ij,ij->j", self.roots, self.roots), MOST_LEVERAGE)


class HeldScores:
    """The `FitRows` of held rows. A fit's scores are computed when first asked for."""

    def __init__(self, rows: Rows, held: HeldRows, points: WeakKeyDictionary[Fit, Point]) -> None:
        self.rows, self._held = rows, held
        self.points = points  # Where each fit takes its step from.
        self._scores: dict[Fit, RowScores] = {}

    def of(self, fit: Fit) -> RowScores:
        if fit not in self._scores:
            if len(self._scores) == FITS_KEPT:
                self._scores.popitem()
            self._scores[fit] = RowScores.of(self._held, fit, self.points[fit])
        return self._scores[fit]

    def sweep(self, fit: Fit, label: str, *probes: Probe | None, least_rows: int = 0) -> tuple[Any, ...]:
        return self.rows.sweep(
            partial(probed, partial(HeldBlock.of, self.of(fit)), probes), label, fit.rank, least_rows
        )


def _whitened(held: HeldRows, fit: Fit) -> Array:
    return (held.to_held @ fit.whitener).T @ held.sample.columns


def _inverse_square_root(gram: Array) -> Array:
    """The symmetric one, which changes the roots least."""
    values, vectors = np.linalg.eigh(gram)
    return (vectors / np.sqrt(np.maximum(values, NO_INFORMATION))) @ vectors.T
