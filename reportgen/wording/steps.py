"""The rise in each input that its effect is quoted for."""

import math
from dataclasses import dataclass

from reportgen.record.forms import Form
from reportgen.record.names import Names
from reportgen.wording.figures import TYPED_DIGITS, plain

# The step is one unit of an input whose standard deviation is in this range, and else a power of ten.
SMALLEST_UNIT_SPREAD, LARGEST_UNIT_SPREAD = 0.5, 10
# A logged input rises by the largest of these shares that is within a standard deviation, or by the last.
RELATIVE_STEPS = (1.0, 0.1, 0.01)


@dataclass(frozen=True)
class Step:
    """A coefficient times `size` is the effect of one step."""

    size: float
    amount: str  # Such as "10 lb", "1 unit" or "10%".
    per: str  # Such as "per 10 lb", "per year" or "per 10% rise".
    each: str  # Such as "each 10 lb more of mother's weight". It completes "… goes with".


def usual_step(names: Names, form: Form, spread: float | None) -> Step:
    """The user's step, or a round one near the input's standard deviation. `spread` is the term's."""
    own_spread = (spread or 0.0) / abs(form.rate)
    if form.shape == "log":
        share = next((each for each in RELATIVE_STEPS if math.log1p(each) <= own_spread), RELATIVE_STEPS[-1])
        return _relative_step(names, form, share)
    if form.values:
        return step_of(names, form, form.values[1] - form.values[0])
    units = names.given(form.input).step or _round_step(own_spread, form.whole)
    return step_of(names, form, units)


def step_of(names: Names, form: Form, units: float) -> Step:
    """This many of the input's own units."""
    name, amount = names.of(form.input), names.difference(form.input, plain(units, TYPED_DIGITS))
    if units == 1 and (word := names.one(form.input)):
        return Step(form.rate, amount, f"per {word}", f"each extra {word} of {name}")
    return Step(units * form.rate, amount, f"per {amount}", f"each {amount} more of {name}")


def _relative_step(names: Names, form: Form, share: float) -> Step:
    size, name, amount = form.rate * math.log1p(share), names.of(form.input), f"{plain(100 * share)}%"
    if share == 1:
        return Step(size, amount, "per doubling", f"each doubling of {name}")
    return Step(size, amount, f"per {amount} rise", f"each {amount} more of {name}")


def _round_step(spread: float, whole: bool) -> float:
    if not spread or SMALLEST_UNIT_SPREAD <= spread < LARGEST_UNIT_SPREAD:
        return 1.0
    step = 10.0 ** math.floor(math.log10(spread))
    return max(step, 1.0) if whole else step
