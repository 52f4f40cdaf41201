"""How much room a text takes."""

import unicodedata
from functools import cache


@cache
def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return (
        0.27
        if character in " .,:;()iljI'’"
        else 0.8
        if character in "mwMW%■"
        else 0.62
        if character.isupper()
        else 0.51
    )


def text_width(text: str, size: float = 8.5) -> float:
    """A slightly generous estimate in points, for the shipped font at this size."""
    return size * sum(map(_ems, text))
