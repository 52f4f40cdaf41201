"""The table of coefficients that Stata prints."""

import re
from collections.abc import Iterable, Iterator, Sequence

from reportgen.inputs.reported.listing import ListedRow, Listing
from reportgen.inputs.reported.printouts.patterns import lines_under

_HEADINGS = re.compile(
    r"(?P<outcome>[^|]*)\| +"
    r"(Coef\.|Coefficient|(?P<ratios>(Odds|Risk|Haz\.) [Rr]atio|IRR|exp\(b\))) +[Ss]td\. .*"
)
_NO_ESTIMATE = re.compile(r"\((base|omitted|empty|exposure|offset)\)")


def tables(lines: Sequence[str]) -> Iterator[Listing]:
    """From regress, logit, logistic, poisson, glm, stcox and the like."""
    for at, line in enumerate(lines):
        if headings := _HEADINGS.fullmatch(line):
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
