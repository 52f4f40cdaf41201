"""Turns a matplotlib figure into SVG that can stand, many times over, inside one HTML page."""

import io
import re
import threading
from xml.etree import ElementTree

import matplotlib
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from reportgen.resources import FONT_FAMILY

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
_BEYOND_TWO_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")
# matplotlib's settings are shared by all threads, so only one may change and restore them at a time.
_settings_lock = threading.Lock()


def inline_svg(figure: Figure, description: str) -> Markup:
    """The figure as an `<svg>` element with this alternative text. With none, screen readers skip it."""
    width, height = figure.bbox.size
    svg = ElementTree.Element(
        "svg",
        {
            "xmlns": _SVG_NAMESPACE,
            "viewBox": f"0 0 {width:g} {height:g}",
            "width": f"{width:g}pt",
            "height": f"{height:g}pt",
            "font-family": f"'{FONT_FAMILY}',sans-serif",
        },
    )
    if description:
        svg.set("role", "img")
        ElementTree.SubElement(svg, "title").text = description
    else:
        svg.set("aria-hidden", "true")
    # Only the marks are kept: matplotlib's ids and its style rule would apply to the whole page.
    for element in _drawn(figure).iter():
        tag = element.tag.removeprefix(f"{{{_SVG_NAMESPACE}}}")
        if tag in ("path", "text"):
            ElementTree.SubElement(svg, tag, _attributes(element)).text = element.text
    return Markup(ElementTree.tostring(svg, encoding="unicode"))


def _drawn(figure: Figure) -> ElementTree.Element:
    """The SVG file that matplotlib writes, with its text kept as text."""
    file = io.StringIO()
    with _settings_lock, matplotlib.rc_context({"svg.fonttype": "none"}):
        FigureCanvasSVG(figure).print_svg(file, metadata=_NO_METADATA)
    return ElementTree.fromstring(file.getvalue())


def _attributes(mark: ElementTree.Element) -> dict[str, str]:
    """A mark's attributes, with its style spelt out as further attributes.

    WeasyPrint reads a `style` as the page's CSS too, and logs a warning for each property of SVG in it.
    """
    attributes = dict(mark.attrib)
    for name, value in re.findall(r"([\w-]+): ([^;]+)", attributes.pop("style", "")):
        if name != "font-family":  # It is set once, for the whole drawing.
            attributes[name] = value
    if "d" in attributes:
        attributes["d"] = _BEYOND_TWO_DECIMALS.sub("", " ".join(attributes["d"].split()))
    return attributes
