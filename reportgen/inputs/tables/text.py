"""A file, standard input or bytes, as UTF-8 that can be read from any offset."""

import codecs
import gzip
import io
import shutil
import threading
import weakref
import zlib
from typing import IO, cast

from reportgen.errors import ReportgenError
from reportgen.inputs.encodings import usual_encoding
from reportgen.inputs.tables import limits
from reportgen.inputs.tables.source import needing_disk, reading_as, scratch_file

_GZIP_MAGIC = b"\x1f\x8b"
_MOST_TRIMMED = 4096  # Bytes.


class Text:
    """Plain UTF-8 is read where it lies; anything else is first rewritten to a scratch file."""

    def __init__(self, file: IO[bytes], name: str, encoding: str | None) -> None:
        self.name = name
        self._lock = threading.Lock()
        weakref.finalize(self, file.close)
        file.seek(0)
        packed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        file.seek(0)
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if packed else file
        with reading_as(name, "text", OSError, EOFError, zlib.error):
            sample = stream.read(limits.SAMPLE_BYTES)
            self.encoding = _known(encoding) if encoding else _encoding_of(sample, name)
            # Old Macs end their lines so. Without any newline, the sample cannot rule that out.
            lone_returns = sample.count(b"\r") > sample.count(b"\n") + 1 or b"\n" not in sample
            if packed or lone_returns or self.encoding not in ("utf-8", "ascii"):
                stream.seek(0)
                file = self._rewritten(stream, file)
        self._file = file
        self.size = file.seek(0, io.SEEK_END)
        self.start = len(codecs.BOM_UTF8) if self.read(0, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else 0

    def read(self, start: int, stop: int) -> bytes:
        """The bytes between these offsets, or up to the end of the text."""
        length = min(stop, self.size) - start
        with self._lock:
            self._file.seek(start)
            content = self._file.read(length)
        if len(content) < length:
            raise ReportgenError(
                f"{self.name} became shorter while it was being read. Wait until it is saved, and try again."
            )
        return content

    def line_end(self, offset: int, stop: int) -> int:
        """Where the line that holds `offset` ends, or `stop` if that comes first."""
        if offset >= stop:
            return stop
        with self._lock:
            self._file.seek(offset)
            length = len(self._file.readline(limits.LONGEST_LINE))
        if length == limits.LONGEST_LINE:
            raise ReportgenError(
                f"{self.name} has a line of more than {limits.LONGEST_LINE // limits.MEGABYTE} MB. "
                "Give a table with one line for each observation."
            )
        return min(offset + length, stop)

    def wrong_encoding(self) -> ReportgenError:
        """The error for bytes that turn out not to fit the encoding."""
        return _wrong_encoding(self.name, self.encoding)

    def _rewritten(self, stream: IO[bytes], original: IO[bytes]) -> IO[bytes]:
        copy = scratch_file()
        weakref.finalize(self, copy.close)
        lines = io.TextIOWrapper(stream, self.encoding, newline=None)
        try:
            while piece := lines.read(limits.MEGABYTE):
                with needing_disk():
                    copy.write(piece.encode())
                if copy.tell() > max(limits.EXPANSION_GRACE, limits.MOST_EXPANSION * original.tell()):
                    raise ReportgenError(
                        f"{self.name} unpacks to more than {limits.MOST_EXPANSION} times its size. "
                        "If it really is a table, unpack it first."
                    )
        except UnicodeError as error:
            raise self.wrong_encoding() from error
        return copy


def seekable_copy(stream: IO[bytes]) -> IO[bytes]:
    """A pipe can be read only once, and a table is read more often."""
    copy = scratch_file()
    with needing_disk():
        shutil.copyfileobj(stream, copy, limits.MEGABYTE)
        copy.seek(0)
    return copy


def _encoding_of(sample: bytes, name: str) -> str:
    # A full sample must not end inside a character. Steps of two bytes keep UTF-16 whole.
    while len(sample) > limits.SAMPLE_BYTES - _MOST_TRIMMED and not sample[-1:].isascii():
        sample = sample[:-2]
    encoding = usual_encoding(sample)
    if encoding is None:
        raise _wrong_encoding(name, "UTF-8, UTF-16 or Windows-1252")
    return encoding


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise ReportgenError(
            f"--encoding {encoding} is not a known encoding. Use a name such as utf-8, cp1252 or shift_jis."
        ) from None


def _wrong_encoding(name: str, encoding: str) -> ReportgenError:
    return ReportgenError(
        f"{name} is not text in {encoding}. Give its encoding with --encoding (such as cp1252 or "
        "shift_jis), or save it as UTF-8."
    )
