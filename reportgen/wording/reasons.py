"""Why a claim is not supported."""

import math

from reportgen.phrases import counted, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import ChallengeResult, Claim, NewRows
from reportgen.wording import figures
from reportgen.wording.cautions import certain_outcomes
from reportgen.wording.effects import Effect
from reportgen.wording.words import Words, capital, is_sign

SAME_VIF = 1e-3  # The relative difference within which the coding has played no part in a VIF.
MOST_PARTNERS_NAMED = 2


def reason(words: Words, claim: Claim, effect: Effect) -> str:
    """One or two sentences, for a claim with any verdict but supported."""
    if claim.cause == "separation":
        lacking = "part of this input has" if claim.coefficient is None else "there is"
        return f"{capital(certain_outcomes(words))} (separation), so {lacking} no finite estimate."
    if claim.new_rows:
        return _extrapolation(claim.new_rows)
    if claim.verdict is Verdict.CONTRADICTED:
        return "The whole interval says otherwise, and does so under every challenge."
    if broken := broken_by(claim):
        opening = "" if claim.verdict is Verdict.FRAGILE else "The interval says otherwise, but not firmly. "
        return opening + challenge_sentences(words, broken, effect)
    if claim.cause == "exact_dependency":
        return f"{_exact_dependency(words, claim)}, so the data cannot determine this."
    if claim.cause == "perfect_fit":
        return "The fit leaves no residual error, so there is no interval."
    if claim.p_value is None:
        return "The model’s own covariance is singular here, so there is no test."
    return f"{_weak_evidence(words, claim, effect)}. {_overlap(words, claim)}".strip()


def broken_by(claim: Claim) -> ChallengeResult | None:
    """The first challenge that the claim failed, if any. One that was skipped is no failure."""
    return next((challenge for challenge in claim.challenges if challenge.held is False), None)


def challenge_sentences(words: Words, result: ChallengeResult, effect: Effect) -> str:
    """What a challenge found in the data, and what it gave. Some findings say it all."""
    if not result.condition:
        return result.finding
    return f"{result.finding} {capital(_challenge_clause(words, result, effect))}.".strip()


def _challenge_clause(words: Words, result: ChallengeResult, effect: Effect) -> str:
    """Such as "without row 17, the interval is −0.2 to 1.9"."""
    if result.undetermined:
        return f"{result.condition}, it cannot be estimated"
    if result.ci_low is not None:
        return f"{result.condition}, the interval is {effect.interval(result.ci_low, result.ci_high)}"
    return f"{result.condition}, {figures.p_value(result.p_value, words.alpha)}"


def _extrapolation(new_rows: NewRows) -> str:
    if new_rows.unpredictable:
        return (
            f"For {counted(new_rows.unpredictable, 'row')} there is no prediction at all: "
            "an unseen level, or a broken exact relation."
        )
    return "Predictions for those rows rest on combinations of inputs that the data never showed."


def _exact_dependency(words: Words, claim: Claim) -> str:
    model = words.record.model
    if model.too_few_rows:
        return "There are too few rows for so many columns"
    if partners := _exact_partners(words, claim):
        return f"It is tied exactly to {words.terms(partners, most=4)}"
    if model.empty_cells:
        return f"There are no rows with {words.cells(model.empty_cells)}"
    return "A column is constant, or follows exactly from others"


def _exact_partners(words: Words, claim: Claim) -> list[str]:
    """The other terms of every exact relation that the claim touches."""
    tied: list[str] = []
    for group in words.record.groups:
        for members in group.exact_relations:
            if set(claim.about) & set(members):
                tied += members
    return [name for name in dict.fromkeys(tied) if name not in claim.about]


def _weak_evidence(words: Words, claim: Claim, effect: Effect) -> str:
    if claim.joint_df:
        return f"That does not reach the {figures.plain(100 * words.alpha)}% level"
    if is_sign(claim) or (claim.above is None and claim.below is None):
        return f"The interval includes {effect.no_effect}"
    sides = []
    if claim.above is not None and (claim.ci_low or 0.0) <= claim.above:
        sides.append(f"below {figures.plain(claim.above)}")
    if claim.below is not None and (claim.ci_high or 0.0) >= claim.below:
        sides.append(f"above {figures.plain(claim.below)}")
    return f"The data also allow values {listed(sides)}"


def _overlap(words: Words, claim: Claim) -> str:
    """Overlap is blamed only for a term whose own VIF is high."""
    blurred = [term for term in claim.about if words.is_blurred(term)]
    if claim.cause != "overlap" or not blurred:
        return ""
    members = () if claim.group is None else words.record.groups[claim.group].members
    partners = [member for member in members if member not in claim.about]
    if not partners:
        signs = {weight > 0 for weight in claim.weights.values()}
        is_difference = len(signs) > 1
        return "These inputs overlap, so the data say little about their difference." if is_difference else ""
    others = words.terms(partners) if len(partners) <= MOST_PARTNERS_NAMED else "the rest of its group"
    if widening := _own_widening(words, claim, blurred[0]):
        digits = 3 if widening >= 100 else 2
        return (
            f"Overlap with {others} multiplies its standard error by {figures.significant(widening, digits)}."
        )
    return f"There is overlap between {words.terms(blurred, most=3)} and {others}."


def _own_widening(words: Words, claim: Claim, term: str) -> float | None:
    """√VIF, if that describes the claim's own quantity: one coefficient, whose coding plays no part."""
    inflation = words.inflation(term)
    if not (claim.coefficient and inflation and inflation.widening):
        return None
    if math.isclose(inflation.raw or 0.0, inflation.widening**2, rel_tol=SAME_VIF):
        return inflation.widening
    return None
