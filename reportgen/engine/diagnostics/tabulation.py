"""Summaries of the inputs alone: cross-tables, cells, histograms and the leverage of new rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, Indices, Mask
from reportgen.engine.design.design import Design
from reportgen.engine.design.evaluation import Vectorised, all_values, measure
from reportgen.engine.design.recipe import Recipe
from reportgen.engine.diagnostics.contributions import Variables
from reportgen.engine.model import Cell, Extrapolation, Histogram
from reportgen.engine.problem import Problem
from reportgen.engine.rows.hashes import Runs, data_hash, hash_block
from reportgen.engine.rows.sweep import UNSEEN, Block, Range, Rows
from reportgen.engine.structure import ColumnBins, Grid
from reportgen.inputs.formula.expressions import column

# Summaries of the inputs alone: cross-tables, grids of counts, and how far a change moves any row.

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


# Cells: the combinations of levels that a term's categories can take, and how many rows each holds.

MOST_CELLS = 20


def empty_cells(rows: Rows, design: Design) -> list[Cell]:
    """The combinations that a product of categories has a column for, and no row has."""
    tables = [names for names in _cell_tables(design) if len(names) > 1]
    counts = _count_in_cells(rows, design, tables, None)
    return _named(design, tables, [total == 0 for total, _ in counts])


def cells_where(rows: Rows, design: Design, flagged: Callable[[Block], Mask]) -> list[Cell]:
    """The levels, and combinations of levels, all of whose rows are flagged."""
    tables = _cell_tables(design)
    counts = _count_in_cells(rows, design, tables, flagged)
    return _named(design, tables, [(total > 0) & (marked == total) for total, marked in counts])


def _cell_tables(design: Design) -> list[tuple[str, ...]]:
    """The categories of each term that has some, simplest first."""
    found = (
        tuple(str(factor.bare_column) for factor in term.factors if factor in design.category_factors)
        for term in design.formula.terms
    )
    return sorted(dict.fromkeys(filter(None, found)), key=len)


def _count_in_cells(
    rows: Rows, design: Design, tables: Sequence[tuple[str, ...]], flagged: Callable[[Block], Mask] | None
) -> tuple[Indices, ...]:
    """For each table, 2 × cells: all the rows, and those flagged."""
    if not tables:
        return ()
    shapes = [_shape(design, names) for names in tables]
    return rows.sweep(partial(_count_block, tables, shapes, flagged), "Tabulating", design.width)


def _count_block(
    tables: Sequence[tuple[str, ...]],
    shapes: Sequence[tuple[int, ...]],
    flagged: Callable[[Block], Mask] | None,
    block: Block,
) -> tuple[Indices, ...]:
    marked = np.zeros(len(block), dtype=bool) if flagged is None else flagged(block)
    counts = []
    for names, shape in zip(tables, shapes, strict=True):
        cells = np.ravel_multi_index([block.codes(name) for name in names], shape)
        size = math.prod(shape)
        counts.append(
            np.array([np.bincount(cells, minlength=size), np.bincount(cells[marked], minlength=size)])
        )
    return tuple(counts)


def _shape(design: Design, names: Sequence[str]) -> tuple[int, ...]:
    return tuple(len(design.categories[name].levels) for name in names)


def _named(design: Design, tables: Sequence[tuple[str, ...]], chosen: Sequence[Mask]) -> list[Cell]:
    """The first few, without those that lie within one already named."""
    cells: list[Cell] = []
    for names, mask in zip(tables, chosen, strict=True):
        for codes in np.argwhere(mask.reshape(_shape(design, names))):
            cell = {
                name: design.categories[name].shown[code] for name, code in zip(names, codes, strict=True)
            }
            if not any(earlier.items() <= cell.items() for earlier in cells):
                cells.append(cell)
            if len(cells) == MOST_CELLS:
                return cells
    return cells


# How each column's values are spread over fixed bins, so that two samples can be compared.

BINS = 10


def bin_edges(sample: Rows, keys: Sequence[str]) -> dict[str, Array]:
    """For each column of numbers, the tops of its tenths. A column of few values has a bin for each."""
    numbers = [key for key in keys if key not in sample.layout.levels]
    if not numbers:
        return {}
    edges = {}
    for key, values in zip(numbers, all_values([column(key) for key in numbers], sample), strict=True):
        distinct = np.unique(values)
        if len(distinct) > BINS:
            distinct = np.unique(np.quantile(values, np.arange(1, BINS + 1) / BINS, method="lower"))
        edges[key] = distinct[:-1] if len(distinct) > 1 else distinct
    return edges


def histograms(
    rows: Rows, keys: Sequence[str], edges: Mapping[str, Array], counted: bool
) -> dict[str, Histogram]:
    """By the columns' names. With `counted`, each row counts as often as its frequency weight says."""
    found = rows.sweep(partial(_histograms, keys, edges, counted), "Comparing samples", len(keys))
    return {rows.request.name(key): found[key] for key in keys}


def _histograms(
    keys: Sequence[str], edges: Mapping[str, Array], counted: bool, block: Block
) -> dict[str, Histogram]:
    counts, found = block.count if counted and block.count is not None else np.ones(len(block)), {}
    for key in keys:
        if key in edges:
            bins, size = np.searchsorted(edges[key], block[key]), len(edges[key]) + 1
        else:  # Levels that the fitted rows lack share the first bin.
            bins, size = np.maximum(block[key] + 1, 0), len(block.layout.levels[key]) + 1
        found[key] = Histogram(np.bincount(bins, counts, size).astype(float), float(counts @ block[key]))
    return found


# Whether new rows keep the pattern of the fitted rows' inputs.
#
# A new row x extrapolates when its leverage xᵀ(XᵀX)⁻¹x passes that of every fitted row (Cook, 1975).

_RELATION_SLACK = 100  # A new row may miss an exact relation by this many times a fitted row's rounding.


@dataclass(frozen=True)
class _FittedPattern:
    recipe: Recipe
    whitener: Array
    relations: Array  # Working columns × exact relations.
    slack: Array

    def place(self, block: Block) -> tuple[Array, Mask]:
        """Each row's leverage, and whether it breaks an exact relation."""
        columns = np.empty((self.recipe.width, len(block)))
        self.recipe.fill(block, columns)
        leverage = np.square(self.whitener.T @ columns).sum(axis=0)
        allowed = self.slack[:, None] + NEGLIGIBLE * np.abs(self.relations.T) @ np.abs(columns)
        return leverage, np.count_nonzero(np.abs(self.relations.T @ columns) > allowed, axis=0) > 0


def extrapolation(problem: Problem, new_rows: Rows) -> Extrapolation:
    """Takes one pass over the fitted rows, and one over the new."""
    fit, width = problem.design_qr, problem.design.width
    slack = _RELATION_SLACK * fit.span.slack / np.sqrt(fit.factored.mass)
    pattern = _FittedPattern(problem.variables.recipe, fit.whitener, fit.basis @ fit.span.null, slack)
    fitted = problem.rows.sweep(partial(_leverages, pattern), "Placing new rows", width)
    beyond, unpredictable, runs = new_rows.sweep(
        partial(_count_beyond, pattern, Vectorised(pattern.recipe.atoms), fitted.high),
        "Placing new rows",
        width,
    )
    return Extrapolation(int(beyond), int(unpredictable), data_hash(new_rows, runs))


def _leverages(pattern: _FittedPattern, block: Block) -> Range:
    leverage, _ = pattern.place(block)
    return Range.of(leverage)


def _count_beyond(
    pattern: _FittedPattern, atoms: Vectorised, most_leverage: Array, block: Block
) -> tuple[int, int, Runs]:
    measure(atoms, block)  # Refuses what is not finite.
    leverage, unpredictable = pattern.place(block)
    for key in block.layout.levels.keys() & block.layout.request.wanted.keys():
        unpredictable |= block[key] == UNSEEN
    beyond = unpredictable | (leverage > most_leverage * (1 + NEGLIGIBLE))
    return beyond.sum(), unpredictable.sum(), hash_block(block)
