"""What each format gives the common reader: names, and batches of raw cells."""

import io
import pickle
import tempfile
import threading
import unicodedata
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, Generic, NamedTuple, TypeVar

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Part, Role
from reportgen.inputs.tables.cells import SPACES, Cells
from reportgen.inputs.tables.inference import Rules
from reportgen.inputs.tables.profile import ColumnProfile

_LONGEST_DETAIL = 200  # Characters of a library's own message.


class EmptyTableError(ReportgenError):
    """A source without even a header. Among the files of a folder, that is no fault."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty. Give a table with column names and rows of data.")


class DamagedDataError(ReportgenError):
    """A library could not decode a file. The fault may lie in one of the columns asked for."""


class Ask(NamedTuple):
    """A column that is wanted from a source, by its place among the source's names."""

    position: int
    role: Role
    optional: bool = False  # It may neither stop the reading nor change how another column is read.


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of the columns asked for."""

    cells: Sequence[Cells]
    bytes_read: int = 0
    skipped_rows: int = 0  # Empty rows, and the header where it is repeated.

    def __len__(self) -> int:
        return len(self.cells[0])


@dataclass(frozen=True)
class Deferred:
    """Rows that stay where they are, and are fetched each time that a part is loaded."""

    profiles: Sequence[ColumnProfile]
    parts: Callable[[Rules], Sequence[Part]]


Batches = Generator[Batch, None, None]


class Source(ABC):
    """A table in one format. A new format sets `name` and `names`, and implements `batches`."""

    name: str  # As messages call it.
    names: Sequence[str]
    notes: Sequence[str] = ()
    index_names: Collection[str] = ()  # Can be asked for, but are never chosen as inputs.
    people_names: Collection[str] = ()  # The columns that the source itself says identify people.
    size: int | None = None  # In bytes, for the progress bar.
    in_memory = False
    mentions_totals = False  # A row at either end has a label such as "Total".
    usual_decimal: str | None = None  # Holds where no column shows the mark.

    @abstractmethod
    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        """All data rows, from the first, as many times as it is called."""

    def first_batches(self, positions: Sequence[int], part_bytes: int) -> Batches:
        """These columns in `Role.EITHER`, for a caller that stops after the first rows."""
        return self.batches([Ask(position, Role.EITHER, optional=True) for position in positions], part_bytes)

    def bytes_for(self, rows: int, columns: int) -> int:
        """The `part_bytes` with which `first_batches` gives about this many rows at once."""
        return limits.VALUE_BYTES * rows * columns if self.in_memory else limits.HEAD_BYTES

    def ask(self, name: str, role: Role) -> Ask:
        """What to ask `batches` for, to have this column in this role."""
        return Ask(self.position(name), role)

    def deferred(self, asks: Sequence[Ask]) -> Deferred | None:
        """Given by a source that is better read again than cached."""
        return None

    def decodes(self, asks: Sequence[Ask]) -> bool:
        """Whether all rows of these columns can be decoded. It takes a pass over the data."""
        try:
            for _ in self.batches(asks, limits.PART_BYTES):
                pass
        except DamagedDataError:
            return False
        return True

    def unreadable(self, column: str) -> ReportgenError:
        """The error for a column whose cells are neither numbers nor text."""
        return ReportgenError(
            f"Column '{column}' holds lists, bytes or other values that are not numbers, dates or labels. "
            "Convert it, or leave it out."
        )

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            found.setdefault(folded_name(name), []).append(position)
        return found

    def positions(self, name: str) -> list[int]:
        """The columns that `name` may mean: exact matches if there are any."""
        alike = self._by_folded_name.get(folded_name(name), [])
        return [position for position in alike if self.names[position] == name] or alike

    def position(self, name: str) -> int:
        """The one column that `name` means. Raises if there is none, or more than one."""
        found = self.positions(name)
        if not found:
            raise ReportgenError(f"{self.name} has no column '{name}'. {suggestion(name, self.names)}")
        if len(found) > 1:
            raise ReportgenError(
                f"{self.name} has two columns named '{name}' (columns {found[0] + 1} and {found[1] + 1}). "
                "Rename one of them."
            )
        return found[0]


def folded_name(name: str) -> str:
    """A column's name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name.strip(SPACES)).casefold().split())


@contextmanager
def reading_as(name: str, form: str, *faults: type[BaseException]) -> Iterator[None]:
    """Turn what a library raises about a damaged file into one message.

    `name` is the file's name, `form` says what it was taken for, and `faults` are the errors to catch.
    """
    try:
        yield
    except ReportgenError:
        raise
    except faults as error:
        detail = " ".join(str(error).split())[:_LONGEST_DETAIL].rstrip(".") or type(error).__name__
        raise DamagedDataError(
            f"{name} cannot be read as {form}: {detail}. It may be damaged or cut short; save it again."
        ) from error


# Keep what was parsed: in memory up to a budget, and past it in a temporary file.

T = TypeVar("T")


@contextmanager
def needing_disk() -> Iterator[None]:
    """Turns a failure to write a scratch file into a message."""
    try:
        yield
    except OSError as error:
        raise ReportgenError(
            f"The data needs room in the temporary folder, and writing there failed: {error.strerror}. "
            "Free some space, or set TMPDIR to another folder."
        ) from error


def scratch_file() -> IO[bytes]:
    """A private file without a name, so that nothing is left behind however the process ends."""
    with needing_disk():
        return tempfile.TemporaryFile(prefix="reportgen-")


@dataclass(frozen=True)
class Held(Generic[T]):
    """Content that stayed in memory, and its size in bytes."""

    content: T
    size: int = 0

    def load(self) -> T:
        return self.content


@dataclass(frozen=True)
class Spilled(Generic[T]):
    """Content that went to the cache's file."""

    cache: "Cache"
    offset: int

    def load(self) -> T:
        return self.cache.fetch(self.offset)

    def __reduce__(self) -> tuple[Callable[[T], Held[T]], tuple[T]]:
        return Held, (self.load(),)  # Another process cannot reach the file.


class Cache:
    """`budget` is how many bytes stay in memory. One thread keeps content, and any thread may load it."""

    def __init__(self, budget: float) -> None:
        self._room = budget
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, content: T, size: int) -> Held[T] | Spilled[T]:
        """Stores content of `size` bytes, and gives the handle that loads it."""
        if size <= self._room:
            self._room -= size
            return Held(content, size)
        if self._file is None:
            self._file = scratch_file()
            weakref.finalize(self, self._file.close)
        with self._lock, needing_disk():
            offset = self._file.seek(0, io.SEEK_END)
            pickle.dump(content, self._file, protocol=pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        return Spilled(self, offset)

    def take(self, kept: Held[T] | Spilled[T]) -> T:
        """The content, whose room is free again."""
        if isinstance(kept, Held):
            self._room += kept.size
        return kept.load()

    def fetch(self, offset: int) -> Any:
        """The content that was spilled at this offset."""
        assert self._file is not None
        with self._lock:
            self._file.seek(offset)
            return pickle.load(self._file)  # Only what `keep` wrote, in a file that has no name.
