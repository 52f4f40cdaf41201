"""Every input's effect on one scale, that of a typical step, with what may be done with it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reportgen.phrases import agree, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.record.model import FEWEST_QUOTED_ROWS, Coefficient
from reportgen.wording import figures
from reportgen.wording.tables import Mark
from reportgen.wording.typical_steps import stepped_name, typical_step
from reportgen.wording.words import Words, capital

CLEAR_OF_ZERO = 2  # In standard errors.
PRECISE = 30  # In standard errors.
LARGEST_EXPONENT = 700  # The exponential of a float overflows a little above this.
MOST_NAMED_TOGETHER = 3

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
    other_levels: Sequence[float] = ()
    remark: str = ""  # Why it has no estimate.

    @property
    def is_quotable(self) -> bool:
        """Whether its claim stands."""
        return self.claim.verdict.stands

    @property
    def size(self) -> float:
        """The size of the effect, whatever its sign."""
        return abs(self.estimate or 0.0)

    def figure(self, words: Words) -> str:
        """The estimate, as a change such as "+5.5" or as a ratio such as "×1.8"."""
        if self.estimate is None:
            return ""
        text = effect_text(words, self.estimate, self.error)
        if words.ratio:
            return f"×{text}"
        return f"+{text}" if self.estimate > 0 else text

    def description(self, words: Words) -> str:
        """All its figures, for someone who cannot see the chart."""

        def between(span: Span) -> str:
            return " to ".join(effect_text(words, end, self.error) for end in span)

        parts = [f"{self.name}: {self.figure(words)}"]
        if self.interval:
            parts.append(f"{words.level} interval {between(self.interval)}")
        if self.without_a_row:
            parts.append(f"{between(self.without_a_row)} with any one row left out")
        if self.alone is not None:
            parts.append(f"{effect_text(words, self.alone, self.error)} if it were the only input")
        return "; ".join(parts) + "."


@dataclass(frozen=True)
class EffectSet:
    """Lines that stand under one heading."""

    heading: str
    lines: Sequence[EffectLine]
    overlaps: bool


def effect_text(words: Words, value: float, error: float | None) -> str:
    """A figure of a line, as a ratio if the model has them. It has three digits if two are too coarse."""
    if not words.ratio:
        is_precise = error is not None and abs(value) > PRECISE * error
        return figures.significant(value, 3 if is_precise else 2)
    ratio = math.exp(min(max(value, -LARGEST_EXPONENT), LARGEST_EXPONENT))
    return figures.significant(ratio, 3 if 1 <= ratio < 2 else 2, limits=[1.0])


def effect_lines(words: Words) -> list[EffectSet]:
    """The sets of inputs that overlap, and then the rest. In each, the largest effects come first."""
    remaining = list(words.separate)
    sets = []
    for heading, members, together in _overlapping(words):
        claims = [claim for claim in remaining if members.intersection(claim.about)]
        remaining = [claim for claim in remaining if not members.intersection(claim.about)]
        with_set = any(line.is_quotable for line in together)
        lines = _largest_first([_input_line(words, claim, with_set) for claim in claims])
        if lines:
            sets.append(EffectSet(heading, [*together, *lines], overlaps=True))
    if remaining:
        lines = _largest_first([_input_line(words, claim, with_set=False) for claim in remaining])
        sets.append(EffectSet("Stand apart" if sets else "", lines, overlaps=False))
    return sets


def _overlapping(words: Words) -> Iterator[tuple[str, set[str], list[EffectLine]]]:
    """Each set's heading, its members, and the lines for what is said of them together."""
    for index, group in enumerate(words.record.groups):
        apart = set(group.members)
        for claim in words.combined(index):
            if line := _together_line(words, claim, group):
                members = claim.about if claim.coefficient is None else group.members
                apart.difference_update(members)
                yield _heading(words, claim, group, members), set(members), [line]
        if group.exact:
            yield "Tied exactly", apart, []
        elif len(apart) == len(group.members):
            yield "Overlap with each other", apart, []
        else:
            yield "Overlap with the set above", apart, []


def _heading(words: Words, claim: Claim, group: Group, members: Sequence[str]) -> str:
    if group.exact:
        return "Tied exactly"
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
    label = "Both together" if len(members) == 2 else f"All {len(members):,} together"
    name = f"{words.terms(members)} together"
    if len(members) > MOST_NAMED_TOGETHER:
        name = f"the set of {len(members):,} that includes {words.term(members[0])}"
    line = EffectLine("together", claim, label, name, _mark(claim, "Quote together"))
    return _with_figures(line, claim, size)


def _input_line(words: Words, claim: Claim, with_set: bool) -> EffectLine:
    name = stepped_name(words, claim)
    advice = "Quote alone" if claim.coefficient else "Quote as a whole"
    line = EffectLine("input", claim, name, name, _mark(claim, advice, with_set))
    if claim.coefficient and claim.estimate is not None:
        return _of_coefficient(words, line, words.record.coefficients[claim.coefficient], claim)
    if claim.verdict is Verdict.NOT_IDENTIFIABLE or claim.coefficient:
        cause = (
            "predicts some rows perfectly" if claim.cause != "exact_dependency" else "tied to other inputs"
        )
        return replace(line, remark=f"no estimate: {cause}")
    if levels := _quotable_levels(words, claim):
        clearest = max(levels, key=lambda level: abs(level.estimate or 0.0) / (level.se or 1.0))
        others = [level.estimate or 0.0 for level in levels if level is not clearest]
        return replace(_of_coefficient(words, line, clearest, clearest), other_levels=others)
    partners = {name for term in claim.about for name in words.record.terms[term].about} - {claim.subject}
    if partners:
        return replace(line, remark="no one figure: it depends on other inputs")
    return replace(line, remark="no one figure: it has several coefficients")


def _quotable_levels(words: Words, claim: Claim) -> list[Coefficient]:
    """A category's levels against its reference, if it is in no product. Rare levels are left out.

    A category may also be stored as one column of 0 and 1 for each level.
    """
    terms = [words.record.terms[name] for name in claim.about]
    if any(term.kind not in ("category", "flag") or len(term.about) > 1 for term in terms):
        return []
    levels = []
    for each in words.record.coefficients.values():
        if each.term in claim.about and each.estimate is not None and not _is_rare(words, each):
            levels.append(each)
    return levels


def _is_rare(words: Words, coefficient: Coefficient) -> bool:
    """Whether it compares so few rows that its estimate would give one away."""
    if coefficient.contrast:
        column, level, reference = coefficient.contrast
        return words.is_rare(column, level) or words.is_rare(column, reference)
    # A column of 0 and 1 with k ones in n rows has a variance of about k/n.
    ones = (coefficient.spread or 0.0) ** 2 * words.record.rows.observations
    return 0 < ones < FEWEST_QUOTED_ROWS - 0.5


def _of_coefficient(
    words: Words, line: EffectLine, coefficient: Coefficient, source: Claim | Coefficient
) -> EffectLine:
    """The estimate and interval are those of `source`, because a claim's may be wider than the model's."""
    size, step = typical_step(words, coefficient)
    line = replace(_with_figures(line, source, size), step=step)
    if coefficient.loo_min is not None and coefficient.loo_max is not None:
        line = replace(line, without_a_row=(size * coefficient.loo_min, size * coefficient.loo_max))
    if coefficient.solo is None or not words.several_inputs:
        return line
    clear_alone = abs(coefficient.solo) > CLEAR_OF_ZERO * (coefficient.solo_se or 0.0)
    is_reversed = line.is_quotable and clear_alone and coefficient.solo * (source.estimate or 0.0) < 0
    return replace(line, alone=size * coefficient.solo, is_reversed=is_reversed)


def _with_figures(line: EffectLine, source: Claim | Coefficient, size: float) -> EffectLine:
    if source.estimate is None:
        return replace(line, remark="no estimate")
    line = replace(line, estimate=size * source.estimate, error=size * source.se if source.se else None)
    if source.ci_low is None or source.ci_high is None:
        return line
    return replace(line, interval=(size * source.ci_low, size * source.ci_high))


def _mark(claim: Claim, if_supported: str, with_set: bool = False) -> Mark:
    """What a reader may do with a line. `with_set` is whether its set has a claim that can be quoted."""
    if claim.verdict is Verdict.SUPPORTED:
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


def largest_effect(sets: Sequence[EffectSet]) -> str:
    """Which of the effects that can be quoted is the largest, as a sentence with no full stop."""
    lines = [line for each in sets for line in each.lines]
    drawn = [line for line in lines if line.estimate is not None]
    quotable = sorted((line for line in drawn if line.is_quotable), key=lambda line: -line.size)
    if not quotable:
        if whole := [line.name for line in lines if line.is_quotable]:
            return (
                f"The data show an effect of {listed(whole, MOST_NAMED_TOGETHER)}, but no one figure for it"
            )
        return "No effect is clear enough to quote, so none can be called the largest"
    first, *rest = quotable
    if len(lines) == 1 or not any(line.is_quotable for line in lines if line is not first):
        return f"The one effect that can be quoted is that of {first.name}"
    outdone = any(line.size > first.size for line in drawn)
    opening = "The largest effect that can be quoted" if outdone else "The largest effect"
    sentence = f"{opening} is that of {first.name}"
    if rest and first.interval and rest[0].size > min(map(abs, first.interval)):
        sentence += f", with {rest[0].name} close behind"
    return sentence


def scale_title(words: Words) -> str:
    """What the figures of the lines measure."""
    held = ", with the other inputs the same" if words.several_inputs else ""
    if words.ratio:
        return f"{capital(words.ratio)} of {words.event} for one typical step{held}. 1 is no effect."
    turned = " A figure above 0 lowers it." if words.record.model.scale.reversed else ""
    return f"Change in {words.event}{words.on_scale} for one typical step{held}.{turned}"


def reversal_note(lines: Sequence[EffectLine]) -> str:
    """The note on the quotable lines that point the other way when they are the only input, if any."""
    names = [line.name for line in lines if line.is_reversed]
    if not names:
        return ""
    points = agree(len(names), "points", "each point")
    return (
        f"* Sign reversed: as the only input, {listed(names)} {points} the other way. Say what is held fixed."
    )
