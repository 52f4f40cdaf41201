"""Why claims that sound alike have different verdicts, and why a claim can stand beside a high VIF."""

from reportgen.phrases import agree
from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.words import Words, is_sign


def why_it_differs(words: Words, claim: Claim) -> str:
    """A sentence for a claim that a reader could take to be at odds with another, or nothing."""
    if claim.group is None or claim.kind == "prediction":
        return ""
    if claim.kind == "combined":
        return _beside_members(words, claim)
    for together in words.combined(claim.group):
        if moved_by(together).issuperset(claim.about) and (text := _beside_combined(words, claim, together)):
            return text
    return ""


def why_they_differ(words: Words, index: int) -> str:
    """The same for all the claims of the group at this index, said once."""
    sentences = []
    for together in words.combined(index):
        own = _own_claims(words, together)
        if together.verdict.stands and not all(claim.verdict.stands for claim in own):
            sentences.append(
                f"The joint statement, {words.number(together)}, can hold where a single one does not,"
                " because the data often show these inputs moving together, and seldom apart."
            )
        if opposed := [claim for claim in own if _point_opposite_ways(claim, together)]:
            names = words.terms(claim.about[0] for claim in opposed)
            sentences.append(
                f"With the others held fixed, {names} {agree(len(opposed), 'points', 'point')} the other way"
                f" from {words.number(together)}. Both hold, because they compare different rows."
            )
        sentences.append(_beside_members(words, together))
    return " ".join(dict.fromkeys(filter(None, sentences)))


def despite_overlap(words: Words, claim: Claim) -> str:
    """Why a claim about one input stands although its VIF is high, or nothing."""
    if claim.kind == "combined" or not claim.verdict.stands or not claim.coefficient:
        return ""
    inflation = words.inflation(claim.about[0])
    if not (inflation and inflation.widening and words.is_blurred(claim.about[0])):
        return ""
    widening, vif = figures.significant(inflation.widening, 2), figures.significant(inflation.graded, 2)
    return (
        f"Overlap makes the interval of {words.term(claim.about[0])} {widening} times as wide (a VIF of"
        f" {vif}), but the effect is large enough to show even so."
    )


def moved_by(together: Claim) -> set[str]:
    """The terms that move in a combined claim."""
    return {*together.about, *together.weights}


def _own_claims(words: Words, together: Claim) -> list[Claim]:
    """The separate claims of the terms that a combined claim is about."""
    return [claim for claim in words.separate if claim.about[0] in together.about]


def _point_opposite_ways(own: Claim, together: Claim) -> bool:
    """Whether both stand, and the input's own effect works against that of its group."""
    weight = together.weights.get(own.coefficient or "")
    if not (weight and own.verdict.stands and together.verdict.stands):
        return False
    return (own.is_positive == (weight > 0)) != together.is_positive


def _beside_combined(words: Words, claim: Claim, together: Claim) -> str:
    number = words.number(together)
    if _point_opposite_ways(claim, together):
        return f"It points the other way from {number}, in which the overlapping inputs move too."
    if claim.verdict.stands == together.verdict.stands:
        return ""
    if _moves_the_same_inputs(claim, together):
        asks = (
            "whether the sum passes a bound" if claim.above or claim.below else "about the plain coefficients"
        )
        return f"{number} sounds alike, but it weighs the inputs as they move in the data. This asks {asks}."
    if together.verdict.stands and (is_sign(claim) or claim.kind != "stated"):
        return f"{number} differs: it lets the overlapping inputs move together, and this holds them fixed."
    return ""


def _moves_the_same_inputs(claim: Claim, together: Claim) -> bool:
    """Whether it is a stated claim about a sum like the combined one, or about its negative."""
    if len(claim.weights) < 2 or not claim.weights.keys() <= together.weights.keys():
        return False
    return len({weight * together.weights[name] > 0 for name, weight in claim.weights.items()}) == 1


def _beside_members(words: Words, together: Claim) -> str:
    """For a combined claim that fails, although a member's own stands."""
    standing = [claim.about[0] for claim in _own_claims(words, together) if claim.verdict.stands]
    if together.verdict.stands or not standing:
        return ""
    return (
        f"A separate statement about {words.terms(standing, most=3, word='or')} holds the overlapping"
        f" inputs fixed. In {words.number(together)} they move too, and their effects can offset or blur it."
    )
