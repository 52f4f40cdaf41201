"""Does the claim hold all along the outcome, if its effect changes where the model assumes that it does not?

A Cox model assumes one hazard ratio at all times, and an ordinal model one odds ratio at every level. If
that fails, the coefficient is an average, and may even hide a change of sign. The claim must then hold on
each half of the outcome.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    retest_of_refit,
    widening_of,
)
from reportgen.engine.algebra.arrays import SPANNED, Array
from reportgen.engine.algebra.inference import Alternative, Uncertainty, f_tail
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.record.claims import ChallengeSummary

LEVEL = 0.01  # Stricter than other gates, because half the outcome has only half the evidence.


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    """A joint test says only that an input matters, which stays true if its effect changes."""
    drift = context.model.drift(context.estimates.fit)
    if drift is None:
        return
    root, _ = inverse_root(drift.information, SPANNED)
    covariance = root @ root.T
    changing = [
        estimand
        for estimand in estimands
        if not estimand.test and _p_value(context, estimand, covariance @ drift.score, covariance) < LEVEL
    ]
    if not changing:
        return
    for words, refit in context.model.on_each_half(context.estimates).items():
        for estimand in changing:
            if not _grows_without_bound(context, estimand, refit):
                yield retest_of_refit(context, refit, estimand, Explanation(words, drift.mend, drift.finding))


def _p_value(context: FitContext, estimand: Estimand, change: Array, covariance: Array) -> float:
    """Of the score test that this quantity has no drift, whatever the other coefficients have.

    Rows that move together widen it as they do the claim's own interval.
    """
    widening = max(
        widening_of(context, context.estimates.errors.for_claims, estimand),
        context.widening.get(estimand, 1.0),
    )
    statistic, count = Uncertainty(1.0, np.inf, covariance * widening**2).wald(estimand.contrasts, change)
    return float(f_tail(statistic, count, np.inf)) if count else 1.0


def _grows_without_bound(context: FitContext, estimand: Estimand, refit: Alternative) -> bool:
    """Whether a half has no finite estimate only because the effect is at its strongest there."""
    if refit.shift is None or not refit.loses(estimand.contrasts):
        return False
    return bool((estimand.contrasts @ refit.shift)[0] * context.estimates.values[estimand.line] > 0)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="changing_effect",
        description="letting an effect change with time or level",
        problem="holds only as an average of an effect that changes",
    ),
    retests,
)
