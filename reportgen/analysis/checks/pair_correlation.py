"""Do any two terms move together?"""

import numpy as np

from reportgen.analysis.checks.pair_density import densities
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.ties import largest_shares_first
from reportgen.engine.model import FittedModel
from reportgen.record.base import Status
from reportgen.record.checks import Pair, PairCorrelation
from reportgen.record.options import Limits

FEWEST_PAIRS, MOST_PAIRS = 3, 500
MOST_IN_MATRIX = 24
SMALL_MATRIX = 14  # A larger one leaves out the terms that have
WEAKEST_IN_LARGE_MATRIX = 0.5  # no correlation as strong as this.


def pair_correlation(model: FittedModel, collinearity: Collinearity, limits: Limits) -> PairCorrelation:
    overlap, design = collinearity.inputs, collinearity.design
    terms = np.array(list(overlap.bases), dtype=np.intp)
    if len(terms) < 2:
        return PairCorrelation(status=Status.NOT_ASSESSED, reason="one_term")
    firsts, seconds = (terms[side] for side in np.triu_indices(len(terms), 1))
    strengths = np.abs(overlap.correlations[firsts, seconds])
    flagged = int((strengths >= limits.review).sum())

    statuses: dict[tuple[int, int], Status] = {}
    for k in largest_shares_first(strengths)[: np.clip(flagged, FEWEST_PAIRS, MOST_PAIRS)]:
        s, t = int(firsts[k]), int(seconds[k])
        statuses[s, t] = collinearity.capped(limits.grade(strengths[k]), s, t)
    for s, t in _coded_pairs(collinearity):  # These are shown when only their coding makes them close.
        if abs(overlap.raw_correlation(s, t)) >= limits.review > abs(overlap.correlations[s, t]):
            statuses[s, t] = Status.PASS
    pairs = [
        Pair(
            (design.terms[s].name, design.terms[t].name),
            overlap.correlations[s, t],
            overlap.raw_correlation(s, t),
            status,
        )
        for (s, t), status in statuses.items()
    ]
    order = _matrix_order(collinearity, terms.tolist())
    return PairCorrelation(
        status=Status.worst(statuses.values()),
        pairs=tuple(pairs),
        pair_count=len(strengths),
        flagged_count=flagged,
        order=design.names(order),
        matrix=tuple(map(tuple, overlap.correlations[np.ix_(order, order)].tolist())),
        densities=densities(model, collinearity),
    )


def _coded_pairs(collinearity: Collinearity) -> list[tuple[int, int]]:
    """Each input's lowest-order term with its others."""
    varying, pairs = collinearity.inputs.bases, set()
    for subject in collinearity.subjects.all:
        lowest, *others = subject.terms
        pairs |= {(min(lowest, t), max(lowest, t)) for t in others if lowest in varying and t in varying}
    return sorted(pairs)[:MOST_PAIRS]


def _matrix_order(collinearity: Collinearity, terms: list[int]) -> list[int]:
    """Groups first, with the members of each block together, then the most correlated of the rest."""
    correlations = collinearity.inputs.correlations
    closest = np.nanmax(np.abs(correlations - np.eye(len(correlations)))[terms], axis=1)
    grouped = []
    for index, group in enumerate(collinearity.groups):
        in_blocks = [t for block in collinearity.blocks_in(index) for t in block.members]
        grouped += [*in_blocks, *(t for t in group.members if t not in in_blocks)]
    grouped = grouped[:MOST_IN_MATRIX]
    weakest = WEAKEST_IN_LARGE_MATRIX if len(terms) > SMALL_MATRIX else 0.0
    strong_first = [terms[k] for k in largest_shares_first(closest) if closest[k] >= weakest]
    others = [t for t in strong_first if t not in collinearity.group_of]
    return grouped + sorted(others[: MOST_IN_MATRIX - len(grouped)])
