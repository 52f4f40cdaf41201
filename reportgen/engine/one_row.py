"""What leaving out any one row does to each quantity and each joint test.

For least squares the closed forms are exact (Belsley, Kuh and Welsch, 1980, chapter 2). For a GLM
they are Pregibon's one-step estimates, and `influential` replaces those that could matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, tie_proof
from reportgen.engine.algebra.distributions import critical, f_tail
from reportgen.engine.rows.merging import Lowest
from reportgen.engine.sample import Whitened

DEPENDS = 1e-5  # The share of a quantity's standard error from which it rests on a lone row.


@dataclass(frozen=True)
class Rescaling:
    """How the estimated scale changes without a row. It does not when the family fixes it."""

    squares: float
    df: float  # Infinite when the scale is fixed.
    confidence: float

    def variance(self, residual: Array, inflation: Array) -> Array:
        if np.isinf(self.df):
            return np.ones(len(residual))
        left = np.maximum(1 - residual**2 * inflation / self.squares, 0.0)
        return left * np.where(inflation > 0, self.df / max(self.df - 1, 1), 1.0)

    @cached_property
    def wider(self) -> float:
        """What one degree of freedom fewer does to the critical value."""
        return critical(self.confidence, max(self.df - 1, 1)) / critical(self.confidence, self.df)

    def width(self, residual: Array, inflation: Array) -> Array:
        return np.sqrt(self.variance(residual, inflation)) * np.where(inflation > 0, self.wider, 1.0)


class RowEffects(NamedTuple):
    """Changes from the full estimate, in units of each quantity's whitened length."""

    fall: Lowest  # Details: the row.
    negated_rise: Lowest
    low_end: Lowest  # Of the interval. Details: the row, and the interval's other end.
    negated_high_end: Lowest
    undetermined: Lowest  # The first row without which the quantity is undetermined, or infinity.


def extremes(shift: Array, half: Array, numbers: Indices, undetermined: Lowest) -> RowEffects:
    """`shift` and `half` have a line for each quantity and a column for each row left out."""
    lines = np.arange(len(shift))

    def at(chosen: Indices, side: int) -> tuple[Lowest, Lowest]:
        centre, width, row = shift[lines, chosen], half[lines, chosen], numbers[chosen].astype(float)
        return Lowest(side * centre, (row,)), Lowest(side * centre - width, (row, centre + side * width))

    centres = tie_proof(shift)
    ends = np.subtract(shift, half, out=np.empty_like(centres), casting="same_kind")
    low_end = at(ends.argmin(axis=1), 1)[1]
    high_end = at(np.add(shift, half, out=ends, casting="same_kind").argmax(axis=1), -1)[1]
    fall, rise = at(centres.argmin(axis=1), 1)[0], at(centres.argmax(axis=1), -1)[0]
    return RowEffects(fall, rise, low_end, high_end, undetermined)


def first_row(flags: np.ndarray, numbers: Indices) -> Lowest:
    return Lowest(np.where(flags, numbers, np.inf).min(axis=1, initial=np.inf))


def row_effects(
    units: Array, half_widths: Array, rescaling: Rescaling, refitted: Indices, view: Whitened
) -> RowEffects:
    """`units` are the whitened quantities at length 1. Rows in `refitted` are passed by."""
    along, inflation, numbers = units @ view.columns, view.inflation, view.block.numbers
    lone = np.flatnonzero(inflation == 0)
    undetermined = first_row(np.abs(along[:, lone]) > DEPENDS, numbers[lone])
    if refitted.size:
        inflation = np.where(np.isin(numbers, refitted), 0.0, inflation)
    shift = along * (-view.residual * inflation)
    width = rescaling.width(view.residual, inflation)
    half = np.square(along, out=along)
    half *= inflation * width**2
    half += width**2
    np.sqrt(half, out=half)
    half *= half_widths[:, None]
    return extremes(shift, half, numbers, undetermined)


@dataclass(frozen=True)
class JointQuestion:
    hypothesis: Array
    effects: Array  # The fit's whitened coefficients along the hypothesis.
    statistic: float
    df: float
    df_falls: bool  # Whether the test's degrees of freedom are those of the residuals.


def weakest_tests(questions: Sequence[JointQuestion], rescaling: Rescaling, view: Whitened) -> Lowest:
    """Each test's highest p-value with one row left out, negated. Details: the row.

    A lone row, such as a level's only one, takes its direction with it, and the rest are tested.
    """
    found = np.array([_weakest(question, rescaling, view) for question in questions]).reshape(-1, 2)
    return Lowest(-found[:, 0], (found[:, 1],))


def _weakest(question: JointQuestion, rescaling: Rescaling, view: Whitened) -> tuple[float, int]:
    along, tested = question.hypothesis @ view.columns, len(question.hypothesis)
    residual, inflation = view.residual, view.inflation
    sub_inflation = view.inflation_at(view.leverage - np.einsum("ij,ij->j", along, along))
    gain = question.effects @ question.effects
    left = gain + residual**2 * inflation - (residual + question.effects @ along) ** 2 * sub_inflation
    ratio = np.nan_to_num(left / gain / rescaling.variance(residual, inflation))
    lone = inflation == 0
    rows = np.append(np.flatnonzero(lone), tie_proof(np.where(lone, np.inf, ratio)).argmin())
    remaining = tested - (lone & (sub_inflation > 0))[rows]
    df = question.df - (question.df_falls & ~lone[rows])
    p_values = np.nan_to_num(
        f_tail(question.statistic * ratio[rows] * tested / remaining, remaining, df), nan=1.0
    )
    return float(p_values.max()), int(view.block.numbers[rows[tie_proof(np.log(p_values)).argmax()]])
