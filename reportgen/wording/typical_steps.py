"""The step at which inputs' effects are compared: a standard deviation, or one level against another.

Sentences quote an effect for a rounder step (see `steps`), which would not do for comparing sizes.
"""

import math
from typing import NamedTuple

from reportgen.record.claims import Claim
from reportgen.record.model import Coefficient
from reportgen.record.profiles import Change
from reportgen.wording import figures
from reportgen.wording.words import Words

DIGITS = 2
LONGEST_LEVEL = 20  # Characters.


class TypicalStep(NamedTuple):
    """A coefficient times `size` is the effect of the step."""

    size: float
    text: str  # Such as "+11 cm", "+40%" or "North vs South".


def typical_step(words: Words, coefficient: Coefficient) -> TypicalStep:
    """The step for a coefficient other than the intercept."""
    if coefficient.contrast:
        column, level, reference = coefficient.contrast
        return TypicalStep(1.0, _against(words.level_of(column, level), words.level_of(column, reference)))
    term = words.record.terms[coefficient.term or ""]
    if term.kind == "category":  # Coded in some other way than against a reference.
        return TypicalStep(1.0, _shortened(words.name(coefficient.label)))
    if term.kind == "flag":
        return TypicalStep(1.0, "1 vs 0")
    usual = _usual_difference(words, coefficient)
    if not usual:
        return TypicalStep(1.0, "+1")
    form = words.forms.terms.get(coefficient.term or "")
    if form is None or form.shape not in ("line", "log"):
        size = rounded(usual)
        return TypicalStep(size, f"+{figures.plain(size)}")
    if form.values:
        low, high = form.values
        return TypicalStep(form.rate * (high - low), _against(figures.plain(high), figures.plain(low)))
    spread = usual / abs(form.rate)
    if form.shape == "log":
        share = rounded(math.expm1(spread))
        text = f"+{figures.plain(100 * share)}%" if share < 1 else f"×{figures.plain(1 + share)}"
        return TypicalStep(form.rate * math.log1p(share), text)
    return TypicalStep(form.rate * rounded(spread), rise_text(words, form.input, rounded(spread)))


def _usual_difference(words: Words, coefficient: Coefficient) -> float:
    """The column's standard deviation, among rows that are alike in any controls.

    The spread of a model with absorbed effects has been measured within them already.
    """
    controls, spread = words.record.controls, coefficient.spread or 0.0
    if any(control.role == "absorbed" for control in controls.terms):
        return spread
    return spread * math.sqrt(max(1 - controls.shares.get(coefficient.term or "", 0.0), 0.0))


def change_text(words: Words, column: str, change: Change, is_curved: bool) -> str:
    """The words for one of a profile's steps. On a curve, it matters where the step is taken."""
    if isinstance(change.start, str) or isinstance(change.end, str):
        return _against(words.level_of(column, str(change.end)), words.level_of(column, str(change.start)))
    if (change.start, change.end) == (0, 1):
        return "1 vs 0"
    rise = change.end - change.start
    if not is_curved:
        return rise_text(words, column, rise)
    places = figures.places_for(rise, DIGITS)
    return f"{figures.fixed(change.start, places)} to {figures.fixed(change.end, places)}"


def stepped_name(words: Words, claim: Claim) -> str:
    """The name of what takes the step: "income" for the term log(income), whose step is a percentage."""
    form = words.form(claim.coefficient) if claim.coefficient else None
    if form and form.shape in ("line", "log"):
        return words.name(form.input)
    return words.input_of(claim)


def rise_text(words: Words, column: str, amount: float) -> str:
    """Such as "+11 cm", or "+11" for a column with no unit."""
    figure = figures.plain(amount)
    return "+" + (words.names.difference(column, figure) if words.unit(column) else figure)


def rounded(spread: float) -> float:
    """A standard deviation, to the digits that a step is shown with."""
    return round(spread, figures.places_for(spread, DIGITS))


def _against(level: str, reference: str) -> str:
    return f"{_shortened(level)} vs {_shortened(reference)}"


def _shortened(level: str) -> str:
    """The start and the end of a long name, since levels often differ at only one of them."""
    if len(level) <= LONGEST_LEVEL:
        return level
    half = LONGEST_LEVEL // 2 - 1
    return f"{level[:half]}…{level[-half:]}"
