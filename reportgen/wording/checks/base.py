"""The shape of a check's text."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.wording.words import Table


@dataclass(frozen=True)
class Found:
    glance: str  # A few words, for page one.
    sentences: Sequence[str]
    tables: Sequence[Table] = ()
