"""The page and the named styles of a Word file, through which a house style can change its whole look."""

from typing import Any, NamedTuple

from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from reportgen.resources import INK, MUTED, WASH
from reportgen.wording.document import Document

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
