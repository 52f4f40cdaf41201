"""Dates, times and periods as people write them, as days since 1970."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Floats, Mask

_MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3])
} | {"sept": 9}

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
_ANY_FORM = re.sub(r"\(\?P<\w+>", "(?:", "|".join(_FORMS))
_MOMENT = f"^{_WEEKDAY}(?P<date>{_ANY_FORM}){_CLOCK}$"
_ROUGH_SHAPE = "[0-9][-/.,a-z年 ].*[0-9]|[a-z].*[0-9]{2}|[0-9]{4}.?[a-z]"
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Moments:
    """What each text means under each order of day and month; NaN where it is no date."""

    days: Mapping[str, Floats]
    is_period: Mask  # A month, quarter or week rather than a day.

    @classmethod
    def among(cls, texts: pa.Array) -> "Moments":
        days = {order: np.full(len(texts), np.nan) for order in ("dmy", "mdy")}
        is_period = np.zeros(len(texts), np.bool_)
        lowered = arrays.compute().ascii_lower(texts)
        where = arrays.matches(lowered, _ROUGH_SHAPE)
        if where.any():
            where &= arrays.matches(lowered, _MOMENT)
        if where.any():
            found = arrays.compute().extract_regex(arrays.selected(lowered, where), _MOMENT)
            # A million timestamps fall on a few thousand days, and only those are parsed in Python.
            codes, spellings = arrays.distinct(found.field("date"))
            parsed = np.array([_parse(each) for each in spellings.to_pylist()])[codes]
            time = _time_of_day(found)
            days["dmy"][where], days["mdy"][where] = parsed[:, 0] + time, parsed[:, 1] + time
            is_period[where] = parsed[:, 2]
        return cls(days, is_period)


def to_months(texts: pa.Array) -> Floats:
    return np.array([MONTHS.get(text.lower(), np.nan) for text in texts.to_pylist()], np.float64)


def date_label(days: float) -> str:
    moment = np.datetime64(round(days * 86_400_000), "ms")
    return str(moment).removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")


def _time_of_day(found: pa.StructArray) -> Floats:
    def figure(name: str) -> Floats:
        codes, spellings = arrays.distinct(found.field(name))
        return arrays.floats(arrays.replaced(spellings, "^$", "0").cast(pa.float64()))[codes]

    hour, half = figure("hour"), found.field("half")
    hour = np.where(arrays.matches(half, "m"), hour % 12 + 12 * arrays.matches(half, "p"), hour)
    zone = figure("zone")
    minutes = 60 * (hour - zone) + figure("minute") - np.copysign(figure("zone_minute"), zone)
    return (60 * minutes + figure("second")) / 86_400


def _parse(text: str) -> tuple[float, float, bool]:
    """The day if days come first, the day if months come first, and whether it is a period."""
    form, found = next((form, found) for form in _FORMS if (found := re.fullmatch(form, text)))
    fields = {name: MONTHS.get(value) or int(value) for name, value in found.groupdict().items() if value}
    if "first" in fields:
        first, second = fields["first"], fields["second"]
        day_first, month_first = {"day": first, "month": second}, {"day": second, "month": first}
        return _days(fields | day_first), _days(fields | month_first), False
    days = _days(fields)
    return days, days, form in _PERIOD_FORMS


def _days(fields: Mapping[str, int]) -> float:
    year = fields.get("year", 0)
    if year < 100:
        year += 2000 if year < 69 else 1900  # As POSIX has it.
    try:
        if "week" in fields:
            day = date.fromisocalendar(year, fields["week"], fields.get("weekday", 1))
        else:
            month = fields["month"] if "month" in fields else 3 * fields["quarter"] - 2
            day = date(year, month, fields.get("day", 1))
    except ValueError:
        return np.nan
    return day.toordinal() - _EPOCH
