"""The text and the pictures within one paragraph."""

import base64
import io
import re
from typing import Any

from docx.shared import Mm, Pt
from docx.text.paragraph import Paragraph

from reportgen.rendering.word.styles import colour
from reportgen.resources import AMBER, GREEN, MUTED, RED

Element = Any  # Of lxml.html.
Piece = Element | str

INLINE_TAGS = frozenset({"a", "b", "br", "code", "em", "i", "img", "small", "span", "strong", "sub", "sup"})
LOGO_WIDTH, LOGO_HEIGHT = Mm(45), Mm(13)  # At most.
_COLOUR_OF_SHAPE = {"●": GREEN, "▲": AMBER, "■": RED, "◆": RED}
_PNG = "data:image/png;base64,"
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
        _add_picture(paragraph, piece)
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
        elif shape := element.get("data-shape"):
            run.text, run.bold = f"{shape}\N{NO-BREAK SPACE}{text}", True
            run.font.color.rgb = colour(_COLOUR_OF_SHAPE.get(shape, MUTED))


def _add_picture(paragraph: Paragraph, image: Element) -> None:
    """Only what the page itself holds is shown. As in a PDF, a template can load no file or URL."""
    source = image.get("src", "")
    if not source.startswith(_PNG):
        return
    shape = paragraph.add_run().add_picture(io.BytesIO(base64.b64decode(source.removeprefix(_PNG))))
    if "drawn" not in image.classes:  # A chart's file has its own size.
        scale = min(LOGO_WIDTH / shape.width, LOGO_HEIGHT / shape.height, 1)
        shape.width, shape.height = Pt(shape.width.pt * scale), Pt(shape.height.pt * scale)
    for side in ("distL", "distR", "distT", "distB"):  # LibreOffice otherwise adds a margin.
        shape._inline.set(side, "0")
    shape._inline.docPr.set("descr", image.get("alt", ""))
