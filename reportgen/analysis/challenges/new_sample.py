"""Does the claim hold in a second sample, if that has the outcome?

It must do so only if the two estimates differ by more than chance, so a sample that is merely small
breaks nothing.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Challenge, Estimand, Explanation, FitContext, Retest
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.inference import Estimates, SubModel, estimate, f_tail, joint_test
from reportgen.engine.model import NoConvergence
from reportgen.record.checks import NewEstimate
from reportgen.record.claims import ChallengeSummary

LEVEL = 0.01
TELLING = Explanation(
    condition="in the new sample",
    mend="Find out what changed between the two samples, and until then limit the claim to the first.",
    finding="The two samples disagree by more than chance.",
)


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    for estimand, found in _in_new_sample(context, estimands):
        if not found.differs:
            yield Retest(estimand, skipped="samples_agree", new_sample=found)
        elif found.ci_low is None or found.ci_high is None:
            yield Retest(estimand, TELLING, p_value=found.p_value, new_sample=found)
        else:
            yield Retest(estimand, TELLING, found.ci_low, found.ci_high, new_sample=found)


def confirmed_by_new_sample(context: FitContext, estimands: Sequence[Estimand]) -> list[Estimand]:
    """Those that a second sample bears out by itself."""
    confirmed = []
    for estimand, found in _in_new_sample(context, estimands):
        is_significant = found.p_value is not None and found.p_value < 1 - context.estimates.confidence
        has_the_sign = found.estimate is None or found.estimate * context.estimates.values[estimand.line] > 0
        if is_significant and has_the_sign:
            confirmed.append(estimand)
    return confirmed


def _in_new_sample(
    context: FitContext, estimands: Sequence[Estimand]
) -> Iterator[tuple[Estimand, NewEstimate]]:
    """Each estimand that the second sample can answer, with its answer."""
    refitted, first = context.audit.refitted, context.estimates
    if refitted is None:
        return
    try:
        fit = refitted.full if first.fit is context.model.full else refitted.fit_within(first.fit.basis)
    except NoConvergence:
        return
    second = estimate(fit, refitted.errors(fit), first.quantities, first.confidence)
    for estimand in estimands:
        found = _joint(context, second, estimand) if estimand.test else _single(context, second, estimand)
        if found is not None:
            yield estimand, found


def _single(context: FitContext, second: Estimates, estimand: Estimand) -> NewEstimate | None:
    line = estimand.line
    value, half = second.values[line], second.half_widths[line]
    if np.isnan(half):
        return None
    differs = _differ(context, second, estimand, second.quantities[[line]])
    return NewEstimate(value, value - half, value + half, second.p_values[line], differs)


def _joint(context: FitContext, second: Estimates, estimand: Estimand) -> NewEstimate | None:
    """Only the coefficients that both samples determine are compared."""
    columns = context.model.design.columns_of(estimand.terms)
    quantities = np.eye(context.model.design.width)[columns]
    quantities = quantities[context.estimates.fit.determines(quantities) & second.fit.determines(quantities)]
    p_value = joint_test(second.fit, second.errors, SubModel.not_refitted(second.fit, columns)).p_value
    if not len(quantities) or np.isnan(p_value):
        return None
    return NewEstimate(None, None, None, p_value, _differ(context, second, estimand, quantities))


def _differ(context: FitContext, second: Estimates, estimand: Estimand, quantities: Array) -> bool:
    """Wald's test of dᵀ(V₁ + V₂)⁻¹d, for the difference d between the samples' estimates.

    If rows were found to move together, they are taken to do so in both samples.
    """
    samples = context.estimates, second
    difference = quantities @ (second.fit.coefficients - context.estimates.fit.coefficients)
    covariance = sum(each.errors.for_claims.covariance(quantities @ each.fit.whitener) for each in samples)
    widening = max(context.widening.get(estimand, 1.0), 1.0)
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
    retests,
)
