"""How labels are spelt."""

import unicodedata

from reportgen.inputs.tables.cells import SPACES


def normal_form(text: str) -> str:
    """The text with accents composed, and plain spaces for no-break ones."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def clean_label(text: str) -> str:
    """The level that a cell with this text belongs to."""
    return normal_form(text.strip(SPACES))
