"""Paths as users give them."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from reportgen.errors import ReportgenError


def expand_home(path: str | os.PathLike[str]) -> Path:
    """The path with a leading ~ as the home folder. Windows shells and Python callers leave that to us."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~$book.xlsx")


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the path lies in the folder, once `..` and symbolic links are followed."""
    # Path.resolve would raise on a loop of links.
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def file_contents(path: Path, limit: int) -> bytes:
    """The bytes of a file that the user named. One of more than `limit` bytes is refused."""
    try:
        with expand_home(path).open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:  # A null character in a path is a ValueError.
        reason = getattr(error, "strerror", error)
        raise ReportgenError(f"Cannot read {path}: {reason}. Check the path.") from error
    if len(content) > limit:
        raise ReportgenError(f"{path} is larger than the limit of {limit:,} bytes. Give a smaller file.")
    return content


def paths_among(sources: Iterable[object]) -> list[Path]:
    """The sources that are paths, made absolute, so that they outlast a change of the working folder."""
    return [expand_home(each).absolute() for each in sources if isinstance(each, str | os.PathLike)]


def file_hash(path: Path) -> str:
    """The SHA-256 of a file's bytes, as `sha256sum` gives it."""
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
