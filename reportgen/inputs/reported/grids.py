"""Finds the names, the estimates and the standard errors in a grid of cells."""

import re
from collections.abc import Sequence

from reportgen.errors import ReportgenError
from reportgen.inputs.grid import MOST_ROWS_ABOVE, Grid
from reportgen.inputs.reported.figures import figure_in, is_absent
from reportgen.inputs.reported.listing import RATIO_HEADING, ListedRow, Listing, check_size

# In order of preference: beside "B", a column "Beta" holds standardised coefficients.
_ESTIMATES = (
    r"(parameter)?estimates?|est|coeff?s?|coefficients?|b|params|logodds",
    RATIO_HEADING,
    r"beta|β|value",
)
_ERRORS = r"(robust)?(b?se|seb|secoef|(std|standard)err(or)?s?)"
_NAMES = (
    r"terms?|names?|variables?|var|param(eter)?s?|parm|predictors?|features?|effect|covariate|coefficients?"
)
_LEVELS = r"|level\d?|classval\d"  # SAS gives a category's level a column of its own.
_ERROR_IN_BRACKETS = r"\(s\.?e\.?\)"
_AFTER_THE_TABLE = "Omnibus:"  # In a statsmodels summary.
_MEND = "Head one column 'term' and one 'estimate'."


def from_grid(cells: Grid, title: str) -> Listing:
    """The table under the first row that has a heading for estimates. `title` names the grid in errors."""
    grid = [[cell.strip() for cell in row] for row in cells if any(map(str.strip, row))]
    check_size(len(grid), title)
    for start, headings in enumerate(grid[:MOST_ROWS_ABOVE]):
        if len(headings) < 2 or not any(
            re.fullmatch("|".join(_ESTIMATES), _folded(each)) for each in headings
        ):
            continue
        body = grid[start + 1 :]
        if all(len(row) == len(headings) + 1 for row in body):
            headings = ["", *headings]  # R's write.table leaves out the heading of the row names.
        body = [[*row, *[""] * (len(headings) - len(row))] for row in body]
        estimates = _estimate_column(headings, body, title)
        if estimates is not None:
            return _listing(headings, body, estimates, title)
    is_pairs = bool(grid) and all(len(row) == 2 for row in grid)
    if is_pairs and (figure_in(grid[0][1]) or grid[0] == ["", "x"]):  # No heading, or an unnamed vector's.
        return Listing([ListedRow(name, cell) for name, cell in grid if name])
    raise ReportgenError(f"{title} has no column that is headed as the estimates. {_MEND}")


def _listing(headings: Sequence[str], body: Grid, estimates: int, title: str) -> Listing:
    names = _name_columns(headings, body, estimates, title)
    ratios = bool(re.fullmatch(RATIO_HEADING, _folded(headings[estimates])))
    errors = [j for j, heading in enumerate(headings) if re.fullmatch(_ERRORS, _folded(heading))]
    in_brackets = re.search(_ERROR_IN_BRACKETS, headings[estimates].casefold())
    rows = []
    for row in body:
        name, estimate = " ".join(row[j] for j in names if row[j]), row[estimates]
        if name == _AFTER_THE_TABLE:
            break
        if ratios:  # Nothing tells whether an error beside a ratio is the ratio's or the coefficient's.
            error = ""
        elif in_brackets:
            error = estimate.partition("(")[2].partition(")")[0]
        else:
            error = row[errors[0]] if len(errors) == 1 else ""
        rows.append(ListedRow(name, estimate, error))
    return Listing(rows, ratios)


def _folded(heading: str) -> str:
    """Only its letters and digits, in lower case, and without a mention of what stands in brackets."""
    return re.sub(rf"\(?\d+ ?% ?ci\)?|(?<=.){_ERROR_IN_BRACKETS}|[\W_]", "", heading.casefold())


def _holds_figures(body: Grid, column: int) -> bool:
    """Whether at least half of the column's filled cells are figures."""
    cells = [row[column] for row in body if not is_absent(row[column])]
    figures = [cell for cell in cells if figure_in(cell)]
    return bool(cells) and 2 * len(figures) >= len(cells)


def _estimate_column(headings: Sequence[str], body: Grid, title: str) -> int | None:
    for pattern in _ESTIMATES:
        headed = [j for j, heading in enumerate(headings) if re.fullmatch(pattern, _folded(heading))]
        found = [j for j in headed if _holds_figures(body, j)]
        if len(found) > 1:
            raise ReportgenError(
                f"{title} has estimates in columns {found[0] + 1} and {found[1] + 1}. Keep only one."
            )
        if found:
            return found[0]
    return None


def _name_columns(headings: Sequence[str], body: Grid, estimates: int, title: str) -> list[int]:
    """The column of names, and then any columns of levels."""
    texts = [j for j in range(len(headings)) if any(row[j] for row in body) and not _holds_figures(body, j)]
    headed = [j for j in texts if re.fullmatch(_NAMES, _folded(headings[j]))]
    candidates = headed or [j for j in texts if j < estimates]
    if candidates:
        first = candidates[0]
        levels = [j for j in range(first + 1, estimates) if re.fullmatch(_LEVELS, _folded(headings[j]))]
        if set(candidates) <= {first, *levels}:
            return [first, *levels]
    raise ReportgenError(f"{title} does not show which column names the coefficients. {_MEND}")
