"""Cells: the combinations of levels that a term's categories can take, and how many rows each holds."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Indices, Mask
from reportgen.engine.design.design import Design
from reportgen.engine.results import Cell
from reportgen.engine.rows.sweep import Block, Rows

MOST_CELLS = 20


def empty_cells(rows: Rows, design: Design) -> list[Cell]:
    """The combinations that a product of categories has a column for, and no row has."""
    tables = [names for names in _tables(design) if len(names) > 1]
    counts = _count(rows, design, tables, None)
    return _named(design, tables, [total == 0 for total, _ in counts])


def cells_where(rows: Rows, design: Design, flagged: Callable[[Block], Mask]) -> list[Cell]:
    """The levels, and combinations of levels, all of whose rows are flagged."""
    tables = _tables(design)
    counts = _count(rows, design, tables, flagged)
    return _named(design, tables, [(total > 0) & (marked == total) for total, marked in counts])


def _tables(design: Design) -> list[tuple[str, ...]]:
    """The categories of each term that has some, simplest first."""
    found = (
        tuple(str(factor.bare_column) for factor in term.factors if factor in design.category_factors)
        for term in design.formula.terms
    )
    return sorted(dict.fromkeys(filter(None, found)), key=len)


def _count(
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
