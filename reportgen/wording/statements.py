"""The grammar of claims. It is code and not catalogue, because it decides whether a sentence is true."""

import math
import re

from msgspec.structs import replace

from reportgen.phrases import joined, listed
from reportgen.record import Record
from reportgen.record.claims import Claim, Slope
from reportgen.record.model import Change, FittedCurve, FittedSlope, Profile
from reportgen.wording import figures
from reportgen.wording.changes import (
    InputChange,
    are_plain,
    followers,
    is_power_of,
    read_at,
    rest_of,
    slope_change,
)
from reportgen.wording.effects import Bounds, Effect, Gauge, exponential
from reportgen.wording.figures import TYPED_DIGITS, plain
from reportgen.wording.words import Words, is_directed, sentences

# Sentences for claims whose quantity is no plain change: products, bends, rankings and other sums.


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


# What the fit looks like for an input that has no single slope. These describe it, and claim nothing.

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


# The grammar of claims. It is code and not catalogue, because it decides whether a sentence is true.

# What is held fixed goes unsaid while the estimate alone is within this share of the claim's own.
SAME_ALONE = 1 / 3
MOST_HELD_NAMED = 3


def with_texts(record: Record) -> Record:
    """The record with a sentence in each automatic claim, and the ratio beside bounds on a link's scale."""
    words = Words(record, letters=False)

    def with_text(claim: Claim) -> Claim:
        if claim.kind == "stated":
            return claim if claim.of_vif else _with_ratio(words, claim)
        text = statement(words, claim)
        # A report says this once for all its sentences, but the record's are read alone.
        if claim.kind != "prediction" and _leaves_some_unnamed(words, claim):
            text = text.removesuffix(".") + ", the other inputs held fixed."
        return replace(claim, text=text)

    return replace(record, claims=tuple(map(with_text, record.claims)))


def _leaves_some_unnamed(words: Words, claim: Claim) -> bool:
    """Whether the model holds any input fixed that the claim's sentence does not name."""
    record, named = words.record, [*claim.about, *held_terms(words, claim)]
    if claim.kind == "combined" and not claim.is_block:
        named += record.groups[claim.group or 0].set_aside
    inputs = {name for term in named for name in record.terms[term].about}
    return bool(set(words.inputs) - inputs - {_units(words, claim), *record.controls.absorbed})


def _with_ratio(words: Words, claim: Claim) -> Claim:
    """`smoke < 2` is easily read as a claim about the odds ratio, so its text says what it means."""
    effect = Effect(words, claim)
    if not effect.as_ratio or is_directed(claim) or claim.ratio_per:
        return claim
    text = f"{claim.as_typed} ({effect.ratio} {range_text(effect.bounds())})"
    return replace(claim, text=text, typed=claim.as_typed)


def statement(words: Words, claim: Claim) -> str:
    """What the author claims or, with its size, what the audit found. A doubtful finding is a question."""
    if claim.kind == "prediction":
        return f"The new {words.rows} keep the pattern of the inputs that the model was fitted on."
    if claim.of_vif:
        whose = words.term(claim.about[0]) if claim.subject == "VIF" else "every input"
        bound = f"at least {claim.above:g}" if claim.below is None else f"at most {claim.below:g}"
        return f"The variance inflation factor (VIF) of {whose} is {bound}."
    effect = Effect(words, claim)
    if claim.kind == "stated":
        return _sentence(words, claim, effect, _stated(words, claim, effect), names_held=False)
    if not _is_settled(claim):
        return f"Whether {_direction(words, claim, effect, None)}."
    found, _ = _found(words, claim, effect)
    return _sentence(words, claim, effect, found)


def quotable(words: Words, claim: Claim) -> str:
    """A claim that stands, as a sentence with its size, its interval, and what must be held fixed."""
    if claim.kind == "prediction" or claim.of_vif:
        return statement(words, claim)
    effect = Effect(words, claim)
    if is_directed(claim):
        text, interval = _found(words, claim, effect)
    else:
        text, interval = _stated(words, claim, effect), ""
    if interval:
        text += f" ({effect.interval_name} {interval})"
    elif claim.estimate is not None and claim.ci_low is not None and claim.ci_high is not None:
        text += (
            f" ({effect.estimate()}; {effect.interval_name} {effect.interval(claim.ci_low, claim.ci_high)})"
        )
    one_limit = effect.sentence() if claim.estimate is None else ""
    return sentences(_sentence(words, claim, effect, text), fitted_shape(words, claim), one_limit)


def within_bounds(words: Words, claim: Claim, bounds: Bounds) -> str:
    """That the claim's quantity lies within these bounds, which are on the effect's own scale."""
    effect = Effect(words, claim)
    return _sentence(words, claim, effect, _bounded(words, claim, effect, bounds))


def _is_settled(claim: Claim) -> bool:
    return claim.verdict.stands or claim.verdict == "fragile"


def _stated(words: Words, claim: Claim, effect: Effect) -> str:
    if not is_directed(claim):
        return _bounded(words, claim, effect, effect.bounds())
    return _direction(words, claim, effect, None if claim.above is claim.below else claim.above is not None)


def _bounded(words: Words, claim: Claim, effect: Effect, bounds: Bounds) -> str:
    # A bound on an odds or hazard ratio is left as a ratio, which is how the author thinks of it.
    if effect.change and effect.change.each and effect.has_plain_reading and not words.ratio:
        return outcome_is(words, effect.bounded_size(bounds), effect.change)
    return bounded_quantity(words, claim, effect, bounds)


def _found(words: Words, claim: Claim, effect: Effect) -> tuple[str, str]:
    """The direction that the fit gives and, if it can be put in words, its size and that size's interval."""
    if effect.change and effect.change.each and (size := effect.size()):
        return outcome_is(words, f"about {size[0]}", effect.change), size[1]
    return _direction(words, claim, effect, claim.is_positive), ""


def _direction(words: Words, claim: Claim, effect: Effect, positive: bool | None) -> str:
    """That the outcome goes one way with the claim's change. `positive` is None for either way."""
    change, way = effect.change, words.higher(positive)
    if claim.kind != "stated" and claim.coefficient is None and not claim.weights:
        return _as_a_whole(words, claim)
    if change:
        return (
            f"{change.higher} goes with {way} {words.moved}"
            if change.higher
            else outcome_is(words, way, change)
        )
    if text := direction_of_quantity(words, claim, positive):
        return text
    if claim.kind != "stated":
        return f"higher {words.name(claim.subject)} goes with {way} {words.moved}"
    none = effect.scaled(0.0)
    bounds: dict[bool | None, Bounds] = {True: (none, None), False: (None, none), None: (None, None)}
    return bounded_quantity(words, claim, effect, bounds[positive])


def outcome_is(words: Words, how: str, change: InputChange) -> str:
    """Such as "the odds of default are 15% lower for each extra year of age"."""
    head = re.split(r" (?:of|per|in|at|for|on) ", words.the_moved)[0]
    is_plural = re.search(r"\b[A-Za-z][a-z]+[^\Wsui]s$", head)
    return f"{words.the_moved} {'are' if is_plural else 'is'} {how} {change.each}"


def _as_a_whole(words: Words, claim: Claim) -> str:
    """Several coefficients that were tested together. The test gives no direction."""
    if claim.whole_group:
        return f"{words.terms(claim.about, most=16)}, taken together, are linked to {words.the_moved}"
    if claim.kind == "combined":
        return f"{words.name(claim.subject)}, {followers(words, claim)}, is linked to {words.the_moved}"
    text = f"{words.name(claim.subject)} is linked to {words.the_moved}"
    inputs = (name for term in claim.about for name in words.record.terms[term].about)
    partners = list(dict.fromkeys(words.name(name) for name in inputs if name != claim.subject))
    if partners and _is_settled(claim):
        return f"{text}, in a way that may change with {joined(partners)}"
    return text


def _sentence(words: Words, claim: Claim, effect: Effect, text: str, names_held: bool = True) -> str:
    """The text, opened by the conditions under which it holds."""
    clauses = []
    if effect.change and effect.change.where:
        clauses.append(f"where {effect.change.where}")
    if not words.record.model.centred:
        clauses.append("with the fit forced through zero")
    if claim.verdict.stands and any(
        each.name == "changing_effect" and each.held for each in claim.challenges
    ):
        clauses.append(f"averaged over the {'follow-up' if words.record.model.scale.timed else 'levels'}")
    if given := words.record.model.scale.given:
        clauses.append(f"for a given {words.name(given)}")
    if units := _units(words, claim):
        clauses.append(f"within each {words.name(units)}")
    if names_held and (held := held_fixed(words, claim)):
        is_a_set = held.startswith("the other inputs")
        clauses.append(
            f"with {held} held fixed" if clauses or is_a_set else f"among {words.rows} with the same {held}"
        )
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    return words.capital(", ".join([*clauses, text])) + "."


def _units(words: Words, claim: Claim) -> str | None:
    """The input within whose levels the model compares rows, if it does."""
    record = words.record
    for control in record.controls.terms:
        is_absorbed_unit = control.role == "absorbed" and control.name != record.structure.time
        if (control.role == "units" or is_absorbed_unit) and control.name not in claim.about:
            return record.terms[control.name].about[0] if control.name in record.terms else control.name
    return None


def held_fixed(words: Words, claim: Claim) -> str:
    """The inputs without which the claim would mean something else. It is empty if there are none."""
    terms = held_terms(words, claim)
    inputs = words.set_of.get(claim.about[0])
    if inputs and len(terms) > MOST_HELD_NAMED:
        return rest_of(words, inputs.members, claim.about[0])
    about = (words.name(name) for term in terms for name in words.record.terms[term].about)
    return joined(list(dict.fromkeys(about)))


def held_terms(words: Words, claim: Claim) -> list[str]:
    """Its partners, if it overlaps. Otherwise, those that make it differ much from its estimate alone."""
    record = words.record
    if claim.kind == "combined" or read_at(words, claim) or not set(claim.about) <= record.terms.keys():
        return []
    inputs = words.set_of.get(claim.about[0])
    partners = [name for name in inputs.members if name not in claim.about] if inputs else []
    if partners and inputs and inputs.is_block:
        return partners
    coefficient = record.coefficients.get(claim.coefficient or "")
    if inputs:
        closest = [coefficient.partner] if coefficient and coefficient.partner else []
        terms = list(inputs.group.partners.get(claim.about[0], ())) or partners or closest
    elif coefficient and coefficient.solo is not None and coefficient.estimate is not None:
        differs = abs(coefficient.solo - coefficient.estimate) > SAME_ALONE * abs(coefficient.estimate)
        terms = list(record.forms.adjusted_by.get(claim.coefficient or "", ())) if differs else []
    else:
        terms = []
    own = {name for term in claim.about for name in record.terms[term].about}
    own.update(name for slope in claim.slopes for name in slope.at)
    units = _units(words, claim)
    others = [name for name in terms if own.isdisjoint(record.terms[name].about)]
    return [name for name in others if record.terms[name].about != (units,)][:MOST_HELD_NAMED]
