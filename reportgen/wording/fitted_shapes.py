"""What the fit looks like for an input that has no single slope. These describe it, and claim nothing."""

import math

from reportgen.phrases import joined
from reportgen.record.claims import Claim
from reportgen.record.forms import FittedCurve, FittedSlope
from reportgen.record.model import FEWEST_QUOTED_ROWS
from reportgen.wording import figures
from reportgen.wording.changes import slope_change
from reportgen.wording.effects import LARGEST_EXPONENT
from reportgen.wording.words import Words

MOST_TURNS = 2
NO_DUMMY = "the level that has no column"
YEARS = (1000, 3000)  # A value in this range is written with no comma, in case it is a year.


def fitted_shape(words: Words, claim: Claim) -> str:
    """A sentence for an input's joint test, or nothing."""
    if claim.kind != "term" or not claim.verdict.stands:
        return ""
    if curve := words.forms.curves.get(claim.subject):
        return _curve(words, words.name(claim.subject), curve)
    if slopes := words.forms.slopes.get(claim.subject):
        return _by_group(words, claim, slopes)
    return _widest_gap(words, claim) if len(claim.about) == 1 else ""


def _widest_gap(words: Words, claim: Claim) -> str:
    """For a category on its own, the two levels that lie furthest apart."""
    effects, has_rare = _level_effects(words, claim)
    if len(effects) < 2:
        return ""
    lowest, *_, highest = sorted(effects, key=lambda level: effects[level])
    gap, logged = effects[highest] - effects[lowest], words.logged_outcome
    if words.record.model.scale.reversed:
        lowest, highest = highest, lowest
    exponent = gap / logged.rate if logged else gap
    if words.ratio and exponent < LARGEST_EXPONENT:
        size = f"{words.ratio} {figures.ratio(math.exp(exponent))}"
    elif logged and exponent < LARGEST_EXPONENT:
        size = f"{figures.significant(100 * math.expm1(exponent), 2)}% higher"
    elif words.scale or logged:
        size = f"{figures.significant(gap, 2)}{words.on_scale or ' on the log scale'}"
    else:
        size = (
            f"{words.names.difference(words.record.model.outcome or '', figures.significant(gap, 2))} higher"
        )
    opening = "Rare levels aside, the" if has_rare else "The"
    return f"{opening} widest gap is for {highest} against {lowest}: {size}."


def _level_effects(words: Words, claim: Claim) -> tuple[dict[str, float], bool]:
    """The effect of each level that may be named, and whether any may not. Empty unless all are known."""
    record, column = words.record, claim.subject
    effects, rare = {}, set(record.model.rare_levels.get(column, ()))
    for name, coefficient in record.coefficients.items():
        if coefficient.term != claim.about[0] or coefficient.spread == 0:
            continue
        if coefficient.contrast:
            _, level, reference = coefficient.contrast
        elif column in words.dummy_sets:
            level, reference = words.name(coefficient.label), NO_DUMMY
            # A dummy's variance times the count of rows is nearly the count of its ones, if they are few.
            if (coefficient.spread or 0.0) ** 2 * record.rows.observations < FEWEST_QUOTED_ROWS - 0.5:
                rare.add(level)
        else:
            return {}, False
        if name in words.forms.dummies:
            effects[level] = words.forms.dummies[name]
        elif coefficient.estimate is not None:
            effects |= {level: coefficient.estimate, reference: 0.0}
        else:
            return {}, False
    return {level: effect for level, effect in effects.items() if level not in rare}, bool(rare)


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
