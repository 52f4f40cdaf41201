"""Maximises a likelihood by Newton's method. Near a known fit, most steps need no fresh information."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.kinds.profiled.likelihood import Likelihood, Point

MOST_STEPS, MOST_HALVINGS = 150, 30
# A search stops when another step would lower the deviance by less than this, for rows of weight 1.
FOR_COEFFICIENTS = 1e-12
FOR_SUBSETS = 1e-9
FOR_DEVIANCE = 1e-5  # Looser, because the last step's gain is known, and is added.
SAFE_STEP = 1e-3  # A step that promises less than this is taken unchecked: rounding could hide its gain.
SLOW_PROGRESS = 0.1  # A step that shrinks the decrement less than this calls for fresh information.
FIRST_REACH = 5.0  # The most that a first step may move any row's predictor. It doubles as the fit grows.
NO_STEP = 1e-10  # A direction with less information has run off to infinity, and is followed no further,
STRANDED = 1e-5  # unless its score is still above this. Then the search has overshot.


@dataclass(frozen=True)
class Sample:
    """A likelihood with the columns and the offset of its rows."""

    likelihood: Likelihood
    columns: Array  # Columns × rows, scaled so that their information is of the order of 1.
    offset: Array

    @property
    def unit(self) -> float:
        """The weight of a typical observation, in which deviances are measured."""
        return float(np.average(self.likelihood.weight, weights=self.likelihood.count))

    def predictor(self, coefficients: Array) -> Array:
        """The linear predictor of each row."""
        return coefficients @ self.columns + self.offset

    def at(self, coefficients: Array, near: Point | None = None) -> Point:
        """The likelihood near these coefficients."""
        return self.likelihood.at(self.predictor(coefficients), near)

    def only(self, rows: Indices, count: Array) -> "Sample":
        """These rows, with these counts."""
        return Sample(self.likelihood.only(rows, count), self.columns.take(rows, axis=1), self.offset[rows])

    def counted(self, count: Array) -> "Sample":
        """With other counts. Rows whose count is zero are left out."""
        rows = np.flatnonzero(count)
        return self.only(rows, count[rows])

    def without_row(self, row: int) -> "Sample":
        """With one observation fewer at this position."""
        count = self.likelihood.count.copy()
        count[row] -= 1
        return self.counted(count)


class Optimum(NamedTuple):
    """Where a search ended."""

    coefficients: Array
    point: Point
    last_step: Array  # Along the search's directions. It is too small to be worth evaluating.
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

    `information` is a guess at that of t. It is corrected after each step (BFGS; Nocedal and Wright, 2006,
    equation 6.19), and computed afresh when progress is slow. A coefficient with no finite estimate is
    followed until the likelihood stops rising.
    """
    unit, predictor = sample.unit, sample.predictor(start)
    point = sample.likelihood.at(predictor, near)
    if not np.isfinite(point.deviance):
        return None
    coefficients, earlier = start, np.inf
    score = sample.columns @ point.gradient @ directions
    always_fresh = information is None
    for _ in range(MOST_STEPS):
        if information is None or always_fresh:
            information = directions.T @ point.information(sample.columns) @ directions
        step = _newton_step(information, score, unit)
        decrement = float(step @ score)
        if not np.isfinite(decrement):
            return None
        if decrement <= tolerance * unit:
            return Optimum(coefficients, point, step, point.deviance - decrement)
        if decrement > SLOW_PROGRESS * earlier and not always_fresh:
            always_fresh = True
            continue
        change = (directions @ step) @ sample.columns
        found = _line_search(sample.likelihood, point, predictor, change, decrement > SAFE_STEP * unit)
        if found is None:
            return None
        share, point = found
        predictor, coefficients = predictor + share * change, coefficients + share * (directions @ step)
        new_score = sample.columns @ point.gradient @ directions
        information = _corrected(information, share * step, score - new_score)
        score, earlier = new_score, decrement
    return None


def _newton_step(information: Array, score: Array, unit: float) -> Array:
    if not np.isfinite(information).all():
        return np.full(len(score), np.nan)
    values, vectors = np.linalg.eigh(information)
    along = score @ vectors
    along[(values < NO_STEP) & (np.abs(along) < STRANDED * np.sqrt(unit))] = 0.0
    return vectors @ (along / np.maximum(values, NO_STEP))


def _line_search(
    likelihood: Likelihood, point: Point, predictor: Array, change: Array, checked: bool
) -> tuple[float, Point] | None:
    """The share of the change that lowers the deviance, found by halving, and the point that it reaches."""
    reach = max(FIRST_REACH, np.abs(predictor).max())
    share = min(1.0, reach / np.abs(change).max())
    for _ in range(MOST_HALVINGS):
        trial = likelihood.at(predictor + share * change, point)
        if np.isfinite(trial.deviance) and (trial.deviance <= point.deviance or not checked):
            return share, trial
        share /= 2
    return None


def _corrected(information: Array, step: Array, fall: Array) -> Array:
    """BFGS: the nearest matrix that explains this fall in the score."""
    expected = information @ step
    if not (fall @ step > 0 and expected @ step > 0):
        return information
    return (
        information + np.outer(fall, fall) / (fall @ step) - np.outer(expected, expected) / (expected @ step)
    )
