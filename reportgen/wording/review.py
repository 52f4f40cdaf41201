"""Where each finding stands in a review: new, still open or closed, and what its owner has answered.

People's words are only shown. The decision never reads them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, cast

from msgspec.structs import replace

from reportgen.phrases import joined
from reportgen.record.review import EarlierFinding, Response, Severity
from reportgen.wording.catalogue import Mark
from reportgen.wording.findings import Finding, evidence_in, new_id
from reportgen.wording.words import Words, sentences

History = Literal["new", "open", "unchecked", "closed"]
MOST_VERDICTS = 12


@dataclass(frozen=True)
class TrackedFinding:
    """One finding, as `Audit.findings` gives it.

    Attributes
    ----------
    id : str
        Such as "F4172". It lasts from one version of a model to the next.
    severity : {"high", "medium", "low"}
    text, action : str
        The problem, and what to do about it.
    status : str
        "open", "closed", or the response's "accepted", "disputed" or "waived".
    response : str or None
        The owner's words.
    by_reviewer : bool
        Whether a person wrote it.
    history : {"new", "open", "unchecked", "closed"} or None
        What has become of it since the previous audit, if one was given.
    """

    id: str
    severity: Severity
    text: str
    action: str
    status: str
    response: str | None
    by_reviewer: bool
    history: History | None


@dataclass(frozen=True)
class Row:
    """A tracked finding as the pages show it."""

    finding: TrackedFinding
    mark: Mark
    terms: tuple[str, ...]
    note: str  # Its history, and whose words it is.
    answer: str  # The owner's status and words.


class FindingLog:
    """The audit's findings, the reviewer's own, and what became of the previous version's."""

    def __init__(self, words: Words, findings: Sequence[Finding]) -> None:
        self._words, self._review = words, words.record.review
        self.previous = self._review.previous
        self._earlier = {each.id: each for each in (self.previous.findings if self.previous else ())}
        self._responses = {each.finding: each for each in self._review.responses}
        self._kept: list[EarlierFinding] = []  # With their present responses.
        self.rows: list[Row] = []
        for each in findings:
            severity = cast(Severity, each.mark.key)
            found = EarlierFinding(each.number, each.topic, each.about, severity, each.text, each.needs)
            self._add(found, "open" if each.number in self._earlier else "new", each.action, each.terms)
        for own in self._own_findings({*self._earlier, *(each.number for each in findings)}):
            self._add(own, "open" if own.id in self._earlier else "new")
        present = {row.finding.id for row in self.rows}
        is_moot = any(each.is_fatal for each in findings)
        for earlier in self._earlier.values():
            if earlier.id not in present:
                was_sought = not is_moot and evidence_in(words.record).issuperset(earlier.needs)
                self._add(earlier, "closed" if was_sought else "unchecked")
        self.rows.sort(key=lambda row: row.finding.status == "closed")

    def _own_findings(self, taken: set[str]) -> Iterator[EarlierFinding]:
        """Those of the previous version stay until a response closes them."""
        own = {each.text: each for each in self._earlier.values() if not each.topic}
        for each in self._review.findings:
            number = own[each.text].id if each.text in own else new_id([each.text], taken)
            own[each.text] = EarlierFinding(number, "", (), each.severity, each.text)
        yield from own.values()

    def _response_to(self, finding: EarlierFinding) -> Response | None:
        """An earlier response stands, unless the problem has since spread to other terms."""
        earlier = self._earlier.get(finding.id)
        carried = earlier.response if earlier and set(finding.terms) <= set(earlier.terms) else None
        return self._responses.get(finding.id, carried)

    def _add(
        self, finding: EarlierFinding, history: History, action: str = "", terms: Sequence[str] = ()
    ) -> None:
        say, response, by_reviewer = self._words.say, self._response_to(finding), not finding.topic
        if response and response.status == "closed":
            history = "closed"
        status = "closed" if history == "closed" else response.status if response else "open"
        tracked = TrackedFinding(
            finding.id,
            finding.severity,
            finding.text,
            action,
            status,
            response.response if response else None,
            by_reviewer,
            history if self.previous else None,
        )
        note = sentences(
            say(f"review.history.{history}") if self.previous else "",
            say("review.own") if by_reviewer else "",
        )
        answer = ""
        if response:
            key = "review.answer" if finding.id in self._responses else "review.earlier_answer"
            answer = say(key, status=say(f"review.statuses.{response.status}"), words=response.response)
        self.rows.append(Row(tracked, self._words.mark(finding.severity), tuple(terms), note, answer))
        if status != "closed":
            self._kept.append(replace(finding, response=response))

    @property
    def entries(self) -> list[TrackedFinding]:
        return [row.finding for row in self.rows]

    @property
    def still_open(self) -> list[TrackedFinding]:
        """Those that someone has yet to settle."""
        return [each for each in self.entries if each.status in ("open", "disputed")]

    def handed_on(self) -> list[EarlierFinding]:
        """What the next version's audit keeps."""
        return self._kept

    @property
    def has_answers(self) -> bool:
        return any(row.answer for row in self.rows)

    @property
    def since(self) -> str:
        """The previous audit's name."""
        if self.previous is None:
            return ""
        if self.previous.version:
            return self._words.say("review.version", version=self.previous.version)
        return self._words.say("review.audit_of", date=self.previous.created[:10])

    @property
    def changed_verdicts(self) -> list[str]:
        lines = self.previous.changed_verdicts if self.previous else ()
        more = len(lines) - MOST_VERDICTS
        return [
            *lines[:MOST_VERDICTS],
            *([self._words.say("review.more_verdicts", more)] if more > 0 else []),
        ]

    @property
    def summary(self) -> str:
        """For page one. It is empty if there is no review."""
        say, entries, told = self._words.say, self.entries, []
        if self.previous:
            counts = {
                key: sum(each.history == key for each in entries)
                for key in ("closed", "open", "unchecked", "new")
            }
            parts = [say(f"review.counts.{key}", count) for key, count in counts.items() if count]
            told.append(say("review.tally", since=self.since, parts=joined(parts)) if parts else "")
        if own := [each for each in entries if each.by_reviewer and each.status != "closed"]:
            named = joined(
                [f"{each.id} ({self._words.mark(each.severity).word.lower()})" for each in own[:3]]
            )
            told.append(
                say("review.added", len(own), names=named)
                if len(own) <= 3
                else say("review.added_many", len(own))
            )
        standing = [each for each in entries if each.status != "closed"]
        if answered := sum(each.response is not None for each in standing):
            disputed = sum(each.status == "disputed" for each in standing)
            told.append(say("review.answered", len(standing), some=answered))
            told.append(say("review.disputed", disputed) if disputed else "")
        if own or answered:
            told.append(say("review.not_counted"))
        return sentences(*told)
