"""Does the claim hold when rows are compared only with others of their own group?

A mixed model also compares the groups with each other, which assumes that their random effects have nothing
to do with the inputs. If groups with more of an input are higher for other reasons, it takes that for the
input's effect.
"""

from collections.abc import Iterator, Sequence

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    hausman,
    retest_of_refit,
)
from reportgen.record.claims import ChallengeSummary

MOVES = 2  # Standard errors of the move.


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    """An input that describes the group has no effect within it, and is not tried."""
    for column, refit in context.model.within_groups(context.estimates).items():
        name = context.name(column)
        explanation = Explanation(
            condition=f"within each {name}",
            mend=f"Add the input’s mean for each {name} to the model, or give each {name} a fixed effect.",
            finding=f"The model mixes the effect within each {name} with another one between them.",
        )
        for estimand in estimands:
            if not refit.loses(estimand.contrasts) and hausman(refit, estimand) > MOVES:
                yield retest_of_refit(context, refit, estimand, explanation)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="within_groups",
        description="comparing rows only within their groups",
        problem="rests on differences between groups, and is not shown within them",
    ),
    retests,
)
