"""Scales, their ticks, and the frame of a plot with two axes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from reportgen.plotting.canvas import GREY, MUTED, NONE, RULE, Canvas
from reportgen.wording import figures
from reportgen.wording.measure import text_width

TICK_LENGTH = 3.0
AXIS_HEIGHT = 14.0  # Of the ticks and their labels.
LABEL_GAP = 9.0  # The least room between two ticks' labels.
MOST_TICKS = 8
ELLIPSE_POINTS = 72
LARGEST_LOG_RATIO = 14.0  # No axis goes beyond this ratio, of about a million.
SAME_TICK = 1e-9  # As a share of a step. Rounding can leave a tick this far outside its axis.
# The ratios that get a tick in each decade, from the most to the fewest.
_RATIO_LADDERS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))

Span = tuple[float, float]
Ticks = Mapping[float, str]  # Each tick's value, and its label.


@dataclass(frozen=True)
class Axis:
    """Values from `low` to `high`, which lie from `start` to `end` on a canvas."""

    low: float
    high: float
    start: float
    end: float

    def place(self, value: float) -> float:
        """Where a value lies. One beyond the axis lies at its end."""
        share = (value - self.low) / (self.high - self.low)
        return self.start + (self.end - self.start) * min(max(share, 0.0), 1.0)

    def length_of(self, change: float) -> float:
        """How far a change in the value moves along the canvas."""
        return change * (self.end - self.start) / (self.high - self.low)

    def ticks(self, most: int = MOST_TICKS) -> Ticks:
        """As many round values as have room for their labels, side by side."""
        for count in range(most, 1, -1):
            ticks = round_ticks(self.low, self.high, count)
            if self._has_room_for(ticks):
                return ticks
        return dict(list(ticks.items())[:1])

    def ratio_ticks(self) -> Ticks:
        """For an axis of logarithms: ticks at round ratios, labelled as ratios."""
        if self.high - self.low < SAME_TICK:  # Every ratio in it is the same number.
            return {0.0: "1"}
        if self.high - self.low < math.log(4):  # So narrow a range is nearly linear.
            ladders = [round_ticks(math.exp(self.low), math.exp(self.high), most) for most in (7, 5, 3)]
            choices = [list(ladder) for ladder in ladders]
        else:
            decades = range(math.floor(self.low / math.log(10)), math.ceil(self.high / math.log(10)) + 1)
            choices = [[rung * 10.0**k for k in decades for rung in ladder] for ladder in _RATIO_LADDERS]
            choices += [[10.0**k for k in decades if k % stride == 0] for stride in (2, 4, 8)]
        for ratios in choices:
            ticks = {math.log(ratio): figures.plain(ratio) for ratio in ratios}
            ticks = {value: label for value, label in ticks.items() if self.low <= value <= self.high}
            if self._has_room_for(ticks):
                return ticks
        return {0.0: "1"}

    def _has_room_for(self, ticks: Ticks) -> bool:
        for first, second in pairwise(ticks):
            needed = (text_width(ticks[first]) + text_width(ticks[second])) / 2 + LABEL_GAP
            if abs(self.place(second) - self.place(first)) < needed:
                return False
        return True


def round_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """The multiples of 1, 2 or 5 times a power of ten that cut the range into at most `most` steps."""
    least_step = (high - low) / most
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= least_step)
    multiples = range(math.ceil(low / step - SAME_TICK), math.floor(high / step + SAME_TICK) + 1)
    places = figures.places_for(step, 1)
    return {k * step: figures.fixed(k * step, places) if k else "0" for k in multiples}


def padded(low: float, high: float, share: float) -> Span:
    """The range with a margin at both ends. One of no width is given some."""
    margin = share * (high - low) or abs(high) or 1.0
    return low - margin, high + margin


def ellipse(centre: Span, half_widths: Span, correlation: float) -> tuple[list[float], list[float]]:
    """The points (x + a·cos t, y + b·cos(t + arccos ρ)) of an ellipse (Murdoch and Chow, 1996)."""
    angles = [2 * math.pi * k / ELLIPSE_POINTS for k in range(ELLIPSE_POINTS)]
    phase = math.acos(min(max(correlation, -1.0), 1.0))
    xs = [centre[0] + half_widths[0] * math.cos(angle) for angle in angles]
    return xs, [centre[1] + half_widths[1] * math.cos(angle + phase) for angle in angles]


def draw_x_axis(canvas: Canvas, axis: Axis, ticks: Ticks, y: float) -> None:
    """Draws a horizontal axis at `y`, with its labels beneath it and inside the canvas."""
    canvas.line([axis.start, axis.end], [y, y], GREY)
    for x in map(axis.place, ticks):
        canvas.line([x, x], [y, y + TICK_LENGTH], GREY)
    for value, label in ticks.items():
        x, half_width = axis.place(value), text_width(label) / 2
        canvas.text(min(max(x, half_width), canvas.width - half_width), y + 9, label, "middle", MUTED)


def axis_strip(width: float, axis: Axis, ticks: Ticks) -> Canvas:
    """The axis that goes under a chart of strips."""
    canvas = Canvas(width, AXIS_HEIGHT)
    draw_x_axis(canvas, axis, ticks, y=0.3)
    return canvas


class Frame:
    """A canvas with two axes, for these ranges of values. It is narrow enough for two to share a page."""

    WIDTH = 230.0
    HEIGHT = 140.0
    MARGIN = 5.0

    def __init__(self, x_range: Span, y_range: Span, description: str, y_as_ratios: bool = False) -> None:
        upright = Axis(*y_range, 0.0, self.HEIGHT)
        y_ticks = upright.ratio_ticks() if y_as_ratios else round_ticks(*y_range, most=6)
        left = max(map(text_width, y_ticks.values()), default=0.0) + 2 * TICK_LENGTH
        bottom = self.HEIGHT - AXIS_HEIGHT
        self.x = Axis(*x_range, left, self.WIDTH - self.MARGIN)
        self.y = Axis(*y_range, bottom, self.MARGIN)
        self.canvas = Canvas(self.WIDTH, self.HEIGHT, description)
        self.canvas.box(left, self.x.end, self.y.end, bottom, edge=RULE, width=0.6)
        draw_x_axis(self.canvas, self.x, self.x.ticks(most=6), bottom)
        for y in map(self.y.place, y_ticks):
            self.canvas.line([left - TICK_LENGTH, left], [y, y], GREY)
        for value, label in y_ticks.items():
            self.canvas.text(left - TICK_LENGTH - 2, self.y.place(value), label, "end", MUTED)

    def polygon(self, xs: Sequence[float], ys: Sequence[float], fill: str, edge: str = NONE) -> None:
        """Draws a closed shape whose corners are at these values."""
        self.canvas.polygon(list(map(self.x.place, xs)), list(map(self.y.place, ys)), fill, edge, 1.0)

    def dash_x(self, value: float) -> None:
        """Draws a dashed line up the plot at this value of x, if the plot holds it."""
        if self.x.low < value < self.x.high:
            self.canvas.line([self.x.place(value)] * 2, [self.y.start, self.y.end], GREY, dashed=True)

    def dash_y(self, value: float) -> None:
        """Draws a dashed line across the plot at this value of y, if the plot holds it."""
        if self.y.low < value < self.y.high:
            self.canvas.line([self.x.start, self.x.end], [self.y.place(value)] * 2, GREY, dashed=True)
