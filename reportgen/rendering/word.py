"""The report as a Word file.

The same templates lay it out as for a PDF, and their HTML is then put into Word's own headings,
paragraphs, lists, tables and pictures. So the two cannot drift apart, and custom templates apply to both.
"""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

import docx
import lxml.html
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.table import Table as WordTable
from docx.table import _Cell as TableCell
from docx.text.paragraph import Paragraph

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.recognition import marked
from reportgen.resources import AMBER, GREEN, INK, MUTED, RED, RULE, WASH
from reportgen.wording.document import Document
from reportgen.wording.printable import printable

# The page and the named styles of a Word file, through which a house style can change its whole look.

FONT = "Calibri"  # Word cannot use the shipped font unless it is installed.
PAPER_MM = {"a4": (210, 297), "letter": (215.9, 279.4)}
MARGIN_MM = 17
PAGE_WIDTH = 476.0  # Of the text, in points.
PADDING = 5  # Points, inside a shaded paragraph.
ACCENT = "accent"


class Look(NamedTuple):
    """Sizes and spaces are in points."""

    size: float
    before: float = 0
    after: float = 0
    colour: str = INK
    bold: bool = False
    keeps_with_next: bool = False
    shading: str | None = None
    line: float | None = None  # The exact height of its lines.


LOOKS = {
    "Normal": Look(10, after=6),
    "Title": Look(20, after=3, bold=True),
    "Subtitle": Look(9, after=8, colour=MUTED),
    "Kicker": Look(9, after=2, colour=ACCENT, bold=True),
    "Heading 1": Look(14.5, 16, 5, ACCENT, bold=True, keeps_with_next=True),
    "Heading 2": Look(11, 10, 3, bold=True, keeps_with_next=True),
    "Caption": Look(10, 8, 3, bold=True, keeps_with_next=True),
    "Verdict": Look(14, 6, 6, bold=True, keeps_with_next=True, shading=WASH),
    "Chart Text": Look(8.5),
    "Chart Line": Look(8.5, line=16),  # As high as a line of the panel beside it.
    "Equation": Look(9.5, after=3, shading=WASH),
    "Note": Look(8.5, 3, 4, MUTED),
    "List Number": Look(10, after=3),
    "List Bullet": Look(10, after=3),
    "Table Text": Look(9, 1.5, 1.5),
    "Table Detail": Look(8.5, after=1.5, colour=MUTED),
    "Table Heading": Look(8.5, 1.5, 1.5, MUTED, bold=True, keeps_with_next=True),
    "After Table": Look(3),
    "Footer": Look(8, colour=MUTED),
}


def element(name: str, **attributes: object) -> Any:
    """An element of Word's main vocabulary, for what python-docx has no method for."""
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})


def colour(text: str) -> RGBColor:
    """From text such as "#1f4e79"."""
    return RGBColor.from_string(text.removeprefix("#").upper())


def set_up(file: WordFile, document: Document) -> None:
    """Gives an empty file its paper, its styles and its footer."""
    presentation, section = document.record.presentation, file.sections[0]
    width, height = PAPER_MM[presentation.paper]
    section.page_width, section.page_height = Mm(width), Mm(height)
    section.left_margin = section.right_margin = Pt((Mm(width).pt - PAGE_WIDTH) / 2)
    section.top_margin = section.bottom_margin = Mm(MARGIN_MM)
    section.footer_distance = Mm(MARGIN_MM / 2)
    for name, look in LOOKS.items():
        _define(file, name, look._replace(colour=presentation.accent) if look.colour == ACCENT else look)

    footer = section.footer.paragraphs[0]
    file.styles["Footer"].paragraph_format.tab_stops.add_tab_stop(Pt(PAGE_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    footer.add_run(f"{document.answer.title} · {document.answer.date}\t")
    footer._p.append(element("fldSimple", instr="PAGE"))


def _define(file: WordFile, name: str, look: Look) -> None:
    """The blank file's own look for the style is cleared, but for its numbering and outline level."""
    style: Any = (
        file.styles[name] if name in file.styles else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    )
    for old in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:tabs | w:pPr/w:contextualSpacing"):
        old.getparent().remove(old)
    font, layout = style.font, style.paragraph_format
    font.name, font.size, font.bold, font.color.rgb = FONT, Pt(look.size), look.bold, colour(look.colour)
    layout.space_before, layout.space_after = Pt(look.before), Pt(look.after)
    layout.line_spacing = Pt(look.line) if look.line else 1
    layout.keep_with_next = look.keeps_with_next
    if look.shading:
        shading = element("shd", val="clear", color="auto", fill=look.shading.removeprefix("#"))
        borders = element("pBdr")  # They are invisible, and give the shading a margin.
        for side in ("top", "left", "bottom", "right"):
            borders.append(element(side, val="single", sz=4, space=PADDING, color=shading.get(qn("w:fill"))))
        layout.left_indent = layout.right_indent = Pt(PADDING)
        style.element.pPr.spacing.addprevious(borders)  # Word insists on the order of these.
        style.element.pPr.spacing.addprevious(shading)


# The text and the pictures within one paragraph.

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
        _add_piece(paragraph, piece, around=())
    if paragraph.runs and paragraph.runs[-1].text.endswith(" "):
        paragraph.runs[-1].text = paragraph.runs[-1].text.rstrip(" ")


def _add_piece(paragraph: Paragraph, piece: Piece, around: tuple[Element, ...]) -> None:
    if isinstance(piece, str):
        _add_text(paragraph, piece, around)
    elif piece.tag == "img":
        _add_picture(paragraph, piece)
    elif piece.tag == "br":
        paragraph.add_run().add_break()
    else:
        for inner in pieces_of(piece):
            _add_piece(paragraph, inner, (*around, piece))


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


# The frame of a Word table: its columns' widths, its rules, and how it breaks over pages.

EIGHTHS_OF_RULE = 4
CELL_MARGIN = 50  # In twentieths of a point, on each side.
_BOXED = ("top", "left", "bottom", "right", "insideH", "insideV")
_RULED = ("bottom", "insideH")


def empty_table(file: WordFile, source: Element, rows: Sequence[Sequence[Element]]) -> WordTable:
    """A table with room for these cells. Its headings repeat on each page, and no row is split."""
    widths = _widths(source, max(map(len, rows)))
    table = file.add_table(len(rows), len(widths))
    table.autofit = False
    is_chart = "chart" in source.classes
    is_form = bool({"findings", "sign-off"} & set(source.classes))  # Its cells are boxes to write in.
    rules, margins = element("tblBorders"), element("tblCellMar")
    for side in () if is_chart else _BOXED if is_form else _RULED:
        rules.append(element(side, val="single", sz=EIGHTHS_OF_RULE, color=RULE.removeprefix("#")))
    for side in ("left", "right"):
        margins.append(element(side, w=0 if is_chart else CELL_MARGIN, type="dxa"))
    (layout,) = table._tbl.tblPr.xpath("w:tblLayout")
    layout.addprevious(rules)
    layout.addnext(margins)
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Pt(width)
    for row, cells in zip(table.rows, rows, strict=True):
        properties = row._tr.get_or_add_trPr()
        properties.append(element("cantSplit"))
        if cells and cells[0].getparent().getparent().tag == "thead":
            properties.append(element("tblHeader"))
        for cell, width in zip(row.cells, widths, strict=True):
            cell.width = Pt(width)
    return table


def _widths(source: Element, count: int) -> list[float]:
    """As the table's `<col>` elements give them, in per cent. Without those, its columns are equal."""
    stated = re.findall(r"(\d+(?:\.\d+)?)%", " ".join(source.xpath("colgroup/col/@style")))
    return (
        [PAGE_WIDTH * float(each) / 100 for each in stated]
        if len(stated) == count
        else [PAGE_WIDTH / count] * count
    )


# Turns the page's HTML into Word's paragraphs, lists and tables.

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
            add_runs(_styled(container.add_paragraph(), style), part)
        else:
            _add(container, part, style)


def _styled(paragraph: Paragraph, style: str) -> Paragraph:
    """By the style's id. By its name, python-docx searches all the styles for every paragraph."""
    paragraph._p.style = style.replace(" ", "")
    return paragraph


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
        _styled(blank, style)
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


# The report as a Word file.


def render_word(record: Record, templates: Templates) -> bytes:
    """The .docx file. It is meant to be edited, so it carries no record and cannot be verified."""
    document = Document(printable(record), templates.catalogue, editable=True)
    html = page(document, templates, "word")
    file = docx.Document()
    set_up(file, document)
    add_blocks(file, lxml.html.document_fromstring(html, lxml.html.HTMLParser(huge_tree=True)).body)

    properties = file.core_properties
    properties.title = document.answer.subject[:255]  # Word's limit.
    properties.author = document.record.presentation.author or ""
    properties.created = properties.modified = datetime.fromisoformat(record.provenance.created)
    properties.comments = properties.last_modified_by = ""
    out = io.BytesIO()
    file.save(out)
    return marked(out.getvalue())
