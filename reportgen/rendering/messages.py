"""The decision as Markdown, as plain text, and as a draft email."""

from datetime import datetime
from email.message import EmailMessage
from email.policy import SMTP

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.seal import digest
from reportgen.wording.document import Document
from reportgen.wording.printable import printable


def render_markdown(record: Record, templates: Templates) -> bytes:
    return templates.render("summary.md.j2", document=Document(printable(record))).encode()


def render_email(record: Record, templates: Templates, pdf: bytes, pdf_name: str) -> bytes:
    """A draft with no sender and no recipient. X-Unsent makes mail programs open it for editing."""
    document = Document(printable(record))
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    # "=?" would start an encoded word, which a mail program decodes into other text.
    message["Subject"] = document.decision.subject.replace("=?", "= ?")
    message["Date"] = datetime.fromisoformat(record.provenance.created)
    message["X-Unsent"] = "1"
    message.set_content(templates.render("email.txt.j2", document=document))
    message.add_attachment(pdf, maintype="application", subtype="pdf", filename=pdf_name)
    message.set_boundary(f"=_{digest(pdf)[:32]}")  # The default is random, and the bytes must repeat.
    return message.as_bytes()
