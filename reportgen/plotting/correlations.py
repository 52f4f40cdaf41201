"""The correlation matrix, with each group as a block."""

from typing import NamedTuple

from reportgen.plotting.canvas import INK, MUTED, TEXT_SIZE, WHITE, Canvas, Chart, fits_in_chart, tint
from reportgen.record.checks import PairCorrelation
from reportgen.wording import figures
from reportgen.wording.checks.inputs import correlation
from reportgen.wording.measure import text_width
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words

NAME_WIDTH = 120.0
TOP = 14.0  # Room for the columns' numbers.
GAP = 0.4  # Around each cell.
SMALL_TEXT = 8.0
DIAGONAL = "#e9ebee"
PALEST_TINT = 0.03
DARK_CELL = 0.6  # Above this squared correlation, a cell's figure is white.


class _CellSize(NamedTuple):
    width: float
    height: float
    holds_figure: bool = True


# By the most terms that each size is used for.
_CELL_SIZES = {5: _CellSize(46, 18), 8: _CellSize(36, 18), 12: _CellSize(27, 15), 14: _CellSize(25, 15)}
_SMALLEST_CELL = _CellSize(13, 11, holds_figure=False)


def correlations(words: Words) -> Chart | None:
    """The chart of the pair-correlation check, or None if no pair is flagged and there is no group."""
    record = words.record
    check = record.check(PairCorrelation)
    if check is None or check.reason or not (check.status.severity or record.groups):
        return None
    names = [words.term(name) for name in check.order]
    numbered_names = [f"{number}. {name}" for number, name in enumerate(names, start=1)]
    if all(fits_in_chart(name, NAME_WIDTH) for name in names):
        labels, key = numbered_names, []
    else:
        labels, key = [str(number) for number in range(1, len(names) + 1)], numbered_names
    title = _title(words, check)
    figure = _matrix(words, check, labels).svg(f"Correlations of {len(names)} terms. {title}.")
    return Chart(title, figure=figure, notes=[*key, _note(words, check)])


def _cell_size(terms: int) -> _CellSize:
    for most_terms, size in _CELL_SIZES.items():
        if terms <= most_terms:
            return size
    return _SMALLEST_CELL


def _matrix(words: Words, check: PairCorrelation, labels: list[str]) -> Canvas:
    terms = len(labels)
    width, height, holds_figure = _cell_size(terms)
    label_size = TEXT_SIZE if holds_figure else SMALL_TEXT
    left = max(map(text_width, labels)) + 8
    accent = words.record.presentation.accent
    canvas = Canvas(left + terms * width + 2, TOP + terms * height + 2)

    for row, values in enumerate(check.matrix):
        y = TOP + row * height
        canvas.text(0, y + height / 2, labels[row], size=label_size)
        canvas.text(left + (row + 0.5) * width, 6, str(row + 1), "center", MUTED, size=label_size)
        for column, value in enumerate(values):
            x = left + column * width
            strength = value**2
            fill = DIAGONAL if row == column else tint(accent, PALEST_TINT + (1 - PALEST_TINT) * strength)
            canvas.box(x + GAP, x + width - GAP, y + GAP, y + height - GAP, fill)
            if holds_figure and row != column:
                text = _cell_text(words, value, room=width - 1)
                colour = WHITE if strength > DARK_CELL else INK
                canvas.text(x + width / 2, y + height / 2, text, "center", colour, size=SMALL_TEXT)

    for group in words.record.groups:
        positions = [position for position, name in enumerate(check.order) if name in group.members]
        if positions:
            start, end = min(positions), max(positions) + 1
            outline = (left + start * width, left + end * width, TOP + start * height, TOP + end * height)
            canvas.box(*outline, edge=INK, width=1.3)
    return canvas


def _cell_text(words: Words, value: float, room: float) -> str:
    """The correlation, shortened if it is wider than its cell."""
    text = correlation(words, value)
    if text_width(text, SMALL_TEXT) <= room:
        return text
    if value > 0.99:
        return ">0.99"
    if value < -0.99:
        return "<−0.99"
    return text.replace("0.", ".")


def _title(words: Words, check: PairCorrelation) -> str:
    if not check.flagged_count:
        limit = figures.plain(words.record.options.thresholds.pair_correlation.review)
        return f"No pair reaches {limit}, yet the inputs overlap as a group"
    closest = check.pairs[0]
    return f"The closest pair is {words.terms(closest.terms)}, at {correlation(words, closest.correlation)}"


def _note(words: Words, check: PairCorrelation) -> str:
    record = words.record
    sentences = ["Darker is stronger, whatever the sign."]
    if record.groups:
        sentences.append("An outline marks a group.")
    if any(record.terms[name].df > 1 for name in check.order):
        sentences.append("For a term of several columns, the figure is the canonical correlation.")
    sentences += left_out(len(record.terms) - len(check.order), "term", "")
    return " ".join(sentences)
