"""What the function that describes a check gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.wording.tables import TextTable


@dataclass(frozen=True)
class CheckDescription:
    """What one check found, in words and tables."""

    glance: str  # What it found, in a few words.
    sentences: Sequence[str]
    tables: Sequence[TextTable] = ()
    in_full: bool = False  # Whether the sentences are worth reading even if the check passed.
