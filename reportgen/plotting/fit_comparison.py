"""R² beside adjusted R², with each model's change from the audited one on a common scale."""

from dataclasses import dataclass

from markupsafe import Markup

from reportgen.plotting.canvas import GREY, INK, MUTED, STRIP_WIDTH, Canvas, Chart, Strip
from reportgen.record.checks import ComparedModel, FitComparison
from reportgen.wording import figures
from reportgen.wording.checks import fits
from reportgen.wording.measure import text_width
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words, capital

HEIGHT = 19.0
PANEL_WIDTH = 174.0
PANEL_LEFTS = (0.0, STRIP_WIDTH - PANEL_WIDTH)  # One panel for each measure of fit.
ROUNDING_ERROR = 1e-12  # A smaller change is none, and must not be scaled up to a full bar.


@dataclass(frozen=True)
class _Score:
    """One measure of one model's fit, and its change from the audited model's."""

    value_text: str
    change: float
    change_text: str


@dataclass(frozen=True)
class _Panel:
    """Where a panel's parts lie, in points from its left edge."""

    value_right: float
    change_right: float
    zero: float
    points_per_unit: float


def fit_comparison(words: Words) -> Chart | None:
    """The chart of the fit-comparison check, or None if there is no model to compare with."""
    check = words.record.check(FitComparison)
    if check is None or check.reason:
        return None
    models = fits.shown_models(words, check)
    if len(models) < 2:
        return None
    audited, places = models[0], fits.places(check)
    scores = [_scores(model, audited, places) for model in models]
    panel = _lay_out(scores)
    measure = capital(words.r_squared)

    rows = [Strip("", _heading(panel, (measure, f"Adjusted {words.r_squared}")))]
    for model, (plain, adjusted) in zip(models, scores, strict=True):
        canvas = Canvas(STRIP_WIDTH, HEIGHT)
        for left, score in zip(PANEL_LEFTS, (plain, adjusted), strict=True):
            canvas.text(
                left + panel.value_right, HEIGHT / 2, score.value_text, "right", bold=model is audited
            )
            if model is not audited:
                _draw_change(canvas, left, panel, score, words.record.presentation.accent)
            canvas.line([left + panel.zero] * 2, [0, HEIGHT], INK)
        name = fits.model_name(words, model)
        description = f"{name}: {measure} {plain.value_text}, adjusted {adjusted.value_text}."
        rows.append(Strip(name, canvas.svg(description)))
    return Chart(fits.finding(words, check), rows, notes=[_note(check, models)])


def _scores(model: ComparedModel, audited: ComparedModel, places: int) -> tuple[_Score, _Score]:
    """The model's R² and its adjusted R², to this many decimal places."""

    def score(value: float | None, audited_value: float | None) -> _Score:
        change = (value or 0.0) - (audited_value or 0.0)
        return _Score(figures.near_one(value or 0.0, places), change, figures.change(change, places))

    return score(model.r_squared, audited.r_squared), score(model.adj_r_squared, audited.adj_r_squared)


def _lay_out(scores: list[tuple[_Score, _Score]]) -> _Panel:
    """The figures take the room that they need, and the bars the rest. The first model is the audited one."""
    every = [score for pair in scores for score in pair]
    compared = [score for pair in scores[1:] for score in pair]
    value_right = max(text_width(score.value_text, bold=True) for score in every) + 4
    change_right = value_right + max(text_width(score.change_text, bold=True) for score in compared) + 8
    bars_left = change_right + 7
    lowest = min(score.change for score in every)
    spread = max(score.change for score in every) - lowest
    points_per_unit = (PANEL_WIDTH - bars_left - 1) / spread if spread > ROUNDING_ERROR else 0.0
    return _Panel(value_right, change_right, bars_left - lowest * points_per_unit, points_per_unit)


def _heading(panel: _Panel, measures: tuple[str, str]) -> Markup:
    canvas = Canvas(STRIP_WIDTH, 24)
    for left, measure in zip(PANEL_LEFTS, measures, strict=True):
        canvas.text(left, 6, measure, bold=True, size=9.5)
        canvas.text(left + panel.value_right, 18, "value", "right", MUTED)
        canvas.text(left + panel.change_right, 18, "change", "right", MUTED)
    return canvas.svg()


def _draw_change(canvas: Canvas, left: float, panel: _Panel, score: _Score, accent: str) -> None:
    better = score.change > ROUNDING_ERROR
    y, zero = HEIGHT / 2, left + panel.zero
    canvas.text(left + panel.change_right, y, score.change_text, "right", accent if better else MUTED, better)
    canvas.bar(zero, zero + score.change * panel.points_per_unit, y, 9, accent if better else GREY)


def _note(check: FitComparison, shown: list[ComparedModel]) -> str:
    fitted_without = sum(model.kind == "without" for model in check.models)
    shown_without = sum(model.kind == "without" for model in shown)
    sentences = [
        "Bars show the change from the audited model, on one scale.",
        "A bar to the right of the line is a better fit.",
        *left_out(fitted_without - shown_without, "term", "The record has the fit without each."),
    ]
    return " ".join(sentences)
