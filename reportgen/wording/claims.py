"""Each claim with its figures, the reason for its verdict, and what can be said instead."""

from dataclasses import dataclass

from reportgen.phrases import agree, counted
from reportgen.record.claims import Claim, NewRows
from reportgen.wording import figures
from reportgen.wording.alike import why_it_differs
from reportgen.wording.effects import Effect
from reportgen.wording.fitted_shapes import fitted_shape
from reportgen.wording.instead import instead
from reportgen.wording.reasons import Reason, challenge_sentences, reason
from reportgen.wording.statements import quotable, statement
from reportgen.wording.tables import Mark
from reportgen.wording.words import Words


@dataclass(frozen=True)
class ClaimText:
    """All that a report says of one claim. A part that does not apply is empty."""

    number: str  # Such as "C3".
    mark: Mark
    statement: str
    figures: str
    quotable: str  # If it stands: one sentence that is true alone, with its size and its interval.
    reason: str  # Why it does not stand.
    short_reason: str  # The same in one plain sentence, with no figures.
    survived: str  # If it stands: why, where that is surprising, and the notable challenges that it passed.
    instead: str  # What can be said in its place, ready to paste.
    typed: str  # A stated claim, as typed.
    quotation: str  # The author's own sentence.


def describe(words: Words, claim: Claim) -> ClaimText:
    """The text of one of the record's claims."""
    effect = Effect(words, claim)
    stands = claim.verdict.stands
    why = Reason("") if stands else reason(words, claim, effect)
    # The section on groups says this once for all the automatic claims.
    alike = why_it_differs(words, claim) if claim.kind == "stated" and not stands else ""
    return ClaimText(
        number=words.number(claim),
        mark=Mark.of(claim.verdict),
        statement=statement(words, claim),
        figures=_figures(words, claim, effect),
        quotable=quotable(words, claim) if stands else "",
        reason=_sentences(str(why), alike),
        short_reason=why.short,
        survived=_survived(words, claim, effect) if stands else "",
        instead="" if stands else instead(words, claim, effect),
        typed=claim.as_typed if claim.kind == "stated" else "",
        quotation=claim.sentence or "",
    )


def _figures(words: Words, claim: Claim, effect: Effect) -> str:
    if claim.new_rows:
        return _new_row_figures(claim.new_rows)
    if not claim.joint_df or claim.p_value is None:
        return effect.sentence()
    p_value = figures.p_value(claim.p_value, words.alpha)
    test = f"Joint test of {counted(claim.joint_df, 'coefficient')}: {p_value}."
    return _sentences(test, fitted_shape(words, claim))


def _new_row_figures(new: NewRows) -> str:
    share_beyond = new.beyond / new.rows
    share = figures.percent(share_beyond, limits=[new.allowed_share])
    allowed = figures.percent(new.allowed_share, limits=[share_beyond])
    text = (
        f"{new.beyond:,} of {counted(new.rows, 'new row')} ({share}) {agree(new.beyond, 'lies', 'lie')} "
        f"beyond the fitted rows; {allowed} is allowed."
    )
    if new.dropped:
        text += f" Another {new.dropped:,} could not be placed, for lack of an input."
    return text


def _survived(words: Words, claim: Claim, effect: Effect) -> str:
    routine = {challenge.name for challenge in words.record.challenges if challenge.routine}
    notable = [result for result in claim.challenges if result.held and result.name not in routine]
    passed = (challenge_sentences(words, result, effect) for result in notable if result.condition)
    return _sentences(why_it_differs(words, claim), *passed)


def _sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))
