"""Printouts that give names and estimates, under no heading that says so."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from reportgen.inputs.reported.listing import ListedRow, Listing
from reportgen.inputs.reported.printouts.patterns import FIGURE, NUMBER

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
