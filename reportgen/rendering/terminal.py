"""The short summary that the command prints."""

import textwrap
from collections.abc import Sequence

from reportgen.record import Record
from reportgen.record.base import Status
from reportgen.wording.checks import CheckText
from reportgen.wording.decision import Decision
from reportgen.wording.document import Document
from reportgen.wording.printable import printable
from reportgen.wording.provenance import data_decisions

TEXT_COLUMN = 19  # Where the text beside a verdict or a status starts.
_WORST_FIRST = (Status.FAIL, Status.REVIEW, Status.NOT_ASSESSED, Status.PASS)


def summary(record: Record, width: int = 100) -> str:
    """Page one, the checks and the notes as plain text, in lines of at most this width."""
    document = Document(printable(record))
    decision, labels = document.decision, document.labels
    steps = [_wrapped(step, width, margin=f"  {k}. ") for k, step in enumerate(decision.steps, start=1)]
    formula = document.record.suggested_formula  # It is not wrapped, so that it can be pasted.
    sections = {
        decision.claims_heading: _claims(decision, width),
        decision.quotes_heading: _bullets([quote.claim for quote in decision.quotes], width),
        labels["inputs"]: [_labelled(verdict, names, width) for verdict, names in document.inputs_by_verdict],
        decision.steps_heading: steps,
        labels["suggestion"]: [f"  {formula}"] if formula else [],
        labels["checks"]: _checks_by_status(document.checks, width),
        labels["notes"]: _bullets([*decision.cautions, *data_decisions(document.words)], width),
    }
    blocks = [
        [decision.mark.word, _wrapped(decision.conclusion, width)],
        [_wrapped(decision.formula, width), _wrapped(", ".join(value for _, value in decision.facts), width)],
        *([heading, *lines] for heading, lines in sections.items() if lines),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _claims(decision: Decision, width: int) -> list[str]:
    lines = []
    for ruling in decision.claims:
        lines.append(_labelled(ruling.mark.word, f"{ruling.number} {ruling.claim}", width))
        lines.append(_labelled("", ruling.detail, width))
    if decision.claims_note:
        lines.append(_wrapped(decision.claims_note, width, margin="  "))
    return lines


def _checks_by_status(checks: Sequence[CheckText], width: int) -> list[str]:
    lines = []
    for status in _WORST_FIRST:
        with_status = [check for check in checks if check.mark.key == status]
        if with_status:
            titles = ", ".join(check.title.lower() for check in with_status)
            lines.append(_labelled(with_status[0].mark.word, titles, width))
    return lines


def _bullets(texts: Sequence[str], width: int) -> list[str]:
    return [_wrapped(text, width, margin="  - ") for text in texts]


def _labelled(label: str, text: str, width: int) -> str:
    return _wrapped(text, width, margin=f"  {label}".ljust(TEXT_COLUMN))


def _wrapped(text: str, width: int, margin: str = "") -> str:
    """`margin` starts the first line, and the others are indented as far."""
    return textwrap.fill(
        text, width, initial_indent=margin, subsequent_indent=" " * len(margin), break_on_hyphens=False
    )
