"""The drawings in the chart of page one: the scale that all its lines share, and each line's marks."""

from collections.abc import Sequence

from reportgen.plotting.axes import LARGEST_LOG_RATIO, Axis, padded
from reportgen.plotting.canvas import INK, MUTED, WHITE, Canvas
from reportgen.plotting.chart import Strip, colour_of
from reportgen.wording.effect_lines import EffectLine
from reportgen.wording.effect_texts import description, effect_text, ratio_title
from reportgen.wording.measure import text_width
from reportgen.wording.words import Words

MARGIN = 5.0  # Keeps a dot at either end inside the strip.
REFITS = "#c3c9d0"
REFITS_THICKNESS = 7.0
ALONE_HALF_HEIGHT = 3.8
# One wide interval must not make slivers of the rest. So the axis reaches this many times as far as the
# intervals that can be quoted, or else a little beyond the largest estimate, but never beyond the limit.
USUAL_REACH, BEYOND_ESTIMATES, LONGEST_REACH = 3.0, 1.3, 12.0


class EffectScale:
    """One axis for all the lines. An interval that runs off it ends in an arrow, and its end is written."""

    def __init__(self, words: Words, lines: Sequence[EffectLine], width: float) -> None:
        self._words = words
        self._width = width
        reach = min(_reach(lines), LARGEST_LOG_RATIO) if ratio_title(words) else _reach(lines)
        values = [0.0, *(value for line in lines for value in _values(line))]
        low, high = padded(max(min(values), -reach), min(max(values), reach), share=0.01)
        ends = [(end, line) for line in lines for end in line.interval or ()]
        below = [text_width(self._end_text(end, line)) + 2 for end, line in ends if end < low]
        above = [text_width(self._end_text(end, line)) + 2 for end, line in ends if end > high]
        self.axis = Axis(low, high, MARGIN + max(below, default=0), width - MARGIN - max(above, default=0))
        self.ticks = self.axis.ratio_ticks() if ratio_title(words) else self.axis.ticks()

    def drawing(self, line: EffectLine, height: float) -> Canvas:
        """The strip of a line that has an estimate."""
        canvas = Canvas(self._width, height, description(self._words, line))
        x, y, colour = self.axis.place, height / 2, colour_of(line.mark)
        if line.without_a_row:
            canvas.bar(x(line.without_a_row[0]), x(line.without_a_row[1]), y, REFITS_THICKNESS, REFITS)
        canvas.line([x(0.0)] * 2, [0, height], INK)
        if line.interval:
            canvas.line([x(end) for end in line.interval], [y, y], colour, 1.4 if line.is_quotable else 0.9)
            for end in line.interval:
                self._draw_overrun(canvas, end, line)
        for level in filter(self._holds, line.other_levels):
            _draw_level(canvas, x(level), y)
        if line.alone is not None and self._holds(line.alone):
            _draw_alone(canvas, x(line.alone), y)
        if line.estimate is not None and self._holds(line.estimate):
            canvas.dot(x(line.estimate), y, colour if line.is_quotable else WHITE, colour)
        return canvas

    def _holds(self, value: float) -> bool:
        return self.axis.low <= value <= self.axis.high

    def _draw_overrun(self, canvas: Canvas, end: float, line: EffectLine) -> None:
        """An interval that lies wholly beyond the axis gets one label, that of its further end."""
        if self._holds(end):
            return
        x, y, outwards = self.axis.place(end), canvas.height / 2, 1 if end > 0 else -1
        if line.interval and end == (line.interval[1] if end > 0 else line.interval[0]):
            canvas.arrowhead(x + 3 * outwards, y, outwards, colour_of(line.mark))
            label = self._end_text(end, line)
            canvas.text(x + 5 * outwards, y, label, "start" if end > 0 else "end", MUTED)

    def _end_text(self, end: float, line: EffectLine) -> str:
        return effect_text(self._words, end, line.error)


def _values(line: EffectLine) -> list[float]:
    values = [line.estimate, line.alone, *(line.interval or ()), *(line.without_a_row or ())]
    return [value for value in (*values, *line.other_levels) if value is not None]


def _reach(lines: Sequence[EffectLine]) -> float:
    """How far from zero the axis may go."""
    clear = [abs(value) for line in lines if line.is_quotable for value in _values(line)]
    if not any(clear):
        return float("inf")
    largest = max(line.size for line in lines)
    return min(max(USUAL_REACH * max(clear), BEYOND_ESTIMATES * largest), LONGEST_REACH * max(clear))


def _draw_alone(canvas: Canvas, x: float, y: float) -> None:
    canvas.line([x, x], [y - ALONE_HALF_HEIGHT, y + ALONE_HALF_HEIGHT], INK, 1.1)


def _draw_level(canvas: Canvas, x: float, y: float) -> None:
    canvas.dot(x, y, MUTED, radius=1.3)


def legend(words: Words, lines: Sequence[EffectLine]) -> list[Strip]:
    """The key to the marks that these lines have."""
    keys = []
    if any(line.estimate is not None for line in lines):
        estimate = Canvas(18, 8)
        estimate.line([0, 18], [4, 4], MUTED, 0.9)
        estimate.dot(9, 4, MUTED, MUTED)
        has_intervals = any(line.interval for line in lines)
        keys.append(Strip(f"Estimate and {words.level} interval" if has_intervals else "Estimate", estimate))
    if any(line.without_a_row for line in lines):
        refits = Canvas(14, 8)
        refits.bar(0, 14, 4, REFITS_THICKNESS, REFITS)
        keys.append(Strip("Range with any one row left out", refits))
    if any(line.alone is not None for line in lines):
        alone = Canvas(4, 8)
        _draw_alone(alone, 2, 4)
        keys.append(Strip("If it were the only input", alone))
    if any(line.other_levels for line in lines):
        level = Canvas(4, 8)
        _draw_level(level, 2, 4)
        keys.append(Strip("Other levels or steps", level))
    return keys
