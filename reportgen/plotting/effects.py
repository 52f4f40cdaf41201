"""The coefficient-range chart of page one: every input on one scale, with what may be quoted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reportgen.phrases import listed
from reportgen.plotting.axes import axis_strip
from reportgen.plotting.canvas import TEXT_SIZE, WIDEST
from reportgen.plotting.chart import (
    GUTTER,
    INDENT,
    LINE_SPACING,
    NAME_SIZE,
    SHAPE_WIDTH,
    Chart,
    Columns,
    Strip,
    Style,
    column_width,
    wrapped,
)
from reportgen.plotting.effect_strips import EffectScale, legend
from reportgen.wording import anchors
from reportgen.wording.effect_lines import EffectLine, EffectSet, effect_lines
from reportgen.wording.effect_texts import estimate_text, largest_effect, notes_on, scale_title
from reportgen.wording.measure import PAGE_WIDTH, text_width
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words

USUAL_ROOM = 420.0  # It holds about 25 inputs.
PAGE_ROOM = 660.0  # For the lines that go on to page two.
MOST_CONTINUED = 150  # Of more lines than this, two pages would not show even half.
IN_APPENDIX = "The appendix has them all."
# From one line to the next. The widest that fits is used.
PITCHES = (22.0, 19.0, 17.0, 15.0, 14.0, 13.0, 12.0, 11.0)
HEADING_HEIGHT = 13.0
MOST_KEPT_TOGETHER = 4  # Lines of one set.
LEADING_SETS = 2  # The decision speaks of overlap, so page one always shows some.
WIDEST_LABELS = 150.0  # Longer labels and steps wrap.
WIDEST_STEPS = 112.0
STEP_HEADING, EFFECT_HEADING = "Step", "Effect"
NARROWEST_STEPS = 88.0
NARROWEST_PLOT, AMPLE_PLOT = 140.0, 180.0


@dataclass(frozen=True)
class EffectCharts:
    """The chart for page one, and the one for the lines that it had no room for."""

    first: Chart | None = None
    continued: Chart | None = None


def effects(words: Words, room: float) -> EffectCharts:
    """The first chart is at most `room` points high, unless that is too little for even one line."""
    sets = effect_lines(words)
    if not sets:
        return EffectCharts()
    layout = _Layout(words, sets)
    lines = _by_priority(words, sets)
    continues = len(lines) <= MOST_CONTINUED
    rest = "The chart continues on the next page." if continues else IN_APPENDIX
    first, count = layout.fitted(largest_effect(words, sets), lines, room, rest)
    if count == len(lines) or not continues:
        return EffectCharts(first)
    title = "The other inputs, on the same scale"
    continued, _ = layout.fitted(title, lines[count:], PAGE_ROOM, IN_APPENDIX)
    return EffectCharts(first, continued)


def _by_priority(words: Words, sets: Sequence[EffectSet]) -> list[EffectLine]:
    """Those that the author speaks of, the first small sets, those that can be quoted, and other sets.

    The lines of a small set stay together, in the place of the first of them.
    """
    stated = {term for claim in words.stated for term in claim.about}
    ranked: list[tuple[tuple[bool, bool, bool, bool, float], EffectLine]] = []
    for place, each in enumerate(sets):
        is_small = each.overlaps and len(each.lines) <= MOST_KEPT_TOGETHER
        leads = is_small and place < LEADING_SETS
        ranks = [
            (not stated.isdisjoint(line.claim.about), leads, line.is_quotable, each.overlaps, line.size)
            for line in each.lines
        ]
        if is_small:
            ranks = [max(ranks)] * len(ranks)
        ranked += zip(ranks, each.lines, strict=True)
    return [line for _, line in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def _heading(each: EffectSet, is_whole: bool) -> Strip:
    """A set that is split between two charts is named in both."""
    text = each.heading
    if each.overlaps and not is_whole:
        text += f" ({listed(line.name for line in each.lines if line.kind == 'input')})"
    further_lines = len(wrapped(text, PAGE_WIDTH - GUTTER, TEXT_SIZE, bold=True)) - 1
    height = HEADING_HEIGHT + further_lines * TEXT_SIZE * LINE_SPACING
    return Strip(text, style="heading", shaded=each.overlaps, height=height)


class _Layout:
    """The columns and the scale, which both charts share."""

    def __init__(self, words: Words, sets: Sequence[EffectSet]) -> None:
        self._words = words
        self._sets = sets
        lines = [line for each in sets for line in each.lines]
        self._columns = _columns(words, lines)
        self._scale = EffectScale(words, lines, self._columns.plot)

    def fitted(self, title: str, lines: Sequence[EffectLine], room: float, rest: str) -> tuple[Chart, int]:
        """The chart of as many of the first lines as fit, and their number. `rest` says where others are."""
        count = max(1, min(len(lines), math.floor(room / PITCHES[-1])))
        while True:
            inputs_left = sum(line.kind == "input" for line in lines[count:])
            notes = left_out(inputs_left, "input", rest)
            height = self._chart(title, lines[:count], PITCHES[-1], notes).height
            if height <= room or count == 1:
                break
            # A line that wraps takes more, so this drops no more lines than it must.
            count = max(1, count - max(1, math.floor((height - room) / (4 * PITCHES[-1]))))
        shown = lines[:count]
        fitting = (each for each in PITCHES if self._chart(title, shown, each, notes).height <= room)
        return self._chart(title, shown, next(fitting, PITCHES[-1]), notes, drawn=True), count

    def _chart(
        self, title: str, lines: Sequence[EffectLine], pitch: float, notes: Sequence[str], drawn: bool = False
    ) -> Chart:
        """Unless it is `drawn`, its strips are blank: it serves only to be measured."""
        chosen = set(map(id, lines))
        rows = [Strip("", detail=STEP_HEADING, value=EFFECT_HEADING, style="header", height=PITCHES[-1])]
        for each in self._sets:
            shown = [line for line in each.lines if id(line) in chosen]
            if shown and each.heading:
                rows.append(_heading(each, is_whole=len(shown) == len(each.lines)))
            rows += [self._strip(line, pitch, each.overlaps, drawn) for line in shown]
        if any(line.estimate is not None for line in lines):
            axis = axis_strip(self._columns.plot, self._scale.axis, self._scale.ticks)
            rows.append(Strip("", axis, style="axis"))
        note = " ".join([*notes_on(self._words, lines), *notes])
        return Chart(
            title,
            rows,
            self._columns,
            x_title=scale_title(self._words),
            legend=legend(self._words, lines),
            notes=[note] if note else [],
        )

    def _strip(self, line: EffectLine, pitch: float, overlaps: bool, drawn: bool) -> Strip:
        style: Style = "plain"
        if overlaps:
            style = "strong" if line.kind == "together" else "member"
        height = self._columns.height_for(line.label, line.step, pitch, style)
        if not drawn:
            return Strip("", height=height)
        return Strip(
            line.label,
            None if line.estimate is None else self._scale.drawing(line, height),
            detail=line.step,
            remark=line.remark,
            value=estimate_text(self._words, line),
            mark=replace(line.mark, word=f"{line.mark.word}*") if line.is_reversed else line.mark,
            style=style,
            shaded=overlaps,
            anchor=_anchor(self._words, line),
            height=height,
        )


def _anchor(words: Words, line: EffectLine) -> str:
    if line.kind == "together":
        return anchors.of_claim(words.number(line.claim))
    return anchors.of_term(words.record, line.claim.about[0])


def _columns(words: Words, lines: Sequence[EffectLine]) -> Columns:
    """The texts take the room that they need, up to a limit, and the plot takes the rest."""
    steps = min(column_width([STEP_HEADING, *(line.step for line in lines)]), WIDEST_STEPS)
    values = (
        column_width([EFFECT_HEADING, *(estimate_text(words, line) for line in lines)], bold=True) + GUTTER
    )
    marks = column_width([line.mark.word for line in lines], bold=True) + SHAPE_WIDTH
    labels = max(text_width(line.label, NAME_SIZE, bold=line.kind == "together") for line in lines)
    labels = min(labels + INDENT + GUTTER + 1, WIDEST_LABELS)
    plot = math.floor(PAGE_WIDTH - labels - steps - values - marks)
    # Long steps give way to an ample plot, short of breaking a word, and the labels only to the narrowest.
    widest_word = column_width([word for line in lines for word in line.step.split()])
    given = math.floor(max(min(AMPLE_PLOT - plot, steps - max(widest_word, NARROWEST_STEPS)), 0))
    return Columns(min(max(plot + given, NARROWEST_PLOT), WIDEST), steps - given, values, marks)
