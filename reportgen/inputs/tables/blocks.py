"""Parse a block of delimited text: straight through Arrow if it is clean, after tidying if it is not."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.csv

from reportgen.inputs.tables import arrays, dialect, limits, numerals
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.converting import from_arrow
from reportgen.inputs.tables.layout import filled, used_width
from reportgen.inputs.tables.source import Ask, Batch
from reportgen.phrases import counted

# Arrow indexes these anew for every column, so rare errors are left to the slower reading as text.
_COMMON_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#NV")
_WORDS = set(numerals.MISSING_WORDS) - set(numerals.SPREADSHEET_ERRORS)
_MISSING = sorted({"", "NaN", *_COMMON_ERRORS, *_WORDS, *map(str.upper, _WORDS), *map(str.title, _WORDS)})
_ARROW_BLOCK_BYTES_PER_COLUMN = 4096  # Arrow's own blocks must hold whole rows, and are slow with few.


class BadRowError(Exception):
    """A row that cannot be split into the table's columns. `row` counts from the block's start."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row, self.problem = row, problem


@dataclass(frozen=True)
class BlockParser:
    """How one file's rows are written. It holds no state, so that threads can share it."""

    separator: str
    width: int  # Columns that may hold something.
    cells_per_row: int  # More than `width` where rows end in separators.
    header: bytes
    bare_na_is_missing: bool
    always_tidied: bool  # Cells are padded with spaces in a way that Arrow does not read.
    decimal: str = "."
    # The columns whose first rows are plain numbers, by position.
    types: Mapping[int, pa.DataType] = field(default_factory=dict)

    def parse(self, block: bytes, asks: Sequence[Ask]) -> Batch:
        """The cells of a block of whole rows. Raises `BadRowError`.

        Three ways are tried, the quickest first: as it is, without its empty lines, and tidied row by row.
        """
        size, skipped = len(block), 0
        table = self._attempt(block, asks, typed=True)
        # Arrow passes over blank lines by itself; in a small file they are counted for the notes.
        if table is None or size < limits.SAMPLE_BYTES or _may_hold_skipped_rows(table):
            block, skipped = self._without_empty_lines(block)
            if skipped or table is None:
                table = self._attempt(block, asks, typed=False)
        if table is None:
            block, more = self._tidied(block)
            skipped += more
            table = replace(self, cells_per_row=self.width)._read(block, asks, typed=False)
        return Batch(self._cells(table, asks), size, skipped)

    def _attempt(self, block: bytes, asks: Sequence[Ask], *, typed: bool) -> pa.Table | None:
        """What Arrow reads, or None if it cannot be trusted with this block."""
        if self.always_tidied:
            return None
        try:
            table = self._read(block, asks, typed=typed)
        except pa.ArrowInvalid:
            return None
        # A quote that is never closed swallows the rows after it, and Arrow does not object.
        if b'"' in block and table.num_rows != _count_lines(block):
            return None
        return table

    def _read(self, block: bytes, asks: Sequence[Ask], *, typed: bool) -> pa.Table:
        """Columns are named by their positions. Unless `typed`, all are read as bytes."""
        planned = self.types if typed else {}
        types = {str(ask.position): planned.get(ask.position, pa.binary()) for ask in asks}
        # As nulls, the cells after the last column fail the reading unless they are empty.
        types |= {str(extra): pa.null() for extra in range(self.width, self.cells_per_row)}
        if not block:
            return pa.Table.from_arrays([pa.nulls(0, kind) for kind in types.values()], list(types))
        threaded_size = max(limits.MEGABYTE, _ARROW_BLOCK_BYTES_PER_COLUMN * self.width)
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(self.cells_per_row)],
                block_size=threaded_size if typed else len(block) + 1,
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=not typed),
            pyarrow.csv.ConvertOptions(
                include_columns=list(types),
                column_types=types,
                null_values=["", "NA"] if self.bare_na_is_missing else _MISSING,
                strings_can_be_null=self.bare_na_is_missing,
                quoted_strings_can_be_null=not self.bare_na_is_missing,
                decimal_point=self.decimal,
            ),
        )

    def _cells(self, table: pa.Table, asks: Sequence[Ask]) -> list[Cells]:
        columns = [self._typed(table.column(str(ask.position)), ask) for ask in asks]
        return [
            Cells(arrays.floats(column), decimal=self.decimal)
            if column.type == pa.float64() and len(column)
            else from_arrow(column, ask.role)
            for column, ask in zip(columns, asks, strict=True)
        ]

    def _typed(self, column: pa.ChunkedArray, ask: Ask) -> pa.ChunkedArray:
        planned = self.types.get(ask.position)
        if pa.types.is_binary(column.type):
            column = _retyped(column, planned, self.decimal)
        if ask.role is Role.KEY and planned is not None and pa.types.is_binary(column.type):
            return _with_nulls(column)  # NA is a gap in this column's other blocks too.
        return column

    @cached_property
    def _skipped_line(self) -> re.Pattern[bytes]:
        """A line that is empty or repeats the header, with the newline before it."""
        blank = rb'(?:[ \t\r%s]|"")*' % re.escape(self.separator.encode())
        return re.compile(rb"\n(?:%s|(?:\xef\xbb\xbf)?%s\r?)(?=\n)" % (blank, re.escape(self.header)))

    def _without_empty_lines(self, block: bytes) -> tuple[bytes, int]:
        """The block without them, and how many there were."""
        kept, count = self._skipped_line.subn(b"", b"".join((b"\n", block.removesuffix(b"\n"), b"\n")))
        return kept[1:], count

    def _tidied(self, block: bytes) -> tuple[bytes, int]:
        """Every row with exactly the table's columns, and how many were empty. Only this way is slow."""
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self.separator, lineterminator="\n")
        rows = skipped = start = 0
        try:
            for row, end in dialect.records(block, self.separator):
                line, start = block[start:end], end
                if line.count(b'"') % 2 or line.count(b"\n") > 1:
                    list(dialect.records(line, self.separator, strict=True))  # Raises for an open quote.
                if not filled(row):
                    skipped += 1
                    continue
                self._check_width(row, rows)
                if self.bare_na_is_missing and b'"NA"' in line:
                    row = [" NA" if cell == "NA" else cell for cell in row]  # Written bare, it would be lost.
                writer.writerow(row[: self.width])
                rows += 1
        except csv.Error:
            raise BadRowError(rows, 'has a quote (") that is never closed. Close it, or remove it') from None
        return out.getvalue().encode(errors="surrogateescape"), skipped

    def _check_width(self, row: Sequence[str], position: int) -> None:
        count = len(row) if len(row) < self.width else max(self.width, used_width(row))
        if count != self.width:
            raise BadRowError(
                position,
                f"has {counted(count, 'cell')}, but there are {self.width} columns. "
                "Give each row a cell for every column, and quote cells that hold the separator",
            )


def _count_lines(block: bytes) -> int:
    newlines = block.count(b"\n")
    return newlines if block.endswith(b"\n") else newlines + 1


def _may_hold_skipped_rows(table: pa.Table) -> bool:
    """One column of numbers without a gap rules out empty rows and repeated headers."""
    return all(column.null_count or pa.types.is_binary(column.type) for column in table.columns)


def _with_nulls(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of bytes, with a null for each word that means a missing number."""
    kernels = arrays.compute()
    absent = kernels.is_in(column, value_set=arrays.strings(_MISSING).cast(pa.binary()))
    return kernels.if_else(absent, pa.nulls(1, column.type)[0], column)


def _retyped(column: pa.ChunkedArray, planned: pa.DataType | None, decimal: str) -> pa.ChunkedArray:
    """One bad cell sends a whole block through as text; its clean columns need not stay text."""
    if planned is None:
        return column
    kernels = arrays.compute()
    try:
        texts = _with_nulls(column).cast(pa.large_string())
        if decimal == ",":  # A point would group thousands here, so it must make the cast fail.
            texts = kernels.replace_substring(kernels.replace_substring(texts, ".", "_"), ",", ".")
        return texts.cast(planned)
    except pa.ArrowInvalid:
        return column
