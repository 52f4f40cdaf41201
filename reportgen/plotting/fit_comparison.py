"""R² beside adjusted R², with each model's change from the audited one on a common scale."""

from reportgen.plotting.canvas import GREY, INK, MUTED, STRIP_WIDTH, Canvas, Chart, Row
from reportgen.record.checks import FitComparison
from reportgen.wording import figures
from reportgen.wording.checks import fits
from reportgen.wording.measure import text_width
from reportgen.wording.words import Words, capital, left_out

HEIGHT = 19.0
PANEL, GUTTER = 174.0, 12.0


def fit_comparison(words: Words) -> Chart | None:
    check = words.record.check(FitComparison)
    if check is None or check.reason or len(models := fits.shown_models(words, check)) < 2:
        return None
    places, accent = fits.places(check), words.record.presentation.accent
    names = (capital(words.r_squared), f"Adjusted {words.r_squared}")
    scores = [(model.r_squared or 0.0, model.adj_r_squared or 0.0) for model in models]
    changes = [[value - full for value, full in zip(pair, scores[0], strict=True)] for pair in scores]
    value_texts = [[figures.near_one(value, places) for value in pair] for pair in scores]
    change_texts = [[figures.change(change, places) for change in pair] for pair in changes]
    value_width = max(text_width(text) for pair in value_texts for text in pair) + 4
    change_width = max(text_width(text) for pair in change_texts[1:] for text in pair) + 8
    fall, rise = (max(side * change for pair in changes for change in pair) for side in (-1, 1))
    start = value_width + change_width + 7
    scale = (PANEL - start - 1) / (fall + rise) if fall + rise > 1e-12 else 0.0

    heading = Canvas(STRIP_WIDTH, 24)
    for panel, name in enumerate(names):
        left = panel * (PANEL + GUTTER)
        heading.text(left, 6, name, bold=True, size=9.5)
        heading.text(left + value_width, 18, "value", "right", MUTED)
        heading.text(left + value_width + change_width, 18, "change", "right", MUTED)
    rows = [Row("", heading.svg())]
    for k, model in enumerate(models):
        canvas = Canvas(STRIP_WIDTH, HEIGHT)
        for panel, change in enumerate(changes[k]):
            left, y = panel * (PANEL + GUTTER), HEIGHT / 2
            zero, gains = left + start + fall * scale, change > 1e-12
            canvas.text(left + value_width, y, value_texts[k][panel], "right", bold=not k)
            if k:
                canvas.text(
                    left + value_width + change_width,
                    y,
                    change_texts[k][panel],
                    "right",
                    accent if gains else MUTED,
                    gains,
                )
                canvas.bar(zero, zero + change * scale, y, 9, accent if gains else GREY)
            canvas.line([zero, zero], [0, HEIGHT], INK, 0.6)
        name = fits.model_name(words, model)
        rows.append(
            Row(name, canvas.svg(f"{name}: {names[0]} {value_texts[k][0]}, adjusted {value_texts[k][1]}."))
        )
    notes = [
        "Bars show the change from the audited model, on one scale. A bar to the right of the line is a"
        " better fit."
    ]
    dropped = [sum(model.kind == "without" for model in among) for among in (check.models, models)]
    notes += left_out(dropped[0] - dropped[1], "term", "The record has the fit without each.")
    return Chart(fits.finding(words, check), rows, notes=[" ".join(notes)])
