"""Numbers as text. Digits follow precision, and rounding never carries a figure across a limit.

`digits` counts significant digits, and `places` decimal places, which are negative for tens and above.
`limits` are values, such as a threshold, that a figure must be seen to lie on the right side of.
"""

import math
from collections.abc import Iterable

from reportgen.record.options import Limits

NONE = "—"  # In place of a figure that does not exist.
DOWN, UP = -1, 1
ERRORS_IN_INTERVAL = 4  # A 95% interval is about this many standard errors wide.
CLEAR_OF_ZERO = 2  # In standard errors.
MOST_ESTIMATE_DIGITS = 7
TYPED_DIGITS = 10  # Enough to give back a number as the author typed it.


# Differences smaller than these come from floating-point rounding, and are not shown.
ROUNDING_NEAR_ONE = 1e-13  # Of a correlation or an R² from 1.
ROUNDING_OF_CHANGE = 1e-12  # Between two measures of fit.
_ROUNDING_OF_ESTIMATE = 1e-6  # From zero, in standard errors.
_ROUNDING_OF_END = 1e-9  # Of an interval's end from zero, in standard errors.

_MOST_DIGITS = 15  # All that a float holds.
_MOST_END_DIGITS = 9
_MOST_RATIO_PLACES = 7
_MOST_PLACES_OF_ZERO = 6
_FEWEST_PLACES = -300  # A float has no higher power of ten to round to.
_THOUSANDS = -3  # In places.
_SMALLEST_IN_FULL, _LARGEST_IN_FULL = 1e-7, 1e12  # Other sizes are written with a power of ten.
_SMALLEST_P = 0.001
_RUN_OF_NINES = 0.01  # Nearer to 1 than this, a figure starts with 0.99.
_SMALLEST_WHOLE_PERCENT = 0.1  # As a share. A smaller one is given two digits.
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def excludes_zero(low: float | None, high: float | None) -> bool:
    """Whether there is an interval, and all of it lies on one side of zero."""
    return low is not None and high is not None and (low > 0 or high < 0)


def is_clear_of_zero(estimate: float | None, se: float | None) -> bool:
    """The like, for an estimate that has no interval in the record."""
    return abs(estimate or 0.0) > CLEAR_OF_ZERO * (se or 0.0)


def places_for(size: float, digits: int) -> int:
    """The decimal places at which `size` has this many significant digits."""
    magnitude = math.floor(math.log10(abs(size))) if size else 0
    return digits - 1 - magnitude


def fixed(value: float, places: int) -> str:
    """To this many places, with commas, a true minus, and a power of ten for extreme sizes."""
    size = abs(round(value, places))
    if not size:
        return f"{0:.{places}f}" if 0 < places <= _MOST_PLACES_OF_ZERO else "0"
    if not _SMALLEST_IN_FULL <= size < _LARGEST_IN_FULL:
        text = _scientific(size, places)
    elif places <= _THOUSANDS:
        text = f"{size:,.0f}"
    else:  # To round to tens or hundreds would save no room, so the units stay.
        text = f"{abs(value):,.{max(places, 0)}f}"
    return "−" + text if value < 0 else text


def _scientific(size: float, places: int) -> str:
    decimals = min(max(places - places_for(size, 1), 1), _MOST_DIGITS)
    mantissa, exponent = f"{size:.{decimals}e}".split("e")
    return f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def places_to_keep_sides(value: float, places: int, limits: Iterable[float]) -> int:
    """`places`, or as many more as it takes for the value to be seen on its own side of each limit."""
    apart = [limit for limit in limits if limit != value]
    most = places_for(value, _MOST_DIGITS)
    while places < most and not all(_same_side(round(value, places), value, limit) for limit in apart):
        places += 1
    return places


def _same_side(shown: float, value: float, limit: float) -> bool:
    return (shown - limit) * (value - limit) > 0


def rounded(value: float, places: int, limits: Iterable[float] = ()) -> float:
    """To this many places, or to more if it would otherwise reach or pass a limit."""
    return round(value, places_to_keep_sides(value, places, limits))


def significant(value: float | None, digits: int = 3, limits: Iterable[float] = ()) -> str:
    """To this many significant digits, trailing zeros included."""
    if value is None:
        return NONE
    if not value:
        return "0"
    return fixed(value, places_to_keep_sides(value, places_for(value, digits), limits))


def graded(value: float | None, limits: Limits) -> str:
    """A VIF or a condition index, on its own side of the limits. None is an exact dependency."""
    if value is None:
        return "infinite"
    return significant(value, 3, limits=[limits.review, limits.fail])


def two_digits(value: float) -> float:
    """Rounded as a step or a spread is shown."""
    return round(value, places_for(value, 2))


def ratio(value: float) -> str:
    """To two digits, or to two digits of its distance from 1 if that takes more."""
    return fixed(value, max(places_for(value, 2), min(places_for(value - 1, 2), _MOST_RATIO_PLACES)))


def plain(value: float, digits: int = 6) -> str:
    """With no trailing zeros, as someone would type it."""
    if not value:
        return "0"
    places = places_for(value, digits)
    while places > _FEWEST_PLACES and round(value, places - 1) == round(value, places):
        places -= 1
    return fixed(value, places)


def measured(value: float | None, error: float | None, limits: Iterable[float] = ()) -> str:
    """To the second digit of its standard error, with a decimal for a small value beside a large error."""
    if value is None:
        return NONE
    if not error:
        return plain(value)
    places = places_for(error, 2)
    if places < 1 and places_for(value, 2) > places:
        places += 1
    places = min(places, places_for(value or error, MOST_ESTIMATE_DIGITS))
    if abs(value) > _ROUNDING_OF_ESTIMATE * error:
        places = places_to_keep_sides(value, places, limits)
    return fixed(round(value, places), places)


def standard_error(error: float | None) -> str:
    """To two digits, which is as far as its estimate is given."""
    return significant(error and round(error, places_for(error, 2)), 2)


def span(
    low: float | None, high: float | None, error: float | None = None, limits: Iterable[float] = (0.0,)
) -> str:
    """Such as "0.80 to 2.20", to the second digit of the standard error, or of the one that it implies."""
    if low is None or high is None:
        return NONE
    error = error or (high - low) / ERRORS_IN_INTERVAL
    places = places_for(error, 2) if error else places_for(high, 4)
    places = min(places, places_for(max(abs(low), abs(high)), _MOST_END_DIGITS))
    limits = tuple(limits)

    def text(end: float) -> str:
        is_zero = abs(end) <= _ROUNDING_OF_END * error
        own_places = places if is_zero else places_to_keep_sides(end, places, limits)
        return fixed(round(end, own_places), own_places)

    return f"{text(low)} to {text(high)}"


def outward(value: float, error: float, direction: int, limits: Iterable[float] = (0.0,)) -> float:
    """Rounded strictly `DOWN` or `UP`, but never to or past zero, so that a range stays true."""
    fewest = places_to_keep_sides(value, places_for(error, 2), limits)
    for places in range(fewest, fewest + _MOST_DIGITS):
        unit = 10.0**-places
        moved = direction * (math.floor(direction * value / unit) + 1) * unit
        if not value or _same_side(moved, value, 0.0):
            return round(moved, places)
    return value


def near_one(value: float | None, places: int = 2, limits: Iterable[float] = ()) -> str:
    """A correlation or an R², with two digits after any run of nines."""
    if value is None:
        return NONE
    shortfall = 1 - abs(value)
    if abs(shortfall) < ROUNDING_NEAR_ONE:
        return "−1" if value < 0 else "1"
    if 0 < shortfall < _RUN_OF_NINES:
        places = max(places, places_for(shortfall, 2))
    return fixed(value, places_to_keep_sides(abs(value), places, limits))


def change(value: float, places: int) -> str:
    """Signed, and never shown as zero unless it is."""
    if abs(value) < ROUNDING_OF_CHANGE:
        return "no change"
    if round(value, places) == 0:
        places = places_for(value, 1)
    sign = "+" if value > 0 else ""
    return sign + fixed(value, places)


def p_value(value: float | None, alpha: float) -> str:
    """Such as "p = 0.032" or "p < 0.001", always on its own side of the significance level `alpha`."""
    if value is None:
        return NONE
    floor = min(_SMALLEST_P, alpha)
    return f"p < {plain(floor)}" if value < floor else f"p = {significant(value, 2, limits=[alpha])}"


def percent(share: float, limits: Iterable[float] = ()) -> str:
    """A share of 1 as a percentage, which is 100% only if it is all. The limits are shares too."""
    percentage = 100 * share
    places = 0 if share >= _SMALLEST_WHOLE_PERCENT or not share else places_for(percentage, 2)
    percent_limits = [100, *(100 * limit for limit in limits)]
    return fixed(percentage, places_to_keep_sides(percentage, places, percent_limits)) + "%"
