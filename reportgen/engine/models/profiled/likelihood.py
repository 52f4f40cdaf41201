"""What a kind of model gives, to inherit all the rest: its likelihood as a function of the linear predictor.

The likelihood is *profiled*: whatever stands in for the intercept, such as thresholds or a baseline
hazard, is set to its best value for each predictor.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.newton import WIDE, QuasiNewtonSearch, SearchPlan
from reportgen.engine.rows.runner import on_all_cores
from reportgen.engine.rows.sweep import merge

T = TypeVar("T")
STRETCH = 8_192  # Rows that are worked on at once, so that they stay in the processor's cache.
LONG_STRETCH = 32_768  # With fewer, threads wait for each other between NumPy's calls.


def over_stretches(work: Callable[[slice], T], rows: int) -> T:
    """The merged results of `work` on each stretch of so many rows, using all the cores."""
    stretches = [slice(start, start + LONG_STRETCH) for start in range(0, rows, LONG_STRETCH)]
    return reduce(merge, on_all_cores(work, stretches))


def weighted_products(columns: Array, weight: Array) -> Array:
    """X·diag(weight)·Xᵀ, for weights that are not negative."""
    products, root = np.zeros((len(columns), len(columns))), np.sqrt(weight)
    for start in range(0, len(weight), STRETCH):
        weighted = columns[:, start : start + STRETCH] * root[start : start + STRETCH]
        products += weighted @ weighted.T
    return products


class RowParts(NamedTuple):
    """Each row's part in a fit, along some columns. Both are columns × rows."""

    scores: Array  # They add up to the score, and allow for the row's pull on what was profiled out.
    roots: Array  # A row's share of the information is nearly its root times the root's transpose.


class Point(ABC):
    """The log-likelihood ℓ near one linear predictor η. Arrays have a figure for each row, weights included.

    For columns X, the score is X·gradient and the information is X·diag(curvature)·Xᵀ − NNᵀ, where NNᵀ is
    what goes to estimate the profiled parameters.
    """

    deviance: float  # −2ℓ. It is not finite if the predictor is impossible.
    gradient: Array  # ∂ℓ/∂η
    curvature: Array  # −∂²ℓ/∂η², with the profiled parameters held still.

    @abstractmethod
    def spent(self, columns: Array) -> Array:
        """N, with a line for each of these columns."""

    @abstractmethod
    def row_parts(self, columns: Array) -> RowParts:
        """Each row's score and information along these columns."""

    @abstractmethod
    def drift(self, columns: Array) -> AdditionSums:
        """The sums for adding column × g, where g rises from 0 to 1 over the outcome's distribution."""

    def information(self, columns: Array) -> Array:
        """The observed information of these columns' coefficients."""
        spent = self.spent(columns)
        return weighted_products(columns, self.curvature) - spent @ spent.T


class Likelihood(ABC):
    """The outcomes of some rows, and how probable a linear predictor makes them."""

    weight: Array  # Each row's prior weight.
    count: Array  # How many observations each row stands for.

    @abstractmethod
    def at(self, predictor: Array, near: Point | None = None) -> Point:
        """`near` is an earlier point of this likelihood, from which to start the profiled parameters."""

    @abstractmethod
    def only(self, rows: Indices, count: Array) -> "Likelihood":
        """The likelihood of these rows, with these counts."""

    @abstractmethod
    def halves(self) -> dict[str, "Likelihood"]:
        """Those of the outcome's lower and upper part, by words for the part. Empty if it has only one."""


# Maximises a likelihood by Newton's method. Near a known fit, most steps need no fresh information.

# A search stops when another step would lower the deviance by less than this, for rows of weight 1.
FOR_COEFFICIENTS = 1e-12
FOR_SUBSETS = 1e-9
FOR_DEVIANCE = 1e-5  # Looser, because the last step's gain is known, and is added.
# Fresh information costs as much as several steps even with few columns, and as dozens with many.
LEARNT_STEPS, WIDE_LEARNT_STEPS = 8, 100
MARGIN = 10  # A search on learnt information goes this far past the tolerance, for fresh information to pass.
FIRST_REACH = 5.0  # The most that a first step may move any row's predictor. It doubles as the fit grows.


@dataclass(frozen=True)
class Sample:
    """A likelihood with the columns and the offset of its rows."""

    likelihood: Likelihood
    columns: Array  # Columns × rows, scaled so that their information is of the order of 1.
    offset: Array

    @cached_property
    def unit(self) -> float:
        """The weight of a typical observation, in which deviances are measured."""
        return float(np.average(self.likelihood.weight, weights=self.likelihood.count))

    def predictor(self, coefficients: Array) -> Array:
        """The linear predictor of each row."""
        return np.dot(coefficients, self.columns) + self.offset  # For one column, @ is slower.

    def at(self, coefficients: Array, near: Point | None = None) -> Point:
        """The likelihood near these coefficients."""
        return self.likelihood.at(self.predictor(coefficients), near)

    def only(self, rows: Indices, count: Array) -> "Sample":
        """These rows, with these counts."""
        return Sample(self.likelihood.only(rows, count), self.columns.take(rows, axis=1), self.offset[rows])

    def keeping(self, shares: Array) -> "Sample":
        """With this share of each row's count. A row with none is left out."""
        count = np.round(self.likelihood.count * shares)
        rows = np.flatnonzero(count)
        return self.only(rows, count[rows])


class Optimum(NamedTuple):
    """Where a search ended."""

    coefficients: Array
    point: Point
    information: Callable[[], Array]  # Of all the sample's columns at the point. It is computed only once.
    move: Array  # From the start to the point, along the search's directions.
    last_step: Array  # Along them too. It is too small to be worth evaluating.
    deviance: float  # After that step.


def maximise(
    sample: Sample,
    directions: Array,
    start: Array,
    tolerance: float,
    information: Array | None = None,
    near: Point | None = None,
) -> Optimum | None:
    """The best coefficients of the form start + directions·t, or None if the search fails.

    `information` is a guess at that of t, and `near` is an earlier point of this likelihood. Without a guess,
    the search ends only when fresh information shows that it may.
    """
    identity, zero = np.eye(directions.shape[1]), np.zeros(directions.shape[1])
    plan = SearchPlan(identity, zero, tolerance * sample.unit, information=information, deviance_only=True)
    if information is None and len(identity) >= WIDE:
        # A level with no events takes thirty steps to follow, which is too many to make with fresh matrices.
        approach = replace(plan, information=identity, tolerance=plan.tolerance / MARGIN)
        if found := _search(sample, directions, start, approach, near):
            plan, near = replace(plan, safe=found.move), found.point
    return _search(sample, directions, start, plan, near)


def _search(
    sample: Sample, directions: Array, start: Array, plan: SearchPlan, near: Point | None
) -> Optimum | None:
    """The plan is for t."""
    search = QuasiNewtonSearch(
        plan, learnt_steps=WIDE_LEARNT_STEPS if len(plan.safe) >= WIDE else LEARNT_STEPS
    )

    def trial_predictor() -> Array:
        return sample.predictor(start + directions @ search.trial)

    predictor = trial_predictor()
    while search.goes_on:
        point = sample.likelihood.at(predictor, near)
        information = cache(partial(point.information, sample.columns))
        deviance, score, fresh = np.nan, np.zeros(len(plan.safe)), None
        if search.is_no_worse(point.deviance):
            deviance, score = point.deviance, sample.columns @ point.gradient @ directions
            fresh = directions.T @ information() @ directions if search.wants_information else None
        if not search.advance(deviance, score, fresh):
            predictor = trial_predictor()
            continue
        if search.done:
            best = start + directions @ search.best
            return Optimum(best, point, information, search.best, search.last_step, search.least_deviance)
        near, reach = point, max(FIRST_REACH, np.abs(predictor).max())
        earlier, predictor = predictor, trial_predictor()
        if (move := np.abs(predictor - earlier).max()) > reach:
            search.shorten(reach / move)
            predictor = trial_predictor()
    return None
