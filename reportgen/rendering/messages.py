"""The decision as Markdown, and as a draft email."""

from datetime import datetime
from email.message import EmailMessage
from email.policy import SMTP

from reportgen.record import Record
from reportgen.rendering.environment import Templates
from reportgen.rendering.recognition import with_closing_comment
from reportgen.rendering.seal import digest, seal_email
from reportgen.wording.document import Document
from reportgen.wording.printable import printable


def render_markdown(record: Record, templates: Templates) -> bytes:
    """The Markdown file: the decision, the claims and the checks. It carries no record."""
    text = templates.render("summary.md.j2", document=Document(printable(record), templates.catalogue))
    return with_closing_comment(text).encode()


def render_email(
    record: Record, templates: Templates, pdf: bytes, pdf_name: str, embedded_data: bool = False
) -> bytes:
    """A draft with the PDF attached, and no sender or recipient. `embedded_data` is true of that PDF."""
    document = Document(printable(record), templates.catalogue, embedded_data)
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    # "=?" would start an encoded word, which a mail program decodes into other text.
    message["Subject"] = document.answer.subject.replace("=?", "= ?")
    message["Date"] = datetime.fromisoformat(record.provenance.created)
    message["X-Unsent"] = "1"  # Mail programs then open it for editing.
    message.set_content(templates.render("email.txt.j2", document=document))
    message.add_attachment(pdf, maintype="application", subtype="pdf", filename=pdf_name)
    message.set_boundary(f"=_{digest(pdf)[:32]}")  # The default is random, and the bytes must repeat.
    seal_email(message)
    return message.as_bytes()
