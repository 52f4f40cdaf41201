"""CSV and its relatives as a source: find the table in the text, then parse it block by block."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import dialect, layout, limits, totals
from reportgen.inputs.tables.base import Reading, Role
from reportgen.inputs.tables.blocks import BadRowError, BlockParser
from reportgen.inputs.tables.layout import Row
from reportgen.inputs.tables.numerals import GRAMMARS, OTHER_MARK
from reportgen.inputs.tables.source import Ask, Batch, Batches, EmptyTableError, Source, reading_as
from reportgen.inputs.tables.text import Text

_EXTRA_SAMPLE_LINES = 3  # So that even the widest table shows a few rows.
_BYTES_PER_STRAY_NULL = 50  # More null bytes than this mean UTF-16, or no text at all.
_TAIL_BYTES = 64 * 1024
_BLOCKS_UNDER_WAY = 2  # Arrow's threads are then not idle while the next block is fetched.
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
    if line := dialect.separator_line(content):
        return TextSample(content[line.length :], text.start + line.length, line.separator)
    return TextSample(content, text.start, dialect.find_separator(content))


class DelimitedSource(Source):
    """The table in a text, without the titles above it and the notes below it."""

    def __init__(self, text: Text, reading: Reading) -> None:
        self.name, self._text, self._stated_decimal = text.name, text, reading.decimal
        with reading_as(text.name, "a table", csv.Error):
            self._locate(sample_of(text))

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        return self._parsed(asks, part_bytes, _BLOCKS_UNDER_WAY)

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
        records = list(islice(dialect.records(content, separator), layout.HEAD_ROWS))
        head = [record.cells for record in records]
        starts = [0, *(record.end for record in records)]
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
            bare_na_is_missing=dialect.quotes_every_string(header + b"\n" + body),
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
    return next((record.cells for record in dialect.records(line, separator)), [])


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
