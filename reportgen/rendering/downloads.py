"""The files that an HTML report offers to save. Each is part of the page, so it needs no request."""

import base64
import csv
import io
import re
from typing import NamedTuple

from reportgen.record import Record
from reportgen.rendering.seal import RECORD_NAME, digest
from reportgen.wording.data_tables import DataTable, data_tables
from reportgen.wording.document import Document

LONGEST_TITLE = 40  # Characters.
_STARTS_A_FORMULA = ("=", "+", "-", "@")


class Download(NamedTuple):
    """A file."""

    name: str
    title: str  # Of its table. The record has none.
    address: str  # A data URL that holds it.


def downloads(record: Record, document: Document) -> list[Download]:
    """Each table as CSV, and then the record. Their names differ from those of any other report."""
    stored = record.to_json()
    title = "-".join(re.findall(r"[^\W_]+", document.answer.title.lower()))[:LONGEST_TITLE].strip("-")
    stem = f"{title or 'report'}-{digest(stored)[:6]}"
    files = [
        _download(f"{stem}-{table.title.lower()}.csv", table.title, "text/csv", _as_csv(table))
        for table in data_tables(document)
    ]
    return [*files, _download(f"{stem}-{RECORD_NAME}", "", "application/json", stored)]


def _download(name: str, title: str, media_type: str, content: bytes) -> Download:
    return Download(name, title, f"data:{media_type};base64,{base64.b64encode(content).decode()}")


def _as_csv(table: DataTable) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(table.headings)
    writer.writerows(map(_never_a_formula, row) for row in table.rows)
    return file.getvalue().encode("utf-8-sig")  # Without the mark, Excel does not read it as UTF-8.


def _never_a_formula(cell: object) -> object:
    """A spreadsheet would run a column's name that starts with "=", unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA):
        return f"'{cell}"
    return cell
