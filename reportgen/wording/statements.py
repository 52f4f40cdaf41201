"""Each claim as a sentence, without its verdict. It must stay true when it is pasted alone into a slide."""

from msgspec.structs import replace

from reportgen.phrases import joined
from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording.changes import InputChange
from reportgen.wording.conditions import Conditions, conditions_of
from reportgen.wording.effects import Bounds, Effect
from reportgen.wording.fitted_shapes import fitted_shape
from reportgen.wording.quantities import bounded_quantity, direction_of_quantity, range_text
from reportgen.wording.sizes import Size, bounded_size, has_plain_differences, size_of
from reportgen.wording.together import (
    MOST_MEMBERS_NAMED,
    block_rows,
    common_rise,
    followers,
    rises_together,
    who_is_responsible,
)
from reportgen.wording.words import Words, capital, is_directed


def with_texts(record: Record) -> Record:
    """The record with a sentence in each automatic claim, and the ratio beside bounds on a link's scale."""
    words = Words(record)

    def with_text(claim: Claim) -> Claim:
        if claim.kind == "stated":
            return _with_ratio(words, claim)
        text = statement(words, claim)
        if claim.kind in ("direction", "term") and not _conditions(words, claim).holds_the_rest:
            text = text.removesuffix(".") + ", the other inputs held fixed."
        return replace(claim, text=text)

    return replace(record, claims=tuple(map(with_text, record.claims)))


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
        return "The new rows keep the pattern of the inputs that the model was fitted on."
    effect = Effect(words, claim)
    if claim.kind == "stated":
        return f"{capital(_stated(words, claim, effect))}."
    if not _is_settled(claim):
        conditions = _conditions(words, claim)
        text = conditions.before(_found(words, claim, effect, conditions, None))
        return f"Whether, {text}." if conditions.clauses else f"Whether {text}."
    return _finding(words, claim, effect, with_interval=False)


def quotable(words: Words, claim: Claim) -> str:
    """A claim that stands, as a sentence with its size and its interval."""
    effect = Effect(words, claim)
    if claim.kind == "prediction":
        return statement(words, claim)
    if claim.kind == "stated" and not is_directed(claim):
        name = f"estimate {effect.point()}" if words.ratio and effect.as_ratio else effect.estimate()
        return f"{capital(_stated(words, claim, effect))}{_figures(claim, effect, name)}."
    return _finding(words, claim, effect, with_interval=True)


def within_bounds(words: Words, claim: Claim, effect: Effect, bounds: Bounds) -> str:
    """That the claim's quantity lies within these bounds, which are on the effect's own scale."""
    change = effect.change
    conditions = conditions_of(words, claim, change.where if change else "")
    is_percent = effect.as_ratio and words.logged_outcome is not None
    if change and (change.each or change.groups) and (is_percent or has_plain_differences(words)):
        size = Size(bounded_size(words, effect, bounds), interval="")
        return conditions.before(_goes_with(change, change.each, size, conditions))
    return conditions.before(bounded_quantity(words, claim, effect, bounds))


def _is_settled(claim: Claim) -> bool:
    return claim.verdict.stands or claim.verdict is Verdict.FRAGILE


def _conditions(words: Words, claim: Claim, change: InputChange | None = None) -> Conditions:
    """An open question needs no list of what is held fixed, since it asserts nothing."""
    if claim.kind != "stated" and not _is_settled(claim):
        return Conditions() if claim.kind != "combined" else conditions_of(words, claim)
    return conditions_of(words, claim, change.where if change else "")


def _stated(words: Words, claim: Claim, effect: Effect) -> str:
    if is_directed(claim):
        positive = None if claim.above is claim.below else claim.above is not None
        conditions = _conditions(words, claim, effect.change)
        if text := _direction(words, claim, effect, conditions, positive):
            return conditions.before(text)
        return conditions.before(bounded_quantity(words, claim, effect, effect.bounds()))
    return within_bounds(words, claim, effect, effect.bounds())


def _finding(words: Words, claim: Claim, effect: Effect, with_interval: bool) -> str:
    """The direction that the fit gives, with its size if that can be put in words."""
    change = effect.change
    conditions = _conditions(words, claim, change)
    has_step = change is not None and bool(change.each or change.groups or claim.is_block)
    size = size_of(words, claim, effect) if has_step else None
    text = conditions.before(_found(words, claim, effect, conditions, claim.is_positive, size))
    after = who_is_responsible(words, claim) if claim.is_block else ""
    if with_interval:
        text += (
            f" ({effect.interval_name} {size.interval})"
            if size
            else _figures(claim, effect, effect.estimate())
        )
        after = after or fitted_shape(words, claim)
    return f"{capital(text)}. {after}".strip()


def _figures(claim: Claim, effect: Effect, estimate: str) -> str:
    if claim.estimate is None or claim.ci_low is None or claim.ci_high is None:
        return ""
    return f" ({estimate}; {effect.interval_name} {effect.interval(claim.ci_low, claim.ci_high)})"


def _found(
    words: Words,
    claim: Claim,
    effect: Effect,
    conditions: Conditions,
    positive: bool | None,
    size: Size | None = None,
) -> str:
    """What the fit says of the claim's subject. `positive` is None for a question."""
    if claim.coefficient is None and not claim.weights:
        return _as_a_whole(words, claim, opens=positive is not None and not conditions.clauses)
    if text := _direction(words, claim, effect, conditions, positive, size):
        return text
    if claim.kind == "stated":
        bounds = (effect.scaled(0.0), None) if positive else (None, effect.scaled(0.0))
        return bounded_quantity(words, claim, effect, bounds)
    return f"higher {words.name(claim.subject)} goes with {words.higher(positive)} {words.moved}"


def _direction(
    words: Words,
    claim: Claim,
    effect: Effect,
    conditions: Conditions,
    positive: bool | None,
    size: Size | None = None,
) -> str | None:
    """That the outcome goes one way with the claim's change, by this `size` if one is given."""
    change = effect.change
    if change is None:
        return direction_of_quantity(words, claim, positive)
    outcome = size or Size(f"{words.higher(positive)} {words.moved}", interval="")
    if claim.is_block:
        return (
            f"{conditions.rows} that are {block_rows(words, claim, size is not None)} have {outcome.phrase}"
        )
    if claim.kind != "combined":
        return _goes_with(change, change.each if size else change.higher, outcome, conditions)
    if size is None and not change.groups and rises_together(words, claim):
        members = words.terms(words.record.groups[claim.group or 0].members, MOST_MEMBERS_NAMED)
        return f"higher {members} together go with {outcome.phrase}"
    if size and not change.groups and (rise := common_rise(words, claim)):
        return f"{rise} goes with {size.phrase}"
    subject = change.each if size else change.higher
    return _goes_with(change, subject, outcome, conditions, f", {followers(words, claim)},")


def _goes_with(change: InputChange, subject: str, size: Size, conditions: Conditions, aside: str = "") -> str:
    if change.groups is None:
        return f"{subject}{aside} goes with {size.phrase}"
    these, those = change.groups
    rest = change.baseline or f"{conditions.rows} with {those}"
    than = ", compared with" if size.is_multiple else " than"
    return f"{conditions.rows} with {these}{aside} have {size.phrase}{than} {rest}"


def _as_a_whole(words: Words, claim: Claim, opens: bool) -> str:
    """An input of several coefficients, which were tested together. The test gives no direction."""
    if claim.whole_group:
        members = words.terms(claim.about, MOST_MEMBERS_NAMED)
        subject = f"taken together, {members}" if opens else f"{members} together"
        return f"{subject} are linked to {words.the_moved}"
    terms = [words.record.terms[name] for name in claim.about]
    aside = f", {followers(words, claim)}," if claim.kind == "combined" else ""
    text = f"{words.name(claim.subject)}{aside} is linked to {words.the_moved}"
    if opens:  # A user's name keeps its case, so it cannot open the sentence.
        text = f"taken as a whole, {text}"
    if claim.kind == "combined" or not _is_settled(claim):
        return text
    partners = [name for term in terms for name in term.about if name != claim.subject]
    if partners:
        return f"{text}, in a way that may change with {joined([*map(words.name, dict.fromkeys(partners))])}"
    is_curve = all(term.kind != "category" for term in terms) and claim.subject not in words.dummy_sets
    return f"{text}, along a line that may bend" if is_curve else text
