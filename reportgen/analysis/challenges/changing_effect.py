"""Does the claim hold all along the outcome, if its effect changes where the model assumes that it does not?

A Cox model assumes one hazard ratio at all times, and an ordinal model one odds ratio at every level. If
that fails, the coefficient is an average, and may even hide a change of sign. The claim must then hold on
each half of the outcome.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import (
    Case,
    Challenge,
    Question,
    Telling,
    Trial,
    trial_of_refit,
    widening_of,
)
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.algebra.tolerances import SPANNED
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.record.claims import ChallengeSummary

LEVEL = 0.01  # Stricter than other gates, because half the outcome has only half the evidence.


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    """A joint test says only that an input matters, which stays true if its effect changes."""
    drift = case.model.drift(case.estimates.fit)
    if drift is None:
        return
    root, _ = inverse_root(drift.information, SPANNED)
    covariance = root @ root.T
    changing = [
        question
        for question in questions
        if not question.test and _p_value(case, question, covariance @ drift.score, covariance) < LEVEL
    ]
    if not changing:
        return
    for words, refit in case.model.on_each_half(case.estimates).items():
        for question in changing:
            if not _grows_without_bound(case, question, refit):
                yield trial_of_refit(case, refit, question, Telling(words, drift.mend, drift.finding))


def _p_value(case: Case, question: Question, change: Array, covariance: Array) -> float:
    """Of the score test that this quantity has no drift, whatever the other coefficients have.

    Rows that move together widen it as they do the claim's own interval.
    """
    widening = max(
        widening_of(case, case.estimates.errors.for_claims, question), case.widening.get(question, 1.0)
    )
    statistic, count = Uncertainty(1.0, np.inf, covariance * widening**2).wald(question.white, change)
    return float(f_tail(statistic, count, np.inf)) if count else 1.0


def _grows_without_bound(case: Case, question: Question, refit: Alternative) -> bool:
    """Whether a half has no finite estimate only because the effect is at its strongest there."""
    if refit.shift is None or not refit.loses(question.white):
        return False
    return bool((question.white @ refit.shift)[0] * case.estimates.values[question.line] > 0)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="changing_effect",
        description="letting an effect change with time or level",
        problem="holds only as an average of an effect that changes",
    ),
    trials,
)
