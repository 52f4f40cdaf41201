"""How much a source may hold, and how much of it is kept in memory."""

from reportgen.errors import ReportgenError

MEGABYTE = 1 << 20

MOST_COLUMNS = 20_000
LONGEST_LINE = 16 * MEGABYTE
LONGEST_LABEL = 10_000
MOST_WORKBOOK_BYTES = 1000 * MEGABYTE  # Unpacked.
MOST_WORKBOOK_CELLS = 30_000_000
MOST_GRID_CELLS = 200_000  # A table of coefficients.
MOST_GRID_BYTES = 4 * MEGABYTE
MOST_EXPANSION = 200  # Real data shrinks 3 to 30 times under gzip.
EXPANSION_GRACE = 200 * MEGABYTE

VALUE_BYTES = 8
CACHE_BYTES = 500 * MEGABYTE
PART_BYTES = 10 * MEGABYTE
MOST_THREADS = 8  # Each holds one part in memory.
SAMPLE_BYTES = MEGABYTE  # Shows how a text file is written.
HEAD_BYTES = 2 * MEGABYTE  # Shows what each column holds.

_MOST_PREVIEW_ROWS = 5_000
_FEWEST_PREVIEW_ROWS = 50
_PREVIEW_CELLS = 100_000


def check_width(columns: int, name: str) -> None:
    """Refuses a table with too many columns. `name` is its name in messages."""
    if columns > MOST_COLUMNS:
        raise ReportgenError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep the columns that the model uses, with one row for each observation."
        )


def preview_rows(columns: int) -> int:
    """How many rows the preview of a table of this width rests on."""
    return min(_MOST_PREVIEW_ROWS, max(_FEWEST_PREVIEW_ROWS, _PREVIEW_CELLS // columns))


def rows_per_part(columns: int, part_bytes: int) -> int:
    """How many rows of this many columns fit in `part_bytes`, once they are numbers."""
    return max(1, part_bytes // (VALUE_BYTES * max(1, columns)))
