"""Finds the table of coefficients in the printed output of R, Python, Stata or SAS."""

import re
from collections.abc import Callable, Iterable, Sequence

from reportgen.errors import ReportgenError
from reportgen.inputs.reported.listing import Listing
from reportgen.inputs.reported.printouts import matrices, sas, stata, vectors

LONGEST_LINE = 1_000  # Longer lines are cut, which bounds the time that a pattern can take.

Finder = Callable[[Sequence[str]], Iterable[Listing]]

# A log often shows one model several times. The first of these groups that finds a table is believed.
_FINDERS: tuple[tuple[Finder, ...], ...] = (
    (matrices.summaries, matrices.comma_separated_summaries, stata.tables, sas.tables),
    (matrices.data_frames,),
    (vectors.named_vectors, vectors.series, vectors.publication_tables),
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
