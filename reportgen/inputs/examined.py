"""Which of a table's columns are examined for units, a clock or a sort, although the model may not use them.

The choice rests on the first rows alone, so that a wide file is not read whole.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from reportgen.inputs.job import Job
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Preview, PreviewKind, Role

MOST_UNIT_COLUMNS = 16
MOST_CLOCK_COLUMNS = 8
MOST_SORTED_COLUMNS = 4
WIDE_MODEL = 20  # Columns.

# What a word in a column's name says that it counts.
TIME_WORDS = {
    **dict.fromkeys(("year", "yr", "fy", "fyear", "season"), "year"),
    **dict.fromkeys(("quarter", "qtr"), "quarter"),
    **dict.fromkeys(("month", "mon", "mth", "yearmonth", "yyyymm", "ym"), "month"),
    **dict.fromkeys(("week", "wk"), "week"),
    **dict.fromkeys(("day", "date", "yyyymmdd"), "day"),
    **dict.fromkeys(("hour", "hr"), "hour"),
    **dict.fromkeys(("t", "time", "timestamp", "period", "wave", "trend"), "step"),
}
# Words that may stand beside one of those in the name of a clock. "year_built" and "sales_per_day" are none.
_QUALIFIERS = re.compile(
    r"id|no|nr|num|number|index|idx|of|the|calendar|cal|fiscal|fin|iso|survey|study|data|obs|observation"
    r"|report|reporting|ref|sale|sales|sold|order|trade|trading|start|end|ending|school|academic|step|point"
)
_NOT_WHEN_OBSERVED = re.compile(r"birth|born|dob|built|found(ed|ing)|expir")
# In survival data only the time of entry is a clock. Any other may be when follow-up ended: the outcome.
_WHEN_ENTERED = re.compile(
    r"entry|enter|enrol|recruit|diagnos|dx|admi|random|baseline|index|inclu|start|sign|join|hire|origin|cohort"
    r"|surgery|transplant|calendar"
)
_UNIT_WORDS = re.compile(
    r"id|unit|subject|patient|person|customer|client|employee|student|household|firm|company|store|shop|site"
    r"|school|class|hospital|clinic|cluster|group|country|state|county|region|city|branch|account|team|plant"
)


class ExaminedColumn(NamedTuple):
    name: str
    key: str
    kind: PreviewKind
    may_name_units: bool = False
    counts: str | None = None  # For a part of a clock: "year", "month" and so on, or "date" for whole dates.


@dataclass(frozen=True)
class Examined:
    """The request, with the keys of what it reads for this purpose."""

    request: Request
    columns: Sequence[ExaminedColumn] = ()  # Any of them could explain the file's order.
    clock_parts: Sequence[ExaminedColumn] = ()
    imputed: Mapping[str, str] = field(default_factory=dict)  # For each input, the key of its flags.


def columns_to_examine(job: Job) -> Examined:
    request, imputed = job.request(), {}
    if job.formula.outcome is None:
        return Examined(request)
    for name, flags in job.handover.imputed.items():
        request, imputed[name] = request.also_examining(flags, Role.NUMBER)
    if job.options.independent:
        return Examined(request, imputed=imputed)

    previews = {
        name: each for name, each in job.table.preview(_measurements(job)).items() if each.kind != "unusable"
    }
    in_model = {job.table.find(request.name(key)): key for key in request.required}
    outcome = {job.table.find(name) for name in job.formula.outcome_columns}
    barred = {*outcome, *map(job.table.find, request.weight_columns)}
    if job.formula.follow_up:
        barred |= {name for name in previews if not _WHEN_ENTERED.search(name.lower())}

    parts = []
    if request.time_key:
        name = request.name(request.time_key)
        kind = previews[header].kind if (header := job.table.find(name)) in previews else "number"
        parts.append(ExaminedColumn(name, request.time_key, kind, counts=_counts(name, kind) or "step"))
    else:
        for name in _clock_parts({name: each for name, each in previews.items() if name not in barred}):
            request, key = request.also_examining(name, Role.TIME)
            parts.append(
                ExaminedColumn(name, key, previews[name].kind, counts=_counts(name, previews[name].kind))
            )

    columns = [
        ExaminedColumn(request.name(key), key, previews[name].kind if name in previews else "number")
        for name, key in in_model.items()
    ]
    unused = {name: each for name, each in previews.items() if name not in in_model}
    for name in _may_name_units(unused):
        request, key = request.also_examining(name, Role.KEY)
        columns.append(ExaminedColumn(name, key, unused[name].kind, may_name_units=True))
    in_order = [name for name, each in unused.items() if each.kind == "number" and each.in_order]
    for name in in_order[:MOST_SORTED_COLUMNS]:
        request, key = request.also_examining(name, Role.NUMBER)
        columns.append(ExaminedColumn(name, key, "number"))
    return Examined(request, columns, parts, imputed)


def _measurements(job: Job) -> list[str]:
    """A wide model's own columns, which are slow to preview, unless their names speak of time."""
    names = [each.name for each in job.request().wanted.values() if each.role is not Role.TIME]
    if len(names) <= WIDE_MODEL:
        return []
    return [name for name in names if TIME_WORDS.keys().isdisjoint(words_in(name))]


def without_unread(examined: Examined, read: Sequence[str]) -> Examined:
    """Without the columns that turned out to have a fault, which stops nothing."""
    return replace(
        examined,
        columns=[each for each in examined.columns if each.key in read],
        clock_parts=[each for each in examined.clock_parts if each.key in read],
    )


def words_in(name: str) -> list[str]:
    """orderDate, order_date and "Order date" all give order and date."""
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named_like_units(name: str) -> bool:
    return any(map(_UNIT_WORDS.fullmatch, words_in(name)))


def _counts(name: str, kind: PreviewKind) -> str | None:
    if kind in ("date", "period"):
        return "date"
    if kind == "month_name":
        return "month"
    words = [word for word in words_in(name) if not _QUALIFIERS.fullmatch(word)]
    if kind not in ("whole", "number") or not words or not all(word in TIME_WORDS for word in words):
        return None
    if words == ["t"] and name.lower() not in ("t", "t_index"):  # t1 and t2 are measurements.
        return None
    if "of" in words_in(name):  # The day of the year counts days.
        return TIME_WORDS[words[0]]
    return TIME_WORDS[words[-1]]


def _clock_parts(previews: Mapping[str, Preview]) -> list[str]:
    names = [name for name, each in previews.items() if _counts(name, each.kind)]
    return [name for name in names if not _NOT_WHEN_OBSERVED.search(name.lower())][:MOST_CLOCK_COLUMNS]


def _may_name_units(previews: Mapping[str, Preview]) -> list[str]:
    """Text and whole numbers. In a wide file, those with telling names come first, and then text."""

    def unlikely(name: str) -> tuple[bool, bool]:
        return not is_named_like_units(name), previews[name].kind != "text"

    names = [name for name, each in previews.items() if each.kind in ("text", "whole") and not each.row_index]
    return sorted(names, key=unlikely)[:MOST_UNIT_COLUMNS]
