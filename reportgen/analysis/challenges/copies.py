"""Does the claim hold when each row counts once, if whole rows repeat too often for chance?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.challenges.base import (
    Case,
    Challenge,
    Question,
    Telling,
    Trial,
    trial_of_refit,
    widening_of,
)
from reportgen.record.claims import ChallengeSummary


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    copies = case.circumstances.structure.copies
    # Clustered errors already count the copies within a cluster as one.
    if copies is None or case.circumstances.covariance.kind == "cluster":
        return
    (refit,) = case.model.without_rows(case.estimates, [copies])
    telling = Telling(
        condition="with each row counted once",
        mend="Find out whether a join or a second export made the copies, and remove them if so.",
        finding=f"Of the {case.model.observations:,} rows, {len(copies):,} repeat an earlier one exactly.",
    )
    for question in questions:
        trial = trial_of_refit(case, refit, question, telling)
        yield replace(trial, widening=widening_of(case, refit.uncertainty, question))


CHALLENGE = Challenge(
    ChallengeSummary(
        name="copies",
        description="counting repeated rows once",
        problem="does not survive counting each repeated row once",
    ),
    trials,
)
