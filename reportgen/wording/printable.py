"""Users' text as it may be shown: a character that would act, or has no glyph, is named instead."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import msgspec

from reportgen.record import Record

# Controls, direction overrides, line separators, private use and non-characters.
_UNPRINTABLE = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\uf8ff\ufeff\ufffe\uffff"
# Without a left-to-right mark after such a name, the figures that follow it are drawn in reverse order.
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufefc]+(?:[ _][\u0590-\u08ff\ufb1d-\ufefc]+)*")
_LEFT_TO_RIGHT_MARK = "\u200e"
# In JSON, a control below the space shows as an escape other than that of a quotation mark.
_CONTROL_IN_JSON = re.compile(r'\\[^"]')
_LONGEST_HEADING = 200  # Characters, as the record allows.


def code_point(character: str) -> str:
    """Such as "U+202E"."""
    return f"U+{ord(character):04X}"


def describe_characters(characters: Collection[str]) -> list[str]:
    """The code point and the Unicode name of each, in order."""
    return [f"{code_point(each)} {unicodedata.name(each, '(unnamed)')}" for each in sorted(characters)]


def printable_text(text: str, also: Collection[str] = ()) -> str:
    """The text with each unprintable character, and each of `also`, written as "[U+202E]"."""
    pattern = f"[{_UNPRINTABLE}{re.escape(''.join(sorted(also)))}]"
    named = re.sub(pattern, lambda match: f"[{code_point(match[0])}]", text)
    return _RIGHT_TO_LEFT.sub(lambda match: match[0] + _LEFT_TO_RIGHT_MARK, named)


def as_typed(text: str) -> str:
    """The same for a text and for any printable form of it."""
    restored = re.sub(r"\[U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})\]", lambda found: chr(int(found[1], 16)), text)
    return restored.replace(_LEFT_TO_RIGHT_MARK, "")


def printable(record: Record, also: Collection[str] = ()) -> Record:
    """The record with `printable_text` applied to all its text. It is for showing, and not for storing."""
    stored = msgspec.json.encode(record).decode()
    characters = "".join(set(stored))
    if printable_text(characters, also) == characters and not _CONTROL_IN_JSON.search(stored):
        return record
    fields = _printable_value(msgspec.to_builtins(record), also)
    # Headings and claims were checked for length as typed, and may have grown since.
    for name, heading in fields["presentation"].items():
        if heading and name != "logo":
            fields["presentation"][name] = heading[:_LONGEST_HEADING]
    fields["options"]["claims"] = []
    return msgspec.convert(fields, Record)


def _printable_value(value: Any, also: Collection[str]) -> Any:
    """Any value that JSON can hold, with its text made printable, keys included."""
    if isinstance(value, str):
        return printable_text(value, also)
    if isinstance(value, dict):
        return {_printable_value(key, also): _printable_value(each, also) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_printable_value(each, also) for each in value]
    return value
