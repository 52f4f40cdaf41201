"""Why a claim is not supported, in words for a reader who is no statistician."""

import math
from dataclasses import dataclass

from reportgen.phrases import counted
from reportgen.record.base import Verdict
from reportgen.record.claims import ChallengeResult, Claim, NewRows
from reportgen.wording import figures
from reportgen.wording.cautions import certain_outcomes
from reportgen.wording.changes import are_plain
from reportgen.wording.controls import absorbed_reason
from reportgen.wording.effects import Effect
from reportgen.wording.standing import is_blocked_by_overlap
from reportgen.wording.words import Words, capital, is_directed

SAME_VIF = 1e-3  # The relative difference within which the coding has played no part in a VIF.
MOST_PARTNERS_NAMED = 3
CLEAR_ALONE = 3  # Standard errors. More than the usual two, since no challenge has tried the estimate alone.


@dataclass(frozen=True)
class Reason:
    short: str  # It stands alone on page one.
    with_figures: str = ""  # The same with the figures behind it, if it has any.

    def __str__(self) -> str:
        return self.with_figures or self.short


def reason(words: Words, claim: Claim, effect: Effect) -> Reason:
    """For a claim whose verdict does not stand."""
    if claim.cause == "separation":
        lacking = "part of this input has" if claim.coefficient is None else "there is"
        return Reason(f"{capital(certain_outcomes(words))}, so {lacking} no finite estimate.")
    if claim.cause == "population_shift":
        return Reason("Some inputs are spread quite differently in the new rows.")
    if claim.new_rows:
        return Reason(_extrapolation(claim.new_rows))
    if claim.verdict is Verdict.CONTRADICTED:
        return Reason("The data show the opposite." if is_directed(claim) else "The data rule this out.")
    if broken := broken_by(claim):
        if claim.verdict is Verdict.FRAGILE:
            return _broken(words, broken, effect, is_blocked_by_overlap(words, claim))
        against = "The data point against it, though not firmly."
        return Reason(against, f"{against} {challenge_sentences(words, broken, effect)}")
    if claim.cause == "exact_dependency" and set(claim.about) & set(words.record.controls.absorbed):
        return Reason(absorbed_reason(words, claim))
    if claim.cause == "exact_dependency":
        return Reason(f"{_exact_dependency(words, claim)}, so the data cannot determine this.")
    if claim.cause == "perfect_fit":
        return Reason("The model fits every row exactly, so there is no way to tell how sure this is.")
    if claim.p_value is None:
        return Reason("Too few rows or clusters bear on it to tell how sure it is.")
    why = _weak_evidence(words, claim, effect)
    return Reason(why.short, f"{why} {absorbed_reason(words, claim)}".strip())


def broken_by(claim: Claim) -> ChallengeResult | None:
    """The first challenge that the claim failed, if any. One that was skipped is no failure."""
    return next((challenge for challenge in claim.challenges if challenge.held is False), None)


def _broken(words: Words, result: ChallengeResult, effect: Effect, through_overlap: bool) -> Reason:
    if not result.condition:
        return Reason(result.finding)
    outcome = _outcome(words, result, effect)
    if result.row is not None:
        start = "Overlap leaves it resting" if through_overlap else "It rests"
        one_row = f"{start} on one row, {result.row:,}."
        return Reason(one_row, f"{one_row} {capital(result.condition)}, {outcome}.")
    fails = f"{result.finding} {capital(result.condition)}, the claim no longer holds".strip()
    return Reason(f"{fails}.", f"{fails}: {outcome}.")


def challenge_sentences(words: Words, result: ChallengeResult, effect: Effect) -> str:
    """What a challenge found in the data, and what it gave. Some findings say it all."""
    if not result.condition:
        return result.finding
    return f"{result.finding} {capital(result.condition)}, {_outcome(words, result, effect)}.".strip()


def _outcome(words: Words, result: ChallengeResult, effect: Effect) -> str:
    """Such as "the interval is −0.2 to 1.9"."""
    if result.undetermined:
        return "it cannot be estimated"
    if result.ci_low is not None:
        of_what = f" of the {effect.ratio}" if effect.as_ratio else ""
        return f"the interval{of_what} is {effect.interval(result.ci_low, result.ci_high)}"
    return figures.p_value(result.p_value, words.alpha)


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


def _weak_evidence(words: Words, claim: Claim, effect: Effect) -> Reason:
    doubt = _doubt(claim, effect)
    # Overlap is blamed only for a term whose own VIF is high.
    blurred = [term for term in claim.about if words.is_blurred(term)]
    if claim.cause != "overlap" or not blurred:
        if way := _way_alone(words, claim):
            return Reason(f"Alone it goes with {way} {words.moved}, but beside the other inputs {doubt}.")
        return Reason(f"{capital(doubt)}.")
    members = () if claim.group is None else words.record.groups[claim.group].members
    partners = [member for member in members if member not in claim.about]
    if not partners:
        is_difference = len({weight > 0 for weight in claim.weights.values()}) > 1
        return Reason(f"These inputs move together, and {doubt}." if is_difference else f"{capital(doubt)}.")
    others = words.terms(partners) if len(partners) <= MOST_PARTNERS_NAMED else "other inputs"
    short = f"It moves closely with {others}, and {doubt}."
    if widening := _own_widening(words, claim, blurred[0]):
        times = figures.significant(widening, 3 if widening >= 100 else 2)
        return Reason(short, f"{short} The overlap makes its interval {times} times as wide.")
    return Reason(short)


def _way_alone(words: Words, claim: Claim) -> str | None:
    """Which way the outcome goes with a measurement when that is the only input, if that is clear."""
    coefficient = words.record.coefficients.get(claim.coefficient or "")
    if not (coefficient and coefficient.solo and coefficient.solo_se and is_directed(claim)):
        return None
    if claim.kind == "combined" or not (are_plain(words, [str(claim.coefficient)]) and words.several_inputs):
        return None
    if words.record.controls.terms:  # The estimate "alone" is then one within the controls.
        return None
    is_clear = abs(coefficient.solo) > CLEAR_ALONE * coefficient.solo_se
    return words.higher(coefficient.solo > 0) if is_clear else None


def _doubt(claim: Claim, effect: Effect) -> str:
    """What the data leave open."""
    if claim.joint_df:
        return "a link of this strength could be chance"
    if is_directed(claim):
        is_difference = len({weight > 0 for weight in claim.weights.values()}) > 1 or len(claim.slopes) == 2
        if is_difference and claim.kind == "stated":
            return "the data cannot tell which is the higher"
        return "the data cannot tell which way it points"
    sides = []
    above, below = effect.bounds()
    if above is not None and (claim.ci_low or 0.0) <= (claim.above or 0.0):
        sides.append(f"below {figures.plain(above, figures.TYPED_DIGITS)}")
    if below is not None and (claim.ci_high or 0.0) >= (claim.below or 0.0):
        sides.append(f"above {figures.plain(below, figures.TYPED_DIGITS)}")
    return f"the data also allow {'a ratio' if effect.as_ratio else 'a value'} {' or '.join(sides)}"


def _own_widening(words: Words, claim: Claim, term: str) -> float | None:
    """√VIF, if that describes the claim's own quantity: one coefficient, whose coding plays no part."""
    inflation = words.inflation(term)
    if not (claim.coefficient and inflation and inflation.widening):
        return None
    if math.isclose(inflation.raw or 0.0, inflation.widening**2, rel_tol=SAME_VIF):
        return inflation.widening
    return None
