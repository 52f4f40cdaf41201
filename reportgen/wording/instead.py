"""What can be said in place of a claim that does not stand. It must be useful, and about the same input."""

from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.effects import Effect
from reportgen.wording.standing import is_blocked_by_overlap, replacement, set_claim
from reportgen.wording.statements import quotable, within_bounds
from reportgen.wording.words import Words, capital

WORTH_SAYING = 3  # A range that allows no effect is offered only within this many times the author's bound.


def instead(words: Words, claim: Claim, effect: Effect) -> str:
    """A sentence that is ready to paste, or nothing."""
    if claim.kind != "stated":
        other = set_claim(words, claim) if is_blocked_by_overlap(words, claim) else None
        return quotable(words, other) if other else ""
    other = replacement(words, claim)
    # The model's own interval agrees with a fragile claim, so to quote it would be to make the claim again.
    is_own_input = other is not None and other.kind == "direction"
    if _has_useful_range(claim) and (claim.verdict is Verdict.FRAGILE or not is_own_input):
        return f"{capital(within_bounds(words, claim, effect, effect.safe_range()))}."
    return quotable(words, other) if other else ""


def _has_useful_range(claim: Claim) -> bool:
    """Whether the range that survives every challenge gives a direction, or a bound near the author's."""
    low, high = claim.safe_low, claim.safe_high
    if not claim.se or low is None or high is None:
        return False
    if figures.excludes_zero(low, high):
        return True
    # Only an author who claims that an effect is small has a use for a range around none.
    allows_none = (claim.above is None or claim.above < 0) and (claim.below is None or claim.below > 0)
    pairs = [(end, bound) for end, bound in ((low, claim.above), (high, claim.below)) if bound]
    return allows_none and bool(pairs) and all(end / bound <= WORTH_SAYING for end, bound in pairs)
