"""Each coefficient's estimate, interval and travel over the refits, beside its term alone."""

from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from reportgen.plotting.canvas import (
    GREY,
    INK,
    MUTED,
    STRIP_WIDTH,
    WHITE,
    Alignment,
    Canvas,
    Chart,
    Strip,
    tint,
)
from reportgen.record.checks import RefitStability
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.checks.stability import charted, finding, loo_range, refit_range, travel
from reportgen.wording.measure import text_width
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words

# A strip, in points: the plot lies between LEFT and RIGHT, and has one line for each fit.
LEFT = 42.0
RIGHT = 314.0
INSET = 4.0  # Keeps a marker at either end inside the plot.
TRAVEL_X = STRIP_WIDTH - 1
HEIGHT = 40.0
TOGETHER_Y = 16.0
ALONE_Y = 31.0
ONE_ROW_BAR = 6.0
ONE_TENTH_BAR = 10.0
ONE_TENTH_TINT = 0.25


@dataclass(frozen=True)
class _Axis:
    """One strip's scale. All strips have their zero at the same x."""

    zero: float
    largest: float  # The size of the value that lies furthest from zero.

    def x(self, value: float) -> float:
        room = max(self.zero - LEFT, RIGHT - self.zero) - INSET
        return self.zero + value / self.largest * room


class _LabelPlace(NamedTuple):
    anchor: float
    align: Alignment
    covers_zero: bool


def coefficient_range(words: Words) -> Chart | None:
    """The chart of the refit-stability check, or None if no coefficient is worth charting."""
    record = words.record
    check = record.check(RefitStability)
    shown = [record.coefficients[name] for name in charted(words)]
    if not shown or check is None:
        return None
    zero = _zero_x(shown)
    rows = [Strip("", _heading(zero))]
    rows += [_strip(words, coefficient, zero) for coefficient in shown]

    estimated = sum(
        each.estimate is not None and each.term is not None for each in record.coefficients.values()
    )
    notes = ["Each coefficient has its own scale. Travel is the width of its range with one row left out."]
    notes += left_out(estimated - len(shown), "coefficient", "The appendix has them all.")
    with_tenths = any(coefficient.tenth_min is not None for coefficient in shown)
    return Chart(finding(words, check), rows, legend=_legend(words, with_tenths), notes=[" ".join(notes)])


def _plotted_values(coefficient: Coefficient) -> list[float]:
    values = (
        coefficient.estimate,
        coefficient.ci_low,
        coefficient.ci_high,
        coefficient.loo_min,
        coefficient.loo_max,
        coefficient.tenth_min,
        coefficient.tenth_max,
        coefficient.solo,
        coefficient.solo_loo_min,
        coefficient.solo_loo_max,
    )
    return [value for value in values if value is not None]


def _zero_x(shown: list[Coefficient]) -> float:
    """Zero is at one end if all values have the same sign, and otherwise in the middle."""
    values = [value for coefficient in shown for value in _plotted_values(coefficient)]
    if min(values) >= 0:
        return LEFT + INSET
    if max(values) <= 0:
        return RIGHT - INSET
    return (LEFT + RIGHT) / 2


def _heading(zero: float) -> Markup:
    canvas = Canvas(STRIP_WIDTH, 12)
    canvas.text(zero, 6, "0", "center", MUTED)
    canvas.text(TRAVEL_X, 6, "Travel", "right", MUTED)
    return canvas.svg()


def _strip(words: Words, coefficient: Coefficient, zero: float) -> Strip:
    name = words.without_rare_levels(coefficient.label)
    axis = _Axis(zero, largest=max(map(abs, _plotted_values(coefficient))) or 1.0)
    label = figures.measured(coefficient.estimate or 0.0, coefficient.se)
    if coefficient.loo_min is None:
        label += ", which rests on one row"
    else:
        label += f", range {loo_range(coefficient)}"

    canvas = Canvas(STRIP_WIDTH, HEIGHT)
    canvas.line([zero, zero], [0, HEIGHT], GREY, dashed=True)
    canvas.text(0, TOGETHER_Y, "together", colour=MUTED)
    canvas.text(0, ALONE_Y, "alone", colour=MUTED)
    _draw_together(canvas, axis, coefficient, label, words.record.presentation.accent)
    _draw_alone(canvas, axis, coefficient)

    description = f"{name}: {label} with one row left out"
    if coefficient.se:
        interval = figures.span(coefficient.ci_low, coefficient.ci_high, coefficient.se)
        description += f", {words.level} interval {interval}"
    return Strip(name, canvas.svg(f"{description}; {figures.significant(coefficient.solo)} alone."))


def _draw_together(canvas: Canvas, axis: _Axis, coefficient: Coefficient, label: str, accent: str) -> None:
    """The upper line: the coefficient in the audited model, with its label above it."""
    if coefficient.tenth_min is not None and coefficient.tenth_max is not None:
        start, end = axis.x(coefficient.tenth_min), axis.x(coefficient.tenth_max)
        canvas.bar(start, end, TOGETHER_Y, ONE_TENTH_BAR, tint(accent, ONE_TENTH_TINT))
    if coefficient.ci_low is not None and coefficient.ci_high is not None:
        _draw_whiskers(canvas, axis.x(coefficient.ci_low), axis.x(coefficient.ci_high), TOGETHER_Y)
    if coefficient.loo_min is not None and coefficient.loo_max is not None:
        canvas.bar(axis.x(coefficient.loo_min), axis.x(coefficient.loo_max), TOGETHER_Y, ONE_ROW_BAR, accent)
    estimate_x = axis.x(coefficient.estimate or 0.0)
    canvas.marker(estimate_x, TOGETHER_Y, "circle", INK)

    half_width = text_width(label) / 2
    centre = min(max(estimate_x, LEFT + half_width), RIGHT - half_width)
    if abs(centre - axis.zero) < half_width:
        _hide_zero_line(canvas, axis, 0.5, 10)
    canvas.text(centre, 5.5, label, "center")
    travelled = travel(coefficient.loo_min, coefficient.loo_max)
    canvas.text(TRAVEL_X, TOGETHER_Y, travelled, "right", accent, bold=True)


def _draw_alone(canvas: Canvas, axis: _Axis, coefficient: Coefficient) -> None:
    """The lower line: the coefficient when its term is the only one, with the fullest label that fits."""
    if coefficient.solo is None:
        return
    low, high = coefficient.solo_loo_min, coefficient.solo_loo_max
    solo_x = axis.x(coefficient.solo)
    start, end = solo_x - 2, solo_x + 2
    value = figures.significant(coefficient.solo)
    labels = [value]
    if low is not None and high is not None:
        canvas.bar(axis.x(low), axis.x(high), ALONE_Y, ONE_ROW_BAR, GREY)
        start, end = min(start, axis.x(low)), max(end, axis.x(high))
        labels = [f"{value}, range {refit_range(low, high)}", value]
    canvas.marker(solo_x, ALONE_Y, "diamond", MUTED)

    for label in labels:
        place = _place_beside(start, end, text_width(label), axis.zero)
        if place is None:
            continue
        if place.covers_zero:
            _hide_zero_line(canvas, axis, ALONE_Y - 5, ALONE_Y + 5)
        canvas.text(place.anchor, ALONE_Y, label, place.align, MUTED)
        break
    canvas.text(TRAVEL_X, ALONE_Y, travel(low, high), "right", MUTED, bold=True)


def _place_beside(start: float, end: float, width: float, zero: float) -> _LabelPlace | None:
    """Room for a label before or after a bar, away from zero if possible. None if it fits on neither side."""
    before, after = start - 5, end + 5
    first_x, last_x = LEFT - 14, RIGHT + 8  # A label may reach a little beyond the plot.
    places = []
    if before - width >= first_x:
        places.append(_LabelPlace(before, "right", covers_zero=before - width < zero < before))
    if after + width <= last_x:
        places.append(_LabelPlace(after, "left", covers_zero=after < zero < after + width))
    return min(places, key=lambda place: place.covers_zero, default=None)


def _draw_whiskers(canvas: Canvas, low: float, high: float, y: float) -> None:
    canvas.line([low, low, low, high, high, high], [y - 3, y + 3, y, y, y - 3, y + 3], INK, 0.7)


def _hide_zero_line(canvas: Canvas, axis: _Axis, top: float, bottom: float) -> None:
    canvas.box(axis.zero - 1, axis.zero + 1, top, bottom, WHITE)


def _legend(words: Words, with_tenths: bool) -> list[Strip]:
    accent = words.record.presentation.accent
    estimate, interval, one_row, one_tenth, alone = (Canvas(18, 10) for _ in range(5))
    estimate.marker(9, 5, "circle", INK)
    _draw_whiskers(interval, 1, 17, 5)
    one_row.bar(1, 17, 5, ONE_ROW_BAR, accent)
    one_tenth.bar(1, 17, 5, ONE_TENTH_BAR, tint(accent, ONE_TENTH_TINT))
    alone.bar(1, 17, 5, ONE_ROW_BAR, GREY)
    alone.marker(9, 5, "diamond", MUTED)

    legend = [
        Strip("Estimate", estimate.svg()),
        Strip(f"{words.level} interval", interval.svg()),
        Strip("Range with one row left out", one_row.svg()),
    ]
    if with_tenths:
        legend.append(Strip("With one tenth left out", one_tenth.svg()))
    legend.append(Strip("The term alone", alone.svg()))
    return legend
