"""A digest of a report's pages, kept in the report. It shows an edit, and is not a signature."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import msgspec

BLANK = "0" * 64
PDF_KEY = "ReportgenSeal"
RECORD_NAME, DATA_NAME = "audit.json", "data.parquet"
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
    """Of what each page draws, and of the fonts' maps from glyphs to text. Saving again keeps it."""
    hashed = hashlib.sha256()
    for page in reader.pages:
        contents = page.get_contents()
        hashed.update(hashlib.sha256(contents.get_data() if contents is not None else b"").digest())
    seen: set[int] = set()
    for page in reader.pages:
        for stream in _resource_streams(page, seen):
            hashed.update(hashlib.sha256(stream.get_data()).digest())
    return hashed.hexdigest()


def _resource_streams(owner: Any, seen: set[int]) -> Iterator[Any]:
    resources = owner["/Resources"] if "/Resources" in owner else {}  # noqa: SIM401 (get() leaves references unresolved)
    for kind in ("/Font", "/XObject"):
        for name in sorted(resources[kind]) if kind in resources else ():
            resource = resources[kind][name]
            if id(resource) in seen:
                continue
            seen.add(id(resource))
            if kind == "/XObject":
                yield resource
                yield from _resource_streams(resource, seen)
            elif "/ToUnicode" in resource:
                yield resource["/ToUnicode"]
