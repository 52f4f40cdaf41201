"""The models that a reader might choose between, by their fit before and after adjusting for their size."""

from collections.abc import Sequence

from reportgen.plotting.axes import Axis, axis_strip, padded
from reportgen.plotting.canvas import GREY, INK, MUTED, WHITE, Canvas
from reportgen.plotting.chart import Chart, Columns, Strip, column_width
from reportgen.record.checks import ComparedModel, FitComparison
from reportgen.wording import figures
from reportgen.wording.checks import fits
from reportgen.wording.words import Words, capital

WIDTH = 170.0
MARGIN = 10.0  # Room for the arrow of a model that lies off the scale.
PITCH = 14.0
# One poor model must not make slivers of the differences between the good ones. A model is left off
# the scale if it would make the scale this many times as long, or more.
FAR_BELOW = 5.0


def fit_comparison(words: Words) -> Chart | None:
    """The chart of the fit-comparison check, or None if there is no model to compare with."""
    check = words.record.check(FitComparison)
    if check is None or check.reason:
        return None
    models = fits.shown_models(words, check)
    if len(models) < 2:
        return None
    audited, places = models[0], fits.places(check)
    axis = _axis(models)
    sizes = [f"{model.columns:,}" for model in models]
    scores = [_score_text(model, audited, places) for model in models]
    size_heading, score_heading = "Coefficients", "Adjusted (change)"
    columns = Columns(
        WIDTH, column_width([size_heading, *sizes]), column_width([score_heading, *scores], bold=True)
    )
    rows = [Strip("", detail=size_heading, value=score_heading, style="header", height=PITCH)]
    for model, size, score in zip(models, sizes, scores, strict=True):
        name = fits.model_name(words, model)
        plain = figures.near_one(model.r_squared, places)
        description = f"{name}: {words.r_squared} {plain}, adjusted {score}."
        canvas = Canvas(WIDTH, columns.height_for(name, least=PITCH), description)
        _draw(canvas, axis, model, audited, words.record.presentation.accent)
        rows.append(Strip(name, canvas, size, value=score, style="strong" if model is audited else "plain"))
    rows.append(Strip("", axis_strip(WIDTH, axis, axis.ticks()), style="axis"))
    legend = _legend(words, off_scale=any(_adjusted(model) < axis.low for model in models))
    return Chart(fits.finding(words, check), rows, columns, legend=legend)


def _adjusted(model: ComparedModel) -> float:
    return model.adj_r_squared or 0.0


def _score_text(model: ComparedModel, audited: ComparedModel, places: int) -> str:
    score = figures.near_one(model.adj_r_squared, places)
    if model is audited or model.adj_r_squared is None:
        return score
    return f"{score} ({figures.change(_adjusted(model) - _adjusted(audited), places)})"


def _axis(models: Sequence[ComparedModel]) -> Axis:
    """From the best fit down past the audited model and the next below it, and on while models are near."""
    high = max(max(model.r_squared or 0.0, _adjusted(model)) for model in models)
    low = _adjusted(models[0])
    lower = sorted((score for score in map(_adjusted, models) if score < low), reverse=True)
    has_company = len(lower) < len(models) - 1
    for score in lower:
        if has_company and high - score >= FAR_BELOW * (high - low):
            break
        low, has_company = score, True
    low, high = (
        padded(low, high, share=0.04) if high - low > figures.ROUNDING_OF_CHANGE else (low - 0.1, high)
    )
    return Axis(low, high, MARGIN, WIDTH - MARGIN)


def _draw(canvas: Canvas, axis: Axis, model: ComparedModel, audited: ComparedModel, accent: str) -> None:
    y = canvas.height / 2
    canvas.line([axis.place(_adjusted(audited))] * 2, [0, canvas.height], GREY, dashed=True)
    plain, adjusted = model.r_squared or 0.0, _adjusted(model)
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
