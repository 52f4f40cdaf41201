"""Where the table stands in a grid: titles above it, its header, a row of units, notes below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat, zip_longest
from statistics import median
from typing import Literal

from reportgen.inputs.tables.cells import SPACES
from reportgen.inputs.tables.numerals import MISSING_WORDS

Row = Sequence[str]
_Content = Literal["figure", "word", "nothing"]

HEAD_ROWS = 120
TAIL_ROWS = 40
_ROWS_THAT_START_THE_DATA = 3  # One row of figures alone may belong to a preamble.
_FEWEST_ROWS_UNDER_UNITS = 2

# Loose on purpose: it only tells rows of data from rows of names. Dates count too.
_FIGURE = re.compile(r"(?:[A-Z]{3} )?[^\w\[]{0,4}\d[\d\W]*(?:[eET][-+]?\d[\d\W]*Z?)?(?: [A-Z]{3})?")
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£]|°.|in \S+|[kcm]?[gmsl]|EUR|USD|GBP|units?|count|years?|days?")
_NOTE = re.compile(r"^[*#(©†]|:|(\S+ ){6}|^(source|note|generated|exported|end of)", re.IGNORECASE)
_MISSING = frozenset(MISSING_WORDS)


@dataclass(frozen=True)
class GridLayout:
    """The column names, the rows of the grid that hold them and the first data, and what was skipped."""

    names: list[str]
    header: int
    first_row: int
    notes: list[str]


@dataclass(frozen=True)
class _GridRow:
    """A row that is not empty."""

    place: int  # Among all rows of the grid.
    cells: Row
    contents: list[_Content]

    def holds(self, column: int, content: _Content) -> bool:
        return column < len(self.contents) and self.contents[column] == content


def filled(row: Row) -> int:
    """How many cells are not blank."""
    # With `map`, because this runs for every row of a file that needs tidying.
    return len(row) - list(map(str.strip, row, repeat(SPACES))).count("")


def used_width(row: Row) -> int:
    """The number of cells up to the last one that is not blank."""
    width = len(row)
    while width and not row[width - 1].strip(SPACES):
        width -= 1
    return width


def find_layout(head: Sequence[Row]) -> GridLayout | None:
    """The layout that the first rows of a grid show, or None if they are all empty."""
    rows = [_GridRow(place, row, list(map(_content, row))) for place, row in enumerate(head) if filled(row)]
    if not rows:
        return None
    numeric = _numeric_columns(rows)
    header = _header(rows, numeric)
    titles = sum(row.place < header.place for row in rows)
    below = rows[titles + 1 :]
    first_row, notes = header.place + 1, []
    if titles:
        notes.append(f"Above the column names, {_lines_were(titles)} skipped as a title.")
    if len(below) > _FEWEST_ROWS_UNDER_UNITS and _is_units(below[0], numeric, below[1:]):
        notes.append("The row under the column names holds units rather than data, and was skipped.")
        first_row = below[0].place + 1
    names = [" ".join(cell.strip(SPACES).splitlines()) for cell in header.cells]
    return GridLayout(names, header.place, first_row, notes)


def count_footer(tail: Sequence[Row], width: int) -> int:
    """How many of the last rows are empty or are notes, such as the source of the data."""
    footer = 0
    for count, row in enumerate(reversed(tail), 1):
        cells = [cell.strip(SPACES) for cell in row if cell.strip(SPACES)]
        if not cells:
            footer = count  # What stands between here and the end was all words.
            continue
        starts_with_a_word = bool(row[0].strip()) and _content(cells[0]) == "word"
        if width < 2 or len(cells) > (width + 1) // 2 or not starts_with_a_word:
            break
        # A sentence without quotes is cut at its commas, but into fewer cells than a row has.
        is_note = _NOTE.search(cells[0]) and (len(cells) == 1 or len(row) < width)
        if len(row) == 1 or is_note:
            footer = count
        elif len(cells) > 1 and not cells[0].endswith(":"):
            break
    return footer


def footer_notes(footer: Sequence[Row]) -> list[str]:
    """What the report says of the rows that `count_footer` found."""
    lines = sum(1 for row in footer if filled(row))
    return [f"Under the data, {_lines_were(lines)} skipped as notes."] if lines else []


def named(names: Sequence[str]) -> list[str]:
    """A column without a name is called what pandas calls it."""
    return [name or f"Unnamed: {place}" for place, name in enumerate(names)]


def _content(cell: str) -> _Content:
    text = cell.strip(SPACES)
    if _FIGURE.fullmatch(text):
        return "figure"
    return "word" if text and text.lower() not in _MISSING else "nothing"


def _later_half(rows: Sequence[_GridRow]) -> Sequence[_GridRow]:
    """Rows that are surely data, however long the preamble."""
    return rows[len(rows) // 2 :]


def _numeric_columns(rows: Sequence[_GridRow]) -> list[int]:
    columns = zip_longest(*(row.contents for row in _later_half(rows)))
    return [place for place, column in enumerate(columns) if column.count("figure") > column.count("word")]


def _header(rows: Sequence[_GridRow], numeric: Sequence[int]) -> _GridRow:
    """The row with most words above the point where the figures begin."""
    wide = _wide_rows(rows)
    above = _rows_above_the_figures(wide, numeric)
    if not above:  # No figures at all, or names that are figures themselves.
        return (wide or rows)[0]
    candidates = [above[0], *(row for row in above[1:] if "figure" not in row.contents)]
    most = max(filled(row.cells) for row in candidates)
    chosen, *equals = [row for row in candidates if filled(row.cells) == most]
    # Of equals the first, since units follow names; but a gap ends a preamble.
    places = {row.place for row in rows}
    for row in equals:
        if row.place - 1 not in places and row.place + 1 in places and row.contents.count("word") == most:
            chosen = row
    follows_a_wide_row = any(row.place == chosen.place - 1 for row in above)
    if follows_a_wide_row and _is_named_like_data(chosen, rows):
        return above[0]
    return chosen


def _wide_rows(rows: Sequence[_GridRow]) -> list[_GridRow]:
    """The rows that fill more than half as many cells as the data do. A title fills one or two."""
    usual = median(filled(row.cells) for row in _later_half(rows))
    first = rows[0]
    names_one_column_beside_an_index = usual == 2 and len(first.cells) == 2 and not first.cells[0]
    return [
        row
        for row in rows
        if 2 * filled(row.cells) > usual or (row is first and names_one_column_beside_an_index)
    ]


def _rows_above_the_figures(wide: Sequence[_GridRow], numeric: Sequence[int]) -> Sequence[_GridRow]:
    def is_data(row: _GridRow) -> bool:
        return 2 * sum(row.holds(column, "figure") for column in numeric) > len(numeric)

    for start in range(len(wide)):
        if all(map(is_data, wide[start : start + _ROWS_THAT_START_THE_DATA])):
            return wide[:start]
    return []


def _is_named_like_data(row: _GridRow, rows: Sequence[_GridRow]) -> bool:
    """A row without figures may be a data row whose numbers are missing."""
    if any(cell.strip(SPACES).lower() in _MISSING for cell in row.cells):
        return True
    return _recurs(row, [later for later in rows if later.place > row.place])


def _recurs(row: _GridRow, others: Sequence[_GridRow]) -> bool:
    """Whether one of the row's words stands in the same column of a different row, as a label does."""
    words = [column for column, content in enumerate(row.contents) if content == "word"]
    return any(
        other.holds(column, "word") and other.cells[column] == row.cells[column]
        for other in others
        if other.cells != row.cells
        for column in words
    )


def _is_units(row: _GridRow, numeric: Sequence[int], others: Sequence[_GridRow]) -> bool:
    """Words where numbers belong. One stray word in a real row must not pass for that."""
    if set("".join(row.cells)) <= set("-–—= "):  # A dash for "no unit", or a rule.
        return True
    words_for_numbers = sum(row.holds(column, "word") for column in numeric)
    if not words_for_numbers or "figure" in row.contents or _recurs(row, others):
        return False
    known_units = sum(1 for cell in row.cells if _UNIT.fullmatch(cell.strip(SPACES)))
    if row.contents.count("word") > words_for_numbers:  # It has a label, as a real row would.
        return known_units >= 2
    return known_units >= 1 or words_for_numbers >= 2


def _lines_were(count: int) -> str:
    return "1 line was" if count == 1 else f"{count:,} lines were"
