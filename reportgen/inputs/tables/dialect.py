"""How a text file separates its cells, found from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.layout import HEAD_ROWS, filled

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
