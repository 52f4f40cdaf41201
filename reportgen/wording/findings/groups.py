"""Findings about groups of inputs that overlap."""

from collections.abc import Iterator

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Verdict
from reportgen.wording.findings.base import FAIL, REVIEW, Finding
from reportgen.wording.groups import MOST_GROUPS, MemberSupport, how_tied, member_support
from reportgen.wording.words import Words, either_or_any


def overlap(words: Words) -> Iterator[Finding]:
    """One for each group that the report describes, and one for all the rest."""
    record = words.record
    for index, group in enumerate(record.groups[:MOST_GROUPS]):
        members, tie = words.terms(group.members), how_tied(words, group)
        support = member_support(words, index)
        if record.fit is None:
            action = (
                f"Before fitting, decide whether to keep one of {members}, combine them, "
                "or report them as a group."
            )
            yield Finding(FAIL if group.exact else REVIEW, f"{tie}.", action)
        elif record.options.purpose == "prediction":
            text = f"{tie}, which is harmless to predictions only while that lasts."
            yield Finding(REVIEW, text, f"Monitor that {members} keep moving together.")
        elif support.unsupported:
            text = f"{tie}, and no separate statement about {_unsupported(support)} is supported."
            yield Finding(FAIL, text, _what_to_quote(words, index, support))
        elif support.supported:
            names = listed(support.supported, word="or")
            action = f"When quoting {names}, say that the rest of the group is held fixed."
            yield Finding(REVIEW, f"{tie}, though each separate statement is supported.", action)
    more = len(record.groups) - MOST_GROUPS
    if more > 0:
        text = f"There {agree(more, 'is', 'are')} {counted(more, 'more group')}."
        yield Finding(REVIEW, text, "Treat the groups listed in the appendix in the same way.")


def _unsupported(support: MemberSupport) -> str:
    if support.supported:
        return listed(support.unsupported, word="or")
    return either_or_any(len(support.unsupported))


def _what_to_quote(words: Words, index: int, support: MemberSupport) -> str:
    advice = f"Do not quote a separate effect of {listed(support.unsupported, most=4, word='or')}"
    if support.supported:
        advice += f"; {listed(support.supported, most=3)} can be quoted alone"
    elif together := words.combined(index, Verdict.SUPPORTED):
        advice += f"; report the group ({listed(map(words.number, together), most=4)})"
    return f"{advice}. Ask the data’s owner whether a rule ties the group together."
