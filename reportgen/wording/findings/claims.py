"""Findings about claims: the author's, the one about new rows, and those that a challenge broke."""

from collections.abc import Iterator, Sequence

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Status, Verdict
from reportgen.record.claims import Claim
from reportgen.wording.cautions import MANY_DROPPED
from reportgen.wording.changes import read_at
from reportgen.wording.checks.second_sample import shift_clause
from reportgen.wording.claim_table import input_name
from reportgen.wording.claims import describe
from reportgen.wording.controls import control_names
from reportgen.wording.findings.base import HIGH, LOW, MEDIUM, Finding, give_up, terms_of
from reportgen.wording.reasons import broken_by
from reportgen.wording.standing import inputs_of, is_blocked_by_overlap, is_plainly_unclear, named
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
            yield _failed(words, claim, f"{name} is {text.mark.word.lower()}. {text.reason}", text.instead)
        if applies_at := read_at(words, claim):
            action = (
                f"Do not read {text.number} as the usual effect: it applies only where {applies_at}. "
                "To judge it elsewhere, state a claim with slope()."
            )
            yield Finding(MEDIUM, f"{name} is about the effect where {applies_at} only.", action, claim.about)


def _failed(words: Words, claim: Claim, text: str, instead: str) -> Finding:
    refused = claim.verdict in (Verdict.CONTRADICTED, Verdict.NOT_IDENTIFIABLE)
    severity = HIGH if refused else MEDIUM
    about = named(input_name(words, term) for term in claim.about)
    name = f"the claim about {about} ({words.number(claim)})"
    mend = _mend(words, claim) if claim.verdict is Verdict.FRAGILE else ""
    if mend:
        mend = f"If {words.number(claim)} matters, {mend[0].lower()}{mend[1:]}"
    return Finding(severity, text, give_up([name], instead), claim.about, mend, name, instead)


def _mend(words: Words, claim: Claim) -> str:
    """What to do about the challenge that broke the claim, unless a remark on the fit says it already."""
    remarks = words.record.fit.remarks if words.record.fit else ()
    label = words.record.terms[claim.about[0]].label if claim.cause == "changing_effect" else None
    if label and any(remark.action and label in remark.action for remark in remarks):
        return ""
    broken = broken_by(claim)
    return broken.mend if broken else ""


def new_rows(words: Words) -> Iterator[Finding]:
    """New rows that lie beyond the fitted ones, or that could not be examined."""
    for claim in words.record.claims:
        new = claim.new_rows
        if new is None or claim.cause == "separation":
            continue
        if shifted := shift_clause(words):
            severity = HIGH if words.record.checks["population_shift"].status is Status.FAIL else LOW
            action = "Find out why the new rows differ, and check the model on such rows before using it."
            yield Finding(severity, f"In the new rows, {shifted}.", action)
        if claim.verdict is not Verdict.SUPPORTED and claim.cause != "population_shift":
            text = f"The new rows leave the fitted pattern. {describe(words, claim).figures}"
            yield Finding(HIGH, text, "Refit on rows like the new ones before using the model on them.")
        elif new.beyond * words.record.rows.used > TIMES_CHANCE * new.rows:
            text = f"{counted(new.beyond, 'new row lies', 'new rows lie')} beyond the fitted rows."
            yield Finding(LOW, text, "Treat predictions for new rows beyond the fitted ones with caution.")
        total = new.rows + new.dropped
        if new.dropped and new.dropped / total > MANY_DROPPED:
            text = f"{new.dropped:,} of the {total:,} new rows lack an input, and were not examined."
            yield Finding(LOW, text, "Find out how the model will be used on new rows with gaps.")


def nothing_to_quote(words: Words) -> Iterator[Finding]:
    """No input shows a firm effect, and overlap is not the reason."""
    claims = words.separate
    if words.stated or words.record.options.purpose == "prediction" or not claims:
        return
    if all(is_plainly_unclear(claim) or _is_merely_fragile(words, claim) for claim in claims):
        start = (
            f"After allowing for {control_names(words)}, these" if words.record.controls.terms else "These"
        )
        link = f"a link between {words.outcome} and {inputs_of(words, claims, 'or')}"
        action = (
            f"Quote no direction from this fit. Say instead: “{start} data neither show nor rule out {link}.”"
        )
        yield Finding(
            MEDIUM, "No input has an effect that is clear enough to quote.", action, terms_of(claims)
        )


def _is_merely_fragile(words: Words, claim: Claim) -> bool:
    return claim.verdict is Verdict.FRAGILE and not is_blocked_by_overlap(words, claim)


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
        mends = list(dict.fromkeys(mend for claim in claims if (mend := _mend(words, claim))))
        if len(mends) > 1 and all(result.row for result in broken):
            rows = zip(broken, claims, strict=True)
            mends = [f"Check {listed(f'row {each.row:,} for {words.input_of(of)}' for each, of in rows)}."]
        action = f"Do not quote {inputs_of(words, claims, 'or')}: the evidence {challenge.problem}."
        text = f"The {agree(len(claims), 'result', 'results')} for {inputs_of(words, claims)} ({numbers})"
        text += f" {agree(len(claims), 'looks significant, but is', 'look significant, but are')} fragile."
        yield Finding(
            MEDIUM if _sets_a_condition(words, claims) else LOW,
            text,
            " ".join(filter(None, [action, why, *mends[:MOST_MENDS]])),
            terms_of(claims),
        )


def _sets_a_condition(words: Words, fragile_claims: Sequence[Claim]) -> bool:
    """Not if the decision rests on other claims, or if the finding on their overlap already sets it."""
    if words.stated or words.record.options.purpose == "prediction":
        return False
    return not all(is_blocked_by_overlap(words, claim) for claim in fragile_claims)
