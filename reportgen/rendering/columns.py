"""Widths for a table's columns. With them WeasyPrint is faster, and never runs a table off the page."""

from typing import NamedTuple

from reportgen.wording.measure import PAGE_WIDTH, text_width
from reportgen.wording.tables import Link, Mark, TextTable

# In points.
TEXT_SIZE = 9.0
PADDING = 13.0
MARK_SHAPE_WIDTH = 12.0  # The shape before a verdict's word, with its margin.
LONGEST_UNBROKEN_WORD = 70.0
LONGEST_UNBROKEN_HEADING = 140.0


class _WidthRange(NamedTuple):
    least: float  # With all the wrapping that is allowed.
    most: float  # With none.


def column_widths(table: TextTable) -> list[str]:
    """Each column's share of the table, as a CSS percentage.

    Figures never wrap. Text and headings wrap as far as they must, and spare room is shared out.
    """
    ranges = [_width_range(table, column) for column in range(len(table.layout))]
    least = sum(each.least for each in ranges)
    most = sum(each.most for each in ranges)
    if most <= PAGE_WIDTH:
        widths = [each.most + (PAGE_WIDTH - most) / len(ranges) for each in ranges]
    elif least < PAGE_WIDTH:
        unwrapped = (PAGE_WIDTH - least) / (most - least)
        widths = [each.least + unwrapped * (each.most - each.least) for each in ranges]
    else:
        widths = [each.least for each in ranges]
    return [f"{width / sum(widths):.1%}" for width in widths]


def _width_range(table: TextTable, column: int) -> _WidthRange:
    heading = table.headings[column]
    cells = [row[column] for row in (*table.rows, *table.more_rows)]
    texts = {cell for cell in cells if isinstance(cell, str)}
    texts |= {cell.text for cell in cells if isinstance(cell, Link)}
    marks = {cell.word for cell in cells if isinstance(cell, Mark)}

    widest_text = max((text_width(text, TEXT_SIZE) for text in texts), default=0.0)
    widest_mark = max((MARK_SHAPE_WIDTH + _bold_width(word) for word in marks), default=0.0)
    word_widths = [text_width(word, TEXT_SIZE) for text in texts for word in text.split()]
    word_widths += [_bold_width(word) for word in heading.split()]
    widest_word = min(max(word_widths, default=0.0), LONGEST_UNBROKEN_WORD)

    least = max(widest_word, widest_mark)
    if table.layout[column] == "n":
        least = max(least, widest_text)
    most = max(least, widest_text, min(_bold_width(heading), LONGEST_UNBROKEN_HEADING))
    return _WidthRange(least + PADDING, most + PADDING)


def _bold_width(text: str) -> float:
    return text_width(text, TEXT_SIZE, bold=True)
