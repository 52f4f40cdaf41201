"""Do any two terms move together?"""

import numpy as np

from reportgen.analysis.study import Study
from reportgen.record.base import Status
from reportgen.record.checks import Pair, PairCorrelation

MOST_PAIRS = 500
MOST_IN_MATRIX = 24


def pair_correlation(study: Study) -> PairCorrelation:
    overlap, limits = study.overlap, study.options.thresholds.pair_correlation
    terms = np.array(list(overlap.blocks), dtype=np.intp)
    if len(terms) < 2:
        return PairCorrelation(status=Status.NOT_ASSESSED, reason="one_term")
    firsts, seconds = (terms[side] for side in np.triu_indices(len(terms), 1))
    strengths = np.abs(overlap.correlations[firsts, seconds])
    flagged = int((strengths >= limits.review).sum())
    pairs = []
    for k in np.argsort(-strengths.round(12), kind="stable")[: min(max(flagged, 3), MOST_PAIRS)]:
        s, t = int(firsts[k]), int(seconds[k])
        status = study.capped(limits.grade(strengths[k]), s, t)
        pairs.append(
            Pair(_names(study, s, t), overlap.correlations[s, t], overlap.raw_correlation(s, t), status)
        )
    for s, t in _coded_pairs(study):
        if abs(raw := overlap.raw_correlation(s, t)) >= limits.review > abs(overlap.correlations[s, t]):
            pairs.append(Pair(_names(study, s, t), overlap.correlations[s, t], raw, Status.PASS))
    order = _matrix_order(study, terms.tolist())
    return PairCorrelation(
        status=Status.worst(pair.status for pair in pairs),
        pairs=tuple({pair.terms: pair for pair in pairs}.values()),
        pair_count=len(strengths),
        flagged_count=flagged,
        order=study.names(order),
        matrix=tuple(map(tuple, overlap.correlations[np.ix_(order, order)].tolist())),
    )


def _names(study: Study, s: int, t: int) -> tuple[str, str]:
    return study.design.terms[s].name, study.design.terms[t].name


def _coded_pairs(study: Study) -> list[tuple[int, int]]:
    """Each input's lowest-order term with its others."""
    pairs = {(min(s.terms[0], t), max(s.terms[0], t)) for s in study.subjects for t in s.terms[1:]}
    return sorted(pair for pair in pairs if study.overlap.blocks.keys() >= set(pair))[:MOST_PAIRS]


def _matrix_order(study: Study, terms: list[int]) -> list[int]:
    """Groups first, as blocks, then the most correlated of the rest."""
    closest = np.nanmax(np.abs(study.overlap.correlations - np.eye(len(study.design.terms)))[terms], axis=1)
    grouped = [t for group in study.groups for t in group.members][:MOST_IN_MATRIX]
    others = [
        terms[k] for k in np.argsort(-closest.round(12), kind="stable") if terms[k] not in study.group_of
    ]
    return grouped + sorted(others[: MOST_IN_MATRIX - len(grouped)])
