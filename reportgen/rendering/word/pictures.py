"""Charts and the logo in a Word file. A chart is SVG, with a PNG for the programs that cannot show that."""

import base64
import io
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.shape import InlineShape
from docx.shared import Mm, Pt
from docx.text.paragraph import Paragraph
from markupsafe import Markup

from reportgen.plotting.chart import Chart
from reportgen.plotting.picture import picture
from reportgen.plotting.png import png

LOGO_WIDTH, LOGO_HEIGHT = Mm(45), Mm(13)  # At most.
_PNG = "data:image/png;base64,"
_SVG_EXTENSION = """
<a:extLst xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">
<a:ext uri="{{96DAC541-7B7A-43D3-8B79-37D633B846F1}}">
<asvg:svgBlip xmlns:asvg="http://schemas.microsoft.com/office/drawing/2016/SVG/main"
 xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" r:embed="{}"/>
</a:ext></a:extLst>"""


def as_image(chart: Chart) -> Markup:
    """The chart as an `<img>`, which `add_picture` reads back. Its width is in points."""
    canvas = picture(chart)
    source = _PNG + base64.b64encode(png(canvas)).decode()
    image = Markup('<img src="{}" alt="{}" width="{}" data-svg="{}">')
    return Markup("<p>{}</p>").format(
        image.format(source, canvas.description, canvas.width, str(canvas.svg()))
    )


def add_picture(paragraph: Paragraph, image: Any) -> None:
    """Only what the page itself holds is shown. As in a PDF, a template can load no file or URL."""
    source = image.get("src", "")
    if not source.startswith(_PNG):
        return
    content = io.BytesIO(base64.b64decode(source.removeprefix(_PNG)))
    if svg := image.get("data-svg"):
        shape = paragraph.add_run().add_picture(content, width=Pt(float(image.get("width"))))
        _add_svg(paragraph, shape, svg)
    else:
        shape = paragraph.add_run().add_picture(content)
        scale = min(LOGO_WIDTH / shape.width, LOGO_HEIGHT / shape.height, 1)
        shape.width, shape.height = Pt(shape.width.pt * scale), Pt(shape.height.pt * scale)
    for side in ("distL", "distR", "distT", "distB"):  # LibreOffice otherwise adds a margin.
        shape._inline.set(side, "0")
    shape._inline.docPr.set("descr", image.get("alt", ""))


def _add_svg(paragraph: Paragraph, shape: InlineShape, svg: str) -> None:
    package = paragraph.part.package
    assert package
    part = Part(package.next_partname("/word/media/chart%d.svg"), "image/svg+xml", svg.encode(), package)
    (blip,) = shape._inline.xpath(".//a:blip")
    blip.append(parse_xml(_SVG_EXTENSION.format(paragraph.part.relate_to(part, RELATIONSHIP_TYPE.IMAGE))))
