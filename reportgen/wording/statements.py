"""Each claim as a sentence, without its figures or its verdict."""

from msgspec.structs import replace

from reportgen.phrases import listed
from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.checks import FitComparison
from reportgen.record.claims import Claim
from reportgen.wording.effects import Effect, quantity_name, ranked_pair
from reportgen.wording.figures import plain
from reportgen.wording.words import Words, capital, is_sign

NOTICEABLE = 0.1  # Standard deviations by which a member must follow, for each of its subject's.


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
    held, along = _setting(words, claim) if claim.kind == "combined" else ("", "")
    if not words.record.model.centred:
        held = f"with the fit forced through zero, {held}"
    positive = (claim.estimate or 0.0) > 0 if settled else None
    if claim.coefficient is None:
        lead = "" if held or along or not settled else "taken as a whole, "
        text = f"{lead}{claim.subject}{along} matters for {words.outcome}."
        text = f"the input {text}" if settled and not (lead or held) else text
    elif claim.kind == "combined" and rises_together(words, claim):
        members = words.terms(words.record.groups[claim.group or 0].members)
        text = f"higher {members} together go with {_way(words, positive)} {words.response}."
    else:
        text = _direction(words, claim, positive, along)
    return capital(held + text) if settled else f"Whether{', ' if held else ' '}{held}{text}"


def rises_together(words: Words, claim: Claim) -> bool:
    """Whether the claim stands for its whole group, and all the members move the same way."""
    group = words.record.groups[claim.group or 0]
    numbers = all(words.record.terms[member].kind == "number" for member in group.members)
    one_kept = len(group.members) - len(group.set_aside) == 1
    return numbers and one_kept and all(claim.weights.get(member, 0.0) > 0 for member in group.members)


def _setting(words: Words, claim: Claim) -> tuple[str, str]:
    """Which of its group a combined claim holds fixed, and which way the others move with its subject."""
    record, group = words.record, words.record.groups[claim.group or 0]
    comparison = record.check(FitComparison)
    removed = [
        name
        for model in (comparison.models if comparison else ())
        if model.kind == "reduced"
        for name in model.removed
    ]
    fixed = [member for member in group.members if member not in (*removed, *claim.about)]
    held = f"with {words.terms(fixed, 3)} held fixed, " if fixed else ""
    own = record.coefficients[claim.coefficient].spread or 0.0 if claim.coefficient else None
    moves: dict[str, list[str]] = {"higher": [], "lower": [], "free": []}
    for member in group.set_aside:
        if own is None or record.terms[member].kind not in ("number", "flag"):
            moves["free"].append(member)
        elif abs(weight := claim.weights.get(member, 0.0)) * own > NOTICEABLE * (
            record.coefficients[member].spread or 0.0
        ):
            moves["higher" if weight > 0 else "lower"].append(member)
    parts = [f"{way} {words.terms(moves[way], 3)}" for way in ("higher", "lower") if moves[way]]
    if parts:
        return held, f" (and with it {', and '.join(parts)})"
    return held, f" (with {words.terms(group.set_aside, 3)} left free)"


def _way(words: Words, positive: bool | None) -> str:
    return "higher or lower" if positive is None else words.higher(positive)


def _direction(words: Words, claim: Claim, positive: bool | None, along: str = "") -> str:
    effect, way = Effect(words, claim), _way(words, positive)
    if not (effect.contrast or effect.flag):
        return f"higher {words.without_rare_levels(claim.subject)}{along} goes with {way} {words.response}."
    name, level, reference = effect.contrast or (claim.subject, "1", "0")
    these, those = words.cell({name: level}), words.cell({name: reference})
    return f"rows with {these}{along} have {way} {words.response} than rows with {those}."


def read_at(words: Words, claim: Claim) -> str:
    """Where a coefficient applies, when its input is also in a higher-order term: "b = 0"."""
    terms, conditions = words.record.terms, dict[str, None]()
    for own in (terms[name] for name in claim.about if name in terms):
        for other in terms.values():
            if set(own.about) < set(other.about):
                conditions |= dict.fromkeys(name for name in other.about if name not in own.about)
            elif own.about == (own.label,) == other.about and other.label[len(own.label) :] in tuple(
                "²³⁴⁵⁶⁷⁸⁹"
            ):
                conditions[own.label] = None
    references = {
        found.contrast[0]: found.contrast[2] for found in words.record.coefficients.values() if found.contrast
    }
    single = claim.coefficient or claim.contrast
    return listed(words.cell({name: references.get(name, "0")}) for name in conditions) if single else ""


def _stated(words: Words, claim: Claim) -> str:
    above, below, terms = claim.above, claim.below, words.record.terms
    inputs = {name for term in claim.about if term in terms for name in terms[term].about}
    stands_alone = sum(not inputs.isdisjoint(term.about) for term in terms.values()) == 1
    directed = claim.contrast or (stands_alone and terms[claim.about[0]].df == 1)
    where = f"where {at}, " if (at := read_at(words, claim)) else ""
    if is_sign(claim) and directed and (above, below) != (None, None):
        through_zero = "" if words.record.model.centred else "with the fit forced through zero, "
        return capital(where + through_zero + _direction(words, claim, above is not None))
    if (ranking := ranked_pair(claim)) and (above, below) == (0, None):
        return "The coefficient of {} is above that of {}.".format(*map(words.coefficient, ranking))
    if above is not None and below is not None:
        bound = f"lies between {plain(above, 10)} and {plain(below, 10)}"
    elif above is None and below is None:
        bound = "is not zero"
    else:
        bound = f"is {'below' if above is None else 'above'} {plain(above or below or 0.0, 10)}"
    return capital(
        f"{quantity_name(words, claim)}{f', which applies only where {at},' if at else ''} {bound}."
    )
