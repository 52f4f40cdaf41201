"""A folder of Parquet or CSV files as one source, with the columns that its `key=value` folders name."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrow import MAGIC, SUFFIXES, ParquetSource, defer_parquet
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, Texts, unreadable_cells
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, EmptyTableError, Source
from reportgen.phrases import agree, counted

# Which files of a folder hold its table, and in what order.

_TEXT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
# As Spark, Hive and Dask name text without an extension: part-00000, 000000_0, 0.part, part.0.
_UNNAMED_TEXT_PART = re.compile(r"([^.]*\d[^.]*|part[-_.]?\d[^.]*(\.txt)?|\d+\.part)(\.gz)?")


@dataclass(frozen=True)
class FolderFiles:
    """The files in a folder and its sub-folders, without hidden ones and markers such as _SUCCESS."""

    parts: list[Path]  # In natural order. All are Parquet, or all are text.
    are_parquet: bool
    others: list[Path]  # Neither Parquet nor CSV, such as a README.


def files_of(folder: Path, name: str) -> FolderFiles:
    """Raises if the files are not plainly the parts of one table. `name` is the folder's in messages."""
    _refuse_if_inside_a_logged_table(folder.resolve(), name)
    files = [file for file in _walk(folder, folder.resolve(), name) if file.stat().st_size]
    parquet_parts, text_parts, others = [], [], []
    for file in sorted(files, key=lambda file: _natural_order(file.relative_to(folder))):
        lowered = file.name.lower()
        if lowered.endswith(_TEXT_SUFFIXES):
            text_parts.append(file)
        elif lowered.endswith(SUFFIXES) or _is_unnamed_parquet(file):
            parquet_parts.append(file)
        elif _UNNAMED_TEXT_PART.fullmatch(lowered):
            text_parts.append(file)
        else:
            others.append(file)
    if parquet_parts and text_parts:
        raise ReportgenError(
            f"{name} holds both Parquet and CSV files, such as {parquet_parts[0].name} and "
            f"{text_parts[0].name}. Give a folder of one kind, or one file."
        )
    if not parquet_parts and not text_parts:
        raise ReportgenError(f"{name} is a folder without Parquet or CSV files. Give the data file itself.")
    return FolderFiles(parquet_parts or text_parts, bool(parquet_parts), others)


def _walk(folder: Path, root: Path, name: str) -> Iterator[Path]:
    _refuse_if_a_logged_table(folder, name)
    for path in folder.iterdir():
        is_partition = "=" in path.name and path.is_dir()
        if path.name.startswith((".", "~$")) or (path.name.startswith("_") and not is_partition):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve().parent == folder.resolve() and not path.is_symlink():  # Nor a junction.
            yield from _walk(path, root, name)
        elif not path.resolve().is_relative_to(root):  # A link to a folder inside would repeat its rows.
            raise ReportgenError(
                f"{name} holds a link, {path.name}, to a folder outside it. Copy that folder's files in if "
                "they belong to the table, or remove the link."
            )


def _refuse_if_inside_a_logged_table(folder: Path, name: str) -> None:
    """A partition of such a table has superseded files too, and Iceberg keeps its files in `data`."""
    while "=" in folder.name or folder.name == "data":
        folder = folder.parent
        _refuse_if_a_logged_table(folder, name)


def _refuse_if_a_logged_table(folder: Path, name: str) -> None:
    """These formats keep superseded files beside the current ones. Only their log tells them apart."""
    if (folder / "_delta_log").is_dir():
        kind = "a Delta Lake"
    elif (folder / ".hoodie").is_dir():
        kind = "a Hudi"
    elif any((folder / "metadata").glob("*.metadata.json*")):
        kind = "an Iceberg"
    elif (folder / "snapshot").is_dir() and (folder / "manifest").is_dir():
        kind = "a Paimon"
    else:
        return
    raise ReportgenError(
        f"{name} has the files of {kind} table, which include rows that were deleted or replaced. Export its "
        "current rows as Parquet, or load it with its own library and pass the frame to reportgen.audit."
    )


def _is_unnamed_parquet(file: Path) -> bool:
    """Hive and Athena give their files no extension. A copy such as part-0.parquet.bak is no part."""
    if re.fullmatch(r"\.[a-z]+~?", file.suffix.lower()) and file.suffix.lower() not in (".snappy", ".part"):
        return False
    with file.open("rb") as content:
        return content.read(len(MAGIC)) == MAGIC


def _natural_order(path: Path) -> list[str | int]:
    """part-2 before part-10, and alike on every system."""
    pieces = re.split("([0-9]+)", path.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


# A folder of Parquet or CSV files as one source, with the columns that its `key=value` folders name.

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class FolderSource(Source):
    """Files are opened one at a time, since a folder may hold more than a process may keep open.

    `open_text` opens a text file, given its path and its name in messages.
    """

    def __init__(self, folder: Path, name: str, open_text: Callable[[Path, str], Source]) -> None:
        self.name, self._folder, self._open_text = name, folder.absolute(), open_text
        self._files = files_of(self._folder, name)
        first = next((source for _, source in self._sources()), None)
        if first is None:
            raise EmptyTableError(name)
        self._stored_names = first.names
        keys = dict.fromkeys(key for file in self._files.parts for key in self._partition(file))
        self.names = [*first.names, *(key for key in keys if key not in first.names)]
        self.index_names = first.index_names
        self.notes = [*_notes(self._files), *first.notes]
        self.mentions_totals, self.usual_decimal = first.mentions_totals, first.usual_decimal
        self.size = sum(file.stat().st_size for file in self._files.parts)

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        for file, source in self._sources():
            in_file = [self._is_stored(ask) and not self._goes_without(source, ask) for ask in asks]
            # Even when only partition keys are wanted, some column must be read to count the rows.
            located = self._located(source, list(compress(asks, in_file))) or [Ask(0, Role.EITHER)]
            keys = self._partition(file)
            with closing(source.batches(located, part_bytes)) as batches:
                for batch in batches:
                    yield replace(batch, cells=self._completed(batch, asks, in_file, keys))

    def deferred(self, asks: Sequence[Ask]) -> Deferred | None:
        if not self._files.are_parquet or not all(map(self._is_stored, asks)):
            return None
        sources = [source for _, source in self._sources() if isinstance(source, ParquetSource)]
        if any(self._goes_without(source, ask) for source in sources for ask in asks):
            return None
        return defer_parquet([(source, self._located(source, asks)) for source in sources])

    def _sources(self) -> Iterator[tuple[Path, Source]]:
        """Each part with its source, but not the empty ones that a partition without rows leaves."""
        for file in self._files.parts:
            name = file.relative_to(self._folder).as_posix()
            if self._files.are_parquet:
                source = ParquetSource(file, name)
                if source.rows:
                    yield file, source
                continue
            try:
                text_source = self._open_text(file, name)
            except EmptyTableError:
                continue
            yield file, text_source

    def _is_stored(self, ask: Ask) -> bool:
        """Whether the column is in the files, and not in their folders' names."""
        return ask.position < len(self._stored_names)

    def _goes_without(self, source: Source, ask: Ask) -> bool:
        """Whether this file lacks the column, and may."""
        if not ask.optional or source.names == self._stored_names:
            return False
        return len(source.positions(self.names[ask.position])) != 1

    def _located(self, source: Source, asks: Sequence[Ask]) -> list[Ask]:
        """Files may order their columns differently."""
        if source.names == self._stored_names:
            return list(asks)
        return [
            source.ask(self.names[ask.position], ask.role)._replace(optional=ask.optional) for ask in asks
        ]

    def _completed(
        self, batch: Batch, asks: Sequence[Ask], in_file: Sequence[bool], keys: dict[str, str]
    ) -> list[Cells]:
        """A file's own columns, with those that it lacks and those that its folders name."""
        stored, cells = iter(batch.cells), []
        for ask, is_in_file in zip(asks, in_file, strict=True):
            if is_in_file:
                cells.append(next(stored))
            elif self._is_stored(ask):
                cells.append(unreadable_cells(len(batch)))
            else:
                value = arrays.strings([keys.get(self.names[ask.position], "")])
                cells.append(Cells(texts=Texts.of(np.zeros(len(batch), np.int32), value)))
        return cells

    def _partition(self, file: Path) -> dict[str, str]:
        """The keys and values in the names of the folders above a file."""
        folders = file.relative_to(self._folder).parent.parts
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
        return {unquote(key): "" if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _notes(files: FolderFiles) -> list[str]:
    notes = []
    if len(files.parts) > 1:
        notes.append(f"The rows of {len(files.parts):,} files were read in the order of the files' names.")
    if others := len(files.others):
        notes.append(
            f"{counted(others, 'file')} in the folder {agree(others, 'is', 'are')} neither Parquet nor CSV, "
            f"and {agree(others, 'was', 'were')} not read."
        )
    return notes
