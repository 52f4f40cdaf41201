"""Each claim as a sentence, without its figures or its verdict."""

from msgspec.structs import replace

from reportgen.phrases import listed
from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.checks import FitComparison
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.record.model import Term
from reportgen.wording.effects import Effect, quantity_name, ranked_pair
from reportgen.wording.figures import plain
from reportgen.wording.words import Words, capital, is_sign

NOTICEABLE = 0.1  # Standard deviations by which a member must follow, for each of its subject's.
BOUND_DIGITS = 10  # Enough to give back a bound as the author typed it.
_POWERS = frozenset("²³⁴⁵⁶⁷⁸⁹")


def with_texts(record: Record) -> Record:
    """The record with a sentence in each claim that the author did not write."""
    words = Words(record)

    def with_text(claim: Claim) -> Claim:
        if claim.kind == "stated":
            return claim
        text = statement(words, claim)
        if words.several_inputs and claim.kind in ("direction", "term"):
            text = text.removesuffix(".") + ", the other inputs held fixed."
        return replace(claim, text=text)

    return replace(record, claims=tuple(map(with_text, record.claims)))


def statement(words: Words, claim: Claim) -> str:
    """The claim as one sentence. One that has no evidence behind it is put as an open question."""
    if claim.kind == "prediction":
        return "The new rows keep the pattern of the inputs that the model was fitted on."
    if claim.kind == "stated":
        return _stated(words, claim)
    return _automatic(words, claim)


def rises_together(words: Words, claim: Claim) -> bool:
    """Whether the claim stands for its whole group, and all the members move the same way."""
    group = words.record.groups[claim.group or 0]
    all_numbers = all(words.record.terms[member].kind == "number" for member in group.members)
    one_kept = len(group.members) - len(group.set_aside) == 1
    return all_numbers and one_kept and all(claim.weights.get(member, 0.0) > 0 for member in group.members)


def read_at(words: Words, claim: Claim) -> str:
    """Where a coefficient applies, when its input is also in a higher-order term: "b = 0"."""
    if not (claim.coefficient or claim.contrast):
        return ""
    terms = words.record.terms
    own_terms = [terms[name] for name in claim.about if name in terms]
    inputs: list[str] = []
    for own in own_terms:
        for other in terms.values():
            if set(own.about) < set(other.about):
                inputs += [name for name in other.about if name not in own.about]
            elif _is_power_of(other, own):
                inputs.append(own.label)
    references = _reference_levels(words.record)
    return listed(words.cell({name: references.get(name, "0")}) for name in dict.fromkeys(inputs))


def _is_power_of(power: Term, base: Term) -> bool:
    return base.about == power.about == (base.label,) and power.label[len(base.label) :] in _POWERS


def _reference_levels(record: Record) -> dict[str, str]:
    contrasts = (each.contrast for each in record.coefficients.values() if each.contrast)
    return {column: reference for column, _, reference in contrasts}


def _automatic(words: Words, claim: Claim) -> str:
    settled = claim.verdict in (Verdict.SUPPORTED, Verdict.FRAGILE)
    way = words.higher(claim.is_positive) if settled else "higher or lower"
    conditions, followers = _through_zero(words), ""
    if claim.kind == "combined":
        group = words.record.groups[claim.group or 0]
        conditions += _held_fixed(words, claim, group)
        followers = _followers(words, claim, group)

    if claim.coefficient is None:
        text = f"{claim.subject}{followers} matters for {words.outcome}."
        if settled and not conditions:  # A user's name keeps its case, so it cannot open the sentence.
            text = f"the input {text}" if followers else f"taken as a whole, {text}"
    elif claim.kind == "combined" and rises_together(words, claim):
        text = f"higher {words.terms(group.members)} together go with {way} {words.response}."
    else:
        text = _direction(words, claim, way, followers)

    if settled:
        return capital(conditions + text)
    return f"Whether, {conditions}{text}" if conditions else f"Whether {text}"


def _through_zero(words: Words) -> str:
    return "" if words.record.model.centred else "with the fit forced through zero, "


def _held_fixed(words: Words, claim: Claim, group: Group) -> str:
    """The opening clause that names the members which a combined claim holds fixed, if any."""
    moving = set(claim.about)
    if comparison := words.record.check(FitComparison):
        for model in comparison.models:
            if model.kind == "reduced":
                moving.update(model.removed)
    fixed = [member for member in group.members if member not in moving]
    return f"with {words.terms(fixed, most=3)} held fixed, " if fixed else ""


def _followers(words: Words, claim: Claim, group: Group) -> str:
    """The bracket that says which way the members set aside move with a combined claim's subject."""
    shifts = _noticeable_weights(words.record, claim, group)
    moves = []
    if rising := [member for member, weight in shifts.items() if weight > 0]:
        moves.append(f"higher {words.terms(rising, most=3)}")
    if falling := [member for member, weight in shifts.items() if weight < 0]:
        moves.append(f"lower {words.terms(falling, most=3)}")
    if moves:
        return f" (and with it {', and '.join(moves)})"
    return f" (with {words.terms(group.set_aside, most=3)} left free)"


def _noticeable_weights(record: Record, claim: Claim, group: Group) -> dict[str, float]:
    """How far each member set aside moves for a unit of the subject, where that is worth saying."""
    if not claim.coefficient:
        return {}
    subject_spread = record.coefficients[claim.coefficient].spread or 0.0
    weights = {}
    for member in group.set_aside:
        if record.terms[member].kind not in ("number", "flag"):
            continue
        weight = claim.weights.get(member, 0.0)
        member_spread = record.coefficients[member].spread or 0.0
        if abs(weight) * subject_spread > NOTICEABLE * member_spread:
            weights[member] = weight
    return weights


def _direction(words: Words, claim: Claim, way: str, followers: str = "") -> str:
    """That the outcome goes this `way` with the claim's subject, or from one level to another."""
    effect = Effect(words, claim)
    if not (effect.contrast or effect.flag):
        subject = words.without_rare_levels(claim.subject)
        return f"higher {subject}{followers} goes with {way} {words.response}."
    name, level, reference = effect.contrast or (claim.subject, "1", "0")
    these, those = words.cell({name: level}), words.cell({name: reference})
    return f"rows with {these}{followers} have {way} {words.response} than rows with {those}."


def _stated(words: Words, claim: Claim) -> str:
    applies_at = read_at(words, claim)
    if _states_a_direction(words, claim):
        where = f"where {applies_at}, " if applies_at else ""
        way = words.higher(claim.above is not None)
        return capital(where + _through_zero(words) + _direction(words, claim, way))
    pair = ranked_pair(claim)
    if pair and claim.above == 0 and claim.below is None:
        larger, smaller = map(words.coefficient, pair)
        return f"The coefficient of {larger} is above that of {smaller}."
    quantity = quantity_name(words, claim)
    if applies_at:
        quantity += f", which applies only where {applies_at},"
    return capital(f"{quantity} {_bounds(claim)}.")


def _states_a_direction(words: Words, claim: Claim) -> bool:
    """Whether the claim gives the sign of a contrast, or of an input that has just one column."""
    if not is_sign(claim) or (claim.above is None and claim.below is None):
        return False
    if claim.contrast:
        return True
    terms = words.record.terms
    inputs = {name for term in claim.about if term in terms for name in terms[term].about}
    terms_with_inputs = [term for term in terms.values() if inputs.intersection(term.about)]
    return len(terms_with_inputs) == 1 and terms[claim.about[0]].df == 1


def _bounds(claim: Claim) -> str:
    if claim.above is not None and claim.below is not None:
        return f"lies between {plain(claim.above, BOUND_DIGITS)} and {plain(claim.below, BOUND_DIGITS)}"
    if claim.above is not None:
        return f"is above {plain(claim.above, BOUND_DIGITS)}"
    if claim.below is not None:
        return f"is below {plain(claim.below, BOUND_DIGITS)}"
    return "is not zero"
