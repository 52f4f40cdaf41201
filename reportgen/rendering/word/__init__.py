"""The report as a Word file.

The same templates lay it out as for a PDF, and their HTML is then put into Word's own headings,
paragraphs, lists, tables and pictures. So the two cannot drift apart, and custom templates apply to both.
"""

import io
from datetime import datetime

import docx
import lxml.html

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.html import page
from reportgen.rendering.office_files import marked
from reportgen.rendering.word.blocks import add_blocks
from reportgen.rendering.word.styles import set_up
from reportgen.wording.document import Document
from reportgen.wording.printable import printable


def render_word(record: Record, templates: Templates) -> bytes:
    """The .docx file. It is meant to be edited, so it carries no record and cannot be verified."""
    document = Document(printable(record), templates.catalogue, editable=True)
    html = page(document, templates, "word")
    file = docx.Document()
    set_up(file, document)
    add_blocks(file, lxml.html.document_fromstring(html, lxml.html.HTMLParser(huge_tree=True)).body)

    properties = file.core_properties
    properties.title = document.answer.subject[:255]  # Word's limit.
    properties.author = document.record.presentation.author or ""
    properties.created = properties.modified = datetime.fromisoformat(record.provenance.created)
    properties.comments = properties.last_modified_by = ""
    out = io.BytesIO()
    file.save(out)
    return marked(out.getvalue())
