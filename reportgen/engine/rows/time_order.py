"""Puts the audited rows in time order, once, so that every later pass runs in that order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.rows.sweep import ROW_NUMBER, Block, PartPlace, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.tables.base import Labels, Values

MAX_SORTED_CELLS = 120_000_000
PART_CELLS = 4_000_000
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


@dataclass(frozen=True)
class _SortedPart:
    columns: Mapping[str, Values]

    def load(self) -> Mapping[str, Values]:
        return self.columns


def in_time_order(rows: Rows, one_series: bool) -> tuple[Rows, str | None]:
    """The rows in order, and a note if that is not plain time order.

    Repeated times mean several series. Interleaving them would hide each one's serial pattern.
    """
    key, by = str(rows.request.time_key), rows.request.by
    name = rows.request.name(key)
    steps = rows.sweep(lambda block: _steps(block[key]), "Checking the order")
    rows = replace(rows, layout=replace(rows.layout, time_origin=steps.first))
    back, still, on = steps.counts
    too_large = rows.layout.count * len(rows.columns) > MAX_SORTED_CELLS
    regroup = bool(still and by) and not one_series and not too_large
    if not back and not regroup:
        return rows, None
    if too_large:
        raise ReportgenError(
            f"The data are too large to sort by '{name}' (the limit is {MAX_SORTED_CELLS:,} values). "
            "Save them in time order, or leave out --time."
        )
    columns = rows.sweep(partial(_gather, tuple(rows.columns)), "Sorting", len(rows.columns))
    times = np.concatenate(columns[key])
    order, note = np.argsort(times, kind="stable"), None
    if not one_series and not np.diff(times[order]).all():
        if by:
            order = np.lexsort((times, np.concatenate(columns[rows.request.label_key(by)])))
            note = f"Values of {name} repeat, so rows were put in time order within each {by}."
        elif on >= STACKED_SHARE * (back + still + on):
            return rows, f"The file holds several series, each in order of {name}, so its order was kept."
    return _reordered(rows, columns, order), note


def _gather(keys: tuple[str, ...], block: Block) -> dict[str, list[np.ndarray]]:
    return {ROW_NUMBER: [block.numbers]} | {key: [block[key]] for key in keys}


def _reordered(rows: Rows, pieces: dict[str, list[np.ndarray]], order: Indices) -> Rows:
    whole = {key: np.concatenate(pieces.pop(key))[order] for key in list(pieces)}
    levels = {key: tuple(known) for key, known in rows.layout.levels.items()}

    def cut(key: str, stretch: slice) -> Values:
        values = whole[key][stretch]
        return Labels(values.astype(np.int32), levels[key]) if key in levels else values

    size = max(PART_CELLS // len(whole), 1)
    starts = range(0, len(order), size)
    parts = [_SortedPart({key: cut(key, slice(start, start + size)) for key in whole}) for start in starts]
    return replace(rows, parts=parts, places=[PartPlace(1, start, complete=True) for start in starts])
