"""What each link contributes to an ordinal fit: a row's log-probability and its derivatives.

A row of level j has the probability P = F(u) − F(l), for its upper cut u = θⱼ − η and its lower cut
l = θⱼ₋₁ − η (McCullagh, 1980). The first level has no lower cut, and the last no upper one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from reportgen.engine.algebra.arrays import Array, Indices

_MOST_LOGIT = 300.0  # The product of two exponentials of this is still a double.
_MOST_PROBIT = 35.0
_CLOGLOG_RANGE = (-100.0, 6.0)


class CutTerms(NamedTuple):
    """For each row. Minus the second differential of log P is upper·du² + lower·dl² + gap·(du − dl)²."""

    log_probability: Array
    upper_score: Array  # ∂ log P/∂u
    lower_score: Array
    upper: Array
    lower: Array
    gap: Array


class CumulativeLink(NamedTuple):
    """`terms` takes the thresholds with −∞ and ∞ at the ends, each row's level, and its predictor."""

    terms: Callable[[Array, Indices, Array], CutTerms]
    quantile: Callable[[Array], Array]  # The inverse of F.


def _logit(edges: Array, levels: Indices, predictor: Array) -> CutTerms:
    """P = F(u)·(1 − F(l))·(1 − e^(l − u)). It has no cancellation, and its last factor is the level's."""
    gaps = np.diff(edges)
    narrowness = 1 / np.expm1(gaps)
    past_upper, past_lower = predictor - edges[1:][levels], edges[:-1][levels] - predictor
    odds_above = np.exp(np.minimum(past_upper, _MOST_LOGIT))
    odds_below = np.exp(np.minimum(past_lower, _MOST_LOGIT))
    cut_off = np.maximum(np.maximum(past_upper, past_lower) - _MOST_LOGIT, 0.0)
    not_above, not_below = 1 / (1 + odds_above), 1 / (1 + odds_below)
    above, below, narrow = odds_above * not_above, odds_below * not_below, narrowness[levels]
    return CutTerms(
        np.log(not_above * not_below * -np.expm1(-gaps)[levels]) - cut_off,
        above + narrow,
        -below - narrow,
        above * not_above,
        below * not_below,
        narrow * (1 + narrow),
    )


def _probit(edges: Array, levels: Indices, predictor: Array) -> CutTerms:
    cuts = np.clip(_cuts(edges, levels, predictor), -_MOST_PROBIT, _MOST_PROBIT)
    side = np.where(cuts[1] > 0, -1.0, 1.0)  # The nearer tail keeps the digits.
    probability = side * (special.ndtr(side * cuts[0]) - special.ndtr(side * cuts[1]))
    return _from_density(probability, np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi), -cuts)


def _cloglog(edges: Array, levels: Indices, predictor: Array) -> CutTerms:
    """F(u) = 1 − exp(−e^u)."""
    hazards = np.exp(np.clip(_cuts(edges, levels, predictor), *_CLOGLOG_RANGE))
    surviving = np.exp(-hazards)
    return _from_density(surviving[1] * -np.expm1(hazards[1] - hazards[0]), hazards * surviving, 1 - hazards)


def _cuts(edges: Array, levels: Indices, predictor: Array) -> Array:
    """A line for each row's upper cut, and one for its lower."""
    return np.array([edges[1:][levels] - predictor, edges[:-1][levels] - predictor])


def _from_density(probability: Array, density: Array, log_slope: Array) -> CutTerms:
    """The density f and f′/f each have a line for the upper cut, and one for the lower."""
    upper, lower = density[0] / probability, -density[1] / probability
    both = upper + lower
    return CutTerms(
        np.log(probability),
        upper,
        lower,
        np.maximum(upper * (both - log_slope[0]), 0.0),
        np.maximum(lower * (both - log_slope[1]), 0.0),
        -upper * lower,
    )


LINKS = {  # The default comes first.
    "logit": CumulativeLink(_logit, special.logit),
    "probit": CumulativeLink(_probit, special.ndtri),
    "cloglog": CumulativeLink(_cloglog, lambda share: np.log(-np.log1p(-share))),
}
