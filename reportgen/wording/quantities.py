"""Sentences for claims whose quantity is no plain change: products, bends, rankings and other sums."""

from reportgen.phrases import joined, listed
from reportgen.record.claims import Claim, Slope
from reportgen.wording.changes import are_plain, is_power_of, read_at, slope_change
from reportgen.wording.effects import Bounds, Effect
from reportgen.wording.figures import TYPED_DIGITS, plain
from reportgen.wording.words import Words


def direction_of_quantity(words: Words, claim: Claim, positive: bool | None) -> str | None:
    """That the quantity is above or below zero, or either, in plain words. None if there are none."""
    way = words.higher(positive)
    if len(claim.slopes) == 2:
        return _slope_against_slope(words, claim, _side(positive))
    if pair := ranked_pair(claim):
        first, second = map(words.coefficient, pair)
        if not are_plain(words, list(pair)):
            name = words.ratio or "coefficient"
            return f"the {name} for {first} is {_side(positive)} than that for {second}"
        return f"unit for unit, more {first} goes with {way} {words.moved} than more {second} does"
    if claim.coefficient and not read_at(words, claim):
        return _product(words, claim.coefficient, _side(positive)) or _bend(words, claim, positive)
    return None


def _side(positive: bool | None) -> str:
    """Of a coefficient itself, which no link turns round."""
    return {True: "higher", False: "lower", None: "higher or lower"}[positive]


def _slope_against_slope(words: Words, claim: Claim, way: str) -> str:
    first, second = claim.slopes
    if first.input != second.input:
        return f"{_slope_name(words, claim, first)} is {way} than {_slope_name(words, claim, second)}"
    here, there = (slope_change(words, claim, slope).where for slope in claim.slopes)
    return f"{_effect_name(words, claim, first)} is {way} where {here} than where {there}"


def _effect_name(words: Words, claim: Claim, slope: Slope) -> str:
    change = slope_change(words, claim, slope)
    if words.ratio:
        return f"the {words.ratio} for {change.name}"
    if not change.higher:
        return f"the difference in {words.the_outcome} for {change.name}{_scale_aside(words)}"
    return slope_of(words, change.name)


def slope_of(words: Words, name: str) -> str:
    """Such as "the odds ratio for age", or "the slope of wage on age"."""
    if words.ratio:
        return f"the {words.ratio} for {name}"
    return f"the slope of {words.the_outcome} on {name}{_scale_aside(words)}"


def _scale_aside(words: Words) -> str:
    """Slopes that differ on a link's scale need not differ, or differ that way, on the outcome's own."""
    return f",{words.on_scale}," if words.scale else ""


def _slope_name(words: Words, claim: Claim, slope: Slope) -> str:
    """On the scale of the coefficients, as the author's bounds are."""
    change = slope_change(words, claim, slope)
    name = f"the slope of {words.the_outcome} on {change.name}"
    if not change.higher:
        name = f"the difference in {words.the_outcome} for {change.name}"
    # A single slope's values open its sentence.
    return f"{name} where {change.where}" if change.where and len(claim.slopes) > 1 else name


def _product(words: Words, coefficient: str, way: str) -> str | None:
    """Each is true whether the product's own inputs are in the model, or are absorbed by its controls."""
    product = words.record.forms.products.get(coefficient)
    if product is None or not product.numbers:
        return None
    numbers, cell = [words.name(each) for each in product.numbers], words.cell(product.levels)
    slope = slope_of(words, numbers[0])
    if len(numbers) == 1:
        return f"{slope} is {way} where {cell} than elsewhere"
    if len(numbers) == 2 and not cell:
        return f"{slope} is {way} where {numbers[1]} is higher"
    return None


def _bend(words: Words, claim: Claim, positive: bool | None) -> str | None:
    """The coefficient of a square, when that and the input are its only terms."""
    terms = words.record.terms
    own = terms.get(claim.about[0])
    if own is None or words.scale or not own.label.endswith("²"):
        return None
    others = [term for term in terms.values() if term is not own and set(own.about) & set(term.about)]
    if len(others) != 1 or not is_power_of(own, others[0]):
        return None
    way = {True: "upwards", False: "downwards", None: "one way or the other"}[positive]
    return f"the curve of {words.the_outcome} against {words.name(others[0].label)} bends {way}"


def bounded_quantity(words: Words, claim: Claim, effect: Effect, bounds: Bounds) -> str:
    """Such as "the odds ratio for smoke is below 7.4". The bounds are on the effect's own scale."""
    asides = [effect.per] if effect.per and (effect.as_ratio or claim.slopes) else []
    if effect.as_ratio and effect.change:
        name = f"the {effect.ratio} for {effect.change.name}"
    elif effect.as_ratio:
        name = _ratio_name(words, claim, effect)
    elif elasticity := _elasticity(words, claim):
        name = elasticity
    else:
        name = quantity_name(words, claim)
        if words.scale or (words.logged_outcome and not claim.slopes):
            asides.append(f"on the {words.scale or 'log'} scale")
    if effect.change is None and (where := read_at(words, claim)):
        asides.append(f"which applies only where {where}")
    aside = f", {', '.join(asides)}," if asides else ""
    return f"{name}{aside} {'lies' if None not in bounds else 'is'} {range_text(bounds, effect.no_effect)}"


def range_text(bounds: Bounds, no_effect: str = "zero") -> str:
    """Such as "above 1.5", or "between 0.8 and 1.25"."""
    low, high = (None if bound is None else plain(bound, TYPED_DIGITS) for bound in bounds)
    if low and high:
        return f"between {low} and {high}"
    if low or high:
        return f"above {low}" if low else f"below {high}"
    return f"not {no_effect}"


def _ratio_name(words: Words, claim: Claim, effect: Effect) -> str:
    steps = "" if effect.step == 1 else f", each per {plain(effect.step)} units,"
    if len(claim.slopes) == 2:
        first, second = (slope_change(words, claim, slope) for slope in claim.slopes)
        names = [f"{each.name} where {each.where}" if each.where else each.name for each in (first, second)]
    elif pair := ranked_pair(claim):
        names = [words.coefficient(name) for name in pair]
    else:
        multiple = "" if effect.step == 1 else f"{plain(effect.step)} times "
        return f"the exponential of {multiple}{quantity_name(words, claim)}"
    return f"the {effect.ratio} for {names[0]} divided by that for {names[1]}{steps}"


def _elasticity(words: Words, claim: Claim) -> str | None:
    outcome = words.logged_outcome
    form = words.form(claim.coefficient) if claim.coefficient else None
    if outcome and form and form.shape == "log" and form.rate == outcome.rate and not read_at(words, claim):
        return f"the elasticity of {words.name(outcome.input)} with respect to {words.name(form.input)}"
    return None


def quantity_name(words: Words, claim: Claim) -> str:
    """What the claim is about, such as "the coefficient of age"."""
    if claim.slopes and not claim.coefficient:
        return " less ".join(_slope_name(words, claim, slope) for slope in claim.slopes)
    if claim.contrast:
        column, level, reference = claim.contrast
        levels = joined([words.level_of(column, level), words.level_of(column, reference)])
        return f"the difference between {levels} in {words.name(column)}"
    if claim.coefficient and words.record.coefficients[claim.coefficient].term is None:
        return "the intercept"
    if claim.coefficient:
        return f"the coefficient of {words.coefficient(claim.coefficient)}"
    if set(claim.weights.values()) == {1}:
        return f"the sum of the coefficients of {listed(map(words.coefficient, claim.weights))}"
    if pair := ranked_pair(claim):
        first, second = map(words.coefficient, pair)
        return f"the coefficient of {first} less that of {second}"
    return f"the combination of coefficients {words.name(claim.subject)}"


def ranked_pair(claim: Claim) -> tuple[str, str] | None:
    """The two coefficients, if the quantity is the first less the second."""
    if sorted(claim.weights.values()) != [-1, 1]:
        return None
    by_weight = {weight: name for name, weight in claim.weights.items()}
    return by_weight[1], by_weight[-1]
