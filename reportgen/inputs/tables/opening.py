"""Open anything that is a table."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import files
from reportgen.inputs.tables.arrow import ArrowSource
from reportgen.inputs.tables.base import Reading, Table
from reportgen.inputs.tables.frames import DictSource, PandasSource, PolarsSource
from reportgen.inputs.tables.source import Source
from reportgen.inputs.tables.table import SourceTable

_NO_OPTIONS = Reading()


def _dask(frame: Any) -> Source:
    from reportgen.inputs.tables.dask_frames import DaskSource

    return DaskSource(frame)


# By package and class name, so that no package is imported only to be asked.
_FRAMES: Mapping[tuple[str, str], Callable[[Any], Source]] = {
    ("pandas", "DataFrame"): PandasSource,
    ("polars", "DataFrame"): PolarsSource,
    ("polars", "LazyFrame"): lambda frame: PolarsSource(frame.collect()),
    ("pyarrow", "Table"): ArrowSource.of_table,
    ("pyarrow", "RecordBatch"): ArrowSource.of_table,
    ("pyarrow", "RecordBatchReader"): lambda reader: ArrowSource.of_table(reader.read_all()),
    ("dask", "DataFrame"): _dask,
    ("dask_expr", "DataFrame"): _dask,
}


def _frame_opener(source: object) -> Callable[[Any], Source] | None:
    for base in type(source).__mro__:
        package = str(base.__module__).partition(".")[0]
        if (package, base.__name__) in _FRAMES:
            return _FRAMES[package, base.__name__]
    return DictSource if isinstance(source, Mapping) else None


def is_table(source: object) -> bool:
    """Whether this is a path or a frame, as opposed to a fitted model."""
    return isinstance(source, str | os.PathLike) or _frame_opener(source) is not None


def open_table(source: object, reading: Reading = _NO_OPTIONS) -> Table:
    """A path, a frame or a dict of columns as a table. Only a file's first rows are read here."""
    if isinstance(source, str | os.PathLike):
        return SourceTable(files.open_path(os.fsdecode(source), reading), reading)
    if opener := _frame_opener(source):
        return SourceTable(opener(source), reading)
    raise ReportgenError(
        f"The data is of type {type(source).__name__}, which is not a table. Give the path of a file, a "
        "pandas, Polars, Arrow or Dask frame, or a dict of columns."
    )


def table_from_bytes(content: bytes, name: str, reading: Reading = _NO_OPTIONS) -> Table:
    """CSV text or Parquet that is held in memory."""
    return SourceTable(files.open_bytes(content, name, reading), reading)
