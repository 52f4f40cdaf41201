"""What the fit looks like for an input that has no single slope. These describe it, and claim nothing."""

import math

from reportgen.phrases import joined
from reportgen.record.claims import Claim
from reportgen.record.forms import FittedCurve, FittedSlope
from reportgen.record.profiles import Change
from reportgen.wording import figures, shapes
from reportgen.wording.changes import slope_change
from reportgen.wording.effects import LARGEST_EXPONENT
from reportgen.wording.levels import is_of_category, leading_step, profile_of
from reportgen.wording.quantities import slope_of
from reportgen.wording.typical_steps import rounded
from reportgen.wording.words import Words

MOST_TURNS = 2


def fitted_shape(words: Words, claim: Claim) -> str:
    """A sentence for an input's joint test, or nothing."""
    if claim.kind != "term" or not claim.verdict.stands:
        return ""
    profile = profile_of(words, claim)
    if curve := words.forms.curves.get(claim.subject):
        if curve.turns and profile and profile.curve and not any(shapes.clear_turns(profile)):
            trend = shapes.trend(words, claim.subject, profile)
            return f"{trend}." if trend else ""
        return _curve(words, words.name(claim.subject), curve)
    if slopes := words.forms.slopes.get(claim.subject):
        return _by_group(words, claim, slopes)
    if profile is None:
        return ""
    if not is_of_category(profile):
        return _by_number(words, claim)
    step = leading_step(profile.steps)
    if not profile.in_product:
        return f"For example, {_between_levels(words, claim.subject, step)}."
    if figures.excludes_zero(step.ci_low, step.ci_high):
        return f"With the other inputs at their averages, {_between_levels(words, claim.subject, step)}."
    return ""


def _between_levels(words: Words, column: str, step: Change) -> str:
    """The difference that the chart of page one shows for a category."""
    levels = " against ".join(words.level_of(column, str(level)) for level in (step.end, step.start))
    logged, way = words.logged_outcome, words.higher(step.estimate > 0)
    exponent = step.estimate / logged.rate if logged else step.estimate
    if words.ratio and abs(exponent) < LARGEST_EXPONENT:
        return f"the fitted {words.ratio} for {levels} is {figures.ratio(math.exp(exponent))}"
    if logged and abs(exponent) < LARGEST_EXPONENT:
        size = f"{figures.significant(100 * abs(math.expm1(exponent)), 2)}%"
    elif words.scale or logged:
        scale = words.on_scale or " on the log scale"
        size = figures.significant(step.estimate, 2)
        return f"the fitted difference for {levels} is {size}{scale}"
    elif words.measure == "probability":
        size = f"{figures.significant(100 * abs(step.estimate), 2)} percentage points"
    else:
        figure = figures.significant(rounded(abs(step.estimate)), 2)
        size = words.names.difference(words.record.model.outcome or "", figure)
    return f"the fit puts {words.the_moved} {size} {way} for {levels}"


def _curve(words: Words, name: str, curve: FittedCurve) -> str:
    first, then = "rises", "falls"
    if words.higher(curve.rises_first) == "lower":
        first, then = then, first
    if len(curve.turns) > MOST_TURNS:
        return "The fitted curve turns several times."
    match [shapes.turn_text(turn) for turn in curve.turns]:
        case [turn]:
            return f"The fitted curve {first} until {name} is about {turn}, and then {then}."
        case [turn, again]:
            start = f"The fitted curve {first} until {name} is about {turn}"
            return f"{start}, {then} until {again}, and then {first} again."
    return f"The fitted curve {first} across the range of {name}."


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
    changes = [slope_change(words, claim, each.slope) for each in slopes]
    effects = [each.estimate * change.size for each, change in zip(slopes, changes, strict=True)]
    name, logged = "difference" if changes[0].groups else "slope", words.logged_outcome
    exponents = [effect / logged.rate for effect in effects] if logged else effects
    if (words.ratio or logged) and max(map(abs, exponents)) < LARGEST_EXPONENT:
        name, sizes = words.ratio or "ratio", [figures.ratio(math.exp(each)) for each in exponents]
    else:
        name, sizes = name + words.on_scale, [figures.significant(effect, 2) for effect in effects]
    groups = [f"{size} where {change.where}" for size, change in zip(sizes, changes, strict=True)]
    return f"The fitted {f'{name} {changes[0].per}'.strip()} is {joined(groups)}."
