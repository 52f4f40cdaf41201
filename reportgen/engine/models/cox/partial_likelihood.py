"""Cox's partial likelihood, with Efron's or Breslow's rule for ties (Therneau and Grambsch, 2000, ch. 3).

A row's risk is its weight times e^η. At a time with d events, let S be the risk of all the rows at risk, D
that of the rows with an event, and ω their mean weight. Then

    ℓ = Σ over events of weight·η − Σ over times of ω·Σₖ log(S − fₖD),

for k = 0 … d − 1, where fₖ is k/d under Efron's rule, and 0 under Breslow's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices, Mask, starts_of
from reportgen.engine.models.profiled.likelihood import Likelihood, Point, RowParts

# Sums over the rows at risk at each event time, and over the event times at which each row is at risk.
#
# The event times of all the strata stand in one list, and each row is at risk for a run of that list. Both
# sums are then cumulative, and take one pass however many strata and late entries there are.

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


# Cox's partial likelihood, with Efron's or Breslow's rule for ties (Therneau and Grambsch, 2000, ch. 3).


class _Terms(NamedTuple):
    """The terms of the sums over k, laid end to end."""

    fraction: Array  # f
    starts: Indices  # Where each time's terms begin.
    sizes: Indices
    weight: Array  # For each time: what each of its terms counts for.

    def summed(self, values: Array) -> Array:
        """For each time."""
        return values if len(values) == len(self.starts) else np.add.reduceat(values, self.starts)


@dataclass(frozen=True)
class PartialLikelihood(Likelihood):
    """A row that stands for several observations counts as that many tied rows."""

    sets: RiskSets
    weight: Array
    count: Array
    efron: bool
    emphasis: Array | None = None  # A factor on each event time's part of the likelihood.

    @cached_property
    def mass(self) -> Array:
        return self.weight * self.count

    @cached_property
    def event_mass(self) -> Array:
        """For each row, the factor on its η in ℓ."""
        mass = self.mass * self.sets.event
        if self.emphasis is not None:
            mass[self.sets.events] *= self.emphasis[self.sets.event_times]
        return mass

    @cached_property
    def terms(self) -> _Terms:
        """Under Breslow's rule a time's terms are all alike, so one serves."""
        events = np.rint(self.sets.over_events(self.count)).astype(np.intp)
        sizes = events if self.efron else np.ones_like(events)
        time, starts = np.repeat(np.arange(len(sizes)), sizes), starts_of(sizes)
        fraction = (np.arange(len(time)) - starts[time]) / sizes[time]
        return _Terms(fraction, starts, sizes, self.sets.over_events(self.event_mass) / sizes)

    @cached_property
    def progress(self) -> Array:
        """For each event time, the share of all events that come before it. Its own count half."""
        _, places = np.unique(self.sets.times, return_inverse=True)
        events = np.bincount(places, self.sets.over_events(self.count))
        return ((np.cumsum(events) - events / 2) / events.sum())[places]

    def at(self, predictor: Array, near: Point | None = None) -> Point:
        return _CoxPoint(self, predictor)

    def only(self, rows: Indices, count: Array) -> Likelihood:
        return PartialLikelihood(self.sets.only(rows), self.weight[rows], count, self.efron)

    def halves(self) -> dict[str, Likelihood]:
        early = self.progress < 0.5
        if not early.any():
            return {}
        return {
            "for the earlier half of the events": replace(self, emphasis=early.astype(float)),
            "for the later half of the events": replace(self, emphasis=(~early).astype(float)),
        }


class _CoxPoint(Point):
    """Below, ρₖ = 1 − fₖD/S. With x̄ and d̄ the sums of risk × x over the rows at risk and over those with an
    event, each divided by S, term k has the mean (x̄ − fₖd̄)/ρₖ.
    """

    def __init__(self, likelihood: PartialLikelihood, predictor: Array) -> None:
        sets, terms = likelihood.sets, likelihood.terms
        self._likelihood, self._predictor = likelihood, predictor
        centred = predictor - predictor.max()
        self._risk = risk = likelihood.mass * np.exp(centred)
        self._bands = sets.bands(risk)
        at_risk, of_events = sets.sums(risk, self._bands)
        self._at_risk = at_risk
        share_left = 1 - terms.fraction * np.repeat(of_events / at_risk, terms.sizes)
        self._inverse = inverse = 1 / share_left
        logs = terms.summed(np.log(share_left)) + terms.sizes * np.log(at_risk)
        self.deviance = float(-2 * (likelihood.event_mass @ centred - terms.weight @ logs))

        self._sums = terms.summed(inverse), terms.summed(inverse * terms.fraction)
        self.curvature = self._accumulated(self._sums[0][None], self._sums[1][None])[0]  # Expected events.
        self.gradient = likelihood.event_mass - self.curvature
        if not np.isfinite(self.curvature.sum()):
            self.deviance = np.nan

    def _accumulated(self, at_each_time: Array, less_at_own_event: Array) -> Array:
        """Lines × rows: a row's risk times the sum, over its times at risk, of these figures times ω/S."""
        sets, step = self._likelihood.sets, self._likelihood.terms.weight / self._at_risk
        sums = sets.over_times_at_risk(at_each_time * step, less_at_own_event * step, step)
        sums *= self._risk
        return sums

    @cached_property
    def _squares(self) -> tuple[Array, Array, Array]:
        """For each time: Σ1/ρ², Σf/ρ² and Σf²/ρ²."""
        terms = self._likelihood.terms
        scaled = self._inverse * terms.fraction
        return terms.summed(self._inverse**2), terms.summed(self._inverse * scaled), terms.summed(scaled**2)

    def _means(self, columns: Array) -> tuple[Array, Array]:
        """x̄ and d̄, as columns × times."""
        sums = np.empty((2, len(columns), len(self._at_risk)))
        for k, line in enumerate(columns):
            sums[:, k] = self._likelihood.sets.sums(line * self._risk, self._bands)
        sums /= self._at_risk
        return sums[0], sums[1]

    def spent(self, columns: Array) -> Array:
        """NNᵀ = Σ ω·mean·meanᵀ over all terms. A time's sum has rank 2, so it takes at most two columns."""
        terms, (a, b, c) = self._likelihood.terms, self._squares
        at_risk, of_events = self._means(columns)
        tied = terms.sizes > 1
        first = (at_risk - b / a * of_events) * np.sqrt(terms.weight * a)
        return np.hstack([first, of_events[:, tied] * np.sqrt(terms.weight * (c - b * b / a))[tied]])

    def row_parts(self, columns: Array) -> RowParts:
        """The score residuals: x less the mean at a row's event, less that difference accumulated at risk."""
        likelihood, (a, b, c) = self._likelihood, self._squares
        sets, (at_risk, of_events) = likelihood.sets, self._means(columns)
        expected = columns * self.curvature
        expected -= self._accumulated(a * at_risk - b * of_events, b * at_risk - c * of_events)
        means = (self._sums[0] * at_risk - self._sums[1] * of_events) / likelihood.terms.sizes
        scores = sets.at_own_event(-means)
        scores += columns
        scores *= likelihood.event_mass
        scores -= expected
        expected /= np.sqrt(np.where(self.curvature > 0, self.curvature, np.inf))
        return RowParts(scores, expected)

    def drift(self, columns: Array) -> AdditionSums:
        """Its score is the sum of Schoenfeld's residuals times g."""
        progress = self._likelihood.progress
        once, twice = (
            replace(self._likelihood, emphasis=each).at(self._predictor) for each in (progress, progress**2)
        )
        return AdditionSums(once.information(columns), twice.information(columns), columns @ once.gradient)
