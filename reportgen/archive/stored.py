"""Opens a PDF, HTML, JSON or email report. It is untrusted input: nothing in it is run or fetched."""

import base64
import email.policy
import io
import logging
import os
import re
from dataclasses import dataclass, replace
from email.message import EmailMessage
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from reportgen.errors import ReportgenError
from reportgen.paths import expand_home, file_contents
from reportgen.record import FORMAT_VERSION, METHOD_VERSION, Record
from reportgen.record.migration import NOT_A_RECORD, as_record
from reportgen.rendering.seal import DATA_NAME, PDF_KEY, RECORD_NAME, Seal, html_digest, pdf_digest
from reportgen.wording.document import Document
from reportgen.wording.findings import with_decision
from reportgen.wording.printable import printable

if TYPE_CHECKING:
    from pypdf import PdfReader

MAX_BYTES = 200_000_000
_PDF_START = b"%PDF-"
_EMAIL_START = re.compile(rb"(\xef\xbb\xbf)?(From |[A-Za-z][\w-]*:)")  # A mailbox's separator, or a header.
_CARRIED_SCRIPT = re.compile(r'<script type="[\w/.]{1,40}" id="reportgen-(\w{1,10})">([^<]*)</script>')


@dataclass(frozen=True)
class StoredReport:
    """A report as it was found. An email is its attached PDF, with the `message` around it."""

    kind: Literal["pdf", "html", "json"]
    record: Record
    carried: bytes = b""  # The record's bytes, followed by any embedded data's.
    data: bytes | None = None
    seal: Seal | None = None
    pages_digest: str = ""  # Of the pages as they are now.
    pdf: bytes = b""
    message: EmailMessage | None = None

    def check_consistent(self) -> None:
        """Refuse a record that matches the schema, and still names a term or a group that it lacks."""
        try:
            Document(printable(self.record)).compose()
        except (AssertionError, LookupError, ValueError, TypeError, ArithmeticError) as error:
            raise ReportgenError(
                "The report's record contradicts itself, so it has been edited or damaged. Make it again."
            ) from error


class _Versions(msgspec.Struct):
    """All that can be read of a record before its format is known."""

    format_version: int | None = None
    method_version: int = 1


def open_report(given: str | os.PathLike[str]) -> StoredReport:
    """The report at this path, known by its content. Any other file raises ReportgenError."""
    if not isinstance(given, str | os.PathLike):
        raise ReportgenError(f"A report is given by its path, and not as a {type(given).__name__}.")
    path = expand_home(given)
    content = file_contents(path, MAX_BYTES)
    try:
        if content.startswith(_PDF_START):
            return _open_pdf(content, path)
        if _EMAIL_START.match(content):
            return _open_email(content, path)
        text = content.decode("utf-8-sig")
        if text.lstrip().startswith("{"):
            return StoredReport("json", _decode(text.encode(), path))
        return _open_html(text, path)
    except ReportgenError:
        raise
    except Exception as error:  # pypdf raises errors of many kinds on a damaged file.
        raise ReportgenError(
            f"{path} cannot be read as a report: it is damaged, or of another kind. Give a PDF, HTML, JSON"
            " or EML report."
        ) from error


def read_pdf(content: bytes) -> "PdfReader":
    """A reader of these bytes that logs no warnings, which would precede our one message."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    return pypdf.PdfReader(io.BytesIO(content))


def pdf_seal(reader: "PdfReader") -> Seal | None:
    """The seal that a PDF holds, if it holds one."""
    stream: Any = reader.root_object.get(f"/{PDF_KEY}")
    return None if stream is None else Seal.parse(stream.get_object().get_data())


def read_email(content: bytes) -> EmailMessage:
    """The message that these bytes hold."""
    return email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)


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
    try:
        record = as_record(msgspec.json.decode(stored))
    except NOT_A_RECORD as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ReportgenError(
            f"The record in {path} is not valid: {problem}. It has been edited or damaged."
        ) from error
    # Method 1 stored no decision, so its report gets the one that its own verdicts call for.
    return with_decision(record) if record.method_version == 1 else record


def _no_record(path: Path) -> ReportgenError:
    return ReportgenError(
        f"{path} carries no record of an audit. Give the PDF, HTML, JSON or EML file as reportgen wrote it."
    )


def _open_html(text: str, path: Path) -> StoredReport:
    scripts = dict(_CARRIED_SCRIPT.findall(text))
    if "record" not in scripts:
        raise _no_record(path)
    stored = scripts["record"].replace("\r", "").encode()
    data = base64.b64decode(scripts["data"]) if "data" in scripts else None
    return StoredReport(
        "html",
        _decode(stored, path),
        carried=stored + (data or b""),
        data=data,
        seal=Seal.parse(scripts.get("seal", "")),
        pages_digest=html_digest(text),
    )


def _open_pdf(content: bytes, path: Path) -> StoredReport:
    reader = read_pdf(content)
    if RECORD_NAME not in reader.attachments:
        raise _no_record(path)
    stored = b"".join(reader.attachments[RECORD_NAME])
    data = b"".join(reader.attachments[DATA_NAME]) if DATA_NAME in reader.attachments else None
    return StoredReport(
        "pdf",
        _decode(stored, path),
        carried=stored + (data or b""),
        data=data,
        seal=pdf_seal(reader),
        pages_digest=pdf_digest(reader),
        pdf=content,
    )


def _open_email(content: bytes, path: Path) -> StoredReport:
    message = read_email(content)
    for part in message.walk():
        attached = part.get_payload(decode=True)
        if not (isinstance(attached, bytes) and attached.startswith(_PDF_START)):
            continue
        if RECORD_NAME in read_pdf(attached).attachments:
            return replace(_open_pdf(attached, path), message=message)
    raise _no_record(path)
