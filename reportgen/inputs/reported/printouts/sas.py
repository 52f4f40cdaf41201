"""The table of parameter estimates in a SAS listing."""

import re
from collections.abc import Iterator, Sequence

from reportgen.inputs.reported.listing import ListedRow, Listing
from reportgen.inputs.reported.printouts.patterns import NUMBER, lines_under

_HEADINGS = re.compile(
    r"\s*(Parameter|Variable)\s+(Label\s+)?(DF\s+)?(Parameter )?Estimate\s+(Standard )?Error\b.*"
)
_DECIMAL = r"-?\d*\.\d+(?:E-?\d+)?|-?\d{4,}"  # SAS drops the decimals of only a large number.
_CELL = rf"(?:<?{NUMBER}|\.|-?Infty)"


def tables(lines: Sequence[str]) -> Iterator[Listing]:
    """From PROC REG, GLM, LOGISTIC and GENMOD."""
    for at, line in enumerate(lines):
        if not _HEADINGS.fullmatch(line):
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
