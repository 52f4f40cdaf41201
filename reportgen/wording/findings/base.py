"""The shape of a finding."""

from dataclasses import dataclass

from reportgen.record.base import Status
from reportgen.wording.tables import Mark

FAIL = Mark.of(Status.FAIL)
REVIEW = Mark.of(Status.REVIEW)


@dataclass(frozen=True)
class Finding:
    """Something that is wrong or needs review, and the action that it calls for."""

    mark: Mark
    text: str
    action: str
    claim: str = ""  # The number of the stated claim that it is about.
    number: str = ""  # Such as "F2". It is given once the findings are in order.
