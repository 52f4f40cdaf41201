"""Open a file or a frame as a table of clean columns.

Each format is a `Source` of raw cells, and one reader, in `table`, does the rest:

    opening     chooses the source: delimited, workbooks, arrow, statistical, folders, frames or dask_frames
    profile     counts what each column holds, with numerals and dates
    inference   decides how the column is read, or refuses it, and cleans it
    totals      finds rows that only sum other rows
    preview     judges every column by its first rows, with people

`base` has all that the rest of the package needs to know.
"""

from reportgen.inputs.tables.opening import (
    is_table,
    open_table,
    read_cells,
    table_from_bytes,
    variable_labels,
)

__all__ = ["is_table", "open_table", "read_cells", "table_from_bytes", "variable_labels"]
