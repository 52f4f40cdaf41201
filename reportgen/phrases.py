"""Counts and lists in English, for the report and for messages."""

from collections.abc import Iterable, Sequence

AFFIRMATIVE = ("1", "true", "yes", "y")  # Levels, in lower case, of which a column's name says it all.
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# A list is cut sooner when its names are longer than this on average, unless it is short anyway.
_CHARACTERS_A_NAME = 26
_SHORT_LIST = 90  # Characters.


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows". Give `plural` if it is not the noun with an s."""
    return f"{count:,} {agree(count, noun, plural or noun + 's')}"


def in_words(count: int) -> str:
    """Such as "six", or "14" for a count that is too large to spell."""
    return _NUMBERS[count] if count < len(_NUMBERS) else f"{count:,}"


def agree(count: int, one: str, several: str) -> str:
    """The word that agrees with this count."""
    return one if count == 1 else several


def joined(names: Sequence[str], word: str = "and") -> str:
    """Every name, as in "a, b and c". `word` stands before the last."""
    if len(names) < 2:
        return "".join(names)
    comma = "," if any(f" {word} " in name for name in names) else ""  # As in "a and b together, and c".
    return f"{', '.join(names[:-1])}{comma} {word} {names[-1]}"


def listed(items: Iterable[str], most: int = 5, word: str = "and") -> str:
    """Like `joined`, but more than `most` names, or long ones, end in "and 4 others"."""
    names = list(items)
    while most > 2 and _is_too_long(names, most):
        most -= 1
    if len(names) > most:
        shown = names[: most - 1]
        names = [*shown, f"{len(names) - len(shown):,} others"]
    return joined(names, word)


def _is_too_long(names: Sequence[str], most: int) -> bool:
    return sum(map(len, names[:most])) > max(_CHARACTERS_A_NAME * most, _SHORT_LIST)
