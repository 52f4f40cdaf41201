"""Measure a workbook before it is read, since the reader allots the whole rectangle that a sheet spans."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import limits

ODS_CONTENT = "content.xml"  # The member of an ODS archive that holds every sheet.

_SAVE_AS_CSV = "Save the sheet as CSV or Parquet, which have no such limit."
_XLSX_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,12})"[^>/]{0,100}>(?!</)')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,18})"')


def check_archive(archive: zipfile.ZipFile, name: str) -> None:
    """Refuses a workbook that unpacks to too much, or has a sheet that spans too many cells."""
    if sum(member.file_size for member in archive.infolist()) > limits.MOST_WORKBOOK_BYTES:
        most = limits.MOST_WORKBOOK_BYTES // limits.MEGABYTE
        raise ReportgenError(f"{name} unpacks to more than the limit of {most:,} MB. {_SAVE_AS_CSV}")
    for member in archive.namelist():
        if member == ODS_CONTENT:
            spans_of = _ods_spans
        elif "worksheets/" in member and member.endswith(".xml"):
            spans_of = _xlsx_spans
        else:
            continue
        with archive.open(member) as xml:
            for span in spans_of(xml):
                check_span(span, name)


def check_span(cells: int, name: str) -> None:
    """Refuses a sheet whose rows times columns come to too many cells."""
    if cells > limits.MOST_WORKBOOK_CELLS:
        raise ReportgenError(
            f"A sheet of {name} spans {cells:,} cells, and the limit is {limits.MOST_WORKBOOK_CELLS:,}. "
            f"Delete any stray cell far from the table. {_SAVE_AS_CSV}"
        )


def _whole_tags(xml: IO[bytes]) -> Iterator[bytes]:
    """The XML in pieces that end between tags."""
    rest = b""
    while piece := xml.read(4 * limits.MEGABYTE):
        whole, bracket, rest = (rest + piece).rpartition(b">")
        rest = rest[-limits.MEGABYTE :]  # No tag of a cell is longer.
        yield whole + bracket


def _xlsx_spans(xml: IO[bytes]) -> Iterator[int]:
    """Rows times columns so far. Cells that only have a format do not count."""
    rows = columns = 0
    for piece in _whole_tags(xml):
        references = _XLSX_FILLED_CELL.findall(piece)
        if references:
            letters, numbers = map(set, zip(*references, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
            yield rows * columns


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _ods_spans(xml: IO[bytes]) -> Iterator[int]:
    """As for xlsx, but one tag may stand for a million rows."""
    row = column = widest = 0
    for piece in _whole_tags(xml):
        for tag, attributes in _ODS_TAG.findall(piece):
            repeated = _ODS_REPEATS.search(attributes)
            repeats = int(repeated[1]) if repeated else 1
            if tag == b"table":
                row = widest = 0
            elif tag == b"table-row":
                row, column = row + repeats, 0
            else:
                column += repeats
                if b"value" in attributes:
                    widest = max(widest, column)
                    yield row * widest
