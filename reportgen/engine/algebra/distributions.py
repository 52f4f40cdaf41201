"""Tail areas and critical values. Infinite degrees of freedom give the normal and χ² forms."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from reportgen.engine.algebra.arrays import Array


def critical(confidence: float, df: float) -> float:
    """The multiple of the standard error that gives a two-sided interval."""
    return float(special.stdtrit(df, (1 + confidence) / 2))


def f_tail(statistic: ArrayLike, tested: ArrayLike, df: ArrayLike) -> Array:
    size = np.maximum(statistic, 0.0)
    if np.isinf(df).all():
        return special.chdtrc(tested, size * tested)
    return special.fdtrc(tested, df, size)


def ellipse_radius(confidence: float, df: float) -> float:
    """Of the joint confidence region of two quantities, in standard errors."""
    tail = 1 - confidence
    return float(np.sqrt(-2 * np.log(tail) if np.isinf(df) else df * (tail ** (-2 / df) - 1)))
