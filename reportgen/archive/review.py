"""Adds people's words to a record, with what it must keep of the model's last audit."""

from collections import Counter

from msgspec.structs import replace

from reportgen.archive.changes import changes
from reportgen.errors import ReportgenError
from reportgen.phrases import listed
from reportgen.record import Record
from reportgen.record.review import PreviousAudit, Remarks, Review
from reportgen.wording.document import Document

LONGEST_TEXT = 2_000


def with_review(record: Record, remarks: Remarks, previous: Record | None) -> Record:
    """A response that answers no finding is refused."""
    responses = tuple(
        replace(each, finding=each.finding.strip().upper(), response=_paragraph(each.response))
        for each in remarks.responses
    )
    own = tuple(replace(each, text=_paragraph(each.text)) for each in remarks.findings)
    review = Review(responses, own, _kept_of(previous, record) if previous else None)
    record = replace(record, review=review)
    entries = {each.id: each for each in Document(record).review.entries}
    times = Counter(each.finding for each in responses)
    for each in responses:
        if each.finding not in entries:
            known = f"This audit has {listed(entries, 30)}." if entries else "This audit has none."
            raise ReportgenError(
                f"A response is to '{each.finding[:40]}', which is no finding's id. {known} If the last"
                " version had it, give that report as --previous."
            )
        if times[each.finding] > 1:
            raise ReportgenError(f"{each.finding} has more than one response. Keep one.")
        if each.status == "closed" and not entries[each.finding].by_reviewer:
            raise ReportgenError(
                f"{each.finding} closes only when an audit no longer finds it. Answer it as accepted,"
                " disputed or waived."
            )
    return record


def _paragraph(text: str) -> str:
    """On one line, however it was broken in the settings file."""
    if len(text) > LONGEST_TEXT:
        raise ReportgenError(f"A response or a finding may have {LONGEST_TEXT:,} characters. Shorten it.")
    return " ".join(text.split())


def _kept_of(previous: Record, record: Record) -> PreviousAudit:
    was, now = previous.presentation.model_name, record.presentation.model_name
    if was and now and was.casefold().split() != now.casefold().split():
        raise ReportgenError(
            f"--previous is an audit of '{was}', and this is of '{now}'. Give them one name."
        )
    return PreviousAudit(
        previous.provenance.created,
        previous.presentation.model_version,
        tuple(Document(previous).review.handed_on()),
        tuple(line.replace(" -> ", ", now ", 1) for line in changes(previous, record).verdicts),
    )
