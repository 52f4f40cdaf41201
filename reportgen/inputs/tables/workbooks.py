"""A sheet of an Excel or OpenDocument workbook as a source."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import python_calamine

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.tables import layout, limits, totals
from reportgen.inputs.tables.cells import label_of
from reportgen.inputs.tables.frames import ColumnsSource
from reportgen.inputs.tables.source import reading_as

_SAVE_AS_CSV = "Save the sheet as CSV or Parquet, which have no such limit."
_FILLED_CELL = re.compile(rb""" r="([A-Z]{1,7})(\d{1,12})"[^>/]{0,100}>(?!</)""")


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
        _check_size(file, name)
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
        filled = {title: cells for title in titles if (cells := book.get_sheet_by_name(title)).height}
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
        _check_cells(cells.height * cells.width, name)
        chosen = len(titles) > 1 and sheet is None
        return cells.to_python(), [f"Only the sheet '{title}' holds a table, so it was read."] * chosen


def _title(asked: str, titles: Sequence[str], name: str) -> str:
    if asked in titles:
        return asked
    for title in titles:
        if title.strip().casefold() == asked.strip().casefold():
            return title
    if asked.isdecimal() and 1 <= int(asked) <= len(titles):
        return titles[int(asked) - 1]
    raise ReportgenError(f"{name} has no sheet '{asked}' for --sheet. {suggestion(asked, titles)}")


def _check_size(file: IO[bytes], name: str) -> None:
    """Before the reader runs, since it sets memory aside for the whole rectangle that a sheet spans."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MOST_WORKBOOK_BYTES:
            most = limits.MOST_WORKBOOK_BYTES // limits.MEGABYTE
            raise ReportgenError(f"{name} unpacks to more than the limit of {most:,} MB. {_SAVE_AS_CSV}")
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                with archive.open(member) as sheet:
                    _check_cells(_span(sheet), name)


def _span(sheet: IO[bytes]) -> int:
    """Rows times columns, up to the last cell with a value. Cells that only have a format do not count."""
    rows = columns = 0
    rest = b""
    while piece := sheet.read(4 * limits.MEGABYTE):
        found = _FILLED_CELL.findall(rest + piece)
        rest = piece[-200:]
        if found:
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, numbers))
            widest = max(letters, key=lambda each: (len(each), each))
            columns = max(columns, sum((letter - 64) * 26**at for at, letter in enumerate(reversed(widest))))
    return rows * columns


def _check_cells(count: int, name: str) -> None:
    if count > limits.MOST_WORKBOOK_CELLS:
        raise ReportgenError(
            f"A sheet of {name} spans {count:,} cells, and the limit is {limits.MOST_WORKBOOK_CELLS:,}. "
            f"Delete any stray cell far from the table. {_SAVE_AS_CSV}"
        )
