"""The report as PDF/A-3a, with one decision page and no character that lacks a glyph."""

from dataclasses import replace
from datetime import datetime

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.printer import PrintJob
from reportgen.rendering.printer_process import print_job
from reportgen.wording.decision import PAGE_LINES
from reportgen.wording.document import Document
from reportgen.wording.printable import describe_characters, printable

SURE_TO_FIT = 0.6 * PAGE_LINES  # A first page of so few lines needs no trial print.
JUST_LESS = 0.1  # In lines. With this much less room, the first page loses its last claim.


def render_pdf(record: Record, templates: Templates, data: bytes | None = None) -> bytes:
    """The PDF file. It carries the record, and `data` if they are given.

    Only printing shows which characters no font has. They are then named by their codes, and the report
    is printed again.
    """
    created = datetime.fromisoformat(record.provenance.created)
    job = PrintJob("", created, record.to_json(), data, templates.custom)
    missing = frozenset[str]()
    while True:
        document = _with_one_decision_page(printable(record, missing), templates, job)
        html = page(
            document, templates, embedded_data=data is not None, unprintable=describe_characters(missing)
        )
        printed = print_job(replace(job, html=html))
        if printed.missing_glyphs <= missing:
            return printed.pdf
        missing |= printed.missing_glyphs


def _with_one_decision_page(record: Record, templates: Templates, job: PrintJob) -> Document:
    """The document with as much on its first page as that page is found to hold."""
    document = Document(record)
    while SURE_TO_FIT < document.decision.lines < document.room:
        html = page(document, templates, embedded_data=job.data is not None, decision_only=True)
        if print_job(replace(job, html=html, only_count_pages=True)).pages == 1:
            break
        document = Document(record, document.decision.lines - JUST_LESS)
    return document
