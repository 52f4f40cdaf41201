"""The claims and their verdicts: the author's, each group's, and each input's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reportgen.analysis.challenges.base import Case, Circumstances
from reportgen.analysis.claims.automatic import block_claims, input_claims, reduced_claims
from reportgen.analysis.claims.docket import Docket
from reportgen.analysis.claims.near_separation import rejudged_near_separation
from reportgen.analysis.claims.stated import says_the_same, stated_claims
from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.model import FittedModel
from reportgen.engine.structure import Grouping
from reportgen.inputs.claims import Assertion
from reportgen.record.claims import Claim
from reportgen.record.options import StatedClaim


@dataclass(frozen=True)
class Judged:
    claims: list[Claim]
    units: Sequence[Grouping]  # The found ones that some claim was tried on, those of the most claims first.
    merely_sorted: bool = False  # Whether some claim was spared a trial because the file is merely sorted.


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
    of_blocks, pending = block_claims(collinearity, evidence)
    combined = docket.judge(Case(model, of_blocks, circumstances), pending)
    if evidence.reduced:
        # The coefficients that were handed over are those of the full model.
        reduced = Case(model, evidence.reduced, replace(circumstances, handed_over={}))
        combined += docket.judge(reduced, list(reduced_claims(collinearity, evidence.reduced)))
    combined.sort(key=lambda claim: claim.group or 0)
    return Judged(
        [*stated, *combined, *automatic],
        [units for units, _ in docket.units.most_common()],
        docket.merely_sorted,
    )
