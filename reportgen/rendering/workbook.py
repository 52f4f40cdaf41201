"""Tables as an Excel workbook. Numbers stay numbers, and text is never a formula or a link."""

import io
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from reportgen.record import Record
from reportgen.rendering.office_files import marked
from reportgen.wording.data_tables import DataTable
from reportgen.wording.document import Document
from reportgen.wording.printable import printable
from reportgen.wording.sheets import sheets

# In characters.
NARROWEST, WIDEST = 11, 70
TO_WRITE_IN = 45  # A column that is left empty for the reader.


def render_workbook(record: Record) -> bytes:
    """The audit's decision and tables, one on each sheet."""
    document = Document(printable(record))
    return workbook_of(sheets(document), document.decision.subject, record.provenance.created)


def workbook_of(tables: Sequence[DataTable], title: str, created: str) -> bytes:
    """`created` is a time in ISO form."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.set_properties({"title": title, "created": datetime.fromisoformat(created)})
        formats = {
            "heading": book.add_format({"bold": True, "bottom": 1, "text_wrap": True}),
            # The quote prefix keeps "=1+1" as text even after someone has edited the cell.
            "text": book.add_format({"text_wrap": True, "valign": "top", "quote_prefix": True}),
            "number": book.add_format({"valign": "top"}),
            "date": book.add_format({"valign": "top", "align": "left", "num_format": "yyyy-mm-dd"}),
        }
        for table in tables:
            _fill(book.add_worksheet(table.title), table, formats)
    return marked(out.getvalue())


def _fill(sheet: Any, table: DataTable, formats: dict[str, Any]) -> None:
    for column, heading in enumerate(table.headings):
        sheet.write_string(0, column, heading, formats["heading"])
        sheet.set_column(column, column, _width(heading, [row[column] for row in table.rows]))
    for line, row in enumerate(table.rows, start=1):
        for column, value in enumerate(row):
            if isinstance(value, str):
                sheet.write_string(line, column, value, formats["text"])
            elif isinstance(value, datetime):
                sheet.write_datetime(line, column, value, formats["date"])
            elif value is not None:
                sheet.write_number(line, column, value, formats["number"])
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table.rows), len(table.headings) - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _width(heading: str, values: Sequence[object]) -> int:
    if all(value == "" for value in values):
        return TO_WRITE_IN
    texts = [*heading.split(), *(value for value in values if isinstance(value, str))]
    return min(max(NARROWEST, *map(len, texts)) + 2, WIDEST)
