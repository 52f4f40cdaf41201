"""The files that an HTML report offers to save. Each is part of the page, so it needs no request."""

import base64
import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

from reportgen.record import Record
from reportgen.rendering.seal import RECORD_NAME
from reportgen.wording.data_tables import DataTable

_STARTS_A_FORMULA = ("=", "+", "-", "@")


class Download(NamedTuple):
    """A file's name, and a data URL that holds it."""

    name: str
    address: str


def downloads(record: Record, tables: Sequence[DataTable]) -> list[Download]:
    """Each table as CSV, and then the record."""
    files = [_download(f"{table.title.lower()}.csv", "text/csv", _as_csv(table)) for table in tables]
    return [*files, _download(RECORD_NAME, "application/json", record.to_json())]


def _download(name: str, media_type: str, content: bytes) -> Download:
    return Download(name, f"data:{media_type};base64,{base64.b64encode(content).decode()}")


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
