"""The height of each part of page one, in points, so that it fits with no trial print.

The sizes are those of the style sheet's rules for page one.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reportgen.record import Record
from reportgen.wording.measure import PAGE_WIDTH, text_width

_PAGE_HEIGHTS = {"a4": 748.0, "letter": 698.0}  # Between the margins.
_SPARE = 8.0  # For a line that breaks sooner than it is measured to.


class _TextStyle(NamedTuple):
    size: float  # Of the type.
    width: float  # Of a line.
    leading: float = 1.3  # The height of a line, as a multiple of the size.
    bold: bool = False

    def height(self, paragraphs: Iterable[str]) -> float:
        """The height of these paragraphs, with no space between them."""
        return self.size * self.leading * sum(map(self._lines, paragraphs))

    def _lines(self, paragraph: str) -> int:
        space = text_width(" ", self.size, self.bold)
        lines, used = 0, math.inf
        for word in paragraph.split():
            width = text_width(word, self.size, self.bold)
            if used + space + width <= self.width:
                used += space + width
            else:
                whole_lines, used = divmod(width, self.width)  # A word that is too long is broken.
                lines += 1 + int(whole_lines)
        return lines


_TITLE = _TextStyle(size=20, width=PAGE_WIDTH, leading=1.15, bold=True)
_FACTS = _TextStyle(size=9, width=PAGE_WIDTH)
_CONCLUSION = _TextStyle(size=10.5, width=PAGE_WIDTH - 25)
_CAUTION = _TextStyle(size=9, width=PAGE_WIDTH - 25)
_STATEMENT = _TextStyle(size=10, width=PAGE_WIDTH - 116)
_DETAIL = _TextStyle(size=9, width=PAGE_WIDTH - 116)
_LIST_ITEM = _TextStyle(size=9.5, width=PAGE_WIDTH - 16)
_NOTE = _TextStyle(size=8.5, width=PAGE_WIDTH)
_LOGO_WIDTH, _LOGO_HEIGHT = 140.0, 37.0
_KICKER, _UNDER_TITLE = 14.0, 11.0
_AROUND_CONCLUSION = 38.0  # The box's padding, and the decision's own line.
_BETWEEN_PARAGRAPHS = 3.0
_AROUND_CLAIM = 5.5
_AROUND_CHART = 4.0
HEADING = 28.0


def free_room(record: Record) -> float:
    """The height of the page, less what is kept spare."""
    return _PAGE_HEIGHTS[record.presentation.paper] - _SPARE - _AROUND_CHART


def room_for_title(record: Record, title: str, facts: str) -> float:
    """The title, with the lines above and below it."""
    if record.presentation.logo:
        beside_logo = _KICKER + _TITLE._replace(width=PAGE_WIDTH - _LOGO_WIDTH).height([title])
        return max(beside_logo, _LOGO_HEIGHT) + _FACTS.height([facts]) + _UNDER_TITLE
    return _KICKER + _TITLE.height([title]) + _FACTS.height([facts]) + _UNDER_TITLE


def room_for_conclusion(conclusion: str, cautions: Sequence[str]) -> float:
    """The box that holds the decision."""
    text = _CONCLUSION.height([conclusion]) + _CAUTION.height(cautions)
    return _AROUND_CONCLUSION + text + _BETWEEN_PARAGRAPHS * len(cautions)


def room_for_claim(statement: str, detail: str) -> float:
    """One of the author's claims."""
    return _STATEMENT.height([statement]) + _DETAIL.height([detail]) + _AROUND_CLAIM


def room_for_list(items: Sequence[str]) -> float:
    """Steps, or sentences to quote."""
    return _LIST_ITEM.height(items) + _BETWEEN_PARAGRAPHS * len(items)


def room_for_note(note: str) -> float:
    """A line or two of small print."""
    return _NOTE.height([note]) + _BETWEEN_PARAGRAPHS
