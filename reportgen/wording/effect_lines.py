"""Every input's effect on one scale, that of a typical step, with what may be done with it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reportgen.phrases import agree, in_words
from reportgen.record.base import Verdict
from reportgen.record.checks import ExactDependency
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.record.model import Coefficient
from reportgen.record.profiles import Change, Profile
from reportgen.wording import figures
from reportgen.wording.groups import is_wholly_exact
from reportgen.wording.importance import adds_little
from reportgen.wording.levels import is_of_category, leading_step, profile_of
from reportgen.wording.standing import failed_reproduction, set_claim
from reportgen.wording.tables import Mark
from reportgen.wording.typical_steps import change_text, stepped_name, typical_step
from reportgen.wording.words import Words

MOST_NAMED_TOGETHER = 3
AS_A_WHOLE = "Quote as a whole"
AS_A_CURVE = "Quote as a curve"
JOINT_STEP = "a joint step"
SAME_STEP = 0.02  # As a share of the step.

Span = tuple[float, float]


@dataclass(frozen=True)
class EffectLine:
    """One input, or a set of inputs together. The figures are for its step, on the coefficients' scale."""

    kind: Literal["input", "together"]
    claim: Claim
    label: str
    name: str  # As it reads in a sentence.
    mark: Mark
    step: str = ""
    estimate: float | None = None
    error: float | None = None
    interval: Span | None = None
    without_a_row: Span | None = None  # The range over the refits that leave one row out.
    alone: float | None = None  # If it were the only input.
    is_reversed: bool = False  # Whether, alone, it clearly points the other way.
    other_levels: Sequence[float] = ()  # Or the same step at other places on a curve.
    in_product: bool = False
    remark: str = ""  # Why it has no estimate.

    @property
    def is_quotable(self) -> bool:
        """Whether its claim stands."""
        return self.claim.verdict.stands

    @property
    def has_quotable_size(self) -> bool:
        """An input can matter as a whole and yet have no clear effect at its step, as at a curve's peak."""
        return self.is_quotable and (self.interval is None or figures.excludes_zero(*self.interval))

    @property
    def size(self) -> float:
        """The size of the effect, whatever its sign."""
        return abs(self.estimate or 0.0)

    @property
    def steepest(self) -> float:
        """The same, but for a curve it is that of the largest of its steps."""
        elsewhere = self.other_levels if self.mark.word == AS_A_CURVE else ()
        return max([self.size, *map(abs, elsewhere)])


@dataclass(frozen=True)
class EffectSet:
    """Lines that stand under one heading."""

    heading: str
    lines: Sequence[EffectLine]
    overlaps: bool


def effect_lines(words: Words) -> list[EffectSet]:
    """The sets of inputs that overlap, and then the rest. In each, the largest effects come first."""
    remaining = list(words.separate)
    sets = []
    for heading, members, together in _overlapping(words):
        claims = [claim for claim in remaining if members.intersection(claim.about)]
        remaining = [claim for claim in remaining if not members.intersection(claim.about)]
        lines = _largest_first([_input_line(words, claim) for claim in claims])
        if lines:
            sets.append(EffectSet(heading, [*together, *lines], overlaps=True))
    if remaining:
        lines = _largest_first([_input_line(words, claim) for claim in remaining])
        sets.append(EffectSet("Stand apart" if sets else "", lines, overlaps=False))
    return sets


def _overlapping(words: Words) -> Iterator[tuple[str, set[str], list[EffectLine]]]:
    """Each set's heading, its members, and the lines for what is said of them together.

    The groups of which something can be said come first.
    """
    for index, group in sorted(enumerate(words.record.groups), key=lambda each: not _stands(words, each[0])):
        apart, carried = set(group.members), []
        for claim in words.combined(index):
            if line := _together_line(words, claim, group):
                members = claim.about if claim.coefficient is None else group.members
                apart.difference_update(members)
                yield _heading(words, claim, group, members), set(members), [line]
            elif claim.coefficient and claim.verdict.stands and not adds_little(words, claim):
                carried.append(_carrier_line(words, claim, group))
        if group.exact:
            yield _exact_heading(group), apart, carried
        elif len(apart) == len(group.members):
            yield "Overlap with each other", apart, carried
        else:
            yield "Partly overlap with those above", apart, carried


def _stands(words: Words, group: int) -> bool:
    """Whether anything can be said of the group at this index, or of one of its members."""
    return any(claim.group == group and claim.verdict.stands for claim in words.record.claims)


def _exact_heading(group: Group) -> str:
    return "Tied exactly" if is_wholly_exact(group) else "Overlap, and some are tied exactly"


def _heading(words: Words, claim: Claim, group: Group, members: Sequence[str]) -> str:
    if group.exact:
        return _exact_heading(group)
    moves = {words.record.coefficients[name].term: weight for name, weight in claim.weights.items()}
    if falling := [member for member in members if moves.get(member, 0.0) < 0]:
        fall = agree(len(falling), "falls", "fall")
        rest = "the other rises" if len(members) - len(falling) == 1 else "the others rise"
        return f"Move together: {words.terms(falling, MOST_NAMED_TOGETHER)} {fall} as {rest}"
    return "Move together"


def _largest_first(lines: Sequence[EffectLine]) -> list[EffectLine]:
    return sorted(lines, key=lambda line: (not line.is_quotable, -line.size))


def _together_line(words: Words, claim: Claim, group: Group) -> EffectLine | None:
    """The effect of a step in all the members at once. None if the claim is not about such a step."""
    if claim.coefficient is None and claim.weights:  # A block's claim is for one typical step already.
        members, size = claim.about, 1.0
    elif claim.coefficient and len(group.members) - len(group.set_aside) == 1:
        members, size = group.members, typical_step(words, words.record.coefficients[claim.coefficient]).size
    else:
        return None
    label = "Both together" if len(members) == 2 else f"All {in_words(len(members))} together"
    name = f"{words.terms(members)} together"
    if len(members) > MOST_NAMED_TOGETHER:
        name = set_name(words, members)
    line = EffectLine(
        "together", claim, label, name, _mark(words, claim, "Quote together"), _each(words, claim)
    )
    return _with_figures(line, claim, size)


def _each(words: Words, claim: Claim) -> str:
    """The step of a set: its members' own, if all take the same one and follow each other almost exactly."""
    if claim.is_block:
        return JOINT_STEP
    coefficients = [words.record.coefficients[name] for name in claim.weights]
    steps = {typical_step(words, each).text for each in coefficients if each.term}
    in_step = all(math.isclose(weight, 1, rel_tol=SAME_STEP) for weight in claim.weights.values())
    return f"{steps.pop()} each" if in_step and len(steps) == 1 else "a step each"


def set_name(words: Words, members: Sequence[str]) -> str:
    """A short name for inputs that move together. A member is named only to tell it from other sets."""
    if len(members) <= MOST_NAMED_TOGETHER:
        return words.terms(members)
    blocks = [block for group in words.record.groups for block in group.blocks]
    if sum(len(block.members) == len(members) for block in blocks) > 1:
        return f"the {in_words(len(members))} inputs that include {words.term(members[0])}"
    return f"the {in_words(len(members))} inputs that move together"


def _carrier_line(words: Words, claim: Claim, group: Group) -> EffectLine:
    """The effect of a step in one member, when the members that were set aside may move with it."""
    step = typical_step(words, words.record.coefficients[claim.coefficient or ""])
    name = f"{stepped_name(words, claim)}, with {words.terms(group.set_aside, MOST_NAMED_TOGETHER)} following"
    line = EffectLine("together", claim, name, name, _mark(words, claim, "Quote together"), step.text)
    return _with_figures(line, claim, step.size)


def _input_line(words: Words, claim: Claim) -> EffectLine:
    with_set = claim.group is not None and set_claim(words, claim) is not None
    name = stepped_name(words, claim)
    advice = "Quote alone" if claim.coefficient else AS_A_WHOLE
    line = EffectLine("input", claim, name, name, _mark(words, claim, advice, with_set))
    if claim.coefficient and claim.estimate is not None:
        return _of_coefficient(words, line, words.record.coefficients[claim.coefficient])
    if claim.verdict is Verdict.NOT_IDENTIFIABLE or claim.coefficient:
        return replace(line, remark=f"no estimate: {_why_no_estimate(words, claim)}")
    if profile := profile_of(words, claim):
        return _of_profile(words, line, profile)
    return replace(line, remark="no one figure: it has several coefficients")


def _why_no_estimate(words: Words, claim: Claim) -> str:
    if claim.cause != "exact_dependency":
        return "it has no finite limit"
    if words.record.model.too_few_rows:
        return "too few rows"
    if set(claim.about) & set(words.record.controls.absorbed):
        return "fixed by the controls"
    check = words.record.check(ExactDependency)
    return "it never varies" if check and claim.subject in check.constants else "tied to other inputs"


def _of_profile(words: Words, line: EffectLine, profile: Profile) -> EffectLine:
    """A category is shown by one level against its commonest, and a curve by its middle."""
    shown = leading_step(profile.steps) if is_of_category(profile) else profile.steps[0]
    if profile.curve and line.mark.word == AS_A_WHOLE:
        line = replace(line, mark=replace(line.mark, word=AS_A_CURVE))
    return replace(
        _with_figures(line, shown, size=1.0),
        step=change_text(words, line.claim.subject, shown, is_curved=bool(profile.curve)),
        other_levels=[step.estimate for step in profile.steps if step is not shown],
        in_product=profile.in_product,
    )


def _of_coefficient(words: Words, line: EffectLine, coefficient: Coefficient) -> EffectLine:
    """The estimate and interval are the claim's, which may be wider than the model's."""
    size, step = typical_step(words, coefficient)
    line = replace(_with_figures(line, line.claim, size), step=step)
    if coefficient.loo_min is not None and coefficient.loo_max is not None:
        line = replace(line, without_a_row=(size * coefficient.loo_min, size * coefficient.loo_max))
    if coefficient.solo is None or not words.several_inputs:
        return line
    clear_alone = figures.is_clear_of_zero(coefficient.solo, coefficient.solo_se)
    is_reversed = line.is_quotable and clear_alone and coefficient.solo * (line.estimate or 0.0) < 0
    return replace(line, alone=size * coefficient.solo, is_reversed=is_reversed)


def _with_figures(line: EffectLine, source: Claim | Change, size: float) -> EffectLine:
    if source.estimate is None:
        return replace(line, remark="no estimate")
    line = replace(line, estimate=size * source.estimate, error=size * source.se if source.se else None)
    if source.ci_low is None or source.ci_high is None:
        return line
    return replace(line, interval=(size * source.ci_low, size * source.ci_high))


def _mark(words: Words, claim: Claim, if_supported: str, with_set: bool = False) -> Mark:
    """What a reader may do with a line. `with_set` is whether its set has a claim that can be quoted."""
    if claim.verdict.stands and failed_reproduction(words):
        advice = "Do not quote yet"
    elif claim.verdict is Verdict.SUPPORTED:
        advice = if_supported
    elif claim.verdict is Verdict.UNCHALLENGED:
        advice = "Quote as unchallenged"
    elif claim.verdict is Verdict.FRAGILE:
        advice = "Fragile: do not quote"
    elif with_set:
        advice = "Quote only together"
    else:
        advice = "Do not quote"
    return Mark(claim.verdict.value, advice)
