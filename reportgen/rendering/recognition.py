"""Tells a report that reportgen wrote from any other file, so that only a report is replaced unasked."""

import email
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from reportgen.rendering.office_files import is_as_written
from reportgen.rendering.seal import digest

MAX_REPORT_BYTES = 200_000_000
_SEAL = rb'\{"pages":"[0-9a-f]{64}","carried":"[0-9a-f]{64}"'
_MARKDOWN_SHAPE = re.compile(r"# [^\n]*\n\nFormula: .*\nData as used: `[\w:]+`\n*", re.DOTALL)
_MARKDOWN_HEADINGS = {"## Claims", "## Checks", "## What to do next"}


class _Origin(msgspec.Struct):
    versions: dict[str, str]


class _RecordOfAnyFormat(msgspec.Struct):
    format_version: int
    provenance: _Origin


def is_report(path: Path) -> bool:
    """Whether the file is a report from any release, in the format that its extension names."""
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


def _is_pdf(content: bytes) -> bool:
    return content.startswith(b"%PDF-") and re.search(rb"stream\s+" + _SEAL, content) is not None


def _is_html(content: bytes) -> bool:
    return re.search(rb'<script type="application/json" id="reportgen-seal">' + _SEAL, content) is not None


def _is_json(content: bytes) -> bool:
    try:
        record = msgspec.json.decode(content, type=_RecordOfAnyFormat)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return "reportgen" in record.provenance.versions


def _is_markdown(content: bytes) -> bool:
    """The whole file must be the report. A README that a report was pasted into is someone's own work."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    above_comment, _, _ = text.rpartition("\n<!-- reportgen ")
    if text == with_closing_comment(above_comment):
        return True
    # Reports of format version 1 have no closing comment, and are known by their shape.
    headings = set(re.findall(r"\n(#.*)", text))
    return _MARKDOWN_SHAPE.fullmatch(text) is not None and headings <= _MARKDOWN_HEADINGS


def _is_email(content: bytes) -> bool:
    """Only a draft counts. Once it is addressed or sent, it is someone's correspondence."""
    message = email.message_from_bytes(content)
    if message["X-Unsent"] != "1" or "To" in message:
        return False
    attached = (part.get_payload(decode=True) for part in message.walk())
    return any(isinstance(each, bytes) and _is_pdf(each) for each in attached)
