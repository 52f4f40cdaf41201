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


def code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def describe_characters(characters: Collection[str]) -> list[str]:
    return [f"{code_point(each)} {unicodedata.name(each, '(unnamed)')}" for each in sorted(characters)]


def printable_text(text: str, also: Collection[str] = ()) -> str:
    pattern = f"[{_UNPRINTABLE}{re.escape(''.join(sorted(also)))}]"
    named = re.sub(pattern, lambda found: f"[{code_point(found[0])}]", text)
    return _RIGHT_TO_LEFT.sub("\\g<0>\u200e", named)


def printable(record: Record, also: Collection[str] = ()) -> Record:
    def cleaned(value: Any) -> Any:
        if isinstance(value, str):
            return printable_text(value, also)
        if isinstance(value, dict):
            return {cleaned(key): cleaned(each) for key, each in value.items()}
        return [cleaned(each) for each in value] if isinstance(value, list | tuple) else value

    stored = msgspec.json.encode(record).decode()
    if not also and stored.isascii() and not re.search(r'\\[^"]|\x7f', stored):
        return record
    plain = cleaned(msgspec.to_builtins(record))
    # Headings were checked for length as typed, and may have grown since.
    plain["presentation"] = {
        key: each[:200] if each and key != "logo" else each for key, each in plain["presentation"].items()
    }
    plain["options"]["claims"] = []
    return msgspec.convert(plain, Record)
