"""The short summary that the command prints."""

import textwrap
from collections.abc import Sequence

from reportgen.record import Record
from reportgen.record.base import Status
from reportgen.wording.appendix import data_decisions
from reportgen.wording.claims import ClaimText
from reportgen.wording.document import Document
from reportgen.wording.printable import printable

INDENT = 19


def summary(record: Record, width: int = 100) -> str:
    document = Document(printable(record))
    decision = document.decision

    def wrapped(text: str, lead: str = "", indent: int = 0) -> str:
        return textwrap.fill(
            text,
            width,
            initial_indent=lead.ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )

    def claims(heading: str, shown: Sequence[ClaimText], more: int) -> str:
        lines = [
            wrapped(text, lead, INDENT)
            for claim in shown
            for lead, text in (
                (f"  {claim.mark.word}", claim.statement),
                ("", f"{claim.figures} {claim.reason}".strip()),
            )
        ]
        return "\n".join([heading, *lines, *[f"  and {more:,} more"] * bool(more)]) if lines else ""

    facts = dict(decision.facts)
    tally = [
        wrapped(", ".join(titles), f"  {word}", INDENT)
        for status in (Status.FAIL, Status.REVIEW, Status.NOT_ASSESSED, Status.PASS)
        for word in {check.mark.word for check in document.checks if check.mark.key == status}
        if (titles := [check.title.lower() for check in document.checks if check.mark.key == status])
    ]
    notes = [wrapped(note, "  -", 4) for note in (*decision.cautions, *data_decisions(document.words))]
    blocks = [
        f"{wrapped(decision.formula)}\n{wrapped(facts['Fit'] + '. ' + facts['Data'] + '.')}",
        wrapped(decision.conclusion),
        claims("You can say", decision.can_say, decision.can_say_more),
        claims("You cannot say", decision.cannot_say, decision.cannot_say_more),
        "\n".join(["Checks", *tally]),
        "\n".join(["Notes", *notes]) if notes else "",
    ]
    return "\n\n".join(filter(None, blocks))
