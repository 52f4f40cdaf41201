"""CSV and its relatives as a source: find the table in the text, then parse it block by block."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import dialect, layout, limits, totals
from reportgen.inputs.tables.base import Reading, Role
from reportgen.inputs.tables.blocks import BadRowError, BlockParser
from reportgen.inputs.tables.layout import Row
from reportgen.inputs.tables.numerals import GRAMMARS
from reportgen.inputs.tables.source import Ask, Batch, Batches, Source, reading_as
from reportgen.inputs.tables.text import Text

_TAIL_BYTES = 64 * 1024
_PLAIN = {mark: re.compile(rf"\s*[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?\s*") for mark in ".,"}
_WHOLE = re.compile(r"\s*-?\d{1,18}\s*")


def sample_of(text: Text) -> tuple[bytes, int, str]:
    """The first lines, where they start, and the separator."""
    stop = text.line_end(text.start + limits.SAMPLE_BYTES, text.size)
    for _ in range(3):  # Even the widest table shows a few rows.
        stop = text.line_end(stop, text.size)
    sample = text.read(text.start, stop)
    if sample.count(b"\0") > 1 + len(sample) // 50:
        raise text.wrong_encoding()
    if stated := dialect.stated_separator(sample):
        return sample[stated[1] :], text.start + stated[1], stated[0]
    return sample, text.start, dialect.find_separator(sample)


class DelimitedSource(Source):
    def __init__(self, text: Text, reading: Reading) -> None:
        self.name, self._text, self._decimal = text.name, text, reading.decimal
        with reading_as(text.name, "a table", csv.Error):
            self._locate()

    def _locate(self) -> None:
        sample, start, separator = sample_of(self._text)
        records = list(islice(dialect.records(sample, separator), layout.HEAD_ROWS))
        head, ends = [row for row, _ in records], [0, *(end for _, end in records)]
        limits.check_width(max(map(layout.used_width, head), default=0), self.name)
        found = layout.find_layout(head)
        if found is None:
            raise ReportgenError(f"{self.name} is empty. Give a table with column names and rows of data.")
        header = sample[ends[found.header] : ends[found.header + 1]].rstrip(b"\r\n")
        body = sample[ends[found.first_row] : ends[-1]]
        self._rows = [row for row in head[found.first_row :] if layout.filled(row)]
        cells_per_row = Counter(map(len, self._rows)).most_common(1)[0][0] if self._rows else len(found.names)
        names = self._aligned(found.names, cells_per_row, header.startswith(b'"') and body.startswith(b'"'))
        if any("\udc80" <= letter <= "\udcff" for name in names if not name.isascii() for letter in name):
            raise self._text.wrong_encoding()
        self.names = layout.named(names)
        self._start = start + ends[found.first_row]
        self._stop, tail, footer = self._find_end(separator)
        self.size = self._stop - self._start
        self.mentions_totals = totals.mentions_totals([*self._rows[:1], *tail[-10:]])
        self.usual_decimal = "." if separator == "," else None
        as_r_writes = dialect.quotes_every_string(header + b"\n" + body)
        self.notes = [*found.notes, *layout.footer_notes(footer)]
        if self._text.encoding == "cp1252":
            self.notes.append("The text was read as Windows-1252.")
        if self._ends_in_empty_rows:
            self.notes.append("Empty rows under the data were skipped.")
        if as_r_writes and re.search(rb'(?<!["\w])NA(?!["\w])', body):
            self.notes.append("The file puts quotes around all its text, so NA without quotes is missing.")
        padded = separator == " " or (separator + ' "').encode() in body
        self._parser = BlockParser(
            separator, len(names), max(cells_per_row, len(names)), header, as_r_writes, padded, ".", {}
        )

    def _aligned(self, names: list[str], cells_per_row: int, quoted: bool) -> list[str]:
        """The names, one for each cell of a row."""
        used = max(map(layout.used_width, self._rows), default=0)
        if quoted and len(names) + 1 == cells_per_row == used:  # R's write.table does not name its row names.
            return ["", *names]
        return names[: max(layout.used_width(names), cells_per_row)]

    def _find_end(self, separator: str) -> tuple[int, list[Row], list[Row]]:
        """Where the data stops, its last rows, and the rows of notes below it."""
        text, stop = self._text, self._text.size
        filler = b" \t\r\n\x1a" + separator.encode()
        while stop > self._start:  # A sheet can end in a million empty rows.
            piece = text.read(start := max(self._start, stop - _TAIL_BYTES), stop)
            if content := len(piece.rstrip(filler)):
                stop = text.line_end(start + content, text.size)
                break
            stop = start
        self._ends_in_empty_rows = separator.encode() in text.read(stop, min(stop + _TAIL_BYTES, text.size))
        start = self._start if stop - self._start <= _TAIL_BYTES else text.line_end(stop - _TAIL_BYTES, stop)
        lines = text.read(start, stop).split(b"\n")
        lines = (lines if lines[-1] else lines[:-1])[-layout.TAIL_ROWS :]
        tail: list[Row] = [next(dialect.records(line, separator), ([], 0))[0] for line in lines]
        kept = len(tail) - layout.count_footer(tail, len(self.names))
        footer = b"\n".join(lines[kept:])
        if kept in (0, len(tail)) or any(line.count(b'"') % 2 for line in lines[kept - 1 :]):
            return stop, tail, []  # An odd quote may belong to a cell of several lines.
        ends_in_newline = text.read(stop - 1, stop) == b"\n"
        return stop - len(footer) - ends_in_newline, tail[:kept], tail[kept:]

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        parser = self._parser_for(asks)
        rows = 0
        pending: deque[Future[Batch]] = deque()
        blocks = self._blocks(part_bytes)
        # With two blocks under way, Arrow's threads are not idle while the next is fetched.
        with ThreadPoolExecutor(2) as pool:
            while True:
                pending.extend(pool.submit(parser.parse, b, asks) for b in islice(blocks, 2 - len(pending)))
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

    def _blocks(self, size: int) -> Iterator[bytes]:
        """Whole rows, so that no cut falls inside a quoted cell."""
        text, start = self._text, self._start
        while start < self._stop:
            stop = text.line_end(start + size, self._stop)
            block = text.read(start, stop)
            if stop < self._stop and b'"' in block and block.count(b'"') % 2:
                rest = text.read(stop, text.line_end(stop + limits.MEGABYTE, self._stop))
                block += rest[: _end_of_open_cell(rest, self._parser.separator)]
            start += len(block)
            yield block

    def _parser_for(self, asks: Sequence[Ask]) -> BlockParser:
        """Arrow parses a column as numbers only where the first rows leave no doubt about the mark."""
        as_text = {position for position, role in asks if role in (Role.CATEGORY, Role.TIME)}
        columns = {
            position: [row[position] for row in self._rows if position < len(row)]
            for position, _ in asks
            if position not in as_text
        }
        marks = {position: self._plain_mark(cells) for position, cells in columns.items()}
        votes = Counter(marks.values())
        decimal = self._decimal or ("," if votes[","] > votes["."] else ".")
        types = {position: pa.float64() for position, mark in marks.items() if mark == decimal}
        for position, cells in columns.items():
            if marks[position] is None and 2 * sum(map(bool, map(_WHOLE.fullmatch, cells))) > len(cells):
                types[position] = pa.int64()
        return replace(self._parser, decimal=decimal, types=types)

    def _plain_mark(self, cells: Sequence[str]) -> str | None:
        """The decimal mark, if a cell proves it and none speaks against it."""
        for mark, other in (".,", ",."):
            proofs = (
                _PLAIN[mark].fullmatch(cell)
                and (self._decimal or not re.match(GRAMMARS[other], cell.strip()))
                for cell in cells
            )
            if other not in "".join(cells) and any(proofs):
                return mark
        return None


def _end_of_open_cell(rest: bytes, separator: str) -> int:
    """How much of `rest` belongs to the block's last row: none if the odd quote is an inch mark."""
    closes = re.match(rb'(?:[^"]|"")*+"(?=[\r\n%s]|\Z)' % re.escape(separator.encode()), rest)
    if not closes:
        return 0
    end = closes.end()
    while end < len(rest):
        end = rest.find(b"\n", end) + 1 or len(rest)
        if rest.count(b'"', 0, end) % 2:
            break
    return end
