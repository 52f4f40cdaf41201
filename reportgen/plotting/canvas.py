"""A drawing surface measured in points, and the parts of a finished chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform

from reportgen.plotting.inline_svg import inline_svg
from reportgen.resources import FONT_FAMILY, REGULAR, SEMIBOLD, font_file
from reportgen.wording.measure import text_width

INK = "#1d232b"
MUTED = "#565f6b"
GREY = "#8b939e"
RULE = "#d5d9de"
WHITE = "#ffffff"

POINTS_PER_INCH = 72
STRIP_WIDTH = 360.0
TEXT_SIZE = 8.5
MARKER_RADIUS = 2.4
DASH_LENGTH = 2.0
THINNEST_BAR = 1.0
HALF_DIGIT_HEIGHT = 0.33  # As a share of the text's size.

Alignment = Literal["left", "center", "right"]
Shape = Literal["circle", "diamond"]
_OUTLINES: dict[Shape, list[tuple[float, float]]] = {
    "circle": [(math.cos(k * math.pi / 8), math.sin(k * math.pi / 8)) for k in range(16)],
    "diamond": [(1.2, 0.0), (0.0, 1.2), (-1.2, 0.0), (0.0, -1.2)],
}


@dataclass(frozen=True)
class Strip:
    """One row of a chart or of its legend: a label, which is set as page text, and its drawing."""

    label: str
    svg: Markup


@dataclass(frozen=True)
class Chart:
    """What a template needs to show a chart. Its title states the finding."""

    title: str
    rows: Sequence[Strip] = ()
    figure: Markup | None = None  # For a chart that is not in rows.
    legend: Sequence[Strip] = ()
    notes: Sequence[str] = ()


def fits_in_chart(name: str, width: float) -> bool:
    """Whether a user's name can be drawn. SVG text is not shaped, so other scripts go in the page's text."""
    glyphs = get_font(font_file(REGULAR, "ttf"))
    return text_width(name) <= width and all(glyphs.get_char_index(ord(each)) for each in name)


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white. A strength of 0 gives white, and 1 the colour itself."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


@cache
def _font(bold: bool, size: float) -> FontProperties:
    return FontProperties(
        family=[FONT_FAMILY],
        style="normal",
        variant="normal",
        stretch="normal",
        weight="semibold" if bold else "normal",  # matplotlib 3.10.0 cannot write a number as SVG.
        size=size,
        fname=font_file(SEMIBOLD if bold else REGULAR, "ttf"),
    )


class Canvas:
    """x runs right and y down, in points. Every style is explicit, so a user's matplotlibrc has no say.

    What is drawn later lies on top.
    """

    def __init__(self, width: float, height: float) -> None:
        self.width = width
        self.height = height
        inches = (width / POINTS_PER_INCH, height / POINTS_PER_INCH)
        self._figure = Figure(inches, dpi=POINTS_PER_INCH, frameon=False)
        self._figure.set_layout_engine("none")

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: str, width: float = 0.6, dashed: bool = False
    ) -> None:
        """Draws a line through the points."""
        line = Line2D(
            xs,
            self._from_bottom(ys),
            color=colour,
            linewidth=width,
            linestyle="-",
            marker="",
            solid_capstyle="butt",
            solid_joinstyle="round",
            dash_capstyle="butt",
            dash_joinstyle="round",
        )
        if dashed:
            line.set_dashes([DASH_LENGTH / width] * 2)  # matplotlib scales dashes by the line's width.
        self._add(line)

    def polygon(
        self,
        xs: Sequence[float],
        ys: Sequence[float],
        fill: str = "none",
        edge: str = "none",
        width: float = 0.8,
    ) -> None:
        """Draws a closed shape with these corners. `width` is that of its edge."""
        corners = list(zip(xs, self._from_bottom(ys), strict=True))
        self._add(Polygon(corners, facecolor=fill, edgecolor=edge, linewidth=width))

    def box(
        self,
        left: float,
        right: float,
        top: float,
        bottom: float,
        fill: str = "none",
        edge: str = "none",
        width: float = 0.8,
    ) -> None:
        """Draws a rectangle. `width` is that of its edge."""
        self.polygon([left, right, right, left], [top, top, bottom, bottom], fill, edge, width)

    def bar(self, start: float, end: float, y: float, thickness: float, fill: str) -> None:
        """Draws a horizontal bar centred on `y`. It is never too short to see."""
        middle = (start + end) / 2
        half = max(abs(end - start), THINNEST_BAR) / 2
        self.box(middle - half, middle + half, y - thickness / 2, y + thickness / 2, fill)

    def marker(self, x: float, y: float, shape: Shape, edge: str) -> None:
        """Draws a small white shape with an edge of this colour."""
        xs = [x + MARKER_RADIUS * dx for dx, _ in _OUTLINES[shape]]
        ys = [y + MARKER_RADIUS * dy for _, dy in _OUTLINES[shape]]
        self.polygon(xs, ys, WHITE, edge, width=0.9)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        align: Alignment = "left",
        colour: str = INK,
        bold: bool = False,
        size: float = TEXT_SIZE,
        upwards: bool = False,
    ) -> None:
        """Writes one line. The point lies at half the height of its digits."""
        if upwards:
            x += HALF_DIGIT_HEIGHT * size
        else:
            y += HALF_DIGIT_HEIGHT * size
        self._add(
            Text(
                x,
                self.height - y,
                text,
                color=colour,
                fontproperties=_font(bold, size),
                parse_math=False,
                usetex=False,
                horizontalalignment=align,
                verticalalignment="baseline",
                rotation=90 if upwards else 0,
                rotation_mode="anchor",
            )
        )

    def svg(self, description: str = "") -> Markup:
        """Inline SVG with this alternative text. With none, it is hidden from screen readers."""
        return inline_svg(self._figure, description)

    def _add(self, artist: Artist) -> None:
        artist.set(transform=IdentityTransform(), zorder=len(self._figure.artists), clip_on=False)
        artist.set_path_effects([])
        artist.set_sketch_params(None)
        self._figure.add_artist(artist)

    def _from_bottom(self, ys: Sequence[float]) -> list[float]:
        return [self.height - y for y in ys]
