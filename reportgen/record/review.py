"""What people add to an audit, and what it keeps of the last version's. None of it changes a verdict."""

from typing import Annotated, Literal

from msgspec import Meta

from reportgen.record.base import Frozen
from reportgen.record.options import Setting

Severity = Literal["high", "medium", "low"]
Text = Annotated[str, Meta(pattern=r"\S")]
MOST_ENTRIES = 200


class Response(Setting, frozen=True):
    """The owner's answer to one finding. Only a reviewer's own finding can be answered as closed."""

    finding: str  # Its id.
    status: Literal["accepted", "disputed", "waived", "closed"]
    response: Text


class OwnFinding(Setting, frozen=True):
    """One that the reviewer wrote."""

    severity: Severity
    text: Text


class EarlierFinding(Frozen, frozen=True):
    """One that the previous version had not closed."""

    id: str
    topic: str  # Its kind of problem. It is empty for a reviewer's own.
    terms: tuple[str, ...]
    severity: Severity
    text: str
    needs: tuple[str, ...] = ()  # What showed it. Without that, an audit cannot tell whether it has gone.
    response: Response | None = None


class PreviousAudit(Frozen, frozen=True):
    """All that a report needs of the last version's, so that it stands without it."""

    created: str
    version: str | None
    findings: tuple[EarlierFinding, ...]
    changed_verdicts: tuple[str, ...]  # A sentence for each.


class Remarks(Setting, frozen=True):
    """People's words."""

    responses: Annotated[tuple[Response, ...], Meta(max_length=MOST_ENTRIES)] = ()
    findings: Annotated[tuple[OwnFinding, ...], Meta(max_length=MOST_ENTRIES)] = ()


class Review(Remarks, frozen=True):
    previous: PreviousAudit | None = None
