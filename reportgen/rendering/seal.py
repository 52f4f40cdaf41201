"""A digest of a report's pages, kept in the report. It shows an edit, and is not a signature."""

import hashlib
import re
from typing import Any

import msgspec

BLANK = "0" * 64
PDF_KEY = "ReportgenSeal"
RECORD_NAME, DATA_NAME = "audit.json", "data.parquet"
_STORAGE_KEYS = {"/Length", "/Filter", "/DecodeParms", "/ProcSet"}
_HTML_SEAL = re.compile(r'(?<=id="reportgen-seal">)[^<]*')


class Seal(msgspec.Struct, frozen=True):
    pages: str
    carried: str  # Of the record, followed by any embedded data.
    custom_templates: bool
    renderer: str = ""  # Set when the pages depend on nothing but the record and this renderer.

    def text(self) -> str:
        return msgspec.json.encode(self).decode()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def html_digest(page: str) -> str:
    """Of everything but the seal. Line endings, which mail and version control change, are ignored."""
    return digest(_HTML_SEAL.sub("", page).replace("\r", "").strip().encode())


def pdf_digest(reader: Any) -> str:
    """Of how the pages look and read: their text, drawing, fonts and boxes. Saving again keeps it."""
    hashed, seen = hashlib.sha256(), dict[int, bytes]()
    for page in reader.pages:
        contents = page.get_contents()
        hashed.update(hashlib.sha256(contents.get_data() if contents is not None else b"").digest())
        links = [
            each.get_object()
            for each in page.annotations or ()
            if each.get_object().get("/Subtype") == "/Link"
        ]
        appearance = [page.mediabox, page.cropbox, page.rotation, page.user_unit, page.get("/Resources")]
        appearance += [[link.get(key) for key in ("/Rect", "/Border", "/BS", "/AP", "/A")] for link in links]
        hashed.update(_meaning(appearance, seen))
    return hashed.hexdigest()


def _meaning(value: Any, seen: dict[int, bytes]) -> bytes:
    """A digest of a PDF object, whatever its numbering, compression or spelling of numbers."""
    value = value.get_object() if hasattr(value, "get_object") else value
    if isinstance(value, list):
        return hashlib.sha256(b"\0".join(_meaning(each, seen) for each in value)).digest()
    if not isinstance(value, dict):
        return (f"{float(value):.3f}" if isinstance(value, int | float) else str(value)).encode(
            errors="replace"
        )
    if id(value) not in seen:
        seen[id(value)] = b""  # Ends any cycle.
        entries = _meaning([[key, value[key]] for key in sorted(value.keys() - _STORAGE_KEYS)], seen)
        seen[id(value)] = hashlib.sha256(
            entries + (value.get_data() if hasattr(value, "get_data") else b"")
        ).digest()
    return seen[id(value)]
