"""Tells a file that reportgen wrote, and that nobody has touched since, from anyone's own work."""

import email.policy
import hashlib
import io
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from reportgen.record.migration import NOT_A_RECORD, as_record
from reportgen.rendering.seal import EMAIL_HEADER, digest, email_digest, html_digest

# What Word and Excel files share: each is a ZIP archive, which we mark as ours until someone saves it.

_EARLIEST_ZIP_DATE = (1980, 1, 1, 0, 0, 0)


def marked(content: bytes) -> bytes:
    """The archive with fixed dates, so that one audit always gives the same bytes, and with our mark."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(
                zipfile.ZipInfo(name, _EARLIEST_ZIP_DATE), source.read(name), zipfile.ZIP_DEFLATED
            )
        archive.comment = _mark(archive)
    return out.getvalue()


def is_as_written(main_part: str, content: bytes) -> bool:
    """Whether the file is ours and unchanged. One that has a committee's answers in it is their work.

    `main_part` is the member of the archive that tells one format from the other.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return main_part in archive.namelist() and archive.comment == _mark(archive)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _mark(archive: zipfile.ZipFile) -> bytes:
    checksums = " ".join(f"{each.filename}:{each.CRC}" for each in archive.infolist())
    return b"reportgen " + hashlib.sha256(checksums.encode()).hexdigest()[:16].encode()


# Tells a file that reportgen wrote, and that nobody has touched since, from anyone's own work.

MAX_REPORT_BYTES = 200_000_000
# It opens a register's page. That of release 0.2.0 has no digest.
REGISTER_MARK = re.compile(r'<meta name="generator" content="reportgen register ?(?P<digest>[0-9a-f]*)">')
_SEAL = r'\{"pages":"(?P<pages>[0-9a-f]{64})","carried":"[0-9a-f]{64}"'
_WEASYPRINTS_HEADER = "%PDF-1.7\n%🖤\n".encode()
_EMAIL_HEADERS = {"Subject", "Date", "X-Unsent", "MIME-Version", "Content-Type", EMAIL_HEADER}
_MARKDOWN_SHAPE = re.compile(r"# [^\n]*\n\nFormula: .*\nData as used: `[\w:]+`\n*", re.DOTALL)
_MARKDOWN_HEADINGS = {"## Claims", "## Checks", "## What to do next"}


def is_untouched(path: Path) -> bool:
    """Whether the file is a report or a register as some release wrote it, in its extension's format."""
    if not path.is_file() or path.stat().st_size > MAX_REPORT_BYTES:
        return False
    recognisers: dict[str, Callable[[bytes], bool]] = {
        ".pdf": _is_pdf,
        ".html": _is_html,
        ".json": _is_json,
        ".md": _is_markdown,
        ".eml": _is_email,
        ".docx": partial(is_as_written, "word/document.xml"),
        ".xlsx": partial(is_as_written, "xl/workbook.xml"),
    }
    return recognisers[path.suffix.lower()](path.read_bytes())


def with_closing_comment(markdown: str) -> str:
    """Markdown carries no seal, so it ends in a hidden comment with a digest of the text above it."""
    return f"{markdown}\n<!-- reportgen {digest(markdown.encode())[:16]} -->\n"


def with_register_digest(page: str) -> str:
    """A register's page, with a digest of all the rest in its mark."""
    rest = html_digest(REGISTER_MARK.sub("", page))
    return REGISTER_MARK.sub(f'<meta name="generator" content="reportgen register {rest}">', page)


def _text(content: bytes) -> str:
    """Mail and version control change line endings, which is nobody's work."""
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _is_pdf(content: bytes) -> bool:
    """A program that saves a PDF either writes its own header, or appends its changes with a second end."""
    is_sealed = re.search(rf"stream\s+{_SEAL}".encode(), content) is not None
    return is_sealed and content.startswith(_WEASYPRINTS_HEADER) and content.count(b"\nstartxref") == 1


def _is_html(content: bytes) -> bool:
    page = _text(content)
    if mark := REGISTER_MARK.search(page):
        return not mark["digest"] or page == with_register_digest(page)
    seal = re.search(f'<script type="application/json" id="reportgen-seal">{_SEAL}', page)
    return seal is not None and seal["pages"] == html_digest(page)


def _is_json(content: bytes) -> bool:
    """It has no digest, so this sees an added key or another layout, and not a value typed over."""
    text = _text(content)
    try:
        as_record(msgspec.json.decode(text))
    except (*NOT_A_RECORD, msgspec.DecodeError, RecursionError):
        return False
    return text == msgspec.json.format(text, indent=1) + "\n"


def _is_markdown(content: bytes) -> bool:
    """The whole file must be the report. A README that a report was pasted into is someone's own work."""
    text = _text(content)
    above_comment, _, _ = text.rpartition("\n<!-- reportgen ")
    if text == with_closing_comment(above_comment):
        return True
    # Reports of format version 1 have no closing comment, and are known by their shape.
    headings = set(re.findall(r"\n(#.*)", text))
    return _MARKDOWN_SHAPE.fullmatch(text) is not None and headings <= _MARKDOWN_HEADINGS


def _is_email(content: bytes) -> bool:
    """With any header of anyone else's, such as an address, it is someone's correspondence."""
    message = email.message_from_bytes(content, policy=email.policy.default)
    if "X-Unsent" not in message or not set(message.keys()) <= _EMAIL_HEADERS:
        return False
    parts = [part.get_payload(decode=True) for part in message.walk() if not part.is_multipart()]
    match parts:
        case [_, bytes(attached)] if _is_pdf(attached):  # Drafts of release 0.1.0 have no digest.
            return message[EMAIL_HEADER] in (None, email_digest(message))
    return False
