"""A drawing as PNG, for the programs that cannot show SVG. It needs only Pillow."""

import io
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from PIL import Image, ImageDraw, ImageFont

from reportgen.plotting.canvas import DASH_LENGTH, NONE, WHITE, Canvas, Circle, Label, Path, Point
from reportgen.resources import REGULAR, SEMIBOLD, font_file

POINTS_PER_INCH = 72
SMOOTHING = 2  # Pillow draws hard edges, so the picture is drawn this many times as large, and reduced.
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}  # Pillow's names, on the baseline.


def png(canvas: Canvas, dots_per_inch: int = 200) -> bytes:
    """The drawing on white. A character that the shipped font lacks is drawn as a box."""
    scale = SMOOTHING * dots_per_inch / POINTS_PER_INCH
    image = Image.new("RGB", (math.ceil(canvas.width * scale), math.ceil(canvas.height * scale)), WHITE)
    _Painter(ImageDraw.Draw(image), scale, origin=(0.0, 0.0)).paint(canvas)
    file = io.BytesIO()
    image.reduce(SMOOTHING).save(file, "PNG", dpi=(dots_per_inch, dots_per_inch))
    return file.getvalue()


class _Painter:
    """`scale` is in pixels for each point, and `origin` in points."""

    def __init__(self, draw: ImageDraw.ImageDraw, scale: float, origin: Point) -> None:
        self._draw = draw
        self._scale = scale
        self._origin = origin

    def paint(self, canvas: Canvas) -> None:
        for shape in canvas.shapes:
            match shape:
                case Path():
                    self._path(shape)
                case Circle():
                    self._circle(shape)
                case Label():
                    self._label(shape)
        left, top = self._origin
        for (x, y), inset in canvas.insets:
            _Painter(self._draw, self._scale, (left + x, top + y)).paint(inset)

    def _pixel(self, point: Point) -> Point:
        return (self._origin[0] + point[0]) * self._scale, (self._origin[1] + point[1]) * self._scale

    def _thickness(self, width: float) -> int:
        return max(1, round(width * self._scale))

    def _path(self, path: Path) -> None:
        if path.fill != NONE:
            self._draw.polygon(list(map(self._pixel, path.points)), fill=path.fill)
        if path.stroke == NONE:
            return
        points = [*path.points, path.points[0]] if path.closed else path.points
        for piece in _dashes(points) if path.dashed else [points]:
            self._draw.line(list(map(self._pixel, piece)), path.stroke, self._thickness(path.width), "curve")

    def _circle(self, circle: Circle) -> None:
        centre = self._pixel((circle.x, circle.y))
        if circle.stroke == NONE:
            self._draw.circle(centre, circle.radius * self._scale, circle.fill)
        else:  # Pillow draws an edge inside the radius, and SVG astride it.
            radius = (circle.radius + circle.width / 2) * self._scale
            self._draw.circle(centre, radius, circle.fill, circle.stroke, self._thickness(circle.width))

    def _label(self, label: Label) -> None:
        font = _font(SEMIBOLD if label.bold else REGULAR, label.size * self._scale)
        self._draw.text(
            self._pixel((label.x, label.y)), label.text, label.colour, font, _ANCHORS[label.align]
        )


def _dashes(points: Sequence[Point]) -> Iterator[Sequence[Point]]:
    for (x, y), (end_x, end_y) in pairwise(points):
        length = math.hypot(end_x - x, end_y - y)
        for dash in range(math.ceil(length / (2 * DASH_LENGTH))):
            ends = (2 * dash * DASH_LENGTH, min((2 * dash + 1) * DASH_LENGTH, length))
            yield [(x + (end_x - x) * end / length, y + (end_y - y) * end / length) for end in ends]


@cache
def _font(weight: int, pixels: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(weight, "ttf"), pixels, layout_engine=ImageFont.Layout.BASIC)
