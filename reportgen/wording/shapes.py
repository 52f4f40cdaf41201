"""What the fitted curve of an input shows."""

import math

from reportgen.record.profiles import Profile
from reportgen.wording import figures
from reportgen.wording.words import Words

YEARS = (1000, 3000)  # A value in this range is written with no comma, in case it is a year.


def finding(words: Words, name: str, profile: Profile) -> str:
    """The curve's title. It describes the shape only if the data establish that the input matters."""
    label = words.name(name)
    claim = next(claim for claim in words.separate if claim.subject == name)
    if not claim.verdict.stands:
        return f"The fitted curve of {label}, which should not be quoted"
    heights = [point.estimate for point in profile.curve]
    has_peak, has_trough = clear_turns(profile)
    if has_peak and has_trough:
        return f"The fitted curve of {label} both rises and falls"
    if has_peak or has_trough:
        turn = profile.curve[heights.index(max(heights) if has_peak else min(heights))]
        spacing = float(profile.curve[1].end) - float(profile.curve[0].end)
        places = figures.places_for(spacing, 1)
        place = figures.fixed(round(float(turn.end), places), places)
        fitted = words.forms.curves.get(name)
        if fitted and len(fitted.turns) == 1:  # The claim's sentence gives this, which the grid only nears.
            place = turn_text(fitted.turns[0])
        extreme = "highest" if words.higher(has_peak) == "higher" else "lowest"
        return f"The fitted curve is {extreme} where {label} is near {place}"
    return trend(words, name, profile) or f"The fitted curve of {label}"


def turn_text(turn: float) -> str:
    """The input's value at which a curve turns."""
    return f"{turn:.0f}" if YEARS[0] <= turn < YEARS[1] else figures.significant(turn, 2)


def clear_turns(profile: Profile) -> tuple[bool, bool]:
    """Whether it has a peak, and a trough. One counts only if both ends' intervals lie clear of it."""
    heights, ends = [point.estimate for point in profile.curve], (profile.curve[0], profile.curve[-1])
    return (
        all(max(end.estimate, end.ci_high or -math.inf) < max(heights) for end in ends),
        all(min(end.estimate, end.ci_low or math.inf) > min(heights) for end in ends),
    )


def trend(words: Words, name: str, profile: Profile) -> str:
    """Which way a curve with no clear turn goes. It is empty if neither end differs from the average."""
    first, last = profile.curve[0], profile.curve[-1]
    if all(end.ci_low is not None and end.ci_low < 0 < (end.ci_high or 0.0) for end in (first, last)):
        return ""
    way = "rises" if words.higher(last.estimate > first.estimate) == "higher" else "falls"
    return f"On the whole, the fitted curve {way} with {words.name(name)}"


def with_unit(words: Words, column: str) -> str:
    """Such as "waist (cm)"."""
    unit = words.unit(column)
    return f"{words.name(column)} ({unit})" if unit else words.name(column)


def note(words: Words, name: str, profile: Profile) -> str:
    """What the curve is measured from, and what its band is."""
    others = "at their averages" if profile.in_product else "the same"
    held = f", with the other inputs {others}" if words.several_inputs else ""
    return f"Against the average {words.name(name)} (the dot){held}. The band is the {words.level} interval."
