"""Does the claim hold when it is judged by how it varies from one group of rows to the next?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    retests_under,
    widening_of,
)
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.inference import Alternative, f_tail
from reportgen.engine.algebra.refitted import information_shares, jackknife
from reportgen.engine.model import GroupJackknife
from reportgen.record.claims import ChallengeSummary

FEW_GROUPS = 5  # With fewer, the jackknife's t is so wide that it is used only if the groups really differ,
GROUPS_DIFFER = 0.05  # at this level.
ONE_GROUP_CARRIES = 0.85  # With this share of the information, the others cannot show how much it may differ.


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    fit, column = context.estimates.fit, context.audit.groups
    jackknives = context.model.jackknives(fit, [estimand.contrasts for estimand in estimands])
    if column and column not in [each.label for each in jackknives]:
        jackknives.append(_over_named_groups(context, estimands, column))
    for groups in jackknives:
        for estimand, shares in zip(estimands, groups.shares, strict=True):
            yield _retest(context, estimand, groups.label, groups.between, shares)


def _over_named_groups(context: FitContext, estimands: Sequence[Estimand], column: str) -> GroupJackknife:
    estimates, diagnostics = context.estimates, context.diagnostics
    between = jackknife(estimates.fit, diagnostics.without_groups.values(), estimates.errors.for_claims.scale)
    shares = information_shares(diagnostics.group_information, [each.contrasts for each in estimands])
    return GroupJackknife(column, between, shares)


def _retest(
    context: FitContext, estimand: Estimand, column: str, between: Alternative, shares: Array
) -> Retest:
    design = context.model.design
    if column in design.inputs_of(estimand.terms):
        return Retest(estimand, skipped="about_by_column")
    # Rows with no level are left out as one more group, but do not count as a level.
    level_count = len(design.categories[column].levels) if column in design.categories else len(shares)
    unexamined = f"How the claim varies with {column}, whose levels are"
    if level_count >= 2 and _few_that_agree(context, between, estimand):
        agree = Explanation(finding=f"{unexamined} few, and agree within their errors.")
        return Retest(estimand, agree, skipped="groups_agree")
    if level_count < 2 or len(between.still_testable(estimand.contrasts)) > between.uncertainty.df:
        return Retest(estimand, Explanation(finding=f"{unexamined} too few."), skipped="too_few_groups")
    name = context.name(column)
    explanation = Explanation(
        f"when judged by how it varies from one {name} to the next",
        f"Allow for differences by {name} in the errors, or collect more groups.",
    )
    return retest_between(context, between, estimand, shares, column, explanation)


def retest_between(
    context: FitContext,
    between: Alternative,
    estimand: Estimand,
    shares: Array,
    column: str,
    explanation: Explanation,
) -> Retest:
    """The retest under a jackknife, given each group's share q of the estimand's information.

    It has 1/Σq² − 1 degrees of freedom, which is groups − 1 when all count alike, and far fewer when
    only a few are treated (after Carter, Schnepel and Steigerwald, 2017).
    """
    tested = len(between.still_testable(estimand.contrasts))
    if not tested or shares.max() > ONE_GROUP_CARRIES:
        name = context.name(column)
        alone = f"Nearly all that is known of this comes from one {name}, which may differ for other reasons."
        return Retest(
            estimand, Explanation(mend=f"Collect rows from more than one {name} like it.", finding=alone)
        )
    df = max(1 / np.square(shares).sum() - 1, tested)
    uncertainty = replace(between.uncertainty, df=df)
    (retest,) = retests_under(context, replace(between, uncertainty=uncertainty), [estimand], explanation)
    return replace(retest, widening=widening_of(context, uncertainty, estimand))


def _few_that_agree(context: FitContext, between: Alternative, estimand: Estimand) -> bool:
    """Compares the variance between the groups with that between the rows, by χ²."""
    df, contrasts = between.uncertainty.df, estimand.contrasts
    groups = df + 1 - (len(contrasts) - 1)  # Each further column of a joint test uses one up.
    if groups >= FEW_GROUPS or between.loses(contrasts):
        return False
    ratio = np.trace(between.uncertainty.covariance(contrasts)) / np.trace(
        context.diagnostics.hc3.covariance(contrasts)
    )
    return bool(f_tail(ratio, df * len(contrasts), np.inf) > GROUPS_DIFFER)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="between_groups",
        description="leaving out each group in turn (the jackknife)",
        problem="does not hold from group to group",
    ),
    retests,
)
