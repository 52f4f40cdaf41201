"""Finds when the outcome's level most plainly jumps, as at a lockdown or a change in how it is recorded."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Timeline
from reportgen.inputs.expressions import Expression

BINS = 4_096  # Of equal length in time. A break falls between two.
FEWEST_TIMES = 20
TRIMMED = 0.1  # Of the rows, at each end (Andrews, 1993).


def with_likeliest_break(timeline: Timeline, outcome: Expression, rows: Rows) -> Timeline:
    """The break is the step that explains most of the outcome beside a straight trend (Quandt, 1960).

    With e the residuals from the trend, a step s gains (sᵀe)² over what the trend leaves of sᵀs.
    """
    if not timeline.last > timeline.first:
        return timeline
    edges = np.linspace(timeline.first, timeline.last, BINS + 1)[:-1]
    masses, sums = rows.sweep(partial(_binned, timeline.time, edges, outcome), "Looking for a break")
    filled = np.flatnonzero(masses)
    if len(filled) < FEWEST_TIMES:
        return timeline
    shares, means = masses[filled] / masses.sum(), sums[filled] / masses[filled]
    trend = filled - shares @ filled
    trend /= np.sqrt(shares @ trend**2)
    centred = means - shares @ means
    residuals = centred - trend * (shares * trend @ centred)
    before, along, scores = (np.cumsum(shares * each)[:-1] for each in (1.0, trend, residuals))
    gains = scores**2 / (before * (1 - before) - along**2)
    gains[(before < TRIMMED) | (before > 1 - TRIMMED)] = 0.0
    if not gains.max() > 0:
        return timeline
    return replace(timeline, break_at=float(edges[filled[tie_proof(gains / gains.max()).argmax() + 1]]))


def _binned(time: Expression, edges: Array, outcome: Expression, block: Block) -> Array:
    """Each bin's weight, and its weighted sum of the outcome."""
    bins = np.searchsorted(edges, evaluate(time, block), side="right") - 1
    mass = np.ones(len(block)) if block.mass is None else block.mass
    return np.array([np.bincount(bins, each, BINS) for each in (mass, mass * evaluate(outcome, block))])
