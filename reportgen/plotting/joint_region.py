"""The joint confidence region of an overlapping pair."""

import math

from matplotlib.ticker import MaxNLocator

from reportgen.plotting.canvas import (
    GREY,
    INK,
    MUTED,
    RULE,
    WHITE,
    Canvas,
    Chart,
    fits_in_chart,
    tint,
)
from reportgen.wording import figures
from reportgen.wording.measure import text_width
from reportgen.wording.words import Words

WIDTH, HEIGHT = 300.0, 176.0
RIGHT, TOP, BOTTOM = 286.0, 6.0, 146.0
POINTS = 72


def joint_region(words: Words, group: int) -> Chart | None:
    region = words.record.groups[group].region
    if region is None:
        return None
    names = [words.coefficient(name) for name in region.coefficients]
    named = all(fits_in_chart(name, BOTTOM - TOP) for name in names)
    reaches = [region.radius * error for error in region.errors]
    limits = [_limits(centre, reach) for centre, reach in zip(region.estimates, reaches, strict=True)]
    ticks = [
        [t for t in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(*ends) if ends[0] <= t <= ends[1]]
        for ends in limits
    ]
    texts = [
        [figures.plain(0.0 if abs(t) < 1e-9 * reach else t, 9) for t in axis]
        for axis, reach in zip(ticks, reaches, strict=True)
    ]
    left = max(map(text_width, texts[1])) + 22

    def across(value: float) -> float:
        return left + (RIGHT - left) * (value - limits[0][0]) / (limits[0][1] - limits[0][0])

    def down(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (value - limits[1][0]) / (limits[1][1] - limits[1][0])

    canvas, accent = Canvas(WIDTH, HEIGHT), words.record.presentation.accent
    canvas.box(left, RIGHT, TOP, BOTTOM, edge=RULE, width=0.6)
    for tick, text in zip(ticks[0], texts[0], strict=True):
        canvas.line(
            [across(tick)] * 2, [TOP if text == "0" else BOTTOM, BOTTOM + 3], GREY, dashed=text == "0"
        )
        canvas.text(across(tick), BOTTOM + 9, text, "center", MUTED)
    for tick, text in zip(ticks[1], texts[1], strict=True):
        canvas.line([left - 3, RIGHT if text == "0" else left], [down(tick)] * 2, GREY, dashed=text == "0")
        canvas.text(left - 5, down(tick), text, "right", MUTED)
    canvas.text((left + RIGHT) / 2, HEIGHT - 7, names[0] if named else "First coefficient", "center")
    canvas.text(5, (TOP + BOTTOM) / 2, names[1] if named else "Second coefficient", "center", rotation=90)
    angles, phase = [2 * math.pi * k / POINTS for k in range(POINTS)], math.acos(region.correlation)
    xs = [across(region.estimates[0] + reaches[0] * math.cos(angle)) for angle in angles]
    ys = [down(region.estimates[1] + reaches[1] * math.cos(angle + phase)) for angle in angles]
    canvas.polygon(xs, ys, tint(accent, 0.25), accent, 1.0)
    canvas.marker(across(region.estimates[0]), down(region.estimates[1]), "circle", WHITE, INK, 2.4)

    combination = "sum" if region.correlation < 0 else "difference"
    weighted = "their" if 0.9 < abs(region.trade) < 1.1 else "a weighted"
    title = f"The data pin down {weighted} {combination} far better than either coefficient"
    if abs(region.correlation) < 0.9:
        title = "The two coefficients trade off against each other"
    thin = " It is so thin that it looks like a line." if abs(region.correlation) > 0.9995 else ""
    notes = [
        f"Every pair of coefficients in the {words.level} region fits the data about as well as the estimate"
        f" (the dot).{thin}"
    ]
    notes += [] if named else [f"First: {names[0]}. Second: {names[1]}."]
    return Chart(
        title, figure=canvas.svg(f"The joint region of {names[0]} and {names[1]}. {title}."), notes=notes
    )


def _limits(centre: float, reach: float) -> tuple[float, float]:
    """Room for the ellipse and, when it is near, for zero."""
    low, high = centre - 1.12 * reach, centre + 1.12 * reach
    return (min(low, -0.1 * reach), max(high, 0.1 * reach)) if abs(centre) < 3 * reach else (low, high)
