"""Sums over the rows at risk at each event time, and over the event times at which each row is at risk.

The event times of all the strata stand in one list, and each row is at risk for a run of that list. Both
sums are then cumulative, and take one pass however many strata and late entries there are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask

SAME_TIME = 1.5e-8  # Of their size: closer times differ only by rounding, and are tied, as in R's coxph.
# A difference of cumulative sums loses a small value that follows large ones. So values are summed in
# bands, within which they differ by at most this factor.
BAND = 1e5


class Band(NamedTuple):
    """Some rows, and the times at which any of them is at risk. At the others their sum is exactly zero."""

    rows: Indices | slice
    present: Mask | bool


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
        is_new = np.diff(distinct, prepend=-np.inf) > rounding_of(distinct)
        ranks, distinct = np.cumsum(is_new, dtype=np.intp)[ranks], distinct[is_new]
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
        places = np.cumsum(kept, dtype=np.intp)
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

    @cached_property
    def _exit_codes(self) -> Indices:
        return 2 * self.exit + self.event

    def sums(self, values: Array, bands: Sequence[Band]) -> tuple[Array, Array]:
        """For each time, the sum of the rows' values over those at risk, and over those with an event."""
        length = len(self.times) + 1
        at_risk, of_events = np.zeros((2, length - 1))
        for rows, present in bands:
            leaving = np.bincount(self._exit_codes[rows], values[rows], 2 * length)
            changes = leaving[::2] + leaving[1::2]
            if not self.nested:
                changes -= np.bincount(self.entry[rows], values[rows], length)
            at_risk += _from_end(changes) * present
            of_events += leaving[3::2]
        return at_risk, of_events

    def bands(self, sizes: Array) -> list[Band]:
        """The rows in sets of like size, for `sums` of values that are near these sizes."""
        found = [] if self.nested else list(_alike(sizes))
        if len(found) < 2:
            return [Band(slice(None), True)]
        length = len(self.times) + 1
        changes = (
            np.bincount(self.exit[rows], None, length) - np.bincount(self.entry[rows], None, length)
            for rows in found
        )
        return [Band(rows, _from_end(each) > 0) for rows, each in zip(found, changes, strict=True)]

    def over_times_at_risk(self, values: Array, less_at_own_event: Array, sizes: Array) -> Array:
        """Lines × rows: each line's sum over the row's times at risk. The values are near `sizes`."""
        sums = None
        for times in [slice(None)] if self.nested else _alike(sizes):
            own = np.zeros((2, len(values), len(self.times) + 1))
            own[0, :, 1:][:, times], own[1, :, 1:][:, times] = values[:, times], less_at_own_event[:, times]
            running = np.cumsum(own[0], axis=1)
            found = self._at_exit(running, running - own[1])
            if not self.nested:
                found -= running.take(self.entry, axis=1)
            sums = found if sums is None else sums + found
        return np.asarray(sums)

    def at_own_event(self, values: Array) -> Array:
        """Lines × rows: each line's value at the time of the row's event, or 0 if it has none."""
        padded = np.pad(values, ((0, 0), (1, 0)))
        return self._at_exit(np.zeros_like(padded), padded)

    def _at_exit(self, if_censored: Array, if_event: Array) -> Array:
        interleaved = np.stack([if_censored, if_event], axis=2).reshape(len(if_event), 2 * if_event.shape[1])
        return interleaved.take(self._exit_codes, axis=1)


def rounding_of(times: Array) -> Array:
    """How much earlier than each of these another time must be, to count as different."""
    sizes = np.abs(times)
    return SAME_TIME * np.minimum(sizes, sizes.mean())


def _from_end(changes: np.ndarray) -> np.ndarray:
    """For each time, the sum of the changes after it."""
    return np.cumsum(changes[:0:-1])[::-1]


def _alike(sizes: Array) -> Iterator[Indices | slice]:
    """The positions of sizes that are alike. Usually that is all of them."""
    if not sizes.size or not sizes.max() > BAND * sizes.min():
        yield slice(None)
        return
    positive = np.flatnonzero(sizes > 0)
    bands = np.floor(np.log(sizes.max() / sizes[positive]) / np.log(BAND))
    for band in np.unique(bands):
        yield positive[bands == band]
