"""Does the claim hold when each row counts once, if whole rows repeat too often for chance?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    retest_of_refit,
    widening_of,
)
from reportgen.record.claims import ChallengeSummary


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    copies = context.audit.structure.copies
    # Clustered errors already count the copies within a cluster as one.
    if copies is None or context.audit.covariance.has_units:
        return
    (refit,) = context.model.without_rows(context.estimates, [copies])
    explanation = Explanation(
        condition="with each row counted once",
        mend="Find out whether a join or a second export made the copies, and remove them if so.",
        finding=f"Of the {context.model.observations:,} rows, {len(copies):,} repeat an earlier one exactly.",
    )
    for estimand in estimands:
        retest = retest_of_refit(context, refit, estimand, explanation)
        yield replace(retest, widening=widening_of(context, refit.uncertainty, estimand))


CHALLENGE = Challenge(
    ChallengeSummary(
        name="copies",
        description="counting repeated rows once",
        problem="does not survive counting each repeated row once",
    ),
    retests,
)
