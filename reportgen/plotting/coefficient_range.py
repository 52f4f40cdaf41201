"""Each coefficient's estimate, interval and travel over the refits, beside its term alone."""

from collections.abc import Callable

from markupsafe import Markup

from reportgen.plotting.canvas import (
    GREY,
    INK,
    MUTED,
    STRIP_WIDTH,
    WHITE,
    Canvas,
    Chart,
    Row,
    tint,
)
from reportgen.record.checks import RefitStability
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.checks.stability import charted, finding, loo_range, refit_range, travel
from reportgen.wording.measure import text_width
from reportgen.wording.words import Words, left_out

LEFT, RIGHT, TRAVEL = 42.0, 314.0, STRIP_WIDTH - 1
HEIGHT, JOINT, ALONE = 40.0, 16.0, 31.0
Place = Callable[[float], float]


def coefficient_range(words: Words) -> Chart | None:
    record, names = words.record, charted(words)
    check = record.check(RefitStability)
    if not names or check is None:
        return None
    shown = [record.coefficients[name] for name in names]
    values = [value for found in shown for value in _values(found)]
    zero = LEFT + 4 if min(values) >= 0 else RIGHT - 4 if max(values) <= 0 else (LEFT + RIGHT) / 2
    accent = record.presentation.accent
    rows = [
        Row("", _heading(zero).svg()),
        *(Row(found.label, _strip(words, found, zero, accent)) for found in shown),
    ]
    estimated = sum(
        found.estimate is not None and found.term is not None for found in record.coefficients.values()
    )
    notes = ["Each coefficient has its own scale. Travel is the width of its range with one row left out."]
    notes += left_out(estimated - len(shown), "coefficient", "The appendix has them all.")
    tenths = any(found.tenth_min is not None for found in shown)
    return Chart(finding(words, check), rows, legend=_legend(words, accent, tenths), notes=[" ".join(notes)])


def _values(found: Coefficient) -> list[float]:
    ranges = (found.ci_low, found.ci_high, found.loo_min, found.loo_max, found.tenth_min, found.tenth_max)
    return [
        value
        for value in (found.estimate, *ranges, found.solo, found.solo_loo_min, found.solo_loo_max)
        if value is not None
    ]


def _heading(zero: float) -> Canvas:
    canvas = Canvas(STRIP_WIDTH, 12)
    canvas.text(zero, 6, "0", "center", MUTED)
    canvas.text(TRAVEL, 6, "Travel", "right", MUTED)
    return canvas


def _strip(words: Words, found: Coefficient, zero: float, accent: str) -> Markup:
    canvas = Canvas(STRIP_WIDTH, HEIGHT)
    reach = max(map(abs, _values(found))) or 1.0
    room = max(zero - LEFT, RIGHT - zero) - 4

    def place(value: float) -> float:
        return zero + value / reach * room

    canvas.line([zero, zero], [0, HEIGHT], GREY, dashed=True)
    canvas.text(0, JOINT, "together", colour=MUTED)
    canvas.text(0, ALONE, "alone", colour=MUTED)
    if found.tenth_min is not None and found.tenth_max is not None:
        canvas.bar(place(found.tenth_min), place(found.tenth_max), JOINT, 10, tint(accent, 0.25))
    if found.ci_low is not None and found.ci_high is not None:
        _whiskers(canvas, place(found.ci_low), place(found.ci_high), JOINT)
    estimate, joint_range = found.estimate or 0.0, loo_range(found)
    if found.loo_min is not None and found.loo_max is not None:
        canvas.bar(place(found.loo_min), place(found.loo_max), JOINT, 6, accent)
    canvas.marker(place(estimate), JOINT, "circle", WHITE, INK, 2.4)
    label = figures.measured(estimate, found.se)
    label += ", which rests on one row" if found.loo_min is None else f", range {joint_range}"
    half = text_width(label) / 2
    centre = min(max(place(estimate), LEFT + half), RIGHT - half)
    if abs(centre - zero) < half:
        canvas.box(zero - 1, zero + 1, 0.5, 10, WHITE)
    canvas.text(centre, 5.5, label, "center")
    canvas.text(TRAVEL, JOINT, travel(found.loo_min, found.loo_max), "right", accent, bold=True)
    _alone(canvas, found, place, zero)
    interval = (
        f", {words.level} interval {figures.span(found.ci_low, found.ci_high, found.se)}" if found.se else ""
    )
    return canvas.svg(
        f"{found.label}: {label} with one row left out{interval}; {figures.significant(found.solo)} alone."
    )


def _whiskers(canvas: Canvas, low: float, high: float, y: float) -> None:
    canvas.line([low, low, low, high, high, high], [y - 3, y + 3, y, y, y - 3, y + 3], INK, 0.7)


def _alone(canvas: Canvas, found: Coefficient, place: Place, zero: float) -> None:
    if found.solo is None:
        return
    low, high = found.solo_loo_min, found.solo_loo_max
    ends, labels = (place(found.solo),) * 2, [figures.significant(found.solo)]
    if low is not None and high is not None:
        ends = (place(low), place(high))
        canvas.bar(*ends, ALONE, 6, GREY)
        labels.insert(0, f"{labels[0]}, range {refit_range(low, high)}")
    canvas.marker(place(found.solo), ALONE, "diamond", WHITE, MUTED, 2.4)
    after, before = max(ends[1], place(found.solo) + 2) + 5, min(ends[0], place(found.solo) - 2) - 5
    # The fullest label that fits beside the bar, on the side away from zero if there is room.
    spots = [
        (k, start < zero < start + width, label, anchor, align)
        for k, (label, width) in enumerate((label, text_width(label)) for label in labels)
        for start, anchor, align in ((after, after, "left"), (before - width, before, "right"))
        if LEFT - 14 <= start <= RIGHT + 8 - width
    ]
    for _, covers_zero, label, anchor, align in sorted(spots)[:1]:
        if covers_zero:
            canvas.box(zero - 1, zero + 1, ALONE - 5, ALONE + 5, WHITE)
        canvas.text(anchor, ALONE, label, align, MUTED)
    canvas.text(TRAVEL, ALONE, travel(low, high), "right", MUTED, bold=True)


def _legend(words: Words, accent: str, tenths: bool) -> list[Row]:
    keys = {name: Canvas(18, 10) for name in ("estimate", "interval", "row", "tenth", "alone")}
    keys["estimate"].marker(9, 5, "circle", WHITE, INK, 2.4)
    _whiskers(keys["interval"], 1, 17, 5)
    keys["row"].bar(1, 17, 5, 6, accent)
    keys["tenth"].bar(1, 17, 5, 10, tint(accent, 0.25))
    keys["alone"].bar(1, 17, 5, 6, GREY)
    keys["alone"].marker(9, 5, "diamond", WHITE, MUTED, 2.4)
    labels = {
        "estimate": "Estimate",
        "interval": f"{words.level} interval",
        "row": "Range with one row left out",
        "tenth": "With one tenth left out" if tenths else "",
        "alone": "The term alone",
    }
    return [Row(label, keys[name].svg()) for name, label in labels.items() if label]
