"""Widths for a table's columns. With them WeasyPrint is faster, and never runs a table off the page."""

from reportgen.wording.measure import text_width
from reportgen.wording.words import Table

PAGE_WIDTH, TEXT_SIZE, PADDING = 476.0, 9.0, 13.0  # In points.
LONGEST_UNBROKEN = 70.0  # A longer word in a text column, or a heading, may break.


def column_widths(table: Table) -> list[str]:
    """Figures never wrap. Text and headings wrap as far as they must, and spare room is shared out."""
    least, most = [], []
    for k, (kind, heading) in enumerate(zip(table.layout, table.headings, strict=True)):
        cells = {
            cell if isinstance(cell := row[k], str) else f"■_{cell.word.replace(' ', '_')}"
            for row in table.rows
        }
        widest = max((text_width(cell, TEXT_SIZE) for cell in cells), default=0.0)
        words = [word for text in (heading, *cells) for word in text.split()]
        word = min(max((text_width(each, TEXT_SIZE) for each in words), default=0.0), LONGEST_UNBROKEN)
        least.append(max(word, widest if kind == "n" else 0.0) + PADDING)
        most.append(max(widest, min(text_width(heading, TEXT_SIZE), 2 * LONGEST_UNBROKEN), word) + PADDING)
    share = min(max((PAGE_WIDTH - sum(least)) / (sum(most) - sum(least) or 1.0), 0.0), 1.0)
    widths = [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    spare = max(PAGE_WIDTH - sum(widths), 0.0) / len(widths)
    return [f"{100 * (width + spare) / (sum(widths) + spare * len(widths)):.1f}%" for width in widths]
