"""Does the claim hold however weak the instruments are?

Below a first-stage F of about 100, two-stage least squares leans towards least squares, and its interval is
too narrow. Anderson and Rubin's is right at any strength.
"""

from collections.abc import Iterator, Sequence

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    retests_under,
    widening_of,
)
from reportgen.record.claims import ChallengeSummary

EXPLANATION = Explanation(
    "in the Anderson-Rubin interval",
    "Report the Anderson-Rubin interval, or find stronger instruments.",
    "The instruments are too weak for the usual interval.",
)


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    for estimand in estimands if context.model.instrumented else ():
        own = widening_of(context, context.estimates.errors.for_claims, estimand)
        widening = max(own, context.widening.get(estimand, 1.0))
        if robust := context.model.anderson_rubin(context.estimates, widening):
            yield from retests_under(context, robust, [estimand], EXPLANATION)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="weak_instruments",
        description="the Anderson-Rubin interval, which allows for weak instruments",
        problem="does not survive allowing for weak instruments",
    ),
    retests,
)
