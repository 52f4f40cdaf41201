"""Turns the page's HTML into Word's paragraphs, lists and tables."""

from collections.abc import Iterator
from itertools import groupby

from docx.document import Document as WordFile
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt
from docx.table import Table as WordTable
from docx.table import _Cell as TableCell

from reportgen.rendering.word.runs import INLINE_TAGS, Element, Piece, add_runs, pieces_of
from reportgen.rendering.word.tables import empty_table

_NOT_SHOWN = ("script", "style", "svg", "nav")
_STYLE_OF_TAG = {
    "h1": "Title",
    "h2": "Heading 1",
    "h3": "Heading 2",
    "h4": "Caption",
    "figcaption": "Caption",
}
_STYLE_OF_CLASS = {
    "kicker": "Kicker",
    "byline": "Subtitle",
    "line": "Chart Line",
    "headline": "Verdict",
    "caption": "Caption",
    "equation": "Equation",
    "note": "Note",
}
_STYLE_OF_LIST = {"ol": "List Number", "ul": "List Bullet"}


def add_blocks(file: WordFile, body: Element) -> None:
    """Appends all that the body shows."""
    _add(file, body, "Normal")


def _add(container: WordFile | TableCell, element: Element, inherited: str) -> None:
    if element.tag in _NOT_SHOWN or not isinstance(element.tag, str):
        return
    if element.tag == "table" and isinstance(container, WordFile):
        _add_table(container, element)
        return
    style = _style(element, inherited)
    for part in _parts([element] if element.tag == "img" else pieces_of(element)):
        if isinstance(part, list):
            add_runs(container.add_paragraph(style=style), part)
        else:
            _add(container, part, style)


def _parts(pieces: list[Piece]) -> Iterator[Element | list[Piece]]:
    """Each block, and each stretch of text and inline elements that lies between them."""
    for is_inline, stretch in groupby(pieces, _is_inline):
        together = list(stretch)
        if not is_inline:
            yield from together
        elif any(not isinstance(piece, str) or piece.strip() for piece in together):
            yield together


def _is_inline(piece: Piece) -> bool:
    return isinstance(piece, str) or piece.tag in INLINE_TAGS


def _style(element: Element, inherited: str) -> str:
    if element.tag == "p" and "detail" in element.classes and inherited == "Table Text":
        return "Table Detail"
    for name in element.classes:
        if name in _STYLE_OF_CLASS:
            return _STYLE_OF_CLASS[name]
    return _STYLE_OF_TAG.get(element.tag) or _STYLE_OF_LIST.get(element.tag) or inherited


def _add_table(file: WordFile, source: Element) -> None:
    rows = [row.xpath("th | td") for row in source.xpath("tr | */tr")]
    if not any(rows):
        return
    if "sign-off" in source.classes:
        file.add_paragraph()  # Without it, the table would read as the end of the findings.
    table = empty_table(file, source, rows)
    # Cells are reached through their rows, since table.cell() walks the whole table for each.
    for row, sources in zip(table.rows, rows, strict=True):
        for cell, content in zip(row.cells, sources, strict=False):
            _fill(cell, content, source)
    if "short" in source.classes:
        _keep_on_one_page(table)
    file.add_paragraph(style="After Table")


def _keep_on_one_page(table: WordTable) -> None:
    for row in table.rows[:-1]:
        for cell in row.cells:
            for paragraph in cell.paragraphs:
                paragraph.paragraph_format.keep_with_next = True


def _fill(cell: TableCell, content: Element, table: Element) -> None:
    (blank,) = cell.paragraphs
    style = (
        "Table Heading" if content.tag == "th" else "Chart Text" if "chart" in table.classes else "Table Text"
    )
    _add(cell, content, style)
    if "chart" in table.classes:
        cell.vertical_alignment = (
            WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
            if "range" in table.classes
            else WD_CELL_VERTICAL_ALIGNMENT.CENTER
        )
    if len(cell.paragraphs) > 1:
        cell._tc.remove(blank._p)
    else:
        blank.style = style
        if "sign-off" in table.classes and content.getparent().getprevious() is not None:
            blank.paragraph_format.space_after = Pt(14)  # Room to sign in.
    for paragraph in cell.paragraphs:
        if "figure" in content.classes:
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        if "plot" in content.classes:
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        if {"member", "standing"} & set(content.classes):
            paragraph.paragraph_format.left_indent = Pt(8)
        if content.tag == "th" and content.get("scope") == "row":  # It heads no further row.
            paragraph.paragraph_format.keep_with_next = False
