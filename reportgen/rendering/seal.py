"""A digest of a report's pages, kept in the report. It shows an edit, and is not a signature.

Stored reports hold these digests, so what goes into one can never change.
"""

import hashlib
import re
from typing import TYPE_CHECKING, Any

import msgspec

from reportgen.resources import wording_fingerprint

if TYPE_CHECKING:
    from email.message import EmailMessage

    from pypdf import PdfReader

BLANK = "0" * 64  # Keeps the place of the pages' digest until the pages exist.
PDF_KEY = "ReportgenSeal"
EMAIL_HEADER = "X-Reportgen-Seal"
RECORD_NAME, DATA_NAME = "audit.json", "data.parquet"
_STORAGE_KEYS = {"/Length", "/Filter", "/DecodeParms", "/ProcSet"}  # Saving a PDF again may change them.
_LINK_KEYS = ("/Rect", "/Border", "/BS", "/AP", "/A")
_HTML_SEAL = re.compile(r'(?<=id="reportgen-seal">)[^<]*')
_EMAIL_DIGEST_LENGTH = 48  # With the header's name it fits one line, so it is never folded or encoded.


class Seal(msgspec.Struct, frozen=True):
    """The digests of a PDF or HTML report, and what drew its pages."""

    pages: str
    carried: str  # Of the record, followed by any embedded data.
    custom_templates: bool
    renderer: str = ""  # Set when the pages depend on nothing but the record and this renderer.
    # It differs from the record's when a later release has loaded the report and saved it again.
    wording: str = msgspec.field(default_factory=wording_fingerprint)
    # Where a PDF may be signed: the page, and the left, bottom, right and top in points. It is empty if there
    # is no such place, and None if the release that made the seal did not record it.
    sign_off: tuple[int, ...] | None = None

    def text(self) -> str:
        """The seal as a report stores it."""
        return msgspec.json.encode(self).decode()

    @staticmethod
    def parse(text: bytes | str) -> "Seal | None":
        """The seal that a report stored, or None if the text is not one. It may name no wording."""
        try:
            return msgspec.convert({"wording": ""} | msgspec.json.decode(text, type=dict), Seal)
        except msgspec.DecodeError:
            return None


def chart_renderer_name() -> str:
    """The version of the library that draws the charts."""
    from importlib.metadata import version

    return f"matplotlib {version('matplotlib')}"


def digest(content: bytes) -> str:
    """SHA-256, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def html_digest(page: str) -> str:
    """The digest of everything but the seal, and the line endings that mail and version control change."""
    return digest(_HTML_SEAL.sub("", page).replace("\r", "").strip().encode())


def email_digest(message: "EmailMessage") -> str:
    """The digest of an email's subject and plain text, however its lines are wrapped."""
    body = message.get_body(preferencelist=("plain",))
    text = f"{message['Subject']} {'' if body is None else body.get_content()}"
    return digest(" ".join(text.split()).encode(errors="replace"))[:_EMAIL_DIGEST_LENGTH]


def seal_email(message: "EmailMessage") -> None:
    """Add the digest of a finished email as a header."""
    message[EMAIL_HEADER] = email_digest(message)


def pdf_digest(reader: "PdfReader") -> str:
    """The digest of how the pages look and read: text, drawing, fonts and boxes. Saving again keeps it."""
    hashed = hashlib.sha256()
    seen: dict[int, bytes] = {}
    for page in reader.pages:
        contents = page.get_contents()
        hashed.update(hashlib.sha256(b"" if contents is None else contents.get_data()).digest())
        appearance = [page.mediabox, page.cropbox, page.rotation, page.user_unit, page.get("/Resources")]
        for reference in page.annotations or ():
            annotation = reference.get_object()
            if annotation.get("/Subtype") == "/Link":
                appearance.append([annotation.get(key) for key in _LINK_KEYS])
        hashed.update(_object_digest(appearance, seen))
    return hashed.hexdigest()


def _object_digest(value: Any, seen: dict[int, bytes]) -> bytes:
    """A digest of a PDF object, whatever its numbering, compression or spelling of numbers.

    `seen` holds the digests of dictionaries by their identity, since pages share their fonts.
    """
    if hasattr(value, "get_object"):
        value = value.get_object()
    if isinstance(value, list):
        return hashlib.sha256(b"\0".join(_object_digest(each, seen) for each in value)).digest()
    if isinstance(value, int | float):
        return f"{float(value):.3f}".encode()
    if not isinstance(value, dict):
        return str(value).encode(errors="replace")
    if id(value) not in seen:
        seen[id(value)] = b""  # Ends any cycle.
        entries = [[key, value[key]] for key in sorted(value.keys() - _STORAGE_KEYS)]
        stream = value.get_data() if hasattr(value, "get_data") else b""
        seen[id(value)] = hashlib.sha256(_object_digest(entries, seen) + stream).digest()
    return seen[id(value)]
