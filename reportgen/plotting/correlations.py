"""The correlation matrix, with each group as a block."""

from reportgen.plotting.canvas import INK, MUTED, WHITE, Canvas, Chart, fits_in_chart, tint
from reportgen.record.checks import PairCorrelation
from reportgen.wording import figures
from reportgen.wording.checks.inputs import correlation
from reportgen.wording.measure import text_width
from reportgen.wording.words import Words, left_out

MOST_WITH_FIGURES = 14
NAME_WIDTH = 120.0


def correlations(words: Words) -> Chart | None:
    record, check = words.record, words.record.check(PairCorrelation)
    if check is None or check.reason or not (check.status.severity or record.groups):
        return None
    names, count = [words.term(name) for name in check.order], len(check.order)
    with_figures = count <= MOST_WITH_FIGURES
    named = all(fits_in_chart(name, NAME_WIDTH) for name in names)
    labels = [f"{k}. {name}" if named else str(k) for k, name in enumerate(names, start=1)]
    left, top = max(map(text_width, labels)) + 8, 14.0
    width, height = (
        (
            46.0 if count <= 5 else 36.0 if count <= 8 else 27.0 if count <= 12 else 25.0,
            18.0 if count <= 8 else 15.0,
        )
        if with_figures
        else (13.0, 11.0)
    )
    canvas, accent = Canvas(left + count * width + 2, top + count * height + 2), record.presentation.accent
    for i, line in enumerate(check.matrix):
        y = top + i * height
        canvas.text(0, y + height / 2, labels[i], "left", size=8.5 if with_figures else 8)
        canvas.text(left + (i + 0.5) * width, 6, str(i + 1), "center", MUTED, size=8.5 if with_figures else 8)
        for j, value in enumerate(line):
            x, strength = left + j * width, value**2
            canvas.box(
                x + 0.4,
                x + width - 0.4,
                y + 0.4,
                y + height - 0.4,
                "#e9ebee" if i == j else tint(accent, 0.03 + 0.97 * strength),
            )
            if with_figures and i != j:
                text = correlation(words, value)
                if text_width(text, 8) > width - 1:
                    text = "<−0.99" if value < 0 else ">0.99"
                    text = text if abs(value) > 0.99 else correlation(words, value).replace("0.", ".")
                canvas.text(
                    x + width / 2, y + height / 2, text, "center", WHITE if strength > 0.6 else INK, size=8
                )
    blocks = [[k for k, name in enumerate(check.order) if name in group.members] for group in record.groups]
    for block in filter(None, blocks):
        low, high = min(block), max(block) + 1
        canvas.box(
            left + low * width,
            left + high * width,
            top + low * height,
            top + high * height,
            edge=INK,
            width=1.3,
        )

    top_pair = check.pairs[0]
    title = (
        f"The closest pair is {words.terms(top_pair.terms)}, at {correlation(words, top_pair.correlation)}"
    )
    if not check.flagged_count:
        title = (
            f"No pair reaches {figures.plain(record.options.thresholds.pair_correlation.review)}, yet the"
            " inputs overlap as a group"
        )
    notes = ["Darker is stronger, whatever the sign.", *["An outline marks a group."] * bool(record.groups)]
    if any(record.terms[name].df > 1 for name in check.order):
        notes.append("For a term of several columns, the figure is the canonical correlation.")
    notes += left_out(len(record.terms) - count, "term", "")
    key = [] if named else [f"{k}. {name}" for k, name in enumerate(names, start=1)]
    return Chart(
        title, figure=canvas.svg(f"Correlations of {count} terms. {title}."), notes=[*key, " ".join(notes)]
    )
