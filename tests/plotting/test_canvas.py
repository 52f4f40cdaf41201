import io
from xml.etree import ElementTree

from PIL import Image
from reportgen.plotting.axes import Axis
from reportgen.plotting.canvas import INK, Canvas, tint
from reportgen.plotting.png import png


def test_marks_are_where_they_were_put_and_text_stays_text():
    canvas = Canvas(100, 20, "<a> & $b$")
    canvas.line([10, 50.126], [5, 5], INK, dashed=True)
    canvas.box(1, 2, 3, 4, fill="#ff0000", edge=INK)
    canvas.text(60, 10, "<a> & $b$", "end", bold=True)
    title, line, box, text = ElementTree.fromstring(canvas.svg())
    assert title.text == text.text == "<a> & $b$"
    assert (line.get("d"), line.get("stroke-dasharray")) == ("M10 5L50.13 5", "2")
    assert (box.get("d"), box.get("fill")) == ("M1 3L2 3L2 4L1 4Z", "#ff0000")
    assert (text.get("x"), text.get("text-anchor"), text.get("font-weight")) == ("60", "end", "600")


def test_a_drawing_with_no_description_is_hidden_from_screen_readers():
    assert ElementTree.fromstring(Canvas(10, 10).svg()).get("aria-hidden") == "true"


def test_a_tint_lies_between_white_and_its_colour():
    assert [tint("#0064C8", strength) for strength in (0, 0.2, 1)] == ["#ffffff", "#cce0f4", "#0064c8"]


def test_the_png_has_each_mark_in_its_place():
    inner = Canvas(10, 10)
    inner.dot(5, 5, "#0000ff", radius=4)
    canvas = Canvas(72, 36)
    canvas.box(0, 10, 0, 10, "#ff0000")
    canvas.line([0, 72], [30, 30], "#00ff00", width=2, dashed=True)
    canvas.inset(40, 10, inner)
    image = Image.open(io.BytesIO(png(canvas, dots_per_inch=144)))
    assert image.size == (144, 72)
    colours = [image.getpixel(place) for place in [(10, 10), (90, 30), (2, 60), (6, 60)]]
    assert colours == [(255, 0, 0), (0, 0, 255), (0, 255, 0), (255, 255, 255)]


def test_a_ratio_axis_narrower_than_rounding_has_one_tick():
    assert Axis(-1e-33, 1e-33, 0, 200).ratio_ticks() == {0.0: "1"}
