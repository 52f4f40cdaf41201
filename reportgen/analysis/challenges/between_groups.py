"""Does the claim hold when it is judged by how it varies from one group of rows to the next?"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial, trials_under
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.refitted import jackknife
from reportgen.engine.algebra.uncertainty import Alternative
from reportgen.record.claims import ChallengeSummary

FEW_GROUPS = 5  # With fewer, the jackknife's t is so wide that it is used only if the groups really differ,
GROUPS_DIFFER = 0.05  # at this level.


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    column, design = case.circumstances.groups, case.model.design
    if column is None:
        return
    refits = case.diagnostics.without_groups.values()
    between = jackknife(case.estimates.fit, refits, case.estimates.errors.for_claims.scale)
    unexamined = f"How the claim varies with {column}, whose levels are"
    mend = f"Look at each {column} alone."
    tried = []
    for question in questions:
        tested = len(between.still_testable(question.white))
        if column in design.inputs_of(question.terms):
            yield Trial(question, skipped="about_by_column")
        elif len(design.categories[column].levels) >= 2 and _few_that_agree(case, between, question):
            telling = Telling(finding=f"{unexamined} few, and agree within their errors.")
            yield Trial(question, telling, skipped="groups_agree")
        elif len(design.categories[column].levels) < 2 or tested > between.uncertainty.df:
            yield Trial(question, Telling(finding=f"{unexamined} too few."), skipped="too_few_groups")
        elif not tested:
            yield Trial(question, Telling(f"with one {column} left out", mend))
        else:
            tried.append(question)
    telling = Telling(f"judged by how it varies from one {column} to the next", mend)
    yield from trials_under(case, between, tried, telling)


def _few_that_agree(case: Case, between: Alternative, question: Question) -> bool:
    """Compares the variance between the groups with that between the rows, by χ²."""
    df, white = between.uncertainty.df, question.white
    if df + 1 >= FEW_GROUPS or between.loses(white):
        return False
    ratio = np.trace(between.uncertainty.covariance(white)) / np.trace(case.diagnostics.hc3.covariance(white))
    return bool(f_tail(ratio, df * len(white), np.inf) > GROUPS_DIFFER)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="between_groups",
        description="differences between named groups or clusters (the jackknife)",
        problem="does not hold from group to group",
    ),
    trials,
)
