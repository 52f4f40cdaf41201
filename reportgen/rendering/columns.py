"""The columns of a table. With their widths stated, WeasyPrint is faster, and Word breaks no number."""

from collections.abc import Sequence
from typing import NamedTuple

from reportgen.wording.catalogue import Mark

# In characters.
PAGE_WIDTH = 104
PADDING = 3
LONGEST_UNBROKEN_WORD = 16


class Column(NamedTuple):
    position: int  # In each row.
    heading: str
    is_figure: bool
    width: float  # As a percentage of the table's.


def columns(rows: Sequence[Sequence[str | Mark]], headings: Sequence[str], layout: str) -> list[Column]:
    """Those that are not empty. `layout` has a "t" for each column of text, and an "n" for each of figures.

    Figures and marks never wrap. Text wraps as far as it must, and any spare room is shared out.
    """
    kept, least, most = [], [], []
    for k, heading in enumerate(headings):
        cells = {row[k] for row in rows} - {""}
        if not cells:
            continue
        texts = [cell if isinstance(cell, str) else f"{cell.shape}  {cell.word}" for cell in cells]
        is_unbroken = layout[k] == "n" or any(isinstance(cell, Mark) for cell in cells)
        widest = max(map(len, texts))
        word = min(
            max(len(word) for text in (heading, *texts) for word in text.split(" ")), LONGEST_UNBROKEN_WORD
        )
        kept.append(k)
        least.append(max(word, widest * is_unbroken) + PADDING)
        most.append(max(word, widest, min(len(heading), LONGEST_UNBROKEN_WORD)) + PADDING)
    unwrapped = min(max(PAGE_WIDTH - sum(least), 0) / (sum(most) - sum(least) or 1), 1)
    widths = [low + unwrapped * (high - low) for low, high in zip(least, most, strict=True)]
    return [
        Column(k, headings[k], layout[k] == "n", round(100 * width / sum(widths), 1))
        for k, width in zip(kept, widths, strict=True)
    ]
