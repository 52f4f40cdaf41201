"""Does the claim hold on the complete rows, if gaps in some input were filled in?

A filled-in value says nothing of its row, so the inputs that overlap with it take up its effect.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    hausman,
    retest_of_refit,
)
from reportgen.engine.design.atoms import call
from reportgen.phrases import listed
from reportgen.record.claims import ChallengeSummary

MOVES = 1  # Standard errors of the move. A claim that moves less has only lost rows.


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    imputed = context.audit.structure.imputed
    if not imputed:
        return
    any_filled = reduce(partial(call, "+"), imputed.values())
    (refit,) = context.model.without_rows(context.estimates, [any_filled])
    explanation = Explanation(
        condition="on the rows that had no gaps",
        mend="Fill the gaps in from the other inputs (multiple imputation), or report the complete rows.",
        finding=f"Gaps in {listed(imputed, 3)} were filled in.",
    )
    for estimand in estimands:
        if refit.loses(estimand.contrasts):  # It is about the gaps themselves, or too few rows are complete.
            continue
        if hausman(refit, estimand) > MOVES:
            yield retest_of_refit(context, refit, estimand, explanation)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="imputed_values",
        description="keeping only the complete rows",
        problem="does not hold on the rows that had no gaps",
    ),
    retests,
)
