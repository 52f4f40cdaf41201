"""The report's findings, advice and labels, as sentences with named fields. A user can reword any of them."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from reportgen.errors import ReportgenError, suggestion
from reportgen.resources import CATALOGUE

FIELD = re.compile(r"\{(\w+)\}")
# By a mark's key, so that marks can be told apart where there is no colour. Any other has a ring.
SHAPES = {
    **dict.fromkeys(("supported", "pass", "ready"), "●"),
    **dict.fromkeys(("fragile", "review", "conditions", "medium"), "▲"),
    **dict.fromkeys(("contradicted", "fail", "not_ready", "high"), "■"),
    "unchallenged": "◉",
    "not_identifiable": "◆",
}


@dataclass(frozen=True)
class Mark:
    """A verdict, a decision, a status or a severity, as it is shown."""

    key: str
    word: str

    @property
    def shape(self) -> str:
        return SHAPES.get(self.key, "○")


class Catalogue:
    """The shipped entries, but for those that `overrides`, the text of a TOML file, words otherwise."""

    def __init__(self, overrides: str = "") -> None:
        try:
            own = _entries(tomllib.loads(overrides))
        except tomllib.TOMLDecodeError as error:
            raise ReportgenError(f"Cannot read {CATALOGUE.name}: {error}. Correct it.") from error
        for key, entry in own.items():
            _check(key, entry)
        self._entries = _shipped() | own

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def entry(self, key: str, count: int = 1) -> str:
        """The sentence with its fields unfilled, in the form for this many things."""
        forms = self._entries[key]
        return forms[0] if count == 1 else forms[-1]

    def mark(self, key: str) -> Mark:
        return Mark(str(key), self.entry(f"marks.{key}"))


@cache
def _shipped() -> dict[str, Any]:
    return _entries(tomllib.loads(CATALOGUE.read_text("utf-8")))


def _entries(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each entry's forms, by its dotted key."""
    entries: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            entries |= _entries(value, f"{prefix}{name}.")
        else:
            entries[prefix + name] = value if isinstance(value, list) else [value]
    return entries


def _check(key: str, forms: list[Any]) -> None:
    if key not in _shipped():
        raise ReportgenError(f"{CATALOGUE.name} has no entry {key} to reword. {suggestion(key, _shipped())}")
    if len(forms) not in (1, 2) or not all(isinstance(form, str) for form in forms):
        raise ReportgenError(f"In {CATALOGUE.name}, {key} must be one text, or two: for one and for several.")
    known = _fields(_shipped()[key])
    if unknown := _fields(forms) - known:
        fields = ", ".join(sorted(known)) or "none"
        raise ReportgenError(f"In {CATALOGUE.name}, {key} has no field {min(unknown)}. Its fields: {fields}.")


def _fields(forms: list[str]) -> set[str]:
    return {name.lower() for form in forms for name in FIELD.findall(form)}
