"""What the function that describes a check gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.wording.tables import TextTable


@dataclass(frozen=True)
class CheckDescription:
    """What one check found, in words and tables."""

    glance: str  # A few words, for page one.
    sentences: Sequence[str]
    tables: Sequence[TextTable] = ()
