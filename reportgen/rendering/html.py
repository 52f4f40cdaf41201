"""The report as one HTML page: for a browser, or for the printer."""

import base64
from typing import Any

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.seal import BLANK, Seal, digest, html_digest
from reportgen.resources import FONT_FAMILY, FONT_WEIGHTS, font_file
from reportgen.wording.document import Document
from reportgen.wording.printable import printable


def page(document: Document, templates: Templates, **extra: Any) -> str:
    from reportgen.plotting import Charts

    context = {
        "screen": False,
        "decision_only": False,
        "unprintable": (),
        "embedded_data": False,
        "font_family": FONT_FAMILY,
    } | extra
    return templates.render(
        "report.html.j2", document=document, record=document.record, charts=Charts(document.words), **context
    )


def render_html(record: Record, templates: Templates, data: bytes | None = None) -> bytes:
    stored = record.to_json().replace(b"<", b"\\u003c")  # JSON has no "<" outside its strings.
    fonts = {
        weight: base64.b64encode(font_file(weight, "woff2").read_bytes()).decode() for weight in FONT_WEIGHTS
    }
    body = page(
        Document(printable(record)), templates, screen=True, fonts=fonts, embedded_data=data is not None
    )
    # These go in after the templates, so that no override can lose them.
    carried = [_script("record", "application/json", stored.decode())]
    if data is not None:
        carried.append(_script("data", "application/vnd.apache.parquet", base64.b64encode(data).decode()))
    before, closing, after = body.rpartition("</body>") if "</body>" in body else (body, "", "")

    def sealed(pages: str) -> str:
        seal = Seal(pages, digest(stored + (data or b"")), templates.custom, chart_renderer_name())
        return before + "".join(carried) + _script("seal", "application/json", seal.text()) + closing + after

    return sealed(html_digest(sealed(BLANK))).encode()


def chart_renderer_name() -> str:
    import matplotlib

    return f"matplotlib {matplotlib.__version__}"


def _script(name: str, kind: str, content: str) -> str:
    return f'<script type="{kind}" id="reportgen-{name}">{content}</script>\n'


def notebook_summary(record: Record) -> str:
    return Templates().render("notebook.html.j2", document=Document(printable(record)))
