"""The joint confidence region of an overlapping pair."""

import math
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from reportgen.plotting.canvas import GREY, INK, MUTED, RULE, Canvas, Chart, fits_in_chart, tint
from reportgen.record.groups import PairRegion
from reportgen.wording import figures
from reportgen.wording.measure import text_width
from reportgen.wording.words import Words

WIDTH = 300.0
HEIGHT = 176.0
RIGHT = 286.0
TOP = 6.0
BOTTOM = 146.0
OUTLINE_POINTS = 72

# Lengths along an axis, in half-widths of the ellipse.
AXIS_HALF_LENGTH = 1.12
ZERO_IS_NEAR = 3.0
ROOM_BEYOND_ZERO = 0.1
ZERO_TICK_ERROR = 1e-9  # Rounding can leave the tick for zero this far from it.

# Sizes of the two estimates' correlation.
PINS_A_COMBINATION = 0.9
LOOKS_LIKE_A_LINE = 0.9995
EQUAL_WEIGHTS = (0.9, 1.1)  # Within these rates of trade, the combination is a plain sum or difference.


@dataclass(frozen=True)
class _CoefficientAxis:
    """One coefficient's axis, with room for the ellipse and, when it is near, for zero."""

    estimate: float
    half_width: float  # Of the ellipse.

    def ends(self) -> tuple[float, float]:
        low = self.estimate - AXIS_HALF_LENGTH * self.half_width
        high = self.estimate + AXIS_HALF_LENGTH * self.half_width
        if abs(self.estimate) >= ZERO_IS_NEAR * self.half_width:
            return low, high
        margin = ROOM_BEYOND_ZERO * self.half_width
        return min(low, -margin), max(high, margin)

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        low, high = self.ends()
        return (value - low) / (high - low)

    def ticks(self) -> dict[float, str]:
        """Each tick's value and its label."""
        low, high = self.ends()
        labels = {}
        for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high):
            if low <= tick <= high:
                is_zero = abs(tick) < ZERO_TICK_ERROR * self.half_width
                labels[tick] = figures.plain(0.0 if is_zero else tick, 9)
        return labels

    def outline(self, phase: float) -> list[float]:
        """This coefficient's value at each point around the ellipse."""
        angles = (2 * math.pi * k / OUTLINE_POINTS for k in range(OUTLINE_POINTS))
        return [self.estimate + self.half_width * math.cos(angle + phase) for angle in angles]


def joint_region(words: Words, group: int) -> Chart | None:
    """The chart for the group with this index, or None if the group has no joint region."""
    region = words.record.groups[group].region
    if region is None:
        return None
    first, second = (words.coefficient(name) for name in region.coefficients)
    note = (
        f"Every pair of coefficients in the {words.level} region fits the data about as well as the estimate"
        " (the dot)."
    )
    if abs(region.correlation) > LOOKS_LIKE_A_LINE:
        note += " It is so thin that it looks like a line."
    notes = [note]
    x_title, y_title = first, second
    if not (fits_in_chart(first, BOTTOM - TOP) and fits_in_chart(second, BOTTOM - TOP)):
        x_title, y_title = "First coefficient", "Second coefficient"
        notes.append(f"First: {first}. Second: {second}.")

    title = _title(region)
    canvas = _plot(region, x_title, y_title, words.record.presentation.accent)
    figure = canvas.svg(f"The joint region of {first} and {second}. {title}.")
    return Chart(title, figure=figure, notes=notes)


def _title(region: PairRegion) -> str:
    if abs(region.correlation) < PINS_A_COMBINATION:
        return "The two coefficients trade off against each other"
    lowest, highest = EQUAL_WEIGHTS
    which = "their" if lowest < abs(region.trade) < highest else "a weighted"
    combination = "sum" if region.correlation < 0 else "difference"
    return f"The data pin down {which} {combination} far better than either coefficient"


def _plot(region: PairRegion, x_title: str, y_title: str, accent: str) -> Canvas:
    """The ellipse is (b₁ + r·s₁·cos t, b₂ + r·s₂·cos(t + arccos ρ)) (Murdoch and Chow, 1996).

    b are the estimates, s their standard errors, ρ their correlation, and r the region's radius.
    """
    x_axis, y_axis = (
        _CoefficientAxis(estimate, region.radius * error)
        for estimate, error in zip(region.estimates, region.errors, strict=True)
    )
    y_ticks = y_axis.ticks()
    left = max(map(text_width, y_ticks.values())) + 22

    def x(value: float) -> float:
        return left + (RIGHT - left) * x_axis.share(value)

    def y(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * y_axis.share(value)

    canvas = Canvas(WIDTH, HEIGHT)
    canvas.box(left, RIGHT, TOP, BOTTOM, edge=RULE, width=0.6)
    # The tick at zero runs on across the plot, as a dashed line.
    for tick, label in x_axis.ticks().items():
        is_zero = label == "0"
        canvas.line([x(tick)] * 2, [TOP if is_zero else BOTTOM, BOTTOM + 3], GREY, dashed=is_zero)
        canvas.text(x(tick), BOTTOM + 9, label, "center", MUTED)
    for tick, label in y_ticks.items():
        is_zero = label == "0"
        canvas.line([left - 3, RIGHT if is_zero else left], [y(tick)] * 2, GREY, dashed=is_zero)
        canvas.text(left - 5, y(tick), label, "right", MUTED)
    canvas.text((left + RIGHT) / 2, HEIGHT - 7, x_title, "center")
    canvas.text(5, (TOP + BOTTOM) / 2, y_title, "center", upwards=True)

    xs = [x(value) for value in x_axis.outline(phase=0.0)]
    ys = [y(value) for value in y_axis.outline(phase=math.acos(region.correlation))]
    canvas.polygon(xs, ys, tint(accent, 0.25), accent, 1.0)
    canvas.marker(x(x_axis.estimate), y(y_axis.estimate), "circle", INK)
    return canvas
