"""A pandas frame, or a dict of columns, as a source. Neither is ever changed."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays, limits
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, Texts, from_arrow, from_numpy, from_objects, label_of
from reportgen.inputs.tables.source import Ask, Batch, Batches, Source


def from_pandas(series: Any, role: Role) -> Cells:
    """A Series, an Index or one of pandas' own arrays."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_numpy(np.asarray(series), role)
    array = getattr(series, "array", series)
    if dtype.name == "category":
        if role in (Role.NUMBER, Role.TIME) and dtype.categories.dtype.kind in "iuf":
            return Cells(arrays.spread(dtype.categories.to_numpy(np.float64), array.codes, np.nan))
        labels = arrays.strings([label_of(each) for each in dtype.categories])
        return Cells(texts=Texts.of(array.codes.astype(np.int32), labels, declared=True))
    if dtype.name.startswith("period") and role is not Role.CATEGORY:
        return from_numpy(np.asarray(array.to_timestamp()), role)
    if hasattr(array, "__arrow_array__") and not dtype.name.startswith(("period", "interval")):
        return from_arrow(array.__arrow_array__(), role)
    if dtype.kind == "M":
        return from_numpy(np.asarray(array.tz_convert(None)), role)
    return from_numpy(np.asarray(array), role)


class ColumnsSource(Source):
    """Columns that are already in memory."""

    in_memory = True
    skipped_rows = 0

    def __init__(self, name: str, names: Sequence[str], rows: int) -> None:
        self.name, self.names, self._rows = name, names, rows

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        step = limits.rows_per_part(len(asks), part_bytes)
        columns = [(self.column(position), role) for position, role in asks]
        for start in range(0, self._rows, step):
            rows = slice(start, start + step)
            cells = [
                _cells(column if self._rows <= step else getattr(column, "iloc", column)[rows], role)
                for column, role in columns
            ]
            yield Batch(cells, skipped_rows=0 if start else self.skipped_rows)

    @abstractmethod
    def column(self, position: int) -> Any: ...


class PandasSource(ColumnsSource):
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


class DictSource(ColumnsSource):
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
    if hasattr(column, "to_arrow"):
        return column.to_arrow()
    if isinstance(column, np.ma.MaskedArray) and column.ndim == 1:
        return column.tolist()  # None where it is masked.
    if isinstance(column, list | tuple | range | pa.Array | pa.ChunkedArray):
        return column
    if getattr(column, "ndim", 0) == 1 and type(column).__module__.startswith(("numpy", "pandas")):
        return column
    raise ReportgenError(
        f"Column '{name}' is of type {type(column).__name__}, and not one value for each row. "
        "Give a list or a one-dimensional array."
    )


def _cells(column: Any, role: Role) -> Cells:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return from_arrow(column, role)
    return from_pandas(column, role) if hasattr(column, "dtype") else from_objects(column, role)
