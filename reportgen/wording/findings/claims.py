"""Findings about claims: the author's, the one about new rows, and those that a challenge broke."""

from collections.abc import Iterator

from reportgen.phrases import counted, listed
from reportgen.record.base import Verdict
from reportgen.wording.cautions import MANY_DROPPED
from reportgen.wording.claims import describe
from reportgen.wording.findings.base import FAIL, REVIEW, Finding
from reportgen.wording.reasons import broken_by
from reportgen.wording.statements import read_at
from reportgen.wording.words import Words

MOST_MENDS = 3
# By chance, one new row in n lies beyond n fitted rows. Over this many times that share needs review.
TIMES_CHANCE = 3


def stated(words: Words) -> Iterator[Finding]:
    """The author's claims that are not supported, or that hold at only one value of another input."""
    for claim in words.stated:
        text = describe(words, claim)
        name = f"The author’s claim {text.number} ({text.typed})"
        if claim.verdict is not Verdict.SUPPORTED:
            if claim.verdict is Verdict.CONTRADICTED or not text.instead:
                action = f"Withdraw {text.number}."
            else:
                action = f"Reword {text.number} as the claims section suggests, or withdraw it."
            mark = REVIEW if claim.verdict is Verdict.FRAGILE else FAIL
            yield Finding(mark, f"{name} is {text.mark.word.lower()}. {text.reason}", action, text.number)
        if applies_at := read_at(words, claim):
            action = (
                f"Do not read {text.number} as the usual effect. "
                "Centre the inputs to judge it at typical values."
            )
            yield Finding(REVIEW, f"{name} is about the effect where {applies_at} only.", action)


def new_rows(words: Words) -> Iterator[Finding]:
    """New rows that lie beyond the fitted ones, or that could not be examined."""
    for claim in words.record.claims:
        new = claim.new_rows
        if new is None or claim.cause == "separation":
            continue
        if claim.verdict is not Verdict.SUPPORTED:
            text = f"The new rows leave the fitted pattern. {describe(words, claim).figures}"
            yield Finding(FAIL, text, "Refit on rows like the new ones before using the model on them.")
        elif new.beyond * words.record.rows.used > TIMES_CHANCE * new.rows:
            text = f"{counted(new.beyond, 'new row lies', 'new rows lie')} beyond the fitted rows."
            yield Finding(REVIEW, text, "Treat predictions for new rows beyond the fitted ones with caution.")
        total = new.rows + new.dropped
        if new.dropped and new.dropped / total > MANY_DROPPED:
            text = f"{new.dropped:,} of the {total:,} new rows lack an input, and were not examined."
            yield Finding(REVIEW, text, "Find out how the model will be used on new rows with gaps.")


def fragile(words: Words) -> Iterator[Finding]:
    """One for each challenge that broke an automatic claim."""
    automatic = [claim for claim in words.record.claims if claim.kind != "stated"]
    for challenge in words.record.challenges:
        claims = [claim for claim in automatic if claim.cause == challenge.name]
        if not claims:
            continue
        numbers = listed(map(words.number, claims))
        inputs = listed((words.input_of(claim) for claim in claims if claim.kind != "combined"), most=4)
        mends = list(dict.fromkeys(broken.mend for broken in map(broken_by, claims) if broken))
        yield Finding(
            REVIEW,
            f"The evidence about {inputs or 'the group'} ({numbers}) {challenge.problem}.",
            " ".join([f"Do not quote {inputs or numbers} as firm.", *mends[:MOST_MENDS]]),
        )
