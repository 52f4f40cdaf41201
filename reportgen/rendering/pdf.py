"""The report as PDF/A-3a, with one decision page and no character that lacks a glyph."""

from datetime import datetime

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.printer import PrintJob, print_job
from reportgen.wording.document import PAGE_ONE, Document
from reportgen.wording.printable import describe_characters, printable


def render_pdf(record: Record, templates: Templates, data: bytes | None = None) -> bytes:
    """The PDF file. It carries the record, and `data` if they are given.

    One print is usually enough. But only printing shows which characters no font has, which are then named
    by their codes, and whether the answer runs over page one, which is then given less to say.
    """
    created = datetime.fromisoformat(record.provenance.created)
    tightest = len(PAGE_ONE) - 1 if record.presentation.detail == "summary" else 1
    missing, squeeze = frozenset[str](), 0
    while True:
        document = Document(
            printable(record, missing),
            templates.catalogue,
            data is not None,
            describe_characters(missing),
            squeeze,
        )
        printed = print_job(
            PrintJob(page(document, templates, "pdf"), created, record.to_json(), data, templates.custom)
        )
        if not printed.missing_glyphs <= missing:
            missing |= printed.missing_glyphs
        elif printed.decision_runs_over and squeeze < tightest:
            squeeze += 1
        else:
            return printed.pdf
