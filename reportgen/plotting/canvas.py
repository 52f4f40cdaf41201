"""A drawing surface measured in points, which is written out as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from markupsafe import Markup, escape

from reportgen.resources import FONT_FAMILY, SEMIBOLD

INK = "#1d232b"
MUTED = "#565f6b"
GREY = "#8b939e"
RULE = "#d5d9de"
WHITE = "#ffffff"
NONE = "none"

# A phone of 390 pixels has this many points between its margins. A drawing that is no wider is never
# shrunk, so its text stays above 11 pixels.
WIDEST = 268.0
TEXT_SIZE = 8.5
MARKER_RADIUS = 2.4
DASH_LENGTH = 2.0
THINNEST_BAR = 1.0
HALF_DIGIT_HEIGHT = 0.33  # As a share of the text's size.

Alignment = Literal["start", "middle", "end"]
Point = tuple[float, float]


@dataclass(frozen=True)
class Path:
    """A line through the points or, if it is closed, a shape with these corners."""

    points: Sequence[Point]
    closed: bool
    fill: str
    stroke: str
    width: float
    dashed: bool = False

    @property
    def steps(self) -> str:
        """Its outline, as SVG's path data."""
        steps = "L".join(f"{_short(x)} {_short(y)}" for x, y in self.points)
        return f"M{steps}{'Z' if self.closed else ''}"

    @property
    def paint(self) -> str:
        """The attributes that give it its look."""
        dashes = f' stroke-dasharray="{DASH_LENGTH:g}"' if self.dashed else ""
        return _paint(self.fill, self.stroke, self.width) + dashes


@dataclass(frozen=True)
class Circle:
    """A dot, or a ring."""

    x: float
    y: float
    radius: float
    fill: str
    stroke: str
    width: float
    role: str = ""  # A class, by which the page's script finds it.

    def svg(self) -> str:
        """The element."""
        role = f' class="{self.role}"' if self.role else ""
        place = f'cx="{_short(self.x)}" cy="{_short(self.y)}" r="{_short(self.radius)}"'
        return f"<circle{role} {place}{_paint(self.fill, self.stroke, self.width)}/>"


@dataclass(frozen=True)
class Label:
    """One line of text, with its baseline at `y`."""

    x: float
    y: float
    text: str
    align: Alignment
    colour: str
    bold: bool
    size: float

    def svg(self) -> str:
        """The element."""
        weight = f' font-weight="{SEMIBOLD}"' if self.bold else ""
        return (
            f'<text x="{_short(self.x)}" y="{_short(self.y)}" text-anchor="{self.align}"'
            f' font-size="{self.size:g}" fill="{self.colour}"{weight}>{escape(self.text)}</text>'
        )


Shape = Path | Circle | Label


def tint(colour: str, strength: float) -> str:
    """A colour such as "#1f4e79", mixed with white. A strength of 0 gives white, and 1 the colour itself."""
    channels = bytes.fromhex(colour.removeprefix("#"))
    return "#" + bytes(round(255 - strength * (255 - channel)) for channel in channels).hex()


class Canvas:
    """x runs right and y down. What is drawn later lies on top.

    A PDF draws the text of an SVG letter by letter, which breaks the scripts whose letters join. So a
    user's names belong in the page's own text, and only figures and our own words are drawn here.
    """

    def __init__(self, width: float, height: float, description: str = "") -> None:
        self.width = width
        self.height = height
        self.description = description  # The alternative text. With none, screen readers skip the drawing.
        self.shapes: list[Shape] = []
        self.insets: list[tuple[Point, Canvas]] = []

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: str, width: float = 0.6, dashed: bool = False
    ) -> None:
        """Draws a line through the points."""
        self.shapes.append(Path(list(zip(xs, ys, strict=True)), False, NONE, colour, width, dashed))

    def polygon(
        self, xs: Sequence[float], ys: Sequence[float], fill: str = NONE, edge: str = NONE, width: float = 0.8
    ) -> None:
        """Draws a closed shape with these corners. `width` is that of its edge."""
        self.shapes.append(Path(list(zip(xs, ys, strict=True)), True, fill, edge, width))

    def box(
        self,
        left: float,
        right: float,
        top: float,
        bottom: float,
        fill: str = NONE,
        edge: str = NONE,
        width: float = 0.8,
    ) -> None:
        """Draws a rectangle. `width` is that of its edge."""
        self.polygon([left, right, right, left], [top, top, bottom, bottom], fill, edge, width)

    def bar(self, start: float, end: float, y: float, thickness: float, fill: str) -> None:
        """Draws a horizontal bar centred on `y`. It is never too short to see."""
        middle = (start + end) / 2
        half = max(abs(end - start), THINNEST_BAR) / 2
        self.box(middle - half, middle + half, y - thickness / 2, y + thickness / 2, fill)

    def dot(
        self, x: float, y: float, fill: str, edge: str = NONE, radius: float = MARKER_RADIUS, role: str = ""
    ) -> None:
        """Draws a small circle."""
        self.shapes.append(Circle(x, y, radius, fill, edge, 0.9, role))

    def diamond(self, x: float, y: float, edge: str) -> None:
        """Draws a small white diamond with an edge of this colour."""
        reach = 1.2 * MARKER_RADIUS
        self.polygon([x + reach, x, x - reach, x], [y, y + reach, y, y - reach], WHITE, edge, width=0.9)

    def arrowhead(self, x: float, y: float, direction: float, colour: str) -> None:
        """Draws a triangle with its tip at the point. It points right if `direction` is positive."""
        base = x - math.copysign(4.5, direction)
        self.polygon([x, base, base], [y, y - 2.5, y + 2.5], colour)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        align: Alignment = "start",
        colour: str = INK,
        bold: bool = False,
        size: float = TEXT_SIZE,
    ) -> None:
        """Writes one line. The point lies at half the height of its digits."""
        self.shapes.append(Label(x, y + HALF_DIGIT_HEIGHT * size, text, align, colour, bold, size))

    def inset(self, x: float, y: float, other: "Canvas") -> None:
        """Places another drawing, with its top left corner at the point. Insets lie on top of all shapes."""
        self.insets.append(((x, y), other))

    def svg(self) -> Markup:
        """An `<svg>` element, which can stand in a page or be a file of its own."""
        width, height = _short(self.width), _short(self.height)
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
            f' width="{width}pt" height="{height}pt"'
        )
        if self.insets or any(isinstance(shape, Label) for shape in self.shapes):
            opening += f" font-family=\"'{FONT_FAMILY}',sans-serif\""
        if self.description:
            opening += f' role="img"><title>{escape(self.description)}</title>'
        else:
            opening += ' aria-hidden="true">'
        return Markup(f"{opening}{self._elements()}</svg>")

    def _elements(self) -> str:
        """Each element is slow to print, so a run of paths that look alike becomes one."""
        elements: list[str] = []
        for paint, run in groupby(self.shapes, lambda shape: isinstance(shape, Path) and shape.paint):
            marks = [shape.steps if isinstance(shape, Path) else shape.svg() for shape in run]
            elements += [f'<path d="{"".join(marks)}"{paint}/>'] if paint else marks
        for (x, y), other in self.insets:
            elements.append(f'<g transform="translate({_short(x)} {_short(y)})">{other._elements()}</g>')
        return "".join(elements)


def _paint(fill: str, stroke: str, width: float) -> str:
    edge = "" if stroke == NONE else f' stroke="{stroke}" stroke-width="{width:g}"'
    return f' fill="{fill}"{edge}'


def _short(length: float) -> str:
    """To a hundredth of a point, which no printer can show."""
    return f"{round(length, 2) + 0.0:g}"  # Adding zero turns −0 into 0.
