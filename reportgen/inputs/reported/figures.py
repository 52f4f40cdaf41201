"""Printed estimates as numbers, each with the tolerance of its last digit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median_high

from reportgen.errors import ReportgenError
from reportgen.record.reproduction import ReportedValue

_ABSENT = re.compile(
    r"(?i)|[-.–—]+|<?n/?a>?|nan|none|null|([01] *)?\(?(omitted|base|empty|ref\w*|aliased)\.?\)?"
)
# A number, then perhaps marks of significance, then perhaps its error or interval in brackets.
_FIGURE = re.compile(r"([-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d{1,2})?)(?:[*†‡+]*|\.)(?:[(\[].*[)\]]\**)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True)
class Listing:
    """Names and estimates, as they were written."""

    rows: Sequence[tuple[str, str]]
    ratios: bool = False  # Odds or rate ratios, which are the coefficients' exponentials.
    keeps_zeros: bool = True  # A spreadsheet stores 2.50 as 2.5.


def figure_in(cell: str) -> str | None:
    found = _FIGURE.fullmatch("".join(re.sub("[−–]", "-", cell).split()))
    return found[1] if found else None


def is_absent(cell: str) -> bool:
    return bool(_ABSENT.fullmatch(cell.strip()))


def values_of(listing: Listing, title: str, decimal: str | None) -> tuple[ReportedValue, ...]:
    figures = {}
    for row, (name, cell) in enumerate(listing.rows):
        if not is_absent(cell):
            figures[row] = figure_in(cell) or ""
            if not figures[row]:
                raise _not_a_number(title, name, cell)
    mark = _decimal_mark(list(figures.values()), title, decimal)
    numbers = {}
    for row, figure in figures.items():
        try:
            numbers[row] = Decimal(figure.replace("," if mark == "." else ".", "").replace(",", "."))
        except ArithmeticError:
            raise _not_a_number(title, *listing.rows[row]) from None
    places = dict(zip(numbers, _places(list(numbers.values()), listing.keeps_zeros), strict=True))
    return tuple(
        (
            _value(name, float(numbers[row]), 0.5 * 10.0 ** -places[row], listing.ratios, title)
            if row in numbers
            else ReportedValue(name, None)
        )
        for row, (name, _) in enumerate(listing.rows)
        if name.strip("`~ ")  # Not a Markdown fence.
    )


def _not_a_number(title: str, name: str, cell: str) -> ReportgenError:
    return ReportgenError(
        f"{title} gives '{cell[:40]}' for '{name[:60]}', which is not a number. Correct or remove it."
    )


def _decimal_mark(figures: Sequence[str], title: str, given: str | None) -> str:
    """The table's own figures settle it if they can, because the data may follow another convention."""
    marks = {
        max(".,", key=each.rfind)
        for each in figures
        if re.search("[.,]", each) and not _GROUPED.fullmatch(each)
    }
    if len(marks) > 1:
        raise ReportgenError(
            f"{title} mixes decimal points and decimal commas. Write its numbers in one way."
        )
    unsure = next(filter(_GROUPED.fullmatch, figures), None)
    if unsure and not marks and not given:
        raise ReportgenError(
            f"{title} has {unsure}, and nothing tells whether its comma stands before decimals or between "
            "thousands. Give the decimal mark with --decimal . or --decimal ,"
        )
    return marks.pop() if marks else given or "."


def _places(numbers: Sequence[Decimal], keeps_zeros: bool) -> list[int]:
    """Each number's decimal places, with those put back that it has lost as trailing zeros.

    The others show how many it had, whether the table was rounded to places or to significant digits.
    """
    places = [-int(each.as_tuple().exponent) for each in numbers]
    usual = median_high(places or [0])
    digits = max((len(each.as_tuple().digits) for each in numbers), default=0)
    return [
        own if keeps_zeros and own else max(own, min(usual, digits - 1 - each.adjusted()) if each else usual)
        for each, own in zip(numbers, places, strict=True)
    ]


def _value(name: str, figure: float, tolerance: float, ratio: bool, title: str) -> ReportedValue:
    if not math.isfinite(figure) or (ratio and figure < 0):
        raise ReportgenError(
            f"{title} gives {figure:g} for '{name}', which cannot be. Check the column's header."
        )
    if not ratio:
        return ReportedValue(name, figure, tolerance)
    if not figure:  # Rounded to nothing, so it has no logarithm.
        return ReportedValue(name, None)
    low, high = math.log(figure - tolerance), math.log(figure)
    return ReportedValue(name, high, high - low)
