"""Tables that R and Python print with one line of headings, and a name and its figures on each row.

A name may hold spaces and digits, so a row's figures are counted from the right. A table that is too wide
for the console wraps: its later columns follow in further blocks, with the same names.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from reportgen.inputs.reported.listing import RATIO_HEADING, ListedRow, Listing
from reportgen.inputs.reported.printouts.patterns import FIGURE, lines_under

_HEADING = re.compile(r"Std\. Error|std err|(?:Odds|Hazard) [Rr]atio|\S+ value|[\d.]+ %|[^\s\\]+")
_SUMMARY = re.compile(r" *(Estimate( |$)|Value +Std\. Error|coef +(std err|exp)|Coef\. +Std\.Err\.)")
_DATA_FRAME = re.compile(
    rf"(?i) *(term +estimate| estimate| coef| params| (?:{RATIO_HEADING}|(?:odds|hazard).ratio))( |$)"
)
_ERROR = re.compile(r"(?i)std\.? ?err(or|\.)?|b?se|se\(coef\)")
_COLUMN_TYPES_OR_GAP = re.compile(r"<chr>.*|\.\.+( \.\.\.)*")  # In a tibble, and in a long DataFrame.
_PADDED_EXPONENT = re.compile(r"(\de[-+]) (?=\d)")  # A tibble aligns 1.08e- 1 with 1.27e-13.
_COMMA_SEPARATED_HEADINGS = re.compile(r" *, *coef *, *std err *,.*")


def summaries(lines: Sequence[str]) -> Iterator[Listing]:
    """From R's summary(), coeftest() and fixest, and from statsmodels' summary() and summary2()."""
    for at, line in enumerate(lines):
        if _SUMMARY.match(line) and _is_spaced(line):
            yield _table(lines, at)


def data_frames(lines: Sequence[str]) -> Iterator[Listing]:
    """From broom's tidy(), and from a matrix or a DataFrame whose first column holds the estimates."""
    for at, line in enumerate(lines):
        if _DATA_FRAME.match(line) and _is_spaced(line):
            yield _table(lines, at)


def comma_separated_summaries(lines: Sequence[str]) -> Iterator[Listing]:
    """From statsmodels' as_csv(), which is no true CSV: it does not quote a name that holds a comma."""
    for at, line in enumerate(lines):
        if not _COMMA_SEPARATED_HEADINGS.fullmatch(line):
            continue
        rows, columns = [], line.count(",")
        for row in lines_under(lines, at):
            name, *figures = (cell.strip() for cell in row.rsplit(",", columns))
            if len(figures) < columns or not all(re.fullmatch(FIGURE, each) for each in figures):
                break
            rows.append(ListedRow(name.strip('"'), figures[0], figures[1]))
        yield Listing(rows)


def _is_spaced(line: str) -> bool:
    return not re.search("[\t,;]", line)


def _table(lines: Sequence[str], at: int) -> Listing:
    headings = _HEADING.findall(lines[at])
    has_row_numbers = headings[0] == "term"
    if has_row_numbers:
        headings = headings[1:]
    below = lines_under(lines, at)
    names, cells, next_line = _block(below, len(headings))
    ratios = bool(re.fullmatch(RATIO_HEADING, re.sub(r"[\W_]", "", headings[0].casefold())))

    errors = None if ratios else _errors_in(headings, cells)
    if errors is None and not ratios:
        next_headings = _HEADING.findall(next_line or next(below, ""))
        _, next_cells, _ = _block(islice(below, len(names)), len(next_headings))
        if len(next_cells) == len(names):
            errors = _errors_in(next_headings, next_cells)

    if has_row_numbers and all(re.match(r"\d+ ", name) for name in names):
        names = [_unquoted(name.partition(" ")[2]) for name in names]
    estimates = [figures[0] for figures in cells]
    return Listing(list(map(ListedRow, names, estimates, errors or [""] * len(names))), ratios)


def _block(lines: Iterator[str], columns: int) -> tuple[list[str], list[list[str]], str]:
    """The names and figures of the rows that come next, and the line that ends them."""
    row_pattern = re.compile(rf"(.*?)((?: (?:< ?)?(?:{FIGURE}|\.\.\.)){{{columns}}})(?: [*.]+)?")
    names: list[str] = []
    cells: list[list[str]] = []
    for line in lines:
        if _COLUMN_TYPES_OR_GAP.fullmatch(line):
            continue
        row = row_pattern.fullmatch(_PADDED_EXPONENT.sub(r"\1", line))
        if not row:
            return names, cells, line
        names.append(row[1])
        cells.append(row[2].replace("<", "").split())
    return names, cells, ""


def _errors_in(headings: Sequence[str], cells: Sequence[Sequence[str]]) -> list[str] | None:
    for column, heading in enumerate(headings):
        if _ERROR.fullmatch(heading):
            return [figures[column] for figures in cells]
    return None


def _unquoted(name: str) -> str:
    """A tibble quotes every name if one holds a quotation mark."""
    return name[1:].removesuffix('"').replace('\\"', '"') if name.startswith('"') else name
