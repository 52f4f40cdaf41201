"""Counts and lists in English, for the report and for messages."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def agree(count: int, one: str, several: str) -> str:
    """The word that agrees with this count."""
    return one if count == 1 else several


def joined(names: Sequence[str], word: str = "and") -> str:
    return "".join(names) if len(names) < 2 else f"{', '.join(names[:-1])} {word} {names[-1]}"


def listed(items: Iterable[str], most: int = 5, word: str = "and") -> str:
    """a, b and c. Long lists and long names end sooner, in "and 4 others"."""
    names = list(items)
    while most > 2 and sum(map(len, names[:most])) > max(26 * most, 90):
        most -= 1
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return joined(names, word)
