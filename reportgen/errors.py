"""The one error that users see, and the hint for a misspelt name."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 12
_LONGEST_COMPARED = 200  # Characters. The search for a near match is slow on very long text.


class ReportgenError(Exception):
    """Bad input or usage. The message names the cause and the mend."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few."""
    names = list(known)
    by_folded = {each.casefold(): each for each in names}
    if nearest := difflib.get_close_matches(name.casefold()[:_LONGEST_COMPARED], by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    more = f", and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"Choose from: {', '.join(names[:_MOST_LISTED])}{more}."
