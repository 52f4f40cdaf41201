"""The likelihood of a cumulative-link model, F⁻¹(P(level ≤ j)) = θⱼ − η, with θ profiled out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.newton import NewtonSearch
from reportgen.engine.kinds.ordinal.links import CumulativeLink, CutTerms
from reportgen.engine.kinds.profiled.likelihood import STRETCH, Likelihood, Point, RowParts, weighted_products
from reportgen.engine.kinds.profiled.newton import FIRST_REACH
from reportgen.engine.passes.group_sums import sums_by

# The thresholds are settled when another step would lower the deviance by less than this. Within a search
# a rough figure serves, since each point allows for that step, and the next one starts from it.
SETTLED, SETTLED_IN_SEARCH = 1e-14, 1e-3
FEW_LEVELS = 10  # Sums over so few are quickest as a product of matrices.
RIDGE = 1e-14  # Of the rows' weight. It keeps a threshold that separation has freed from an infinite step.


@dataclass(frozen=True)
class CumulativeLikelihood(Likelihood):
    """Every level must have a row."""

    levels: Indices  # Each row's, from 0.
    weight: Array
    count: Array
    link: CumulativeLink
    names: tuple[str, ...]  # Of the levels, as a report may print them.

    @cached_property
    def mass(self) -> Array:
        return self.weight * self.count

    @cached_property
    def total(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def shares(self) -> Array:
        """For each threshold, the share of the rows below it."""
        return np.cumsum(np.bincount(self.levels, self.mass))[:-1] / self.total

    @cached_property
    def _members(self) -> Array | None:
        """Levels × rows, with 1 for a row's own level. None if there are too many levels to hold that."""
        levels = np.arange(len(self.names))
        return (self.levels == levels[:, None]).astype(float) if len(levels) <= FEW_LEVELS else None

    def by_level(self, lines: Array, weight: Array | None = None) -> Array:
        """Lines × levels: the weighted sums over each level's rows."""
        members = self._members
        if members is not None and weight is not None and len(lines) > len(members):
            return lines @ (members * weight).T
        weighted = lines if weight is None else lines * weight
        if members is not None:
            return weighted @ members.T
        return sums_by(self.levels, weighted).reshape(len(lines), len(self.names))

    def terms(self, thresholds: Array, predictor: Array) -> Array:
        """The link's `CutTerms` as lines, times the rows' weights."""
        edges = np.concatenate([[-np.inf], thresholds, [np.inf]])
        lines = np.empty((len(CutTerms._fields), len(predictor)))
        for start in range(0, len(predictor), STRETCH):
            rows = slice(start, start + STRETCH)
            terms = self.link.terms(edges, self.levels[rows], predictor[rows])
            for line, values in zip(lines, terms, strict=True):
                np.multiply(values, self.mass[rows], out=line[rows])
        return lines

    def at(self, predictor: Array, near: Point | None = None) -> Point:
        """Newton's method on the thresholds alone."""
        unit = self.total / self.count.sum()
        if isinstance(near, OrdinalPoint):
            start, tolerance = near.thresholds_for(predictor), SETTLED_IN_SEARCH
        else:
            start = self.link.quantile(self.shares) + np.average(predictor, weights=self.mass)
            tolerance = SETTLED
        search, reach = NewtonSearch(start, tolerance * unit), max(FIRST_REACH, np.abs(predictor).max())
        while search.goes_on:
            point = OrdinalPoint(self, predictor, search.trial)
            if search.accepts(-2 * point.log_likelihood if np.isfinite(point.deviance) else np.nan):
                share = reach / np.abs(point.step).max(initial=reach)
                search.take(share * point.step, -2 * point.log_likelihood, point.decrement)
        if not search.done:
            point.deviance = np.nan
        return point

    def only(self, rows: Indices, count: Array) -> Likelihood:
        levels = self.levels[rows]
        present = np.bincount(levels, minlength=len(self.names)) > 0
        names = tuple(name for name, kept in zip(self.names, present, strict=True) if kept)
        return CumulativeLikelihood(
            np.cumsum(present)[levels] - 1, self.weight[rows], count, self.link, names
        )

    def halves(self) -> dict[str, Likelihood]:
        """The outcome cut in two, at the thresholds that are nearest to its quartiles."""
        if len(self.shares) < 2:
            return {}
        low = int(np.abs(self.shares[:-1] - 0.25).argmin())
        high = low + 1 + int(np.abs(self.shares[low + 1 :] - 0.75).argmin())
        return {
            f"for the step from {self.names[j]} to {self.names[j + 1]}": CumulativeLikelihood(
                (self.levels > j).astype(np.intp), self.weight, self.count, self.link, self.names[j : j + 2]
            )
            for j in (low, high)
        }


class OrdinalPoint(Point):
    """Its deviance and gradient are those after one more step of the thresholds."""

    def __init__(self, likelihood: CumulativeLikelihood, predictor: Array, thresholds: Array) -> None:
        self.predictor, self.thresholds = predictor, thresholds
        self._likelihood, self._levels = likelihood, likelihood.levels
        lines = likelihood.terms(thresholds, predictor)
        self._terms, totals = CutTerms(*lines), CutTerms(*likelihood.by_level(lines))
        self.log_likelihood = float(totals.log_probability.sum())
        if not np.isfinite(self.log_likelihood) or (np.diff(thresholds) <= 0).any():
            self.log_likelihood = self.deviance = self.decrement = np.nan
            return

        upper, lower, gap = totals.upper, totals.lower, totals.gap
        own = (upper + gap)[:-1] + (lower + gap)[1:] + RIDGE * (likelihood.total + gap.max())
        beside = np.eye(len(own), k=1) * gap[:-1]  # Two neighbouring thresholds share the level between them.
        information = np.diag(own) - beside - beside.T
        self._root = np.linalg.inv(np.linalg.cholesky(information)).T  # Of the thresholds' covariance.
        score = totals.upper_score[:-1] + totals.lower_score[1:]
        self.step = self._root @ (score @ self._root)
        self.decrement = float(score @ self.step)
        self.deviance = -2 * self.log_likelihood - self.decrement

    @cached_property
    def curvature(self) -> Array:  # type: ignore[override]
        return self._terms.upper + self._terms.lower

    @cached_property
    def gradient(self) -> Array:  # type: ignore[override]
        terms, (upper, lower) = self._terms, self._at_cuts(self.step[None])
        return terms.upper * upper[0] + terms.lower * lower[0] - terms.upper_score - terms.lower_score

    def _by_threshold(self, columns: Array, upper: Array, lower: Array) -> Array:
        """Columns × thresholds: Σ column·upper over the level below, plus Σ column·lower over that above."""
        by_level = self._likelihood.by_level
        return by_level(columns, upper)[:, :-1] + by_level(columns, lower)[:, 1:]

    def _at_cuts(self, by_threshold: Array) -> tuple[Array, Array]:
        """Lines × rows: the figure of each row's upper threshold, and of its lower one. The ends have 0."""
        padded = np.zeros((len(by_threshold), len(self.thresholds) + 2))
        padded[:, 1:-1] = by_threshold
        return padded[:, 1:].take(self._levels, axis=1), padded[:, :-1].take(self._levels, axis=1)

    def thresholds_for(self, predictor: Array) -> Array:
        """A guess at the best thresholds for another predictor."""
        guess = self.thresholds + self.step + self._root @ self.spent((predictor - self.predictor)[None])[0]
        return guess if (np.diff(guess) > 0).all() else self.thresholds

    def spent(self, columns: Array) -> Array:
        return self._by_threshold(columns, self._terms.upper, self._terms.lower) @ self._root

    def row_parts(self, columns: Array) -> RowParts:
        """Each column is measured from what the thresholds take up of it, at the row's two cuts."""
        terms = self._terms
        upper, lower = self._at_cuts(self.spent(columns) @ self._root.T)
        upper -= columns
        lower -= columns
        roots = upper * terms.upper + lower * terms.lower
        roots /= -np.sqrt(np.where(self.curvature > 0, self.curvature, np.inf))
        return RowParts(upper * terms.upper_score + lower * terms.lower_score, roots)

    def drift(self, columns: Array) -> AdditionSums:
        """At each threshold, g is the share of the rows below it."""
        terms = self._terms
        (upper,), (lower,) = self._at_cuts(self._likelihood.shares[None])
        at_upper, at_lower, apart = terms.upper * upper, terms.lower * lower, terms.gap * (upper - lower)
        spent = self._by_threshold(columns, at_upper + apart, at_lower - apart) @ self._root
        squares = at_upper * upper + at_lower * lower + apart * (upper - lower)
        return AdditionSums(
            cross=weighted_products(columns, at_upper + at_lower) - self.spent(columns) @ spent.T,
            gram=weighted_products(columns, squares) - spent @ spent.T,
            score=-(columns @ (terms.upper_score * upper + terms.lower_score * lower)),
        )
