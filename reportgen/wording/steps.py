"""The rise in an input that an effect is given for.

A sentence uses a round step, such as 10 lb. That would not do for comparing sizes, so the chart of effects
uses a typical step: one standard deviation, or one level against another.
"""

import math
from dataclasses import dataclass

from reportgen.phrases import AFFIRMATIVE
from reportgen.record.forms import Form
from reportgen.record.model import Coefficient
from reportgen.record.profiles import Change
from reportgen.wording import figures
from reportgen.wording.words import Words

# The round step is one unit of an input whose standard deviation is in this range, and else a power of ten.
SMALLEST_UNIT_SPREAD, LARGEST_UNIT_SPREAD = 0.5, 10
# A logged input rises by the largest of these shares that is within a standard deviation, or by the last.
RELATIVE_STEPS = (1.0, 0.1, 0.01)
LONGEST_LEVEL = 20  # Characters.


@dataclass(frozen=True)
class Step:
    """A coefficient times `size` is the effect of one step."""

    size: float
    amount: str  # Such as "10 lb", "10%", "+11 cm" or "North vs South".
    per: str = ""  # Such as "per 10 lb", "per year" or "per 10% rise".
    each: str = ""  # Such as "for each extra 10 lb of mother's weight".


def round_step(words: Words, form: Form, spread: float | None) -> Step:
    """The user's step, or a round one near the input's standard deviation. `spread` is the term's."""
    spread = (spread or 0.0) / abs(form.rate)
    if form.shape == "log":
        share = next((each for each in RELATIVE_STEPS if math.log1p(each) <= spread), RELATIVE_STEPS[-1])
        amount = f"{figures.plain(100 * share)}%"
        per, each = ("doubling", "doubling of") if share == 1 else (f"{amount} rise", f"{amount} rise in")
        size = form.rate * math.log1p(share)
        return Step(size, amount, f"per {per}", f"for each {each} {words.name(form.input)}")
    units = 1.0
    if spread and not SMALLEST_UNIT_SPREAD <= spread < LARGEST_UNIT_SPREAD:
        units = 10.0 ** math.floor(math.log10(spread))
    if form.whole:
        units = max(units, 1.0)
    if form.values:
        return step_of(words, form, form.values[1] - form.values[0])
    return step_of(words, form, words.names.given(form.input).step or units)


def step_of(words: Words, form: Form, units: float) -> Step:
    """This many of the input's own units."""
    name = words.name(form.input)
    amount = words.amount(form.input, figures.plain(units, figures.TYPED_DIGITS))
    if words.unit(form.input):
        extra = (units == 1 and words.names.one(form.input)) or amount
        return Step(units * form.rate, amount, f"per {extra}", f"for each extra {extra} of {name}")
    per = "per unit" if units == 1 else f"per {amount}"
    return Step(units * form.rate, amount, per, f"for each rise of {amount} in {name}")


def typical_step(words: Words, coefficient: Coefficient) -> Step:
    """For a coefficient other than the intercept."""
    if coefficient.contrast:
        return Step(1.0, _against(words, *coefficient.contrast))
    term = words.record.terms[coefficient.term or ""]
    if term.kind == "category":  # Coded in some other way than against a reference.
        return Step(1.0, _shortened(words.name(coefficient.label)))
    if term.kind == "flag":
        return Step(1.0, "1 vs 0")
    form = words.forms.terms.get(coefficient.term or "")
    if form is None or form.shape not in ("line", "log"):
        form = Form("line", "")
    if form.values:
        low, high = form.values
        return Step(form.rate * (high - low), _against(words, "", *value_texts(high, low)))
    spread = _spread_beside_controls(words, coefficient) / abs(form.rate)
    if form.shape == "log" and spread:
        share = figures.two_digits(math.expm1(spread))
        text = f"+{figures.plain(100 * share)}%" if share < 1 else f"×{figures.plain(1 + share)}"
        return Step(form.rate * math.log1p(share), text)
    if not spread:
        return Step(1.0, "+1")
    units = figures.two_digits(spread)
    return Step(form.rate * units, "+" + words.amount(form.input, figures.plain(units)))


def _spread_beside_controls(words: Words, coefficient: Coefficient) -> float:
    """That of a model with absorbed effects has been measured within them already."""
    controls, spread = words.record.controls, coefficient.spread or 0.0
    if any(control.role == "absorbed" for control in controls.terms):
        return spread
    return spread * math.sqrt(max(1 - controls.shares.get(coefficient.term or "", 0.0), 0.0))


def profile_step(words: Words, column: str, change: Change, is_curved: bool) -> str:
    """The words for one of a profile's steps. On a curve, it matters where the step is taken."""
    if isinstance(change.start, str) or isinstance(change.end, str):
        return _against(words, column, str(change.end), str(change.start))
    if (change.start, change.end) == (0, 1):
        return "1 vs 0"
    rise = change.end - change.start
    if not is_curved:
        return "+" + words.amount(column, figures.plain(rise))
    places = figures.places_for(rise, 2)
    return f"{figures.fixed(change.start, places)} to {figures.fixed(change.end, places)}"


def value_texts(*values: float) -> list[str]:
    """Values of an input: whole ones in full, and others to the fewest digits that tell them apart."""
    for digits in range(3, figures.TYPED_DIGITS):
        if len({figures.plain(value, digits) for value in values}) == len(set(values)):
            break
    return [f"{v:.0f}".replace("-", "−") if v == round(v) else figures.plain(v, digits) for v in values]


def says_it_all(level: str, reference: str) -> bool:
    """Whether a level such as "yes" needs no word on what it is compared with."""
    return level.lower() in AFFIRMATIVE and reference.lower() in ("0", "false", "no", "n")


def _against(words: Words, column: str, level: str, reference: str) -> str:
    return " vs ".join(_shortened(words.level_of(column, each)) for each in (level, reference))


def _shortened(level: str) -> str:
    """The start and the end of a long name, since levels often differ at only one of them."""
    half = LONGEST_LEVEL // 2 - 1
    return level if len(level) <= LONGEST_LEVEL else f"{level[:half]}…{level[-half:]}"
