"""Tail areas and critical values. Infinite degrees of freedom give the normal and χ² forms."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from reportgen.engine.algebra.arrays import Array


def critical(confidence: float, df: float) -> float:
    """The multiple of the standard error that gives a two-sided interval: Student's t quantile."""
    return float(critical_values(confidence, df))


def critical_values(confidence: float, df: ArrayLike) -> Array:
    """`critical`, for each of several degrees of freedom."""
    return special.stdtrit(df, (1 + confidence) / 2)


def f_tail(statistic: ArrayLike, tested: ArrayLike, df: ArrayLike) -> Array:
    """P(F > statistic), for F on `tested` and `df` degrees of freedom."""
    size = np.maximum(statistic, 0.0)
    if np.isinf(df).all():
        return special.chdtrc(tested, size * tested)
    return special.fdtrc(tested, df, size)


def ellipse_radius(confidence: float, df: float) -> float:
    """The radius of two quantities' joint confidence region, in standard errors: √(2·F(2, df))."""
    tail = 1 - confidence
    if np.isinf(df):
        return float(np.sqrt(-2 * np.log(tail)))
    return float(np.sqrt(df * (tail ** (-2 / df) - 1)))
