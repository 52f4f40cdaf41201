"""The report as one HTML page: for a browser, or for the printer."""

import base64
from collections.abc import Sequence
from typing import Literal

from reportgen.record import Record
from reportgen.rendering.downloads import Download, downloads
from reportgen.rendering.environment import Templates
from reportgen.rendering.scripts import own_script, with_policy
from reportgen.rendering.seal import BLANK, Seal, chart_renderer_name, digest, html_digest
from reportgen.resources import FONT_FAMILY, FONT_WEIGHTS, font_file
from reportgen.wording.document import Document
from reportgen.wording.printable import printable


def page(
    document: Document,
    templates: Templates,
    medium: Literal["screen", "pdf", "word"],
    files: Sequence[Download] = (),
) -> str:
    """What the templates make of a document. A screen offers the `files`."""
    from reportgen.plotting.page import Charts

    return templates.render(
        "report.html.j2",
        document=document,
        record=document.record,
        words=document.words,
        charts=Charts(document, "png" if medium == "word" else "svg"),
        font_family=FONT_FAMILY,
        fonts=_web_fonts() if medium == "screen" else {},
        screen=medium == "screen",
        downloads=files,
    )


def render_html(record: Record, templates: Templates, data: bytes | None = None) -> bytes:
    """The HTML file. It carries the record, and `data` if they are given.

    The policy, the script, the record and the seal go in after the templates have run, so that no
    override can lose them.
    """
    document = Document(printable(record), templates.catalogue, data is not None)
    html = page(document, templates, "screen", downloads(record, document))
    start, end = _split_at_end_of_body(with_policy(html))
    stored = record.to_json().replace(b"<", b"\\u003c")  # JSON has no "<" outside its strings.
    start += own_script() + _data_block("record", "application/json", stored.decode())
    if data is not None:
        start += _data_block("data", "application/vnd.apache.parquet", base64.b64encode(data).decode())

    def sealed(pages_digest: str) -> str:
        seal = Seal(pages_digest, digest(stored + (data or b"")), templates.custom, chart_renderer_name())
        return start + _data_block("seal", "application/json", seal.text()) + end

    return sealed(html_digest(sealed(BLANK))).encode()


def notebook_summary(record: Record, embedded_data: bool) -> str:
    """The decision as a fragment of HTML, for a notebook's cell."""
    return Templates().render(
        "notebook.html.j2", document=Document(printable(record), embedded_data=embedded_data)
    )


def _web_fonts() -> dict[int, str]:
    """The shipped fonts in base64, by weight."""
    return {
        weight: base64.b64encode(font_file(weight, "woff2").read_bytes()).decode() for weight in FONT_WEIGHTS
    }


def _split_at_end_of_body(html: str) -> tuple[str, str]:
    position = html.rfind("</body>")
    if position < 0:  # A custom template may leave the tag out.
        return html, ""
    return html[:position], html[position:]


def _data_block(name: str, media_type: str, content: str) -> str:
    """A script element of a type that browsers keep as text, and never run."""
    return f'<script type="{media_type}" id="reportgen-{name}">{content}</script>\n'
