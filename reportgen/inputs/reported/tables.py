"""Finds every table of coefficients in a grid of cells, with the outcome and the row count that it states.

A table either has a heading for its estimates, or sets models side by side as a journal does. Which table is
the audited model's is decided later, by its outcome and its terms.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from reportgen.inputs.formula.coefficient_names import is_intercept
from reportgen.inputs.grid import Grid
from reportgen.inputs.reported.figures import ListedRow, Listing, figure_in, is_absent
from reportgen.inputs.reported.headings import (
    ERROR_IN_BRACKETS,
    UNHEADED,
    estimate_columns,
    heads_errors,
    heads_estimates,
    heads_levels,
    heads_names,
    heads_ratios,
    heads_tests,
)

_MODEL_NUMBER = re.compile(r"\(\d{1,2}\)")
_MODEL_LABEL = re.compile(r"(?i)\(?\d*\)?|(model|mod|m|est|reg)\W*\d*|b(/\w+)*|dep(endent|\.)? var\w*\W*")
_STEP = re.compile(r"^Step \d+[a-z]? +")  # Of SPSS's logistic regression.
_ROWS_OF_NOTES = 12  # Under a table, where it says what stands in brackets.


def listings_in(cells: Grid) -> list[Listing]:
    """In the order in which they stand."""
    grid = [[cell.strip() for cell in row] for row in cells]
    listings: list[Listing] = []
    filled_rows = sum(map(any, grid))
    told = 0  # What stands above this row was about an earlier table.
    for start, stop in pairwise([*_block_starts(grid), len(grid)]):
        if len(grid[start]) < 2:
            continue
        block = _padded(grid[start:stop])
        if headed := _headed(block, grid[start - 1] if start else []) or _pairs(block, filled_rows):
            found, length = headed
        else:
            found, length = _side_by_side(block, grid[start : stop + _ROWS_OF_NOTES]), stop - start
        end = start + length
        if found:
            above, below = _text(grid[told:start]), _text(grid[end : end + _ROWS_OF_NOTES])
            listings += [_in_context(part, above, below) for each in found for part in _stacked(each)]
            told = end if headed or found[0].observations else told  # The others may be anything.
    return listings


def _block_starts(grid: Grid) -> Iterator[int]:
    """A line that is in no table ends a block, and a row of headings starts one."""
    for at, row in enumerate(grid):
        is_numbering = len(row) > 1 and row[1] == "(1)" and not row[0] and not any(grid[at - 1][1:2])
        if not at or min(len(row), len(grid[at - 1])) < 2 or is_numbering or _is_heading(row):
            yield at


def _is_heading(row: Sequence[str]) -> bool:
    """A row's own name, such as b or value, has figures beside it. A heading has other headings."""
    headed = (j for j in range(1, len(row)) if heads_estimates(row[j]))
    return row == UNHEADED or any(not any(map(_is_filled, row[j + 1 : j + 3])) for j in headed)


def _is_filled(cell: str) -> bool:
    return bool(cell) and (is_absent(cell) or figure_in(cell) is not None)


def _padded(block: Grid) -> Grid:
    heading, *rows = block
    # R's write.table leaves out the heading of the row names.
    is_from_r = heads_estimates(heading[0]) and not heads_names(heading[0])
    # In SPSS's table, pasted as text, a cell that spans two columns is one.
    is_from_spss = heading[1] == "B"
    if rows and ((is_from_r and len(rows[0]) > len(heading)) or (is_from_spss and is_intercept(rows[0][1]))):
        block = [["", *heading], *rows]
    width = max(map(len, block))
    return [[*row, *[""] * (width - len(row))] for row in block]


def _text(rows: Grid) -> str:
    """A cell that spans columns is given once."""
    lines = (
        " ".join(cell for before, cell in pairwise(["", *row]) if cell and cell != before) for row in rows
    )
    return "\n".join(filter(None, lines))


# A table with a heading for its estimates.


def _headed(block: Grid, above: Sequence[str]) -> tuple[list[Listing], int] | None:
    """A listing for each column of estimates, and how many of the block's rows they take."""
    headings = block[0]
    if headings == UNHEADED:
        return [Listing([ListedRow(*row) for row in block[1:]], is_bare=True)], len(block)
    bodies = {j: _body(block[1:], j) for j, heading in enumerate(headings) if heads_estimates(heading)}
    columns = estimate_columns(headings, [j for j, body in bodies.items() if _holds_figures(body, j)])
    if not columns:
        return None
    body = max((bodies[j] for j in columns), key=len)
    names = _name_columns(headings, body, columns[0])
    if not names:
        return None

    listings = []
    for column, after in pairwise([*columns, len(headings)]):
        heading = headings[column]
        errors = [j for j in range(column if columns[1:] else 0, after) if heads_errors(headings[j])]
        # Only Stata's heading tells that an error beside a ratio is the ratio's, and not the coefficient's.
        if heads_ratios(heading):
            errors = [j for j in errors if headings[j].casefold() == "std. err."]
        rows = []
        for row in body:
            name = _STEP.sub("", row[names[0]]) + _levels(row, names)
            error = row[errors[0]] if len(errors) == 1 else ""
            if re.search(ERROR_IN_BRACKETS, heading.casefold()) and not heads_ratios(heading):
                error = row[column].partition("(")[2]
            if name:
                rows.append(ListedRow(name, "" if row[column] == name else row[column], error))
        listing = _without_statistics(Listing(rows, heads_ratios(heading)))
        if columns[1:] and len(above) > column:
            listing = replace(listing, outcomes=_outcomes([above[column]]))
        listings.append(listing)
    return listings, 2 + max(at for at, row in enumerate(body) if any(row[j] for j in columns))


def _body(rows: Grid, column: int) -> Grid:
    """The rows under a heading. Two empty ones end a table, and so does text after one."""
    end, is_after_gap = 0, False
    for at, row in enumerate(rows):
        cell, is_empty = row[column], not any(row[max(column - 2, 0) : column + 1])
        is_text = bool(cell) and not _is_filled(cell.strip("()[]")) and cell != row[0]  # A title spans.
        if end and is_after_gap and (is_empty or is_text):
            break
        is_after_gap = not cell
        end = end if is_empty else at + 1
    return rows[:end]


def _holds_figures(body: Grid, column: int) -> bool:
    """Whether at least half of the column's filled cells are figures."""
    cells = [row[column] for row in body if not is_absent(row[column])]
    figures = [cell for cell in cells if figure_in(cell)]
    return bool(cells) and 2 * len(figures) >= len(cells)


def _name_columns(headings: Sequence[str], body: Grid, estimates: int) -> list[int]:
    """The column of names, and then any columns of levels. Unless a heading tells, it is the nearest text."""
    estimated = [row for row in body if figure_in(row[estimates])]
    texts = [j for j in range(len(headings)) if any(row[j] for row in body) and not _holds_figures(body, j)]
    texts = [j for j in texts if 2 * sum(bool(row[j]) for row in estimated) >= len(estimated)] or texts
    headed = [j for j in texts if heads_names(headings[j]) and headings[j].casefold() != "model"]
    headed = [j for j in headed if headings[j].casefold() == "term"] or headed
    candidates = headed[:1] or [j for j in texts if j < estimates][-1:]
    if not candidates:
        return []
    first = candidates[0]
    between = range(first + 1, estimates)
    return [first, *(j for j in between if heads_levels(headings[j]) or headings[j] == headings[first])]


def _levels(row: Sequence[str], names: Sequence[int]) -> str:
    """The cells after the name, unless it spans them."""
    return "".join(f" {row[j]}" for j in names[1:] if row[j] and row[j] != row[names[0]])


def _pairs(block: Grid, filled_rows: int) -> tuple[list[Listing], int] | None:
    """A whole file of names and values, with no heading or with that of an unnamed vector."""
    filled = [row for row in block if any(row)]
    is_whole = len(block[0]) == 2 and len(filled) == filled_rows > 0
    if not is_whole or not (figure_in(filled[0][1]) or filled[0] == ["", "x"]):
        return None
    rows = [ListedRow(*row) for row in filled if row[0]]
    return [_without_statistics(Listing(rows, is_bare=True))], len(block)


# Models side by side, each in a column.

_BRACKETS_HOLD_ERRORS = re.compile(
    r"(?i)standard errors.{0,80} in (paren|brack)|\bb/se\b|^S\.E\.", re.MULTILINE
)


def _side_by_side(block: Grid, with_notes: Grid) -> list[Listing]:
    """Nothing says that the figures are estimates, so there must be an intercept, or brackets after them."""
    filled = [row for row in block if any(row)]
    first = next((j for j in range(len(block[0])) if any(row[j] for row in filled)), 0)
    names = {row[first] for row in filled}
    has_brackets = any(re.search(r"[(\[]-?\d*[.,]\d", cell) for row in filled for cell in row[first + 1 :])
    if not (has_brackets or any(map(is_intercept, names))):
        return []

    headings = list(takewhile(lambda row: not (row[first] and _has_figures(row[first + 1 :])), filled))
    body = filled[len(headings) :]
    brackets_hold_errors = _BRACKETS_HOLD_ERRORS.search(_text(with_notes))
    listings = []
    for column in range(first + 1, len(block[0])):
        above = [row[column] for row in headings]
        if any(each and (heads_tests(each) or heads_errors(each) or is_intercept(each)) for each in above):
            continue
        rows = []
        for row, below in pairwise([*body, [""] * len(block[0])]):
            if row[first] and row[column] and row[column] != row[first]:
                beside = row[column][1:].partition("(")[2]
                rows.append(
                    ListedRow(row[first], row[column], beside or ("" if below[first] else below[column]))
                )
        listing = _without_statistics(Listing(rows, outcomes=_outcomes(above)), has_brackets)
        if not brackets_hold_errors:  # They could as well be t.
            listing = replace(listing, rows=[row._replace(error="") for row in listing.rows])
        if any(figure_in(row.estimate) for row in listing.rows):
            listings.append(listing)
    return listings


def _has_figures(cells: Sequence[str]) -> bool:
    return any(figure_in(cell) for cell in cells) and not any(map(_MODEL_NUMBER.fullmatch, cells))


def _outcomes(headings: Sequence[str]) -> tuple[str, ...]:
    return tuple(each for each in headings if not _MODEL_LABEL.fullmatch(each))


# What stands around the coefficients.

_COUNT = re.compile(r"(?i)n|nobs|(num\W*|no\W*|number of )?obs(ervations)?\W*")
_STATISTIC = re.compile(
    r"(?i)aic|bic|omnibus:|random effects|log.?lik.*|(adj\w*\W*|pseudo\W*)?r\W*(²|sq\w*)(\W.*)?|r2\W.+"
)
_OUTCOME = re.compile(
    r"(?i)(?:dep(?:endent|\.)? var(?:iable|\.)?:|response variable:?) +(\S.*?)(?= {2}|,? \S+( \S+)?:|$)"
    r"|formula(?: =|:) *(\S.*?) *~",
    re.MULTILINE,
)
_FOOTNOTE = re.compile(r"[a-z]\.? ?Dependent")  # SPSS names the outcome under its table.
_OBSERVATIONS = re.compile(
    r"(?i)(?:(?:number|no\.) of obs(?:ervations used)?|observations|\bn)(?: *[:=] *| +)(\d[\d,]*)(?![\d.])"
)
_TOTAL_DF = re.compile(r"^Total \d+\.\d+ (\d+)$", re.MULTILINE)  # In SPSS's analysis of variance.
_RESIDUAL_DF = re.compile(r"Residual (?:standard error|deviance): +\S+ +on (\d+) +degrees")  # R's.


def _without_statistics(listing: Listing, has_brackets: bool = False) -> Listing:
    """Without the rows from the first statistic on, or after the last one with an error in brackets."""
    rows, observations = listing.rows, None
    end = max((at + 1 for at, row in enumerate(rows) if row.error and has_brackets), default=len(rows))
    for at, row in enumerate(rows[1:], start=1):
        is_count = _COUNT.fullmatch(row.name) and re.fullmatch(r"[1-9][\d,]{1,12}", row.estimate)
        if is_count and row.error in ("", row.estimate):  # An input may be called N.
            observations, end = int(row.estimate.replace(",", "")), min(end, at)
        elif _STATISTIC.fullmatch(row.name):
            end = min(end, at)
    return replace(listing, rows=rows[:end], observations=observations)


def _stacked(listing: Listing) -> Iterator[Listing]:
    """SPSS and tidy data frames put one model under another. Each starts or ends with its intercept."""
    intercepts = [at for at, row in enumerate(listing.rows) if is_intercept(row.name)]
    cuts = intercepts[1:] if intercepts[:1] == [0] else [at + 1 for at in intercepts[:-1]]
    for start, stop in pairwise([0, *cuts, len(listing.rows)]):
        yield replace(listing, rows=listing.rows[start:stop])


def _in_context(listing: Listing, above: str, below: str) -> Listing:
    """With the outcome and the number of rows that the text around it states."""
    stated = list(_OUTCOME.finditer(below.partition("\n")[0] if _FOOTNOTE.match(below) else above))
    outcomes = listing.outcomes or tuple(each[1] or each[3] for each in stated[-1:])
    counts = [int(each.replace(",", "")) for each in _OBSERVATIONS.findall(above) if len(each) < 15]
    counts = counts or [int(each) + 1 for each in _TOTAL_DF.findall(above)]
    if residual := _RESIDUAL_DF.search(below):
        counts = [int(residual[1]) + sum(not is_absent(row.estimate) for row in listing.rows)]
    return replace(
        listing, outcomes=outcomes, observations=listing.observations or next(reversed(counts), None)
    )
