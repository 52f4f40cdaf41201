"""All the text of a report. Each part is composed when a template first asks for it."""

from functools import cached_property

from reportgen.record import Record
from reportgen.record.claims import Claim
from reportgen.wording.appendix import Appendix, appendix
from reportgen.wording.checks import CheckText, describe_checks
from reportgen.wording.claims import ClaimText, by_importance, describe
from reportgen.wording.decision import PAGE_LINES, Decision, date, decide
from reportgen.wording.findings import MOST_GROUPS, Finding, findings
from reportgen.wording.groups import GroupText, describe_group
from reportgen.wording.remedies import Remedies, centring_table, describe_remedies
from reportgen.wording.words import Table, Words

MOST_CLAIMS = 24  # Besides the author's, which are all shown.


class Document:
    """`record` must already be printable. `room` is the number of lines on page one."""

    def __init__(self, record: Record, room: float = PAGE_LINES) -> None:
        self.record, self.words, self.room = record, Words(record), room
        self.date = date(self.words)

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self.words)

    @cached_property
    def decision(self) -> Decision:
        return decide(self.words, self.findings, self.room)

    @cached_property
    def _unlisted(self) -> list[Claim]:
        on_page_one = {text.number for text in (*self.decision.can_say, *self.decision.cannot_say)}
        automatic = [claim for claim in by_importance(self.words) if claim.kind != "stated"]
        ranked = sorted(automatic, key=lambda claim: self.words.number(claim) not in on_page_one)
        return sorted(ranked[MOST_CLAIMS:], key=lambda claim: int(self.words.number(claim)[1:]))

    @cached_property
    def claims(self) -> list[ClaimText]:
        unlisted = set(map(id, self._unlisted))
        return [describe(self.words, claim) for claim in self.record.claims if id(claim) not in unlisted]

    @cached_property
    def groups(self) -> list[GroupText]:
        return [describe_group(self.words, index) for index in range(len(self.record.groups[:MOST_GROUPS]))]

    @cached_property
    def checks(self) -> list[CheckText]:
        return describe_checks(self.words)

    @cached_property
    def remedies(self) -> list[tuple[str, Remedies]]:
        described = (
            (group.title, describe_remedies(self.words, index)) for index, group in enumerate(self.groups)
        )
        return [(title, remedies) for title, remedies in described if remedies.options]

    @cached_property
    def centring(self) -> Table | None:
        return centring_table(self.words)

    @cached_property
    def appendix(self) -> Appendix:
        return appendix(self.words, self._unlisted, MOST_GROUPS)
