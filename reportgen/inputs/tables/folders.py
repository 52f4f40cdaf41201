"""A folder of Parquet or CSV files as one source, with the columns that its `key=value` folders name."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, Texts
from reportgen.inputs.tables.columnar import ParquetSource, defer_parquet
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, Source

_PARQUET = (".parquet", ".pq", ".parq")
_TEXT = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class FolderSource(Source):
    """Files are opened one at a time, since a folder may hold more than a process may keep open."""

    def __init__(self, folder: Path, name: str, open_file: Callable[[Path, str], Source]) -> None:
        self.name, self._folder, self._open_file = name, folder.absolute(), open_file
        self._files = _data_files(self._folder, name)
        first = self._open(self._files[0])
        self._own_names = first.names
        self._keys = [key for key in self._partition(self._files[0]) if key not in first.names]
        self.names, self.index_names = [*first.names, *self._keys], first.index_names
        self.notes = [f"The rows of {len(self._files):,} files were read in the order of the files' names."]
        self.notes = [*self.notes, *first.notes] if len(self._files) > 1 else first.notes
        self.mentions_totals, self.usual_decimal = first.mentions_totals, first.usual_decimal
        self.size = sum(file.stat().st_size for file in self._files)

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        width = len(self._own_names)
        for file in self._files:
            source, keys = self._open(file), self._partition(file)
            own = self._located(source, [ask for ask in asks if ask.position < width])
            with closing(source.batches(own or [Ask(0, Role.EITHER)], part_bytes)) as batches:
                for batch in batches:
                    stored = iter(batch.cells)
                    cells = [
                        (
                            next(stored)
                            if position < width
                            else _constant(keys.get(self.names[position], ""), len(batch))
                        )
                        for position, _ in asks
                    ]
                    yield Batch(cells, batch.bytes_read, batch.skipped_rows)

    def deferred(self, asks: Sequence[Ask]) -> Deferred | None:
        if self._files[0].suffix.lower() not in _PARQUET or max(ask.position for ask in asks) >= len(
            self._own_names
        ):
            return None
        sources = [ParquetSource(file, self._name_of(file)) for file in self._files]
        return defer_parquet([(source, self._located(source, asks)) for source in sources])

    def _open(self, file: Path) -> Source:
        return self._open_file(file, self._name_of(file))

    def _name_of(self, file: Path) -> str:
        return file.relative_to(self._folder).as_posix()

    def _located(self, source: Source, asks: Sequence[Ask]) -> list[Ask]:
        """Files may order their columns differently."""
        if source.names == self._own_names:
            return list(asks)
        return [Ask(source.position(self.names[position]), role) for position, role in asks]

    def _partition(self, file: Path) -> dict[str, str]:
        pairs = (part.split("=", 1) for part in file.relative_to(self._folder).parts[:-1])
        return {unquote(key): "" if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _data_files(folder: Path, name: str) -> list[Path]:
    files = sorted(_walk(folder), key=_natural_order)
    parquet = [file for file in files if file.name.lower().endswith(_PARQUET)]
    text = [file for file in files if file.name.lower().endswith(_TEXT)]
    if parquet and text:
        raise ReportgenError(
            f"{name} holds both Parquet and CSV files. Give a folder of one kind, or one file."
        )
    if not parquet and not text:
        raise ReportgenError(f"{name} is a folder without Parquet or CSV files. Give the data file itself.")
    return parquet or text


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "_", "~$")):
            continue
        if not path.is_dir():
            yield path
        elif "=" in path.name and not path.is_symlink():
            yield from _walk(path)


def _natural_order(path: Path) -> list[str | int]:
    """part-2 before part-10."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split("([0-9]+)", str(path)))]


def _constant(text: str, rows: int) -> Cells:
    return Cells(texts=Texts.of(np.zeros(rows, np.int32), arrays.strings([text])))
