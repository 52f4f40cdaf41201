"""What a claim compares: a step in one input, two groups of rows, or a rise in several inputs at once."""

import math
from dataclasses import dataclass, replace

from reportgen.phrases import AFFIRMATIVE, joined
from reportgen.record.claims import Claim, Slope
from reportgen.record.model import Change, Coefficient, Form, Term
from reportgen.wording import figures
from reportgen.wording.overlap import MOST_NAMED
from reportgen.wording.words import Words, is_directed

# The rise in an input that an effect is given for.
#
# A sentence uses a round step, such as 10 lb. That would not do for comparing sizes, so the chart of effects
# uses a typical step: one standard deviation, or one level against another.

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


# What a claim compares: a step in one input, two groups of rows, or a rise in several inputs at once.

_POWERS = frozenset("²³⁴⁵⁶⁷⁸⁹")
ABOUT_EQUAL = 0.1  # The most by which one member's rise may differ from another's, as a share.


@dataclass(frozen=True)
class InputChange:
    """The claim's quantity times `size` is what goes with this change in the inputs."""

    name: str  # Such as "age", or "race (black against white)". It completes "the odds ratio for".
    size: float = 1.0
    per: str = ""  # Such as "per 10 lb".
    # It completes "pay is higher": "for each extra year of age", or "where sex is male rather than female".
    # It is empty if no one step has a fixed effect.
    each: str = ""
    higher: str = ""  # A step with no amount: "higher weight". It is empty if groups of rows are compared.
    where: str = ""  # Such as "sex is male", if the claim holds only there.


def change_of(words: Words, claim: Claim) -> InputChange | None:
    """None if the claim's quantity is no plain change, as a product's or a square's coefficient is not."""
    if claim.is_block:
        return _of_block(words, claim)
    if len(claim.slopes) == 1:
        return slope_change(words, claim, claim.slopes[0])
    if together := _of_levels_together(words, claim):
        return together
    if claim.slopes:
        return None
    if claim.contrast:
        change: InputChange | None = between(words, *claim.contrast)
    elif claim.coefficient:
        change = _of_coefficient(words, claim, claim.coefficient)
    else:
        return _of_sum(words, claim)
    if change and claim.kind == "combined":
        return _with_followers(words, claim, change)
    return change and replace(change, where=read_at(words, claim))


def coefficient_change(words: Words, name: str) -> InputChange | None:
    """The change that a coefficient is the effect of, for its round step."""
    coefficient, form = words.record.coefficients[name], words.form(name)
    term, label = words.record.terms.get(coefficient.term or ""), words.without_rare_levels(coefficient.label)
    if coefficient.contrast:
        return between(words, *coefficient.contrast)
    # An input that has a further term of its own cannot change with that one held fixed.
    if term is None or term.df > 1 or term.kind in ("compound", "category"):
        return None
    if words.terms_of_inputs[term.about] > 1:
        return None
    if form and form.shape == "condition":
        return InputChange(words.name(form.input), form.rate, each=f"where {words.name(form.input)}")
    if form and form.values:
        return _between_values(words, form)
    if term.kind == "flag":
        return _between_values(words, Form("line", label))
    if form and form.shape == "curve":
        return InputChange(words.name(label), per="per unit", higher=f"higher {words.name(form.input)}")
    form = form or Form("line", label)
    return _of_step(words, form.input, round_step(words, form, coefficient.spread))


def _of_coefficient(words: Words, claim: Claim, name: str) -> InputChange | None:
    change, units = coefficient_change(words, name), claim.ratio_per or 1.0
    if change is None or is_directed(claim) or (not change.higher and change.size == units):
        return change
    # The author's bounds are per unit of the term, or per the step that a ratio was typed with.
    label, form = words.without_rare_levels(words.record.coefficients[name].label), words.form(name)
    change = _of_step(words, label, step_of(words, Form("line", label), units))
    return replace(change, per=f"{change.per} of {change.name}") if form and form.input != label else change


def slope_change(words: Words, claim: Claim, slope: Slope) -> InputChange:
    """The change that one of the claim's slopes is the effect of."""
    at = {name: each if isinstance(each, str) else _typed(each) for name, each in slope.at.items()}
    where = words.cell(at)
    if slope.levels:
        return replace(between(words, slope.input, *slope.levels), where=where)
    form, spread = Form("line", slope.input), None
    for name, coefficient in words.record.coefficients.items():
        own = words.form(name)
        if own and own.input == slope.input and own.shape == "line":  # A slope is per unit of the input.
            form = Form("line", own.input, whole=own.whole, values=own.values)
            spread = (coefficient.spread or 0.0) / own.rate
    if form.values and form.values[1] - form.values[0] == 1:
        return replace(_between_values(words, form), where=where)
    step = step_of(words, form, claim.ratio_per or 1.0)
    if is_directed(claim) and slope.input not in slope.at:
        step = round_step(words, form, spread)
    change = replace(_of_step(words, slope.input, step), where=where)
    if slope.input in slope.at:  # On a curve, the slope holds only for a small step.
        return replace(change, each="", higher=f"slightly {change.higher}")
    return change


def _typed(value: float) -> str:
    return figures.plain(value, figures.TYPED_DIGITS)


def between(words: Words, column: str, level: str, reference: str) -> InputChange:
    """One level against another."""
    these, those = words.level_of(column, level), words.level_of(column, reference)
    name, each = words.name(column), f"{_where(words)} {words.cell({column: level})}"
    if says_it_all(level, reference):
        return InputChange(name, each=each)
    return InputChange(f"{name} ({these} against {those})", each=f"{each} rather than {those}")


def _where(words: Words) -> str:
    return f"for {words.rows} whose" if words.record.presentation.row_name else "where"


def _between_values(words: Words, form: Form) -> InputChange:
    low, high = form.values or (0.0, 1.0)
    return replace(between(words, form.input, *value_texts(high, low)), size=(high - low) * form.rate)


def _of_step(words: Words, column: str, step: Step) -> InputChange:
    name = words.name(column)
    return InputChange(name, step.size, step.per, step.each, f"higher {name}")


def _of_levels_together(words: Words, claim: Claim) -> InputChange | None:
    """A product of flags, such as treated × after. It reads the same when controls absorb the flags."""
    product = words.forms.products.get(claim.coefficient or "")
    if product is None or product.numbers or read_at(words, claim) or claim.ratio_per not in (None, 1):
        return None
    each = f"{_where(words)} {words.cell(product.levels)}, beyond what the rest of the model gives"
    return InputChange(words.coefficient(claim.coefficient or ""), each=each)


def _of_sum(words: Words, claim: Claim) -> InputChange | None:
    """The sum of some plain inputs' coefficients is the effect of one unit more of each."""
    names, size = list(claim.weights), claim.ratio_per or 1.0
    if claim.kind != "stated" or set(claim.weights.values()) != {1}:
        return None
    if len(names) == 2 and are_plain(words, names, values=(0, 1)) and size == 1:
        both = _every(words, names)
        return InputChange(f"{both} against neither", each=f"where {both} are 1 rather than 0")
    if not are_plain(words, names):
        return None
    rise = f"rise of {_typed(size)} in {_every(words, names)}"
    higher = f"an equal rise in {joined([*map(words.coefficient, names)])}"
    return InputChange(f"a {rise}", size, each=f"for each {rise}", higher=higher)


def _every(words: Words, coefficients: list[str]) -> str:
    names = joined([*map(words.coefficient, coefficients)])
    return f"both {names}" if len(coefficients) == 2 else f"each of {names}"


def _of_block(words: Words, claim: Claim) -> InputChange:
    """One typical step in a block. A large one is told by its first member."""
    name, moves = words.set_name(claim.about), [_move(words, *each) for each in claim.weights.items()]
    if len(moves) > MOST_NAMED:
        rest = rest_of(words, claim.about, claim.about[0])
        return InputChange(name, per="per joint step", each=f"where {moves[0]} and {rest} move with it")
    return InputChange(name, per="per joint step", each=f"{_where(words)} {joined(moves)}")


def _move(words: Words, coefficient: str, step: float) -> str:
    """Such as "weight is 30 lb higher", for a step of this size in the coefficient's column."""
    form = words.form(coefficient)
    if form is None or form.shape not in ("line", "log"):
        form = Form("line", words.record.coefficients[coefficient].label)
    rise = 100 * math.expm1(step / form.rate) if form.shape == "log" else step / form.rate
    figure = figures.plain(figures.two_digits(abs(rise)))
    amount = f"{figure}%" if form.shape == "log" else words.amount(form.input, figure)
    return f"{words.name(form.input)} is {amount} {'higher' if step > 0 else 'lower'}"


def rest_of(words: Words, members: tuple[str, ...], member: str) -> str:
    """The other members: by name or, in a set that goes by a letter, as "the other inputs of group A"."""
    name = words.set_name(members)
    if name != words.terms(members, most=16):
        return f"the other inputs of {name}"
    return words.terms((each for each in members if each != member), most=16)


def _with_followers(words: Words, claim: Claim, change: InputChange) -> InputChange:
    """A combined claim about one member lets those that were set aside move as they do in the data."""
    group = words.record.groups[claim.group or 0]
    members, form = list(group.members), words.form(claim.coefficient or "")
    is_one_rise = (
        len(members) == len(group.set_aside) + 1 <= MOST_NAMED
        and all(abs(claim.weights.get(name, 0.0) - 1) <= ABOUT_EQUAL for name in members)
        and are_plain(words, members)
        and len({words.unit(name) for name in members}) == 1
    )
    if form and is_one_rise:
        step = round_step(words, form, words.record.coefficients[claim.coefficient or ""].spread)
        rise = f"in {_every(words, members)}"
        return replace(change, each=f"for each rise of {step.amount} {rise}", higher=f"a rise {rise}")
    following = followers(words, claim)
    return replace(
        change,
        each=change.each and f"{change.each}, {following}",
        higher=change.higher and f"{change.higher}, {following},",
    )


def followers(words: Words, claim: Claim) -> str:
    """Such as "with b and c following as they usually do"."""
    group = words.record.groups[claim.group or 0]
    if len(group.members) == len(group.set_aside) + 1:
        names = rest_of(words, group.members, claim.about[0])
    else:
        names = words.terms(group.set_aside)
    return (
        f"with {names} following as {'it usually does' if len(group.set_aside) == 1 else 'they usually do'}"
    )


def are_plain(words: Words, coefficients: list[str], values: tuple[float, float] | None = None) -> bool:
    """Whether each is of an input that enters the model just once, as it is.

    They must be measurements or, if `values` are given, have just those two.
    """
    for name in coefficients:
        form = words.form(name) if name in words.record.coefficients else None
        if form is None or form.shape != "line" or form.rate != 1 or form.values != values:
            return False
        if sum(form.input in term.about for term in words.record.terms.values()) != 1:
            return False
    return True


def read_at(words: Words, claim: Claim) -> str:
    """Where a coefficient applies, when its input is also in a higher-order term: "b is 0"."""
    if claim.kind != "stated" or not (claim.coefficient or claim.contrast):
        return ""
    terms = words.record.terms
    own_terms = [terms[name] for name in claim.about if name in terms]
    factors: list[str] = []
    for own in own_terms:
        for other in terms.values():
            if set(own.about) < set(other.about):
                factors += _other_factors(own, other)
            elif is_power_of(other, own):
                factors.append(own.label)
    contrasts = (each.contrast for each in words.record.coefficients.values() if each.contrast)
    references = {column: reference for column, _, reference in contrasts}
    return joined([words.cell({name: references.get(name, "0")}) for name in dict.fromkeys(factors)])


def _other_factors(own: Term, product: Term) -> list[str]:
    """As the product has them, since it is log(b), and not b, that is then 0."""
    factors, own_factors = product.label.split(" × "), own.label.split(" × ")
    if set(own_factors) < set(factors):
        others = [factor for factor in factors if factor not in own_factors]
        has_curve = product.df > own.df and not set(others) & set(product.about)
        return [f"each column of {factor}" for factor in others] if has_curve else others
    return [name for name in product.about if name not in own.about]


def is_power_of(power: Term, base: Term) -> bool:
    """Whether the first term is the square, or a higher power, of the second."""
    return power.about == base.about and power.label.removeprefix(base.label) in _POWERS
