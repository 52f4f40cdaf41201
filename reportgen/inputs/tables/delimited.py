"""CSV and its relatives as a source: find the table in the text, then parse it block by block."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays, layout, limits, numerals, totals
from reportgen.inputs.tables.base import Reading, Role
from reportgen.inputs.tables.cells import Cells, from_arrow
from reportgen.inputs.tables.layout import HEAD_ROWS, Row, filled, used_width
from reportgen.inputs.tables.numerals import GRAMMARS, OTHER_MARK
from reportgen.inputs.tables.source import Ask, Batch, Batches, EmptyTableError, Source, reading_as
from reportgen.inputs.tables.text import Text
from reportgen.phrases import counted

# How a text file separates its cells, found from its first lines.

_SEPARATORS = "\t;|,"  # On a tie the comma loses, since it is also a decimal mark.
_FEWEST_SPLIT_ROWS = 0.25  # The share of rows that a separator must split. The rest may be titles.
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_LETTER = re.compile(r"[^\W\d]")
_BARE_IN_R = re.compile(r"\b(NA|NaN|Inf|TRUE|FALSE)\b|(?<=\d)[eE](?=[-+]?\d)")


class TextRow(NamedTuple):
    """A row of delimited text, which may span several lines."""

    cells: list[str]
    end: int  # The offset of the byte after it.


class SeparatorLine(NamedTuple):
    """A first line such as `sep=;`, which Excel obeys."""

    separator: str
    length: int


def records(content: bytes, separator: str, *, strict: bool = False) -> Iterator[TextRow]:
    """The rows. Bytes that are not UTF-8 survive as surrogates. If `strict`, bad quotes raise csv.Error."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
    offset = 0

    def lines() -> Iterator[str]:
        nonlocal offset
        for line in io.BytesIO(content):
            offset += len(line)
            text = line.decode(errors="surrogateescape").rstrip("\r\n").replace("\r", " ")
            if separator == " ":
                text = text.replace("\t", " ").strip()
            yield text + "\n"

    for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict):
        yield TextRow(cells, offset)


def separator_line(sample: bytes) -> SeparatorLine | None:
    """The first line, if it states the separator."""
    found = _SEP_LINE.match(sample)
    if found and found[1].isascii() and found[1] not in b'"\r\0':
        return SeparatorLine(found[1].decode(), found.end())
    return None


def find_separator(sample: bytes) -> str:
    """The one that gives most rows the same number of cells. A single column gets a comma."""
    agreeing = {separator: _agreeing_rows(sample, separator) for separator in _SEPARATORS}
    if any(agreeing.values()):
        return max(agreeing, key=lambda separator: agreeing[separator])
    return " " if _is_separated_by_spaces(sample) else ","


def quotes_every_string(header_and_rows: bytes) -> bool:
    """As R's write.csv does, which leaves only a missing value as bare NA."""
    if not header_and_rows.startswith(b'"'):
        return False
    bare = _QUOTED.sub("", header_and_rows.decode(errors="replace"))
    # The first search spares a file of plain numbers the slow substitution.
    return not _LETTER.search(bare) or not _LETTER.search(_BARE_IN_R.sub("", bare))


def _widths(sample: bytes, separator: str) -> list[int]:
    """The number of cells in each of the first rows that is not empty."""
    return [len(row.cells) for row in islice(records(sample, separator), HEAD_ROWS) if filled(row.cells)]


def _agreeing_rows(sample: bytes, separator: str) -> int:
    """How many rows this separator splits into the most usual number of cells."""
    if separator.encode() not in sample:
        return 0
    widths = _widths(sample, separator)
    split = Counter(width for width in widths if width > 1)
    return max(split.values()) if split.total() > _FEWEST_SPLIT_ROWS * len(widths) else 0


def _is_separated_by_spaces(sample: bytes) -> bool:
    """Spaces also stand inside labels, so here every row must agree."""
    widths = _widths(sample, " ")
    if len(set(widths[1:])) != 1:
        return False
    names, cells = widths[:2]
    has_row_names = sample.startswith(b'"') and cells == names + 1  # As R's write.table adds them.
    return names > 1 and (cells == names or has_row_names)


# Parse a block of delimited text: straight through Arrow if it is clean, after tidying if it is not.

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
        cached_size = max(limits.MEGABYTE, _ARROW_BLOCK_BYTES_PER_COLUMN * self.width)
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(self.cells_per_row)],
                block_size=cached_size if typed else len(block) + 1,
                use_threads=False,  # A thread for each whole block takes a fifth less work.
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
            for row, end in records(block, self.separator):
                line, start = block[start:end], end
                if line.count(b'"') % 2 or line.count(b"\n") > 1:
                    list(records(line, self.separator, strict=True))  # Raises for an open quote.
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


# CSV and its relatives as a source: find the table in the text, then parse it block by block.

_EXTRA_SAMPLE_LINES = 3  # So that even the widest table shows a few rows.
_BYTES_PER_STRAY_NULL = 50  # More null bytes than this mean UTF-16, or no text at all.
_TAIL_BYTES = 64 * 1024
_ROOM_FOR_LONGER_ROWS = 1.25  # Counters and keys gain digits further down.
_PLAIN = {mark: re.compile(rf"\s*[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?\s*") for mark in ".,"}
_WHOLE = re.compile(r"\s*-?\d{1,18}\s*")
_BARE_NA = re.compile(rb'(?<!["\w])NA(?!["\w])')
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class TextSample(NamedTuple):
    """The first lines of a text, after any line that states the separator."""

    content: bytes
    start: int  # Their offset in the text.
    separator: str


class _TableEnd(NamedTuple):
    stop: int  # The offset at which the data end.
    last_rows: list[Row]
    footer: list[Row]  # The rows of notes below the data.
    has_empty_rows: bool  # Rows of nothing but separators follow.


def sample_of(text: Text) -> TextSample:
    """Enough whole lines to show how the text is written."""
    stop = text.line_end(text.start + limits.SAMPLE_BYTES, text.size)
    for _ in range(_EXTRA_SAMPLE_LINES):
        stop = text.line_end(stop, text.size)
    content = text.read(text.start, stop)
    if content.count(b"\0") > 1 + len(content) // _BYTES_PER_STRAY_NULL:
        raise text.wrong_encoding()
    if line := separator_line(content):
        return TextSample(content[line.length :], text.start + line.length, line.separator)
    return TextSample(content, text.start, find_separator(content))


class DelimitedSource(Source):
    """The table in a text, without the titles above it and the notes below it."""

    def __init__(self, text: Text, reading: Reading) -> None:
        self.name, self._text, self._stated_decimal = text.name, text, reading.decimal
        with reading_as(text.name, "a table", csv.Error):
            self._locate(sample_of(text))

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        return self._parsed(asks, part_bytes, blocks_under_way=min(pa.cpu_count(), limits.MOST_THREADS))

    def first_batches(self, positions: Sequence[int], part_bytes: int) -> Batches:
        """No block is parsed ahead, because the first is usually enough."""
        return self._parsed(
            [Ask(position, Role.EITHER) for position in positions], part_bytes, blocks_under_way=1
        )

    def bytes_for(self, rows: int, columns: int) -> int:
        return min(limits.HEAD_BYTES, int(_ROOM_FOR_LONGER_ROWS * rows * self._bytes_per_row))

    def _parsed(self, asks: Sequence[Ask], part_bytes: int, blocks_under_way: int) -> Batches:
        parser = self._parser_for(asks)
        blocks = self._blocks(part_bytes)
        pending: deque[Future[Batch]] = deque()
        rows = 0
        with ThreadPoolExecutor(blocks_under_way) as pool:
            while True:
                for block in islice(blocks, blocks_under_way - len(pending)):
                    pending.append(pool.submit(parser.parse, block, asks))
                if not pending:
                    return
                try:
                    batch = pending.popleft().result()
                except BadRowError as bad:
                    raise ReportgenError(f"Row {rows + bad.row + 1} of {self.name} {bad.problem}.") from None
                rows += len(batch)
                yield batch

    def unreadable(self, column: str) -> ReportgenError:
        return self._text.wrong_encoding()

    def _locate(self, sample: TextSample) -> None:
        """Finds the header, and the bytes from `_start` to `_stop` that hold the rows."""
        content, separator = sample.content, sample.separator
        first = list(islice(records(content, separator), layout.HEAD_ROWS))
        head = [record.cells for record in first]
        starts = [0, *(record.end for record in first)]
        limits.check_width(max(map(layout.used_width, head), default=0), self.name)
        found = layout.find_layout(head)
        if found is None:
            raise EmptyTableError(self.name)
        header = content[starts[found.header] : starts[found.header + 1]].rstrip(b"\r\n")
        body = content[starts[found.first_row] : starts[-1]]
        self._first_rows = [row for row in head[found.first_row :] if layout.filled(row)]
        self._bytes_per_row = len(body) / max(1, len(self._first_rows))
        cells_per_row = _most_usual_length(self._first_rows) or len(found.names)
        names = self._aligned(found.names, cells_per_row, header.startswith(b'"') and body.startswith(b'"'))
        if any(map(_UNDECODED_BYTE.search, names)):
            raise self._text.wrong_encoding()
        self.names = layout.named(names)
        self._start = sample.start + starts[found.first_row]
        end = self._find_end(separator)
        self._stop, self.size = end.stop, end.stop - self._start
        self.mentions_totals = totals.mentions_totals(
            [*self._first_rows[:1], *end.last_rows[-totals.CLOSING_ROWS :]]
        )
        self.usual_decimal = "." if separator == "," else None
        self._parser = BlockParser(
            separator=separator,
            width=len(names),
            cells_per_row=max(cells_per_row, len(names)),
            header=header,
            bare_na_is_missing=quotes_every_string(header + b"\n" + body),
            always_tidied=separator == " " or f'{separator} "'.encode() in body,
        )
        self.notes = [*found.notes, *layout.footer_notes(end.footer), *self._notes(end, body)]

    def _notes(self, end: _TableEnd, body: bytes) -> list[str]:
        notes = []
        if self._text.encoding == "cp1252":
            notes.append("The text was read as Windows-1252.")
        if end.has_empty_rows:
            notes.append("Empty rows under the data were skipped.")
        if self._parser.bare_na_is_missing and _BARE_NA.search(body):
            notes.append("The file puts quotes around all its text, so NA without quotes is missing.")
        return notes

    def _aligned(self, names: list[str], cells_per_row: int, quoted: bool) -> list[str]:
        """The names, one for each cell of a row."""
        used = max(map(layout.used_width, self._first_rows), default=0)
        if quoted and len(names) + 1 == cells_per_row == used:  # R's write.table does not name its row names.
            return ["", *names]
        return names[: max(layout.used_width(names), cells_per_row)]

    def _find_end(self, separator: str) -> _TableEnd:
        text, stop = self._text, self._end_of_last_filled_line(separator)
        has_empty_rows = separator.encode() in text.read(stop, stop + _TAIL_BYTES)
        start = self._start if stop - self._start <= _TAIL_BYTES else text.line_end(stop - _TAIL_BYTES, stop)
        content = text.read(start, stop)
        lines = content.removesuffix(b"\n").split(b"\n")[-layout.TAIL_ROWS :] if content else []
        tail = [_cells_of_line(line, separator) for line in lines]
        kept = len(tail) - layout.count_footer(tail, len(self.names))
        # An odd quote may belong to a cell of several lines.
        if kept in (0, len(tail)) or any(line.count(b'"') % 2 for line in lines[kept - 1 :]):
            return _TableEnd(stop, tail, [], has_empty_rows)
        footer_bytes = len(b"\n".join(lines[kept:])) + (1 if content.endswith(b"\n") else 0)
        return _TableEnd(stop - footer_bytes, tail[:kept], tail[kept:], has_empty_rows)

    def _end_of_last_filled_line(self, separator: str) -> int:
        """Searches backwards in pieces, because a sheet can end in a million empty rows."""
        filler = b" \t\r\n\x1a" + separator.encode()  # Old programs for DOS end a file with Ctrl-Z.
        stop = self._text.size
        while stop > self._start:
            start = max(self._start, stop - _TAIL_BYTES)
            filled = self._text.read(start, stop).rstrip(filler)
            if filled:
                return self._text.line_end(start + len(filled), self._text.size)
            stop = start
        return stop

    def _blocks(self, size: int) -> Iterator[bytes]:
        """Whole rows, so that no cut falls inside a quoted cell."""
        text, start = self._text, self._start
        while start < self._stop:
            stop = text.line_end(start + size, self._stop)
            block = text.read(start, stop)
            # Looking for a quote is far quicker than counting them.
            if stop < self._stop and b'"' in block and block.count(b'"') % 2:
                rest = text.read(stop, text.line_end(stop + limits.MEGABYTE, self._stop))
                block += rest[: _end_of_open_cell(rest, self._parser.separator)]
            start += len(block)
            yield block

    def _parser_for(self, asks: Sequence[Ask]) -> BlockParser:
        """Arrow parses a column as numbers only where the first rows leave no doubt about the mark."""
        named = {ask.position for ask in asks if not ask.optional}
        # A column is parsed once for all its roles, and in the way that the user's own roles need.
        deciding = [ask for ask in asks if not ask.optional or ask.position not in named]
        as_text = {ask.position for ask in deciding if _needs_text(ask)}
        no_fractions = {ask.position for ask in deciding if ask.role in (Role.KEY, Role.TIME)}
        columns = {
            ask.position: [row[ask.position] for row in self._first_rows if ask.position < len(row)]
            for ask in deciding
            if ask.position not in as_text
        }
        marks = {position: self._plain_mark(cells) for position, cells in columns.items()}
        votes = Counter(mark for position, mark in marks.items() if position in named or not named)
        decimal = self._stated_decimal or ("," if votes[","] > votes["."] else ".")
        types = {}
        for position, cells in columns.items():
            if marks[position] == decimal and position not in no_fractions:
                types[position] = pa.float64()
            elif marks[position] is None and _are_mostly_whole(cells):
                types[position] = pa.int64()
        return replace(self._parser, decimal=decimal, types=types)

    def _plain_mark(self, cells: Sequence[str]) -> str | None:
        """The decimal mark, if a cell proves it and none speaks against it."""
        characters = "".join(cells)
        for mark, other in OTHER_MARK.items():
            if other not in characters and any(self._proves(mark, cell) for cell in cells):
                return mark
        return None

    def _proves(self, mark: str, cell: str) -> bool:
        """0.5 proves a decimal point. 1.250 does not, unless the user has stated the mark."""
        if not _PLAIN[mark].fullmatch(cell):
            return False
        return bool(self._stated_decimal) or not re.match(GRAMMARS[OTHER_MARK[mark]], cell.strip())


def _needs_text(ask: Ask) -> bool:
    """Labels keep their spelling, and the notes on a time that the user named quote its missing words."""
    return ask.role is Role.CATEGORY or (ask.role is Role.TIME and not ask.optional)


def _most_usual_length(rows: Sequence[Row]) -> int | None:
    lengths = Counter(map(len, rows))
    return max(lengths, key=lambda length: lengths[length], default=None)


def _cells_of_line(line: bytes, separator: str) -> Row:
    return next((record.cells for record in records(line, separator)), [])


def _are_mostly_whole(cells: Sequence[str]) -> bool:
    return 2 * sum(1 for cell in cells if _WHOLE.fullmatch(cell)) > len(cells)


def _end_of_open_cell(rest: bytes, separator: str) -> int:
    """How much of `rest` belongs to the block's last row: none if the odd quote is an inch mark."""
    closes = re.match(rb'(?:[^"]|"")*+"(?=[\r\n%s]|\Z)' % re.escape(separator.encode()), rest)
    if not closes:
        return 0
    end = closes.end()
    while end < len(rest):
        newline = rest.find(b"\n", end)
        end = len(rest) if newline < 0 else newline + 1
        if rest.count(b'"', 0, end) % 2:  # With the block's odd quote, every quote is now closed.
            break
    return end
