"""What a claim compares: a step in one input, two groups of rows, or a rise in several inputs at once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from reportgen.phrases import joined, listed
from reportgen.record.claims import Claim, Slope
from reportgen.record.forms import Form
from reportgen.record.model import Term
from reportgen.wording.figures import TYPED_DIGITS, plain
from reportgen.wording.no_rows import step_word
from reportgen.wording.steps import Step, step_of, usual_step
from reportgen.wording.words import Words, is_directed

_POWERS = frozenset("²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class InputChange:
    """The claim's quantity times `size` is what goes with this change in the inputs."""

    name: str  # Such as "age", or "race = black against white". It completes "the odds ratio for".
    size: float = 1.0
    per: str = ""  # Such as "per 10 lb".
    each: str = ""  # Such as "each 10 lb more of weight". It is empty if no one step has a fixed effect.
    higher: str = ""  # The same with no amount: "higher weight".
    groups: tuple[str, str] | None = None  # Such as "smoke = 1" and "smoke = 0".
    baseline: str = ""  # What the first group is compared with, if there is no second: "the rest".
    where: str = ""  # Such as "sex = male", if the claim holds only there.


def change_of(words: Words, claim: Claim) -> InputChange | None:
    """None if the claim's quantity is no plain change, as a product's or a square's coefficient is not."""
    if claim.is_block:
        return InputChange(words.terms(claim.about), per=f"per {step_word(words.record)}")
    if len(claim.slopes) == 1:
        return slope_change(words, claim, claim.slopes[0])
    if together := _of_levels_together(words, claim):
        return together
    if claim.slopes:
        return None
    if claim.contrast:
        column, level, reference = claim.contrast
        return replace(_between(words, column, level, reference), where=read_at(words, claim))
    if claim.coefficient:
        return _of_coefficient(words, claim, claim.coefficient)
    return _of_sum(words, claim)


def slope_change(words: Words, claim: Claim, slope: Slope) -> InputChange:
    """The change that one of the claim's slopes is the effect of."""
    where = _cell(words, slope.at)
    if slope.levels:
        return replace(_between(words, slope.input, *slope.levels), where=where)
    form, spread = Form("line", slope.input), None
    for name, coefficient in words.record.coefficients.items():
        own = words.form(name)
        if own and own.input == slope.input and own.shape == "line":  # A slope is per unit of the input.
            form = Form("line", own.input, whole=own.whole, values=own.values)
            spread = (coefficient.spread or 0.0) / own.rate
    if form.values and form.values[1] - form.values[0] == 1:
        return replace(_between_values(words, form), where=where)
    step = step_of(words.names, form, claim.ratio_per or 1.0)
    if is_directed(claim) and slope.input not in slope.at:
        step = usual_step(words.names, form, spread)
    change = replace(_of_step(words, slope.input, step), where=where)
    if slope.input in slope.at:  # On a curve, the slope holds only for a small step.
        return replace(change, each="", higher=f"slightly {change.higher}")
    return change


def _cell(words: Words, values: Mapping[str, str | float]) -> str:
    return words.cell(
        {name: each if isinstance(each, str) else plain(each, TYPED_DIGITS) for name, each in values.items()}
    )


def _between(words: Words, column: str, level: str, reference: str) -> InputChange:
    these, those = words.cell({column: level}), words.cell({column: reference})
    return InputChange(f"{these} against {words.level_of(column, reference)}", groups=(these, those))


def _between_values(words: Words, form: Form) -> InputChange:
    low, high = form.values or (0.0, 1.0)
    change = _between(words, form.input, plain(high, TYPED_DIGITS), plain(low, TYPED_DIGITS))
    name = words.name(form.input) if (low, high) == (0, 1) else change.name
    return replace(change, name=name, size=(high - low) * form.rate)


def _of_levels_together(words: Words, claim: Claim) -> InputChange | None:
    """A product of flags, such as treated × after. It reads the same when controls absorb the flags."""
    product = words.forms.products.get(claim.coefficient or "")
    if product is None or product.numbers or read_at(words, claim) or claim.ratio_per not in (None, 1):
        return None
    cell = words.cell(product.levels)
    baseline = "what the rest of the model gives them"
    return InputChange(f"{cell} together", groups=(cell, ""), baseline=baseline)


def _of_step(words: Words, column: str, step: Step) -> InputChange:
    name = words.name(column)
    return InputChange(name, step.size, step.per, step.each, f"higher {name}")


def _of_coefficient(words: Words, claim: Claim, name: str) -> InputChange | None:
    coefficient, form = words.record.coefficients[name], words.form(name)
    term = words.record.terms.get(coefficient.term or "")
    if term is None or term.df > 1 or term.kind in ("compound", "category") or _is_on_a_curve(words, term):
        return None
    label = words.without_rare_levels(coefficient.label)
    if form and form.shape == "condition":
        change = InputChange(
            words.name(form.input), form.rate, groups=(words.name(form.input), ""), baseline="the rest"
        )
    elif form and form.values:
        change = _between_values(words, form)
    elif term.kind == "flag":
        change = _between_values(words, Form("line", label))
    elif form and form.shape == "curve":
        per = f"per unit of {words.name(label)}"
        change = InputChange(words.name(label), per=per, higher=f"higher {words.name(form.input)}")
    else:
        change = _of_step(words, form.input if form else label, words.step(name))
    # The author's bounds are per unit of the term, or per the step that a ratio was typed with.
    if not is_directed(claim) and not (change.groups and change.size == (claim.ratio_per or 1.0)):
        change = _of_step(words, label, step_of(words.names, Form("line", label), claim.ratio_per or 1.0))
        if form and form.input != label:
            change = replace(change, per=f"{change.per} of {change.name}")
    return replace(change, where=read_at(words, claim))


def _is_on_a_curve(words: Words, own: Term) -> bool:
    """Whether its input has a further term of its own, so that it cannot change with that one held fixed."""
    return words.terms_of_inputs[own.about] > 1


def _of_sum(words: Words, claim: Claim) -> InputChange | None:
    """The sum of some plain inputs' coefficients is the effect of one unit more of each."""
    names = list(claim.weights)
    if claim.kind != "stated" or set(claim.weights.values()) != {1}:
        return None
    if len(names) == 2 and are_plain(words, names, values=(0, 1)) and claim.ratio_per in (None, 1):
        both = "both " + words.cell({words.record.coefficients[name].label: "1" for name in names})
        return InputChange(f"{both} against neither", groups=(both, "neither"))
    if not are_plain(words, names):
        return None
    inputs = listed(map(words.coefficient, names), most=len(names))
    every = "both" if len(names) == 2 else "each of"
    size = claim.ratio_per or 1.0
    rise = words.names.difference("", plain(size))
    each = f"a rise of {rise} in {every} {inputs}"
    return InputChange(each, size, each=each, higher=f"an equal rise in {inputs}")


def are_plain(words: Words, coefficients: list[str], values: tuple[float, float] | None = None) -> bool:
    """Whether each is of an input that enters the model just once, as it is.

    They must be measurements or, if `values` are given, have just those two.
    """
    for name in coefficients:
        form = words.form(name)
        if form is None or form.shape != "line" or form.rate != 1 or form.values != values:
            return False
        if sum(form.input in term.about for term in words.record.terms.values()) != 1:
            return False
    return True


def read_at(words: Words, claim: Claim) -> str:
    """Where a coefficient applies, when its input is also in a higher-order term: "b = 0"."""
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
