"""The conclusion for the classic case: one group, which supports a statement only as a whole."""

from reportgen.phrases import agree, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.wording import figures
from reportgen.wording.checks.stability import loo_range
from reportgen.wording.effects import Effect
from reportgen.wording.groups import are_near_copies, member_support
from reportgen.wording.reasons import broken_by, challenge_sentences
from reportgen.wording.statements import rises_together
from reportgen.wording.words import Words, either_or_any


def only_together(words: Words, room: int) -> list[str]:
    """At most `room` sentences, or none if the case is another."""
    groups = words.record.groups
    together = words.combined(0, Verdict.SUPPORTED)
    if len(groups) != 1 or member_support(words, 0).supported or len(together) != 1:
        return []
    (group,), (claim,) = groups, together
    if len(group.members) - len(group.set_aside) > 1:
        return []
    first = (
        f"The fit supports one statement about {words.terms(group.members)} together, "
        f"and none about {either_or_any(len(group.members))} alone."
    )
    others = _other_inputs(words)
    details = [*_size_of_effect(words, group, claim), *_why_not_alone(words, group)]
    room_for_details = max(room - 1 - len(others), 0)
    return [first, *details[:room_for_details], *others]


def _other_inputs(words: Words) -> list[str]:
    """A sentence on the inputs outside the group, if there are any."""
    others = [claim for claim in words.separate if claim.group is None]
    if not others:
        return []
    if supported := [words.input_of(claim) for claim in others if claim.verdict is Verdict.SUPPORTED]:
        statements = agree(len(supported), "a statement", "statements")
        return [f"The fit also supports {statements} about {listed(supported, most=4)}."]
    return [f"No statement about {listed(map(words.input_of, others), most=4, word='or')} is supported."]


def _size_of_effect(words: Words, group: Group, claim: Claim) -> list[str]:
    """A sentence on what goes with a rise in both members of a pair, if it can be put plainly."""
    effect = Effect(words, claim)
    readable = effect.as_ratio or not words.scale
    if not (claim.estimate and readable and len(group.members) == 2 and rises_together(words, claim)):
        return []
    (follower,) = group.set_aside
    step = effect.step if effect.as_ratio else 1.0
    rise = figures.plain(step)
    follower_rise = figures.plain(step * claim.weights[follower], 3)
    if follower_rise == rise:
        when = f"When both rise by {rise}"
    else:
        when = f"When {claim.subject} rises by {rise} and {words.term(follower)} with it by {follower_rise}"
    if effect.as_ratio:
        return [f"{when}, the {words.ratio} for {words.event} is {effect.point()}{effect.with_interval()}."]
    size = f"{figures.measured(abs(claim.estimate), claim.se)} {words.higher(claim.estimate > 0)}"
    low, high = sorted(abs(end or 0.0) for end in (claim.ci_low, claim.ci_high))
    interval = figures.span(low, high, claim.se)
    return [f"{when}, {words.outcome} is {size} ({words.level} interval {interval})."]


def _why_not_alone(words: Words, group: Group) -> list[str]:
    """A sentence on why neither member's own statement stands, if the record shows why."""
    if group.exact:
        return [f"{words.exact_ties(group.exact_relations)}, so any split between them fits equally well."]
    for claim in words.separate:
        broken = broken_by(claim)
        if claim.group == 0 and claim.verdict is Verdict.FRAGILE and broken:
            result = challenge_sentences(words, broken, Effect(words, claim))
            return [f"On its own {words.input_of(claim)} looks significant, but is fragile. {result}"]
    if group.region is None:
        return []
    first, second = (words.record.coefficients[name] for name in group.region.coefficients)
    split = " and ".join(figures.measured(each.estimate, each.se) for each in (first, second))
    tie = "The two are near copies" if are_near_copies(group) else "The two move together closely"
    one_row_turns_sign = (first.loo_min or 0.0) * (first.loo_max or 0.0) < 0
    if one_row_turns_sign:
        why = f"arbitrary: leaving out a single row moves the first anywhere from {loo_range(first)}"
    else:
        interval = figures.span(first.ci_low, first.ci_high, first.se)
        why = f"loosely determined: the first’s interval runs from {interval}"
    return [f"{tie}, so the split of {split} is {why}."]
