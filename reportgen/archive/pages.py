"""Do a report's pages, and the email around them, show what its record holds?"""

from email.message import EmailMessage
from itertools import zip_longest

from reportgen.archive.annotations import check_annotations
from reportgen.archive.result import Verification
from reportgen.archive.stored import StoredReport, pdf_seal, read_email, read_pdf
from reportgen.errors import ReportgenError
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import render_html
from reportgen.rendering.messages import render_email
from reportgen.rendering.pdf import render_pdf
from reportgen.rendering.printer import renderer_name
from reportgen.rendering.seal import (
    EMAIL_HEADER,
    Seal,
    chart_renderer_name,
    digest,
    email_digest,
    html_digest,
)
from reportgen.resources import wording_fingerprint

_EMAIL_PARTS = 2  # Its text and the PDF.


def check_pages(stored: StoredReport, redraw: bool) -> Verification:
    """Compare the pages with their digest and, if `redraw` allows, with pages drawn from the record."""
    seal = stored.seal
    if seal is None:
        missing = "Pages: the digest that every report carries is missing, so the file has been rewritten."
        return Verification(differences=(missing,))
    result = _against_digests(stored, seal)
    if stored.kind == "pdf":
        result += check_annotations(read_pdf(stored.pdf), seal)
    if stored.message is not None:
        result += _email_against_digest(stored.message)
    if result.differences or not redraw:
        return result
    stored.check_consistent()
    result += _against_record(stored, seal)
    if stored.message is not None:
        result += _email_against_record(stored, stored.message, seal)
    return result


def _against_digests(stored: StoredReport, seal: Seal) -> Verification:
    differences = []
    if seal.pages != stored.pages_digest:
        differences.append("Pages: they have changed since the report was made.")
    if seal.carried != digest(stored.carried):
        differences.append(
            "Pages: the record or the data that they carry has changed since the report was made."
        )
    return Verification(tuple(differences), compared=("the pages with their digest",))


def _against_record(stored: StoredReport, seal: Seal) -> Verification:
    if origin := _other_words(stored, seal) or _other_renderer(stored, seal):
        return Verification(notes=(f"The pages were not compared with the record: they come from {origin}.",))
    differences = _redrawn_html(stored) if stored.kind == "html" else _redrawn_pdf(stored)
    return Verification(tuple(differences), compared=("the pages with the record",))


def _other_words(stored: StoredReport, seal: Seal) -> str | None:
    """What worded the pages, unless it is what this release ships."""
    if seal.custom_templates:
        return "other templates, which can show anything"
    if (seal.wording or stored.record.provenance.versions.get("wording")) != wording_fingerprint():
        return "the wording and templates of another release"
    return None


def _other_renderer(stored: StoredReport, seal: Seal) -> str | None:
    """What drew the pages, unless it is what would draw them here."""
    try:
        ours = chart_renderer_name() if stored.kind == "html" else renderer_name()
    except ReportgenError:
        return "the Pango library, which is not installed here"
    return None if seal.renderer == ours else "other libraries or fonts than those installed here"


def _redrawn_html(stored: StoredReport) -> list[str]:
    redrawn = render_html(stored.record, Templates(), stored.data)
    if html_digest(redrawn.decode()) == stored.pages_digest:
        return []
    return ["Pages: they do not show what the record holds."]


def _redrawn_pdf(stored: StoredReport) -> list[str]:
    redrawn = render_pdf(stored.record, Templates(), stored.data)
    if redrawn == stored.pdf:
        return []
    pages = zip_longest(_page_texts(stored.pdf), _page_texts(redrawn))
    differences = [
        f"Pages: page {number} does not show what the record holds."
        for number, (shown, expected) in enumerate(pages, start=1)
        if shown != expected
    ]
    if (
        not differences
        and stored.seal
        and (ours := pdf_seal(read_pdf(redrawn)))
        and ours.sign_off != stored.seal.sign_off
    ):
        return ["Pages: the place for signatures has been moved."]
    return differences


def _page_texts(pdf: bytes) -> list[str]:
    return ["".join(page.extract_text().split()) for page in read_pdf(pdf).pages]


def _email_against_digest(message: EmailMessage) -> Verification:
    """A mail program may drop the header that holds the digest, so its absence is no difference."""
    parts = [part for part in message.walk() if not part.is_multipart()]
    if len(parts) != _EMAIL_PARTS or message.get_body(preferencelist=("plain",)) is None:
        other_parts = (
            "Email: it no longer holds just its plain text and the report. To verify the report alone, save"
            " the attached PDF."
        )
        return Verification(differences=(other_parts,))
    if EMAIL_HEADER not in message:
        return Verification()
    if message[EMAIL_HEADER].strip() != email_digest(message):
        return Verification(differences=("Email: its subject or text has changed since it was made.",))
    return Verification(compared=("the email's text with its digest",))


def _email_against_record(stored: StoredReport, message: EmailMessage, seal: Seal) -> Verification:
    draft = render_email(stored.record, Templates(), b"", "report.pdf", embedded_data=stored.data is not None)
    expected = read_email(draft)
    if email_digest(message) == email_digest(expected):
        return Verification(compared=("the email's text with the record",))
    if origin := _other_words(stored, seal):
        note = f"The email's subject and text were not compared with the record: they come from {origin}."
        return Verification(notes=(note,))
    return Verification(differences=("Email: its subject or text is not what the record gives.",))
