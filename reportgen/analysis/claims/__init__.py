"""The claims and their verdicts: the author's, each group's, and each input's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reportgen.analysis.challenges.base import Case, Circumstances
from reportgen.analysis.claims.automatic import block_claims, input_claims, joint_claims, reduced_claims
from reportgen.analysis.claims.docket import Docket
from reportgen.analysis.claims.near_separation import rejudged_near_separation
from reportgen.analysis.claims.reversals import find_reversals
from reportgen.analysis.claims.stated import says_the_same, stated_claims
from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.model import FittedModel
from reportgen.engine.structure import Grouping
from reportgen.inputs.claims import Assertion
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.model import Reversal
from reportgen.record.options import StatedClaim


@dataclass(frozen=True)
class Judged:
    claims: list[Claim]
    units: Sequence[Grouping]  # The found ones that some claim was tried on, those of the most claims first.
    reversals: Sequence[Reversal] = ()


def judge_claims(
    model: FittedModel,
    collinearity: Collinearity,
    evidence: Evidence,
    circumstances: Circumstances,
    typed: Sequence[StatedClaim],
    assertions: Sequence[Assertion],
) -> Judged:
    """A stated claim replaces an automatic one that says the same."""
    docket, case = Docket(), Case(model, evidence.full, circumstances)
    pending = [
        *stated_claims(collinearity, evidence.full, typed, assertions),
        *input_claims(collinearity, evidence.full),
    ]
    judged = rejudged_near_separation(docket, case, evidence.sub_models, pending, docket.judge(case, pending))
    stated, automatic = judged[: len(typed)], judged[len(typed) :]
    automatic = [claim for claim in automatic if not any(says_the_same(other, claim) for other in stated)]
    combined = _combined_claims(docket, case, collinearity, evidence, judged)
    return Judged(
        [*stated, *combined, *automatic],
        [units for units, _ in docket.units.most_common()],
        find_reversals(case, judged),
    )


def _combined_claims(
    docket: Docket, case: Case, collinearity: Collinearity, evidence: Evidence, separate: Sequence[Claim]
) -> list[Claim]:
    """What can be said of each group. `case` is the audited model's, and `separate` are its other claims."""
    claims = []
    if evidence.reduced:
        # The coefficients that were handed over are those of the full model.
        reduced = Case(case.model, evidence.reduced, replace(case.circumstances, handed_over={}))
        claims = docket.judge(reduced, list(reduced_claims(collinearity, evidence.reduced)))
    # In a group that keeps one member, that one speaks for its block.
    blocks = [block for block in collinearity.blocks if len(collinearity.groups[block.group].kept) > 1]
    for block in collinearity.blocks:
        if block not in blocks and _broken_by_leaving_out(collinearity, block.group, claims, separate):
            claims = [claim for claim in claims if claim.group != block.group]
            blocks.append(block)
    of_blocks, pending = block_claims(collinearity, evidence, blocks)
    claims = docket.judge(Case(case.model, of_blocks, case.circumstances), pending) + claims
    if silent := _groups_with_no_statement(collinearity, claims, separate):
        together, pending = joint_claims(case.model, collinearity, evidence, silent)
        claims = docket.judge(Case(case.model, together, case.circumstances), pending) + claims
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
