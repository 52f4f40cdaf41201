"""A folder of Parquet or CSV files as one source, with the columns that its `key=value` folders name."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, Texts
from reportgen.inputs.tables.converting import unreadable_cells
from reportgen.inputs.tables.folder_files import FolderFiles, files_of
from reportgen.inputs.tables.parquet import ParquetSource, defer_parquet
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, EmptyTableError, Source
from reportgen.phrases import agree, counted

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
