"""Each term's VIF on a log scale, with the limits."""

import math

from reportgen.plotting.canvas import GREY, INK, MUTED, RULE, STRIP_WIDTH, WHITE, Canvas, Chart, Row
from reportgen.record.base import Status
from reportgen.record.checks import VarianceInflation
from reportgen.wording import figures
from reportgen.wording.checks.inputs import graded, worst_first
from reportgen.wording.words import Words, left_out

LEFT, RIGHT, HEIGHT = 4.0, 296.0, 16.0
MOST_TERMS = 12


def inflation(words: Words) -> Chart | None:
    check = words.record.check(VarianceInflation)
    if check is None or check.status.severity == 0:
        return None
    limits, accent = words.record.options.thresholds.variance_inflation, words.record.presentation.accent
    terms = worst_first(check)
    shown = terms[:MOST_TERMS]
    coded = {
        each.term: each.raw for each in shown if each.raw and each.graded and each.raw > 1.5 * each.graded
    }
    finite = [limits.fail * 1.5, *(each.graded for each in shown if each.graded), *coded.values()]
    decades = math.ceil(math.log10(max(finite)))

    def place(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log10(value) / decades

    heading, axis = Canvas(STRIP_WIDTH, 12), Canvas(STRIP_WIDTH, 16)
    heading.text(place(limits.review) + 2, 6, "review", "right", MUTED)
    heading.text(place(limits.fail) - 2, 6, "fail", "left", MUTED)
    heading.text(STRIP_WIDTH - 1, 6, "VIF", "right", MUTED)
    axis.line([LEFT, RIGHT], [0.5, 0.5], GREY)
    for decade in range(0, decades + 1, math.ceil(decades / 5)):
        axis.line([place(10**decade)] * 2, [0, 3], GREY)
        axis.text(place(10**decade), 10, figures.plain(10.0**decade), "center", MUTED)
    rows = [Row("", heading.svg())]
    for each in shown:
        canvas, y, high = Canvas(STRIP_WIDTH, HEIGHT), HEIGHT / 2, each.status is not Status.PASS
        colour, end = accent if high else GREY, place(each.graded) if each.graded else RIGHT + 12
        if raw := coded.get(each.term):
            canvas.line([end, place(raw)], [y, y], RULE, 1.0)
            canvas.marker(place(raw), y, "diamond", WHITE, MUTED, 2.4)
        canvas.bar(LEFT, end, y, 7, colour)
        if each.graded is None:
            canvas.polygon([end, end + 7, end], [y - 6, y, y + 6], colour)
        canvas.line([place(limits.review)] * 2, [0, HEIGHT], INK, dashed=True)
        canvas.line([place(limits.fail)] * 2, [0, HEIGHT], INK)
        canvas.text(STRIP_WIDTH - 1, y, graded(each.graded, limits), "right", bold=high)
        rows.append(
            Row(
                words.term(each.term),
                canvas.svg(f"{words.term(each.term)}: VIF {graded(each.graded, limits)}."),
            )
        )
    high_terms = [each.term for each in terms if each.status is not Status.PASS]
    notes = [
        "The scale is logarithmic.",
        *["A diamond marks the VIF as coded, before centring."] * bool(coded),
    ]
    notes += left_out(len(terms) - len(shown), "term", "The appendix has them all.")
    title = f"The VIF is {figures.plain(limits.review)} or more for {words.terms(high_terms, 4)}"
    return Chart(title, [*rows, Row("", axis.svg())], notes=[" ".join(notes)])
