"""Which claims matter most, for when there is no room for all of them."""

from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording.standing import is_blocked_by_overlap, is_plainly_unclear, set_claims
from reportgen.wording.words import Words


def by_importance(words: Words) -> list[Claim]:
    """The automatic claims: those about sets, then those that could mislead, then the clearest."""

    def importance(claim: Claim) -> tuple[bool, bool, int, float]:
        about_one_input = claim.kind in ("direction", "term")
        standing = {Verdict.FRAGILE: 0, Verdict.SUPPORTED: 1, Verdict.UNCHALLENGED: 1}.get(claim.verdict, 2)
        return about_one_input, is_plainly_unclear(claim), standing, -_clearness(claim)

    return sorted((claim for claim in words.record.claims if claim.kind != "stated"), key=importance)


def worth_quoting(words: Words) -> list[Claim]:
    """The automatic claims that stand: those that take blurred ones' place, then the clearest."""
    blocked = (claim for claim in words.separate if is_blocked_by_overlap(words, claim))
    sets = set_claims(words, blocked)
    # Such an input's sentence would give the very interval that a stress test has put in doubt.
    doubted = {claim.about for claim in words.stated if claim.verdict is Verdict.FRAGILE}
    standing = (claim for claim in words.separate if claim.kind != "stated" and claim.verdict.stands)
    alone = [claim for claim in standing if claim.about not in doubted]
    return [*sets.values(), *sorted(alone, key=lambda claim: (claim.p_value or 0.0, -_clearness(claim)))]


def adds_little(words: Words, claim: Claim) -> bool:
    """Whether a combined claim is about a member that stands alone, or that hardly overlaps."""
    member = claim.about[0]
    stands_alone = any(each.verdict.stands for each in words.separate if each.about[0] == member)
    return stands_alone or not words.is_blurred(member)


def _clearness(claim: Claim) -> float:
    """The estimate's size in standard errors, or 0 for a claim that has no one estimate."""
    return abs(claim.estimate / claim.se) if claim.estimate and claim.se else 0.0
