"""Reads the author's table of coefficients: a file, pasted output, a mapping, a Series or a frame."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.inputs.grid import Grid, cell_text, grid_of_frame, is_frame
from reportgen.inputs.reported.call import options_in_call
from reportgen.inputs.reported.figures import Listing, check_size, from_grid, values_of
from reportgen.inputs.reported.printouts import from_printout, plain_lines
from reportgen.inputs.tables import read_cells
from reportgen.inputs.tables.base import Reading
from reportgen.inputs.tables.text import Text
from reportgen.paths import expand_home
from reportgen.record.checks import ReportedValue

__all__ = ["read_call", "read_reported"]

MOST_PRINTOUT_BYTES = 2_000_000

_LOG_SUFFIXES = (".log", ".lst", ".out", ".rout", ".md")
_PRINTOUT_SUFFIXES = (*_LOG_SUFFIXES, "", ".txt", ".csv")  # The last three can also be delimited tables.
_WORKBOOK_SUFFIXES = (".xls", ".ods")
_ABBREVIATED = re.compile(r"[~…]|\.\.")


def read_reported(source: object, reading: Reading) -> tuple[ReportedValue, ...]:
    """The coefficients in `source`, which is a path, a mapping, a Series or a DataFrame.

    `reading` gives a file's encoding, and its decimal mark where the figures leave that open.
    """
    if isinstance(source, str | os.PathLike):
        title = os.fsdecode(source)
        listing = _from_file(title, reading)
    else:
        title = "The reported table"
        listing = replace(from_grid(_grid_of(source), title), keeps_zeros=False)
    check_size(len(listing.rows), title)
    values = values_of(listing, title, reading.decimal)
    counts = Counter(value.name for value in values if value.estimate is not None)
    if not counts:
        raise ReportgenError(f"{title} has no coefficients. Give a row for each, with its name and estimate.")
    for name, count in counts.items():
        if count > 1 and not _ABBREVIATED.search(name):  # Two long names can be cut to one.
            raise ReportgenError(
                f"{title} lists '{name}' more than once. Give one model's coefficients only."
            )
    return values


def read_call(source: object, reading: Reading) -> dict[str, str]:
    """The options that the `Call:` of an R printout states, such as the formula. Other sources state none."""
    if not isinstance(source, str | os.PathLike):
        return {}
    name = os.fsdecode(source)
    return options_in_call(plain_lines(_printout_text(name, reading) or ""), name)


def _printout_text(name: str, reading: Reading) -> str | None:
    """The file's text, if it may be a printout."""
    path = expand_home(name)
    with suppress(OSError, ValueError):  # read_cells says what is wrong with the path.
        is_small = path.is_file() and path.stat().st_size <= MOST_PRINTOUT_BYTES
        if is_small and path.suffix.lower() in _PRINTOUT_SUFFIXES:
            text = Text(path.open("rb"), name, reading.encoding)
            return text.read(text.start, text.size).decode(errors="replace")
    return None


def _from_file(name: str, reading: Reading) -> Listing:
    suffix, text = Path(name).suffix.lower(), _printout_text(name, reading)
    if listing := from_printout(text or "", name):
        return listing
    if text is not None and suffix in _LOG_SUFFIXES:
        raise ReportgenError(
            f"{name} has no table of coefficients as R, Python, Stata or SAS prints one. Give the model's"
            " printed summary, or a CSV file with the columns 'term' and 'estimate'."
        )
    listing = from_grid(read_cells(name, reading), name)
    return replace(listing, keeps_zeros=not suffix.startswith(_WORKBOOK_SUFFIXES))


def _grid_of(source: Any) -> Grid:
    is_series = hasattr(source, "items") and getattr(source, "ndim", 0) == 1
    if isinstance(source, Mapping) or is_series:
        return [[cell_text(cell) for cell in row] for row in (("term", "estimate"), *source.items())]
    if is_frame(source):
        return grid_of_frame(source)
    raise ReportgenError(
        f"reported is of type {type(source).__name__}. Give a file's path, a mapping from names to "
        "estimates, or a pandas Series or DataFrame."
    )
