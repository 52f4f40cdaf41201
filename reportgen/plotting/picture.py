"""A whole chart as one drawing, for a format that has no page of text to set its labels in."""

from collections.abc import Sequence

from reportgen.plotting.canvas import INK, MUTED, TEXT_SIZE, Alignment, Canvas
from reportgen.plotting.chart import (
    BLOCK_GAP,
    GUTTER,
    INDENT,
    LINE_SPACING,
    NAME_SIZE,
    Chart,
    Columns,
    Strip,
    colour_of,
    key_width,
    legend_lines,
    wrapped,
)
from reportgen.wording.measure import PAGE_WIDTH

SHADE = "#f1f4f7"
EDGE = GUTTER / 2
LINE = TEXT_SIZE * LINE_SPACING


def picture(chart: Chart) -> Canvas:
    """All but the chart's title and notes, which belong in the document's text.

    `Canvas.svg` and `png.png` turn it into a file. Its description is the alternative text.
    """
    drawings = [chart.drawing, *(row.drawing for row in chart.rows)]
    descriptions = [each.description for each in drawings if each and each.description]
    width = chart.drawing.width if chart.drawing else PAGE_WIDTH
    canvas = Canvas(width, 0.0, " ".join(descriptions) or chart.title)
    _add_text(canvas, chart.y_title, "start")
    if chart.drawing:
        canvas.inset(0.0, canvas.height, chart.drawing)
        canvas.height += chart.drawing.height
    for row in chart.rows:
        _add_strip(canvas, row, chart.columns)
    _add_text(canvas, chart.x_title, "middle")
    if chart.legend:
        _add_legend(canvas, chart.legend)
    return canvas


def _add_text(canvas: Canvas, text: str, align: Alignment) -> None:
    """Like the other functions here, it writes at the bottom of the canvas and makes it that much taller."""
    for line in wrapped(text, canvas.width, TEXT_SIZE):
        x = canvas.width / 2 if align == "middle" else 0.0
        canvas.text(x, canvas.height + BLOCK_GAP + LINE / 2, line, align, MUTED)
        canvas.height += LINE + BLOCK_GAP


def _add_strip(canvas: Canvas, row: Strip, columns: Columns) -> None:
    top = canvas.height
    canvas.height += row.room
    y, strong = top + row.room / 2, row.style == "strong"
    if row.shaded:
        canvas.box(0, canvas.width, top, canvas.height, SHADE, SHADE, width=0.3)
    if row.style == "heading":
        lines = wrapped(row.label, PAGE_WIDTH - GUTTER, TEXT_SIZE, bold=True)
        for line, line_y in zip(lines, _centred(len(lines), y, TEXT_SIZE), strict=True):
            canvas.text(EDGE, line_y, line, bold=True)
        return
    if row.style == "stair" and row.drawing:
        canvas.inset(0.0, top, row.drawing)
        canvas.text(row.drawing.width + EDGE, y, row.label, size=NAME_SIZE)
        return

    indent = INDENT if row.style == "member" else 0.0
    names = wrapped(row.label, columns.label - GUTTER - indent, NAME_SIZE, strong)
    for name, line_y in zip(names, _centred(len(names), y), strict=True):
        canvas.text(EDGE + indent, line_y, name, bold=strong, size=NAME_SIZE)
    left = columns.label + columns.detail
    details = wrapped(row.detail, columns.detail - GUTTER, TEXT_SIZE)
    for detail, line_y in zip(details, _centred(len(details), y), strict=True):
        canvas.text(left - GUTTER, line_y, detail, "end", MUTED)
    if row.drawing:
        canvas.inset(left, top, row.drawing)
    elif row.remark:
        canvas.text(left + columns.plot / 2, y, row.remark, "middle", MUTED)
    right = left + columns.plot + columns.value
    if row.value:
        canvas.text(right - GUTTER, y, row.value, "end", MUTED if row.style == "header" else INK, strong)
    if row.mark:
        shape = row.mark.shape
        canvas.text(right, y, f"{shape} {row.mark.word}", colour=colour_of(row.mark), bold=shape != "○")


def _centred(count: int, y: float, size: float = NAME_SIZE) -> list[float]:
    """Where each of some lines lies, if together they are centred on `y`."""
    return [y + (line - (count - 1) / 2) * size * LINE_SPACING for line in range(count)]


def _add_legend(canvas: Canvas, legend: Sequence[Strip]) -> None:
    for keys in legend_lines(legend):
        x, y = (canvas.width - sum(map(key_width, keys))) / 2, canvas.height + BLOCK_GAP + LINE / 2
        for key in keys:
            if key.drawing:
                canvas.inset(x, y - key.drawing.height / 2, key.drawing)
                canvas.text(x + key.drawing.width + EDGE, y, key.label, colour=MUTED)
            x += key_width(key)
        canvas.height += LINE + BLOCK_GAP
