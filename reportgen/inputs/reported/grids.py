"""Finds the names and the estimates in a grid of cells."""

import re
from collections.abc import Sequence

from reportgen.errors import ReportgenError
from reportgen.inputs.reported.figures import Listing, figure_in, is_absent

_RATIOS = r"a?or|irr|rr|(adjusted)?(odds|(incidence)?rate|risk)ratios?|exp(b|beta|coef|estimate)|relativity"
# In order of preference: beside "B", a column "Beta" holds standardised coefficients.
_ESTIMATES = (r"(parameter)?estimates?|est|coeff?s?|coefficients?|b|params|logodds", _RATIOS, r"beta|β|value")
_NAMES = (
    r"terms?|names?|variables?|var|param(eter)?s?|parm|predictors?|features?|effect|covariate|coefficients?"
)
_LEVELS = r"|level\d?|classval\d"  # SAS gives a category's level a column of its own.
_MEND = "Head one column 'term' and one 'estimate'."

Grid = Sequence[Sequence[str]]


def from_grid(cells: Grid, title: str) -> Listing:
    grid = [[cell.strip() for cell in row] for row in cells if any(map(str.strip, row))]
    for start, row in enumerate(grid):
        body = grid[start + 1 :]
        # R's write.table leaves out the header of the row names.
        shifted = bool(body) and all(len(each) == len(row) + 1 for each in body) and len(row) > 1
        headers = [""] * shifted + [_folded(cell) for cell in row]
        body = [[*each, *[""] * len(headers)] for each in body]
        if len(headers) > 1 and (at := _estimate_column(headers, body, title)) is not None:
            named = _name_columns(headers, body, at, title)
            rows = [(" ".join(filter(None, (each[j] for j in named))), each[at]) for each in body]
            return Listing([row for row in rows if row[0]], bool(re.fullmatch(_RATIOS, headers[at])))
    if grid and all(len(row) == 2 for row in grid) and (figure_in(grid[0][1]) or grid[0] == ["", "x"]):
        return Listing([(name, cell) for name, cell in grid if name])  # No header, or an unnamed vector's.
    raise ReportgenError(f"{title} has no column that is headed as the estimates. {_MEND}")


def _folded(header: str) -> str:
    return re.sub(r"[\W_]|\(?\d+ ?% ?ci\)?|\(s\.?e\.?\)", "", header.casefold())


def _holds_figures(body: Grid, j: int) -> bool:
    cells = [row[j] for row in body if not is_absent(row[j])]
    return 2 * sum(figure_in(cell) is not None for cell in cells) >= len(cells) > 0


def _estimate_column(headers: Sequence[str], body: Grid, title: str) -> int | None:
    for pattern in _ESTIMATES:
        found = [
            j for j, each in enumerate(headers) if re.fullmatch(pattern, each) and _holds_figures(body, j)
        ]
        if len(found) > 1:
            raise ReportgenError(
                f"{title} has estimates in columns {found[0] + 1} and {found[1] + 1}. Keep only one."
            )
        if found:
            return found[0]
    return None


def _name_columns(headers: Sequence[str], body: Grid, at: int, title: str) -> list[int]:
    texts = [j for j in range(len(headers)) if any(row[j] for row in body) and not _holds_figures(body, j)]
    headed = [j for j in texts if re.fullmatch(_NAMES, headers[j])]
    found = headed or [j for j in texts if j < at]
    levels = [j for j in range(found[0] + 1, at) if re.fullmatch(_LEVELS, headers[j])] if found else []
    if len(set(found) - set(levels)) != 1:
        raise ReportgenError(f"{title} does not show which column names the coefficients. {_MEND}")
    return [found[0], *levels]
