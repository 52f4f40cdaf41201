"""A table of coefficients as it was written, before its figures are read as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reportgen.errors import ReportgenError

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
