"""Parquet files as sources."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.arrow import cells_of, pandas_index_names, reading_arrow
from reportgen.inputs.tables.base import Part, Role
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.converting import from_arrow
from reportgen.inputs.tables.field_metadata import FieldMetadata
from reportgen.inputs.tables.parts import ConvertingPart
from reportgen.inputs.tables.rules import Rules
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, Source
from reportgen.inputs.tables.survey import Survey

MAGIC = b"PAR1"
SUFFIXES = (".parquet", ".pq", ".parq")
_LARGEST_ROW_GROUP = 6  # In parts. A row group cannot be entered midway, so larger ones are cached.
_READ_BUFFER_BYTES = 256 * 1024  # For each column. Without a buffer, Arrow reads whole row groups.


@contextmanager
def _opened(file: Path | bytes, name: str) -> Iterator[Any]:
    """The file as a `ParquetFile`. It is closed afterwards, since Windows locks an open file."""
    import pyarrow.parquet

    with (
        reading_arrow(name, "Parquet"),
        pa.BufferReader(file) if isinstance(file, bytes) else pa.OSFile(str(file)) as handle,
    ):
        # As nanoseconds, Spark's INT96 timestamps overflow outside the years 1677 to 2262.
        yield pyarrow.parquet.ParquetFile(
            handle, pre_buffer=False, buffer_size=_READ_BUFFER_BYTES, coerce_int96_timestamp_unit="us"
        )


@dataclass(frozen=True)
class RowGroups:
    """Consecutive row groups of a Parquet file, which are read each time that they are loaded."""

    path: Path
    groups: tuple[int, ...]
    columns: tuple[tuple[str, Role], ...]

    def load(self) -> Sequence[Cells]:
        names = list(dict.fromkeys(name for name, _ in self.columns))
        with _opened(self.path, self.path.name) as parquet:
            return cells_of(parquet.read_row_groups(self.groups, names, use_threads=False), self.columns)


class ParquetSource(Source):
    """A Parquet file, given by its path or its content."""

    def __init__(self, file: Path | bytes, name: str) -> None:
        self.name, self._file = name, file.absolute() if isinstance(file, Path) else file
        with _opened(file, name) as parquet:
            self._schema, metadata = parquet.schema_arrow, parquet.metadata
            self._group_rows = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]
            self._stored_names = self._schema.names
            self._read_field_metadata()
        self.rows = sum(self._group_rows)
        self.size: int = len(file) if isinstance(file, bytes) else file.stat().st_size

    def _read_field_metadata(self) -> None:
        """A report's embedded data end in a copy of each column that was read in a second role."""
        self._copies: dict[tuple[str, str], int] = {}
        self.people_names: set[str] = set()
        self.index_names: set[str] = set(pandas_index_names(self._schema))
        for position, field in enumerate(self._schema):
            metadata = FieldMetadata.of(field)
            if metadata.copy_of and metadata.role:
                self._copies[metadata.copy_of, metadata.role] = position
            if metadata.found:
                self.index_names.add(field.name)
            if metadata.identifies_people:
                self.people_names.add(metadata.copy_of or field.name)
        self.names = self._stored_names[: len(self._stored_names) - len(self._copies)]

    def ask(self, name: str, role: Role) -> Ask:
        position = self.position(name)
        return Ask(self._copies.get((self.names[position], role.name), position), role)

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        columns = self._named(asks)
        names = list(dict.fromkeys(name for name, _ in columns))
        step = limits.rows_per_part(len(asks), part_bytes)
        with _opened(self._file, self.name) as parquet:
            for batch in parquet.iter_batches(step, columns=names):
                # By place, because Arrow refuses a name that two columns share.
                places = {name: place for place, name in enumerate(batch.schema.names)}
                cells = cells_of(batch, [(places[name], role) for name, role in columns])
                yield Batch(cells, bytes_read=self.size * batch.num_rows // max(1, self.rows))

    def deferred(self, asks: Sequence[Ask]) -> Deferred | None:
        return defer_parquet([(self, asks)])

    def can_defer(self, columns: int) -> bool:
        """Whether this many columns can be read again from disk, a few row groups at a time."""
        most_rows = limits.rows_per_part(columns, _LARGEST_ROW_GROUP * limits.PART_BYTES)
        return isinstance(self._file, Path) and max(self._group_rows, default=0) <= most_rows

    def row_groups(self, asks: Sequence[Ask]) -> Iterator[RowGroups]:
        """All rows, in runs of row groups that are large enough to be worth a part."""
        assert isinstance(self._file, Path)
        columns = self._named(asks)
        enough = limits.rows_per_part(len(asks), limits.PART_BYTES // 2)
        groups: list[int] = []
        rows = 0
        for group, count in enumerate(self._group_rows):
            groups.append(group)
            rows += count
            if rows >= enough:
                yield RowGroups(self._file, tuple(groups), columns)
                groups, rows = [], 0
        if rows:
            yield RowGroups(self._file, tuple(groups), columns)

    def blank(self, ask: Ask) -> Cells:
        """No rows of a column, which is enough to show its type."""
        return from_arrow(pa.nulls(0, self._schema.field(ask.position).type), ask.role)

    def _named(self, asks: Sequence[Ask]) -> tuple[tuple[str, Role], ...]:
        return tuple((self._stored_names[ask.position], ask.role) for ask in asks)


def defer_parquet(files: Sequence[tuple[ParquetSource, Sequence[Ask]]]) -> Deferred | None:
    """Past the cache's budget, read the files again in each pass.

    Each file comes with where the same columns stand in it. None if the columns fit in the cache.
    """
    _, first_asks = files[0]
    width, rows = len(first_asks), sum(source.rows for source, _ in files)
    if limits.VALUE_BYTES * width * rows <= limits.CACHE_BYTES:
        return None
    if not all(source.can_defer(width) for source, _ in files):
        return None
    pieces = [piece for source, asks in files for piece in source.row_groups(asks)]

    def parts(rules: Rules) -> list[Part]:
        return [ConvertingPart(piece, rules) for piece in pieces]

    return Deferred(_surveys(files, width), parts)


def _surveys(files: Sequence[tuple[ParquetSource, Sequence[Ask]]], width: int) -> list[Survey]:
    """Only the columns that some file stores as text are read, and no key. The others' types say enough."""
    surveys = [Survey() for _ in range(width)]
    blanks = [[source.blank(ask) for ask in asks] for source, asks in files]
    _, first_asks = files[0]
    textual = [
        place
        for place, ask in enumerate(first_asks)
        if ask.role is not Role.KEY and any(each[place].texts is not None for each in blanks)
    ]
    for (source, asks), blank in zip(files, blanks, strict=True):
        for survey, cells in zip(surveys, blank, strict=True):
            survey.extend(Survey.of(cells))
        if not textual:
            continue
        for batch in source.batches([asks[place] for place in textual], limits.PART_BYTES):
            for place, cells in zip(textual, batch.cells, strict=True):
                surveys[place].extend(Survey.of(cells))
    return surveys
