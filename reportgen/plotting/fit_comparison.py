"""The models that a reader might choose between, by their fit before and after adjusting for their size."""

import math
from collections.abc import Sequence

from reportgen.plotting.axes import Axis, axis_strip, padded
from reportgen.plotting.canvas import GREY, INK, MUTED, WHITE, WIDEST, Canvas
from reportgen.plotting.chart import GUTTER, NAME_SIZE, Chart, Columns, Strip, Style, column_width
from reportgen.record.checks import FitComparison
from reportgen.wording import figures
from reportgen.wording.checks import fits
from reportgen.wording.checks.fits import Candidate
from reportgen.wording.measure import PAGE_WIDTH, text_width
from reportgen.wording.words import Words, capital

NARROWEST_PLOT = 160.0
MARGIN = 10.0  # Room for the arrow of a model that lies off the scale.
PITCH = 16.0
# One poor model must not make slivers of the differences between the good ones. A model is left off
# the scale if it would make the scale this many times as long, or more.
FAR_BELOW = 5.0
# So that a trifling difference looks trifling. It is a share of what the audited model explains or leaves
# unexplained, whichever is less.
SHORTEST_SCALE = 0.1


def fit_comparison(words: Words) -> Chart | None:
    """The chart of the fit-comparison check, or None if there is no model to compare with."""
    check = words.record.check(FitComparison)
    if check is None or check.reason:
        return None
    models = fits.candidates(words, check)
    if len(models) < 2:
        return None
    audited, places = models[0], fits.places(check)
    plains = [figures.near_one(model.r_squared, places) for model in models]
    scores = [_score_text(model, audited, places) for model in models]
    headings = (capital(words.r_squared), "Adjusted (change)")
    columns = _columns(models, [headings[0], *plains], [headings[1], *scores])
    axis = _axis(models, columns.plot)
    rows = [Strip("", detail=headings[0], value=headings[1], style="header", height=PITCH)]
    for model, plain, score in zip(models, plains, scores, strict=True):
        description = f"{model.name}: {words.r_squared} {plain}, adjusted {score}."
        canvas = Canvas(columns.plot, columns.height_for(model.name, least=PITCH), description)
        _draw(canvas, axis, model, audited, words.record.presentation.accent)
        style: Style = "strong" if model is audited else "plain"
        rows.append(Strip(model.name, canvas, plain, value=score, style=style))
    rows.append(Strip("", axis_strip(columns.plot, axis, axis.ticks()), style="axis"))
    legend = _legend(words, off_scale=any(model.adjusted < axis.low for model in models))
    return Chart(fits.finding(words, check, models), rows, columns, legend=legend)


def _columns(models: Sequence[Candidate], plains: Sequence[str], scores: Sequence[str]) -> Columns:
    """The plot takes what the texts leave."""
    detail, value = column_width(plains), column_width(scores, bold=True)
    names = max(text_width(model.name, NAME_SIZE) for model in models) + 2 * GUTTER
    plot = math.floor(PAGE_WIDTH - names - detail - value)
    return Columns(min(max(plot, NARROWEST_PLOT), WIDEST), detail, value)


def _score_text(model: Candidate, audited: Candidate, places: int) -> str:
    score = figures.near_one(model.adjusted, places)
    if model is audited:
        return score
    return f"{score} ({figures.change(model.adjusted - audited.adjusted, places)})"


def _axis(models: Sequence[Candidate], width: float) -> Axis:
    """From the best fit down until it holds most of the models, and on while the others are near."""
    audited = models[0].adjusted
    high = max(max(model.r_squared, model.adjusted) for model in models)
    low = min(
        audited, high - max(SHORTEST_SCALE * min(1 - audited, abs(audited)), figures.ROUNDING_OF_CHANGE)
    )
    lower = sorted((model.adjusted for model in models if model.adjusted < low), reverse=True)
    for place, score in enumerate(lower):
        few_remain = 2 * (len(lower) - place) < len(models)
        if few_remain and high - score >= FAR_BELOW * (high - low):
            break
        low = score
    return Axis(*padded(low, high, share=0.04), MARGIN, width - MARGIN)


def _draw(canvas: Canvas, axis: Axis, model: Candidate, audited: Candidate, accent: str) -> None:
    y = canvas.height / 2
    canvas.line([axis.place(audited.adjusted)] * 2, [0, canvas.height], GREY, dashed=True)
    plain, adjusted = model.r_squared, model.adjusted
    canvas.line([axis.place(adjusted), axis.place(plain)], [y, y], GREY, 0.9)
    if plain >= axis.low:
        canvas.diamond(axis.place(plain), y, MUTED)
    if adjusted >= axis.low:
        canvas.dot(axis.place(adjusted), y, accent, WHITE, radius=3.2)
    else:
        _draw_arrow(canvas, y)


def _draw_arrow(canvas: Canvas, y: float) -> None:
    canvas.line([2, MARGIN], [y, y], INK, 0.9)
    canvas.arrowhead(0, y, -1, INK)


def _legend(words: Words, off_scale: bool) -> list[Strip]:
    adjusted, plain, arrow = Canvas(8, 8), Canvas(8, 8), Canvas(MARGIN, 8)
    adjusted.dot(4, 4, words.record.presentation.accent, radius=2.8)
    plain.diamond(4, 4, MUTED)
    _draw_arrow(arrow, 4)
    legend = [
        Strip(f"Adjusted {words.r_squared}: further right is better", adjusted),
        Strip(f"{capital(words.r_squared)} before adjusting for size", plain),
    ]
    return [*legend, Strip("Far lower", arrow)] if off_scale else legend
