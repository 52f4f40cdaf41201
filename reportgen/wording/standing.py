"""Where a claim stands: what is in its way, and what can be quoted in its place."""

from collections.abc import Iterable

from reportgen.phrases import listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording import statements
from reportgen.wording.words import Words

MOST_NAMED = 12  # A reader of page one needs the names, so a list is cut only when it is this long.


def named(names: Iterable[str], word: str = "and") -> str:
    """The names as a list, each once."""
    return listed(dict.fromkeys(names), MOST_NAMED, word)


def inputs_of(words: Words, claims: Iterable[Claim], word: str = "and") -> str:
    """The inputs that these separate claims are about, as a list."""
    return named(map(words.input_of, claims), word)


def is_blocked_by_overlap(words: Words, claim: Claim) -> bool:
    """Whether overlap is why the claim fails. A high VIF also lets a few rows decide a fragile claim."""
    if claim.group is None or claim.kind == "combined":
        return False
    if claim.verdict is Verdict.FRAGILE:
        return claim.cause == "one_row" and any(map(words.is_blurred, claim.about))
    return claim.cause in ("overlap", "exact_dependency")


def is_plainly_unclear(claim: Claim) -> bool:
    """Whether it is an automatic claim about one input, which simply has too little evidence."""
    return claim.kind in ("direction", "term") and claim.cause == "weak_evidence"


def set_claim(words: Words, claim: Claim) -> Claim | None:
    """The claim that stands for a set of inputs which includes this claim's, if there is one."""
    for combined in words.combined(claim.group):
        if combined.verdict.stands and set(claim.about) <= _spoken_for(words, combined):
            return combined
    return None


def _spoken_for(words: Words, combined: Claim) -> set[str]:
    """A combined claim's own terms and, unless it is a block's, the like ones that were set aside for it."""
    record = words.record
    group = record.groups[combined.group or 0]
    if any(block.members == combined.about for block in group.blocks):
        return set(combined.about)

    def is_category(term: str) -> bool:
        return record.terms[term].kind == "category"

    of_category = is_category(combined.about[0])
    like = {term for term in group.set_aside if group.exact or is_category(term) == of_category}
    return {*combined.about, *like}


def quotable(words: Words, claim: Claim) -> str:
    """A claim that holds, with its size, ready to paste."""
    return statements.quotable(words, claim)


def replacement(words: Words, stated: Claim) -> Claim | None:
    """What holds about the same inputs as a stated claim that does not."""
    if is_blocked_by_overlap(words, stated):
        return set_claim(words, stated)
    same_input = (each for each in words.separate if each.about == stated.about and each is not stated)
    return next((each for each in same_input if each.verdict.stands), None)
