"""A table of coefficients as it was written, and its figures as numbers with their tolerances."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median_high
from typing import NamedTuple

from msgspec.structs import replace

from reportgen.errors import ReportgenError
from reportgen.inputs.grid import MOST_ROWS_ABOVE, Grid
from reportgen.record.checks import ReportedValue

# A table of coefficients as it was written, before its figures are read as numbers.

MOST_ROWS = 5_000  # A model has at most 2,000 columns, and a table adds their reference levels.

# The heading of a column of odds, rate, risk or hazard ratios, in lower case and with only its letters.
RATIO_HEADING = (
    r"a?[oh]r|irr|rr|(adjusted)?(odds|(incidence)?rate|risk|haz(ard)?)ratios?|exp(b|beta|coef|estimate)"
    r"|relativity"
)


class ListedRow(NamedTuple):
    """One coefficient's cells. A cell that the table lacks is empty."""

    name: str
    estimate: str
    error: str = ""


@dataclass(frozen=True)
class Listing:
    """The rows of one table, and what holds for all their figures."""

    rows: Sequence[ListedRow]
    ratios: bool = False  # The estimates are the coefficients' exponentials, and the errors are theirs.
    keeps_zeros: bool = True  # A spreadsheet stores 2.50 as 2.5.


def check_size(rows: int, title: str) -> None:
    """Refuses a table that is too long to be one model's, such as the data given by mistake."""
    if rows > MOST_ROWS:
        raise ReportgenError(
            f"{title} has {rows:,} rows, and the limit is {MOST_ROWS:,}. Give only the table of coefficients."
        )


# Printed estimates and standard errors as numbers, each with the tolerance of its last digit.

_ABSENT = re.compile(
    r"(?i)|[-.:–—]+|<?n/?a>?|nan|none|null|([01] *)?\(?(omitted|base|empty|ref\w*|aliased)\.?\)?"
)
# A number, then perhaps marks of significance, then perhaps its error or interval in brackets.
_FIGURE = re.compile(
    r"([-+]?(?:\d+\.(?![\d.,])|[\d.,]*\d)(?:[eE][-+]?\d{1,2})?)(?:[*†‡+]*|\.)(?:[(\[].*[)\]]\**)?"
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_NO_NAME = "`~-:= "  # A Markdown fence or rule is made of these.


def figure_in(cell: str) -> str | None:
    """The number that the cell starts with, as text, or None if the cell is no figure."""
    found = _FIGURE.fullmatch("".join(re.sub("[−–]", "-", cell).split()))
    return found[1] if found else None


def is_absent(cell: str) -> bool:
    """Whether the cell says that there is no estimate, as NA and (omitted) do."""
    return bool(_ABSENT.fullmatch(cell.strip()))


def values_of(listing: Listing, title: str, decimal: str | None) -> tuple[ReportedValue, ...]:
    """The listing's rows as coefficients. `title` names it in errors, and `decimal` is the user's option."""
    rows = [row for row in listing.rows if row.name.strip(_NO_NAME)]
    figures = {}
    for at, row in enumerate(rows):
        if is_absent(row.estimate):
            continue
        figure = figure_in(row.estimate)
        if figure is None:
            raise _not_a_number(title, row)
        figures[at] = figure

    mark = _decimal_mark(figures.values(), title, decimal)
    numbers = {}
    for at, figure in figures.items():
        number = _number(figure, mark)
        if number is None:
            raise _not_a_number(title, rows[at])
        numbers[at] = number

    places = _places(numbers, listing.keeps_zeros)
    values = [ReportedValue(row.name, None) for row in rows]
    for at, number in numbers.items():
        # A tibble prints 123.4 as "123.", so that number has lost no zeros.
        tolerance = _half_unit(0 if figures[at].endswith(".") else places[at])
        value = ReportedValue(rows[at].name, float(number), tolerance, *_error(rows[at].error, mark))
        if not math.isfinite(number) or (listing.ratios and number < 0):
            raise ReportgenError(
                f"{title} gives {value.estimate:g} for '{value.name}', which cannot be. Check the column's"
                " header."
            )
        values[at] = _from_ratio(value) if listing.ratios else value
    return tuple(values)


def _not_a_number(title: str, row: ListedRow) -> ReportgenError:
    return ReportgenError(
        f"{title} gives '{row.estimate[:40]}' for '{row.name[:60]}', which is not a number. Correct or"
        " remove it."
    )


def _decimal_mark(figures: Collection[str], title: str, given: str | None) -> str:
    """The table's own figures settle it if they can, because the data may follow another convention."""
    unsure = [figure for figure in figures if _GROUPED.fullmatch(figure)]
    marks = set()
    for figure in set(figures).difference(unsure):
        marks.update(re.findall("[.,]", figure)[-1:])
    if len(marks) > 1:
        raise ReportgenError(
            f"{title} mixes decimal points and decimal commas. Write its numbers in one way."
        )
    if marks:
        return marks.pop()
    if unsure and not given:
        raise ReportgenError(
            f"{title} has {unsure[0]}, and nothing tells whether its comma stands before decimals or between "
            "thousands. Give the decimal mark with --decimal . or --decimal ,"
        )
    return given or "."


def _number(figure: str, mark: str) -> Decimal | None:
    thousands = "," if mark == "." else "."
    try:
        return Decimal(figure.replace(thousands, "").replace(",", "."))
    except ArithmeticError:
        return None


def _error(cell: str, mark: str) -> tuple[float | None, float | None]:
    """A standard error and its tolerance. A cell that holds none is no reason to refuse the estimate."""
    figure = figure_in(cell.strip("()[] "))
    number = _number(figure, mark) if figure else None
    if number is None or number <= 0 or not math.isfinite(number):
        return None, None
    return float(number), _half_unit(_own_places(number))


def _places(numbers: Mapping[int, Decimal], keeps_zeros: bool) -> dict[int, int]:
    """Each number's decimal places, with those put back that it has lost as trailing zeros.

    The others show how many it had, whether the table was rounded to places or to significant digits.
    """
    places = {at: _own_places(number) for at, number in numbers.items()}
    usual_places = median_high(places.values() or [0])
    most_digits = max((len(number.as_tuple().digits) for number in numbers.values()), default=0)
    for at, number in numbers.items():
        if keeps_zeros and places[at]:
            continue
        by_digits = most_digits - 1 - number.adjusted() if number else usual_places
        places[at] = max(places[at], min(usual_places, by_digits))
    return places


def _own_places(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def _half_unit(places: int) -> float:
    return 0.5 * 10.0**-places


def _from_ratio(ratio: ReportedValue) -> ReportedValue:
    """By the delta method, a ratio's standard error is the ratio times its logarithm's."""
    coefficient = ratio.as_logarithm()
    if not (ratio.estimate and ratio.se):
        return coefficient
    error = ratio.se / ratio.estimate
    rounding = (ratio.se_tolerance or 0.0) / ratio.estimate + error * (coefficient.tolerance or 0.0)
    return replace(coefficient, se=error, se_tolerance=rounding)


# Finds the names, the estimates and the standard errors in a grid of cells.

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
