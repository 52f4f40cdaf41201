"""The suggested formula, with what it gives and what it costs."""

from dataclasses import dataclass

from reportgen.phrases import agree, listed
from reportgen.record.base import Estimate
from reportgen.record.groups import Suggestion
from reportgen.wording import figures
from reportgen.wording.standing import MOST_NAMED
from reportgen.wording.words import Words

NOTABLE_SHIFT = 1.0  # Standard errors of the audited coefficient.


@dataclass(frozen=True)
class SuggestionText:
    """`formula` is ready to paste. It is empty if --keep leaves nothing to drop."""

    formula: str
    gives: str
    cost: str
    step: str  # One sentence that stands alone, for a list of next steps. It is empty if the cost is high.


def describe_suggestion(words: Words) -> SuggestionText | None:
    """None for a model with no group."""
    record = words.record
    suggestion = record.suggestion
    if suggestion is None:
        return None
    if record.suggested_formula is None:
        kept = words.terms(suggestion.still_overlapping, MOST_NAMED)
        return SuggestionText("", f"No smaller formula helps, because {kept} must be kept.", "", "")
    cost = [
        _loss_of_fit(words, suggestion),
        _change_of_meaning(words, suggestion),
        _lost_claims(words, suggestion),
    ]
    return SuggestionText(
        formula=record.suggested_formula,
        gives=_gives(words, suggestion),
        cost=" ".join(filter(None, cost)),
        step=_step(words, suggestion),
    )


def _gives(words: Words, suggestion: Suggestion) -> str:
    text = f"This model drops {words.terms(suggestion.drops, MOST_NAMED)}"
    if suggestion.still_overlapping:
        text += f", but {words.terms(suggestion.still_overlapping)} must be kept, and still overlap."
    elif words.record.options.controls:
        text += " and, with the same controls, has no overlapping inputs."
    else:
        text += ", and has no overlapping inputs."
    return f"{text} It was chosen from the inputs alone, without a look at the outcome."


def _loses_information(words: Words, suggestion: Suggestion) -> bool:
    return suggestion.p_value is not None and suggestion.p_value < words.alpha


def _change_of_fit(words: Words, suggestion: Suggestion) -> str:
    """Such as "adjusted R² falls from 0.735 to 0.568". It is empty if the figures are not known."""
    fit, refit = words.record.fit, suggestion.refit
    if fit is None or refit is None or fit.adj_r_squared is None or refit.adj_r_squared is None:
        return ""
    before, after = figures.near_one(fit.adj_r_squared, 3), figures.near_one(refit.adj_r_squared, 3)
    if before == after:
        return f"adjusted {words.r_squared} stays at {before}"
    way = "rises" if refit.adj_r_squared > fit.adj_r_squared else "falls"
    return f"adjusted {words.r_squared} {way} from {before} to {after}"


def _loss_of_fit(words: Words, suggestion: Suggestion) -> str:
    change = _change_of_fit(words, suggestion)
    if not change:
        return ""
    if suggestion.p_value is None:
        return f"On the same rows, {change}."
    p_value = figures.p_value(suggestion.p_value, words.alpha)
    if _loses_information(words, suggestion):
        return (
            f"On the same rows, {change}: what it drops holds information that the rest do not ({p_value})."
        )
    return f"On the same rows, {change}, and the data show no real loss ({p_value})."


def _change_of_meaning(words: Words, suggestion: Suggestion) -> str:
    """With the coefficient that moves the most, if it moves much."""
    text = "The inputs that stay take over the effects of those dropped, so they no longer mean the same"
    shifts = {}
    for refitted in suggestion.refit.estimates if suggestion.refit else ():
        audited = words.record.coefficients[refitted.label]
        if audited.se and audited.estimate is not None and refitted.estimate is not None:
            shifts[refitted] = abs(refitted.estimate - audited.estimate) / audited.se
    if max(shifts.values(), default=0.0) < NOTABLE_SHIFT:
        return f"{text}."
    return f"{text}: {_shift(words, max(shifts, key=lambda each: shifts[each]))}."


def _shift(words: Words, refitted: Estimate) -> str:
    audited = words.record.coefficients[refitted.label]
    before, after = (figures.measured(each.estimate, each.se) for each in (audited, refitted))
    return f"the coefficient of {words.coefficient(refitted.label)} goes from {before} to {after}"


def _lost_claims(words: Words, suggestion: Suggestion) -> str:
    """The dropped inputs that the author makes a claim about, or else those whose own claims stand."""
    claimed = [term for claim in words.stated for term in claim.about]
    standing = [term for claim in words.separate if claim.verdict.stands for term in claim.about]
    if lost := [term for term in suggestion.drops if term in claimed]:
        loss = f"It can say nothing of {words.terms(lost, word='or')}, which the author’s claims are about."
    elif lost := [term for term in suggestion.drops if term in standing]:
        effects = agree(len(lost), "effect shows", "effects show")
        loss = f"It drops {words.terms(lost)}, whose own {effects} in the audited model."
    else:
        return ""
    columns = listed(
        dict.fromkeys(name for term in lost for name in words.record.terms[term].inputs), word="or"
    )
    return f"{loss} Name {columns} with --keep for a formula that drops others instead."


def _step(words: Words, suggestion: Suggestion) -> str:
    if (
        suggestion.still_overlapping
        or _loses_information(words, suggestion)
        or _lost_claims(words, suggestion)
    ):
        return ""
    change = _change_of_fit(words, suggestion)
    step = f"For a model with no overlap, drop {words.terms(suggestion.drops, MOST_NAMED)}"
    return f"{step}: {change}." if change else f"{step}."
