"""Harrell's concordance: how often, of two rows at risk together, the one with the event has more risk."""

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.kinds.cox.risk_sets import RiskSets

MOST_RANKS = 4_096  # With more, neighbouring predictors count as tied, which changes no fourth decimal.


def concordance(sets: RiskSets, mass: Array, predictor: Array) -> float:
    """Equal predictors count half, and two events at one time are no pair. NaN if there is no pair."""
    distinct, ranks = np.unique(tie_proof(predictor), return_inverse=True)
    if len(distinct) > MOST_RANKS:
        ranks = ranks * MOST_RANKS // len(distinct)
    # Going back in time, a row joins the risk set at its exit and leaves at its entry. Each event asks about
    # the set as it is just then.
    late, events = np.flatnonzero(sets.entry), sets.events
    places = np.concatenate([2 * (sets.exit - sets.event), 2 * sets.entry[late], 2 * sets.exit[events] - 1])
    order = np.argsort(-places, kind="stable")
    joining = np.concatenate([mass, -mass[late], np.zeros(len(events))])[order]
    asking = np.concatenate([np.zeros(len(mass) + len(late)), mass[events]])[order]
    pairs = asking @ np.cumsum(joining)
    below, equal = _earlier_pairs(np.concatenate([ranks, ranks[late], ranks[events]])[order], joining, asking)
    return float((below + equal / 2) / pairs) if pairs > 0 else np.nan


def _earlier_pairs(ranks: Indices, joining: Array, asking: Array) -> tuple[float, float]:
    """Σ asking[i]·joining[j] over j before i: where rank j is below rank i, and where it is equal.

    The lower of two ranks has a 0 at the highest bit in which they differ, so each bit takes one pass.
    """
    below = 0.0
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_one = (ranks >> bit) & 1
        below += float((asking * is_one) @ _running_within(ranks >> (bit + 1), joining * (1 - is_one)))
        order = np.argsort(is_one.astype(bool), kind="stable")  # Ranks that still agree stay together.
        ranks, joining, asking = ranks[order], joining[order], asking[order]
    return below, float(asking @ _running_within(ranks, joining))


def _running_within(runs: Indices, values: Array) -> Array:
    """The cumulative sum, started afresh in each run of equal codes."""
    running, starts = np.cumsum(values), np.flatnonzero(np.diff(runs, prepend=-1))
    return running - np.repeat((running - values)[starts], np.diff(starts, append=len(runs)))
