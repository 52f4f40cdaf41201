"""The text within one paragraph."""

import re
from typing import Any

from docx.text.paragraph import Paragraph

from reportgen.plotting.canvas import MUTED
from reportgen.plotting.chart import VERDICT_COLOURS
from reportgen.rendering.word.pictures import add_picture
from reportgen.rendering.word.styles import colour
from reportgen.wording.tables import SHAPES, Mark

Element = Any  # Of lxml.html.
Piece = Element | str

INLINE_TAGS = frozenset({"a", "b", "br", "code", "em", "i", "img", "small", "span", "strong", "sub", "sup"})
_COLOUR_OF_SHAPE = {
    "●": VERDICT_COLOURS["supported"],
    "▲": VERDICT_COLOURS["fragile"],
    **dict.fromkeys("■◆", VERDICT_COLOURS["contradicted"]),
}
_SPACES = re.compile(r"[ \t\r\n]+")


def pieces_of(element: Element) -> list[Piece]:
    """Its text and its child elements, in order."""
    pieces = [element.text]
    for child in element:
        if isinstance(child.tag, str):  # A comment is none.
            pieces.append(child)
        pieces.append(child.tail)
    return [piece for piece in pieces if piece is not None]


def add_runs(paragraph: Paragraph, pieces: list[Piece]) -> None:
    """Writes text and inline elements, with white space collapsed as a browser would."""
    for piece in pieces:
        _add(paragraph, piece, around=())
    if paragraph.runs and paragraph.runs[-1].text.endswith(" "):
        paragraph.runs[-1].text = paragraph.runs[-1].text.rstrip(" ")


def _add(paragraph: Paragraph, piece: Piece, around: tuple[Element, ...]) -> None:
    if isinstance(piece, str):
        _add_text(paragraph, piece, around)
    elif piece.tag == "img":
        add_picture(paragraph, piece)
    elif piece.tag == "br":
        paragraph.add_run().add_break()
    else:
        for inner in pieces_of(piece):
            _add(paragraph, inner, (*around, piece))


def _add_text(paragraph: Paragraph, text: str, around: tuple[Element, ...]) -> None:
    text, runs = _SPACES.sub(" ", text), paragraph.runs
    if not runs or runs[-1].text.endswith(" "):
        text = text.lstrip(" ")
    if not text:
        return
    run = paragraph.add_run(text)
    for element in around:
        if element.tag in ("b", "strong"):
            run.bold = True
        elif element.tag in ("i", "em"):
            run.italic = True
        elif "aside" in element.classes:
            run.font.color.rgb = colour(MUTED)
        elif "mark" in element.classes and (keys := SHAPES.keys() & element.classes):
            mark = Mark(keys.pop(), text)
            run.text, run.bold = f"{mark.shape}\N{NO-BREAK SPACE}{text}", True
            run.font.color.rgb = colour(_COLOUR_OF_SHAPE.get(mark.shape, MUTED))
