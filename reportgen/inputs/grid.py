"""The small tables that come beside the data, such as coefficients or a dictionary, as rows of text."""

from collections.abc import Sequence
from typing import Any

MOST_ROWS_ABOVE = 100  # How far down the headings are looked for.

Grid = Sequence[Sequence[str]]


def is_frame(source: object) -> bool:
    """Whether this is a pandas DataFrame. It does not import pandas to find out."""
    return hasattr(source, "itertuples")


def grid_of_frame(frame: Any) -> Grid:
    """The frame as a file would hold it. An index or headings that merely count are left out."""
    has_index, has_headings = (axis.dtype.kind not in "iu" for axis in (frame.index, frame.columns))
    rows = list(frame.astype(object).where(frame.notna(), "").itertuples(index=has_index))
    if has_headings:
        rows.insert(0, [frame.index.name or "", *frame.columns] if has_index else frame.columns)
    return [[cell_text(cell) for cell in row] for row in rows]


def cell_text(cell: object) -> str:
    """Python writes a whole float as 2.0, whatever it was rounded to."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
