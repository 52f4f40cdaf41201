"""How labels are spelt, and which spellings mean one label."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from reportgen.inputs.tables.cells import SPACES

_OTHER_WIDTH = re.compile("[\uff00-\uffef]+")  # Full-width Latin letters and half-width kana.
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–−", "''\"\"----", "\u00ad\u200b\u2060\ufeff")
_FULL_STOP = re.compile(r"[.。](?!\d)|(?<=[^\W\d])\.")  # But not a decimal point.
_GAP_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[-_ ]+(?=[^\W\d_])")


def normal_form(text: str) -> str:
    """The text with accents composed, and plain spaces for no-break ones."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def clean_label(text: str) -> str:
    """The level that a cell with this text belongs to."""
    return normal_form(text.strip(SPACES))


def respellings(labels: Iterable[str]) -> dict[str, str]:
    """For labels that differ only in how they were typed, each one's common spelling.

    Such labels differ in white space, in the width of their letters, or in the style of their quotes
    and dashes. The plainest spelling wins, and a label without a twin is not in the result.
    """
    found: dict[str, str] = {}
    for twins in _alike(labels, _as_plainly_typed):
        plain = _as_plainly_typed(twins[0])
        common = plain if plain in twins else twins[0]
        found |= {label: common for label in twins if label != common}
    return found


def lookalikes(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only in letter case or punctuation, and so may or may not be one."""
    groups = _alike(labels, _letters_only)
    return (groups[0][0], groups[0][1]) if groups else None


def _alike(labels: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    """The groups of several labels with one key, in an order that does not depend on the rows'."""
    groups: dict[str, list[str]] = {}
    for label in sorted(labels):
        groups.setdefault(key(label), []).append(label)
    return [group for group in groups.values() if len(group) > 1]


def _as_plainly_typed(label: str) -> str:
    if not label.isascii():
        # Only these are folded: NFKC on the whole label would make one of 10² and 102.
        label = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), label)
        label = label.translate(_TYPOGRAPHY)
    return " ".join(label.split())


def _letters_only(label: str) -> str:
    without_stops = _FULL_STOP.sub("", _as_plainly_typed(label).lower()).strip()
    return _GAP_BETWEEN_LETTERS.sub("", without_stops) or label
