"""A drawing surface measured in points, and the parts of a finished chart."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform

from reportgen.resources import FONT_FAMILY, font_file
from reportgen.wording.measure import text_width

INK, MUTED, GREY, RULE, WHITE = "#1d232b", "#565f6b", "#8b939e", "#d5d9de", "#ffffff"
STRIP_WIDTH = 360.0
TEXT_SIZE = 8.5
_SHAPES = {
    "circle": [(math.cos(k * math.pi / 8), math.sin(k * math.pi / 8)) for k in range(16)],
    "diamond": [(1.2, 0.0), (0.0, 1.2), (-1.2, 0.0), (0.0, -1.2)],
}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "path.simplify": False,
    "path.sketch": None,
    "path.effects": [],
}


@dataclass(frozen=True)
class Row:
    label: str
    svg: Markup


@dataclass(frozen=True)
class Chart:
    title: str  # The finding.
    rows: Sequence[Row] = ()
    figure: Markup | None = None  # For a chart that is not in rows.
    legend: Sequence[Row] = ()
    notes: Sequence[str] = ()


@cache
def _font(weight: int, size: float) -> FontProperties:
    return FontProperties(
        family=[FONT_FAMILY, "sans-serif"], weight=weight, size=size, fname=font_file(weight, "ttf")
    )


def fits_in_chart(name: str, width: float) -> bool:
    """Whether a user's name can be drawn. SVG text is not shaped, so other scripts go in the page's text."""
    glyphs = get_font(font_file(400, "ttf"))
    return text_width(name) <= width and all(glyphs.get_char_index(ord(each)) for each in name)


def tint(colour: str, strength: float) -> str:
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


class Canvas:
    """x runs right and y down, in points. Every style is explicit, so a user's matplotlibrc has no say."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._figure = Figure((width / 72, height / 72), dpi=72, frameon=False)
        self._figure.set_layout_engine("none")
        self._order = 0

    def _add(self, artist: Any) -> None:
        self._order += 1
        artist.set(transform=IdentityTransform(), zorder=self._order, clip_on=False)
        self._figure.add_artist(artist)

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: str, width: float = 0.6, dashed: bool = False
    ) -> None:
        style: Any = (0, (2 / width, 2 / width)) if dashed else "-"
        self._add(
            Line2D(
                xs,
                self._up(ys),
                color=colour,
                linewidth=width,
                linestyle=style,
                marker="",
                solid_capstyle="butt",
            )
        )

    def polygon(
        self,
        xs: Sequence[float],
        ys: Sequence[float],
        fill: str = "none",
        edge: str = "none",
        width: float = 0.8,
    ) -> None:
        self._add(
            Polygon(list(zip(xs, self._up(ys), strict=True)), facecolor=fill, edgecolor=edge, linewidth=width)
        )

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
        self.polygon([left, right, right, left], [top, top, bottom, bottom], fill, edge, width)

    def bar(self, start: float, end: float, y: float, thickness: float, fill: str) -> None:
        """Never too thin to see."""
        middle, half = (start + end) / 2, max(abs(end - start) / 2, 0.5)
        self.box(middle - half, middle + half, y - thickness / 2, y + thickness / 2, fill)

    def marker(self, x: float, y: float, shape: str, fill: str, edge: str, radius: float = 2.8) -> None:
        outline = _SHAPES[shape]
        self.polygon(
            [x + radius * dx for dx, _ in outline], [y + radius * dy for _, dy in outline], fill, edge, 0.9
        )

    def text(
        self,
        x: float,
        y: float,
        text: str,
        align: str = "left",
        colour: str = INK,
        bold: bool = False,
        size: float = TEXT_SIZE,
        rotation: float = 0,
    ) -> None:
        """`y` is the middle of a line of digits."""
        x, y = (x + 0.33 * size, y) if rotation else (x, y + 0.33 * size)
        font = _font(600 if bold else 400, size)
        placing: dict[str, Any] = {
            "horizontalalignment": align,
            "verticalalignment": "baseline",
            "rotation": rotation,
            "rotation_mode": "anchor",
        }
        self._add(
            Text(
                x,
                self.height - y,
                text,
                color=colour,
                fontproperties=font,
                parse_math=False,
                usetex=False,
                **placing,
            )
        )

    def _up(self, ys: Sequence[float]) -> list[float]:
        return [self.height - y for y in ys]

    def svg(self, description: str = "") -> Markup:
        """Inline SVG with this alternative text. With none, it is hidden from screen readers."""
        out = io.StringIO()
        with matplotlib.rc_context(_STYLE):
            FigureCanvasSVG(self._figure).print_svg(
                out, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        # One page holds many of these, so ids and matplotlib's page-wide style rule must go.
        marks = re.findall(r"<path [^>]*/>|<text .*?</text>", out.getvalue(), re.DOTALL)
        body = "".join(
            re.sub(r"(?<=\.\d\d)\d+|\s+(?=\n)|\n", "", mark) if mark[1] == "p" else mark for mark in marks
        )
        role = (
            Markup('role="img"><title>{}</title>').format(description)
            if description
            else Markup('aria-hidden="true">')
        )
        opening = Markup(
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0:g} {1:g}" width="{0:g}pt"'
            ' height="{1:g}pt" '
        )
        return opening.format(self.width, self.height) + role + Markup(body + "</svg>")
