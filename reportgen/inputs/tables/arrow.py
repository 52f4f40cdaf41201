"""Arrow tables, and Feather and Arrow files, as sources."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.converting import from_arrow
from reportgen.inputs.tables.field_metadata import FieldMetadata
from reportgen.inputs.tables.source import Ask, Batch, Batches, Source, reading_as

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
