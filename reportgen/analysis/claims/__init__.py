"""The claims and their verdicts: the author's, each group's, and each input's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from reportgen.analysis.challenges.base import (
    AuditContext,
    Estimand,
    Explanation,
    FitContext,
    retest_of_refit,
)
from reportgen.analysis.claims.automatic import block_claims, input_claims, joint_claims, reduced_claims
from reportgen.analysis.claims.stated import says_the_same, stated_claims
from reportgen.analysis.claims.verdicts import PendingClaims, rejudged_near_separation
from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.additions import AugmentedFit
from reportgen.engine.model import FittedModel, NoConvergence, SecondSample, Unavailable
from reportgen.engine.structure import Grouping
from reportgen.inputs.formula.claims import Assertion
from reportgen.record.base import Status, Verdict
from reportgen.record.claims import Claim, NewRows
from reportgen.record.model import Reversal, RowCount
from reportgen.record.options import StatedClaim

# Finds supported signs that one unused column turns round, as in Simpson's paradox (Simpson, 1951).
#
# No verdict changes, because only the author knows whether that column is a cause or a consequence.

NEAR_COPY = 0.9  # The share of what is known about an input that a column takes, if it is that input again.
MOST_OF_THE_WAY = 0.7  # To zero, in one step. A logit's refit goes further than its first step.
CLEARLY = 0.5  # Of its interval's half-width, which is about a standard error: how far past zero it must go.


def find_reversals(context: FitContext, claims: Sequence[Claim]) -> list[Reversal]:
    """For each supported direction, the first companion that clearly turns it round."""
    estimates, companions = context.estimates, context.audit.structure.companions
    supported = {claim.coefficient for claim in claims if claim.verdict is Verdict.SUPPORTED}
    estimands = {
        name: Estimand(subject.terms, estimates.contrasts[[line]], line)
        for subject, line in context.evidence.lines.items()
        if subject.column is not None
        and (name := context.model.design.columns[subject.column].name) in supported
    }
    if not (estimands and companions):
        return []
    found: dict[str, Reversal] = {}
    with suppress(Unavailable, NoConvergence):
        additions = context.model.additions(estimates.fit, list(companions.values()))
        for column, addition in zip(companions, additions, strict=True):
            # One step from the fit says which are worth a refit.
            step = AugmentedFit.in_one_step(addition).change[: estimates.fit.rank]
            turned = {
                name: estimand
                for name, estimand in estimands.items()
                if (estimand.contrasts @ step).item() / estimates.values[estimand.line] < -MOST_OF_THE_WAY
                and addition.overlap(estimand.contrasts) < NEAR_COPY
                and name not in found
            }
            if not turned:
                continue
            refit = context.model.with_columns(estimates.fit, companions[column]).alternative(estimates)
            for name, estimand in turned.items():
                retest = retest_of_refit(context, refit, estimand, Explanation())
                value = estimates.values[estimand.line]
                middle = (retest.low + retest.high) / 2
                if middle * value < 0 and abs(middle) > CLEARLY * (retest.high - middle):
                    found[name] = Reversal(name, column, float(middle))
    return list(found.values())


# The claims and their verdicts: the author's, each group's, and each input's.


@dataclass(frozen=True)
class Judged:
    claims: list[Claim]
    units: Sequence[Grouping]  # The found ones that some claim was tried on, those of the most claims first.
    reversals: Sequence[Reversal] = ()


def judge_claims(
    model: FittedModel,
    collinearity: Collinearity,
    evidence: Evidence,
    audit: AuditContext,
    typed: Sequence[StatedClaim],
    assertions: Sequence[Assertion],
) -> Judged:
    """A stated claim replaces an automatic one that says the same."""
    pending_claims, context = PendingClaims(), FitContext(model, evidence.full, audit)
    pending = [
        *stated_claims(collinearity, evidence.full, typed, assertions),
        *input_claims(collinearity, evidence.full),
    ]
    judged = rejudged_near_separation(
        pending_claims, context, evidence.sub_models, pending, pending_claims.judge(context, pending)
    )
    stated, automatic = judged[: len(typed)], judged[len(typed) :]
    automatic = [claim for claim in automatic if not any(says_the_same(other, claim) for other in stated)]
    combined = _combined_claims(pending_claims, context, collinearity, evidence, judged)
    return Judged(
        [*stated, *combined, *automatic],
        [units for units, _ in pending_claims.units.most_common()],
        find_reversals(context, judged),
    )


def _combined_claims(
    pending_claims: PendingClaims,
    context: FitContext,
    collinearity: Collinearity,
    evidence: Evidence,
    separate: Sequence[Claim],
) -> list[Claim]:
    """What can be said of each group. `separate` are the audited model's other claims."""
    claims = []
    if evidence.reduced:
        # The coefficients that were handed over are those of the full model.
        reduced = FitContext(context.model, evidence.reduced, replace(context.audit, handed_over={}))
        claims = pending_claims.judge(reduced, list(reduced_claims(collinearity, evidence.reduced)))
    # In a group that keeps one member, that one speaks for its block.
    blocks = [block for block in collinearity.blocks if len(collinearity.groups[block.group].kept) > 1]
    for block in collinearity.blocks:
        if block not in blocks and _broken_by_leaving_out(collinearity, block.group, claims, separate):
            claims = [claim for claim in claims if claim.group != block.group]
            blocks.append(block)
    of_blocks, pending = block_claims(collinearity, evidence, blocks)
    claims = pending_claims.judge(FitContext(context.model, of_blocks, context.audit), pending) + claims
    if silent := _groups_with_no_statement(collinearity, claims, separate):
        together, pending = joint_claims(context.model, collinearity, evidence, silent)
        claims = pending_claims.judge(FitContext(context.model, together, context.audit), pending) + claims
    return sorted(claims, key=lambda claim: claim.group or 0)


def _groups_with_no_statement(
    collinearity: Collinearity, combined: Sequence[Claim], separate: Sequence[Claim]
) -> list[int]:
    """No member's own claim stands, and nor does the group's strongest combined one.

    If that is about several members and is fragile, a joint test would only repeat it.
    """
    spoken_for = {claim.group for claim in separate if claim.verdict.stands}
    significant = [claim for claim in combined if claim.verdict.stands or claim.verdict is Verdict.FRAGILE]
    for group in {claim.group for claim in significant}:
        own = [claim for claim in significant if claim.group == group]
        strongest = min(own, key=lambda claim: claim.p_value or 0)
        if strongest.verdict.stands or len(strongest.about) > 1:
            spoken_for.add(group)
    return [index for index in range(len(collinearity.groups)) if index not in spoken_for]


def _broken_by_leaving_out(
    collinearity: Collinearity, group: int, reduced: Sequence[Claim], separate: Sequence[Claim]
) -> bool:
    """Whether the group's claim is fragile in a model that lacks a member with an effect of its own.

    Lags are the usual case: leaving some out puts a pattern in the residuals.
    """
    aside = collinearity.design.names(list(collinearity.groups[group].partners))
    fragile = any(claim.group == group and claim.verdict is Verdict.FRAGILE for claim in reduced)
    return fragile and any(
        claim.kind == "direction" and claim.about[0] in aside and claim.verdict is Verdict.SUPPORTED
        for claim in separate
    )


# The claim that new rows keep the pattern of the fitted ones.

BEYOND_SHARE = 0.05


def prediction_claim(
    collinearity: Collinearity, separated: bool, fitted: RowCount, sample: SecondSample, shift: Status
) -> Claim:
    """`shift` is the result of the check on how each input is spread."""
    found, new = sample.extrapolation, sample.count
    allowed = BEYOND_SHARE + 1 / fitted.used  # Chance alone puts one new row in n beyond them all.
    verdict, cause = Verdict.SUPPORTED, None
    if separated:
        verdict, cause = Verdict.NOT_IDENTIFIABLE, "separation"
    elif found.unpredictable > allowed * new.used:
        verdict, cause = Verdict.NOT_IDENTIFIABLE, "exact_dependency"
    elif found.beyond > allowed * new.used:
        verdict, cause = Verdict.NOT_ESTABLISHED, "overlap" if collinearity.groups else "extrapolation"
    elif shift is Status.FAIL:
        verdict, cause = Verdict.NOT_ESTABLISHED, "population_shift"
    return Claim(
        kind="prediction",
        about=tuple(term.name for term in collinearity.design.terms),
        text="",
        subject="new rows",
        verdict=verdict,
        cause=cause,
        new_rows=NewRows(new.used, new.dropped, found.beyond, found.unpredictable, allowed),
    )
