"""What the printouts of all programs have in common."""

import re
from collections.abc import Iterator, Sequence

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
