"""Reads the covariance of the reported coefficients: a square table with their names along its sides."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.coefficient_names import is_intercept
from reportgen.inputs.grid import Grid, grid_of_frame, is_frame
from reportgen.inputs.reported.figures import ListedRow, Listing, figure_in, is_absent, values_of
from reportgen.inputs.tables import read_cells
from reportgen.inputs.tables.base import Reading
from reportgen.record.checks import ReportedValue

_SAME_ERROR = 0.01  # Beyond the rounding of the printed standard error.
_PRINTED_CELL = re.compile(r"(?:\([^)]*\)|[^\s|]|\|(?=\S))+")  # Spaces part the cells, unless in brackets.
_IN_BRACKETS = re.compile(r"\( *([\d.,]*\d(?:[eE][-+]?\d+)?) *\)")

Matrix = NDArray[np.float64]


def read_covariance(source: object, values: Sequence[ReportedValue], reading: Reading) -> Matrix:
    """The covariance of these coefficients, in their order. One with no estimate has NaN.

    `source` is a path, a frame or an array. One triangle is enough. A table of correlations will do if the
    coefficients came with standard errors.
    """
    is_path = isinstance(source, str | os.PathLike)
    title = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "The covariance"
    grid = read_cells(title, reading) if is_path else _grid_of(source)
    reported = [value.name for value in values]
    rows = [_cells_of(row) for row in _with_names_first(grid, reported)]
    cells = dict(_named_cells(rows, reported, title))
    listing = Listing([ListedRow(f"{row} with {column}", text) for (row, column), text in cells.items()])
    figures = dict(zip(cells, values_of(listing, title, reading.decimal), strict=True))

    places = _places(values, list(dict.fromkeys(name for pair in cells for name in pair)), title)
    matrix = np.full((len(values),) * 2, np.nan)
    for (row, column), figure in figures.items():
        if row in places and column in places and figure.estimate is not None:
            matrix[places[row], places[column]] = figure.estimate
    return _on_the_errors_scale(np.where(np.isnan(matrix), matrix.T, matrix), values, title)


def _grid_of(source: Any) -> Grid:
    if is_frame(source):
        return grid_of_frame(source)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return [list(map(str, row)) for row in source.tolist()]
    raise ReportgenError(
        f"covariance is of type {type(source).__name__}. Give a file's path, a pandas DataFrame or a square "
        "array."
    )


def _with_names_first(grid: Grid, reported: Sequence[str]) -> Grid:
    """The table with its column of names in front, and without other columns of text, such as remarks."""
    keys = set(map(_key, reported))
    body = [row for row in grid if len(row) > 1 and any(map(figure_in, row))]
    names_found = {
        place: sum(_key(cell) in keys for cell in column)
        for place, column in enumerate(zip_longest(*body, fillvalue=""))
        if not any(map(figure_in, column)) and not all(map(is_absent, column))
    }
    if not any(names_found.values()):
        return grid
    side = max(names_found, key=lambda place: names_found[place])
    return [
        [*row[side : side + 1], *(cell for place, cell in enumerate(row) if place not in names_found)]
        for row in grid
    ]


def _cells_of(row: Sequence[str]) -> list[str]:
    """A printout's row is one cell, whose parts stand between spaces."""
    cells = [cell.strip() for cell in row]
    if len(cells) == 1:
        cells = _PRINTED_CELL.findall(cells[0])
    while cells and not cells[-1]:
        cells.pop()
    return [_with_minus(cell) for cell in cells]


def _with_minus(cell: str) -> str:
    """Accountants write −0.5 as (0.5). Among coefficients that could be a standard error, but not here."""
    found = _IN_BRACKETS.fullmatch(cell)
    return f"-{found[1]}" if found else cell


def _named_cells(grid: Grid, reported: Sequence[str], title: str) -> Iterator[tuple[tuple[str, str], str]]:
    """Each figure, by the names of its row and its column. A wide printout repeats its headings."""
    headings: Sequence[str] = ()
    rows: list[tuple[str, Sequence[str], Sequence[str]]] = []
    for cells in filter(any, grid):
        start = next(place for place, cell in enumerate(cells) if cell)
        if figure_in(cells[start]) and not is_absent(cells[start]):
            rows.append(("", headings, cells))
        elif _are_mostly_figures(cells[start + 1 :]):
            rows.append((cells[start], headings, cells[start + 1 :]))
        elif not rows or rows[-1][0]:
            headings = cells[start:]
    if not rows:
        raise ReportgenError(f"{title} has no figures. In R, save it with write.csv(vcov(model), FILE).")

    labels = list(dict.fromkeys(label for label, _, _ in rows if label))
    side = labels or rows[0][1] or reported
    if not labels and len(rows) != len(side):
        raise ReportgenError(
            f"{title} has {len(rows):,} rows of figures for {len(side):,} coefficients. Give a square table, "
            "with the coefficients' names along its top or its side."
        )
    by_key = {_key(name): name for name in side}
    for place, (label, above, figures) in enumerate(rows):
        # The corner may be headed too. Under headings such as V1 and V2, the order serves.
        columns = [name if name in side else by_key[_key(name)] for name in above if _key(name) in by_key]
        if len(columns) < len(figures):
            columns = list(side)
        if len(columns) < len(figures):
            raise ReportgenError(
                f"{title} has {len(figures):,} figures in a row, and {len(side):,} rows. A covariance is "
                "square."
            )
        for column, figure in zip(columns, figures, strict=False):
            yield (label or side[place], column), figure


def _are_mostly_figures(cells: Sequence[str]) -> bool:
    """One bad cell, such as #REF!, is then refused by name, and does not make its row a heading."""
    return 2 * sum(bool(figure_in(cell)) or is_absent(cell) for cell in cells) > len(cells)


def _key(name: str) -> str:
    """What is left of a name that has been through R's read.csv(), such as X.Intercept."""
    letters = re.sub(r"[\W_]", "", re.sub(r"^X(?=[.\d])", "", unicodedata.normalize("NFC", name))).casefold()
    return "intercept" if is_intercept(letters) else letters


def _places(values: Sequence[ReportedValue], names: Sequence[str], title: str) -> dict[str, int]:
    """For each of the covariance's names that is a reported coefficient's, that coefficient's place."""
    places = {}
    for place, value in enumerate(values):
        alike = (
            [value.name]
            if value.name in names
            else [each for each in names if _key(each) == _key(value.name)]
        )
        if len(alike) == 1:
            places[alike[0]] = place
        elif value.estimate:
            raise ReportgenError(
                f"{title} has no row for the coefficient '{value.name}'. Both must come from one model. "
                f"{suggestion(value.name, names)}"
            )
    return places


def _on_the_errors_scale(matrix: Matrix, values: Sequence[ReportedValue], title: str) -> Matrix:
    """Correlations become covariances. A covariance must give the standard errors that were reported."""
    variances = np.diag(matrix)
    errors = np.array([value.se or np.nan for value in values])
    if len(values) > 1 and (variances[np.isfinite(variances)] == 1).all():
        if np.isnan(errors[np.isfinite(variances)]).any():
            raise ReportgenError(
                f"{title} has only ones on its diagonal, so it holds correlations. Give the covariance, or "
                "add the standard errors to the table of coefficients."
            )
        return matrix * errors * errors[:, None]
    for value, variance in zip(values, variances, strict=True):
        if (
            value.se
            and variance > 0
            and abs(variance**0.5 - value.se) > _SAME_ERROR * value.se + (value.se_tolerance or 0.0)
        ):
            raise ReportgenError(
                f"{title} gives '{value.name}' the standard error {variance**0.5:.4g}, and the table of "
                f"coefficients gives {value.se:g}. Give the covariance that the table's errors come from."
            )
    return matrix
