"""Where the rows of a closely correlated pair lie, as counts in a grid. No cell holds only a row or two."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.evidence import if_available
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.arrays import Array, rounded
from reportgen.engine.algebra.ties import largest_shares_first
from reportgen.engine.grids import ColumnBins
from reportgen.engine.model import FittedModel
from reportgen.record.checks import Bins, Density
from reportgen.record.model import FEWEST_QUOTED_ROWS

MOST_PAIRS = 4
WORTH_A_PICTURE = 0.7  # The least correlation.
FINE_BINS = 48  # Along each axis, as counted.
MERGES = (2, 3, 4, 6)  # Fine bins to a cell. The first that shows enough of the rows is used.
ENOUGH_SHOWN = 0.8  # Of the rows.
FEWEST_CELLS = 5  # Fewer do not look like a cloud.
REACH = 3.0  # Of the grid, in standard deviations from the mean.


def densities(model: FittedModel, collinearity: Collinearity) -> tuple[Density, ...]:
    """Of the closest pair of plain numbers in each of the first groups, and in each of their blocks."""
    pairs = _closest_pairs(collinearity)[:MOST_PAIRS]
    axes = [(_axis(collinearity, first), _axis(collinearity, second)) for first, second in pairs]
    grids = if_available(lambda: model.count_in_grids([(x.bins, y.bins) for x, y in axes])) if pairs else None
    return tuple(
        _density(collinearity, pair, x, y, grid)
        for pair, (x, y), grid in zip(pairs, axes, grids or [], strict=False)
    )


def _closest_pairs(collinearity: Collinearity) -> list[tuple[int, int]]:
    correlations, pairs = np.abs(collinearity.inputs.correlations), []
    for index, group in enumerate(collinearity.groups):
        blocks = [block.members for block in collinearity.blocks_in(index)]
        for members in blocks or [group.members]:
            numbers = [t for t in members if _is_plain_number(collinearity, t)]
            candidates = list(combinations(numbers, 2))
            if not candidates:
                continue
            strengths = np.array([correlations[pair] for pair in candidates])
            closest = candidates[largest_shares_first(strengths)[0]]
            if correlations[closest] >= WORTH_A_PICTURE:
                pairs.append(closest)
    return pairs


def _is_plain_number(collinearity: Collinearity, t: int) -> bool:
    term = collinearity.design.terms[t]
    return (
        collinearity.kinds[t] == "number"
        and len(term.columns) == 1
        and term.order == 1
        and len(term.inputs) == 1
    )


class _Axis(NamedTuple):
    bins: ColumnBins
    described: Bins  # The same bins, in the term's own values.

    def merged(self, merge: int, first: int) -> Bins:
        """Cells of this many bins, from the one at this index."""
        width = merge * self.described.width
        return replace(self.described, start=self.described.start + first * width, width=width)


def _axis(collinearity: Collinearity, t: int) -> _Axis:
    """Bins of a round width about the term's mean. Under controls, they are of what those leave of it."""
    design, factored, controls = collinearity.design, collinearity.geometry.factored, collinearity.controls
    values = design.to_working[:, design.terms[t].columns].copy()
    constant, values[0] = values[0, 0], 0.0
    if controls.summary.terms:
        adjusted_for = design.columns_of(controls.terms)
        centred = factored.columns[1:]
        values[adjusted_for] -= np.linalg.lstsq(centred[:, adjusted_for], centred @ values)[0]
        constant = -factored.means(values)[0]
    mean, spread = constant + factored.means(values)[0], factored.spreads(values)[0]
    width = rounded(2 * REACH * spread / FINE_BINS)
    start = width * (round(mean / width) - FINE_BINS // 2)
    return _Axis(
        ColumnBins(values[:, 0], start - constant, width, FINE_BINS), Bins(start, width, mean, spread)
    )


def _density(collinearity: Collinearity, pair: tuple[int, int], x: _Axis, y: _Axis, grid: Array) -> Density:
    """With the finest cells that show enough of the rows, once those with too few have been emptied."""
    first, second = collinearity.design.names(pair)
    density = Density((first, second), collinearity.inputs.correlations[pair], x.described, y.described, ())
    observations = collinearity.geometry.factored.observations
    for merge in MERGES:
        size = FINE_BINS // merge
        counts = grid.reshape(size, merge, size, merge).sum(axis=(1, 3)).astype(int)
        counts[counts < FEWEST_QUOTED_ROWS] = 0
        if counts.sum() >= ENOUGH_SHOWN * observations and np.count_nonzero(counts) >= FEWEST_CELLS:
            across, up = np.flatnonzero(counts.any(axis=1)), np.flatnonzero(counts.any(axis=0))
            cropped = counts[across[0] : across[-1] + 1, up[0] : up[-1] + 1]
            x_cells, y_cells = x.merged(merge, int(across[0])), y.merged(merge, int(up[0]))
            return replace(density, x=x_cells, y=y_cells, counts=tuple(map(tuple, cropped.tolist())))
    return density
