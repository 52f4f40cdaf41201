"""The charts as a page takes them: marks and figures only.

Names stay in the page's own text, where they wrap, take any script, and can move on a phone. WeasyPrint would
print Arabic inside a picture backwards.
"""

from dataclasses import dataclass

from reportgen.plotting import drawing
from reportgen.plotting.charts import (
    draw_correlations,
    draw_curve,
    draw_effects,
    draw_fit_comparison,
    draw_joint_region,
    draw_pair,
    draw_range,
)
from reportgen.plotting.drawing import AXIS_HEIGHT, Format, Picture, Strips, new_axes
from reportgen.record.checks import Density, PairCorrelation
from reportgen.record.groups import PairRegion
from reportgen.record.model import Profile
from reportgen.wording.charts import Panel
from reportgen.wording.document import Document

# In points. The templates' columns have room for these widths.
ROW_HEIGHT = 13.5
LINE_HEIGHT = 16.0  # Of one line of a panel, and of its label in the style sheet.
EFFECTS_WIDTH, FIT_WIDTH, PANEL_WIDTH, CORRELATIONS_WIDTH = 136.0, 160.0, 120.0, 300.0
FRAME = {"width": 220.0, "height": 140.0, "left": 40.0, "bottom": AXIS_HEIGHT, "top": 5.0}  # For two axes.


@dataclass(frozen=True)
class Region:
    """A joint region, and where a slider's dot lies on it, as shares of the picture from its top left."""

    picture: Picture
    dot: tuple[float, float]
    per_unit: tuple[float, float]  # How far the dot moves when the first coefficient rises by 1.


class Charts:
    """What templates know as `charts`."""

    def __init__(self, document: Document, file_format: Format = "svg") -> None:
        self._document, self._words = document, document.words
        self._format: Format = file_format

    @drawing.settings()
    def effects(self) -> Strips:
        """A strip for each of `document.effects`."""
        axes = new_axes(EFFECTS_WIDTH, ROW_HEIGHT)
        return drawing.strips(axes, draw_effects(axes, self._words, self._document.effects), self._format)

    @drawing.settings()
    def coefficient_range(self, panel: Panel) -> Picture:
        """One of `document.panels`, with a line for each of `document.range_lines`."""
        lines = list(self._document.range_lines)
        axes = new_axes(PANEL_WIDTH, len(lines) * LINE_HEIGHT + AXIS_HEIGHT, bottom=AXIS_HEIGHT)
        draw_range(axes, self._words, panel, lines)
        return drawing.picture(axes, self._format)

    @drawing.settings()
    def fit_comparison(self) -> Strips:
        """A strip for each of `document.candidates`."""
        axes = new_axes(FIT_WIDTH, ROW_HEIGHT)
        return drawing.strips(
            axes, draw_fit_comparison(axes, self._words, self._document.candidates), self._format
        )

    @drawing.settings()
    def correlations(self, check: PairCorrelation) -> Strips:
        """A strip for each of the check's terms."""
        axes = new_axes(CORRELATIONS_WIDTH, ROW_HEIGHT)
        return drawing.strips(axes, draw_correlations(axes, self._words, check), self._format)

    @drawing.settings()
    def curve(self, profile: Profile) -> Picture:
        axes = new_axes(**FRAME)
        draw_curve(axes, self._words, profile)
        return drawing.picture(axes, self._format)

    @drawing.settings()
    def pair(self, density: Density) -> Picture:
        axes = new_axes(**FRAME)
        draw_pair(axes, self._words, density)
        return drawing.picture(axes, self._format)

    @drawing.settings()
    def joint_region(self, region: PairRegion) -> Region:
        axes = new_axes(**FRAME)
        draw_joint_region(axes, self._words, region)
        (first, second), step = region.estimates, region.errors[0]
        to_shares = axes.transData + axes.figure.transFigure.inverted()
        (x, y), (next_x, next_y) = to_shares.transform(
            [(first, second), (first + step, second + step * region.trade)]
        ).tolist()
        return Region(
            drawing.picture(axes, self._format), (x, 1 - y), ((next_x - x) / step, (y - next_y) / step)
        )
