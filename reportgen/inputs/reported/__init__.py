"""Reads the author's table of coefficients: a file, pasted output, a mapping, a Series or a frame."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.inputs.reported.figures import Listing, values_of
from reportgen.inputs.reported.grids import from_grid
from reportgen.inputs.reported.printouts import from_printout
from reportgen.inputs.tables import read_cells
from reportgen.inputs.tables.base import Reading
from reportgen.inputs.tables.text import Text
from reportgen.record.reproduction import ReportedValue

__all__ = ["read_reported"]

_PRINTOUTS = ("", ".txt", ".log", ".lst", ".out", ".rout")
_MOST_BYTES = 2_000_000


def read_reported(source: object, reading: Reading) -> tuple[ReportedValue, ...]:
    if isinstance(source, str | os.PathLike):
        title = os.fsdecode(source)
        listing = _from_file(title, reading)
    else:
        title = "The reported table"
        listing = replace(from_grid(_grid_of(source), title), keeps_zeros=False)
    values = values_of(listing, title, reading.decimal)
    counts = Counter(value.name for value in values if value.estimate is not None)
    if not counts:
        raise ReportgenError(f"{title} has no coefficients. Give a row for each, with its name and estimate.")
    for name in (name for name, count in counts.items() if count > 1):
        raise ReportgenError(f"{title} lists '{name}' more than once. Give one model's coefficients only.")
    return values


def _from_file(name: str, reading: Reading) -> Listing:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    suffix = path.suffix.lower()
    with suppress(OSError, ValueError):  # read_cells says what is wrong with the path.
        if suffix in _PRINTOUTS and path.is_file() and path.stat().st_size <= _MOST_BYTES:
            text = Text(path.open("rb"), name, reading.encoding)
            lines = text.read(text.start, text.size).decode(errors="replace").splitlines()
            if listing := from_printout(lines, name):
                return listing
    grid = read_cells(name, reading)
    return replace(from_grid(grid, name), keeps_zeros=not suffix.startswith((".xls", ".ods")))


def _grid_of(source: Any) -> list[list[str]]:
    if isinstance(source, Mapping) or (hasattr(source, "items") and getattr(source, "ndim", 0) == 1):
        rows = [("term", "estimate"), *source.items()]
    elif hasattr(source, "itertuples"):
        named = source.index.dtype.kind not in "iu"
        rows = [("",) * named + tuple(source.columns), *source.itertuples(index=named)]
    else:
        raise ReportgenError(
            f"reported is of type {type(source).__name__}. Give a file's path, a mapping from names to "
            "estimates, or a pandas Series or DataFrame."
        )
    return [[str(cell).removesuffix(".0" if isinstance(cell, float) else "") for cell in row] for row in rows]
