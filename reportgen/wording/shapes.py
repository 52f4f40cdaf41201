"""What the fit looks like for an input that has no single slope. These describe it, and claim nothing."""

import math

from reportgen.phrases import joined
from reportgen.record.claims import Claim
from reportgen.record.forms import FittedCurve, FittedSlope
from reportgen.record.profiles import Change, Profile
from reportgen.wording import figures
from reportgen.wording.changes import slope_change
from reportgen.wording.effects import Gauge, exponential
from reportgen.wording.quantities import slope_of
from reportgen.wording.words import Words

YEARS = (1000, 3000)  # A value in this range is written with no comma, in case it is a year.


def profile_of(words: Words, claim: Claim) -> Profile | None:
    """The input's profile or, for a category that has none, one made from its coefficients."""
    if profile := words.record.profiles.get(claim.subject):
        return profile
    steps = []
    for each in words.record.coefficients.values():
        if claim.about == (each.term,) and each.contrast and each.estimate is not None:
            column, level, reference = each.contrast
            if not words.is_rare(column, level) and not words.is_rare(column, reference):
                steps.append(Change(reference, level, each.estimate, each.se, each.ci_low, each.ci_high))
    return Profile(tuple(steps)) if steps else None


def leading_step(profile: Profile) -> Change:
    """The step that the chart and the sentence both give.

    For a number it is that across its average. For a category it is the largest whose interval excludes zero
    or, if there is none, the one that comes nearest.
    """
    if not isinstance(profile.steps[0].start, str):
        return profile.steps[0]
    if clear := [step for step in profile.steps if figures.excludes_zero(step.ci_low, step.ci_high)]:
        return max(clear, key=lambda step: abs(step.estimate))
    return max(profile.steps, key=lambda step: abs(step.estimate) / (step.se or 1.0))


def fitted_shape(words: Words, claim: Claim) -> str:
    """A sentence to follow that of an input's joint test, or nothing."""
    if claim.kind != "term":
        return ""
    profile, name = profile_of(words, claim), words.name(claim.subject)
    if curve := words.forms.curves.get(claim.subject):
        if curve.turns and profile and profile.curve and not _has_clear_turn(profile):
            return _trend(words, name, profile)
        return _curve(words, name, curve)
    if slopes := words.forms.slopes.get(claim.subject):
        return _by_group(words, claim, slopes)
    if profile is None:
        return ""
    step = leading_step(profile)
    if not isinstance(step.start, str):
        return _by_number(words, claim)
    if not figures.excludes_zero(step.ci_low, step.ci_high):
        return ""
    levels = " against ".join(words.level_of(claim.subject, str(level)) for level in (step.end, step.start))
    opening = "With the other inputs at their averages" if profile.in_product else "For example"
    kind, size = _figure(words, step.estimate, "difference")
    return f"{opening}, the fitted {kind} for {levels} is {size}."


def _figure(words: Words, change: float, plain_name: str) -> tuple[str, str]:
    """What a change in the linear predictor is called, and its figure as the chart has it."""
    gauge = Gauge(words)
    if gauge.is_ratio:
        return words.ratio or "ratio", figures.ratio(exponential(gauge.place(change)))
    points = " percentage points" if gauge.place(1.0) != 1 else ""
    return plain_name + words.on_scale, gauge.text(change) + points


def _has_clear_turn(profile: Profile) -> bool:
    """A peak or a trough counts only if the intervals at both ends lie clear of it."""
    heights, ends = [point.estimate for point in profile.curve], (profile.curve[0], profile.curve[-1])
    has_peak = all(max(end.estimate, end.ci_high or -math.inf) < max(heights) for end in ends)
    return has_peak or all(min(end.estimate, end.ci_low or math.inf) > min(heights) for end in ends)


def _trend(words: Words, name: str, profile: Profile) -> str:
    """Which way a curve with no clear turn goes. It is empty if neither end differs from the average."""
    first, last = profile.curve[0], profile.curve[-1]
    if all(end.ci_low is not None and end.ci_low < 0 < (end.ci_high or 0.0) for end in (first, last)):
        return ""
    way = "rises" if words.higher(last.estimate > first.estimate) == "higher" else "falls"
    return f"On the whole, the fitted curve {way} with {name}."


def _curve(words: Words, name: str, curve: FittedCurve) -> str:
    first, then = ("rises", "falls") if words.higher(curve.rises_first) == "higher" else ("falls", "rises")
    match [f"{x:.0f}" if YEARS[0] <= x < YEARS[1] else figures.significant(x, 2) for x in curve.turns]:
        case []:
            return f"The fitted curve {first} across the range of {name}."
        case [turn]:
            return f"The fitted curve {first} until {name} is about {turn}, and then {then}."
        case [turn, again]:
            start = f"The fitted curve {first} until {name} is about {turn}"
            return f"{start}, {then} until {again}, and then {first} again."
    return "The fitted curve turns several times."


def _by_number(words: Words, claim: Claim) -> str:
    """Which way the slope changes, if the input's only product is with one other number and that is clear."""
    coefficients, products = words.record.coefficients, words.forms.products
    names = [name for name, each in coefficients.items() if name in products and each.term in claim.about]
    if len(names) != 1 or len(claim.about) > 2:
        return ""
    product, coefficient = products[names[0]], coefficients[names[0]]
    others = [each for each in product.numbers if each != claim.subject]
    if product.levels or len(product.numbers) != 2 or len(others) != 1:
        return ""
    if not figures.excludes_zero(coefficient.ci_low, coefficient.ci_high):
        return ""
    way = "higher" if (coefficient.estimate or 0.0) > 0 else "lower"
    slope = slope_of(words, words.name(claim.subject))
    return f"In the fit, {slope} is {way} where {words.name(others[0])} is higher."


def _by_group(words: Words, claim: Claim, slopes: tuple[FittedSlope, ...]) -> str:
    groups = []
    for each in slopes:
        change = slope_change(words, claim, each.slope)
        kind, size = _figure(words, each.estimate * change.size, "slope" if change.higher else "difference")
        groups.append(f"{size} where {change.where}")
    return f"The fitted {f'{kind} {change.per}'.strip()} is {joined(groups)}."
