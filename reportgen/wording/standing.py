"""Where a claim stands: what is in its way, and what can be quoted in its place."""

from collections.abc import Iterable

from reportgen.record.base import Status, Verdict
from reportgen.record.claims import Claim
from reportgen.record.reproduction import Reproduction
from reportgen.wording.name_lists import name_list
from reportgen.wording.words import Words

MOST_NAMED = 12  # A reader of page one needs the names, so a list is cut only when it is this long.


def named(names: Iterable[str], word: str = "and") -> str:
    """The names as a list, each once."""
    return name_list(dict.fromkeys(names), MOST_NAMED, word)


def inputs_of(words: Words, claims: Iterable[Claim], word: str = "and") -> str:
    """The inputs that these separate claims are about, as a list."""
    return named(map(words.input_of, claims), word)


def failed_reproduction(words: Words) -> Reproduction | None:
    """The check, if it shows that the audited model is not the one that was handed over."""
    check = words.record.check(Reproduction)
    return check if check and check.status is Status.FAIL else None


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
    """The claim that stands for a set of inputs which includes this claim's, if there is one.

    A joint test has no direction and no size, so it cannot take another claim's place.
    """
    for combined in words.combined(claim.group):
        if (
            combined.verdict.stands
            and (combined.whole_group or not combined.joint_df)
            and set(claim.about) <= set(moving_terms(words, combined))
        ):
            return combined
    return None


def set_claims(words: Words, claims: Iterable[Claim]) -> dict[str, Claim]:
    """The claims that stand for the sets of these claims' inputs, each once, by its number."""
    return {words.number(each): each for claim in claims if (each := set_claim(words, claim))}


def moving_terms(words: Words, combined: Claim) -> list[str]:
    """The terms that a combined claim lets move."""
    coefficients = words.record.coefficients
    terms = [coefficients[name].term for name in combined.weights]
    single = [term for term in terms if term and words.record.terms[term].df == 1]
    return list(dict.fromkeys([*combined.about, *single]))


def replacement(words: Words, stated: Claim) -> Claim | None:
    """What holds about the same inputs as a stated claim that does not."""
    if is_blocked_by_overlap(words, stated):
        return set_claim(words, stated)
    same_input = (each for each in words.separate if each.about == stated.about and each is not stated)
    return next((each for each in same_input if each.verdict.stands), None)
