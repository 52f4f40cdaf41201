"""The parts of a finished chart, and the room that they take. The sizes are those of charts.css.j2."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from reportgen.plotting.canvas import MUTED, TEXT_SIZE, Canvas
from reportgen.wording.measure import PAGE_WIDTH, text_width, word_parts
from reportgen.wording.tables import Mark

TITLE_SIZE = 10.5
NAME_SIZE = 9.0
LINE_SPACING = 1.2  # As a multiple of the text's size.
GUTTER = 6.0  # After the text of each column.
INDENT = 8.0  # Of a member's name, under its heading.
SHAPE_WIDTH = 11.0  # Of the shape that goes before a mark's word.
KEY_GAP = 11.0  # Around each entry of a legend.
BLOCK_GAP = 3.0  # Between a chart's title, strips, caption, legend and notes.
MARGIN_ABOVE, MARGIN_BELOW = 10.0, 6.0
VERDICT_COLOURS = {
    "supported": "#1c6b40",
    "fragile": "#8a5a00",
    "contradicted": "#a72a22",
}

# A heading spans the chart, and a header names its columns. A stair has its label after its drawing.
Style = Literal["plain", "strong", "member", "heading", "header", "axis", "stair"]


@dataclass(frozen=True)
class Strip:
    """One row of a chart or of its legend. All but its drawing is set as the page's own text.

    From left to right: `label`, `detail`, the drawing or else the `remark`, `value` and `mark`.
    """

    label: str
    drawing: Canvas | None = None
    detail: str = ""
    remark: str = ""
    value: str = ""
    mark: Mark | None = None
    style: Style = "plain"
    shaded: bool = False
    anchor: str = ""  # The place in the report that the label leads to.
    height: float = 0.0  # Needed only if it has no drawing.

    @property
    def svg(self) -> Markup:
        """The drawing, if it has one."""
        return self.drawing.svg() if self.drawing else Markup()

    @property
    def room(self) -> float:
        """Its height."""
        return self.drawing.height if self.drawing else self.height


@dataclass(frozen=True)
class Columns:
    """The widths of a chart's columns, in points. One of no width is left out, and labels get the rest."""

    plot: float
    detail: float = 0.0
    value: float = 0.0
    mark: float = 0.0

    @property
    def label(self) -> float:
        """The least room that the labels have."""
        return PAGE_WIDTH - self.detail - self.plot - self.value - self.mark

    def height_for(self, label: str, detail: str = "", least: float = 0.0, style: Style = "plain") -> float:
        """The height of a strip whose texts may wrap."""
        room = self.label - GUTTER - (INDENT if style == "member" else 0.0)
        lines = len(wrapped(label, room, NAME_SIZE, bold=style == "strong"))
        if detail:
            lines = max(lines, len(wrapped(detail, self.detail - GUTTER, TEXT_SIZE)))
        return max(least, lines * NAME_SIZE * LINE_SPACING + (2.0 if lines > 1 else 0.0))


@dataclass(frozen=True)
class Chart:
    """What a template needs to show a chart. Its title states the finding.

    It is either `rows` in `columns`, or one `drawing` with `y_title` above it. `x_title` goes beneath.
    """

    title: str
    rows: Sequence[Strip] = ()
    columns: Columns = Columns(plot=0.0)
    drawing: Canvas | None = None
    x_title: str = ""
    y_title: str = ""
    legend: Sequence[Strip] = ()
    notes: Sequence[str] = ()

    @property
    def figure(self) -> Markup:
        """The drawing of a chart that is not in rows."""
        return self.drawing.svg() if self.drawing else Markup()

    @property
    def height(self) -> float:
        """The room that it takes at the page's full width, with its margins."""
        height = MARGIN_ABOVE + _text_height(self.title, TITLE_SIZE, bold=True) + MARGIN_BELOW
        height += sum(row.room for row in self.rows) + (self.drawing.height if self.drawing else 0.0)
        height += sum(_text_height(text, TEXT_SIZE) for text in (self.x_title, self.y_title, *self.notes))
        if self.legend:
            height += len(legend_lines(self.legend)) * TEXT_SIZE * LINE_SPACING + BLOCK_GAP
        return height


def colour_of(mark: Mark) -> str:
    """The colour of a mark's word, for the drawing that goes with it."""
    return VERDICT_COLOURS.get(mark.key, MUTED)


def column_width(texts: Sequence[str], bold: bool = False) -> float:
    """The width of a column that holds each of these texts on one line, or 0 if all are empty."""
    widest = max((text_width(text, TEXT_SIZE, bold) for text in texts), default=0.0)
    return round(widest + GUTTER + 1.5) if widest else 0.0


def key_width(key: Strip) -> float:
    """The room that one entry takes in a legend."""
    return (key.drawing.width if key.drawing else 0.0) + text_width(key.label) + KEY_GAP


def legend_lines(legend: Sequence[Strip]) -> list[list[Strip]]:
    """The entries of a legend, on as many lines as they need."""
    lines: list[list[Strip]] = [[]]
    for key in legend:
        if lines[-1] and sum(map(key_width, [*lines[-1], key])) > PAGE_WIDTH:
            lines.append([])
        lines[-1].append(key)
    return lines


def wrapped(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    """The text in lines of this width. As on the page, a word that is too long for a line is broken."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size, bold) <= width:
            lines[-1] += f" {word}"
        elif text_width(word, size, bold) <= width:
            lines.append(word)
        else:
            lines += _broken(word, width, size, bold)
    return lines


def _broken(word: str, width: float, size: float, bold: bool) -> list[str]:
    """It breaks between its parts, and within a part only if that is itself too long."""
    pieces = [""]
    for part in word_parts(word):
        for piece in [part] if text_width(part, size, bold) <= width else part:
            if pieces[-1] and text_width(pieces[-1] + piece, size, bold) > width:
                pieces.append("")
            pieces[-1] += piece
    return pieces


def _text_height(text: str, size: float, bold: bool = False) -> float:
    if not text:
        return 0.0
    return len(wrapped(text, PAGE_WIDTH, size, bold)) * size * LINE_SPACING + BLOCK_GAP
