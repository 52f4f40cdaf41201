"""Each claim with its figures, the reason for its verdict, and what can be said instead."""

import math
from dataclasses import dataclass

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim, NewRows
from reportgen.wording import figures
from reportgen.wording.effects import LARGEST_EXPONENT, Effect
from reportgen.wording.importance import adds_little
from reportgen.wording.reasons import challenge_sentences, reason
from reportgen.wording.statements import rises_together, statement
from reportgen.wording.tables import Mark
from reportgen.wording.words import Words


@dataclass(frozen=True)
class ClaimText:
    """All that a report says of one claim. A part that does not apply is empty."""

    number: str  # Such as "C3".
    mark: Mark
    statement: str
    figures: str
    reason: str  # Why it is not supported.
    survived: str  # The challenges worth a mention that it passed.
    instead: str  # What can be said in its place.
    typed: str  # A stated claim, as typed.
    quotation: str  # The author's own sentence.


def describe(words: Words, claim: Claim) -> ClaimText:
    """The text of one of the record's claims."""
    effect = Effect(words, claim)
    supported = claim.verdict is Verdict.SUPPORTED
    return ClaimText(
        number=words.number(claim),
        mark=Mark.of(claim.verdict),
        statement=statement(words, claim),
        figures=_figures(words, claim, effect),
        reason="" if supported else reason(words, claim, effect),
        survived=_survived(words, claim, effect) if supported else "",
        instead="" if supported else _instead(words, claim, effect),
        typed=claim.text if claim.kind == "stated" else "",
        quotation=claim.sentence or "",
    )


def _figures(words: Words, claim: Claim, effect: Effect) -> str:
    if claim.new_rows:
        return _new_row_figures(claim.new_rows)
    if not claim.joint_df or claim.p_value is None:
        return effect.sentence()
    p_value = figures.p_value(claim.p_value, words.alpha)
    test = f"Joint test of {counted(claim.joint_df, 'coefficient')}: {p_value}."
    return f"{test} {_widest_contrast(words, claim)}".strip()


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


def _widest_contrast(words: Words, claim: Claim) -> str:
    """For a supported category on its own, the two levels that lie furthest apart."""
    if claim.kind != "term" or len(claim.about) != 1 or claim.verdict is not Verdict.SUPPORTED:
        return ""
    effects = _level_effects(words, claim.about[0])
    levels = [level for level in effects if not words.is_rare(claim.subject, level)]
    if len(levels) < 2:
        return ""
    lowest, *_, highest = sorted(levels, key=lambda level: effects[level])
    difference = effects[highest] - effects[lowest]
    pair = f"{highest} against {lowest}"
    if claim.subject in words.record.model.rare_levels:
        pair += ", rare levels aside"
    if words.ratio and difference < LARGEST_EXPONENT:
        ratio = figures.significant(math.exp(difference), 2, limits=[1])
        return f"The largest {words.ratio} is {ratio}, for {pair}."
    size = figures.significant(difference, 2)
    return f"The largest difference is {size}{words.on_scale}, for {claim.subject} = {pair}."


def _level_effects(words: Words, term: str) -> dict[str, float]:
    """Each level's effect against the reference level. It is empty unless every level has one."""
    effects, references = {}, {}
    for coefficient in words.record.coefficients.values():
        if coefficient.term != term:
            continue
        if not coefficient.contrast or coefficient.estimate is None:
            return {}
        _, level, reference = coefficient.contrast
        effects[level] = coefficient.estimate
        references[reference] = 0.0
    return effects | references


def _survived(words: Words, claim: Claim, effect: Effect) -> str:
    routine = {challenge.name for challenge in words.record.challenges if challenge.routine}
    notable = [result for result in claim.challenges if result.held and result.name not in routine]
    return " ".join(challenge_sentences(words, result, effect) for result in notable if result.condition)


def _instead(words: Words, claim: Claim, effect: Effect) -> str:
    offers = []
    if together := _group_claims_to_offer(words, claim):
        numbers = listed(map(words.number, together))
        offers.append(f"the {agree(len(together), 'statement', 'statements')} about the group ({numbers})")
    safe_range = effect.safe_range()
    # Beside a statement about the group, a very wide range adds nothing unless the author asked.
    if safe_range and (claim.kind == "stated" or not offers):
        offers.append(f"that {safe_range}, which survives every challenge")
    return "; and ".join(offers) + "." if offers else ""


def _group_claims_to_offer(words: Words, claim: Claim) -> list[Claim]:
    """What the claim's group supports, if overlap is what stands in the claim's way."""
    if claim.kind == "combined" or claim.verdict is Verdict.CONTRADICTED:
        return []
    if not any(map(words.is_blurred, claim.about)):
        return []
    supported = words.combined(claim.group, Verdict.SUPPORTED)
    return [each for each in supported if rises_together(words, each) or not adds_little(words, each)]
