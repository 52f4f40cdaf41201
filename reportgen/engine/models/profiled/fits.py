"""A held model's fits and refits, and its rows' scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import (
    CANCELLATION,
    LOST_DIRECTION,
    NO_INFORMATION,
    Array,
    Indices,
    lengths,
    slices,
)
from reportgen.engine.algebra.autoregression import LagSums, WithinPeriods, lags_for
from reportgen.engine.algebra.fit import Factored, Fit, span_of
from reportgen.engine.algebra.newton import SEPARATED
from reportgen.engine.algebra.refitted import Refitted, inverse_root
from reportgen.engine.design.evaluation import all_values
from reportgen.engine.diagnostics.added_columns import without_spanned
from reportgen.engine.diagnostics.contributions import ALL_ROWS, Contributions, Probe, Variables, probed
from reportgen.engine.diagnostics.group_sums import GroupSums
from reportgen.engine.diagnostics.serial import period_means, time_values
from reportgen.engine.model import SeriesSums, TimePattern
from reportgen.engine.models.base import grouping_codes
from reportgen.engine.models.profiled.likelihood import (
    FIRST_REACH,
    FOR_SUBSETS,
    Likelihood,
    Optimum,
    Point,
    Sample,
    maximise,
    over_stretches,
)
from reportgen.engine.problem import Problem
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Timeline

# A model's rows in memory, and its fits in the form that the rest of the engine knows.
#
# The *held* columns span the working columns, less the constant. They are scaled so that their information
# is the identity where all coefficients are zero, which keeps every digit when inputs are near copies.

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
    design_qr: Fit

    def subspace(self, basis: Array) -> Subspace:
        """What these combinations of working columns span, beyond the constant."""
        whitener = Fit(self.design_qr.factored, basis).whitener
        held = self.to_held @ whitener
        moving = np.flatnonzero(held.any(axis=0))  # All but the constant.
        noise = np.full(len(moving), SEPARATED * lengths(held, axis=0).max(initial=0.0))
        span = span_of(held[:, moving], noise)
        return Subspace(whitener[:, moving[span.kept]] @ span.inverse, span.orthonormal)

    def narrowed(self, subspace: Subspace) -> "HeldRows":
        """With only these directions, which is quicker. Its fits say nothing of the other columns."""
        sample = replace(self.sample, columns=subspace.held.T @ self.sample.columns)
        return HeldRows(sample, subspace.held.T @ self.to_held, self.design_qr)

    def fit_at(self, optimum: Optimum, subspace: Subspace, basis: Array) -> Fit:
        """The fit at an optimum that was found within this subspace of the basis, with one more Newton step.

        The constant is given a line of its own, orthogonal to the others, and takes no step.
        """
        inputs, columns, point = self.design_qr.factored, self.sample.columns, optimum.point
        coefficients = subspace.working @ (optimum.coefficients @ subspace.held)
        values, vectors = np.linalg.eigh(optimum.information())
        finite = values > SEPARATED
        roots, vectors = np.sqrt(values[finite]), vectors[:, finite]
        mass = max(point.curvature.sum(), SEPARATED * inputs.mass)
        factored = _with_lines(inputs, mass, (vectors * roots).T @ self.to_held, lossy=not finite.all())
        residual = np.zeros(len(factored.columns))
        residual[1 : len(roots) + 1] = columns @ point.gradient @ vectors / roots
        residual[-1] = np.sqrt(max(self.design_qr.residual_df, 0))  # As for residuals of variance 1.
        return Fit(replace(factored, residual=residual, start=coefficients, deviance=point.deviance), basis)


def hold(problem: Problem, likelihood: Likelihood, strata: Indices | None) -> tuple[HeldRows, Point]:
    """The rows, and the point where all coefficients are zero.

    With strata, the geometry is that within them. It also lacks any direction on which no outcome bears,
    such as one that is the same for all the rows that are at risk together.
    """
    pooled, mass = problem.design_qr, likelihood.weight * likelihood.count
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

    design_qr = pooled
    if strata is not None or not informed.all():
        lines = np.linalg.cholesky((columns * mass) @ columns.T).T @ to_held
        factored = _with_lines(pooled.factored, pooled.factored.mass, lines, lossy=not informed.all())
        design_qr = Fit(factored, pooled.basis)
    return HeldRows(Sample(likelihood, columns, offset), to_held, design_qr), null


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


# Each row's score and share of the information, in a fit's whitened coordinates, and their sums.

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
        point, spent = self.point, self.point.spent(added)
        cross, wholes = over_stretches(partial(self._products, added, slices(sizes)), len(self.count))
        cross = (self.held.to_held @ self.fit.whitener).T @ (cross - self._spent @ spent.T)
        score = added @ point.gradient - self.step @ cross
        found = []
        for part, whole in zip(slices(sizes), wholes, strict=True):
            gram = whole - spent[part] @ spent[part].T
            found.append(without_spanned(AdditionSums(cross[:, part], gram, score[part]), whole))
        return found

    def _products(self, added: Array, sets: Sequence[slice], rows: slice) -> tuple[Array, tuple[Array, ...]]:
        """XᵀWB for the held columns X, and each set's BᵀWB, over some rows."""
        weighted = added[:, rows] * self.point.curvature[rows]
        grams = tuple(weighted[part] @ added[part, rows].T for part in sets)
        return self.held.sample.columns[:, rows] @ weighted.T, grams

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


# Fits within a basis, and refits on other rows or outcomes.


@dataclass(frozen=True)
class Anchor:
    """The full model's optimum, from which that in any subspace can be guessed."""

    null: Point  # Where all coefficients are zero, and the information is the identity.
    optimum: Optimum

    @cached_property
    def _separated(self) -> Array:
        """Held columns × the directions in which the optimum is at infinity."""
        return inverse_root(self.optimum.information(), SEPARATED)[1]

    def search(self, sample: Sample, directions: Array, tolerance: float) -> Optimum | None:
        """Along orthonormal directions, on all the rows or most of them.

        It starts from a guess and, if that fails, from zero. A guess can be far out when the dropped columns
        mattered much.
        """
        guess, information, near = self._guess(directions)
        has_all_rows = len(sample.offset) == len(near.gradient)
        found = maximise(
            sample, directions, directions @ guess, tolerance, information, near if has_all_rows else None
        )
        return found or maximise(sample, directions, np.zeros(len(directions)), tolerance)

    def _guess(self, directions: Array) -> tuple[Array, Array, Point]:
        """The best point of the quadratic about the optimum, with the information there and a point nearby.

        A subspace that has the separated directions is separated in the same way, so they stay as they are.
        For any other subspace, a separated optimum says nothing.
        """
        separated, optimum = self._separated, self.optimum
        if (lengths(separated - directions @ (directions.T @ separated), axis=0) > LOST_DIRECTION).any():
            return np.zeros(directions.shape[1]), np.eye(directions.shape[1]), self.null
        # A trace of information in those directions holds them in place.
        weighted = directions.T @ (optimum.information() + SEPARATED * separated @ separated.T)
        information = weighted @ directions
        guess = np.asarray(np.linalg.solve(information, weighted @ optimum.coefficients))
        return guess, information, optimum.point


def fit_alone(held: HeldRows, basis: Array, null: Point) -> RowScores | None:
    """The fit of a few columns, with its rows' scores. None if it does not converge."""
    subspace = held.subspace(basis)
    narrow, identity = held.narrowed(subspace), np.eye(subspace.held.shape[1])
    first_step = narrow.sample.columns @ null.gradient
    reach = np.abs(first_step @ narrow.sample.columns).max()
    start = first_step if reach < FIRST_REACH else np.zeros(len(identity))
    optimum = maximise(narrow.sample, identity, start, FOR_SUBSETS, identity, null)
    if optimum is None:
        return None
    fit = narrow.fit_at(optimum, Subspace(subspace.working, identity), basis)
    return RowScores.of(narrow, fit, optimum.point)


def refit(held: HeldRows, fit: Fit, sample: Sample, information: Array | None = None) -> Refitted:
    """The fit's columns on another sample. `information` is a guess at theirs there, whitened."""
    whitener = fit.whitener[:, 1:]
    directions, start = held.to_held @ whitener, held.to_held @ fit.coefficients
    guess = None if information is None else information[1:, 1:]
    optimum = maximise(sample, directions, start, FOR_SUBSETS, guess) if len(sample.offset) else None
    if optimum is None:
        return Refitted.failed(whitener)
    found = directions.T @ optimum.information() @ directions
    root, lost = inverse_root(found, SEPARATED)
    move = optimum.move + optimum.last_step
    return Refitted(
        fit.coefficients + whitener @ move, whitener @ root, whitener @ lost, whitener, optimum.deviance
    )


def least_deviance(sample: Sample, directions: Array, start: Array) -> float:
    """Over start + directions·t, or NaN if the search fails."""
    optimum = maximise(sample, directions, start, FOR_SUBSETS)
    return np.nan if optimum is None else optimum.deviance


# The rows as a series. The serial refit is least squares, on variables that mimic the fit.


def time_pattern(scores: RowScores, rows: Rows, timeline: Timeline, null_gradient: Array) -> TimePattern:
    """The gradient stands in for the residual and, where all coefficients are zero, for the outcome."""
    columns = rows.gathered(partial(time_values, timeline))
    (sums,) = scores.addition_sums(columns, [len(columns)])
    variables = np.array([scores.point.gradient, null_gradient]) / np.sqrt(scores.count)
    variables *= np.sqrt(len(null_gradient) / np.square(variables[0]).sum())
    return TimePattern(sums, _in_series(variables, rows, timeline, scores.count, lags=1).series)


def series_sums(scores: RowScores, rows: Rows, timeline: Timeline, added: Array) -> SeriesSums:
    """Of the whitened columns, the combinations `added` of the time columns, and the gradient.

    They are mixed so that their cross-products are exactly the likelihood's own. Without serial
    correlation, least squares on them is then a Newton step of the model itself.
    """
    extra = rows.gathered(lambda block: added.T @ time_values(timeline, block))
    (sums,) = scores.addition_sums(extra, [len(extra)])
    variables = np.vstack([scores.columns(), extra, scores.point.gradient / scores.count])
    variables[0] = 1.0
    variables *= np.sqrt(scores.count)
    seen, wanted = _root(variables @ variables.T), _root(_cross_products(sums, scores.fit.residual_df))
    length = len(scores.count) if timeline.periods is None else len(timeline.periods)
    found = _in_series(variables, rows, timeline, scores.count, lags_for(length))
    mixing: Array = np.linalg.inv(seen).T @ wanted.T
    return SeriesSums(found.series.combined(mixing), found.within and found.within.combined(mixing))


def _cross_products(sums: AdditionSums, residual_df: int) -> Array:
    rank = len(sums.cross)
    left = sums.gram - sums.cross.T @ sums.cross
    squares = max(residual_df, 1) + sums.score @ np.linalg.lstsq(left, sums.score)[0]
    return np.block(
        [
            [np.eye(rank), sums.cross, np.zeros((rank, 1))],
            [sums.cross.T, sums.gram, sums.score[:, None]],
            [np.zeros((1, rank)), sums.score[None], np.array([[squares]])],
        ]
    )


def _root(products: Array) -> Array:
    """Lower triangular, so that each variable is mixed only with earlier ones.

    Very uneven weights can leave a variable nothing of its own, or by rounding less. It then gets a trace.
    """
    sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1.0))
    values, vectors = np.linalg.eigh(products / np.outer(sizes, sizes))
    return sizes[:, None] * np.linalg.cholesky((vectors * np.maximum(values, CANCELLATION)) @ vectors.T)


def _in_series(variables: Array, rows: Rows, timeline: Timeline, count: Array, lags: int) -> SeriesSums:
    if timeline.periods is None:
        if timeline.sort_by:
            variables = variables[:, np.lexsort(all_values(timeline.sort_by[::-1], rows))]
        series = over_stretches(lambda stretch: LagSums.of(variables[:, stretch], lags), len(count))
        return SeriesSums(series, None)
    root = np.sqrt(count)
    sums = GroupSums.of(grouping_codes(rows, timeline.periods), np.vstack([root, variables]) * root)
    means, between = period_means(sums, lags)
    within = WithinPeriods(variables @ variables.T - between, rows.observations - len(timeline.periods))
    return SeriesSums(means, within)
