"""Gaps: why a coefficient alone differs from the same coefficient in the audited fit."""

import numpy as np

from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.ties import largest_shares_first
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.record.base import Reason, Status
from reportgen.record.checks import Gap, GapKind

MOST_MOVERS = 3
LEAST_SHARE = 0.1  # Of the gap, for a term to be named as moving it,
ENOUGH_SHARE = 0.8  # unless those named already account for this much.


def find_gaps(collinearity: Collinearity, evidence: Evidence | None) -> list[Gap] | Reason:
    """Worst first, or the reason why there can be no comparison."""
    if evidence is None:
        return "no_outcome"
    if evidence.solos is None:
        return "unavailable"
    design, estimates = collinearity.design, evidence.full.estimates
    solo = evidence.solos.estimate
    joint, half = estimates.values[: design.width], estimates.half_widths[: design.width]
    if np.isnan(joint[1:]).all():
        return "no_estimates"
    if not estimates.errors.exist:
        return "no_intervals"

    # An estimate that is zero but for rounding has no sign.
    flipped = (solo * joint < 0) & (np.minimum(np.abs(solo), np.abs(joint)) > NEGLIGIBLE * half)
    member = np.array([collinearity.is_member(j) for j in range(design.width)])
    apart = (np.abs(solo - joint) > half) | (member & flipped)
    added, gaps = evidence.added_by_others, []
    for t, term in enumerate(design.terms):
        if not apart[list(term.columns)].any() or term.name in collinearity.controls.summary:
            continue
        holders = collinearity.subjects.in_term[t]
        same_input = list(dict.fromkeys(s for subject in holders for s in subject.terms if s != t))
        for j in term.columns:
            if apart[j]:
                movers = same_input[:MOST_MOVERS] or _largest(added[j] / (solo[j] - joint[j]))
                unsure = abs(joint[j]) <= half[j]
                kind, status = _explanation(collinearity, j, bool(same_input), flipped[j], unsure)
                gaps.append(Gap(design.columns[j].name, bool(flipped[j]), kind, design.names(movers), status))
    return sorted(gaps, key=lambda gap: (-gap.status.severity, not gap.flip))


def _explanation(
    collinearity: Collinearity, j: int, in_several_terms: bool, flipped: bool, unsure: bool
) -> tuple[GapKind, Status]:
    design, graded = collinearity.design, j in collinearity.subjects.directed
    # A solo fit has an intercept, so it codes the term differently from a model that has none.
    same_coding = design.formula.intercept or (design.centred and graded)
    if in_several_terms or not same_coding:
        return "coding", Status.PASS
    if collinearity.is_member(j) and unsure:
        return "instability", Status.FAIL if graded else Status.PASS
    return "adjustment", Status.REVIEW if flipped and graded else Status.PASS


def _largest(shares: Array) -> list[int]:
    named, so_far = [], 0.0
    for t in largest_shares_first(shares)[:MOST_MOVERS]:
        if shares[t] > LEAST_SHARE and so_far < ENOUGH_SHARE:
            named.append(int(t))
        so_far += shares[t]
    return named
