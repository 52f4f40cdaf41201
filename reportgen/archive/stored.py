"""Opens a PDF, HTML or JSON report. It is untrusted input: nothing in it is run or fetched."""

import base64
import io
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from reportgen.errors import ReportgenError
from reportgen.inputs.settings import file_contents
from reportgen.record import FORMAT_VERSION, METHOD_VERSION, Record
from reportgen.record.migration import from_format_1
from reportgen.rendering.seal import DATA_NAME, PDF_KEY, RECORD_NAME, Seal, html_digest, pdf_digest
from reportgen.wording.document import Document
from reportgen.wording.printable import printable

MAX_BYTES = 200_000_000


class _Versions(msgspec.Struct):
    """All that can be read of a record before its format is known."""

    format_version: int | None = None
    method_version: int = 1


@dataclass(frozen=True)
class StoredReport:
    kind: Literal["pdf", "html", "json"]
    record: Record
    carried: bytes = b""  # The record's bytes, followed by any embedded data's.
    data: bytes | None = None
    seal: Seal | None = None
    pages_digest: str = ""
    content: bytes = b""
    marked_pages: tuple[int, ...] = ()  # Pages with an annotation, which could hide or add text.

    def check_consistent(self) -> None:
        """A record can match the schema and still name a term or a group that it does not have."""
        try:
            document = Document(printable(self.record))
            _ = (
                document.decision,
                document.claims,
                document.groups,
                document.checks,
                document.remedies,
                document.appendix,
            )
        except (LookupError, ValueError, TypeError, ArithmeticError) as error:
            raise ReportgenError(
                "The report's record contradicts itself, so it has been edited or damaged. Make it again."
            ) from error


def open_report(given: str | os.PathLike[str]) -> StoredReport:
    if not isinstance(given, str | os.PathLike):
        raise ReportgenError(f"A report is given by its path, and not as a {type(given).__name__}.")
    path = Path(given)
    content = file_contents(path, MAX_BYTES)
    try:
        if content.startswith(b"%PDF-"):
            return _open_pdf(content, path)
        text = content.decode("utf-8-sig")
        if text.lstrip().startswith("{"):
            return StoredReport("json", _decode(text.encode(), path))
        return _open_html(text, path)
    except ReportgenError:
        raise
    except Exception as error:  # pypdf raises errors of many kinds on a damaged file.
        raise ReportgenError(
            f"{path} cannot be read as a report: it is damaged, or of another kind. Give a PDF, HTML or JSON"
            " report."
        ) from error


def _decode(stored: bytes, path: Path) -> Record:
    """The record in today's format."""
    versions = msgspec.json.decode(stored, type=_Versions)
    if versions.format_version is None:
        raise _no_record(path)
    if versions.format_version > FORMAT_VERSION or versions.method_version > METHOD_VERSION:
        raise ReportgenError(
            f"{path} was made by a later release. This one reads up to format version {FORMAT_VERSION} and"
            f" method version {METHOD_VERSION}. Upgrade reportgen."
        )
    fields = msgspec.json.decode(stored)
    try:
        if versions.format_version == 1:
            from_format_1(fields)
        return msgspec.convert(fields, Record)
    except (msgspec.ValidationError, LookupError, TypeError, AttributeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ReportgenError(
            f"The record in {path} is not valid: {problem}. It has been edited or damaged."
        ) from error


def _no_record(path: Path) -> ReportgenError:
    return ReportgenError(
        f"{path} carries no record of an audit. Give the PDF, HTML or JSON file as reportgen wrote it."
    )


def _seal(stored: bytes | str | None) -> Seal | None:
    try:
        return msgspec.json.decode(stored or "", type=Seal)
    except msgspec.DecodeError:
        return None


def _open_html(text: str, path: Path) -> StoredReport:
    scripts = dict(
        re.findall(r'<script type="[\w/.]{1,40}" id="reportgen-(\w{1,10})">([^<]*)</script>', text)
    )
    if "record" not in scripts:
        raise _no_record(path)
    data = base64.b64decode(scripts["data"]) if "data" in scripts else None
    stored = scripts["record"].replace("\r", "").encode()
    record, seal = _decode(stored, path), _seal(scripts.get("seal"))
    return StoredReport("html", record, stored + (data or b""), data, seal, html_digest(text), text.encode())


def read_pdf(content: bytes) -> Any:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Its warnings would precede our one message.
    return pypdf.PdfReader(io.BytesIO(content))


def _open_pdf(content: bytes, path: Path) -> StoredReport:
    reader = read_pdf(content)
    if RECORD_NAME not in reader.attachments:
        raise _no_record(path)
    stored = b"".join(reader.attachments[RECORD_NAME])
    data = b"".join(reader.attachments[DATA_NAME]) if DATA_NAME in reader.attachments else None
    key, catalog = f"/{PDF_KEY}", reader.root_object
    seal = _seal(catalog[key].get_data() if key in catalog else None)
    marked = tuple(
        number
        for number, page in enumerate(reader.pages, start=1)
        if any(
            each.get_object().get("/Subtype") != "/Link" and each.get_object().get("/FT") != "/Sig"
            for each in page.annotations or ()
        )
    )
    return StoredReport(
        "pdf", _decode(stored, path), stored + (data or b""), data, seal, pdf_digest(reader), content, marked
    )
