"""What the fit looks like for an input that has no single slope. These describe it, and claim nothing."""

import math

from reportgen.phrases import joined
from reportgen.record.claims import Claim
from reportgen.record.forms import FittedCurve, FittedSlope
from reportgen.wording import figures
from reportgen.wording.changes import slope_change
from reportgen.wording.effects import LARGEST_EXPONENT
from reportgen.wording.words import Words

MOST_TURNS = 2
YEARS = (1000, 3000)  # A value in this range is written with no comma, in case it is a year.


def fitted_shape(words: Words, claim: Claim) -> str:
    """A sentence for an input's joint test, or nothing."""
    if claim.kind != "term":
        return ""
    if curve := words.forms.curves.get(claim.subject):
        return _curve(words, words.name(claim.subject), curve)
    if slopes := words.forms.slopes.get(claim.subject):
        return _by_group(words, claim, slopes)
    return ""


def _curve(words: Words, name: str, curve: FittedCurve) -> str:
    first, then = "rises", "falls"
    if words.higher(curve.rises_first) == "lower":
        first, then = then, first
    if len(curve.turns) > MOST_TURNS:
        return "The fitted curve turns several times."
    match [_value(turn) for turn in curve.turns]:
        case [turn]:
            return f"The fitted curve {first} until {name} is about {turn}, and then {then}."
        case [turn, again]:
            start = f"The fitted curve {first} until {name} is about {turn}"
            return f"{start}, {then} until {again}, and then {first} again."
    return f"The fitted curve {first} across the range of {name}."


def _value(turn: float) -> str:
    text = figures.significant(turn, 2)
    return f"{turn:.0f}" if YEARS[0] <= turn < YEARS[1] else text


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
