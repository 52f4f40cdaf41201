"""Copies of the audited rows in memory: in time order, in another order, or thinned to a sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.rows.runner import Threads
from reportgen.engine.rows.sweep import ROW_NUMBER, Block, PartPlace, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.tables.base import Labels, Values
from reportgen.inputs.tables.source import Held

# Copies of the audited rows in memory: in another order, or thinned to a sample.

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


# Puts the audited rows in time order, once, so that every later pass runs in that order.

MAX_SORTED_CELLS = 120_000_000
STACKED_SHARE = 0.75  # Of steps that go forward in time. Shuffled rows give a half.


@dataclass(frozen=True)
class _TimeSteps:
    """How often time moves back, stands still and moves on from one row to the next."""

    counts: Indices
    first: float
    last: float

    def merge(self, later: Self) -> "_TimeSteps":
        across = _steps(np.array([self.last, later.first])).counts
        return _TimeSteps(self.counts + across + later.counts, self.first, later.last)


def _steps(times: Array) -> _TimeSteps:
    signs = np.nan_to_num(np.sign(np.diff(times))).astype(np.intp)
    return _TimeSteps(np.bincount(signs + 1, minlength=3), times[0], times[-1])


def in_time_order(rows: Rows, one_series: bool) -> tuple[Rows, str | None]:
    """The rows in order, and a note if that is not plain time order.

    Repeated times mean several series. Interleaving them would hide each one's serial pattern.
    """
    key, by = str(rows.request.time_key), rows.request.by
    name = rows.request.name(key)
    steps = rows.sweep(lambda block: _steps(block[key]), "Checking the order")
    back, still, on = steps.counts
    too_large = rows.layout.count * len(rows.request.wanted) > MAX_SORTED_CELLS
    regroup = bool(still and by) and not one_series and not too_large
    if not back and not regroup:
        return rows, None
    if too_large:
        raise ReportgenError(
            f"The data are too large to sort by '{name}' (the limit is {MAX_SORTED_CELLS:,} values). "
            "Save them in time order, or leave out --time."
        )
    columns = gather(rows, "Sorting")
    times = np.concatenate(columns[key])
    order, note = np.argsort(times, kind="stable"), None
    if not one_series and not np.diff(times[order]).all():
        if by:
            order = np.lexsort((times, np.concatenate(columns[rows.request.label_key(by)])))
            note = f"Values of {name} repeat, so rows were put in time order within each {by}."
        elif on >= STACKED_SHARE * (back + still + on):
            return rows, f"The file holds several series, each in order of {name}, so its order was kept."
    return rearranged(rows, columns, order), note
