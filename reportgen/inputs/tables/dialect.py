"""How a text file separates its cells, found from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.layout import HEAD_ROWS, filled

_SEPARATORS = "\t;|,"  # On a tie the comma loses, since it is also a decimal mark.
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_BARE_IN_R = re.compile(r"\b(NA|NaN|Inf|TRUE|FALSE)\b|(?<=\d)[eE](?=[-+]?\d)")


def records(content: bytes, separator: str, *, strict: bool = False) -> Iterator[tuple[list[str], int]]:
    """Each row, and the offset at which it ends. Bytes that are not UTF-8 survive as surrogates."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
    offset = 0

    def lines() -> Iterator[str]:
        nonlocal offset
        for line in io.BytesIO(content):
            offset += len(line)
            text = line.decode(errors="surrogateescape").rstrip("\r\n").replace("\r", " ")
            yield (text.replace("\t", " ").strip() if separator == " " else text) + "\n"

    for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict):
        yield row, offset


def stated_separator(sample: bytes) -> tuple[str, int] | None:
    """The separator that a first line of `sep=;` gives, and that line's length."""
    found = _SEP_LINE.match(sample)
    if found and found[1].isascii() and found[1] not in b'"\r\0':
        return found[1].decode(), found.end()
    return None


def find_separator(sample: bytes) -> str:
    """The one that gives most rows the same number of cells."""

    def widths(separator: str) -> list[int]:
        return [len(row) for row, _ in islice(records(sample, separator), HEAD_ROWS) if filled(row)]

    def agreement(separator: str) -> int:
        counts = Counter(widths(separator)) if separator.encode() in sample else Counter()
        split = [count for width, count in counts.items() if width > 1]
        return max(split) if 4 * sum(split) > counts.total() else 0

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    if max(scores.values()):
        return max(scores, key=scores.__getitem__)
    spaced = widths(" ")
    unnamed = (0, 1) if sample.startswith(b'"') else (0,)  # R's write.table adds row names.
    return " " if len(set(spaced[1:])) == 1 and spaced[0] > 1 and spaced[1] - spaced[0] in unnamed else ","


def quotes_every_string(header_and_rows: bytes) -> bool:
    """As R's write.csv does, which leaves only a missing value as bare NA."""
    if not header_and_rows.startswith(b'"'):
        return False
    bare = _QUOTED.sub("", header_and_rows.decode(errors="replace"))
    return not re.search(r"[^\W\d]", bare) or not re.search(r"[^\W\d]", _BARE_IN_R.sub("", bare))
