"""Puts the audited rows in time order, once, so that every later pass runs in that order."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.rows.rearranging import gather, rearranged
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError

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
