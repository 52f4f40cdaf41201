"""Reads an `audit.toml`, and limits what it may ask for.

The file may have come in someone else's handover package, and its report may go back to them. So by
itself it can copy nothing into a report from outside its own folder, and write nothing outside it.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.inputs.encodings import usual_encoding
from reportgen.paths import expand_home, file_contents, is_inside

MAX_BYTES = 1_000_000
_COPIED_INTO_REPORT = ("logo", "templates", "reported", "dictionary", "model", "covariance")
# What each of these keys puts in a report, and the option that allows it.
_DISCLOSING = {
    "embed_data": ("copy the rows of", "--embed-data"),
    "show_levels": ("print the names or addresses in", "--show-levels"),
}


def read_toml(file: Path) -> dict[str, Any]:
    """The file's keys and values, in any of the encodings that editors on Windows save."""
    import tomllib

    content = file_contents(file, MAX_BYTES)
    encoding = usual_encoding(content)
    if encoding is None:
        raise ReportgenError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    try:
        return tomllib.loads(content.decode(encoding).removeprefix("\ufeff"))
    except (RecursionError, ValueError) as error:
        raise ReportgenError(
            f"{file} is not valid TOML: {error}. Put text in straight quotes, and write a Windows path "
            "with forward slashes."
        ) from error


def path_in(file: Path, key: str, value: object) -> Path:
    """The path that a key's value names, which is relative to the file."""
    if not isinstance(value, str):
        raise ReportgenError(f"In {file.name}, {key} must be a path in quotes.")
    if any(character < " " for character in value):  # TOML reads "data\new.csv" with a line break in it.
        raise ReportgenError(
            f"In {file.name}, the path of {key} holds a control character. Write it with forward slashes."
        )
    path = file.parent / expand_home(value.replace("\\", "/"))
    # "./~" has now become "~". The path that is checked must be the one that a reader will open.
    return expand_home(path)


def check_reach(file: Path, asked: Mapping[str, Any], data: object) -> None:
    """Refuses what only the user may ask for.

    `asked` holds the file's keys that the user has not overridden, and `data` are what will be audited.
    """
    folder = file.parent
    if "scheduler" in asked:
        raise ReportgenError(f"{file.name} cannot name a scheduler. Give --scheduler on the command line.")
    for output in asked.get("outputs", ()):
        if not is_inside(output, folder):
            raise ReportgenError(
                f"{file.name} asks for an output outside its own folder, {output}. Give that one with -o."
            )
    for key in _COPIED_INTO_REPORT:
        if key in asked and not is_inside(asked[key], folder):
            raise _needs_option(file, f"copy {asked[key]}", f"--{key}", key)
    for key, (action, option) in _DISCLOSING.items():
        if asked.get(key) and not _data_are_inside(data, folder):
            name = data if isinstance(data, str | os.PathLike) else "the data that you gave"
            raise _needs_option(file, f"{action} {name}", option, key)


def _needs_option(file: Path, action: str, option: str, key: str) -> ReportgenError:
    return ReportgenError(
        f"{file.name} asks the report to {action}, from outside the folder of {file.name}. If you want that,"
        f" give {option} on the command line ({key}= in Python). Otherwise remove {key} from the file."
    )


def _data_are_inside(data: object, folder: Path) -> bool:
    """Whether the data are a file in the folder, or a folder of files from which no link leads out."""
    if not isinstance(data, str | os.PathLike) or "\0" in str(data):
        return False
    if not is_inside(expand_home(data), folder):
        return False
    visited = set()
    for parent, folders, files in os.walk(expand_home(data), followlinks=True):
        real_parent = os.path.realpath(parent)
        if real_parent in visited:  # A link has led back.
            folders.clear()
        visited.add(real_parent)
        if not all(is_inside(Path(parent, name), folder) for name in (*folders, *files)):
            return False
    return True
