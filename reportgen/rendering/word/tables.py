"""The frame of a Word table: its columns' widths, its rules, and how it breaks over pages."""

import re
from collections.abc import Sequence

from docx.document import Document as WordFile
from docx.shared import Pt
from docx.table import Table as WordTable

from reportgen.rendering.word.runs import Element
from reportgen.rendering.word.styles import PAGE_WIDTH, element
from reportgen.resources import RULE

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
