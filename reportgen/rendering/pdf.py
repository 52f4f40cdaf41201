"""The report as PDF/A-3a, with one decision page and no character that lacks a glyph."""

from dataclasses import replace
from datetime import datetime

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.printer import Printer, PrintJob, print_here
from reportgen.wording.decision import PAGE_LINES
from reportgen.wording.document import Document
from reportgen.wording.printable import describe_characters, printable

SURE_TO_FIT = 0.6 * PAGE_LINES


def render_pdf(
    record: Record, templates: Templates, data: bytes | None = None, printer: Printer = print_here
) -> bytes:
    job = PrintJob(
        "", datetime.fromisoformat(record.provenance.created), record.to_json(), data, templates.custom
    )
    missing = frozenset[str]()
    while True:
        document = _fitted(printable(record, missing), templates, job, printer)
        html = page(
            document, templates, unprintable=describe_characters(missing), embedded_data=data is not None
        )
        printed = printer(replace(job, html=html))
        if printed.missing_glyphs <= missing:
            return printed.pdf
        missing |= printed.missing_glyphs


def _fitted(record: Record, templates: Templates, job: PrintJob, printer: Printer) -> Document:
    """The document with as much on its first page as that page is found to hold."""
    document = Document(record)
    while SURE_TO_FIT < document.decision.lines < document.room:
        trial = replace(job, html=page(document, templates, decision_only=True), only_count_pages=True)
        if printer(trial).pages == 1:
            break
        document = Document(record, document.decision.lines - 0.1)
    return document
