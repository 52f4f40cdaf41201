"""Findings about claims: the author's, the one about new rows, and those that a challenge broke."""

from collections.abc import Iterator

from reportgen.phrases import counted, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording.cautions import MANY_DROPPED
from reportgen.wording.claims import describe
from reportgen.wording.findings.base import HIGH, LOW, MEDIUM, Finding, terms_of
from reportgen.wording.reasons import broken_by
from reportgen.wording.standing import inputs_of, named, quotable, replacement
from reportgen.wording.statements import read_at
from reportgen.wording.words import Words

MOST_MENDS = 2
# By chance, one new row in n lies beyond n fitted rows. Over this many times that share needs review.
TIMES_CHANCE = 3


def stated(words: Words) -> Iterator[Finding]:
    """The author's claims that do not hold, or that hold at only one value of another input."""
    for claim in words.stated:
        text = describe(words, claim)
        name = f"The author’s claim {text.number} ({text.typed})"
        if not claim.verdict.stands:
            yield _failed(words, claim, f"{name} is {text.mark.word.lower()}. {text.reason}")
        if applies_at := read_at(words, claim):
            action = (
                f"Do not read {text.number} as the usual effect: it applies only where {applies_at}. "
                "Centre the inputs to judge it at typical values."
            )
            yield Finding(MEDIUM, f"{name} is about the effect where {applies_at} only.", action, claim.about)


def _failed(words: Words, claim: Claim, text: str) -> Finding:
    refused = claim.verdict in (Verdict.CONTRADICTED, Verdict.NOT_IDENTIFIABLE)
    severity = HIGH if refused else MEDIUM
    about = named(words.term(term) for term in claim.about)
    name = f"the claim about {about} ({words.number(claim)})"
    if other := replacement(words, claim):
        return Finding(severity, text, f"Replace {name} with: “{quotable(words, other)}”", claim.about)
    broken = broken_by(claim)
    action = f"Withdraw {name}. {broken.mend if broken else ''}".strip()
    return Finding(severity, text, action, claim.about, withdrawn=name)


def new_rows(words: Words) -> Iterator[Finding]:
    """New rows that lie beyond the fitted ones, or that could not be examined."""
    for claim in words.record.claims:
        new = claim.new_rows
        if new is None or claim.cause == "separation":
            continue
        if claim.verdict is not Verdict.SUPPORTED:
            text = f"The new rows leave the fitted pattern. {describe(words, claim).figures}"
            yield Finding(HIGH, text, "Refit on rows like the new ones before using the model on them.")
        elif new.beyond * words.record.rows.used > TIMES_CHANCE * new.rows:
            text = f"{counted(new.beyond, 'new row lies', 'new rows lie')} beyond the fitted rows."
            yield Finding(LOW, text, "Treat predictions for new rows beyond the fitted ones with caution.")
        total = new.rows + new.dropped
        if new.dropped and new.dropped / total > MANY_DROPPED:
            text = f"{new.dropped:,} of the {total:,} new rows lack an input, and were not examined."
            yield Finding(LOW, text, "Find out how the model will be used on new rows with gaps.")


def fragile(words: Words) -> Iterator[Finding]:
    """One for each challenge that broke an automatic claim."""
    automatic = [claim for claim in words.separate if claim.kind != "stated"]
    for challenge in words.record.challenges:
        claims = [claim for claim in automatic if claim.cause == challenge.name]
        if not claims:
            continue
        numbers = listed(map(words.number, claims))
        broken = [result for result in map(broken_by, claims) if result]
        # What a challenge found names the units or the clock. It may speak of "it", so it suits one claim.
        why = broken[0].finding if len(broken) == 1 else ""
        mends = list(dict.fromkeys(result.mend for result in broken if result.mend))
        action = f"Do not quote {inputs_of(words, claims, 'or')}: the evidence {challenge.problem}."
        yield Finding(
            LOW if words.stated else MEDIUM,
            f"The evidence about {inputs_of(words, claims)} ({numbers}) {challenge.problem}.",
            " ".join(filter(None, [action, why, *mends[:MOST_MENDS]])),
            terms_of(claims),
        )
