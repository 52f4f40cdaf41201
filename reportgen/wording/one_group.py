"""The conclusion for the classic case: one group, which supports a statement only as a whole."""

from reportgen.phrases import agree, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.wording import figures
from reportgen.wording.checks.stability import loo_range
from reportgen.wording.claims import broken_by, under
from reportgen.wording.effects import Effect
from reportgen.wording.groups import member_claims, near_copies
from reportgen.wording.statements import rises_together
from reportgen.wording.words import Words


def only_together(words: Words, room: int) -> list[str]:
    """At most `room` sentences, or none if the case is another."""
    groups, together = words.record.groups, words.combined(0, Verdict.SUPPORTED)
    if len(groups) != 1 or member_claims(words, 0)[0] or len(together) != 1:
        return []
    group = groups[0]
    if len(group.members) - len(group.set_aside) > 1:
        return []
    either = "either" if len(group.members) == 2 else "any of them"
    first = (
        f"The fit supports one statement about {words.terms(group.members)} together, and none about {either}"
        " alone."
    )
    others = _other_inputs(words)
    detail = [*_size(words, group, together[0]), *_split(words, group)]
    return [first, *detail[: max(room - 1 - len(others), 0)], *others]


def _other_inputs(words: Words) -> list[str]:
    others = [claim for claim in words.separate if claim.group is None]
    if held := [words.input_of(claim) for claim in others if claim.verdict is Verdict.SUPPORTED]:
        return [
            f"The fit also supports {agree(len(held), 'a statement', 'statements')} about {listed(held, 4)}."
        ]
    return [f"No statement about {listed(map(words.input_of, others), 4, 'or')} is supported."] * bool(others)


def _size(words: Words, group: Group, claim: Claim) -> list[str]:
    effect = Effect(words, claim)
    readable = claim.estimate and (effect.as_ratio or not words.scale)
    if not (readable and len(group.members) == 2 and rises_together(words, claim)):
        return []
    step, (follower,) = effect.step if effect.as_ratio else 1.0, group.set_aside
    follows, rise = figures.plain(step * claim.weights[follower], 3), figures.plain(step)
    when = f"both rise by {rise}"
    if follows != rise:
        when = f"{claim.subject} rises by {rise} and {words.term(follower)} with it by {follows}"
    if effect.as_ratio:
        return [
            f"When {when}, the {words.ratio} for {words.event} is {effect.point()}{effect.with_interval()}."
        ]
    estimate = claim.estimate or 0.0
    low, high = sorted(abs(end or 0.0) for end in (claim.ci_low, claim.ci_high))
    size = f"{figures.measured(abs(estimate), claim.se)} {words.higher(estimate > 0)}"
    return [
        f"When {when}, {words.outcome} is {size} ({words.level} interval"
        f" {figures.span(low, high, claim.se)})."
    ]


def _split(words: Words, group: Group) -> list[str]:
    """Why neither member's own statement stands."""
    if group.exact:
        return [f"{words.exact_ties(group.exact_relations)}, so any split between them fits equally well."]
    for claim in words.separate:
        if claim.group == 0 and claim.verdict is Verdict.FRAGILE and (broken := broken_by(claim)):
            found = under(words, broken, Effect(words, claim))
            return [f"On its own {words.input_of(claim)} looks significant, but {found}."]
    if group.region is None:
        return []
    first, second = (words.record.coefficients[name] for name in group.region.coefficients)
    split = " and ".join(figures.measured(each.estimate, each.se) for each in (first, second))
    tie = "The two are near copies" if near_copies(group) else "The two move together closely"
    if (first.loo_min or 0.0) * (first.loo_max or 0.0) < 0:
        moves = f"leaving out a single row moves the first anywhere from {loo_range(first)}"
        return [f"{tie}, so the split of {split} is arbitrary: {moves}."]
    interval = figures.span(first.ci_low, first.ci_high, first.se)
    return [
        f"{tie}, so the split of {split} is loosely determined: the first’s interval runs from {interval}."
    ]
