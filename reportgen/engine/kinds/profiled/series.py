"""The rows as a series. The serial refit is least squares, on variables that mimic the fit."""

from functools import partial

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.autoregression import LagSums, WithinPeriods, lags_for
from reportgen.engine.algebra.tolerances import CANCELLATION
from reportgen.engine.design.moments import all_values
from reportgen.engine.kinds.groups import grouping_codes
from reportgen.engine.kinds.profiled.scores import RowScores
from reportgen.engine.passes.group_sums import GroupSums
from reportgen.engine.passes.serial import period_means, time_values
from reportgen.engine.results import SeriesSums, TimePattern
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.structure import Timeline


def time_pattern(scores: RowScores, rows: Rows, timeline: Timeline, null_gradient: Array) -> TimePattern:
    """The gradient stands in for the residual and, where all coefficients are zero, for the outcome."""
    columns = _time_columns(rows, timeline)
    (sums,) = scores.addition_sums(columns, [len(columns)])
    variables = np.array([scores.point.gradient, null_gradient]) / np.sqrt(scores.count)
    variables *= np.sqrt(len(null_gradient) / np.square(variables[0]).sum())
    return TimePattern(sums, _in_series(variables, rows, timeline, scores.count, lags=1).series)


def series_sums(scores: RowScores, rows: Rows, timeline: Timeline, added: Array) -> SeriesSums:
    """Of the whitened columns, the combinations `added` of the time columns, and the gradient.

    They are mixed so that their cross-products are exactly the likelihood's own. Without serial
    correlation, least squares on them is then a Newton step of the model itself.
    """
    extra = added.T @ _time_columns(rows, timeline)
    (sums,) = scores.addition_sums(extra, [len(extra)])
    variables = np.vstack([scores.columns(), extra, scores.point.gradient / scores.count])
    variables[0] = 1.0
    variables *= np.sqrt(scores.count)
    seen, wanted = _root(variables @ variables.T), _root(_cross_products(sums, scores.fit.residual_df))
    variables = (wanted @ np.linalg.inv(seen)) @ variables
    length = len(scores.count) if timeline.periods is None else len(timeline.periods)
    return _in_series(variables, rows, timeline, scores.count, lags_for(length))


def _time_columns(rows: Rows, timeline: Timeline) -> Array:
    return rows.gathered(partial(time_values, timeline))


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
        return SeriesSums(LagSums.of(variables, lags), None)
    root = np.sqrt(count)
    sums = GroupSums.of(grouping_codes(rows, timeline.periods), np.vstack([root, variables]) * root)
    means, between = period_means(sums, lags)
    within = WithinPeriods(variables @ variables.T - between, rows.observations - len(timeline.periods))
    return SeriesSums(means, within)
