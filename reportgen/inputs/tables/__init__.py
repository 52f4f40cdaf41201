"""Open a file or a frame as a table of clean columns.

Each format is a `Source` of raw cells. One reader surveys each column over all its rows, settles
what it means, and cleans it.
"""

from reportgen.inputs.tables.files import read_cells
from reportgen.inputs.tables.opening import is_table, open_table, table_from_bytes

__all__ = ["is_table", "open_table", "read_cells", "table_from_bytes"]
