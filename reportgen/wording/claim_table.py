"""The table of claims: a row for each, with a reason only where there is something to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from reportgen.phrases import counted, joined
from reportgen.record.base import Status
from reportgen.record.claims import Claim
from reportgen.wording import anchors
from reportgen.wording.claims import describe
from reportgen.wording.effects import Effect
from reportgen.wording.figures import p_value
from reportgen.wording.importance import by_importance
from reportgen.wording.reasons import challenge_sentences
from reportgen.wording.standing import is_plainly_unclear
from reportgen.wording.tables import Link, Mark
from reportgen.wording.words import Words

MOST_CLAIMS = 30  # On paper, besides the author's, which are all shown.
ALL_SHOWN = 16  # With more automatic claims, the inputs with no clear effect are only named in a note.


@dataclass(frozen=True)
class ClaimRow:
    """One claim in the table."""

    number: str
    anchor: str
    statement: str
    reason: str  # Why it is not supported, if there is more to say than its figures do.
    remarks: Sequence[str]  # The author's words, the reason, and what can be said instead.
    figures: str
    mark: Mark
    evidence: Sequence[Link]  # Its inputs and its group.


class ClaimTable:
    """Every claim of the record, in its order. A screen can open those that are left off paper."""

    headings = ("No.", "Claim", "Evidence", "Verdict")

    def __init__(self, words: Words) -> None:
        self._words = words
        self._more = claims_left_off_paper(words)
        left_off = set(map(id, self._more))
        self.rows = [_row(words, claim) for claim in words.record.claims if id(claim) not in left_off]
        self.more_on_paper = _note(words, self._more)  # It is empty if none is left off.
        self.more_on_screen = f"Show {counted(len(self._more), 'more claim')}"

    @cached_property
    def more_rows(self) -> list[ClaimRow]:
        """Those that are left off paper."""
        return [_row(self._words, claim) for claim in self._more]


def claims_left_off_paper(words: Words) -> list[Claim]:
    """Those that only the appendix lists, in the record's order."""
    automatic = by_importance(words)
    unclear = [claim for claim in automatic if is_plainly_unclear(claim)]
    left_off = set(map(id, unclear)) if len(automatic) > ALL_SHOWN else set()
    rest = [claim for claim in automatic if id(claim) not in left_off]
    left_off.update(map(id, rest[MOST_CLAIMS:]))
    return [claim for claim in words.record.claims if id(claim) in left_off]


def _row(words: Words, claim: Claim) -> ClaimRow:
    text = describe(words, claim)
    remarks = []
    if text.typed:
        quotation = f": “{text.quotation}”" if text.quotation else "."
        remarks.append(f"The author’s claim ({text.typed}){quotation}")
    reason = "" if is_plainly_unclear(claim) else text.reason
    remarks.append(reason)
    if claim.kind == "stated":
        remarks.append(text.survived)
    if claim.kind == "stated" and text.instead:
        remarks.append(f"Say instead: “{text.instead}”")
    statement, evidence = text.statement, text.figures
    if claim.joint_df and claim.p_value is not None and claim.kind != "stated":
        # The difference between two levels is too long for the column of figures, so its sentence has it.
        statement, evidence = (
            text.quotable or statement,
            f"As a whole, {p_value(claim.p_value, words.alpha)}.",
        )
    return ClaimRow(
        number=text.number,
        anchor=anchors.of_claim(text.number),
        statement=statement,
        reason=reason,
        remarks=[remark for remark in remarks if remark],
        figures=evidence,
        mark=text.mark,
        evidence=_evidence(words, claim),
    )


def stress_tests(words: Words, claim: Claim) -> list[tuple[str, Mark]]:
    """What each stress test that was run on the claim gave, and whether the claim passed it."""
    effect = Effect(words, claim)
    told = [(challenge_sentences(words, each, effect), each.held) for each in claim.challenges]
    marks = {True: Mark.of(Status.PASS), False: Mark.of(Status.FAIL)}
    return [(sentences, marks[held]) for sentences, held in told if sentences and held is not None]


def _evidence(words: Words, claim: Claim) -> list[Link]:
    links = term_links(words, claim.about)
    if claim.group is not None:
        links.append(group_link(claim.group))
    return links


def term_links(words: Words, terms: Sequence[str]) -> list[Link]:
    """A link to the place of each of these terms' inputs, each once."""
    known = [name for name in terms if name in words.record.terms]
    links = (Link(input_name(words, name), anchors.of_term(words.record, name)) for name in known)
    return list(dict.fromkeys(links))


def input_name(words: Words, term: str) -> str:
    """The term's own name or, if it is one of several for the same input, that input's."""
    about = words.record.terms[term].about
    if sum(each.about == about for each in words.record.terms.values()) == 1:
        return words.term(term)
    return " × ".join(map(words.name, about))


def group_link(index: int) -> Link:
    """A link to the record's group at this index."""
    return Link(f"Group {index + 1}", anchors.of_group(index))


def _note(words: Words, left_off: Sequence[Claim]) -> str:
    if not left_off:
        return ""
    where = f"The appendix has the figures and verdicts of {counted(len(left_off), 'more claim')}."
    if len(left_off) <= 2 * MOST_CLAIMS and all(map(is_plainly_unclear, left_off)):
        names = joined([words.input_of(claim) for claim in left_off])
        return f"No effect is established for {names}. {where}"
    return where
