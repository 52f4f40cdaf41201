"""The frame of a Word table: its columns' widths, its rules, and how it breaks over pages."""

from collections.abc import Sequence

from docx.document import Document as WordFile
from docx.shared import Pt
from docx.table import Table as WordTable

from reportgen.plotting.canvas import RULE
from reportgen.rendering.word.runs import Element
from reportgen.rendering.word.styles import element
from reportgen.wording.measure import PAGE_WIDTH, text_width

# In points.
TEXT_SIZE, PADDING = 9.0, 26.0  # The padding leaves room for a mark's shape.
NEVER_WRAPPED = 100.0  # A column that needs no more than this gets it.
WIDEST_WISH = 500.0
TO_WRITE_IN = 140.0
EIGHTHS_OF_RULE = 4

_BOXED = ("top", "left", "bottom", "right", "insideH", "insideV")
_RULED = ("bottom", "insideH")


def empty_table(file: WordFile, source: Element, rows: Sequence[Sequence[Element]]) -> WordTable:
    """A table with room for these cells. Its headings repeat on each page, and no row is split."""
    widths = _widths(rows, has_headings=source.find("thead") is not None or "sign-off" in source.classes)
    table = file.add_table(len(rows), len(widths))
    table.autofit = False
    rules = element("tblBorders")
    is_form = bool({"findings", "sign-off"} & set(source.classes))  # Its cells are boxes to write in.
    for side in _BOXED if is_form else _RULED:
        rules.append(element(side, val="single", sz=EIGHTHS_OF_RULE, color=RULE.removeprefix("#")))
    table._tbl.tblPr.xpath("w:tblLayout")[0].addprevious(rules)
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


def _widths(rows: Sequence[Sequence[Element]], has_headings: bool) -> list[float]:
    """As the page gives them or, if it leaves them to its style sheet, by what the columns hold."""
    count = max(map(len, rows))
    stated = [cell.get("style", "").removeprefix("width: ").removesuffix("%") for cell in rows[0]]
    if len(stated) == count and all(each.replace(".", "", 1).isdecimal() for each in stated):
        return [PAGE_WIDTH * float(each) / 100 for each in stated]

    wishes = []
    for column in range(count):
        texts = [" ".join(row[column].text_content().split()) for row in rows if column < len(row)]
        if any(texts[1:] if has_headings else texts):
            widest = max(text_width(text, TEXT_SIZE, bold=True) for text in texts)
            wishes.append(min(widest + PADDING, WIDEST_WISH))
        else:
            wishes.append(TO_WRITE_IN)
    narrow = sum(filter(_is_granted, wishes))
    if narrow in (0, sum(wishes)) or narrow > PAGE_WIDTH - NEVER_WRAPPED:
        return [PAGE_WIDTH * wish / sum(wishes) for wish in wishes]
    share = (PAGE_WIDTH - narrow) / (sum(wishes) - narrow)
    return [wish if _is_granted(wish) else wish * share for wish in wishes]


def _is_granted(wish: float) -> bool:
    return wish <= NEVER_WRAPPED or wish == TO_WRITE_IN
