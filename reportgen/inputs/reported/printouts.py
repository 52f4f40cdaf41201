"""Finds the table of coefficients in the printed output of R, Python, Stata or SAS."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from reportgen.errors import ReportgenError
from reportgen.inputs.reported.figures import RATIO_HEADING, ListedRow, Listing

# What the printouts of all programs have in common.

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
FIGURE = rf"(?:{NUMBER}|NA|NaN|nan|-?[Ii]nf)"

_RULE = re.compile(r"[-=+_ƒ\s]*")  # SAS draws its rules with ƒ.


def lines_under(lines: Sequence[str], heading: int) -> Iterator[str]:
    """The lines below this one, with single spaces, from the first that is neither empty nor a rule."""
    start = heading + 1
    while start < len(lines) and _RULE.fullmatch(lines[start]):
        start += 1
    for at in range(start, len(lines)):
        yield " ".join(lines[at].split())


# Tables that R and Python print with one line of headings, and a name and its figures on each row.
#
# A name may hold spaces and digits, so a row's figures are counted from the right. A table that is too wide
# for the console wraps: its later columns follow in further blocks, with the same names.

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


# The table of parameter estimates in a SAS listing.

_SAS_HEADINGS = re.compile(
    r"\s*(Parameter|Variable)\s+(Label\s+)?(DF\s+)?(Parameter )?Estimate\s+(Standard )?Error\b.*"
)
_DECIMAL = r"-?\d*\.\d+(?:E-?\d+)?|-?\d{4,}"  # SAS drops the decimals of only a large number.
_CELL = rf"(?:<?{NUMBER}|\.|-?Infty)"


def sas_tables(lines: Sequence[str]) -> Iterator[Listing]:
    """From PROC REG, GLM, LOGISTIC and GENMOD."""
    for at, line in enumerate(lines):
        if not _SAS_HEADINGS.fullmatch(line):
            continue
        rows, pattern = [], _row_pattern(line)
        for text in filter(None, lines_under(lines, at)):
            row = pattern.fullmatch(text)
            if not row:
                break
            rows.append(ListedRow(*row.groups(default="")))
        yield Listing(rows)


def _row_pattern(headings: str) -> re.Pattern[str]:
    """A name can end in levels that are numbers, so the estimate is found by what surrounds it."""
    name = r"(\S+).*?" if "Label" in headings else "(.+?)"
    if "DF" in headings:
        return re.compile(
            rf"{name} [01B] ({_DECIMAL}|0)(?: ({_DECIMAL}|\.|0(?= (?:\.|Infty|-Infty)))(?: .*)?)?"
        )
    # B marks an estimate that depends on the reference level. After the error come t, p and any limits.
    later_cells = 4 if "Limits" in headings else 2
    return re.compile(rf"{name} ({NUMBER})(?: B)? ({_CELL})(?: {_CELL}){{{later_cells}}}")


# The table of coefficients that Stata prints.

_STATA_HEADINGS = re.compile(
    r"(?P<outcome>[^|]*)\| +"
    r"(Coef\.|Coefficient|(?P<ratios>(Odds|Risk|Haz\.) [Rr]atio|IRR|exp\(b\))) +[Ss]td\. .*"
)
_NO_ESTIMATE = re.compile(r"\((base|omitted|empty|exposure|offset)\)")


def stata_tables(lines: Sequence[str]) -> Iterator[Listing]:
    """From regress, logit, logistic, poisson, glm, stcox and the like."""
    for at, line in enumerate(lines):
        if headings := _STATA_HEADINGS.fullmatch(line):
            rows = _rows(lines_under(lines, at), headings["outcome"].strip())
            yield Listing(list(rows), ratios=bool(headings["ratios"]))


def _rows(lines: Iterable[str], outcome: str) -> Iterator[ListedRow]:
    """Stata names a term with categories on one line, and its levels on those below."""
    term = ""
    for name, figures in _unwrapped(lines):
        if not figures:
            term = "" if name == outcome else name  # Some commands head the table with the outcome.
            continue
        if name == "_cons":
            term = ""
        full_name = _with_levels(term, name) if term else name
        if _NO_ESTIMATE.search(figures):
            yield ListedRow(full_name, "")
        else:
            yield ListedRow(full_name, *figures.split()[:2])


def _unwrapped(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each row's name and figures. A long product is broken after its #."""
    name = ""
    for line in lines:
        left, bar, figures = line.partition("|")
        if not bar:
            return
        name += left.strip()
        if figures or not name.endswith("#"):
            yield name, figures.strip()
            name = ""


def _with_levels(term: str, row: str) -> str:
    """The term region#c.age and the row North make region=North#c.age."""
    operands = term.split("#")
    categories = [j for j, operand in enumerate(operands) if not operand.startswith("c.")]
    levels = row.split("#" if "#" in row else " ", len(categories) - 1)
    for j, level in zip(categories, levels, strict=False):
        operands[j] += f"={level.strip()}"
    return "#".join(operands)


# Printouts that give names and estimates, under no heading that says so.

_FIGURES = re.compile(rf" *{FIGURE}( +{FIGURE})*")
_PROMPT = re.compile(r"(>+|In \[\d+\]:|Out\[\d+\]:|```)( .*|\w*)")
_SERIES_ROW = re.compile(rf"([^\t]*[^\s,;]) {{2,}}({FIGURE})")
_SERIES_END = re.compile(r"((Name|Length): .*, )?dtype: float\d+")
_SERIES_GAP = re.compile(r" *\.\.\.")

_PUBLICATION_START = re.compile(r"(?i) *(dependent var(\.|iable):.*|\(1\)( +\(\d+\))*)")
_PUBLICATION_END = re.compile(r"(Observations|N|S\.E\.|Fixed-Effects)\W.*")
_GROUPED_NUMBER = rf"(?:-?\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|{NUMBER})"
_PUBLICATION_CELL = re.compile(rf" ({_GROUPED_NUMBER})[*+.]*(?: \(({_GROUPED_NUMBER})\))?(?=  | -?\d+\.\d|$)")


def named_vectors(lines: Sequence[str]) -> Iterator[Listing]:
    """From R's coef(m) and print(m): lines of names, each above a line of their values."""
    content = [line for line in lines if line and not _PROMPT.fullmatch(line)]
    at = 0
    while at < len(content):
        start, rows = at, []
        while at + 1 < len(content) and (pairs := _named_values(content[at], content[at + 1])):
            rows += pairs
            at += 2
        is_announced = start > 0 and content[start - 1].startswith("Coefficients")
        is_everything = start == 0 and at == len(content)
        if is_announced or is_everything or any(row.name == "(Intercept)" for row in rows):
            yield Listing(rows)
        at = max(at, start + 1)


def _named_values(names: str, values: str) -> list[ListedRow]:
    """Empty unless these lines are names above their values. Each name ends where its value does."""
    if not _FIGURES.fullmatch(values) or _FIGURES.fullmatch(names):
        return []
    if len(names.split()) == len(values.split()):
        return list(map(ListedRow, names.split(), values.split()))
    names = names.rjust(len(values))  # Pasting can lose the spaces before the first name.
    cells = list(re.finditer(r" *\S+", values))
    rows = [ListedRow(names[cell.start() : cell.end()].strip(), cell[0].strip()) for cell in cells]
    is_aligned = len(names) == len(values) and all(names[cell.start()] == " " for cell in cells[1:])
    return rows if is_aligned and all(row.name for row in rows) else []


def series(lines: Sequence[str]) -> Iterator[Listing]:
    """From print(result.params): a name and a value on each line, and then the Series' type."""
    content = [
        line for line in lines if line and not (_PROMPT.fullmatch(line) or _SERIES_GAP.fullmatch(line))
    ]
    if content and content[0].strip() == "0":  # The heading that to_frame() gives.
        content = content[1:]
    rows: list[ListedRow] = []
    for line in content:
        if row := _SERIES_ROW.fullmatch(line):
            rows.append(ListedRow(row[1], row[2]))
            continue
        if _SERIES_END.fullmatch(line):
            yield Listing(rows)
        rows = []
    if len(rows) == len(content):  # to_string() leaves out the type.
        yield Listing(rows)


def publication_tables(lines: Sequence[str]) -> Iterator[Listing]:
    """From fixest's etable(), stargazer and Stata's esttab. Each column of estimates is a listing."""
    start = next((at for at, line in enumerate(lines) if _PUBLICATION_START.fullmatch(line)), None)
    if start is None:
        return
    models: dict[int, list[ListedRow]] = {}
    for line in takewhile(lambda line: not _PUBLICATION_END.fullmatch(line), lines[start + 1 :]):
        cells = list(_PUBLICATION_CELL.finditer(line))
        if len(cells) > 1 and cells[0][0].strip().isdigit():
            cells = cells[1:]  # A level, as in "year = 2020".
        name = line[: cells[0].start()].strip() if cells else ""
        for model, cell in enumerate(cells if name else ()):
            models.setdefault(model, []).append(ListedRow(name, cell[1], cell[2] or ""))
    yield from map(Listing, models.values())


# Finds the table of coefficients in the printed output of R, Python, Stata or SAS.

LONGEST_LINE = 1_000  # Longer lines are cut, which bounds the time that a pattern can take.

Finder = Callable[[Sequence[str]], Iterable[Listing]]

# A log often shows one model several times. The first of these groups that finds a table is believed.
_FINDERS: tuple[tuple[Finder, ...], ...] = (
    (summaries, comma_separated_summaries, stata_tables, sas_tables),
    (data_frames,),
    (named_vectors, series, publication_tables),
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_OUTPUT_PREFIX = re.compile(r"^ *(##|#>)( |$)")  # knitr's and reprex's.
_PLAIN = str.maketrans("│┃─━┼┬┴├┤−\xa0", "||--+++++- ")


def plain_lines(text: str) -> list[str]:
    """A printout's lines, without colours, box rules, or the marks that notebooks put before output."""
    plain = _COLOUR.sub("", text).translate(_PLAIN)
    return [_OUTPUT_PREFIX.sub("", line)[:LONGEST_LINE].rstrip() for line in plain.splitlines()]


def from_printout(text: str, title: str) -> Listing | None:
    """The one table of coefficients in the text, or None if it is no printout. `title` names it in errors."""
    lines = plain_lines(text)
    for finders in _FINDERS:
        found = [listing for finder in finders for listing in finder(lines) if listing.rows]
        if len(found) > 1:
            raise ReportgenError(
                f"{title} holds {len(found)} tables of coefficients. Keep only the audited model's."
            )
        if found:
            return found[0]
    return None
