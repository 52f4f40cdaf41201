"""What the fitted curve of an input shows."""

import math

from reportgen.record.profiles import Profile
from reportgen.wording import figures
from reportgen.wording.words import Words


def finding(words: Words, name: str, profile: Profile) -> str:
    """The curve's title. It describes the shape only if the data establish that the input matters."""
    label = words.name(name)
    claim = next(claim for claim in words.separate if claim.subject == name)
    if not claim.verdict.stands:
        return f"The fitted curve of {label}, which should not be quoted"
    heights = [point.estimate for point in profile.curve]
    ends = (profile.curve[0], profile.curve[-1])
    # A turn counts only if both ends, with their intervals, lie clear of it.
    has_peak = all(max(end.estimate, end.ci_high or -math.inf) < max(heights) for end in ends)
    has_trough = all(min(end.estimate, end.ci_low or math.inf) > min(heights) for end in ends)
    if has_peak and has_trough:
        return f"The fitted curve of {label} both rises and falls"
    if has_peak or has_trough:
        turn = profile.curve[heights.index(max(heights) if has_peak else min(heights))]
        spacing = float(profile.curve[1].end) - float(profile.curve[0].end)
        places = figures.places_for(spacing, 1)
        place = figures.fixed(round(float(turn.end), places), places)
        extreme = "highest" if words.higher(has_peak) == "higher" else "lowest"
        return f"The fitted curve is {extreme} where {label} is near {place}"
    if all(end.ci_low is not None and end.ci_low < 0 < (end.ci_high or 0.0) for end in ends):
        return f"The fitted curve of {label}"
    way = "rises" if words.higher(heights[-1] > heights[0]) == "higher" else "falls"
    return f"On the whole, the fitted curve {way} with {label}"


def with_unit(words: Words, column: str) -> str:
    """Such as "waist (cm)"."""
    unit = words.unit(column)
    return f"{words.name(column)} ({unit})" if unit else words.name(column)


def note(words: Words, name: str, profile: Profile) -> str:
    """What the curve is measured from, and what its band is."""
    others = "at their averages" if profile.in_product else "the same"
    held = f", with the other inputs {others}" if words.several_inputs else ""
    return f"Against the average {words.name(name)} (the dot){held}. The band is the {words.level} interval."
