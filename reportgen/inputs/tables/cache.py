"""Keep what was parsed: in memory up to a budget, and past it in a temporary file."""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, Generic, TypeVar

from reportgen.errors import ReportgenError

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
