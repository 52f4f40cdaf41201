"""Findings about groups of inputs that overlap, and about inputs that the controls absorb."""

from collections.abc import Iterator, Sequence

from reportgen.phrases import agree, counted
from reportgen.record.claims import Claim
from reportgen.wording.advice import group_advice
from reportgen.wording.controls import absorbed_and_unclaimed, absorbed_inputs
from reportgen.wording.effect_lines import MOST_NAMED_TOGETHER, set_name
from reportgen.wording.findings.base import HIGH, LOW, MEDIUM, Finding, quote_none
from reportgen.wording.groups import MOST_GROUPS
from reportgen.wording.standing import inputs_of, is_blocked_by_overlap, named, set_claim, set_claims
from reportgen.wording.statements import quotable
from reportgen.wording.suggestion import describe_suggestion
from reportgen.wording.ties import ties
from reportgen.wording.words import Words

MOST_SENTENCES = 2


def overlap(words: Words) -> Iterator[Finding]:
    """One for each group that the report describes, and one for all the rest."""
    record = words.record
    for index, group in enumerate(record.groups[:MOST_GROUPS]):
        tie = f"Some inputs overlap: {ties(words, [index])}."
        if record.fit is None:
            yield Finding(HIGH if group.exact else MEDIUM, tie, group_advice(words, index), group.members)
        elif record.options.purpose == "prediction":
            yield _for_prediction(words, index, tie)
        else:
            yield _for_explanation(words, index, tie)
    more = len(record.groups) - MOST_GROUPS
    if more > 0:
        text = f"There {agree(more, 'is', 'are')} {counted(more, 'more group')}."
        yield Finding(LOW, text, "Treat the groups listed in the appendix in the same way.")


def absorbed(words: Words) -> Iterator[Finding]:
    """Inputs of which the controls leave nothing."""
    if terms := tuple(absorbed_and_unclaimed(words)):
        names = named(map(words.term, terms), "or")
        yield Finding(LOW, absorbed_inputs(words), f"Do not quote any coefficient of {names} alone.", terms)


def _for_prediction(words: Words, index: int, tie: str) -> Finding:
    members = words.record.groups[index].members
    tried_on_new_rows = any(claim.kind == "prediction" for claim in words.record.claims)
    return Finding(
        LOW if tried_on_new_rows else MEDIUM,
        f"{tie} That is harmless to predictions only while it lasts.",
        f"Wherever the model is used, monitor that {named(map(words.term, members))} keep moving together.",
        members,
    )


def _for_explanation(words: Words, index: int, tie: str) -> Finding:
    members = words.record.groups[index].members
    claims = [claim for claim in words.separate if set(claim.about) & set(members)]
    blocked = [claim for claim in claims if is_blocked_by_overlap(words, claim)]
    if not blocked:
        held = "the other is" if len(members) == 2 else "the rest of them are"
        action = f"When quoting one of {named(map(words.term, members))}, say that {held} held fixed."
        return Finding(LOW, f"{tie} That changes no verdict.", action, members)
    is_all = len(blocked) == len(claims) > MOST_NAMED_TOGETHER
    which = "any of them" if is_all else inputs_of(words, blocked, "or")
    text = f"{tie} The fit cannot give a separate effect of {which}."
    if words.stated:  # The findings on the author's own claims carry the weight, and the wording.
        return Finding(LOW, text, _remedy(words, index), members)
    # Where a block has a member that stands, its advice is on what to quote, which the action has said.
    repeats = bool(words.record.groups[index].blocks) and any(claim.verdict.stands for claim in claims)
    follow_up = _suggested_step(words) if repeats else _remedy(words, index)
    if action := _in_their_place(words, blocked):
        return Finding(MEDIUM, text, action, members, follow_up)
    names = tuple(map(words.input_of, blocked))
    return Finding(MEDIUM, text, quote_none(names), members, follow_up, unquotable=names)


def _remedy(words: Words, index: int) -> str:
    return _suggested_step(words) or group_advice(words, index)


def _suggested_step(words: Words) -> str:
    """The suggested formula, if it costs little and is for the only group."""
    suggestion = describe_suggestion(words) if len(words.record.groups) == 1 else None
    return suggestion.step if suggestion else ""


def _in_their_place(words: Words, blocked: Sequence[Claim]) -> str:
    """Each set that has a claim of its own gets that claim's wording."""
    sets = set_claims(words, blocked)
    advice = []
    for combined in list(sets.values())[:MOST_SENTENCES]:
        own = [claim for claim in blocked if set_claim(words, claim) is combined]
        which = f"{inputs_of(words, own, 'or')} alone"
        if len(own) == len(combined.about) > MOST_NAMED_TOGETHER:  # The sentence that follows names them.
            which = f"separate effects of {set_name(words, combined.about)}"
        advice.append(f"Do not quote {which}. Say instead: “{quotable(words, combined)}”")
    return " ".join(advice)
