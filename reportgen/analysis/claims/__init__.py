"""The claims and their verdicts: the author's, each group's, and each input's."""

from collections.abc import Sequence

from reportgen.analysis.challenges.base import Case, Circumstances
from reportgen.analysis.claims.automatic import combined_claims, input_claims
from reportgen.analysis.claims.docket import judge
from reportgen.analysis.claims.stated import says_the_same, stated_claims
from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.model import FittedModel
from reportgen.inputs.claims import Assertion
from reportgen.record.claims import Claim
from reportgen.record.options import StatedClaim


def judge_claims(
    model: FittedModel,
    collinearity: Collinearity,
    evidence: Evidence,
    circumstances: Circumstances,
    typed: Sequence[StatedClaim],
    assertions: Sequence[Assertion],
) -> list[Claim]:
    """A stated claim replaces an automatic one that says the same."""
    pending = [
        *stated_claims(collinearity, evidence.full, typed, assertions),
        *input_claims(collinearity, evidence.full),
    ]
    judged = judge(Case(model, evidence.full, circumstances), pending)
    stated, automatic = judged[: len(typed)], judged[len(typed) :]
    automatic = [claim for claim in automatic if not any(says_the_same(other, claim) for other in stated)]
    combined = []
    if evidence.reduced:
        pending = list(combined_claims(collinearity, evidence.reduced))
        combined = judge(Case(model, evidence.reduced, circumstances), pending)
    return [*stated, *combined, *automatic]
