"""Why a coefficient alone differs from the same coefficient in the audited fit."""

from typing import Literal

import numpy as np

from reportgen.analysis.study import Study
from reportgen.fitting.fit import Fit
from reportgen.record.base import Status
from reportgen.record.checks import Gap, Reason

MOST_MOVERS = 3


def gaps_unassessable(study: Study) -> Reason | None:
    if not study.has_outcome:
        return "no_outcome"
    if np.isnan(study.evidence.estimates[1 : study.design.width]).all():
        return "no_estimates"
    return None if study.evidence.has_intervals else "no_intervals"


def find_gap(study: Study, j: int) -> Gap | None:
    design, term = study.design, study.design.term_of[j]
    solo, joint, half = study.solos.estimate[j], study.evidence.estimates[j], study.half_widths[j]
    if np.isnan(solo + joint + half):
        return None
    # An estimate that is zero but for rounding has no sign.
    flip = bool(solo * joint < 0 and min(abs(solo), abs(joint)) > 1e-9 * half)
    member = term in study.group_of
    if not (abs(solo - joint) > half or (member and flip)):
        return None
    siblings = [t for subject in study.subjects_in[term] for t in subject.terms if t != term]
    kind: Literal["instability", "adjustment", "coding"]
    # A solo fit has an intercept, so it codes the term differently from a model that has none.
    if siblings or not (study.model.formula.intercept or (design.centred and j in study.directed)):
        kind, status = "coding", Status.PASS
    elif member and abs(joint) <= half:
        kind, status = "instability", Status.FAIL
    else:
        kind, status = "adjustment", Status.REVIEW if flip else Status.PASS
    movers = study.names(list(dict.fromkeys(siblings))[:MOST_MOVERS] or _movers(study, j, solo - joint))
    return Gap(design.columns[j].name, flip, kind, movers, status if j in study.directed else Status.PASS)


def _movers(study: Study, j: int, gap: float) -> list[int]:
    """The omitted-variable formula splits the gap among the other terms. These have most of it."""
    design, full = study.design, study.model.full
    own = design.term_of[j]
    alone = Fit(full.summary, design.raw_basis(design.terms[own].columns))
    absorbed = (design.to_raw[j] @ alone.whitener) @ alone.span.orthonormal.T @ full.summary.columns
    starts = [term.columns[0] for term in design.terms]
    shares = np.add.reduceat(absorbed * full.coefficients, starts) / gap
    shares[own] = 0.0
    order = np.argsort(-shares.round(9), kind="stable")[:MOST_MOVERS]
    before = np.cumsum(shares[order]) - shares[order]
    return [int(t) for t, so_far in zip(order, before, strict=True) if shares[t] > 0.1 and so_far < 0.8]
