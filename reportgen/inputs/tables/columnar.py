"""Parquet, Feather and Arrow tables as sources."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, from_arrow
from reportgen.inputs.tables.field_metadata import FieldMetadata
from reportgen.inputs.tables.parts import ConvertingPart
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, Source, reading_as
from reportgen.inputs.tables.survey import Survey
from reportgen.inputs.tables.value_labels import labelled_cells

_LARGEST_ROW_GROUP = 4  # In parts. A row group cannot be entered midway, so larger ones are cached.


def _reading_arrow(name: str, form: str) -> AbstractContextManager[None]:
    return reading_as(name, form, pa.ArrowException, OSError, ValueError)


def _cells(table: pa.Table | pa.RecordBatch, columns: Iterable[tuple[str | int, Role]]) -> list[Cells]:
    keeps_order = bool({b"pandas", b"r"} & set(table.schema.metadata or ()))
    schema = table.schema
    return [_column_cells(table.column(key), schema.field(key), role, keeps_order) for key, role in columns]


def _column_cells(array: pa.Array | pa.ChunkedArray, field: pa.Field, role: Role, keeps_order: bool) -> Cells:
    level_codes = FieldMetadata.of(field).level_codes
    if level_codes and role is Role.CATEGORY and pa.types.is_floating(field.type):
        # The audit that embedded this column read it both as numbers and as labels.
        return labelled_cells(array.to_pylist(), {float(code): label for label, code in level_codes.items()})
    cells = from_arrow(array, role, keeps_order=keeps_order)
    if level_codes and cells.texts is not None:
        return replace(cells, texts=replace(cells.texts, level_codes=level_codes))
    return cells


def _index_names(schema: pa.Schema) -> set[str]:
    """The columns in which pandas saved a frame's index."""
    try:
        return {
            each for each in json.loads(schema.metadata[b"pandas"])["index_columns"] if isinstance(each, str)
        }
    except (TypeError, KeyError, ValueError):
        return set()


class ArrowSource(Source):
    """`tables` gives the rows in order, as tables or record batches of any length."""

    def __init__(self, name: str, schema: pa.Schema, tables: Callable[[], Iterable[Any]], held: bool) -> None:
        self.name, self.names, self.index_names = name, schema.names, _index_names(schema)
        self.in_memory, self._tables = held, tables

    @classmethod
    def of_table(cls, table: pa.Table | pa.RecordBatch) -> "ArrowSource":
        return cls("The table", table.schema, lambda: [table], held=True)

    @classmethod
    def of_file(cls, path: Path, name: str) -> "ArrowSource":
        def tables() -> Iterator[pa.RecordBatch]:
            with pa.OSFile(str(path)) as file:
                is_stream = file.read(6) != b"ARROW1"
                file.seek(0)
                reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
                yield pa.RecordBatch.from_arrays(
                    [pa.nulls(0, f.type) for f in reader.schema], schema=reader.schema
                )
                for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
                    batch.validate(full=True)  # Unlike Parquet, the buffers are used as they are found.
                    yield batch

        with _reading_arrow(name, "Feather"):
            return cls(name, next(tables()).schema, tables, held=False)

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        step = limits.rows_per_part(len(asks), part_bytes)
        with _reading_arrow(self.name, "an Arrow table"):
            for table in self._tables():
                for start in range(0, table.num_rows, step):
                    cells = _cells(table.slice(start, step), asks)
                    # A view would keep the columns that were not asked for in memory too.
                    yield Batch(cells if self.in_memory else [each.copy() for each in cells])


def _open_parquet(file: Path | bytes) -> Any:
    import pyarrow.parquet

    handle = pa.BufferReader(file) if isinstance(file, bytes) else pa.OSFile(str(file))
    return pyarrow.parquet.ParquetFile(handle, pre_buffer=False, buffer_size=256 * 1024)


@dataclass(frozen=True)
class RowGroups:
    """Consecutive row groups of a Parquet file."""

    path: Path
    groups: tuple[int, ...]
    columns: tuple[tuple[str, Role], ...]

    def load(self) -> Sequence[Cells]:
        with _reading_arrow(self.path.name, "Parquet"):
            names = list(dict.fromkeys(name for name, _ in self.columns))
            table = _open_parquet(self.path).read_row_groups(self.groups, names, use_threads=False)
            return _cells(table, self.columns)


class ParquetSource(Source):
    def __init__(self, file: Path | bytes, name: str) -> None:
        self.name, self._file = name, file.absolute() if isinstance(file, Path) else file
        with _reading_arrow(name, "Parquet"):
            opened = _open_parquet(file)
            self._schema, metadata = opened.schema_arrow, opened.metadata
            self._group_rows = [
                metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)
            ]
            self.names, self.index_names = self._schema.names, _index_names(self._schema)
            self.people_names = {f.name for f in self._schema if FieldMetadata.of(f).identifies_people}
        self.rows = sum(self._group_rows)
        self.size = len(file) if isinstance(file, bytes) else file.stat().st_size

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        names = list(dict.fromkeys(self.names[position] for position, _ in asks))
        step = limits.rows_per_part(len(asks), part_bytes)
        with _reading_arrow(self.name, "Parquet"):
            for batch in _open_parquet(self._file).iter_batches(step, columns=names):
                places = {name: place for place, name in enumerate(batch.schema.names)}
                cells = _cells(batch, [(places[self.names[position]], role) for position, role in asks])
                # Arrow's buffers take twice the room of their values, and the cache keeps them.
                yield Batch(
                    [each.copy() for each in cells], (self.size or 0) * batch.num_rows // max(1, self.rows)
                )

    def deferred(self, asks: Sequence[Ask]) -> Deferred | None:
        return defer_parquet([(self, asks)])

    def can_defer(self, columns: int) -> bool:
        most_rows = limits.rows_per_part(columns, _LARGEST_ROW_GROUP * limits.PART_BYTES)
        return isinstance(self._file, Path) and max(self._group_rows, default=0) <= most_rows

    def row_groups(self, asks: Sequence[Ask]) -> Iterator[RowGroups]:
        assert isinstance(self._file, Path)
        columns = tuple((self.names[position], role) for position, role in asks)
        enough = limits.rows_per_part(len(asks), limits.PART_BYTES // 2)
        groups, rows = list[int](), 0
        for group, count in enumerate(self._group_rows):
            groups.append(group)
            rows += count
            if rows >= enough or (rows and group == len(self._group_rows) - 1):
                yield RowGroups(self._file, tuple(groups), columns)
                groups, rows = [], 0

    def blank(self, ask: Ask) -> Cells:
        """No rows of a column, which is enough to show its type."""
        return from_arrow(pa.nulls(0, self._schema.field(ask.position).type), ask.role)


def defer_parquet(files: Sequence[tuple[ParquetSource, Sequence[Ask]]]) -> Deferred | None:
    """Past the cache's budget, read the files again in each pass. Only text needs a survey."""
    width, rows = len(files[0][1]), sum(source.rows for source, _ in files)
    if 8 * width * rows <= limits.CACHE_BYTES or not all(source.can_defer(width) for source, _ in files):
        return None
    surveys = [Survey() for _ in range(width)]
    blanks = [[source.blank(ask) for ask in asks] for source, asks in files]
    textual = [place for place in range(width) if any(each[place].texts is not None for each in blanks)]
    for (source, asks), blank in zip(files, blanks, strict=True):
        for survey, cells in zip(surveys, blank, strict=True):
            survey.extend(Survey.of(cells))
        for batch in source.batches([asks[place] for place in textual], limits.PART_BYTES) if textual else ():
            for place, cells in zip(textual, batch.cells, strict=True):
                surveys[place].extend(Survey.of(cells))
    pieces = [piece for source, asks in files for piece in source.row_groups(asks)]
    return Deferred(surveys, lambda rules: [ConvertingPart(piece, rules) for piece in pieces])
