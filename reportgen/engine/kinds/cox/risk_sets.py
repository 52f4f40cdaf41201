"""Sums over the rows at risk at each event time, and over the event times at which each row is at risk.

The event times of all the strata stand in one list, and each row is at risk for a run of that list. Both
sums are then cumulative, and take one pass however many strata and late entries there are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask

SAME_TIME = 1.5e-8  # Of the mean time: closer times differ only by rounding, and are tied, as in R's coxph.
# A difference of cumulative sums loses a small value that follows large ones. So values are summed in
# bands, within which they differ by at most this factor.
BAND = 1e5


@dataclass(frozen=True)
class RiskSets:
    """Row i is at risk at the event times from entry[i] up to, but without, exit[i]."""

    entry: Indices
    exit: Indices
    event: Mask  # Such a row's own time is the last of its run.
    times: Array  # Each event time's value.

    @staticmethod
    def of(start: Array | None, stop: Array, event: Mask, strata: Indices | None) -> "RiskSets":
        """A row is at risk after its start, up to and at its stop."""
        distinct, ranks = np.unique(stop if start is None else np.append(stop, start), return_inverse=True)
        is_new = np.diff(distinct, prepend=-np.inf) > SAME_TIME * np.abs(distinct).mean()
        ranks, distinct = np.cumsum(is_new)[ranks], distinct[is_new]
        size = len(distinct) + 1  # Ranks count from 1, so that 0 comes before every time.
        first = np.zeros(len(stop), np.intp) if strata is None else strata * size
        stop_keys = first + ranks[: len(stop)]
        start_keys = first if start is None else first + ranks[len(stop) :]
        keys = np.unique(stop_keys[event])
        entry, exit = (np.searchsorted(keys, each, side="right") for each in (start_keys, stop_keys))
        return RiskSets(entry, exit, event, distinct[keys % size - 1])

    def only(self, rows: Indices) -> "RiskSets":
        """Of these rows, without the times at which none of them has an event."""
        exit, event = self.exit[rows], self.event[rows]
        kept = np.bincount(exit[event], minlength=len(self.times) + 1) > 0
        places = np.cumsum(kept)
        return RiskSets(places[self.entry[rows]], places[exit], event, self.times[kept[1:]])

    @cached_property
    def events(self) -> Indices:
        """The positions of the rows that end in an event."""
        return np.flatnonzero(self.event)

    @cached_property
    def event_times(self) -> Indices:
        """The place of each of those rows' time."""
        return self.exit[self.events] - 1

    @cached_property
    def nested(self) -> bool:
        """Whether every row is at risk from the first event time, so that no sum needs a subtraction."""
        return not self.entry.any()

    def over_events(self, values: Array) -> Array:
        """For each time, the sum of the rows' values over its events."""
        return np.bincount(self.event_times, values[self.events], len(self.times)).astype(float)

    def over_rows_at_risk(self, values: Array, sizes: Array) -> Array:
        """For each line of values and each time, the sum over the rows at risk. Values are near `sizes`."""
        length = len(self.times) + 1
        sums = np.zeros((len(values), length - 1))
        for band in [slice(None)] if self.nested else _bands(sizes):
            entry, exit = self.entry[band], self.exit[band]
            present = True if self.nested else _from_end(_changes(entry, exit, None, length)) > 0
            for line, total in zip(values, sums, strict=True):
                changes = (
                    np.bincount(exit, line, length)
                    if self.nested
                    else _changes(entry, exit, line[band], length)
                )
                total += _from_end(changes) * present
        return sums

    def over_times_at_risk(self, values: Array, sizes: Array) -> Array:
        """For each line of values and each row, the sum over its times at risk. Values are near `sizes`."""
        if self.nested:
            return _from_start(values).take(self.exit, axis=1)
        sums = np.zeros((len(values), len(self.exit)))
        for band in _bands(sizes):
            own = np.zeros_like(values)
            own[:, band] = values[:, band]
            running = _from_start(own)
            sums += running.take(self.exit, axis=1) - running.take(self.entry, axis=1)
        return sums


def _changes(entry: Indices, exit: Indices, values: Array | None, length: int) -> np.ndarray:
    return np.bincount(exit, values, length) - np.bincount(entry, values, length)


def _from_end(changes: np.ndarray) -> np.ndarray:
    """For each time, the sum of the changes after it."""
    return np.cumsum(changes[:0:-1])[::-1]


def _from_start(values: Array) -> Array:
    running = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, out=running[:, 1:])
    return running


def _bands(sizes: Array) -> Iterator[Indices | slice]:
    """The positions of sizes that are alike. Usually that is all of them."""
    if not sizes.size or not sizes.max() > BAND * sizes.min():
        yield slice(None)
        return
    positive = np.flatnonzero(sizes > 0)
    bands = np.floor(np.log(sizes.max() / sizes[positive]) / np.log(BAND))
    for band in np.unique(bands):
        yield positive[bands == band]
