"""What the fitted curve of an input shows."""

from reportgen.record.profiles import Profile
from reportgen.wording import figures
from reportgen.wording.words import Words

CLEAR_TURN = 0.1  # A curve turns if it comes back by this share of its height.


def finding(words: Words, name: str, profile: Profile) -> str:
    """The curve's title. It describes the shape only if the data establish that the input matters."""
    label = words.name(name)
    claim = next(claim for claim in words.separate if claim.subject == name)
    if not claim.verdict.stands:
        return f"The fitted curve of {label}, which should not be quoted"
    heights = [point.estimate for point in profile.curve]
    least_turn = CLEAR_TURN * (max(heights) - min(heights))
    has_peak = max(heights) - max(heights[0], heights[-1]) > least_turn
    has_trough = min(heights[0], heights[-1]) - min(heights) > least_turn
    if has_peak and has_trough:
        return f"The fitted curve of {label} both rises and falls"
    if has_peak or has_trough:
        turn = profile.curve[heights.index(max(heights) if has_peak else min(heights))]
        spacing = float(profile.curve[1].end) - float(profile.curve[0].end)
        places = figures.places_for(spacing, 1)
        place = figures.fixed(round(float(turn.end), places), places)
        extreme = "highest" if words.higher(has_peak) == "higher" else "lowest"
        return f"The fitted curve is {extreme} where {label} is near {place}"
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
