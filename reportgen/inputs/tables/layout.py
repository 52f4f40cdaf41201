"""Where the table stands in a grid: titles above it, its header, a row of units, notes below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from statistics import median

from reportgen.inputs.tables.cells import SPACES
from reportgen.inputs.tables.numerals import MISSING_WORDS

Row = Sequence[str]

HEAD_ROWS = 120
TAIL_ROWS = 40

# Loose on purpose: it only tells rows of data from rows of names. Dates count too.
_FIGURE = re.compile(r"(?:[A-Z]{3} )?[^\w\[]{0,4}\d[\d\W]*(?:[eET][-+]?\d[\d\W]*Z?)?(?: [A-Z]{3})?")
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£]|°.|in \S+|[kcm]?[gmsl]|EUR|USD|GBP|units?|count|years?|days?")
_NOTE = re.compile(r"^[*#(©†]|:|(\S+ ){6}|^(source|note|generated|exported|end of)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: int  # Rows of the grid.
    first_row: int
    notes: list[str]


def filled(row: Row) -> int:
    return len(row) - list(map(str.strip, row, repeat(SPACES))).count("")


def used_width(row: Row) -> int:
    return next((place + 1 for place in reversed(range(len(row))) if row[place].strip(SPACES)), 0)


def _sort(cell: str) -> str:
    """One letter: f for a figure, w for a word, and a space for nothing."""
    text = cell.strip(SPACES)
    if _FIGURE.fullmatch(text):
        return "f"
    return "w" if text and text.lower() not in MISSING_WORDS else " "


def find_layout(head: Sequence[Row]) -> Layout | None:
    """None if the first rows of the grid are all empty."""
    sorts = {place: "".join(map(_sort, row)) for place, row in enumerate(head) if filled(row)}
    if not sorts:
        return None
    later = list(sorts.values())[len(sorts) // 2 :]
    width = max(map(len, later))
    columns = ["".join(column) for column in zip(*(row.ljust(width) for row in later), strict=True)]
    numeric = [place for place, column in enumerate(columns) if column.count("f") > column.count("w")]
    header = _header(head, sorts, numeric)
    below = [place for place in sorts if place > header]
    notes = []
    if titles := list(sorts).index(header):
        notes.append(f"Above the column names, {_lines(titles)} skipped as a title.")
    first_row = header + 1
    if len(below) > 2 and _is_units(head[below[0]], sorts[below[0]], numeric, [head[p] for p in below[1:]]):
        notes.append("The row under the column names holds units rather than data, and was skipped.")
        first_row = below[0] + 1
    names = [" ".join(cell.strip(SPACES).splitlines()) for cell in head[header]]
    return Layout(names, header, first_row, notes)


def _header(head: Sequence[Row], sorts: dict[int, str], numeric: Sequence[int]) -> int:
    """The row with most words above the point where the figures begin."""
    places = list(sorts)
    usual = median(filled(head[place]) for place in places[len(places) // 2 :])

    def is_wide(place: int) -> bool:
        row = head[place]
        beside_index = usual == 2 and len(row) == 2 and not row[0] and place == places[0]
        return 2 * filled(row) > usual or beside_index

    def is_data(place: int) -> bool:
        figures = sum(sorts[place][column : column + 1] == "f" for column in numeric)
        return 2 * figures > len(numeric) and is_wide(place)

    wide = [place for place in places if is_wide(place)] or places
    start = next((p for at, p in enumerate(wide) if all(map(is_data, wide[at : at + 3]))), None)
    above = [place for place in wide if start is not None and place < start]
    if not above:  # No figures at all, or names that are figures themselves.
        return wide[0]
    most = max(filled(head[place]) for place in above if place == above[0] or "f" not in sorts[place])
    best = [p for p in above if filled(head[p]) == most and (p == above[0] or "f" not in sorts[p])]
    # Of equals the first, since units follow names; but a gap ends a preamble.
    after_gap = [p for p in best[1:] if p - 1 not in sorts and p + 1 in sorts and sorts[p].count("w") == most]
    chosen = after_gap[-1] if after_gap else best[0]
    if chosen != above[0] and chosen - 1 in above and _is_named_like_data(head, chosen, places):
        return above[0]
    return chosen


def _is_named_like_data(head: Sequence[Row], place: int, places: Sequence[int]) -> bool:
    """A row without figures may be a data row whose numbers are missing."""
    return any(cell.strip(SPACES).lower() in MISSING_WORDS for cell in head[place]) or _recurs(
        head[place], [head[later] for later in places if later > place]
    )


def _recurs(row: Row, others: Sequence[Row]) -> bool:
    words = [(place, cell) for place, cell in enumerate(row) if _sort(cell) == "w"]
    return any(
        other[place : place + 1] == [cell] for other in others if other != row for place, cell in words
    )


def _is_units(row: Row, sorts: str, numeric: Sequence[int], others: Sequence[Row]) -> bool:
    """Words where numbers belong. One stray word in a real row must not pass for that."""
    if not set("".join(row)) - set("-–—= "):  # A dash for "no unit", or a rule.
        return True
    words = [row[place].strip(SPACES) for place in numeric if sorts[place : place + 1] == "w"]
    if not words or "f" in sorts or _recurs(row, others):
        return False
    signs = sum(bool(_UNIT.fullmatch(cell.strip(SPACES))) for cell in row)
    if sorts.count("w") > len(words):  # It has a label, as a real row would.
        return signs >= 2
    return signs >= 1 or len(words) >= 2


def count_footer(tail: Sequence[Row], width: int) -> int:
    """How many of the last rows are empty or are notes, such as the source of the data."""
    footer = 0
    for count, row in enumerate(reversed(tail), 1):
        cells = [cell.strip(SPACES) for cell in row if cell.strip(SPACES)]
        if not cells:
            footer = count  # What stands between here and the end was all words.
        elif width < 2 or len(cells) > (width + 1) // 2 or _sort(cells[0]) != "w" or not row[0].strip():
            break
        elif len(row) == 1 or (_NOTE.search(cells[0]) and (len(cells) == 1 or len(row) < width)):
            footer = count  # A sentence without quotes is cut at its commas.
        elif len(cells) > 1 and not cells[0].endswith(":"):
            break
    return footer


def footer_notes(footer: Sequence[Row]) -> list[str]:
    lines = sum(1 for row in footer if filled(row))
    return [f"Under the data, {_lines(lines)} skipped as notes."] if lines else []


def named(names: Sequence[str]) -> list[str]:
    """A column without a name is called what pandas calls it."""
    return [name or f"Unnamed: {place}" for place, name in enumerate(names)]


def _lines(count: int) -> str:
    return "1 line was" if count == 1 else f"{count:,} lines were"
