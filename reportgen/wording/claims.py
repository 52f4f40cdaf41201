"""Each claim with its figures, the reason for its verdict, and what can be said instead."""

import math
from dataclasses import dataclass

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import ChallengeResult, Claim
from reportgen.wording import figures
from reportgen.wording.cautions import certain_outcomes
from reportgen.wording.effects import LARGEST_EXPONENT, Effect
from reportgen.wording.statements import rises_together, statement
from reportgen.wording.words import Mark, Words, capital, is_sign


@dataclass(frozen=True)
class ClaimText:
    number: str
    mark: Mark
    statement: str
    figures: str
    reason: str  # Why it is not supported.
    survived: str  # The challenges worth a mention that it passed.
    instead: str
    typed: str  # A stated claim, as typed.
    quotation: str  # The author's own sentence.


def describe(words: Words, claim: Claim) -> ClaimText:
    effect, supported = Effect(words, claim), claim.verdict is Verdict.SUPPORTED
    return ClaimText(
        number=words.number(claim),
        mark=Mark.of(claim.verdict),
        statement=statement(words, claim),
        figures=_figures(words, claim, effect),
        reason="" if supported else _reason(words, claim, effect),
        survived=_survived(words, claim, effect) if supported else "",
        instead="" if supported else _instead(words, claim, effect),
        typed=claim.text if claim.kind == "stated" else "",
        quotation=claim.sentence or "",
    )


def adds_little(words: Words, claim: Claim) -> bool:
    """A combined claim about a member that has a statement of its own, or that overlap hardly touches."""
    if claim.kind != "combined":
        return False
    own = (each.verdict for each in words.separate if each.about[0] == claim.about[0])
    return Verdict.SUPPORTED in own or not words.is_blurred(claim.about[0])


def by_importance(words: Words) -> list[Claim]:
    """The author's in order, then what only a group supports, then the rest, worst or strongest first."""

    def rank(claim: Claim) -> tuple[int, int, float, float]:
        if claim.kind in ("stated", "prediction"):
            return int(claim.kind == "prediction"), 0, 0.0, 0.0
        supported, kind = claim.verdict is Verdict.SUPPORTED, 3
        if claim.kind == "combined":
            kind = 5 if adds_little(words, claim) else 2 if supported and rises_together(words, claim) else 4
        if supported:
            return (
                kind,
                4,
                claim.p_value or 0.0,
                -abs(claim.estimate / claim.se) if claim.estimate and claim.se else 0.0,
            )
        # A fragile claim looks significant, so it misleads more than one that plainly is not.
        severity = {Verdict.NOT_IDENTIFIABLE: 0, Verdict.FRAGILE: 1}.get(
            claim.verdict, 3 - words.is_blurred(claim.about[0])
        )
        return kind, severity, 0.0, 0.0

    return sorted(words.record.claims, key=rank)


def _figures(words: Words, claim: Claim, effect: Effect) -> str:
    if new := claim.new_rows:
        share = figures.percent(new.beyond / new.rows, [new.allowed_share])
        allowed = figures.percent(new.allowed_share, [new.beyond / new.rows])
        lie = f"{new.beyond:,} of {counted(new.rows, 'new row')} ({share}) {agree(new.beyond, 'lies', 'lie')}"
        gaps = f" Another {new.dropped:,} could not be placed, for lack of an input." if new.dropped else ""
        return f"{lie} beyond the fitted rows; {allowed} is allowed.{gaps}"
    if not claim.joint_df or claim.p_value is None:
        return effect.sentence()
    test = (
        f"Joint test of {counted(claim.joint_df, 'coefficient')}:"
        f" {figures.p_value(claim.p_value, words.alpha)}."
    )
    return f"{test} {_widest_contrast(words, claim)}".strip()


def _widest_contrast(words: Words, claim: Claim) -> str:
    """For a category on its own, the two levels that lie furthest apart."""
    found = [each for each in words.record.coefficients.values() if each.term == claim.about[0]]
    plain_category = claim.kind == "term" and len(claim.about) == 1 and claim.verdict is Verdict.SUPPORTED
    levels = {
        each.contrast[1]: each.estimate for each in found if each.contrast and each.estimate is not None
    }
    if not (plain_category and found[0].contrast and len(levels) == len(found)):
        return ""
    levels[found[0].contrast[2]] = 0.0
    levels = {level: value for level, value in levels.items() if not words.is_rare(claim.subject, level)}
    if len(levels) < 2:
        return ""
    low, *_, high = sorted(levels, key=lambda level: levels[level])
    aside = ", rare levels aside" if claim.subject in words.record.model.rare_levels else ""
    apart, levels_named = levels[high] - levels[low], f"{claim.subject} = {high} against {low}"
    if words.ratio and apart < LARGEST_EXPONENT:
        return (
            f"The largest {words.ratio} is {figures.significant(math.exp(apart), 2, [1])}, for {high} against"
            f" {low}{aside}."
        )
    scale = f" on the {words.scale} scale" if words.scale else ""
    return f"The largest difference is {figures.significant(apart, 2)}{scale}, for {levels_named}{aside}."


def _reason(words: Words, claim: Claim, effect: Effect) -> str:
    if claim.cause == "separation":
        lacking = "part of this input has" if claim.coefficient is None else "there is"
        return f"{capital(certain_outcomes(words))} (separation), so {lacking} no finite estimate."
    if claim.new_rows:
        if count := claim.new_rows.unpredictable:
            return (
                f"For {counted(count, 'row')} there is no prediction at all: an unseen level, or a broken"
                " exact relation."
            )
        return "Predictions for those rows rest on combinations of inputs that the data never showed."
    if claim.verdict is Verdict.CONTRADICTED:
        return "The whole interval says otherwise, and does so under every challenge."
    if broken := broken_by(claim):
        found = under(words, broken, effect)
        if claim.verdict is Verdict.FRAGILE:
            return f"{broken.finding} {capital(found)}.".strip()
        return f"The interval says otherwise, but {found}. {broken.finding}".strip()
    if claim.cause == "exact_dependency":
        return f"{_tie(words, claim)}, so the data cannot determine this."
    if claim.cause == "perfect_fit":
        return "The fit leaves no residual error, so there is no interval."
    if claim.p_value is None:
        return "The model’s own covariance is singular here, so there is no test."
    return f"{_doubt(words, claim, effect)}. {_overlap(words, claim)}".strip()


def broken_by(claim: Claim) -> ChallengeResult | None:
    return next((challenge for challenge in claim.challenges if challenge.held is False), None)


def _partners(words: Words, claim: Claim) -> list[str]:
    members = words.record.groups[claim.group].members if claim.group is not None else ()
    return [member for member in members if member not in claim.about]


def _tie(words: Words, claim: Claim) -> str:
    if words.record.model.too_few_rows:
        return "There are too few rows for so many columns"
    relations = (members for group in words.record.groups for members in group.exact_relations)
    tied = (name for members in relations if set(claim.about) & set(members) for name in members)
    if partners := [name for name in dict.fromkeys(tied) if name not in claim.about]:
        return f"It is tied exactly to {words.terms(partners, 4)}"
    if cells := words.record.model.empty_cells:
        return f"There are no rows with {words.cells(cells)}"
    return "A column is constant, or follows exactly from others"


def _doubt(words: Words, claim: Claim, effect: Effect) -> str:
    if claim.joint_df:
        return f"That does not reach the {figures.plain(100 * words.alpha)}% level"
    if is_sign(claim) or (claim.above, claim.below) == (None, None):
        return f"The interval includes {effect.nothing}"
    sides = (
        [f"below {figures.plain(claim.above)}"]
        if claim.above is not None and (claim.ci_low or 0.0) <= claim.above
        else []
    )
    sides += (
        [f"above {figures.plain(claim.below)}"]
        if claim.below is not None and (claim.ci_high or 0.0) >= claim.below
        else []
    )
    return f"The data also allow values {listed(sides)}"


def _overlap(words: Words, claim: Claim) -> str:
    """Overlap is blamed only for a term whose own VIF is high."""
    if claim.cause != "overlap" or not (blurred := [term for term in claim.about if words.is_blurred(term)]):
        return ""
    if not (partners := _partners(words, claim)):
        opposed = len({weight > 0 for weight in claim.weights.values()}) > 1
        return "These inputs overlap, so the data say little about their difference." * opposed
    others = words.terms(partners) if len(partners) <= 2 else "the rest of its group"
    found = words.inflation(blurred[0])
    # The VIF is that of the claim's own quantity only for one coefficient whose coding plays no part.
    if (
        claim.coefficient
        and found
        and found.widening
        and math.isclose(found.raw or 0.0, found.widening**2, rel_tol=1e-3)
    ):
        factor = figures.significant(found.widening, 2 + (found.widening >= 100))
        return f"Overlap with {others} multiplies its standard error by {factor}."
    return f"There is overlap between {words.terms(blurred, 3)} and {others}."


def under(words: Words, result: ChallengeResult, effect: Effect) -> str:
    """Such as "without row 17, the interval is −0.2 to 1.9"."""
    if result.undetermined:
        return f"{result.condition}, it cannot be estimated"
    if result.ci_low is not None:
        return f"{result.condition}, the interval is {effect.interval(result.ci_low, result.ci_high)}"
    return f"{result.condition}, {figures.p_value(result.p_value, words.alpha)}"


def _survived(words: Words, claim: Claim, effect: Effect) -> str:
    routine = {challenge.name for challenge in words.record.challenges if challenge.routine}
    notable = [result for result in claim.challenges if result.held and result.name not in routine]
    return " ".join(f"{capital(under(words, result, effect))}." for result in notable)


def _instead(words: Words, claim: Claim, effect: Effect) -> str:
    together = words.combined(claim.group, Verdict.SUPPORTED) if claim.kind != "combined" else []
    together = [each for each in together if rises_together(words, each) or not adds_little(words, each)]
    offers = []
    if together and any(map(words.is_blurred, claim.about)) and claim.verdict is not Verdict.CONTRADICTED:
        numbers = listed(map(words.number, together))
        offers.append(f"the {agree(len(together), 'statement', 'statements')} about the group ({numbers})")
    # Beside a statement about the group, a very wide range adds nothing unless the author asked.
    if (safe := effect.safe_range()) and (claim.kind == "stated" or not offers):
        offers.append(f"that {safe}, which survives every challenge")
    return "; and ".join(offers) + "." if offers else ""
