"""Does the claim hold when it is judged by how it varies from one group of rows to the next?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.analysis.challenges.base import (
    Case,
    Challenge,
    Question,
    Telling,
    Trial,
    trials_under,
    widening_of,
)
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.refitted import jackknife
from reportgen.engine.algebra.uncertainty import Alternative
from reportgen.engine.results import GroupJackknife
from reportgen.record.claims import ChallengeSummary

FEW_GROUPS = 5  # With fewer, the jackknife's t is so wide that it is used only if the groups really differ,
GROUPS_DIFFER = 0.05  # at this level.
ONE_GROUP_CARRIES = 0.85  # With this share of the information, the others cannot show how much it may differ.


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    fit, column = case.estimates.fit, case.circumstances.groups
    jackknives = case.model.jackknives(fit, [question.white for question in questions])
    if column and column not in [each.label for each in jackknives]:
        jackknives.append(_over_named_groups(case, questions, column))
    for groups in jackknives:
        for question, shares in zip(questions, groups.shares, strict=True):
            yield _trial(case, question, groups.label, groups.between, shares)


def _over_named_groups(case: Case, questions: Sequence[Question], column: str) -> GroupJackknife:
    estimates, diagnostics = case.estimates, case.diagnostics
    between = jackknife(estimates.fit, diagnostics.without_groups.values(), estimates.errors.for_claims.scale)
    shares = []
    for question in questions:
        white = question.white
        information = np.array([np.sum(white @ each * white) for each in diagnostics.group_information])
        shares.append(information / information.sum())
    return GroupJackknife(column, between, shares)


def _trial(case: Case, question: Question, column: str, between: Alternative, shares: Array) -> Trial:
    design = case.model.design
    if column in design.inputs_of(question.terms):
        return Trial(question, skipped="about_by_column")
    # Rows with no level are left out as one more group, but do not count as a level.
    level_count = len(design.categories[column].levels) if column in design.categories else len(shares)
    unexamined = f"How the claim varies with {column}, whose levels are"
    if level_count >= 2 and _few_that_agree(case, between, question):
        agree = Telling(finding=f"{unexamined} few, and agree within their errors.")
        return Trial(question, agree, skipped="groups_agree")
    if level_count < 2 or len(between.still_testable(question.white)) > between.uncertainty.df:
        return Trial(question, Telling(finding=f"{unexamined} too few."), skipped="too_few_groups")
    name = case.name(column)
    telling = Telling(
        f"when judged by how it varies from one {name} to the next",
        f"Allow for differences by {name} in the errors, or collect more groups.",
    )
    return trial_between(case, between, question, shares, column, telling)


def trial_between(
    case: Case, between: Alternative, question: Question, shares: Array, column: str, telling: Telling
) -> Trial:
    """The trial under a jackknife, given each group's share q of the question's information.

    It has 1/Σq² − 1 degrees of freedom, which is groups − 1 when all count alike, and far fewer when
    only a few are treated (after Carter, Schnepel and Steigerwald, 2017).
    """
    tested = len(between.still_testable(question.white))
    if not tested or shares.max() > ONE_GROUP_CARRIES:
        name = case.name(column)
        alone = f"Nearly all that is known of this comes from one {name}, which may differ for other reasons."
        return Trial(
            question, Telling(mend=f"Collect rows from more than one {name} like it.", finding=alone)
        )
    df = max(1 / np.square(shares).sum() - 1, tested)
    uncertainty = replace(between.uncertainty, df=df)
    (trial,) = trials_under(case, replace(between, uncertainty=uncertainty), [question], telling)
    return replace(trial, widening=widening_of(case, uncertainty, question))


def _few_that_agree(case: Case, between: Alternative, question: Question) -> bool:
    """Compares the variance between the groups with that between the rows, by χ²."""
    df, white = between.uncertainty.df, question.white
    groups = df + 1 - (len(white) - 1)  # Each further column of a joint test uses one up.
    if groups >= FEW_GROUPS or between.loses(white):
        return False
    ratio = np.trace(between.uncertainty.covariance(white)) / np.trace(case.diagnostics.hc3.covariance(white))
    return bool(f_tail(ratio, df * len(white), np.inf) > GROUPS_DIFFER)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="between_groups",
        description="leaving out each group in turn (the jackknife)",
        problem="does not hold from group to group",
    ),
    trials,
)
