"""Do a report's pages, and the email around them, show what its record holds?"""

from email.message import EmailMessage
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from reportgen.archive.result import Verification
from reportgen.archive.stored import StoredReport, pdf_seal, read_email, read_pdf
from reportgen.errors import ReportgenError
from reportgen.phrases import agree, counted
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

if TYPE_CHECKING:
    from pypdf import PageObject, PdfReader

# What was laid over a PDF's pages after they were drawn: annotations, signatures and scripts.
#
# The digest of the pages covers none of these, and each can hide text or add some. Section numbers are those
# of the PDF standard, ISO 32000-1.

_HIDDEN_FLAG = 2  # Neither shown nor printed (12.5.3).
_OVERSHOOT = 6  # In points. A field that is drawn by hand is a little too large, and no text is this near.
# Earlier releases did not record where the sign-off is. Theirs always has these words.
_SIGN_OFF_WORDS = ["Name", "Signature", "Date", "Model owner", "Reviewer"]
# In points, from where the table's words start to just outside its rules.
_SIDE_MARGIN, _TOP_MARGIN, _BOTTOM_MARGIN = 12, 16, 4


class _Box(NamedTuple):
    """A rectangle in points, from the page's lower left corner."""

    left: float
    bottom: float
    right: float
    top: float

    def is_empty(self) -> bool:
        return self.left == self.right or self.bottom == self.top

    def holds(self, other: "_Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.bottom <= other.bottom and other.top <= self.top


class _TextRun(NamedTuple):
    text: str
    left: float
    baseline: float


def check_annotations(reader: "PdfReader", seal: Seal) -> Verification:
    """Every addition is a difference, but for a signature that is invisible or in the sign-off block."""
    differences, signatures = [], 0
    signature_widgets = _signature_widgets(reader)
    for number, page in enumerate(reader.pages, start=1):
        for reference in page.annotations or ():
            annotation = reference.get_object()
            if _entry(annotation, "/Subtype") == "/Link":
                continue  # The digest covers links.
            if not _is_signature(annotation, signature_widgets):
                differences.append(
                    f"Pages: page {number} has an annotation or a form field that was added later."
                )
            elif _covers_nothing(annotation, _sign_off_block(seal, number, page)):
                signatures += 1
            else:
                differences.append(f"Pages: page {number} has a signature field outside the sign-off block.")
    if _has_actions(reader):
        differences.append("Pages: the file has a script or an action, which can change what they show.")
    notes = []
    if signatures:
        notes.append(
            f"The file has {counted(signatures, 'signature field')}, which {agree(signatures, 'was', 'were')}"
            " not validated. Check signatures in a PDF reader."
        )
    return Verification(differences=tuple(dict.fromkeys(differences)), notes=tuple(notes))


def _entry(dictionary: Any, key: str) -> Any:
    """A dictionary's entry with any reference followed. None if either is absent."""
    if isinstance(dictionary, dict) and key in dictionary:
        return dictionary[key]
    return None


def _signature_widgets(reader: "PdfReader") -> list[Any]:
    """The children of the form's signature fields. Not every signer has them point back to their field."""
    widgets = []
    for reference in _entry(_entry(reader.root_object, "/AcroForm"), "/Fields") or ():
        field = reference.get_object()
        if _entry(field, "/FT") == "/Sig":
            widgets += [child.get_object() for child in _entry(field, "/Kids") or ()]
    return widgets


def _is_signature(annotation: Any, signature_widgets: list[Any]) -> bool:
    """A widget shows a field. It is that field itself, or its child (12.7.3.1)."""
    if _entry(annotation, "/Subtype") != "/Widget":
        return False
    field_type = _entry(annotation, "/FT") or _entry(_entry(annotation, "/Parent"), "/FT")
    return field_type == "/Sig" or any(annotation is widget for widget in signature_widgets)


def _covers_nothing(widget: Any, sign_off: _Box | None) -> bool:
    """A widget is drawn only within its rectangle (12.5.5)."""
    try:
        x1, y1, x2, y2 = (float(each.get_object()) for each in _entry(widget, "/Rect"))
        hidden = int(_entry(widget, "/F") or 0) & _HIDDEN_FLAG
    except (TypeError, ValueError):  # There is no telling where a viewer would draw it.
        return False
    box = _Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
    return bool(hidden) or box.is_empty() or (sign_off is not None and sign_off.holds(box))


def _sign_off_block(seal: Seal, number: int, page: "PageObject") -> _Box | None:
    """The sign-off table, if it is on the page with this number."""
    match seal.sign_off:
        case None:
            return _earlier_sign_off_block(page)
        case (on_page, left, bottom, right, top) if on_page == number:
            return _Box(left - _OVERSHOOT, bottom - _OVERSHOOT, right + _OVERSHOOT, top + _OVERSHOOT)
    return None


def _earlier_sign_off_block(page: "PageObject") -> _Box | None:
    runs = _text_runs(page)
    for start in range(len(runs)):
        candidate = runs[start : start + len(_SIGN_OFF_WORDS)]
        if [run.text for run in candidate] == _SIGN_OFF_WORDS:
            heading, _, _, owner, reviewer = candidate
            row_height = owner.baseline - reviewer.baseline
            left = owner.left - _SIDE_MARGIN
            return _Box(
                left=left,
                bottom=reviewer.baseline - row_height / 2 - _BOTTOM_MARGIN,
                right=float(page.mediabox.right) - left,  # The table spans the page between equal margins.
                top=heading.baseline + _TOP_MARGIN,
            )
    return None


def _text_runs(page: "PageObject") -> list[_TextRun]:
    """The page's pieces of text, in the order of drawing."""
    from pypdf import mult

    runs = []

    def collect(text: str, page_matrix: list[float], text_matrix: list[float], *_: object) -> None:
        if text.strip():
            *_scaling, left, baseline = mult(text_matrix, page_matrix)
            runs.append(_TextRun(text.strip(), left, baseline))

    page.extract_text(visitor_text=collect)
    return runs


def _has_actions(reader: "PdfReader") -> bool:
    """Whether the file holds anything that a viewer would run (12.6), other than a link."""
    catalog = reader.root_object
    actions = [
        _entry(_entry(catalog, "/Names"), "/JavaScript"),
        _entry(_entry(catalog, "/AcroForm"), "/XFA"),  # A form that is shown in place of the pages.
        _entry(catalog, "/AA"),
    ]
    on_opening = _entry(catalog, "/OpenAction")
    if _entry(on_opening, "/S") not in (None, "/GoTo"):  # Viewers may save which page to open at.
        actions.append(on_opening)
    for page in reader.pages:
        actions.append(_entry(page, "/AA"))
        for reference in page.annotations or ():
            annotation = reference.get_object()
            actions.append(_entry(annotation, "/AA"))
            if _entry(annotation, "/Subtype") != "/Link":
                actions.append(_entry(annotation, "/A"))
    return any(actions)


# Do a report's pages, and the email around them, show what its record holds?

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
