"""Summaries of the inputs alone: cross-tables, grids of counts, and how far a change moves any row."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.grids import ColumnBins, Grid
from reportgen.engine.passes.working import Variables
from reportgen.engine.rows.merging import Range
from reportgen.engine.rows.sweep import Block, Rows

Against = str | Array  # Another category's name, or a combination of working columns.
ON_THE_EDGE = 1e-6  # Of a bin. A round value on its lower edge falls in it, whichever way it was rounded.


def tabulate(rows: Rows, variables: Variables, pairs: Sequence[tuple[str, Against]]) -> list[Array]:
    """For each pair, a table with a line for each level of the first: of counts, or of one mean."""
    if not pairs:
        return []
    sizes = {name: len(rows.levels(name)) for pair in pairs for name in pair if isinstance(name, str)}
    sums = rows.sweep(partial(_tables, variables, sizes, pairs), "Tabulating", variables.recipe.width)
    tables = []
    for (_, against), table in zip(pairs, sums, strict=True):
        tables.append(table if isinstance(against, str) else table[:, :1] / table[:, 1:])
    return tables


def _tables(
    variables: Variables, sizes: Mapping[str, int], pairs: Sequence[tuple[str, Against]], block: Block
) -> tuple[Array, ...]:
    columns = variables.on(block).columns
    mass = np.ones(len(block)) if block.mass is None else block.mass
    tables = []
    for name, against in pairs:
        codes, size = block.codes(name), sizes[name]
        if isinstance(against, str):
            cells = codes * sizes[against] + block.codes(against)
            tables.append(
                np.bincount(cells, block.count, size * sizes[against]).reshape(size, -1).astype(float)
            )
        else:
            sums = np.bincount(codes, mass * (against @ columns), size)
            tables.append(np.column_stack([sums, np.bincount(codes, mass, size)]))
    return tuple(tables)


def count_in_grids(rows: Rows, variables: Variables, grids: Sequence[Grid]) -> list[Array]:
    """For each grid, the observations in each cell: bins of its first axis × bins of its second."""
    return list(rows.sweep(partial(_grid_counts, variables, grids), "Counting rows", variables.recipe.width))


def _grid_counts(variables: Variables, grids: Sequence[Grid], block: Block) -> tuple[Array, ...]:
    columns = variables.on(block).columns
    counts = []
    for x, y in grids:
        across, up = _bin_numbers(x, columns), _bin_numbers(y, columns)
        cells = across * (y.size + 2) + up
        with_margins = np.bincount(cells, block.count, (x.size + 2) * (y.size + 2)).astype(float)
        counts.append(with_margins.reshape(x.size + 2, y.size + 2)[1:-1, 1:-1])
    return tuple(counts)


def _bin_numbers(bins: ColumnBins, columns: Array) -> Indices:
    """From 1. Rows below the first bin get 0, and those above the last get the next number."""
    places = (bins.combination @ columns - bins.start) / bins.width + ON_THE_EDGE
    return np.clip(places + 1, 0, bins.size + 1).astype(np.intp)


def largest_moves(rows: Rows, variables: Variables, changes: Array) -> Array:
    """The most that any row's linear predictor moves, for each line of changes in the coefficients."""
    if not len(changes):
        return np.zeros(0)
    moves = rows.sweep(partial(_moves, variables, changes), "Comparing fits", variables.recipe.width)
    return np.maximum(np.abs(moves.low), np.abs(moves.high))


def _moves(variables: Variables, changes: Array, block: Block) -> Range:
    return Range.of(changes @ variables.on(block).columns)
