"""Which claims matter most, for when there is no room for all of them."""

from enum import IntEnum, auto
from typing import NamedTuple

from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording.statements import rises_together
from reportgen.wording.words import Words


class _Tier(IntEnum):
    """What a claim is about, from the most important to the least."""

    STATED = auto()
    PREDICTION = auto()
    WHOLE_GROUP = auto()  # What a group supports only together.
    ONE_INPUT = auto()
    PART_OF_GROUP = auto()
    ADDS_LITTLE = auto()


class _Concern(IntEnum):
    """How badly a claim could mislead, worst first."""

    NOT_IDENTIFIABLE = auto()
    FRAGILE = auto()  # It looks significant, so it misleads more than one that plainly is not.
    BLURRED_BY_OVERLAP = auto()
    UNSUPPORTED = auto()
    NONE = auto()


class _Importance(NamedTuple):
    """A sort key. The smallest comes first."""

    tier: _Tier
    concern: _Concern = _Concern.NONE
    p_value: float = 0.0
    minus_t: float = 0.0  # −|t| parts the claims whose p-values are too small to differ.


def by_importance(words: Words) -> list[Claim]:
    """The author's in order, then what only a group supports, then the rest, worst or strongest first."""
    return sorted(words.record.claims, key=lambda claim: _importance(words, claim))


def adds_little(words: Words, claim: Claim) -> bool:
    """Whether it is a combined claim about a member that is supported alone, or hardly overlaps."""
    if claim.kind != "combined":
        return False
    member = claim.about[0]
    own_verdicts = (each.verdict for each in words.separate if each.about[0] == member)
    return Verdict.SUPPORTED in own_verdicts or not words.is_blurred(member)


def _importance(words: Words, claim: Claim) -> _Importance:
    tier = _tier(words, claim)
    if tier in (_Tier.STATED, _Tier.PREDICTION):
        return _Importance(tier)
    if claim.verdict is not Verdict.SUPPORTED:
        return _Importance(tier, _concern(words, claim))
    t = claim.estimate / claim.se if claim.estimate and claim.se else 0.0
    return _Importance(tier, p_value=claim.p_value or 0.0, minus_t=-abs(t))


def _tier(words: Words, claim: Claim) -> _Tier:
    if claim.kind == "stated":
        return _Tier.STATED
    if claim.kind == "prediction":
        return _Tier.PREDICTION
    if claim.kind != "combined":
        return _Tier.ONE_INPUT
    if adds_little(words, claim):
        return _Tier.ADDS_LITTLE
    if claim.verdict is Verdict.SUPPORTED and rises_together(words, claim):
        return _Tier.WHOLE_GROUP
    return _Tier.PART_OF_GROUP


def _concern(words: Words, claim: Claim) -> _Concern:
    if claim.verdict is Verdict.NOT_IDENTIFIABLE:
        return _Concern.NOT_IDENTIFIABLE
    if claim.verdict is Verdict.FRAGILE:
        return _Concern.FRAGILE
    if words.is_blurred(claim.about[0]):
        return _Concern.BLURRED_BY_OVERLAP
    return _Concern.UNSUPPORTED
