"""Which files of a folder hold its table, and in what order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import parquet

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
        elif lowered.endswith(parquet.SUFFIXES) or _is_unnamed_parquet(file):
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
        return content.read(len(parquet.MAGIC)) == parquet.MAGIC


def _natural_order(path: Path) -> list[str | int]:
    """part-2 before part-10, and alike on every system."""
    pieces = re.split("([0-9]+)", path.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
