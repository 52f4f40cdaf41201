"""Open a file or a frame as a table of clean columns.

Each format is a `Source` of raw cells, and one reader, in `table`, does the rest:

    opening, files        choose the source: delimited, workbooks, parquet, arrow, statistical, folders,
                          frames or dask_frames
    survey                counts what each column holds, with numerals, dates and durations
    meaning, settling     decide how the column is read, or refuse it
    rules, parts          clean it, with keys, and keep the result
    totals                finds rows that only sum other rows
    sampling, choosing    judge every column by its first rows, with people

`base` has all that the rest of the package needs to know.
"""

from reportgen.inputs.tables.files import read_cells, variable_labels
from reportgen.inputs.tables.opening import is_table, open_table, table_from_bytes

__all__ = ["is_table", "open_table", "read_cells", "table_from_bytes", "variable_labels"]
