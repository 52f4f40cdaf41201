"""Tell what a file is, by its first bytes and then its name, and open it with the right reader."""

import csv
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import dialect, limits
from reportgen.inputs.tables.base import Reading
from reportgen.inputs.tables.columnar import ArrowSource, ParquetSource
from reportgen.inputs.tables.delimited import DelimitedSource, sample_of
from reportgen.inputs.tables.folders import FolderSource
from reportgen.inputs.tables.source import Source, reading_as
from reportgen.inputs.tables.statistical import READERS, StatisticalSource
from reportgen.inputs.tables.text import Text, seekable_copy

_PICKLES = (".pkl", ".pickle", ".joblib")
_PICKLE_MAGIC = tuple(bytes([0x80, version]) for version in range(2, 6))
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXTS = ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".psv")
_FORMATS = (
    "Give CSV, TSV, Parquet, Feather, Excel, ODS, SAS, SPSS or Stata data; text may be compressed with gzip."
)


def open_path(given: str, reading: Reading) -> Source:
    if given == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise ReportgenError("Nothing is piped to standard input. Pipe a CSV file in, or give its path.")
        return _open_stream(sys.stdin.buffer, "Standard input", reading)
    path = _local_path(given)
    with _opening(given):
        if path.is_dir():
            return FolderSource(path, given, lambda file, name: _open_file(file, name, reading))
    return _open_file(path, given, reading)


def open_bytes(content: bytes, name: str, reading: Reading) -> Source:
    if content.startswith(b"PAR1"):
        return ParquetSource(content, name)
    return _open_text(io.BytesIO(content), name, reading)


def read_cells(path: str | Path, reading: Reading) -> list[list[str]]:
    """A small text file or workbook as a grid of strings, with nothing cleaned or left out."""
    name, file = str(path), _local_path(str(path))
    with _opening(name):
        form = _format_of(file, name)
        if form == "workbook":
            from reportgen.inputs.tables.workbooks import printed, read_sheet

            grid = printed(read_sheet(file, name, reading.sheet)[0])
        elif form == "text":
            text = Text(file.open("rb"), name, reading.encoding)
            if text.size > 4 * limits.SAMPLE_BYTES:
                raise _too_large_for_a_grid(name)
            with reading_as(name, "a table", csv.Error):
                _, start, separator = sample_of(text)
                content = text.read(start, text.size)
                if content.decode(errors="ignore").encode() != content:
                    raise text.wrong_encoding()
                grid = [row for row, _ in dialect.records(content, separator)]
        else:
            raise ReportgenError(f"{name} is neither text nor a workbook. Save it as CSV or xlsx.")
    if sum(map(len, grid)) > limits.MOST_GRID_CELLS:
        raise _too_large_for_a_grid(name)
    return grid


def _too_large_for_a_grid(name: str) -> ReportgenError:
    return ReportgenError(
        f"{name} is too large for a table of coefficients. Give a file with only that table."
    )


def _local_path(given: str) -> Path:
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", given):
        raise ReportgenError(
            "The data is given as a URL, and URLs are never fetched. Download the file first."
        )
    if not given or "\0" in given:
        raise ReportgenError("The path of the data is empty or holds a null character. Give a file's path.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises on "~$book.xlsx")


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ReportgenError(f"There is no file {name}. Check its path and spelling.") from None
    except OSError as error:
        raise ReportgenError(
            f"{name} cannot be opened: {error.strerror}. Check its path, and that you may read it."
        ) from error


def _open_file(path: Path, name: str, reading: Reading) -> Source:
    with _opening(name):
        if path.is_fifo():
            with path.open("rb") as pipe:
                return _open_stream(pipe, name, reading)
        form = _format_of(path, name)
        if form == "workbook":
            from reportgen.inputs.tables.workbooks import SheetSource

            return SheetSource(path, name, reading.sheet)
        if form == "parquet":
            return ParquetSource(path, name)
        if form == "arrow":
            return ArrowSource.of_file(path.absolute(), name)
        if form == "statistical":
            return StatisticalSource(path, name, reading.encoding)
        return _open_text(path.open("rb"), name, reading)


def _format_of(path: Path, name: str) -> str:
    with path.open("rb") as file:
        magic = file.read(8)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _PICKLES or magic.startswith(_PICKLE_MAGIC):
        raise ReportgenError(
            f"{name} is a pickle, which is never loaded because it can run code. Save the data as Parquet or "
            "CSV, or load it yourself and pass it to reportgen.audit."
        )
    if not magic:
        raise ReportgenError(f"{name} is empty. Give a table with column names and rows of data.")
    if magic.startswith(b"PAR1") and (suffix not in _TEXTS or not magic.decode("latin-1").isprintable()):
        return "parquet"
    if magic.startswith(_WORKBOOK_MAGIC) and suffix in _WORKBOOKS + _TEXTS:
        return "workbook"
    if magic.startswith(b"ARROW1\0") or suffix in (".feather", ".arrow", ".arrows", ".ipc"):
        return "arrow"
    if suffix in (".parquet", ".pq", ".parq"):
        return "parquet"
    if path.suffix.lower() in READERS:
        return "statistical"
    if suffix in _TEXTS or (suffix == ".xls" and b"<" not in magic):  # Many programs call their TSV .xls.
        return "text"
    if suffix in _WORKBOOKS:
        return "workbook"
    raise ReportgenError(f"{name} is a {suffix} file, which is not a format that can be read. {_FORMATS}")


def _open_stream(stream: IO[bytes], name: str, reading: Reading) -> Source:
    copy = seekable_copy(stream)
    if copy.read(5) == b"PAR1\x15":
        with copy:
            copy.seek(0)
            return ParquetSource(copy.read(), name)
    return _open_text(copy, name, reading)


def _open_text(file: IO[bytes], name: str, reading: Reading) -> Source:
    return DelimitedSource(Text(file, name, reading.encoding), reading)
