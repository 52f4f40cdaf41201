"""Tables as an Excel workbook. Numbers stay numbers, and text is never a formula or a link."""

import io
import textwrap
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from reportgen.record import Record
from reportgen.rendering.recognition import marked
from reportgen.wording import figures
from reportgen.wording.catalogue import Catalogue
from reportgen.wording.data_tables import DataTable, data_tables, decision_table
from reportgen.wording.document import Document
from reportgen.wording.printable import printable

# In characters.
NARROWEST, WIDEST, MARGIN = 9, 60, 5
TO_WRITE_IN = 45  # A column that is left empty for the reader.
LINE_HEIGHT, TALLEST_ROW = 15, 409  # In points. Excel allows no more.
SHOWN_DIGITS, MOST_PLACES = 4, 7
_LEFT = {"valign": "top", "align": "left", "indent": 1}


def render_workbook(record: Record, catalogue: Catalogue) -> bytes:
    """The audit's decision and tables, one on each sheet."""
    document = Document(printable(record), catalogue)
    return workbook_of(
        [decision_table(document), *data_tables(document)], document.answer.subject, record.provenance.created
    )


def workbook_of(tables: Sequence[DataTable], title: str, created: str) -> bytes:
    """`created` is a time in ISO form."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.set_properties({"title": title, "created": datetime.fromisoformat(created)})
        formats = _Formats(book)
        for table in tables:
            _fill(book.add_worksheet(table.title), table, formats)
    return marked(out.getvalue())


class _Formats:
    """The looks of a workbook's cells."""

    def __init__(self, book: Any) -> None:
        self._book = book
        heading = {"bold": True, "bottom": 1, "text_wrap": True, "bg_color": "#f1f4f7"}
        self.heading = book.add_format(heading | {"indent": 1})
        self.heading_of_numbers = book.add_format(heading | {"align": "right"})
        # The quote prefix keeps "=1+1" as text even after someone has edited the cell.
        self.text = book.add_format({"text_wrap": True, "quote_prefix": True} | _LEFT)
        self.date = book.add_format({"num_format": "yyyy-mm-dd"} | _LEFT)
        self._numbers: dict[str, Any] = {}

    def number(self, value: float) -> Any:
        """It shows a few digits, and the cell keeps them all."""
        places = max(figures.places_for(value, SHOWN_DIGITS), 0) if isinstance(value, float) and value else 0
        pattern = "0.00E+00" if places > MOST_PLACES else f"#,##0.{'0' * places}".removesuffix(".")
        if pattern not in self._numbers:
            look = {"valign": "top", "num_format": pattern}
            self._numbers[pattern] = self._book.add_format(look)
        return self._numbers[pattern]


def _fill(sheet: Any, table: DataTable, formats: _Formats) -> None:
    widths = []
    for column, heading in enumerate(table.headings):
        values = [row[column] for row in table.rows]
        has_numbers = any(isinstance(value, int | float) for value in values)
        sheet.write_string(0, column, heading, formats.heading_of_numbers if has_numbers else formats.heading)
        widths.append(_width(heading, values))
        sheet.set_column(column, column, widths[-1] + MARGIN)
    sheet.set_row(0, _height(table.headings, widths))
    for line, row in enumerate(table.rows, start=1):
        sheet.set_row(line, _height(row, widths))
        for column, value in enumerate(row):
            if isinstance(value, str):
                sheet.write_string(line, column, value, formats.text)
            elif isinstance(value, datetime):
                sheet.write_datetime(line, column, value, formats.date)
            elif value is not None:
                sheet.write_number(line, column, value, formats.number(value))
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table.rows), len(table.headings) - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _width(heading: str, values: Sequence[object]) -> int:
    if all(value == "" for value in values):
        return TO_WRITE_IN
    texts = [*heading.split(), *(value for value in values if isinstance(value, str))]
    return min(max(NARROWEST, *map(len, texts)), WIDEST)


def _height(row: Sequence[object], widths: Sequence[int]) -> float:
    """Not every program fits a row to its wrapped text when it opens a file."""
    lines = 1
    for value, width in zip(row, widths, strict=True):
        if isinstance(value, str):
            lines = max(lines, sum(len(textwrap.wrap(part, width)) for part in value.splitlines()))
    return min(lines * LINE_HEIGHT + 3, TALLEST_ROW)
