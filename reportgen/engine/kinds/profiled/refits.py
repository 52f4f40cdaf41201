"""Fits within a basis, and refits on other rows or outcomes."""

from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.newton import SEPARATED
from reportgen.engine.algebra.refitted import Refitted, inverse_root
from reportgen.engine.kinds.profiled.held import HeldRows, Subspace
from reportgen.engine.kinds.profiled.likelihood import Point
from reportgen.engine.kinds.profiled.newton import FIRST_REACH, FOR_SUBSETS, Optimum, Sample, maximise
from reportgen.engine.kinds.profiled.scores import RowScores


@dataclass(frozen=True)
class Anchor:
    """A point whose information is known, from which the optimum in any subspace can be guessed."""

    coefficients: Array  # Held.
    point: Point
    information: Array
    score: Array

    @staticmethod
    def at(sample: Sample, coefficients: Array, point: Point) -> "Anchor":
        """It takes one evaluation of the information."""
        return Anchor(coefficients, point, point.information(sample.columns), sample.columns @ point.gradient)

    def search(self, sample: Sample, directions: Array, tolerance: float) -> Optimum | None:
        """Starts at the optimum of the quadratic about this point and, if that fails, at zero.

        `sample` has this point's rows. A guess can be far out when the dropped columns mattered much.
        """
        information = directions.T @ self.information @ directions
        target = (self.information @ self.coefficients + self.score) @ directions
        guess = directions @ np.linalg.lstsq(information, target)[0]
        found = maximise(sample, directions, guess, tolerance, information, self.point)
        return found or maximise(sample, directions, np.zeros(len(guess)), tolerance)


def fit_from(held: HeldRows, subspace: Subspace, optimum: Optimum, basis: Array) -> Fit:
    """The fit at an optimum that was found within this subspace of the basis."""
    return held.fit_at(subspace.working @ (optimum.coefficients @ subspace.held), optimum.point, basis)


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
    fit = fit_from(narrow, Subspace(subspace.working, identity), optimum, basis)
    return RowScores.of(narrow, fit, optimum.point)


def refit(held: HeldRows, fit: Fit, sample: Sample, information: Array | None = None) -> Refitted:
    """The fit's columns on another sample. `information` is a guess at theirs there, whitened."""
    whitener = fit.whitener[:, 1:]
    directions, start = held.to_held @ whitener, held.to_held @ fit.coefficients
    guess = None if information is None else information[1:, 1:]
    optimum = maximise(sample, directions, start, FOR_SUBSETS, guess) if len(sample.offset) else None
    if optimum is None:
        return Refitted.failed(whitener)
    found = directions.T @ optimum.point.information(sample.columns) @ directions
    root, lost = inverse_root(found, SEPARATED)
    move = np.linalg.lstsq(directions, optimum.coefficients - start)[0] + optimum.last_step
    return Refitted(
        fit.coefficients + whitener @ move, whitener @ root, whitener @ lost, whitener, optimum.deviance
    )


def least_deviance(sample: Sample, directions: Array, start: Array) -> float:
    """Over start + directions·t, or NaN if the search fails."""
    optimum = maximise(sample, directions, start, FOR_SUBSETS)
    return np.nan if optimum is None else optimum.deviance
