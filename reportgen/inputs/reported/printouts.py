"""The table of coefficients in the printed output of R, statsmodels, Stata or SAS."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from reportgen.errors import ReportgenError
from reportgen.inputs.reported.figures import Listing

_HEADERS = {
    "R": r" +Estimate +Std\. Error\b.*",
    "statsmodels": r" +(coef +std err|Coef\. +Std\.Err\.) .*",
    "Stata": r".*\| +(Coef\.|Coefficient|(?P<ratios>Odds [Rr]atio|IRR|Risk [Rr]atio|exp\(b\))) +[Ss]td\. .*",
    "SAS": r" *(Parameter|Variable) +(Label +)?(DF +)?Estimate +Error\b.*",
}
_FIGURE = r"(?:[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|NA|NaN|nan|-?[Ii]nf)"
_RULE = re.compile(r"[-=+\s]*")


def from_printout(lines: Sequence[str], title: str) -> Listing | None:
    found = [
        (at, program, header)
        for at, line in enumerate(lines)
        for program, pattern in _HEADERS.items()
        if len(line) < 500 and (header := re.fullmatch(pattern, line))
    ]
    if len(found) > 1:
        raise ReportgenError(
            f"{title} holds {len(found)} tables of coefficients. Keep only the audited model's."
        )
    if not found:
        return None
    at, program, header = found[0]
    body = [" ".join(line.split())[:500] for line in dropwhile(_RULE.fullmatch, lines[at + 1 :])]
    if program == "Stata":
        return Listing(list(_stata_rows(body)), bool(header["ratios"]))
    rows = []
    pattern = _row_pattern(program, header[0])
    for line in filter(None, body) if program == "SAS" else body:
        if not (row := re.fullmatch(pattern, line)):
            break
        rows.append((row[1], row[2]))
    return Listing(rows)


def _row_pattern(program: str, header: str) -> str:
    """A name may hold spaces and digits, so the estimate is found by what surrounds it."""
    if program == "SAS":
        name = r"(\S+).*?" if "Label" in header else "(.+?)"
        estimate = r"-?\d*\.\d+(?:E-?\d+)?|-?\d{4,}|0(?= \.|$)"
        return rf"{name}{' [01B]' if 'DF' in header else ''} ({estimate})(?: .*)?"
    others = 5 if program == "statsmodels" else 1 + ("value" in header) + ("Pr(" in header)
    return rf"(.+?) ({_FIGURE})(?: (?:< ?)?{_FIGURE}){{{others}}}(?: [*.]+)?"


def _stata_rows(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Stata names a category on one line, and its levels on those below."""
    heading = ""
    for line in lines:
        if "|" not in line:
            return
        name, _, figures = (piece.strip() for piece in line.partition("|"))
        if not figures or name == "_cons":
            heading = "" if figures else name
        if figures:
            note = re.search(r"\((base|omitted|empty|exposure|offset)\)", figures)
            yield _stata_name(heading, name), "" if note else figures.split()[0]


def _stata_name(heading: str, row: str) -> str:
    """region#c.age and North make North.region#c.age."""
    if not heading:
        return row
    parts = heading.split("#")
    count = sum(not part.startswith("c.") for part in parts)
    levels = iter(re.split("#" if "#" in row else " ", row, maxsplit=count - 1) if count > 1 else [row])
    return "#".join(part if part.startswith("c.") else f"{next(levels, '').strip()}.{part}" for part in parts)
