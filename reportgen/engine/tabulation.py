"""Counts for pairs of categories, and the mean of a column at each level of one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.model import Model
from reportgen.engine.sample import Whitened

Against = str | Array  # Another category's name, or a combination of working columns.


def tabulate(model: Model, pairs: Sequence[tuple[str, Against]]) -> list[Array]:
    """For each pair, a table with a line for each level of the first."""
    if not pairs:
        return []
    sizes = {name: len(model.rows.levels(name)) for pair in pairs for name in pair if isinstance(name, str)}
    tables = model.observe(model.geometry, "Tabulating", *(partial(_table, sizes, *pair) for pair in pairs))
    return [
        table if isinstance(against, str) else table[:, :1] / table[:, 1:]
        for (_, against), table in zip(pairs, tables, strict=True)
    ]


def _table(sizes: dict[str, int], name: str, against: Against, view: Whitened) -> Array:
    block, size = view.block, sizes[name]
    codes = block.codes(name)
    if isinstance(against, str):
        cells = codes * sizes[against] + block.codes(against)
        return np.bincount(cells, block.count, size * sizes[against]).reshape(size, -1).astype(float)
    mass = np.ones(len(block)) if block.mass is None else block.mass
    sums = [np.bincount(codes, values, size) for values in (mass * (against @ view.sample.columns), mass)]
    return np.column_stack(sums)
