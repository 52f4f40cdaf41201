"""Which of a table's columns are examined for units, a clock, a map or a sort, used or not.

The choice rests on the first rows alone, so that a wide file is not read whole. It never rests on the
columns' order.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from reportgen.inputs.job import Job
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Preview, PreviewKind, Role

FEWEST_UNITS = 5
MOST_LABELS, MOST_MEASUREMENTS, MOST_CLOCK_COLUMNS = 32, 8, 8  # Of the unused columns.
UNNAMED_YEAR = "unnamed year"  # What a column counts if only its values say that it holds years.
_NUMBERS = ("whole", "number")
WIDE_MODEL = 20  # Columns.

# What a word in a column's name says that it counts. Years are known by their values too.
_COUNTED = {
    "year": "year yr fy fyear season",
    "quarter": "quarter qtr quartal trimestre kwartaal 季度 四半期",
    "month": "month mon mth yearmonth yyyymm ym monat mois mes mês mese maand месяц 月 月份",
    "week": "week wk woche kw semaine semana settimana неделя 週 周",
    "day": "day date yyyymmdd tag jour día dia giorno dag день 日",
    "hour": "hour hr",
    "step": "t time timestamp period wave trend",
}
TIME_WORDS = {word: unit for unit, words in _COUNTED.items() for word in words.split()}
# Words that may stand beside one of those in the name of a clock. "year_built" and "sales_per_day" are none.
_QUALIFIERS = re.compile(
    r"id|no|nr|num|number|index|idx|of|the|calendar|cal|fiscal|fin|iso|survey|study|data|obs|observation"
    r"|report|reporting|ref|sale|sales|sold|order|trade|trading|start|end|ending|school|academic|step|point"
)
_NOT_WHEN_OBSERVED = re.compile(
    r"birth|born|dob|yob|built|found(ed|ing)|expir|geburt|baujahr|naissance|nacimiento|nascita|geboorte"
    r"|生年|出生"
)
# In survival data only the time of entry is a clock. Any other may be when follow-up ended: the outcome.
_WHEN_ENTERED = re.compile(
    r"entry|enter|enrol|recruit|diagnos|dx|admi|random|baseline|index|inclu|start|sign|join|hire|origin|cohort"
    r"|surgery|transplant|calendar"
)
_UNIT_WORDS = re.compile(
    r"id|unit|subject|patient|person|customer|client|employee|student|household|firm|company|store|shop|site"
    r"|school|class|hospital|clinic|cluster|group|country|state|county|region|city|branch|account|team|plant"
)
# A map's two axes. Nothing but their names tells them from any other two measurements.
_EAST = re.compile(
    r"lon|long|lng|longitud[ei]?|longitudine|easting|länge|längengrad|долгота|経度|经度"
    r"|x coord\w*|(coord|utm) x"
)
_NORTH = re.compile(
    r"lat|latitud[ei]?|latitudine|northing|breite|breitengrad|широта|緯度|纬度|y coord\w*|(coord|utm) y"
)


class ExaminedColumn(NamedTuple):
    name: str
    key: str
    kind: PreviewKind
    may_name_units: bool = False
    in_model: bool = False
    counts: str | None = None  # For a part of a clock: "year", "month" and so on, or "date" for whole dates.


@dataclass(frozen=True)
class Examined:
    """The request, with the keys of what it reads for this purpose."""

    request: Request
    columns: Sequence[ExaminedColumn] = ()  # Any of them could explain the file's order.
    clock_parts: Sequence[ExaminedColumn] = ()
    imputed: Mapping[str, str] = field(default_factory=dict)  # For each input, the key of its flags.
    coordinates: Sequence[ExaminedColumn] = ()  # East and north, or neither.
    rows_have_names: bool = False
    left_unread: int = 0  # How many unused labels were too many to examine.


def columns_to_examine(job: Job) -> Examined:
    request, imputed = job.request(), {}
    if job.formula.outcome is None:
        return Examined(request)
    for name, flags in job.handover.imputed.items():
        request, imputed[name] = request.also_examining(flags, Role.NUMBER)
    if job.options.independent:
        return Examined(request, imputed=imputed)

    by_name = sorted(job.table.preview(_measurements(job)).items())
    previews = {name: each for name, each in by_name if each.kind != "unusable"}
    in_model = {job.table.find(request.name(key)): key for key in request.required}
    outcome = {job.table.find(name) for name in job.formula.outcome_columns}
    barred = {*outcome, *map(job.table.find, request.weight_columns)}
    coordinates = []
    for name in _coordinates({name: each for name, each in previews.items() if name not in barred}):
        request, key = request.also_examining(name, Role.NUMBER)
        coordinates.append(ExaminedColumn(name, key, "number"))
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
            kind = previews[name].kind
            parts.append(ExaminedColumn(name, key, kind, counts=_counts(name, kind) or UNNAMED_YEAR))

    columns = [
        ExaminedColumn(
            request.name(key), key, previews[name].kind if name in previews else "number", in_model=True
        )
        for name, key in in_model.items()
    ]
    unused = {name: each for name, each in previews.items() if name not in in_model and not each.row_index}
    labels, measurements = _labels(unused), _unused_measurements(unused)
    for name in labels[:MOST_LABELS]:
        request, key = request.also_examining(name, Role.KEY)
        columns.append(ExaminedColumn(name, key, unused[name].kind, may_name_units=True))
    for name in measurements[:MOST_MEASUREMENTS]:
        request, key = request.also_examining(name, Role.NUMBER)
        columns.append(ExaminedColumn(name, key, "number"))
    rows_have_names = any(each.holds_names for each in unused.values())
    return Examined(request, columns, parts, imputed, coordinates, rows_have_names, len(labels[MOST_LABELS:]))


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
        coordinates=examined.coordinates if all(each.key in read for each in examined.coordinates) else (),
    )


def words_in(name: str) -> list[str]:
    """orderDate, order_date and "Order date" all give order and date."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named_like_units(name: str) -> bool:
    """As store, patient_id and "account no" are, and account_length is not."""
    words = [
        word for word in words_in(name) if word not in ("no", "nr", "num", "number", "code", "key", "name")
    ]
    return bool(words and _UNIT_WORDS.fullmatch(words[-1]))


def _counts(name: str, kind: PreviewKind) -> str | None:
    if kind in ("date", "period"):
        return "date"
    if kind == "month_name":
        return "month"
    words = [word for word in words_in(name) if not _QUALIFIERS.fullmatch(word)]
    if kind not in _NUMBERS or not words or not all(word in TIME_WORDS for word in words):
        return None
    if words == ["t"] and name.lower() not in ("t", "t_index"):  # t1 and t2 are measurements.
        return None
    if "of" in words_in(name):  # The day of the year counts days.
        return TIME_WORDS[words[0]]
    return TIME_WORDS[words[-1]]


def _clock_parts(previews: Mapping[str, Preview]) -> list[str]:
    names = [name for name, each in previews.items() if _counts(name, each.kind)]
    names += [name for name, each in previews.items() if each.holds_years and name not in names]
    return [name for name in names if not _NOT_WHEN_OBSERVED.search(name.lower())][:MOST_CLOCK_COLUMNS]


def _coordinates(previews: Mapping[str, Preview]) -> list[str]:
    """Two numbers whose headers end in the name of an axis, as pickup_longitude does."""
    shortest_first = sorted(previews, key=len)  # So that lat comes before delta_lat.
    numbers = {name: " ".join(words_in(name)) for name in shortest_first if previews[name].kind in _NUMBERS}
    found = [
        next((name for name, words in numbers.items() if re.search(rf"(^| )({axis.pattern})$", words)), "")
        for axis in (_EAST, _NORTH)
    ]
    return found if all(found) else []


def _labels(previews: Mapping[str, Preview]) -> list[str]:
    """Text and whole numbers, with the likeliest to name units first."""

    def unlikely(name: str) -> tuple[bool, bool, bool]:
        preview = previews[name]
        # The first rows of a sorted file show only its first few units.
        too_few = preview.distinct < FEWEST_UNITS and not preview.in_order
        return too_few, not is_named_like_units(name), preview.kind != "text"

    return sorted((name for name, each in previews.items() if each.kind in ("text", "whole")), key=unlikely)


def _unused_measurements(previews: Mapping[str, Preview]) -> list[str]:
    """Numbers with fractions, and flags. Those that the file may be sorted by come first."""
    names = [name for name, each in previews.items() if each.kind in ("number", "boolean")]
    return sorted(names, key=lambda name: not previews[name].in_order)
