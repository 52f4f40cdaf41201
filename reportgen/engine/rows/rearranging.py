"""Copies of the audited rows in memory: in another order, or thinned to a sample."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Indices, Mask
from reportgen.engine.rows.parts import ROW_NUMBER, PartPlace
from reportgen.engine.rows.runner import Threads
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.inputs.tables.base import Labels, Values
from reportgen.inputs.tables.cache import Held

PART_CELLS = 2_000_000
_GOLDEN_RATIO = (1 + 5**0.5) / 2

Gathered = dict[str, list[np.ndarray]]  # Each column in pieces, and the rows' numbers.


def gather(rows: Rows, label: str, chosen: Callable[[Block], Mask] | None = None) -> Gathered:
    """Every column of all the rows, or of the chosen ones."""
    return rows.sweep(partial(_gather, tuple(rows.columns), chosen), label)


def _gather(keys: tuple[str, ...], chosen: Callable[[Block], Mask] | None, block: Block) -> Gathered:
    kept = slice(None) if chosen is None else np.flatnonzero(chosen(block))
    return {ROW_NUMBER: [block.numbers[kept]]} | {key: [block[key][kept]] for key in keys}


def rearranged(rows: Rows, gathered: Gathered, order: Indices | slice) -> Rows:
    """The gathered rows in this order. It empties `gathered`, so that they are held only once."""
    whole = {key: np.concatenate(gathered.pop(key))[order] for key in list(gathered)}
    levels = {key: tuple(known) for key, known in rows.layout.levels.items()}

    def cut(key: str, stretch: slice) -> Values:
        values = whole[key][stretch]
        return Labels(values.astype(np.int32), levels[key]) if key in levels else values

    count, size = len(whole[ROW_NUMBER]), max(PART_CELLS // len(whole), 1)
    starts = range(0, count, size)
    return replace(
        rows,
        parts=[Held({key: cut(key, slice(start, start + size)) for key in whole}) for start in starts],
        places=[PartPlace(1, start) for start in starts],
        layout=replace(rows.layout, count=count),
    )


def on_this_machine(rows: Rows) -> Rows:
    """The rows, fetched first if a cluster has them."""
    if isinstance(rows.runner, Threads):
        return rows
    return replace(rearranged(rows, gather(rows, "Fetching rows"), slice(None)), runner=Threads())


def thinned(rows: Rows, most: int) -> Rows:
    """About `most` rows, spread evenly through the file, or all if there are no more than that."""
    if rows.layout.count <= most:
        return rows
    gathered = gather(rows, "Sampling", partial(_evenly_spread, most / rows.layout.count))
    return replace(rearranged(rows, gathered, slice(None)), runner=Threads())


def _evenly_spread(share: float, block: Block) -> Mask:
    """Steps of the golden ratio never fall in with a period of the file, as every tenth row might."""
    return block.positions * _GOLDEN_RATIO % 1 < share
