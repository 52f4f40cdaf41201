"""Cox's partial likelihood, with Efron's or Breslow's rule for ties (Therneau and Grambsch, 2000, ch. 3).

A row's risk is its weight times e^η. At a time with d events, let S be the risk of all the rows at risk, D
that of the rows with an event, and ω their mean weight. Then

    ℓ = Σ over events of weight·η − Σ over times of ω·Σₖ log(S − fₖD),

for k = 0 … d − 1, where fₖ is k/d under Efron's rule, and 0 under Breslow's.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices, starts_of
from reportgen.engine.kinds.cox.risk_sets import RiskSets
from reportgen.engine.kinds.profiled.likelihood import Likelihood, Point, RowParts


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
