"""The report as PDF/A-3a, with one decision page and no character that lacks a glyph."""

from datetime import datetime

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.printer import Printer, PrintJob, print_here
from reportgen.wording.decision import PAGE_LINES
from reportgen.wording.document import Document
from reportgen.wording.printable import describe_characters, printable

SHRINK_BY = (4, 6, 10, 20)  # Lines taken from page one each time that it still runs over.


def render_pdf(
    record: Record, templates: Templates, data: bytes | None = None, printer: Printer = print_here
) -> bytes:
    created, stored = datetime.fromisoformat(record.provenance.created), record.to_json()
    lines, shrinks, missing = PAGE_LINES, iter(() if templates.custom else SHRINK_BY), frozenset[str]()
    while True:
        document = Document(printable(record, missing), lines)
        html = page(
            document, templates, unprintable=describe_characters(missing), embedded_data=data is not None
        )
        printed = printer(PrintJob(html, created, stored, data, templates.custom))
        if not printed.missing_glyphs <= missing:
            missing |= printed.missing_glyphs
        elif printed.decision_pages > 1 and (shrink := next(shrinks, 0)):
            lines -= shrink
        else:
            return printed.pdf
