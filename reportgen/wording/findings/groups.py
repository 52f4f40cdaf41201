"""Findings about groups of inputs that overlap."""

from collections.abc import Iterator, Sequence

from reportgen.phrases import agree, counted
from reportgen.record.claims import Claim
from reportgen.wording.findings.base import HIGH, LOW, MEDIUM, Finding
from reportgen.wording.groups import MOST_GROUPS
from reportgen.wording.standing import (
    inputs_of,
    is_blocked_by_overlap,
    named,
    quotable,
    replacement,
    set_claim,
)
from reportgen.wording.ties import ties_in_group
from reportgen.wording.words import Words

MOST_SENTENCES = 2


def overlap(words: Words) -> Iterator[Finding]:
    """Those of each group that the report describes, and one for all the rest."""
    record = words.record
    for index, group in enumerate(record.groups[:MOST_GROUPS]):
        members = named(map(words.term, group.members))
        tie = f"The inputs {'; '.join(ties_in_group(words, index))}."
        if record.fit is None:
            action = (
                f"Before fitting, decide whether to keep one of {members}, combine them, "
                "or report them as a group."
            )
            yield Finding(HIGH if group.exact else MEDIUM, tie, action, group.members)
        elif record.options.purpose == "prediction":
            text = f"{tie} That is harmless to predictions only while it lasts."
            action = f"Wherever the model is used, monitor that {members} keep moving together."
            yield Finding(MEDIUM, text, action, group.members)
        else:
            yield from _what_to_quote(words, index, tie)
    more = len(record.groups) - MOST_GROUPS
    if more > 0:
        text = f"There {agree(more, 'is', 'are')} {counted(more, 'more group')}."
        yield Finding(MEDIUM, text, "Treat the groups listed in the appendix in the same way.")


def _what_to_quote(words: Words, index: int, tie: str) -> Iterator[Finding]:
    members = words.record.groups[index].members
    claims = [claim for claim in words.separate if set(claim.about) & set(members)]
    blocked = [claim for claim in claims if is_blocked_by_overlap(words, claim)]
    if blocked:
        text = f"{tie} The fit cannot give a separate effect of {inputs_of(words, blocked, 'or')}."
        # Where the author has said what matters, the findings on those claims carry the weight.
        yield Finding(LOW if words.stated else MEDIUM, text, _in_their_place(words, blocked), members)
    elif good := [claim for claim in claims if claim.verdict.stands]:
        text = f"{tie} Even so, the rows are enough to tell {inputs_of(words, good)} from the rest."
        held = "the other is" if len(members) == 2 else "the rest of them are"
        action = f"When quoting one of {named(map(words.term, members))}, say that {held} held fixed."
        yield Finding(LOW, text, action, members)


def _in_their_place(words: Words, blocked: Sequence[Claim]) -> str:
    """Each set that has a claim of its own gets that claim's wording."""
    sets = {words.number(each): each for claim in blocked if (each := set_claim(words, claim))}
    # A finding on one of the author's claims may already give the wording.
    given = [replacement(words, claim) for claim in words.stated if not claim.verdict.stands]
    advice = []
    for combined in list(sets.values())[:MOST_SENTENCES]:
        members = [claim for claim in blocked if set_claim(words, claim) is combined]
        advice.append(f"Do not quote {inputs_of(words, members, 'or')} alone.")
        if combined not in given:
            advice.append(f"Say instead: “{quotable(words, combined)}”")
    return " ".join(advice) or f"Do not quote a separate effect of {inputs_of(words, blocked, 'or')}."
