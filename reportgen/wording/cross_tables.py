"""Tables that show how a category in a group is tied to another member."""

from collections.abc import Sequence

from msgspec.structs import replace

from reportgen.record.groups import CrossTable, Group
from reportgen.record.model import FEWEST_QUOTED_ROWS
from reportgen.wording import figures
from reportgen.wording.tables import TextTable, left_out
from reportgen.wording.words import Words

MOST_ROWS = 25
MOST_COLUMNS = 6  # With more levels than this, only the commonest is shown for each row.


def category_pair(group: Group) -> CrossTable | None:
    """The counts of rows in each pair of levels, if the group is just two categories."""
    if len(group.members) == 2 and group.tables and not group.tables[0].means:
        return group.tables[0]
    return None


def describe_cross_table(words: Words, whole: CrossTable) -> TextTable | None:
    """The table without its rare levels, or None if they are all that it has."""
    table = _without_rare_levels(words, whole)
    if not table.cells or not table.cells[0]:
        return None
    notes = left_out(len(table.row_levels) - MOST_ROWS, "level")
    if table != whole:
        notes.append(f"Levels of fewer than {FEWEST_QUOTED_ROWS} rows are left out.")
    first, second = words.term(table.row_term), words.term(table.column_term)
    shown = list(zip(table.row_levels, table.cells, strict=True))[:MOST_ROWS]

    if table.means:
        places = figures.places_for(max(abs(mean or 0.0) for (mean,) in table.cells), 3)
        layout = "tn"
        headings = [f"Mean {second}"]
        rows = [[level, figures.fixed(mean or 0.0, places)] for level, (mean,) in shown]
        caption = f"The mean of {second} at each level of {first}"
    elif len(table.column_levels) > MOST_COLUMNS:
        layout = "ttnn"
        headings = [f"Commonest {second}", "Rows", "Share"]
        rows = [[level, *_commonest(table.column_levels, counts)] for level, counts in shown]
        caption = f"How the levels of {first} fall among those of {second}"
    else:
        layout = "t" + "n" * len(table.column_levels)
        headings = list(table.column_levels)
        rows = [[level, *map(_count, counts)] for level, counts in shown]
        caption = f"Rows at each level of {first} and of {second}"
    return TextTable(layout, [first, *headings], rows, caption, notes)


def _without_rare_levels(words: Words, table: CrossTable) -> CrossTable:
    def quotable(term: str, levels: Sequence[str]) -> list[int]:
        column = words.record.terms[term].inputs[0]
        return [k for k, level in enumerate(levels) if not words.is_rare(column, level)]

    rows = quotable(table.row_term, table.row_levels)
    columns = quotable(table.column_term, table.column_levels)
    cells = [table.cells[i] for i in rows]
    if not table.means:
        cells = [tuple(row[j] for j in columns) for row in cells]
    return replace(
        table,
        row_levels=tuple(table.row_levels[i] for i in rows),
        column_levels=tuple(table.column_levels[j] for j in columns),
        cells=tuple(cells),
    )


def _count(rows: float | None) -> str:
    return f"{rows:,.0f}" if rows else "·"


def _commonest(levels: Sequence[str], cells: Sequence[float | None]) -> list[str]:
    """The level with the most rows, their number, and their share."""
    counts = [cell or 0.0 for cell in cells]
    most = max(counts)
    return [levels[counts.index(most)], f"{most:,.0f}", figures.percent(most / (sum(counts) or 1))]
