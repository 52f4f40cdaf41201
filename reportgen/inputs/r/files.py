"""Opens a file that R saved, and lists the objects in it."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.r.serialisation import PastLimit, RValue, unserialise
from reportgen.paths import expand_home
from reportgen.phrases import listed

_WORKSPACE_HEADERS = (b"RDX2\n", b"RDX3\n")
_BINARY_HEADER = b"X\n"
_OTHER_HEADERS = (b"A\n", b"A\r", b"B\n", b"RDA", b"RDB")  # Text, and one machine's own byte order.
_MOST_LISTED = 8


def objects_in(path: str | os.PathLike[str]) -> dict[str, RValue]:
    """The objects of a workspace or of a plain list, by name. A single object goes by the file's name."""
    name, file = os.fsdecode(path), expand_home(path)
    try:
        packed = file.open("rb")
    except (OSError, ValueError) as error:  # A null character in a path is a ValueError.
        reason = getattr(error, "strerror", error)
        raise ReportgenError(f"Cannot read {name}: {reason}. Check the path.") from error
    with packed, reading_r(name):
        stream = _unpacked(packed)
        _pass_header(stream, name)
        value = unserialise(stream)
        stream.read(1)  # At its end, a packed stream checks its checksum.
    if value.type == "list" and not value.classes:
        return {each or str(place): item for place, (each, item) in enumerate(value.named_items, start=1)}
    return {Path(name).stem: value}


def chosen(objects: Mapping[str, RValue], wanted: str | None, file: str, what: str, option: str) -> RValue:
    """The object that is meant. Errors say `what` these are, and which `option` names one."""
    if wanted is not None:
        if wanted in objects:
            return objects[wanted]
        for number, value in enumerate(objects.values(), start=1):
            if wanted == str(number):
                return value
        raise ReportgenError(f"{file} has no {what} named '{wanted}'. {suggestion(wanted, objects)}")
    if len(objects) > 1:
        names = listed(objects, _MOST_LISTED)
        raise ReportgenError(
            f"{file} holds {len(objects):,} {what}s: {names}. Choose one with {option} NAME or NUMBER."
        )
    return next(iter(objects.values()))


@contextmanager
def reading_r(name: str) -> Iterator[None]:
    """Gives a clear error for bytes that R did not write, and for parts that do not fit together."""
    try:
        yield
    except ReportgenError:
        raise
    except PastLimit as error:
        raise ReportgenError(
            f"{name} holds {error}, which is past the limit. In R, save the model or the data frame alone, "
            "with saveRDS(). Give large data as Parquet or CSV."
        ) from error
    except (ArithmeticError, EOFError, LookupError, OSError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise ReportgenError(
            f"{name} is damaged, or is not as R saves it ({error}). Save it again with saveRDS()."
        ) from error


def _unpacked(file: io.BufferedReader) -> io.BufferedReader:
    magic = file.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        return io.BufferedReader(gzip.GzipFile(fileobj=file))
    if magic.startswith(b"BZh"):
        return io.BufferedReader(bz2.BZ2File(file))
    if magic.startswith(b"\xfd7zXZ"):
        return io.BufferedReader(lzma.LZMAFile(file))
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        return io.BufferedReader(pa.CompressedInputStream(file, "zstd"))
    return file


def _pass_header(stream: IO[bytes], name: str) -> None:
    header = stream.read(len(_BINARY_HEADER))
    if header == b"RD":
        header += stream.read(3)
    if header in _WORKSPACE_HEADERS:
        header = stream.read(len(_BINARY_HEADER))
    if header.startswith(_OTHER_HEADERS):
        raise ReportgenError(
            f"{name} was saved with ascii = TRUE or xdr = FALSE. Save it again with saveRDS() and its "
            "defaults."
        )
    if header != _BINARY_HEADER:
        raise ReportgenError(
            f"{name} is not a file that R saved with saveRDS() or save(). If it holds a table in another "
            "format, give it that format's ending, such as .csv."
        )
