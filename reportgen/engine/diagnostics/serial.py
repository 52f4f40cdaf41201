"""The rows as a series: what their residuals show over time, and the sums for a refit that allows for it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.autoregression import LagSums, WithinPeriods, lags_for
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.design.evaluation import all_values, evaluate, group_codes
from reportgen.engine.diagnostics.added_columns import CrossProducts, StackedProducts, added_to
from reportgen.engine.diagnostics.contributions import Contributions, WorkingBlock, WorkingRows
from reportgen.engine.diagnostics.group_sums import GroupSums
from reportgen.engine.model import SeriesSums, TimePattern
from reportgen.engine.rows.ordering import gather, rearranged
from reportgen.engine.rows.sweep import Block
from reportgen.engine.structure import Timeline

# `time_values`, or those columns once a kind has transformed them as it does the model's own.
TimeValues = Callable[[Timeline, Block], Array]


def in_series_order(working: WorkingRows, timeline: Timeline) -> WorkingRows:
    if not timeline.sort_by:
        return working
    rows = working.rows
    order = np.lexsort(all_values(timeline.sort_by[::-1], rows))
    return replace(working, rows=rearranged(rows, gather(rows, "Sorting"), order))


def time_values(timeline: Timeline, block: Block) -> Array:
    """Legendre polynomials in time from degree 1, then each season's dummies, and the break's step."""
    degree, seasons = timeline.degree, timeline.seasons
    values = np.empty((degree + sum(each.length for each in seasons) + 1, len(block)))
    time = evaluate(timeline.time, block)
    values[-1] = time >= timeline.break_at
    values[0] = 2 * (time - timeline.first) / (timeline.last - timeline.first) - 1
    for k in range(1, degree):  # Bonnet's recursion: (k + 1)·Pₖ₊₁ = (2k + 1)·t·Pₖ − k·Pₖ₋₁.
        np.multiply(values[0], values[k - 1], out=values[k])
        values[k] *= (2 * k + 1) / (k + 1)
        values[k] -= k / (k + 1) * (values[k - 2] if k > 1 else 1.0)
    start = degree
    for season in seasons:
        phase = evaluate(season.phase, block)
        values[start : start + season.length] = phase == np.arange(season.length)[:, None]
        start += season.length
    return values


class TimePatterns:
    """Looks at fits' residuals over one timeline. The rows must be in the series' order."""

    def __init__(self, working: WorkingRows, timeline: Timeline) -> None:
        self.working, self._timeline = working, timeline
        self._last: tuple[Factored, CrossProducts] | None = None

    def of(self, fit: Fit, outcome_mean: float, values: TimeValues) -> TimePattern:
        """One quick pass, which does not whiten the rows.

        Fits from one factor have the same weights, so the time columns are measured once for them all.
        """
        timeline = self._timeline
        products = self._last[1] if self._last and self._last[0] is fit.factored else None
        series, measured = self.working.sweep(
            fit,
            "Looking for a pattern in time",
            partial(_residual_series, timeline, outcome_mean),
            None if products else partial(_time_products, timeline, values),
        )
        products = products or measured.by_set([len(measured.score)], fit)[0]
        self._last = fit.factored, products
        if timeline.periods is not None:
            series, _ = period_means(series, lags=1)
        return TimePattern(added_to(fit, [products])[0].sums, series)


def _time_products(timeline: Timeline, values: TimeValues, view: WorkingBlock) -> StackedProducts:
    added = values(timeline, view.block)
    return StackedProducts.of(added, [len(added)], view)


def _residual_series(timeline: Timeline, outcome_mean: float, view: WorkingBlock) -> LagSums | GroupSums:
    outcome = (view.model.outcome - outcome_mean) * view.row_scale
    variables = np.vstack([view.residual * view.root_count, outcome])
    return LagSums.of(variables, 1) if timeline.periods is None else _period_sums(timeline, view, variables)


def series_sums(
    working: WorkingRows, fit: Fit, timeline: Timeline, added: Array, values: TimeValues
) -> SeriesSums:
    """Of the whitened columns, then the combinations `added` of the time columns, then the residual."""
    length = working.rows.layout.count if timeline.periods is None else len(timeline.periods)
    probe = partial(_series, timeline, values, added, lags_for(length))
    ((series, total),) = working.sweep(fit, "Serial errors", probe)
    if timeline.periods is None:
        return SeriesSums(series, None)
    means, between = period_means(series, lags_for(length))
    return SeriesSums(means, WithinPeriods(total - between, fit.residual_df + fit.rank - length))


def _series(
    timeline: Timeline, values: TimeValues, added: Array, lags: int, view: WorkingBlock
) -> tuple[LagSums | GroupSums, Array | None]:
    variables = np.vstack(
        [
            view.roots * view.root_count,
            (added.T @ values(timeline, view.block)) * view.row_scale,
            view.residual * view.root_count,
        ]
    )
    if timeline.periods is None:
        return LagSums.of(variables, lags), None
    return _period_sums(timeline, view, variables), variables @ variables.T


def _period_sums(timeline: Timeline, view: WorkingBlock, variables: Array) -> GroupSums:
    """Each period's weight, and its weighted sums. The variables already carry the root of the weight."""
    assert timeline.periods is not None
    root_weight = np.broadcast_to(view.row_scale, len(view.block))
    weighted = np.vstack([root_weight, variables]) * root_weight
    return GroupSums.of(group_codes(timeline.periods, view.block), weighted)


def period_means(sums: GroupSums, lags: int) -> tuple[LagSums, Array]:
    """The series of means, and the cross-products that they account for.

    Every period counts alike in the series, as it should if a period's own shock outweighs its rows' noise.
    """
    table = sums.table()
    weights, means = table[0], np.nan_to_num(table[1:] / table[0])
    return LagSums.of(means * np.sqrt(weights.mean()), lags), (means * weights) @ means.T


def residual_lags(view: Contributions) -> LagSums:
    """Of the residuals alone, in the order in which the rows are audited."""
    return LagSums.of((view.residual * view.root_count)[None], 1)
