"""All the text of a report. Each part is composed when a template first asks for it."""

from functools import cached_property

from reportgen.record import Record
from reportgen.record.claims import Claim
from reportgen.wording.appendix import Appendix, appendix
from reportgen.wording.checks import CheckText, describe_checks
from reportgen.wording.claims import ClaimText, describe
from reportgen.wording.decision import PAGE_LINES, Decision, date, decide
from reportgen.wording.findings import findings
from reportgen.wording.findings.base import Finding
from reportgen.wording.groups import MOST_GROUPS, GroupText, describe_group
from reportgen.wording.importance import by_importance
from reportgen.wording.remedies import Remedies, centring_table, describe_remedies
from reportgen.wording.tables import TextTable
from reportgen.wording.words import Words

MOST_CLAIMS = 24  # Besides the author's, which are all shown.


class Document:
    """What templates know as `document`.

    `record` must already be printable. `room` is the number of lines on page one.
    """

    def __init__(self, record: Record, room: float = PAGE_LINES) -> None:
        self.record = record
        self.room = room
        self.words = Words(record)
        self.date = date(self.words)

    @cached_property
    def findings(self) -> list[Finding]:
        """The numbered findings, with the failures first."""
        return findings(self.words)

    @cached_property
    def decision(self) -> Decision:
        """Page one."""
        return decide(self.words, self.findings, self.room)

    @cached_property
    def _unlisted(self) -> list[Claim]:
        """The automatic claims that are left to the appendix, in the record's order."""
        on_page_one = {text.number for text in (*self.decision.can_say, *self.decision.cannot_say)}
        automatic = [claim for claim in by_importance(self.words) if claim.kind != "stated"]
        page_one_first = sorted(automatic, key=lambda claim: self.words.number(claim) not in on_page_one)
        unlisted = set(map(id, page_one_first[MOST_CLAIMS:]))
        return [claim for claim in self.record.claims if id(claim) in unlisted]

    @cached_property
    def claims(self) -> list[ClaimText]:
        """The claims that are described in full."""
        unlisted = set(map(id, self._unlisted))
        return [describe(self.words, claim) for claim in self.record.claims if id(claim) not in unlisted]

    @cached_property
    def groups(self) -> list[GroupText]:
        """The groups that are described in full."""
        shown = min(len(self.record.groups), MOST_GROUPS)
        return [describe_group(self.words, index) for index in range(shown)]

    @cached_property
    def checks(self) -> list[CheckText]:
        """Every check, assessed or not."""
        return describe_checks(self.words)

    @cached_property
    def remedies(self) -> list[tuple[str, Remedies]]:
        """The title and the remedies of each group that has some."""
        titled = []
        for index, group in enumerate(self.groups):
            remedies = describe_remedies(self.words, index)
            if remedies.options:
                titled.append((group.title, remedies))
        return titled

    @cached_property
    def centring(self) -> TextTable | None:
        """The terms whose overlap centring would remove."""
        return centring_table(self.words)

    @cached_property
    def appendix(self) -> Appendix:
        """The full tables, and where the report came from."""
        return appendix(self.words, self._unlisted, MOST_GROUPS)
