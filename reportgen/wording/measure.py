"""How much room a text takes in the shipped font."""

import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from reportgen.resources import REGULAR, SEMIBOLD, font_file

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

PAGE_WIDTH = 476.0  # In points: of the text on A4, which is the narrower paper.
UNITS_PER_EM = 1000  # At the font's own resolution, no width is rounded.
LONGEST_WHOLE_WORD = 24  # Characters. A narrow column may have no room for more.


def text_width(text: str, size: float = 8.5, bold: bool = False) -> float:
    """The width in points of one line at this size, without kerning."""
    weight = SEMIBOLD if bold else REGULAR
    return size * sum(_width_in_ems(character, weight) for character in text)


def word_parts(word: str) -> list[str]:
    """The parts between which a line may break. A long name has one up to each of its underscores."""
    return re.split(r"(?<=_)(?=[^_])", word) if len(word) > LONGEST_WHOLE_WORD else [word]


@cache
def _width_in_ems(character: str, weight: int) -> float:
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 1.0  # Another font will draw it, and such characters are square in all of them.
    return _font(weight).getlength(character) / UNITS_PER_EM


@cache
def _font(weight: int) -> "FreeTypeFont":
    from PIL import ImageFont  # A run that writes only the record measures nothing.

    # The basic engine is in every build of Pillow, so all machines measure alike.
    return ImageFont.truetype(font_file(weight, "ttf"), UNITS_PER_EM, layout_engine=ImageFont.Layout.BASIC)
