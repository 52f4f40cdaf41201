"""Each high VIF on a log scale, with the limits."""

import math

from reportgen.phrases import agree, counted
from reportgen.plotting.axes import Axis, axis_strip
from reportgen.plotting.canvas import INK, MUTED, RULE, WIDEST, Canvas
from reportgen.plotting.chart import Chart, Columns, Strip, column_width
from reportgen.record.base import Status
from reportgen.record.checks import Inflation, VarianceInflation
from reportgen.wording import anchors, figures
from reportgen.wording.checks.inputs import graded, worst_first
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words

LEFT, RIGHT = 3.0, WIDEST - 12  # An infinite VIF's arrow lies beyond the right end.
PITCH = 12.0
MOST_TERMS = 12
MOST_TICK_STEPS = 4
ROOM_BEYOND_FAIL = 1.5  # The axis reaches at least this multiple of the limit.
CODING_MATTERS = 1.5  # The VIF as coded is marked if it is more than this multiple of the centred one.


def inflation(words: Words) -> Chart | None:
    """The chart of the variance-inflation check, or None if no term is flagged."""
    check = words.record.check(VarianceInflation)
    if check is None or check.status.severity == 0:
        return None
    limits = words.record.options.thresholds.variance_inflation
    flagged = [term for term in worst_first(check) if term.status is not Status.PASS]
    shown = flagged[:MOST_TERMS]
    plotted = [vif for term in shown for vif in (term.graded, _as_coded(term)) if vif]
    decades = math.ceil(math.log10(max([ROOM_BEYOND_FAIL * limits.fail, *plotted])))
    axis = Axis(0, decades, LEFT, RIGHT)
    ticks = {
        float(k): figures.plain(10.0**k) for k in range(0, decades + 1, math.ceil(decades / MOST_TICK_STEPS))
    }
    columns = Columns(WIDEST, value=column_width([graded(term.graded, limits) for term in shown]))
    rows = [_strip(words, term, axis, columns) for term in shown]
    rows.append(Strip("", axis_strip(WIDEST, axis, ticks), style="axis"))

    review, fail, coded = Canvas(4, 8), Canvas(4, 8), Canvas(8, 8)
    review.line([2, 2], [0, 8], INK, dashed=True)
    fail.line([2, 2], [0, 8], INK)
    coded.diamond(4, 4, MUTED)
    legend = [
        Strip(f"Review from {figures.plain(limits.review)}", review),
        Strip(f"Fail from {figures.plain(limits.fail)}", fail),
    ]
    if any(map(_as_coded, shown)):
        legend.append(Strip("As coded, before centring", coded))
    have = agree(len(flagged), "has", "have")
    share = f"{len(flagged):,} of {counted(len(worst_first(check)), 'term')}"
    title = f"{share} {have} a VIF of {figures.plain(limits.review)} or more"
    notes = left_out(len(flagged) - len(shown), "term", "The appendix has them all.")
    return Chart(title, rows, columns, legend=legend, notes=notes)


def _as_coded(term: Inflation) -> float | None:
    """The VIF before centring, if it is far enough above the graded one to be worth a mark."""
    if term.raw and term.graded and term.raw > CODING_MATTERS * term.graded:
        return term.raw
    return None


def _strip(words: Words, term: Inflation, axis: Axis, columns: Columns) -> Strip:
    """An exact dependency has no finite VIF, so its bar ends in an arrow beyond the axis."""
    limits, accent = words.record.options.thresholds.variance_inflation, words.record.presentation.accent
    name, vif = words.term(term.term), graded(term.graded, limits)
    canvas = Canvas(WIDEST, columns.height_for(name, least=PITCH), f"{name}: VIF {vif}.")
    y = canvas.height / 2

    def x(value: float) -> float:
        return axis.place(math.log10(value))

    end = x(term.graded) if term.graded else RIGHT + 4
    if as_coded := _as_coded(term):
        canvas.line([end, x(as_coded)], [y, y], RULE, 1.0)
        canvas.diamond(x(as_coded), y, MUTED)
    canvas.bar(LEFT, end, y, 6, accent)
    if term.graded is None:
        canvas.polygon([end, end + 7, end], [y - 5, y, y + 5], accent)
    canvas.line([x(limits.review)] * 2, [0, canvas.height], INK, dashed=True)
    canvas.line([x(limits.fail)] * 2, [0, canvas.height], INK)
    return Strip(name, canvas, value=vif, anchor=anchors.of_term(words.record, term.term))
