"""A pandas or Polars frame, or a dict of columns, as a source. None of them is ever changed."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, from_arrow, from_objects, from_pandas
from reportgen.inputs.tables.source import Ask, Batch, Batches, Source


class ColumnsSource(Source):
    """Columns that are already in memory."""

    in_memory = True
    skipped_rows = 0

    def __init__(self, name: str, names: Sequence[str], rows: int) -> None:
        self.name, self.names, self._rows = name, names, rows

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        step = limits.rows_per_part(len(asks), part_bytes)
        columns = [self.column(ask.position) for ask in asks]
        for start in range(0, self._rows, step):
            # Slicing thousands of pandas columns takes time, so a table of one batch is not sliced.
            pieces = columns if self._rows <= step else [_sliced(c, start, start + step) for c in columns]
            cells = [_cells(piece, ask.role) for piece, ask in zip(pieces, asks, strict=True)]
            yield Batch(cells, skipped_rows=0 if start else self.skipped_rows)

    @abstractmethod
    def column(self, position: int) -> Any:
        """All rows of a column, as a list or as an array of NumPy, pandas or Arrow."""


class PandasSource(ColumnsSource):
    """A pandas frame's columns, followed by the levels of its index that have names of their own."""

    def __init__(self, frame: Any) -> None:
        self._frame, self._labels = frame, list(frame.columns)
        names = [str(label) for label in self._labels]
        self._levels = [
            level
            for level, name in enumerate(frame.index.names)
            if name is not None and str(name) not in names
        ]
        self.index_names = [str(frame.index.names[level]) for level in self._levels]
        super().__init__("The frame", [*names, *self.index_names], len(frame))

    def column(self, position: int) -> Any:
        if position >= len(self._labels):
            return self._frame.index.get_level_values(self._levels[position - len(self._labels)])
        label = self._labels[position]
        by_label = isinstance(label, str) and self._frame.columns.is_unique  # Several times quicker.
        return self._frame[label] if by_label else self._frame.iloc[:, position]


class PolarsSource(ColumnsSource):
    """A Polars frame, of which only the columns that are asked for are converted."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        super().__init__("The frame", frame.columns, frame.height)

    def column(self, position: int) -> Any:
        return _from_polars(self._frame.to_series(position))


class DictSource(ColumnsSource):
    """A mapping from names to columns of one length."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self._columns = [_sequence(str(key), column) for key, column in columns.items()]
        names, lengths = [str(key) for key in columns], [len(column) for column in self._columns]
        for key, length in zip(names, lengths, strict=True):
            if length != lengths[0]:
                raise ReportgenError(
                    f"Column '{key}' has {length:,} values, but '{names[0]}' has {lengths[0]:,}. "
                    "Give every column one value for each row."
                )
        super().__init__("The dict", names, lengths[0] if lengths else 0)

    def column(self, position: int) -> Any:
        return self._columns[position]


def _sequence(name: str, column: Any) -> Any:
    package = type(column).__module__.partition(".")[0]
    if package == "polars" and hasattr(column, "dtype"):
        return _from_polars(column)
    if isinstance(column, np.ma.MaskedArray) and column.ndim == 1:
        return column.tolist()  # None where it is masked.
    if isinstance(column, list | tuple | range | pa.Array | pa.ChunkedArray):
        return column
    if package in ("numpy", "pandas") and getattr(column, "ndim", 0) == 1:
        return column
    raise ReportgenError(
        f"Column '{name}' is of type {type(column).__name__}, and not one value for each row. "
        "Give a list or a one-dimensional array."
    )


def _from_polars(series: Any) -> Any:
    """An Arrow array, or a list for the types that Arrow lacks, such as Int128."""
    if str(series.dtype) == "Object":  # Arrow would be given the objects' addresses.
        return series.to_list()
    try:
        return series.to_arrow()
    except pa.ArrowException:
        return series.to_list()


def _sliced(column: Any, start: int, stop: int) -> Any:
    return column.iloc[start:stop] if hasattr(column, "iloc") else column[start:stop]


def _cells(column: Any, role: Role) -> Cells:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return from_arrow(column, role)
    return from_pandas(column, role) if hasattr(column, "dtype") else from_objects(column, role)
