"""The report as PDF/A-3a, with one decision page and no character that lacks a glyph."""

from datetime import datetime

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.printer import PrintJob
from reportgen.rendering.printer_process import print_job
from reportgen.wording.document import Document
from reportgen.wording.printable import describe_characters, printable

SQUEEZE, MOST_SQUEEZE = 50.0, 150.0  # In points.


def render_pdf(record: Record, templates: Templates, data: bytes | None = None) -> bytes:
    """The PDF file. It carries the record, and `data` if they are given.

    One print is usually enough. But only printing shows which characters no font has, and they are then
    named by their codes. Page one is measured in the shipped font, so it can run over in another script
    or under a custom style sheet, and it is then given less room.
    """
    created = datetime.fromisoformat(record.provenance.created)
    missing, squeeze = frozenset[str](), 0.0
    while True:
        document = Document(
            printable(record, missing), data is not None, describe_characters(missing), squeeze
        )
        printed = print_job(
            PrintJob(page(document, templates), created, record.to_json(), data, templates.custom)
        )
        if not printed.missing_glyphs <= missing:
            missing |= printed.missing_glyphs
        elif printed.decision_runs_over and squeeze < MOST_SQUEEZE:
            squeeze += SQUEEZE
        else:
            return printed.pdf
