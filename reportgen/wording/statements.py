"""The grammar of claims. It is code and not catalogue, because it decides whether a sentence is true."""

import re

from msgspec.structs import replace

from reportgen.phrases import joined
from reportgen.record import Record
from reportgen.record.claims import Claim
from reportgen.wording.changes import InputChange, followers, read_at, rest_of
from reportgen.wording.effects import Bounds, Effect
from reportgen.wording.quantities import bounded_quantity, direction_of_quantity, range_text
from reportgen.wording.shapes import fitted_shape
from reportgen.wording.words import Words, is_directed, sentences

# What is held fixed goes unsaid while the estimate alone is within this share of the claim's own.
SAME_ALONE = 1 / 3
MOST_HELD_NAMED = 3


def with_texts(record: Record) -> Record:
    """The record with a sentence in each automatic claim, and the ratio beside bounds on a link's scale."""
    words = Words(record, letters=False)

    def with_text(claim: Claim) -> Claim:
        if claim.kind == "stated":
            return _with_ratio(words, claim)
        text = statement(words, claim)
        # A report says this once for all its sentences, but the record's are read alone.
        if claim.kind != "prediction" and _leaves_some_unnamed(words, claim):
            text = text.removesuffix(".") + ", the other inputs held fixed."
        return replace(claim, text=text)

    return replace(record, claims=tuple(map(with_text, record.claims)))


def _leaves_some_unnamed(words: Words, claim: Claim) -> bool:
    """Whether the model holds any input fixed that the claim's sentence does not name."""
    record, named = words.record, [*claim.about, *held_terms(words, claim)]
    if claim.kind == "combined" and not claim.is_block:
        named += record.groups[claim.group or 0].set_aside
    inputs = {name for term in named for name in record.terms[term].about}
    return bool(set(words.inputs) - inputs - {_units(words, claim), *record.controls.absorbed})


def _with_ratio(words: Words, claim: Claim) -> Claim:
    """`smoke < 2` is easily read as a claim about the odds ratio, so its text says what it means."""
    effect = Effect(words, claim)
    if not effect.as_ratio or is_directed(claim) or claim.ratio_per:
        return claim
    text = f"{claim.as_typed} ({effect.ratio} {range_text(effect.bounds())})"
    return replace(claim, text=text, typed=claim.as_typed)


def statement(words: Words, claim: Claim) -> str:
    """What the author claims or, with its size, what the audit found. A doubtful finding is a question."""
    if claim.kind == "prediction":
        return f"The new {words.rows} keep the pattern of the inputs that the model was fitted on."
    effect = Effect(words, claim)
    if claim.kind == "stated":
        return _sentence(words, claim, effect, _stated(words, claim, effect), names_held=False)
    if not _is_settled(claim):
        return f"Whether {_direction(words, claim, effect, None)}."
    found, _ = _found(words, claim, effect)
    return _sentence(words, claim, effect, found)


def quotable(words: Words, claim: Claim) -> str:
    """A claim that stands, as a sentence with its size, its interval, and what must be held fixed."""
    if claim.kind == "prediction":
        return statement(words, claim)
    effect = Effect(words, claim)
    if is_directed(claim):
        text, interval = _found(words, claim, effect)
    else:
        text, interval = _stated(words, claim, effect), ""
    if interval:
        text += f" ({effect.interval_name} {interval})"
    elif claim.estimate is not None and claim.ci_low is not None and claim.ci_high is not None:
        text += (
            f" ({effect.estimate()}; {effect.interval_name} {effect.interval(claim.ci_low, claim.ci_high)})"
        )
    one_limit = effect.sentence() if claim.estimate is None else ""
    return sentences(_sentence(words, claim, effect, text), fitted_shape(words, claim), one_limit)


def within_bounds(words: Words, claim: Claim, bounds: Bounds) -> str:
    """That the claim's quantity lies within these bounds, which are on the effect's own scale."""
    effect = Effect(words, claim)
    return _sentence(words, claim, effect, _bounded(words, claim, effect, bounds))


def _is_settled(claim: Claim) -> bool:
    return claim.verdict.stands or claim.verdict == "fragile"


def _stated(words: Words, claim: Claim, effect: Effect) -> str:
    if not is_directed(claim):
        return _bounded(words, claim, effect, effect.bounds())
    return _direction(words, claim, effect, None if claim.above is claim.below else claim.above is not None)


def _bounded(words: Words, claim: Claim, effect: Effect, bounds: Bounds) -> str:
    # A bound on an odds or hazard ratio is left as a ratio, which is how the author thinks of it.
    if effect.change and effect.change.each and effect.has_plain_reading and not words.ratio:
        return outcome_is(words, effect.bounded_size(bounds), effect.change)
    return bounded_quantity(words, claim, effect, bounds)


def _found(words: Words, claim: Claim, effect: Effect) -> tuple[str, str]:
    """The direction that the fit gives and, if it can be put in words, its size and that size's interval."""
    if effect.change and effect.change.each and (size := effect.size()):
        return outcome_is(words, f"about {size[0]}", effect.change), size[1]
    return _direction(words, claim, effect, claim.is_positive), ""


def _direction(words: Words, claim: Claim, effect: Effect, positive: bool | None) -> str:
    """That the outcome goes one way with the claim's change. `positive` is None for either way."""
    change, way = effect.change, words.higher(positive)
    if claim.kind != "stated" and claim.coefficient is None and not claim.weights:
        return _as_a_whole(words, claim)
    if change:
        return (
            f"{change.higher} goes with {way} {words.moved}"
            if change.higher
            else outcome_is(words, way, change)
        )
    if text := direction_of_quantity(words, claim, positive):
        return text
    if claim.kind != "stated":
        return f"higher {words.name(claim.subject)} goes with {way} {words.moved}"
    none = effect.scaled(0.0)
    bounds: dict[bool | None, Bounds] = {True: (none, None), False: (None, none), None: (None, None)}
    return bounded_quantity(words, claim, effect, bounds[positive])


def outcome_is(words: Words, how: str, change: InputChange) -> str:
    """Such as "the odds of default are 15% lower for each extra year of age"."""
    head = re.split(r" (?:of|per|in|at|for|on) ", words.the_moved)[0]
    is_plural = re.search(r"\b[A-Za-z][a-z]+[^\Wsui]s$", head)
    return f"{words.the_moved} {'are' if is_plural else 'is'} {how} {change.each}"


def _as_a_whole(words: Words, claim: Claim) -> str:
    """Several coefficients that were tested together. The test gives no direction."""
    if claim.whole_group:
        return f"{words.terms(claim.about, most=16)}, taken together, are linked to {words.the_moved}"
    if claim.kind == "combined":
        return f"{words.name(claim.subject)}, {followers(words, claim)}, is linked to {words.the_moved}"
    text = f"{words.name(claim.subject)} is linked to {words.the_moved}"
    inputs = (name for term in claim.about for name in words.record.terms[term].about)
    partners = list(dict.fromkeys(words.name(name) for name in inputs if name != claim.subject))
    if partners and _is_settled(claim):
        return f"{text}, in a way that may change with {joined(partners)}"
    return text


def _sentence(words: Words, claim: Claim, effect: Effect, text: str, names_held: bool = True) -> str:
    """The text, opened by the conditions under which it holds."""
    clauses = []
    if effect.change and effect.change.where:
        clauses.append(f"where {effect.change.where}")
    if not words.record.model.centred:
        clauses.append("with the fit forced through zero")
    if claim.verdict.stands and any(
        each.name == "changing_effect" and each.held for each in claim.challenges
    ):
        clauses.append(f"averaged over the {'follow-up' if words.record.model.scale.timed else 'levels'}")
    if units := _units(words, claim):
        clauses.append(f"within each {words.name(units)}")
    if names_held and (held := held_fixed(words, claim)):
        is_a_set = held.startswith("the other inputs")
        clauses.append(
            f"with {held} held fixed" if clauses or is_a_set else f"among {words.rows} with the same {held}"
        )
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    return words.capital(", ".join([*clauses, text])) + "."


def _units(words: Words, claim: Claim) -> str | None:
    """The input within whose levels the model compares rows, if it does."""
    record = words.record
    for control in record.controls.terms:
        is_absorbed_unit = control.role == "absorbed" and control.name != record.structure.time
        if (control.role == "units" or is_absorbed_unit) and control.name not in claim.about:
            return record.terms[control.name].about[0] if control.name in record.terms else control.name
    return None


def held_fixed(words: Words, claim: Claim) -> str:
    """The inputs without which the claim would mean something else. It is empty if there are none."""
    terms = held_terms(words, claim)
    inputs = words.set_of.get(claim.about[0])
    if inputs and len(terms) > MOST_HELD_NAMED:
        return rest_of(words, inputs.members, claim.about[0])
    about = (words.name(name) for term in terms for name in words.record.terms[term].about)
    return joined(list(dict.fromkeys(about)))


def held_terms(words: Words, claim: Claim) -> list[str]:
    """Its partners, if it overlaps. Otherwise, those that make it differ much from its estimate alone."""
    record = words.record
    if claim.kind == "combined" or read_at(words, claim) or not set(claim.about) <= record.terms.keys():
        return []
    inputs = words.set_of.get(claim.about[0])
    partners = [name for name in inputs.members if name not in claim.about] if inputs else []
    if partners and inputs and inputs.is_block:
        return partners
    coefficient = record.coefficients.get(claim.coefficient or "")
    if inputs:
        closest = [coefficient.partner] if coefficient and coefficient.partner else []
        terms = list(inputs.group.partners.get(claim.about[0], ())) or partners or closest
    elif coefficient and coefficient.solo is not None and coefficient.estimate is not None:
        differs = abs(coefficient.solo - coefficient.estimate) > SAME_ALONE * abs(coefficient.estimate)
        terms = list(record.forms.adjusted_by.get(claim.coefficient or "", ())) if differs else []
    else:
        terms = []
    own = {name for term in claim.about for name in record.terms[term].about}
    own.update(name for slope in claim.slopes for name in slope.at)
    units = _units(words, claim)
    others = [name for name in terms if own.isdisjoint(record.terms[name].about)]
    return [name for name in others if record.terms[name].about != (units,)][:MOST_HELD_NAMED]
