"""Numbers as text. Digits follow precision, and rounding never carries a figure across a limit."""

import math
from collections.abc import Iterable

NONE = "—"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DIGITS = 15


def places_for(size: float, digits: int) -> int:
    """The decimal places at which `size` has this many significant digits."""
    return digits - 1 - math.floor(math.log10(abs(size))) if size else digits - 1


def fixed(value: float, places: int) -> str:
    size = abs(round(value, places))
    if size and not 1e-7 <= size < 1e12:
        digits = min(max(places - places_for(size, 1), 1), _MOST_DIGITS)
        mantissa, exponent = f"{size:.{digits}e}".split("e")
        text = f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
    elif size:
        text = f"{abs(value):,.{max(places, 0)}f}" if places > -3 else f"{size:,.0f}"
    else:
        text = f"{0:.{places if 0 < places < 7 else 0}f}"
    return "−" + text if value < 0 and size else text


def _side_kept(value: float, places: int, limits: Iterable[float]) -> int:
    """Enough places for the value to be seen on its own side of each limit."""
    for limit in limits:
        most = places_for(value, _MOST_DIGITS)
        while places < most and value != limit and (round(value, places) - limit) * (value - limit) <= 0:
            places += 1
    return places


def significant(value: float | None, digits: int = 3, limits: Iterable[float] = ()) -> str:
    if value is None:
        return NONE
    return fixed(value, _side_kept(value, places_for(value, digits), limits)) if value else "0"


def plain(value: float, digits: int = 6) -> str:
    """With no trailing zeros, as someone would type it."""
    places = places_for(value, digits)
    while places > -300 and round(value, places - 1) == round(value, places) and value:
        places -= 1
    return fixed(value, places) if value else "0"


def measured(value: float | None, error: float | None, limits: Iterable[float] = ()) -> str:
    """To the second digit of its standard error, with a decimal for a small value beside a large error."""
    if value is None:
        return NONE
    if not error:
        return plain(value)
    places = places_for(error, 2)
    places = min(max(places, min(places_for(value, 2), places + (places < 1))), places_for(value or error, 7))
    return fixed(value, _side_kept(value, places, limits) if abs(value) > 1e-6 * error else places)


def span(
    low: float | None, high: float | None, error: float | None = None, limits: Iterable[float] = (0.0,)
) -> str:
    if low is None or high is None:
        return NONE
    width = error or (high - low) / 4
    places = min(places_for(width or high, 2 if width else 4), places_for(max(abs(low), abs(high)), 9))
    limits = tuple(limits)
    ends = (
        fixed(end, _side_kept(end, places, limits if abs(end) > 1e-9 * width else ())) for end in (low, high)
    )
    return " to ".join(ends)


def outward(value: float, error: float, direction: int, limits: Iterable[float] = (0.0,)) -> str:
    """Rounded down (−1) or up (+1), so that a range stays true."""
    places = _side_kept(value, places_for(error, 2), limits)
    for more in range(_MOST_DIGITS):
        unit = 10.0 ** -(places + more)
        rounded = direction * (math.floor(direction * value / unit) + 1) * unit
        if rounded * value > 0 or not value:
            return fixed(rounded, places + more)
    return plain(value, _MOST_DIGITS)


def near_one(value: float | None, places: int = 2, limits: Iterable[float] = ()) -> str:
    """A correlation or an R², with two digits after any run of nines."""
    if value is None:
        return NONE
    rest = 1 - abs(value)
    if abs(rest) < 1e-13:
        return "−1" if value < 0 else "1"
    if 0 < rest < 0.01:
        places = max(places, places_for(rest, 2))
    return fixed(value, _side_kept(abs(value), places, limits))


def change(value: float, places: int) -> str:
    """Signed, and never shown as zero unless it is."""
    if abs(value) < 1e-12:
        return "no change"
    if round(value, places) == 0:
        places = places_for(value, 1)
    return ("+" if value > 0 else "") + fixed(value, places)


def p_value(value: float | None, alpha: float) -> str:
    if value is None:
        return NONE
    floor = min(0.001, alpha)
    return f"p < {plain(floor)}" if value < floor else f"p = {significant(value, 2, [alpha])}"


def percent(share: float, limits: Iterable[float] = ()) -> str:
    places = 0 if share >= 0.1 or not share else places_for(100 * share, 2)
    return fixed(100 * share, _side_kept(100 * share, places, [100, *(100 * each for each in limits)])) + "%"
