from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
from matplotlib import patheffects

from reportgen.plotting.canvas import INK, Canvas


def drawing(label="<a> & $b$"):
    canvas = Canvas(100, 20)
    canvas.line([10, 50.126], [5, 5], INK, dashed=True)
    canvas.box(1, 2, 3, 4, fill="#ff0000", edge=INK)
    canvas.line([0, 5, 5], [0, 0, 5], INK)
    canvas.text(60, 10, label, "right", bold=True)
    return canvas.svg(label)


def test_marks_are_where_they_were_put_and_text_stays_text():
    title, line, box, _, text = ElementTree.fromstring(drawing())
    assert title.text == text.text == "<a> & $b$"
    assert (line.get("d"), line.get("stroke-dasharray")) == ("M 10 5 L 50.12 5", "2,2")
    assert (box.get("d"), box.get("fill")) == ("M 1 3 L 2 3 L 2 4 L 1 4 z", "#ff0000")
    assert (text.get("x"), text.get("text-anchor"), text.get("font-weight")) == ("60", "end", "600")


def test_a_users_matplotlib_settings_have_no_say():
    settings = {
        "path.sketch": (1, 100, 2),
        "path.effects": [patheffects.withStroke(linewidth=4, foreground="w")],
        "font.sans-serif": ["Comic Neue"],
        "font.style": "italic",
        "lines.solid_joinstyle": "bevel",
        "lines.dash_capstyle": "round",
        "lines.marker": "o",
        "text.usetex": True,
        "figure.autolayout": True,
        "savefig.bbox": "tight",
    }
    with matplotlib.rc_context(settings):
        styled = drawing()
    assert styled == drawing()


def test_threads_draw_what_one_thread_draws():
    labels = [f"label {number}" for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(drawing, labels)) == [drawing(label) for label in labels]
