"""Each row's score and share of the information, in a fit's whitened coordinates, and their sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices, lengths, stretches
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.tolerances import NO_INFORMATION
from reportgen.engine.kinds.profiled.held import HeldRows
from reportgen.engine.kinds.profiled.likelihood import Point
from reportgen.engine.passes.additions import without_spanned
from reportgen.engine.passes.group_sums import sums_by
from reportgen.engine.passes.segments import Segment
from reportgen.engine.results import GroupScores, Pull

AT_OPTIMUM = 1e-6  # A fit whose last step lowered the deviance by more is only one step from elsewhere.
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

    @cached_property
    def leverage(self) -> Array:
        """Of one observation."""
        return np.minimum(np.einsum("ij,ij->j", self.roots, self.roots) / self.count, MOST_LEVERAGE)

    @cached_property
    def moves(self) -> Array:
        """Rank × rows: the Newton step −(I − zzᵀ)⁻¹s that follows when one observation is left out."""
        along = np.einsum("ij,ij->j", self.roots, self.scores)
        moves = self.roots * (along / (self.count * (1 - self.leverage)))
        moves += self.scores
        moves /= -self.count
        return moves

    def meat(self, leverage_power: float) -> Array:
        """Σ sᵢsᵢᵀ/(1 − hᵢ)ᵏ over the observations: the sandwich of Lin and Wei (1989) for k = 0."""
        scores = self.scores / np.sqrt(self.count * (1 - self.leverage) ** leverage_power)
        return scores @ scores.T

    def restricted_meat(self, hypothesis: Array) -> Array:
        """The meat along a hypothesis, from the scores of the fit without its columns."""
        along = hypothesis @ self.roots
        scores = hypothesis @ self.scores + along * ((hypothesis @ self.fit.effects) @ along)
        return (scores / self.count) @ scores.T

    def segment(self, rows: Indices) -> Segment:
        """The sums over these rows."""
        roots = self.roots.take(rows, axis=1)
        return Segment(
            roots @ roots.T, self.scores.take(rows, axis=1).sum(axis=1), 0.0, self.count[rows].sum()
        )

    def pull(self, white: Array, rows: Indices) -> Pull:
        """How these rows draw on some whitened quantities."""
        directions = white / lengths(white)[:, None]
        information = np.square(directions @ self.roots[:, rows]).sum()
        return Pull(len(rows), information, directions @ self.scores[:, rows].sum(axis=1))

    def within_groups(self, codes: Indices, whites: Sequence[Array]) -> Iterator[GroupScores]:
        """For each set of whitened quantities, the sums within the groups that these codes give."""
        for white in whites:
            directions = white / lengths(white)[:, None]
            scores = directions @ self.scores
            squares = np.square(scores).sum(axis=0)
            shares = np.square(directions @ self.roots).mean(axis=0)
            yield GroupScores(
                sums_by(codes, scores), *sums_by(codes, np.array([squares, squares**2, shares]))
            )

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


def _whitened(held: HeldRows, fit: Fit) -> Array:
    return (held.to_held @ fit.whitener).T @ held.sample.columns


def _inverse_square_root(gram: Array) -> Array:
    """The symmetric one, which changes the roots least."""
    values, vectors = np.linalg.eigh(gram)
    return (vectors / np.sqrt(np.maximum(values, NO_INFORMATION))) @ vectors.T
