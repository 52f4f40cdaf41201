"""The short summary that the command prints."""

import textwrap
from collections.abc import Sequence

from reportgen.record import Record
from reportgen.record.base import Status
from reportgen.wording.checks import CheckText
from reportgen.wording.claims import ClaimText
from reportgen.wording.document import Document
from reportgen.wording.printable import printable
from reportgen.wording.provenance import data_decisions

TEXT_COLUMN = 19  # Where the text beside a verdict or a status starts.
_WORST_FIRST = (Status.FAIL, Status.REVIEW, Status.NOT_ASSESSED, Status.PASS)


def summary(record: Record, width: int = 100) -> str:
    """The decision, the checks and the notes as plain text, in lines of at most this width."""
    document = Document(printable(record))
    decision = document.decision
    facts = dict(decision.facts)
    blocks = [
        [_wrapped(decision.formula, width), _wrapped(f"{facts['Fit']}. {facts['Data']}.", width)],
        [_wrapped(decision.conclusion, width)],
    ]
    if decision.can_say:
        blocks.append(["You can say", *_claims(decision.can_say, decision.can_say_more, width)])
    if decision.cannot_say:
        blocks.append(["You cannot say", *_claims(decision.cannot_say, decision.cannot_say_more, width)])
    blocks.append(["Checks", *_checks_by_status(document.checks, width)])
    notes = [*decision.cautions, *data_decisions(document.words)]
    if notes:
        blocks.append(["Notes", *(_wrapped(note, width, margin="  - ") for note in notes)])
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _claims(shown: Sequence[ClaimText], more: int, width: int) -> list[str]:
    lines = []
    for claim in shown:
        lines.append(_labelled(claim.mark.word, claim.statement, width))
        lines.append(_labelled("", f"{claim.figures} {claim.reason}".strip(), width))
    if more:
        lines.append(f"  and {more:,} more")
    return lines


def _checks_by_status(checks: Sequence[CheckText], width: int) -> list[str]:
    lines = []
    for status in _WORST_FIRST:
        with_status = [check for check in checks if check.mark.key == status]
        if with_status:
            titles = ", ".join(check.title.lower() for check in with_status)
            lines.append(_labelled(with_status[0].mark.word, titles, width))
    return lines


def _labelled(label: str, text: str, width: int) -> str:
    return _wrapped(text, width, margin=f"  {label}".ljust(TEXT_COLUMN))


def _wrapped(text: str, width: int, margin: str = "") -> str:
    """`margin` starts the first line, and the others are indented as far."""
    return textwrap.fill(
        text, width, initial_indent=margin, subsequent_indent=" " * len(margin), break_on_hyphens=False
    )
