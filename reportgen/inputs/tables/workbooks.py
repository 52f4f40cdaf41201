"""A sheet of an Excel or OpenDocument workbook as a source."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import python_calamine

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.tables import layout, limits, totals, workbook_limits
from reportgen.inputs.tables.cells import label_of
from reportgen.inputs.tables.frames import ColumnsSource
from reportgen.inputs.tables.source import reading_as


class SheetSource(ColumnsSource):
    def __init__(self, path: Path, name: str, sheet: str | None) -> None:
        grid, notes = read_sheet(path, name, sheet)
        limits.check_width(len(grid[0]), name)
        found = layout.find_layout(printed(grid[: layout.HEAD_ROWS]))
        if found is None:
            raise ReportgenError(f"{name} is empty. Give a sheet with column names and rows of data.")
        body = grid[found.first_row :]
        while body and _is_empty(body[-1]):
            body.pop()
        tail = printed(body[-layout.TAIL_ROWS :])
        footer = layout.count_footer(tail, len(found.names)) % max(1, len(tail))  # Never all of it.
        body = body[: len(body) - footer]
        self._body = [row for row in body if not _is_empty(row) and row != grid[found.header]]
        self.skipped_rows = len(body) - len(self._body)
        self.notes = [*notes, *found.notes, *layout.footer_notes(tail[len(tail) - footer :])]
        self.mentions_totals = totals.mentions_totals(printed([*self._body[:1], *self._body[-3:]]))
        super().__init__(name, layout.named(found.names), len(self._body))

    def column(self, position: int) -> list[Any]:
        return [None if (cell := row[position]) == "" else cell for row in self._body]


def printed(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[label_of(cell) for cell in row] for row in rows]


def _is_empty(row: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in row)


@contextmanager
def _reading_workbook(name: str) -> Iterator[None]:
    faults = (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError)
    with reading_as(name, "a workbook", *faults, ValueError, OverflowError, RuntimeError):
        try:
            yield
        except python_calamine.PasswordError:
            raise ReportgenError(f"{name} is protected by a password. Save a copy without one.") from None
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # The Rust reader's, which cannot be imported.
                raise
            raise ValueError(str(error)) from None


def read_sheet(path: Path, name: str, sheet: str | None) -> tuple[list[list[Any]], list[str]]:
    """The cells of the sheet that is asked for, or of the only one with data, and a note of that."""
    with _reading_workbook(name), path.open("rb") as file:
        tells_merges = True
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                workbook_limits.check_archive(archive, name)
                tells_merges = "content.xml" not in archive.namelist()  # Not for ODS.
        file.seek(0)
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        sheets = [
            each for each in book.sheets_metadata if each.typ == python_calamine.SheetTypeEnum.WorkSheet
        ]
        if sheet is not None:
            titles = [_title(sheet, [each.name for each in sheets], name)]
        else:
            shown = [each for each in sheets if each.visible == python_calamine.SheetVisibleEnum.Visible]
            titles = [each.name for each in shown or sheets]
        loaded = {title: book.get_sheet_by_name(title, load_merged_cells=tells_merges) for title in titles}
        filled = {title: cells for title, cells in loaded.items() if cells.height}
        # A sheet of one column beside a real table is a note, such as "Read me".
        filled = {
            title: cells for title, cells in filled.items() if min(cells.height, cells.width) > 1
        } or filled
        if len(filled) > 1:
            listed = ", ".join(f"'{title}'" for title in filled)
            raise ReportgenError(f"{name} has several sheets with data: {listed}. Choose one with --sheet.")
        if not filled:
            raise ReportgenError(f"{name} is empty. Give a sheet with column names and rows of data.")
        [(title, cells)] = filled.items()
        workbook_limits.check_span(cells.height * cells.width, name)
        chosen = len(titles) > 1 and sheet is None
        return _grid(cells), [f"Only the sheet '{title}' holds a table, so it was read."] * chosen


def _grid(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down a column belongs to each of its rows."""
    grid: list[list[Any]] = sheet.to_python()
    top, left = sheet.start
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]
    return grid


def _title(asked: str, titles: Sequence[str], name: str) -> str:
    if asked in titles:
        return asked
    for title in titles:
        if title.strip().casefold() == asked.strip().casefold():
            return title
    if asked.isdecimal() and 1 <= int(asked) <= len(titles):
        return titles[int(asked) - 1]
    raise ReportgenError(f"{name} has no sheet '{asked}' for --sheet. {suggestion(asked, titles)}")
