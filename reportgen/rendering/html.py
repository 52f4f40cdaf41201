"""The report as one HTML page: for a browser, or for the printer."""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.seal import BLANK, RECORD_NAME, Seal, chart_renderer_name, digest, html_digest
from reportgen.resources import FONT_FAMILY, FONT_WEIGHTS, PAGE_SCRIPT, font_file
from reportgen.wording.data_tables import DataTable, data_tables
from reportgen.wording.document import Document
from reportgen.wording.printable import printable

# The files that an HTML report offers to save. Each is part of the page, so it needs no request.

LONGEST_TITLE = 40  # Characters.
_STARTS_A_FORMULA = ("=", "+", "-", "@")


class Download(NamedTuple):
    """A file."""

    name: str
    title: str  # Of its table. The record has none.
    address: str  # A data URL that holds it.


def downloads(record: Record, document: Document) -> list[Download]:
    """Each table as CSV, and then the record. Their names differ from those of any other report."""
    stored = record.to_json()
    title = "-".join(re.findall(r"[^\W_]+", document.answer.title.lower()))[:LONGEST_TITLE].strip("-")
    stem = f"{title or 'report'}-{digest(stored)[:6]}"
    files = [
        _download(f"{stem}-{table.title.lower()}.csv", table.title, "text/csv", _as_csv(table))
        for table in data_tables(document)
    ]
    return [*files, _download(f"{stem}-{RECORD_NAME}", "", "application/json", stored)]


def _download(name: str, title: str, media_type: str, content: bytes) -> Download:
    return Download(name, title, f"data:{media_type};base64,{base64.b64encode(content).decode()}")


def _as_csv(table: DataTable) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(table.headings)
    writer.writerows(map(_never_a_formula, row) for row in table.rows)
    return file.getvalue().encode("utf-8-sig")  # Without the mark, Excel does not read it as UTF-8.


def _never_a_formula(cell: object) -> object:
    """A spreadsheet would run a column's name that starts with "=", unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA):
        return f"'{cell}"
    return cell


# The one script that an HTML report may run, and the Content Security Policy that forbids any other.
#
# Templates may be someone else's. A browser obeys a policy only from the point where it stands, and a later
# one can only add limits. So ours opens the file, before anything that a template wrote.

# The plain opening of a page, which is written again with the policy in it. Every part may be absent.
_OPENING = re.compile(
    r'\s*(<!doctype html>)?\s*(?P<html><html lang="[a-z-]+">)?\s*(<head>)?\s*(<meta charset="utf-8">)?\s*',
    re.IGNORECASE | re.ASCII,
)


def own_script() -> str:
    """The script element that makes the sliders work."""
    return f"<script>{_script_text()}</script>\n"


def with_policy(html: str) -> str:
    """The page under a policy that allows no request, and no script but `own_script()`."""
    opening = _OPENING.match(html)
    assert opening is not None
    # No policy covers <meta http-equiv="refresh">, which would take the reader to another page. With its
    # hyphen as an entity, the word reads the same in text, and means nothing as an attribute.
    rest = re.sub("(?i)(http)-(equiv)", r"\1&#45;\2", html[opening.end() :])
    return (
        f"<!doctype html>\n{opening['html'] or '<html>'}\n<head>\n"
        '<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_policy()}">\n{rest}'
    )


def _policy() -> str:
    script_hash = base64.b64encode(hashlib.sha256(_script_text().encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'unsafe-inline'; img-src data:;"
        " font-src data:; base-uri 'none'; form-action 'none'"
    )


def _script_text() -> str:
    return PAGE_SCRIPT.read_text("utf-8")


# The report as one HTML page: for a browser, or for the printer.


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
