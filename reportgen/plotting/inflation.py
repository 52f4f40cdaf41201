"""Each term's VIF on a log scale, with the limits."""

import math
from dataclasses import dataclass

from markupsafe import Markup

from reportgen.plotting.canvas import GREY, INK, MUTED, RULE, STRIP_WIDTH, Canvas, Chart, Strip
from reportgen.record.base import Status
from reportgen.record.checks import Inflation, VarianceInflation
from reportgen.record.options import Limits
from reportgen.wording import figures
from reportgen.wording.checks.inputs import graded, worst_first
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words

LEFT = 4.0
RIGHT = 296.0
HEIGHT = 16.0
MOST_TERMS = 12
MOST_TICK_STEPS = 5
ROOM_BEYOND_FAIL = 1.5  # The axis reaches at least this multiple of the limit.
CODING_MATTERS = 1.5  # The VIF as coded is marked if it is more than this multiple of the centred one.


@dataclass(frozen=True)
class _LogAxis:
    """From a VIF of 1 to one of 10 ** decades."""

    decades: int

    def x(self, vif: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log10(vif) / self.decades


def inflation(words: Words) -> Chart | None:
    """The chart of the variance-inflation check, or None if no term is flagged."""
    check = words.record.check(VarianceInflation)
    if check is None or check.status.severity == 0:
        return None
    limits = words.record.options.thresholds.variance_inflation
    terms = worst_first(check)
    shown = terms[:MOST_TERMS]
    plotted = [vif for term in shown for vif in (term.graded, _as_coded(term)) if vif]
    axis = _LogAxis(math.ceil(math.log10(max([ROOM_BEYOND_FAIL * limits.fail, *plotted]))))
    rows = [
        Strip("", _heading(axis, limits)),
        *(_strip(words, term, axis, limits) for term in shown),
        Strip("", _ticks(axis)),
    ]

    notes = ["The scale is logarithmic."]
    if any(_as_coded(term) for term in shown):
        notes.append("A diamond marks the VIF as coded, before centring.")
    notes += left_out(len(terms) - len(shown), "term", "The appendix has them all.")
    flagged = [term.term for term in terms if term.status is not Status.PASS]
    title = f"The VIF is {figures.plain(limits.review)} or more for {words.terms(flagged, 4)}"
    return Chart(title, rows, notes=[" ".join(notes)])


def _as_coded(term: Inflation) -> float | None:
    """The VIF before centring, if it is far enough above the graded one to be worth a mark."""
    if term.raw and term.graded and term.raw > CODING_MATTERS * term.graded:
        return term.raw
    return None


def _heading(axis: _LogAxis, limits: Limits) -> Markup:
    canvas = Canvas(STRIP_WIDTH, 12)
    canvas.text(axis.x(limits.review) + 2, 6, "review", "right", MUTED)
    canvas.text(axis.x(limits.fail) - 2, 6, "fail", "left", MUTED)
    canvas.text(STRIP_WIDTH - 1, 6, "VIF", "right", MUTED)
    return canvas.svg()


def _strip(words: Words, term: Inflation, axis: _LogAxis, limits: Limits) -> Strip:
    """An exact dependency has no finite VIF, so its bar ends in an arrow beyond the axis."""
    flagged = term.status is not Status.PASS
    colour = words.record.presentation.accent if flagged else GREY
    end = axis.x(term.graded) if term.graded else RIGHT + 12
    y = HEIGHT / 2
    name, vif = words.term(term.term), graded(term.graded, limits)

    canvas = Canvas(STRIP_WIDTH, HEIGHT)
    if as_coded := _as_coded(term):
        canvas.line([end, axis.x(as_coded)], [y, y], RULE, 1.0)
        canvas.marker(axis.x(as_coded), y, "diamond", MUTED)
    canvas.bar(LEFT, end, y, 7, colour)
    if term.graded is None:
        canvas.polygon([end, end + 7, end], [y - 6, y, y + 6], colour)
    canvas.line([axis.x(limits.review)] * 2, [0, HEIGHT], INK, dashed=True)
    canvas.line([axis.x(limits.fail)] * 2, [0, HEIGHT], INK)
    canvas.text(STRIP_WIDTH - 1, y, vif, "right", bold=flagged)
    return Strip(name, canvas.svg(f"{name}: VIF {vif}."))


def _ticks(axis: _LogAxis) -> Markup:
    canvas = Canvas(STRIP_WIDTH, 16)
    canvas.line([LEFT, RIGHT], [0.5, 0.5], GREY)
    for decade in range(0, axis.decades + 1, math.ceil(axis.decades / MOST_TICK_STEPS)):
        vif = 10.0**decade
        canvas.line([axis.x(vif)] * 2, [0, 3], GREY)
        canvas.text(axis.x(vif), 10, figures.plain(vif), "center", MUTED)
    return canvas.svg()
