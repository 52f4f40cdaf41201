"""Arrow tables, and Feather, Arrow and Parquet files, as sources."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Part, Role
from reportgen.inputs.tables.cells import Cells, FieldMetadata, from_arrow
from reportgen.inputs.tables.inference import Rules
from reportgen.inputs.tables.profile import ColumnProfile
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, Source, reading_as
from reportgen.inputs.tables.table import ConvertingPart

# Arrow tables, and Feather and Arrow files, as sources.

ArrowRows: TypeAlias = pa.Table | pa.RecordBatch

FILE_MAGIC = b"ARROW1\0\0"
FEATHER_V1_MAGIC = b"FEA1\0\0\0\0"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class ArrowSource(Source):
    """`read_rows` gives the rows in order, as tables or record batches of any length."""

    def __init__(
        self, name: str, schema: pa.Schema, read_rows: Callable[[], Iterable[ArrowRows]], in_memory: bool
    ) -> None:
        self.name, self.names, self.index_names = name, schema.names, pandas_index_names(schema)
        self.in_memory, self._read_rows = in_memory, read_rows

    @classmethod
    def of_table(cls, table: ArrowRows, name: str = "The table") -> "ArrowSource":
        """A table that is in memory."""
        return cls(name, table.schema, lambda: [table], in_memory=True)

    @classmethod
    def of_file(cls, path: Path, name: str) -> "ArrowSource":
        """A Feather file of either version, or a file that holds an Arrow stream."""
        with reading_arrow(name, "Feather"), pa.OSFile(str(path)) as file:
            magic = file.read(len(FILE_MAGIC))
            file.seek(0)
            if magic == FEATHER_V1_MAGIC:
                return cls.of_table(_read_feather_v1(file), name)
            is_stream = magic != FILE_MAGIC
            schema = (pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)).schema
            if is_stream:
                _check_end_of_stream(file, magic)
        return cls(name, schema, lambda: _record_batches(path, is_stream), in_memory=False)

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        step = limits.rows_per_part(len(asks), part_bytes)
        columns = [(ask.position, ask.role) for ask in asks]
        with reading_arrow(self.name, "an Arrow table"):
            for table in self._read_rows():
                for start in range(0, table.num_rows, step):
                    yield Batch(cells_of(table.slice(start, step), columns))


def reading_arrow(name: str, form: str) -> AbstractContextManager[None]:
    """Turns Arrow's complaints about a file into one message."""
    return reading_as(name, form, pa.ArrowException, OSError, ValueError)


def cells_of(table: ArrowRows, columns: Iterable[tuple[str | int, Role]]) -> list[Cells]:
    """The cells of these columns, each given by its name or position, and its role."""
    schema = table.schema
    keeps_order = bool({b"pandas", b"r"} & set(schema.metadata or ()))
    found = []
    for key, role in columns:
        cells = from_arrow(table.column(key), role, keeps_order=keeps_order)
        if cells.texts is not None and cells.texts.declared:
            level_codes = FieldMetadata.of(schema.field(key)).level_codes
            cells = replace(cells, texts=replace(cells.texts, level_codes=level_codes))
        found.append(cells)
    return found


def pandas_index_names(schema: pa.Schema) -> set[str]:
    """The columns in which pandas saved a frame's index."""
    try:
        index_columns = json.loads(schema.metadata[b"pandas"])["index_columns"]
        return {each for each in index_columns if isinstance(each, str)}
    except (TypeError, KeyError, ValueError):
        return set()


def _record_batches(path: Path, is_stream: bool) -> Iterator[pa.RecordBatch]:
    with closing(pa.OSFile(str(path))) as file:
        if is_stream:
            batches = pa.ipc.open_stream(file)
        else:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        for batch in batches:
            batch.validate(full=True)  # Unlike Parquet, the buffers are used as they are found.
            yield batch


def _check_end_of_stream(file: pa.NativeFile, start: bytes) -> None:
    """Arrow takes the end of the file for the end of a stream, so a cut between batches would pass."""
    # Streams from before 2019 have no 0xFFFFFFFF before each message, nor before their end.
    marker = _END_OF_STREAM if start[:4] == _END_OF_STREAM[:4] else _END_OF_STREAM[4:]
    if file.read_at(len(marker), file.size() - len(marker)) != marker:
        raise ValueError("the stream has no end mark")


def _read_feather_v1(file: pa.NativeFile) -> pa.Table:
    """The first version is read whole, because it has no batches."""
    import pyarrow.feather

    table = pyarrow.feather.read_table(file)
    table.validate(full=True)
    # Only R and pandas wrote this version, and both choose the order of their categories.
    return table.replace_schema_metadata({"r": ""})


# Parquet files as sources.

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

    return Deferred(_profiles(files, width), parts)


def _profiles(files: Sequence[tuple[ParquetSource, Sequence[Ask]]], width: int) -> list[ColumnProfile]:
    """Only the columns that some file stores as text are read, and no key. The others' types say enough."""
    profiles = [ColumnProfile() for _ in range(width)]
    blanks = [[source.blank(ask) for ask in asks] for source, asks in files]
    _, first_asks = files[0]
    textual = [
        place
        for place, ask in enumerate(first_asks)
        if ask.role is not Role.KEY and any(each[place].texts is not None for each in blanks)
    ]
    for (source, asks), blank in zip(files, blanks, strict=True):
        for profile, cells in zip(profiles, blank, strict=True):
            profile.extend(ColumnProfile.of(cells))
        if not textual:
            continue
        for batch in source.batches([asks[place] for place in textual], limits.PART_BYTES):
            for place, cells in zip(textual, batch.cells, strict=True):
                profiles[place].extend(ColumnProfile.of(cells))
    return profiles
