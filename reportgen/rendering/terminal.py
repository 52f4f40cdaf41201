"""The short summary that the command prints."""

import textwrap
from collections.abc import Iterator, Sequence

from reportgen.record import Record
from reportgen.wording.document import Document
from reportgen.wording.printable import printable
from reportgen.wording.words import sentences

TEXT_COLUMN = 22  # Where the text beside a label starts.

Line = tuple[str, str]  # A label, and the text beside it.


def summary(record: Record, width: int = 100) -> str:
    """Page one, the findings and the notes as plain text, in lines of at most this width."""
    document = Document(printable(record))
    answer, words = document.answer, document.words
    sections: dict[str, Sequence[Line]] = {
        "claims": list(_claims(document)),
        "quotes": [("", each.quote) for each in document.quotes],
        "standings": document.standings,
        "findings": [
            (
                f"{row.finding.id} {row.mark.word}",
                sentences(row.note, row.finding.text, row.finding.action, row.answer),
            )
            for row in document.review.rows
        ],
        "checks": [
            (each.title, each.found) for each in document.checks if each.terms or each.id == "reproduction"
        ],
        "data": [("", each) for each in (*document.appendix.data_notes, *_hints(document))],
    }
    blocks = [
        [_wrapped(answer.headline, width), *(_labelled(each, width) for each in _answer(document))],
        [_wrapped(document.record.model.formula, width), _wrapped(answer.byline, width)],
        *(
            [words.say(f"labels.{key}"), *(_labelled(each, width) for each in lines)]
            for key, lines in sections.items()
            if lines
        ),
    ]
    if document.suggestion:  # The formula is not wrapped, so that it can be pasted.
        blocks.append(
            [
                words.say("labels.suggestion"),
                _wrapped(document.suggestion, width, "  "),
                f"  {document.record.suggested_formula}",
            ]
        )
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _answer(document: Document) -> Iterator[Line]:
    for label, items in document.answer.lines:
        for k, item in enumerate(items, start=1):
            yield label if k == 1 else " ", f"{k}. {item}" if len(items) > 1 else item


def _claims(document: Document) -> Iterator[Line]:
    for ruling in document.rulings:
        yield f"{ruling.result.number} {ruling.result.mark.word}", ruling.claim
        yield " ", ruling.detail


def _hints(document: Document) -> Iterator[str]:
    """The options with which an author can correct what the audit took the rows to be."""
    record, say = document.record, document.words.say
    if set(record.structure.found) & {record.structure.units, *record.structure.other_units}:
        yield say("hints.units")
    if record.data.anonymous:
        yield say("hints.levels")
    if not record.options.time and any(each.cause == "serial_errors" for each in record.claims):
        yield say("hints.time")


def _labelled(line: Line, width: int) -> str:
    """A line with no label is an item of a list."""
    label, text = line
    return _wrapped(text, width, f"  {label} ".ljust(TEXT_COLUMN) if label else "  - ")


def _wrapped(text: str, width: int, margin: str = "") -> str:
    """`margin` starts the first line, and the others are indented as far."""
    return textwrap.fill(
        text, width, initial_indent=margin, subsequent_indent=" " * len(margin), break_on_hyphens=False
    )
