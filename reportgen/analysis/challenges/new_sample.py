"""Does the claim hold in a second sample, if that has the outcome?

It must do so only if the two estimates differ by more than chance, so a sample that is merely small
breaks nothing.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.inference import Estimates, SubModel, estimate, joint_test
from reportgen.engine.model import NoConvergence
from reportgen.record.claims import ChallengeSummary
from reportgen.record.second_sample import NewEstimate

LEVEL = 0.01
TELLING = Telling(
    condition="in the new sample",
    mend="Find out what changed between the two samples, and until then limit the claim to the first.",
    finding="The two samples disagree by more than chance.",
)


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    for question, found in _in_new_sample(case, questions):
        if not found.differs:
            yield Trial(question, skipped="samples_agree", new_sample=found)
        elif found.ci_low is None or found.ci_high is None:
            yield Trial(question, TELLING, p_value=found.p_value, new_sample=found)
        else:
            yield Trial(question, TELLING, found.ci_low, found.ci_high, new_sample=found)


def confirmed_by_new_sample(case: Case, questions: Sequence[Question]) -> list[Question]:
    """Those that a second sample bears out by itself."""
    confirmed = []
    for question, found in _in_new_sample(case, questions):
        is_significant = found.p_value is not None and found.p_value < 1 - case.estimates.confidence
        has_the_sign = found.estimate is None or found.estimate * case.estimates.values[question.line] > 0
        if is_significant and has_the_sign:
            confirmed.append(question)
    return confirmed


def _in_new_sample(case: Case, questions: Sequence[Question]) -> Iterator[tuple[Question, NewEstimate]]:
    """Each question that the second sample can answer, with its answer."""
    refitted, first = case.circumstances.refitted, case.estimates
    if refitted is None:
        return
    try:
        fit = refitted.full if first.fit is case.model.full else refitted.fit_within(first.fit.basis)
    except NoConvergence:
        return
    second = estimate(fit, refitted.errors(fit), first.quantities, first.confidence)
    for question in questions:
        found = _joint(case, second, question) if question.test else _single(case, second, question)
        if found is not None:
            yield question, found


def _single(case: Case, second: Estimates, question: Question) -> NewEstimate | None:
    line = question.line
    value, half = second.values[line], second.half_widths[line]
    if np.isnan(half):
        return None
    differs = _differ(case, second, question, second.quantities[[line]])
    return NewEstimate(value, value - half, value + half, second.p_values[line], differs)


def _joint(case: Case, second: Estimates, question: Question) -> NewEstimate | None:
    """Only the coefficients that both samples determine are compared."""
    columns = case.model.design.columns_of(question.terms)
    quantities = np.eye(case.model.design.width)[columns]
    quantities = quantities[case.estimates.fit.determines(quantities) & second.fit.determines(quantities)]
    p_value = joint_test(second.fit, second.errors, SubModel.not_refitted(second.fit, columns)).p_value
    if not len(quantities) or np.isnan(p_value):
        return None
    return NewEstimate(None, None, None, p_value, _differ(case, second, question, quantities))


def _differ(case: Case, second: Estimates, question: Question, quantities: Array) -> bool:
    """Wald's test of dᵀ(V₁ + V₂)⁻¹d, for the difference d between the samples' estimates.

    If rows were found to move together, they are taken to do so in both samples.
    """
    samples = case.estimates, second
    difference = quantities @ (second.fit.coefficients - case.estimates.fit.coefficients)
    covariance = sum(each.errors.for_claims.covariance(quantities @ each.fit.whitener) for each in samples)
    widening = max(case.widening.get(question, 1.0), 1.0)
    statistic = difference @ np.linalg.lstsq(covariance, difference)[0] / widening**2
    df = min(each.errors.for_claims.df for each in samples)
    return bool(f_tail(statistic / len(difference), len(difference), df) < LEVEL)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="new_sample",
        description="a refit on the new data",
        problem="does not hold in the new sample",
        routine=True,
    ),
    trials,
)
