"""An estimate of the room that the parts of page one take, so that it seldom needs a second printing.

Room is counted in lines of a claim's details. The sizes follow the report's style sheet.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reportgen.record import Record
from reportgen.wording.claims import ClaimText
from reportgen.wording.measure import text_width


class _TextStyle(NamedTuple):
    size: float  # Of the type, in points.
    width: float  # Of a line, in points.
    line_height: float = 1.0  # In units of room.

    def lines(self, texts: Iterable[str]) -> int:
        """How many lines the texts take, when each starts a new one."""
        return sum(math.ceil(text_width(text, self.size) / self.width) for text in texts)

    def room(self, texts: Iterable[str]) -> float:
        """The height of those lines."""
        return self.line_height * self.lines(texts)


_TITLE = _TextStyle(size=22, width=470, line_height=2)
_TITLE_BESIDE_LOGO = _TITLE._replace(width=340)
_CONCLUSION = _TextStyle(size=11.5, width=450, line_height=1.28)
_FORMULA = _TextStyle(size=10, width=476, line_height=1.1)
_CAUTION = _TextStyle(size=9.5, width=450, line_height=1.2)
_STEP = _TextStyle(size=9.5, width=460)
_FACTS = _TextStyle(size=9, width=380)
_STATEMENT = _TextStyle(size=10, width=368, line_height=1.1)
_DETAILS = _TextStyle(size=9, width=450)
_BETWEEN_CLAIMS = 0.5
_USUAL_CHECKS = 8  # The page always has room for these, and for one line of title.
_ROW_OF_CHECKS = 1.3


def room_before_claims(
    record: Record,
    *,
    title: str,
    formula: str,
    facts: Sequence[tuple[str, str]],
    conclusion: str,
    cautions: Sequence[str],
    steps: Sequence[str],
) -> float:
    """The room that page one takes with no claim on it."""
    title_style = _TITLE_BESIDE_LOGO if record.presentation.logo else _TITLE
    extra_title = title_style.room([title]) - title_style.line_height
    extra_checks = _ROW_OF_CHECKS if len(record.checks) > _USUAL_CHECKS else 0.0
    room = _CONCLUSION.room([conclusion]) + extra_title
    room += _FORMULA.room([formula]) + _CAUTION.room(cautions) + _STEP.room(steps)
    room += _FACTS.room(["".join(value for _, value in facts)]) + extra_checks
    return room


def room_for_claim(text: ClaimText) -> float:
    """The room that one claim adds."""
    details = [f"{text.figures} {text.reason}"]
    if text.quotation:
        details.append(f"The author writes: {text.quotation}")
    return _STATEMENT.room([text.statement]) + _DETAILS.room(details) + _BETWEEN_CLAIMS
