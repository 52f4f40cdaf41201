"""Dates, periods, times and durations as people write them, as numbers of days."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Floats, Mask

# Durations and times of day as people and programs write them, as numbers of days.

SECONDS_A_DAY = 86_400

_SECONDS = "(?P<seconds>[0-5][0-9](?:[.][0-9]+)?)"
_DURATION_CLOCK = f"(?P<hours>[0-9]{{1,6}}):(?P<minutes>[0-5][0-9])(?::{_SECONDS})?"
_DURATION_FORMS = (
    f"^(?P<sign>-?){_DURATION_CLOCK}(?:[ \u202f]?(?P<half>[AaPp])[Mm])?$",  # 36:15:00, 8:15 PM
    "^(?P<sign>-?)(?P<minutes>[0-9]{1,6}):(?P<seconds>[0-5][0-9][.][0-9]+)$",  # 12:34.5
    f"^(?P<days>-?[0-9]{{1,9}}) days?(?:,? [+]?{_DURATION_CLOCK})?$",  # As Python and pandas print them.
    # ISO 8601, in which OpenDocument stores them: PT36H15M00S.
    "^(?P<sign>-?)P(?:(?P<days>[0-9]{1,9})D)?T(?:(?P<hours>[0-9]{1,9})H)?(?:(?P<minutes>[0-9]{1,9})M)?"
    "(?:(?P<seconds>[0-9]{1,9}(?:[.][0-9]+)?)S)?$",
)
_ROUGH_DURATION = "^-?(?:[0-9]+(?::| day)|P(?:[0-9]+D)?T[0-9])"
_SECONDS_IN = {"days": SECONDS_A_DAY, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True)
class Durations:
    """What each text means as a duration. A time of day is the time since midnight."""

    days: Floats  # NaN where the text is no duration.
    has_two_parts: Mask  # 12:34 is read as hours and minutes, but could be minutes and seconds.

    @classmethod
    def among(cls, texts: pa.Array) -> "Durations":
        """The durations among these texts, with one entry for each text."""
        days = np.full(len(texts), np.nan)
        candidates = arrays.matches(texts, _ROUGH_DURATION)
        if not candidates.any():
            return cls(days, np.zeros(len(texts), np.bool_))
        for form in _DURATION_FORMS:
            where = candidates & arrays.matches(texts, form)
            if where.any():
                found = arrays.compute().extract_regex(arrays.selected(texts, where), form)
                days[where] = _in_seconds(found) / SECONDS_A_DAY
        return cls(days, arrays.matches(texts, "^-?[0-9]+:[0-5][0-9]$"))


def on_24_hour_clock(hours: Floats, half: pa.Array) -> Floats:
    """`half` holds the texts that follow the hours: "am", "pm", their first letters, or nothing."""
    afternoon = arrays.matches(half, "[Pp]")
    hours_since_midnight = hours % 12 + np.where(afternoon, 12, 0)
    return np.where(arrays.matches(half, "[AaPp]"), hours_since_midnight, hours)


def _in_seconds(found: pa.StructArray) -> Floats:
    """The length of each duration, from the named groups of one of the forms."""
    groups = [field.name for field in found.type]
    figures = {unit: arrays.figures_or_zero(found.field(unit)) for unit in _SECONDS_IN if unit in groups}
    if "half" in groups:
        figures["hours"] = on_24_hour_clock(figures["hours"], found.field("half"))
    seconds = np.sum([values * _SECONDS_IN[unit] for unit, values in figures.items()], axis=0)
    if "sign" in groups:
        return np.where(arrays.matches(found.field("sign"), "-"), -seconds, seconds)
    return seconds


# Dates, times and periods as people write them, as days since 1970.

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTHS = {spelling: number for number, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3])}
MONTHS["sept"] = 9

_NAME = f"(?P<month>{'|'.join(MONTHS)})[.]?"
_YEAR = "(?P<year>[12][0-9]{3})"
_ANY_YEAR = "(?P<year>[12][0-9]{3}|[0-9]{2})"
_MONTH = "(?P<month>[0-9]{1,2})"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_GAP = "[-/., ]*"
_DAY_FORMS = (
    f"{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}[日.]?",
    f"(?P<first>[0-9]{{1,2}})[-/](?P<second>[0-9]{{1,2}})[-/]{_ANY_YEAR}",
    f"{_DAY}[.] ?{_MONTH}[.] ?{_ANY_YEAR}",  # Where points are used, the day comes first.
    f"{_DAY}{_GAP}{_NAME}{_GAP}{_ANY_YEAR}",
    f"{_NAME}{_GAP}{_DAY}[-/., ]+{_ANY_YEAR}",
    f"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
)
_PERIOD_FORMS = (
    f"{_YEAR}(?:[-/]| ?m){_MONTH}",
    f"{_MONTH}[-/.]{_YEAR}",
    f"{_NAME}{_GAP}{_YEAR}",
    f"{_NAME}(?:-| ?')(?P<year>[0-9]{{2}})",
    f"{_YEAR}{_GAP}{_NAME}",
    f"{_YEAR}{_GAP}q(?P<quarter>[1-4])",
    f"q(?P<quarter>[1-4]){_GAP}{_ANY_YEAR}",
    f"(?P<quarter>[1-4])q{_GAP}{_ANY_YEAR}",
    f"{_YEAR}{_GAP}w(?P<week>[0-9]{{1,2}})(?:-(?P<weekday>[1-7]))?",
    f"w(?P<week>[0-9]{{1,2}})[-/ ]{_YEAR}",
    f"{_YEAR}-{_MONTH}-{_DAY}/[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}",  # A week, as pandas prints it.
)
_FORMS = _DAY_FORMS + _PERIOD_FORMS
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* +)?"
_CLOCK = (
    "(?:(?:t|,? +|:)(?P<hour>[01]?[0-9]|2[0-4]):(?P<minute>[0-5][0-9])"
    "(?::(?P<second>[0-6][0-9](?:[.][0-9]+)?))?[ \u202f]?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    "(?:(?P<zone>[-+][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?"
)
_ANY_FORM = re.sub(r"\(\?P<\w+>", "(?:", "|".join(_FORMS))  # Without the groups, whose names repeat.
_MOMENT = f"^{_WEEKDAY}(?P<date>{_ANY_FORM}){_CLOCK}$"
_ROUGH_SHAPE = "[0-9][-/.,_a-z年 ].*[0-9]|[a-z].*[0-9]{2}|[0-9]{4}.?[a-z]"  # A quick first test.
_EPOCH = date(1970, 1, 1).toordinal()
_EARLIEST_SHORT_YEAR = 69  # As in POSIX, 69 is 1969 and 68 is 2068.

# Timestamps without the usual separators, each with how it is rewritten into the usual form.
_COMPACT_DAY = "^([12][0-9]{3})-?([01][0-9])-?([0-3][0-9])"
_COMPACT_FORMS = (
    (f"{_COMPACT_DAY}[t_ ]([0-9]{{2}})[-:.]?([0-9]{{2}})[-:.]?([0-9]{{2}})", r"\1-\2-\3t\4:\5:\6"),
    (f"{_COMPACT_DAY}-([0-9]{{2}})[.]([0-9]{{2}})[.]([0-9]{{2}})", r"\1-\2-\3t\4:\5:\6"),  # Db2's.
    (f"{_COMPACT_DAY}[t_ ]([0-9]{{2}}):?([0-9]{{2}})(z?)$", r"\1-\2-\3t\4:\5\6"),
    (f"{_COMPACT_DAY}t([0-9]{{2}}):?([0-9]{{2}})([-+][0-9:]+)$", r"\1-\2-\3t\4:\5\6"),
    (f"{_COMPACT_DAY}t([0-9]{{2}})(z?)$", r"\1-\2-\3t\4:00\5"),
)


class _CalendarDay(NamedTuple):
    """What the spelling of a date means, in days since 1970. NaN if there is no such day."""

    day_first: float
    month_first: float
    is_period: bool


@dataclass(frozen=True)
class Dates:
    """What each text means under each order of day and month; NaN where it is no date."""

    days: Mapping[str, Floats]  # By "dmy" and "mdy".
    is_period: Mask  # A month, quarter or week rather than a day.

    @classmethod
    def among(cls, texts: pa.Array) -> "Dates":
        """The dates among these texts, with one entry for each text."""
        days = {order: np.full(len(texts), np.nan) for order in ("dmy", "mdy")}
        is_period = np.zeros(len(texts), np.bool_)
        texts, where = _in_usual_form(arrays.compute().ascii_lower(texts))
        if where.any():
            found = arrays.compute().extract_regex(arrays.selected(texts, where), _MOMENT)
            # A million timestamps fall on a few thousand days, and only those are parsed in Python.
            codes, spellings = arrays.distinct(found.field("date"))
            parsed = np.array([_parse(spelling) for spelling in spellings.to_pylist()])
            day_first, month_first, periods = parsed[codes].T
            time = _time_of_day(found)
            days["dmy"][where], days["mdy"][where] = day_first + time, month_first + time
            is_period[where] = periods
        return cls(days, is_period)


def to_months(texts: pa.Array) -> Floats:
    """1 to 12 for the name of a month, and NaN for any other text."""
    return np.array([MONTHS.get(text.lower(), np.nan) for text in texts.to_pylist()], np.float64)


def date_label(days: float) -> str:
    """Days since 1970 as an ISO date, with the time of day unless it is midnight."""
    moment = np.datetime64(round(days * (1000 * SECONDS_A_DAY)), "ms")
    return str(moment).removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")


def _in_usual_form(texts: pa.Array) -> tuple[pa.Array, Mask]:
    """The texts with compact timestamps such as 20141013t000000 spelt out, and which of them are dates."""
    candidates = arrays.matches(texts, _ROUGH_SHAPE)
    if not candidates.any():
        return texts, candidates
    where = candidates & arrays.matches(texts, _MOMENT)
    others = candidates & ~where
    if others.any() and arrays.matches(arrays.selected(texts, others), _COMPACT_DAY).any():
        for pattern, usual in _COMPACT_FORMS:
            texts = arrays.replaced(texts, pattern, usual)
        where = candidates & arrays.matches(texts, _MOMENT)
    return texts, where


def _time_of_day(found: pa.StructArray) -> Floats:
    """The fraction of a day that the clock of each `_MOMENT` adds, in UTC where it has a zone."""

    def figure(group: str) -> Floats:
        return arrays.figures_or_zero(found.field(group))

    hour, zone = on_24_hour_clock(figure("hour"), found.field("half")), figure("zone")
    minutes = 60 * (hour - zone) + figure("minute") - np.copysign(figure("zone_minute"), zone)
    return (60 * minutes + figure("second")) / SECONDS_A_DAY


def _parse(text: str) -> _CalendarDay:
    for form in _FORMS:
        found = re.fullmatch(form, text)
        if not found:
            continue
        fields = {name: MONTHS.get(value) or int(value) for name, value in found.groupdict().items() if value}
        if "first" not in fields:
            days = _days(fields)
            return _CalendarDay(days, days, is_period=form in _PERIOD_FORMS)
        first, second = fields["first"], fields["second"]
        day_first, month_first = {"day": first, "month": second}, {"day": second, "month": first}
        return _CalendarDay(_days(fields | day_first), _days(fields | month_first), is_period=False)
    return _CalendarDay(np.nan, np.nan, is_period=False)


def _days(fields: Mapping[str, int]) -> float:
    """The day that these fields name, or the first day of the period. NaN if there is none."""
    year = fields["year"]
    if year < 100:
        year += 2000 if year < _EARLIEST_SHORT_YEAR else 1900
    try:
        if "week" in fields:
            day = date.fromisocalendar(year, fields["week"], fields.get("weekday", 1))
        else:
            month = fields["month"] if "month" in fields else 3 * fields["quarter"] - 2
            day = date(year, month, fields.get("day", 1))
    except ValueError:
        return np.nan
    return day.toordinal() - _EPOCH
