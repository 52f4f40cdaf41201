"""What all the charts share: matplotlib's settings, their axes' ticks, and their way into a page."""

import base64
import contextlib
import io
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator

from reportgen.resources import FONT_FAMILY, INK, MUTED, REGULAR, font_file
from reportgen.wording import figures
from reportgen.wording.effects import exponential

Format = Literal["svg", "png"]
Span = tuple[float, float]

# Lengths are in points.
INCH = 72.0
TEXT_SIZE = 8.0
DIGIT_WIDTH = 4.1
TICK_GAP = 6.0  # Between two labels.
AXIS_HEIGHT = 16.0  # Of its ticks and their labels.
SIDE = 9.0  # Left free at each end of an axis, for half of a label.
PNG_DPI = 288
MOST_TICKS = 6
NARROW_RATIOS = math.log(4)  # A shorter axis of ratios has evenly spaced labels, and a longer one has powers.

_SETTINGS: Any = {
    "font.family": [FONT_FAMILY, "DejaVu Sans"],
    "font.size": TEXT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # A name may hold dollar signs.
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.solid_capstyle": "butt",
    "svg.hashsalt": "reportgen",  # With this and no date, the same chart gives the same bytes.
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{
        f"{axis}tick.major.{key}": size
        for axis in "xy"
        for key, size in (("size", 2.5), ("width", 0.6), ("pad", 2))
    },
}
_NO_METADATA = {"svg": dict.fromkeys(("Date", "Creator", "Format", "Type")), "png": {"Software": None}}
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_lock = threading.RLock()  # matplotlib's settings are global.


@dataclass(frozen=True)
class Picture:
    """A chart, or a strip of one, as a page holds it."""

    address: str  # A data URL.
    width: float
    height: float


@dataclass(frozen=True)
class Strips:
    """A chart cut into its rows, which a page sets beside their names."""

    rows: list[Picture]
    axis: Picture


@contextlib.contextmanager
def settings() -> Iterator[None]:
    """Every chart is made and saved in this block, where none of the caller's own settings apply."""
    with _lock, matplotlib.rc_context():
        _add_font()
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        yield


@cache
def _add_font() -> None:
    fontManager.addfont(font_file(REGULAR, "ttf"))


def new_axes(width: float, height: float, left: float = SIDE, bottom: float = 0.0, top: float = 0.0) -> Axes:
    """On a figure of its own, with these margins."""
    figure = Figure((width / INCH, height / INCH))
    return figure.add_axes(
        (left / width, bottom / height, 1 - (left + SIDE) / width, 1 - (bottom + top) / height)
    )


def picture(axes: Axes, file_format: Format) -> Picture:
    """The axes' figure as it now stands."""
    figure, file = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    figure.savefig(
        file, format=file_format, dpi=PNG_DPI, transparent=True, metadata=_NO_METADATA[file_format]
    )
    width, height = (round(INCH * float(each), 2) for each in figure.get_size_inches())
    return Picture(
        f"data:{_MEDIA_TYPES[file_format]};base64,{base64.b64encode(file.getvalue()).decode()}", width, height
    )


def strips(axes: Axes, rows: Sequence[Sequence[Artist]], file_format: Format) -> Strips:
    """Cuts up a chart whose row k is drawn at y = k by the artists `rows[k]`. The figure is one row high."""
    for artist in (artist for row in rows for artist in row):
        artist.set_visible(False)
    axes.set_axis_off()
    pictures = []
    for k, row in enumerate(rows):
        axes.set_ylim(k + 0.5, k - 0.5)
        for artist in row:
            artist.set_visible(True)
        pictures.append(picture(axes, file_format))
        for artist in row:
            artist.remove()
    # What is left is the axis, which is hung from the top of a last strip.
    box, figure = axes.get_position(), axes.figure
    assert isinstance(figure, Figure)
    figure.set_figheight(AXIS_HEIGHT / INCH)
    axes.set_position((box.x0, 0.97, box.width, 0.03))
    axes.set_axis_on()
    return Strips(pictures, picture(axes, file_format))


def lay_out_rows(axes: Axes, count: int) -> None:
    """Row k lies at y = k, from the top down, and a line marks zero."""
    axes.set_ylim(count - 0.5, -0.5)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=MUTED, linewidth=0.6, zorder=1)


def set_scale(axis: Axis, values: Sequence[float], is_ratio: bool = False, margin: float = 0.04) -> None:
    """Makes room for the values, with as many round labels as fit. Those of ratios are their logarithms."""
    low, high = min(values), max(values)
    spare = margin * (high - low) if high > low else 1.0
    low, high = low - spare, high + spare
    is_across = axis is axis.axes.xaxis
    room = axis.axes.bbox.width * INCH / axis.axes.figure.dpi if is_across else math.inf
    for most in range(MOST_TICKS, 1, -1):
        ticks = _ratio_ticks(low, high, most) if is_ratio else _round_ticks(low, high, most)
        gap = min((b - a for a, b in zip(ticks, list(ticks)[1:], strict=False)), default=high - low)
        if room * gap / (high - low) >= DIGIT_WIDTH * max(map(len, ticks.values()), default=0) + TICK_GAP:
            break
    for place, label in ticks.items() if is_across else ():  # No label may stick out of the picture.
        half = DIGIT_WIDTH * len(label) / 2 / room * (high - low)
        low, high = min(low, place - half), max(high, place + half)
    axis.set_ticks(list(ticks), list(ticks.values()))
    (axis.axes.set_xlim if is_across else axis.axes.set_ylim)(low, high)


def _round_ticks(low: float, high: float, most: int, integer: bool = False) -> dict[float, str]:
    values = MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer).tick_values(low, high)
    # The locator's zero can be a rounding error away from it.
    places = figures.places_for(high - low, 3)
    return {
        float(each): figures.plain(round(float(each), places), 12) for each in values if low <= each <= high
    }


def _ratio_ticks(low: float, high: float, most: int) -> dict[float, str]:
    if high - low < NARROW_RATIOS:
        return {
            math.log(each): text
            for each, text in _round_ticks(exponential(low), exponential(high), most).items()
            if each > 0
        }
    step = math.log(2 if high - low < most * math.log(2) else 4 if high - low < math.log(100) else 10)
    powers = _round_ticks(low / step, high / step, most, integer=True)
    return {each * step: figures.plain(exponential(each * step), 3) for each in powers}
