"""Summaries of the inputs alone: cross-tables, and how far a change in the coefficients moves any row."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.passes.working import Variables
from reportgen.engine.rows.merging import Range
from reportgen.engine.rows.sweep import Block, Rows

Against = str | Array  # Another category's name, or a combination of working columns.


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


def largest_moves(rows: Rows, variables: Variables, changes: Array) -> Array:
    """The most that any row's linear predictor moves, for each line of changes in the coefficients."""
    if not len(changes):
        return np.zeros(0)
    moves = rows.sweep(partial(_moves, variables, changes), "Comparing fits", variables.recipe.width)
    return np.maximum(np.abs(moves.low), np.abs(moves.high))


def _moves(variables: Variables, changes: Array, block: Block) -> Range:
    return Range.of(changes @ variables.on(block).columns)
