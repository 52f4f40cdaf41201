"""Why a coefficient alone differs from the same coefficient in the audited fit."""

import numpy as np

from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import Array
from reportgen.record.base import Reason, Status
from reportgen.record.checks import Gap, GapKind

MOST_MOVERS = 3


def gaps_unassessable(study: Study) -> Reason | None:
    if not study.has_outcome:
        return "no_outcome"
    if np.isnan(study.evidence.estimates[1 : study.design.width]).all():
        return "no_estimates"
    return None if study.evidence.has_intervals else "no_intervals"


def find_gaps(study: Study, only_flips: bool = False) -> list[Gap]:
    """Worst first."""
    width = study.design.width
    solo, joint, half = study.solos.estimate, study.evidence.estimates[:width], study.half_widths
    # An estimate that is zero but for rounding has no sign.
    opposite = (solo * joint < 0) & (np.minimum(np.abs(solo), np.abs(joint)) > 1e-9 * half)
    member = np.array([study.design.term_of.get(j) in study.group_of for j in range(width)])
    apart = ((np.abs(solo - joint) > half) | (member & opposite)) & (opposite | (not only_flips))
    gaps = []
    for t, term in enumerate(study.design.terms):
        if columns := [j for j in term.columns if apart[j]]:
            siblings = dict.fromkeys(s for subject in study.subjects_in[t] for s in subject.terms if s != t)
            shares = _shares(study, t)
            for j in columns:
                movers = list(siblings)[:MOST_MOVERS] or _largest(
                    shares[j - term.columns[0]] / (solo[j] - joint[j])
                )
                kind, status = _explanation(study, j, bool(siblings), opposite[j])
                gaps.append(
                    Gap(study.design.columns[j].name, bool(opposite[j]), kind, study.names(movers), status)
                )
    return sorted(gaps, key=lambda gap: (-gap.status.severity, not gap.flip))


def _explanation(study: Study, j: int, recoded: bool, flip: bool) -> tuple[GapKind, Status]:
    graded = j in study.directed
    # A solo fit has an intercept, so it codes the term differently from a model that has none.
    if recoded or not (study.model.formula.intercept or (study.design.centred and graded)):
        return "coding", Status.PASS
    if study.design.term_of[j] in study.group_of and abs(study.evidence.estimates[j]) <= study.half_widths[j]:
        return "instability", Status.FAIL if graded else Status.PASS
    return "adjustment", Status.REVIEW if flip and graded else Status.PASS


def _shares(study: Study, t: int) -> Array:
    """The omitted-variable formula: what each other term adds to each of this term's solo coefficients."""
    design, full = study.design, study.model.full
    centred = full.summary.columns[1:]
    unit, sizes = full.summary.unit_columns(design.to_working[:, design.terms[t].columns], centred=True)
    absorbed = (unit.T if len(sizes) == 1 else np.linalg.pinv(unit)) @ centred / sizes[:, None]
    shares = np.add.reduceat(absorbed * full.coefficients, design.term_starts, axis=1)
    shares[:, t] = 0.0
    return shares


def _largest(shares: Array) -> list[int]:
    order = np.argsort(-shares.round(9), kind="stable")[:MOST_MOVERS]
    before = np.cumsum(shares[order]) - shares[order]
    return [int(t) for t, so_far in zip(order, before, strict=True) if shares[t] > 0.1 and so_far < 0.8]
