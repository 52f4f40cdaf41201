"""Durations and times of day as people and programs write them, as numbers of days."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Floats, Mask

SECONDS_A_DAY = 86_400

_SECONDS = "(?P<seconds>[0-5][0-9](?:[.][0-9]+)?)"
_CLOCK = f"(?P<hours>[0-9]{{1,6}}):(?P<minutes>[0-5][0-9])(?::{_SECONDS})?"
_FORMS = (
    f"^(?P<sign>-?){_CLOCK}(?:[ \u202f]?(?P<half>[AaPp])[Mm])?$",  # 36:15:00, 8:15 PM
    "^(?P<sign>-?)(?P<minutes>[0-9]{1,6}):(?P<seconds>[0-5][0-9][.][0-9]+)$",  # 12:34.5
    f"^(?P<days>-?[0-9]{{1,9}}) days?(?:,? [+]?{_CLOCK})?$",  # As Python and pandas print them.
    # ISO 8601, in which OpenDocument stores them: PT36H15M00S.
    "^(?P<sign>-?)P(?:(?P<days>[0-9]{1,9})D)?T(?:(?P<hours>[0-9]{1,9})H)?(?:(?P<minutes>[0-9]{1,9})M)?"
    "(?:(?P<seconds>[0-9]{1,9}(?:[.][0-9]+)?)S)?$",
)
_ROUGH_SHAPE = "^-?(?:[0-9]+(?::| day)|P(?:[0-9]+D)?T[0-9])"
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
        candidates = arrays.matches(texts, _ROUGH_SHAPE)
        if not candidates.any():
            return cls(days, np.zeros(len(texts), np.bool_))
        for form in _FORMS:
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
