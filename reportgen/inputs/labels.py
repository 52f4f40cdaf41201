"""Reads the names for readers that are typed as options, or that a data file gives its columns."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.tokens import plain_symbols
from reportgen.record.options import LONGEST_LABEL, LONGEST_UNIT, ColumnLabel, Sign

_EXAMPLE = '--label "lwt=mother\'s weight [lb]"'
_PAIR = re.compile(r"\s*(?:`(?P<quoted>[^`]+)`\s*|(?P<plain>[^=]+))=(?P<text>.*)", re.DOTALL)
# Square brackets always hold a unit. Round ones may hold anything, so only a common unit counts there.
_ANY_UNIT = re.compile(r"(?P<label>.*\S) ?\[(?P<unit>[^\[\]]+)\]")
_COMMON_UNIT = re.compile(
    r"""(?P<label>.*\S)\ ?\((?:in\ )?(?P<unit>
        [%$£€¥₹] | USD|EUR|GBP | percent | °\ ?[CF] | mmHg | bpm | mpg | mph | kWh? | cc
        | (?:[mk]?g|[cmk]?m|ml|mmol|lbs?|oz|ft|in)[²³]?(?:/(?:d?l|h|m[²³23]))?
        | (?:year|month|week|day|hour|minute|second|gram|pound|mile|dollar|euro|point)s | inches | feet
    )\.?\)""",
    re.VERBOSE | re.IGNORECASE,
)
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # With a terminal's colours.
_SIGNS: dict[str, Sign] = {
    **dict.fromkeys(("+", "+ve", "pos", "positive", "plus", "up", "1", "+1", ">0"), "positive"),
    **dict.fromkeys(("-", "-ve", "neg", "negative", "minus", "down", "-1", "<0"), "negative"),
}
_NO_SIGN = ("", "?", "0", "±", "+/-", "+-", "-/+", "none", "any", "either", "unknown", "na", "n/a", "nan")


def labels_given(value: Any) -> dict[str, dict[str, Any]]:
    """The option `labels` in its full form, from texts such as "COLUMN=TEXT" or from a mapping.

    A mapping's values are each a text, or a mapping with any of label, unit, step and sign.
    """
    if hasattr(value, "items"):
        pairs = list(value.items())
    elif isinstance(value, str | list | tuple):
        pairs = [_pair(each) for each in ([value] if isinstance(value, str) else value)]
    else:
        raise ReportgenError("labels must map each column's name to its label, such as {'lwt': 'weight'}.")
    labels: dict[str, dict[str, Any]] = {}
    for column, given in pairs:
        if str(column) in labels:
            raise ReportgenError(f"The label of '{column}' is given twice. Keep one.")
        labels[str(column)] = _fields(str(column), given)
    return labels


def _pair(text: object) -> tuple[str, str]:
    found = _PAIR.fullmatch(str(text))
    if not found or not found["text"].strip():
        raise ReportgenError(f"The label '{text}' is not of the form COLUMN=TEXT. Write it like {_EXAMPLE}.")
    return found["quoted"] or found["plain"].strip(), found["text"]


def _fields(column: str, given: object) -> dict[str, Any]:
    fields = dict(given) if isinstance(given, Mapping) else {"label": given}
    if "expected_sign" in fields:
        fields["sign"] = fields.pop("expected_sign")
    for key in fields:
        if key not in ColumnLabel.__struct_fields__:
            hint = suggestion(str(key), ColumnLabel.__struct_fields__)
            raise ReportgenError(f"The label of '{column}' has no key '{key}'. {hint}")
    label, unit, sign = (str(fields.get(key) or "") for key in ("label", "unit", "sign"))
    entry = column_label(f"'{column}'", label, unit, sign)
    return {"label": entry.label, "unit": entry.unit, "step": fields.get("step"), "sign": entry.sign}


def column_label(where: str, label: str, unit: str = "", sign: str = "") -> ColumnLabel:
    """The entry for these texts, each of which may be empty. `where` names the column in errors."""
    label, unit = (" ".join(_UNPRINTABLE.sub(" ", text).split()) for text in (label, unit))
    found = _ANY_UNIT.fullmatch(label) or _COMMON_UNIT.fullmatch(label)
    if found and len(found["unit"]) <= LONGEST_UNIT and unit in ("", found["unit"]):
        label, unit = found["label"], found["unit"].strip()
    for what, text, longest in (("label", label, LONGEST_LABEL), ("unit", unit, LONGEST_UNIT)):
        if len(text) > longest:
            raise ReportgenError(
                f"The {what} of {where} has {len(text):,} characters, and the limit is {longest}. Shorten it."
            )
    return ColumnLabel(label or None, unit or None, sign=_sign(where, sign))


def _sign(where: str, text: str) -> Sign | None:
    # A spreadsheet needs an apostrophe before a bare + or -, and may save it.
    folded = "".join(plain_symbols(text).casefold().split()).strip("'()").removesuffix(".0")
    if folded in _NO_SIGN:
        return None
    if folded not in _SIGNS:
        raise ReportgenError(f"The expected sign of {where} is '{text}'. Write + or -, or leave it empty.")
    return _SIGNS[folded]


def merged(entries: Iterable[ColumnLabel]) -> ColumnLabel:
    """Each part from the first of the entries that has it."""
    parts: dict[str, Any] = {}
    for entry in entries:
        for key in ColumnLabel.__struct_fields__:
            parts[key] = parts.get(key) or getattr(entry, key)
    return ColumnLabel(**parts)
