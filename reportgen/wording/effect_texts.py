"""The figures, titles and notes of the chart that has every input's effect on one scale."""

import math
from collections.abc import Sequence

from reportgen.phrases import agree, listed
from reportgen.wording import figures
from reportgen.wording.controls import control_names
from reportgen.wording.effect_lines import AS_A_WHOLE, JOINT_STEP, EffectLine, EffectSet, Span
from reportgen.wording.effects import LARGEST_FINITE_EXPONENT
from reportgen.wording.no_rows import spreads_are_known
from reportgen.wording.words import Words

PRECISE = 30  # In standard errors. A figure this far from zero gets a third digit.
MOST_NAMED = 4


def ratio_title(words: Words) -> str | None:
    """What a change in the linear predictor multiplies by its exponential, if anything does."""
    if words.ratio or (words.logged_outcome and words.logged_outcome.rate == 1):
        return f"Factor that multiplies {words.the_moved}"
    return None


def change_title(words: Words) -> str:
    """What a change in the linear predictor is a change of."""
    turned = " (above 0 means lower)" if words.record.model.scale.reversed else ""
    written = words.record.model.outcome or ""
    outcome = words.event if words.record.model.event else words.name(written)
    if words.measure and not words.scale:
        outcome = f"the {words.response}"
    unit = "" if words.scale else words.unit(written)
    return f"Change in {outcome}{f' ({unit})' if unit else ''}{words.on_scale}{turned}"


def scale_title(words: Words) -> str:
    """What the figures of the lines measure."""
    held = ", with the other inputs the same" if words.several_inputs or words.record.controls.terms else ""
    step = "one typical step" if spreads_are_known(words.record) else "the step shown"
    if ratio := ratio_title(words):
        return f"{ratio}, for {step}{held}. ×1 is no effect."
    return f"{change_title(words)} for {step}{held}."


def effect_text(words: Words, value: float, error: float | None) -> str:
    """One figure of a line, as a ratio if the model has them."""
    if not ratio_title(words):
        is_precise = error is not None and abs(value) > PRECISE * error
        digits = 3 if is_precise else 2
        return figures.significant(round(value, figures.places_for(value, digits)), digits)
    ratio = math.exp(min(max(value, -LARGEST_FINITE_EXPONENT), LARGEST_FINITE_EXPONENT))
    return figures.significant(ratio, 3 if 1 <= ratio < 2 else 2, limits=[1.0])


def estimate_text(words: Words, line: EffectLine) -> str:
    """A line's estimate, as a change such as "+5.5" or as a ratio such as "×1.8"."""
    if line.estimate is None:
        return ""
    text = effect_text(words, line.estimate, line.error)
    if ratio_title(words):
        return f"×{text}"
    return f"+{text}" if line.estimate > 0 else text


def description(words: Words, line: EffectLine) -> str:
    """All a line's figures, for someone who cannot see the chart."""

    def between(span: Span) -> str:
        return " to ".join(effect_text(words, end, line.error) for end in span)

    parts = [f"{line.name}: {estimate_text(words, line)}"]
    if line.interval:
        parts.append(f"{words.level} interval {between(line.interval)}")
    if line.without_a_row:
        parts.append(f"{between(line.without_a_row)} with any one row left out")
    if line.alone is not None:
        parts.append(f"{effect_text(words, line.alone, line.error)} if it were the only input")
    return "; ".join(parts) + "."


def largest_effect(words: Words, sets: Sequence[EffectSet]) -> str:
    """Which of the effects that can be quoted is the largest, as a sentence with no full stop.

    The next is named too if its size reaches the interval of the largest.
    """
    lines = [line for each in sets for line in each.lines]
    drawn = [line for line in lines if line.estimate is not None]
    quotable = sorted((line for line in drawn if line.has_quotable_size), key=lambda line: -line.size)
    if not quotable:
        if whole := [line.name for line in lines if line.is_quotable]:
            return f"The data show an effect of {listed(whole, MOST_NAMED)}, but no one figure for it"
        return "No effect is clear enough to quote, so none can be called the largest"
    first, *rest = quotable
    if not any(line.is_quotable for line in lines if line is not first):
        return f"The one effect that can be quoted is that of {first.name}"
    if not spreads_are_known(words.record):
        return "Sizes cannot be compared, because the covariance does not show how much the inputs vary"
    outdone = any(line.size > first.size for line in drawn)
    opening = "The largest effect that can be quoted" if outdone else "The largest effect"
    sentence = f"{opening} is that of {first.name}"
    rest = [line for line in rest if set(line.claim.about).isdisjoint(first.claim.about)]
    rival = max(rest, key=lambda line: line.steepest, default=None)
    if rival and first.interval and rival.steepest > min(map(abs, first.interval)):
        sentence += f"; that of {rival.name} may be as large"
    return sentence


def notes_on(words: Words, lines: Sequence[EffectLine]) -> list[str]:
    """What the steps and the marks mean, and sentences on the lines whose figure could mislead."""
    notes = []
    if spreads_are_known(words.record) and any(line.step.startswith(("+", "×")) for line in lines):
        within = f", after allowing for {control_names(words)}" if words.record.controls.terms else ""
        notes.append(f"A typical step is one standard deviation{within}.")
        if any(line.step == JOINT_STEP for line in lines):
            notes.append("In a joint step, each input moves by its own step or somewhat less.")
    if any(line.mark.word == AS_A_WHOLE for line in lines):
        notes.append("“As a whole”: the input matters, but the step shown was not tested alone.")
    if names := [line.name for line in lines if line.is_reversed]:
        points = agree(len(names), "points", "each point")
        notes.append(
            f"* Sign reversed: as the only input, {listed(names, len(names))} {points} the other way. Say"
            " what is held fixed."
        )
    if names := [line.name for line in lines if line.in_product]:
        which = "its" if len(names) == 1 else "each"
        notes.append(
            f"For {listed(names, len(names))}, {which} effect varies with other inputs, and is shown at their"
            " averages."
        )
    return notes
