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
from reportgen.analysis.challenges.hidden_units import dependence
from reportgen.record.claims import ChallengeSummary

EXPLANATION = Explanation(
    "in the Anderson-Rubin interval",
    "Report the Anderson-Rubin interval, or find stronger instruments.",
    "The instruments are too weak for the usual interval.",
)


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    if not context.model.instrumented:
        return
    # Units can show in the first stage alone, because a biased fit takes their share out of its residuals.
    structure = context.audit.structure
    groupings = [each for each in structure.units if structure.unused.units[each.column] is None]
    found = context.model.first_stage_scores(groupings)
    by_units = [factor for scores, factor in found if dependence(scores, len(groupings)) > 1]
    for estimand in estimands:
        own = widening_of(context, context.estimates.errors.for_claims, estimand)
        widening = max(own, context.widening.get(estimand, 1.0), *by_units)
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
