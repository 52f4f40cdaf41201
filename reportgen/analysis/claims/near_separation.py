"""A second hearing, by the likelihood ratio, for claims that Wald's interval fails near separation.

When an input all but settles the outcome, as a good vaccine does, its standard error grows faster than
its estimate (Hauck and Donner, 1977). The likelihood ratio has no such fault. The challenges are then
run as score tests, from the fit without the input.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from reportgen.analysis.challenges.base import Case, Question
from reportgen.analysis.claims.docket import Docket, PendingClaim
from reportgen.analysis.claims.verdicts import Region
from reportgen.analysis.evidence import FitEvidence, SubModels
from reportgen.analysis.subjects import Subject
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.inference import SubModel, estimate, joint_test
from reportgen.engine.model import DiagnosticsWanted, NoConvergence, Unavailable
from reportgen.engine.results import WeakestTest
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim

WALD_FAILS = 1.25  # The likelihood ratio is this many times Wald's χ², which it equals far from separation.
MOST_HEARINGS = 20  # Each takes its own passes, so the strongest are heard.


def rejudged_near_separation(
    docket: Docket,
    case: Case,
    sub_models: SubModels,
    pending: Sequence[PendingClaim],
    claims: Sequence[Claim],
) -> list[Claim]:
    """The claims, with those replaced that the likelihood ratio settles."""
    # If every outcome is predicted with certainty, it has more likely leaked than been explained.
    if case.estimates.errors.scale_estimated or not case.estimates.fit.rank:
        return list(claims)
    p_values = {}
    for each, claim in zip(pending, claims, strict=True):
        subject = each.question.subject
        if claim.kind != "stated" and subject and (sub_model := sub_models.get(frozenset(subject.terms))):
            p_value = _tail(sub_model.rise, sub_model)
            if p_value < 1 - case.estimates.confidence and _wald_fails(claim, sub_model):
                p_values[subject] = p_value
    family = {**case.evidence.p_values, **p_values}

    found = list(claims)
    for subject in sorted(p_values, key=lambda each: p_values[each])[:MOST_HEARINGS]:
        about = [k for k, each in enumerate(pending) if each.question.subject == subject]
        try:
            # The automatic claim comes after any that were stated.
            heard = _hear(
                docket, case, subject, sub_models[frozenset(subject.terms)], family, claims[about[-1]]
            )
        except (Unavailable, NoConvergence):
            continue
        if heard:
            for k in about:
                found[k] = _carried_over(heard, claims[k], pending[k].region)
    return found


def _tail(rise: float, sub_model: SubModel) -> float:
    return float(f_tail(rise / max(sub_model.rank_lost, 1), sub_model.rank_lost, np.inf))


def _wald_fails(claim: Claim, sub_model: SubModel) -> bool:
    if claim.verdict.stands:
        return False
    if any(each.name == "new_sample" and each.held is False for each in claim.challenges):
        return False
    if sub_model.separated or any(each.name == "one_row" and each.undetermined for each in claim.challenges):
        return True
    if claim.estimate is None or not claim.se:
        return False
    return sub_model.rise > WALD_FAILS * (claim.estimate / claim.se) ** 2


def _hear(
    docket: Docket,
    case: Case,
    subject: Subject,
    sub_model: SubModel,
    family: Mapping[Subject, float],
    claim: Claim,
) -> Claim | None:
    """The automatic claim again. None unless the ratio and the score test hold, even without a row."""
    model, confidence, columns = case.model, case.estimates.confidence, sub_model.columns
    near_null = model.around_null(columns)
    fit = near_null.full
    estimates = estimate(fit, near_null.errors(fit), np.zeros((0, model.design.width)), confidence)
    test = joint_test(fit, estimates.errors, SubModel.not_refitted(fit, columns))
    if not test.p_value < 1 - confidence:
        return None
    diagnostics = near_null.diagnostics(
        estimates, DiagnosticsWanted([test], groups=case.circumstances.groups)
    )
    weakest = diagnostics.leave_one_out.tests[test]
    if weakest.row:
        weakest = WeakestTest(_tail(model.likelihood_ratio(columns, weakest.row), sub_model), weakest.row)
    if not weakest.p_value < 1 - confidence:
        return None
    diagnostics = replace(
        diagnostics, leave_one_out=replace(diagnostics.leave_one_out, tests={test: weakest})
    )

    evidence = FitEvidence(estimates, case.evidence.subjects, {}, {subject: test}, family, diagnostics)
    weights = {} if subject.column is None else {subject.column: 1.0}
    question = Question(
        subject.terms,
        test.sub_model.hypothesis,
        test=test,
        subject=subject,
        weights=weights,
        signed=bool(weights),
    )
    (heard,) = docket.judge(
        Case(near_null, evidence, replace(case.circumstances, refitted=None)), [PendingClaim(claim, question)]
    )
    heard = msgspec.structs.replace(
        heard, p_value=family[subject], likelihood_ratio=True, new_sample=claim.new_sample
    )
    if subject.column is None:
        return heard
    low, high = model.profile_interval(subject.column, confidence)
    if not (low > 0 or high < 0):  # A refit on the way did not converge.
        return None
    return msgspec.structs.replace(
        heard, joint_df=None, estimate=claim.estimate, se=claim.se, ci_low=low, ci_high=high
    )


def _carried_over(heard: Claim, claim: Claim, region: Region | None) -> Claim:
    """The hearing settles the automatic claim, and a stated one about the same sign."""
    if claim.kind != "stated":
        return heard
    if region not in (None, Region(above=0.0), Region(below=0.0)):
        return claim
    settled = msgspec.structs.replace(
        claim,
        verdict=heard.verdict,
        cause=heard.cause,
        ci_low=heard.ci_low,
        ci_high=heard.ci_high,
        p_value=heard.p_value,
        challenges=heard.challenges,
        safe_low=heard.safe_low,
        safe_high=heard.safe_high,
        likelihood_ratio=True,
    )
    positive = (heard.ci_low or 0.0) > 0
    if region is None or positive == (region.above == 0):
        return settled
    if heard.verdict.stands:
        return msgspec.structs.replace(settled, verdict=Verdict.CONTRADICTED, cause=None)
    return claim
