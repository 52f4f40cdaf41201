"""Each claim as a sentence, without its figures or its verdict."""

from msgspec.structs import replace

from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording.effects import Effect, quantity_name, ranked_pair
from reportgen.wording.figures import plain
from reportgen.wording.words import Words, capital, is_sign


def with_texts(record: Record) -> Record:
    """The record with a sentence in each claim that the author did not write."""
    words = Words(record)

    def text(claim: Claim) -> str:
        held_fixed = words.several_inputs and claim.kind in ("direction", "term")
        return statement(words, claim)[:-1] + (", the other inputs held fixed." if held_fixed else ".")

    claims = (
        claim if claim.kind == "stated" else replace(claim, text=text(claim)) for claim in record.claims
    )
    return replace(record, claims=tuple(claims))


def statement(words: Words, claim: Claim) -> str:
    """A claim that has no evidence behind it is put as an open question."""
    settled = claim.verdict in (Verdict.SUPPORTED, Verdict.FRAGILE)
    if claim.kind == "prediction":
        return "The new rows keep the pattern of the inputs that the model was fitted on."
    if claim.kind == "stated":
        return _stated(words, claim)
    along = _moving_along(words, claim) if claim.kind == "combined" else ""
    if claim.coefficient is None:
        matters = f"{claim.subject}{along} matters for {words.outcome}"
        return f"Taken as a whole, {matters}." if settled else f"Whether {matters}."
    positive = (claim.estimate or 0.0) > 0 if settled else None
    if claim.kind == "combined" and rises_together(words, claim):
        members = words.terms(words.record.groups[claim.group or 0].members)
        if positive is None:
            return f"Whether higher {members} together go with higher or lower {words.response}."
        return f"Higher {members} together go with {words.higher(positive)} {words.response}."
    return _direction(words, claim, positive, along)


def rises_together(words: Words, claim: Claim) -> bool:
    """Whether the claim stands for its whole group, and all the members move the same way."""
    group = words.record.groups[claim.group or 0]
    numbers = all(words.record.terms[member].kind == "number" for member in group.members)
    one_kept = len(group.members) - len(group.set_aside) == 1
    weights = [weight for relation in group.relations for weight in relation.weights.values()]
    return numbers and one_kept and bool(weights) and min(weights) > 0


def _moving_along(words: Words, claim: Claim) -> str:
    followers = words.record.groups[claim.group or 0].set_aside
    return f", with {words.terms(followers, 4)} moving along,"


def _direction(words: Words, claim: Claim, positive: bool | None, along: str = "") -> str:
    effect = Effect(words, claim)
    way = "higher or lower" if positive is None else words.higher(positive)
    if effect.contrast or effect.flag:
        name, level, reference = effect.contrast or (claim.subject, "1", "0")
        rows = f"rows with {name} = {level}{along} have {way} {words.response} than those with {reference}."
    else:
        rows = f"higher {claim.subject}{along} goes with {way} {words.response}."
    return f"Whether {rows}" if positive is None else capital(rows)


def _stated(words: Words, claim: Claim) -> str:
    above, below = claim.above, claim.below
    stands_alone = any(each is claim for each in words.separate) or any(
        other.kind == "direction" and other.coefficient == claim.coefficient for other in words.record.claims
    )
    if claim.contrast:
        name = claim.contrast[0]
        stands_alone = sum(name in term.inputs for term in words.record.terms.values()) == 1
    if is_sign(claim) and stands_alone and (above, below) != (None, None):
        return _direction(words, claim, above is not None)
    if (ranking := ranked_pair(claim)) and (above, below) == (0, None):
        return "The coefficient of {} is above that of {}.".format(*map(words.coefficient, ranking))
    quantity = quantity_name(words, claim)
    if above is not None and below is not None:
        return capital(f"{quantity} lies between {plain(above, 10)} and {plain(below, 10)}.")
    if above is None and below is None:
        return capital(f"{quantity} is not zero.")
    return capital(
        f"{quantity} is {'below' if above is None else 'above'} {plain(above or below or 0.0, 10)}."
    )
