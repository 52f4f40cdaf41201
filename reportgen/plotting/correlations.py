"""The correlations as a triangle. Each name stands at the end of its row, and at the head of its column."""

from collections.abc import Sequence
from typing import NamedTuple

from reportgen.plotting.canvas import INK, WHITE, Canvas, tint
from reportgen.plotting.chart import Chart, Strip
from reportgen.record.checks import PairCorrelation
from reportgen.wording import anchors, figures
from reportgen.wording.checks.inputs import FEWEST_CHARTED_TERMS, MOST_TERMS_WITH_FIGURES, correlation
from reportgen.wording.measure import text_width
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words

WIDEST_ROW = 234.0  # Leaves room for a name on a phone.
WIDEST_CELL = 40.0
GAP = 0.4  # Around each cell.
NEGATIVE = "#a8480f"
PALEST_TINT = 0.05
# Weaker correlations are pale, with dark figures, and stronger ones dark, with white figures. The tints
# between the two are skipped, because neither colour could be read on them.
DARK_FROM = 0.8
SKIPPED_TINTS = 0.3
WEAKEST_WITH_SIGN = 0.1  # A cell with no figure has a dash if its correlation is below minus this.
KEY = (-1.0, -0.7, 0.0, 0.7, 1.0)


class _Cell(NamedTuple):
    width: float
    height: float
    holds_figure: bool


def correlations(words: Words) -> Chart | None:
    """The chart of the pair-correlation check, or None if no pair is flagged and there is no group."""
    record = words.record
    check = record.check(PairCorrelation)
    if (
        check is None
        or len(check.order) < FEWEST_CHARTED_TERMS
        or not (check.status.severity or record.groups)
    ):
        return None
    terms = len(check.order)
    holds_figure = terms <= MOST_TERMS_WITH_FIGURES
    cell = _Cell(min(WIDEST_ROW / (terms - 1), WIDEST_CELL), 13.0 if holds_figure else 11.0, holds_figure)
    outlines = _outlines(words, check.order)
    rows = [_strip(words, check, row, cell, outlines) for row in range(terms)]
    legend = _legend(words, has_outline=bool(outlines))
    return Chart(_title(words, check), rows, legend=legend, notes=[_note(words, check)])


def _outlines(words: Words, order: Sequence[str]) -> list[range]:
    """The rows of each block, or of each group that has none."""
    outlines = []
    for group in words.record.groups:
        for members in [block.members for block in group.blocks] or [group.members]:
            rows = [row for row, name in enumerate(order) if name in members]
            if len(rows) > 1 and rows[-1] - rows[0] == len(rows) - 1:
                outlines.append(range(rows[0], rows[-1] + 1))
    return outlines


def _strip(words: Words, check: PairCorrelation, row: int, cell: _Cell, outlines: Sequence[range]) -> Strip:
    name, values = words.term(check.order[row]), check.matrix[row][:row]
    canvas = Canvas(row * cell.width + 1, cell.height, _description(words, check, row))
    for column, value in enumerate(values):
        _draw_cell(canvas, words, column * cell.width + 0.5, cell, value)
    for outline in outlines:
        if row in outline[1:]:
            _draw_outline(canvas, cell, row, outline)
    anchor = anchors.of_term(words.record, check.order[row])
    return Strip(name, canvas, style="stair", anchor=anchor)


def _description(words: Words, check: PairCorrelation, row: int) -> str:
    pairs = zip(check.order[:row], check.matrix[row], strict=False)
    texts = [f"{correlation(words, value)} with {words.term(other)}" for other, value in pairs]
    return f"{words.term(check.order[row])}: {', '.join(texts)}." if texts else ""


def _draw_cell(canvas: Canvas, words: Words, left: float, cell: _Cell, value: float) -> None:
    """A negative correlation has a minus sign as well as a colour of its own, for a page in greyscale."""
    colour = NEGATIVE if value < 0 else words.record.presentation.accent
    is_dark, strength = abs(value) >= DARK_FROM, (1 - SKIPPED_TINTS - PALEST_TINT) * min(value**2, 1.0)
    fill = tint(colour, PALEST_TINT + strength + (SKIPPED_TINTS if is_dark else 0.0))
    canvas.box(left + GAP, left + cell.width - GAP, GAP, cell.height - GAP, fill)
    x, y, ink = left + cell.width / 2, cell.height / 2, WHITE if is_dark else INK
    if cell.holds_figure:
        canvas.text(x, y, _cell_text(words, value, room=cell.width - 1), "middle", ink)
    elif value < -WEAKEST_WITH_SIGN:
        canvas.line([x - 2.5, x + 2.5], [y, y], ink, 0.9)


def _draw_outline(canvas: Canvas, cell: _Cell, row: int, outline: range) -> None:
    """This row's part of the line around a block's staircase of cells."""
    left, right = outline[0] * cell.width + 0.5, row * cell.width + 0.5
    top, bottom = 0.5, cell.height - 0.5
    canvas.line([left, left], [0, cell.height], INK, 1.0)
    canvas.line([right - cell.width - 0.5, right, right], [top, top, cell.height], INK, 1.0)
    if row == outline[-1]:
        canvas.line([left, right], [bottom, bottom], INK, 1.0)


def _cell_text(words: Words, value: float, room: float) -> str:
    """The correlation, shortened if it is wider than its cell. Cutting digits off never crosses a limit."""
    text = correlation(words, value)
    if max(text_width(text), text_width("−0.00")) <= room:
        return text
    whole, point, decimals = text.partition(".")
    return f"{whole.replace('0', '')}{point}{decimals[:2]}"


def _legend(words: Words, has_outline: bool) -> list[Strip]:
    keys = []
    for value in KEY:
        swatch = Canvas(12, 9)
        _draw_cell(swatch, words, 0, _Cell(12, 9, holds_figure=False), value)
        ends = {-1.0: "−1: one falls as the other rises", 1.0: "1: they rise together"}
        keys.append(Strip(ends.get(value, figures.plain(value)), swatch))
    if has_outline:
        outline = Canvas(12, 9)
        outline.box(0.5, 11.5, 0.5, 8.5, edge=INK, width=1.0)
        keys.append(Strip("Inputs that overlap", outline))
    return keys


def _title(words: Words, check: PairCorrelation) -> str:
    if not check.flagged_count:
        limit = figures.plain(words.record.options.thresholds.pair_correlation.review)
        return f"No pair reaches {limit}, yet the inputs overlap as a group"
    closest = check.pairs[0]
    return f"The closest pair is {words.terms(closest.terms)}, at {correlation(words, closest.correlation)}"


def _note(words: Words, check: PairCorrelation) -> str:
    record = words.record
    sentences = ["Each cell is the correlation of the name at the end of its row with the name above it."]
    if any(record.terms[name].df > 1 for name in check.order):
        sentences.append("For a category or a curve, it is the strongest that it can reach, and has no sign.")
    compared = round((1 + (1 + 8 * check.pair_count) ** 0.5) / 2)  # n terms make n(n − 1)/2 pairs.
    sentences += left_out(compared - len(check.order), "term", "")
    return " ".join(sentences).strip()
