"""What each remedy for a set of inputs would give and cost, and which to recommend."""

from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.record.base import Estimate
from reportgen.record.checks import ComparedModel, FitComparison
from reportgen.record.groups import Collection, Refit, Remedy, Suggestion
from reportgen.wording import figures
from reportgen.wording.changes import coefficient_change
from reportgen.wording.effects import Gauge
from reportgen.wording.overlap import BY_DEFINITION, InputSet, cause_of
from reportgen.wording.results import Results
from reportgen.wording.words import Words, sentences

MOST_NAMED = 8
DROPS = ("drop_exact", "drop")


@dataclass(frozen=True)
class Option:
    """One remedy."""

    name: str
    gives: str
    costs: str
    is_recommended: bool


@dataclass(frozen=True)
class Remedies:
    """Those of one set."""

    inputs: str
    diagnosis: str  # Why its members are tied, if that shows.
    options: list[Option]


def recommended(results: Results, inputs: InputSet) -> str:
    """The key of the remedy that loses least. One that fits worse, beyond chance, is never chosen."""
    words = results.words
    if inputs.exact_relations:
        return "drop_exact"
    if not results.matters(inputs):
        return "leave"
    if cause_of(words.record, inputs) in BY_DEFINITION and _dropping(words, inputs):
        return "drop"
    if any(each.stands for each in results.joint[inputs]):
        return "report"
    suggestion, fit = words.record.suggestion, words.record.fit
    options: list[tuple[str, set[str], Refit | ComparedModel]] = []
    if (remedy := _remedy(inputs, "keep_one")) and (refit := _chosen(results, inputs, remedy)):
        options.append(("keep_one", set(remedy.members or inputs.members) - set(refit.keeps), refit))
    if model := _dropping(words, inputs):
        options.append(("drop", set(inputs.determined), model))
    for kind, dropped, smaller in options:
        is_tested = (
            suggestion and dropped <= set(suggestion.drops) and (suggestion.p_value or 0) >= words.alpha
        )
        is_no_worse = fit and (smaller.adj_r_squared or 0.0) >= (fit.adj_r_squared or 1.0)
        is_claimed = any(dropped & set(each.claim.about) for each in results.stated)
        if not is_claimed and (is_tested or is_no_worse):
            return kind
    return "collect"


def remedies(results: Results, inputs: InputSet) -> Remedies:
    words, best = results.words, recommended(results, inputs)
    options = []
    for kind, fields in _options(results, inputs, best):
        name, gives, costs = (
            words.say(f"remedies.{kind}.{part}", 1, **fields) for part in ("name", "gives", "costs")
        )
        options.append(Option(name, gives, costs, kind.removesuffix("_some") == best))
    options.sort(key=lambda each: not each.is_recommended)
    cause = cause_of(words.record, inputs)
    return Remedies(words.set_name(inputs.members), words.say(f"causes.{cause}") if cause else "", options)


def _options(results: Results, inputs: InputSet, best: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The key and the fields of each remedy that the record can price."""
    words = results.words
    blurred = [each for each in results.separate if each.blurred_by is inputs]
    if best == "leave":
        yield "leave", {}
    elif blurred and any(each.quote for each in results.joint[inputs]):
        yield "report", {"names": results.names(blurred, word="or")}
    elif best == "report":
        yield "report", {"names": words.set_name(inputs.members)}
    if best == "drop_exact":
        yield "drop_exact", {"names": words.terms(inputs.determined)}
        return
    if (remedy := _remedy(inputs, "keep_one")) and (refit := _chosen(results, inputs, remedy)):
        change = (
            coefficient_change(words, refit.keeps[0]) if refit.keeps[0] in words.record.coefficients else None
        )
        gives = words.say("remedies.one_input")
        if change and refit.estimates:
            gives = _estimate(words, refit.estimates[0], change.size, change.per)
        yield "keep_one", {"name": words.terms(refit.keeps), "estimate": gives, "cost": _cost(words, refit)}
    if (model := _dropping(words, inputs)) and (best == "drop" or not inputs.is_block):
        yield "drop", {"names": words.terms(inputs.determined, 3), "cost": _cost(words, model)}
    is_definition = cause_of(words.record, inputs) in BY_DEFINITION
    if (remedy := _remedy(inputs, "combine")) and not is_definition:
        kind = "combine_scaled" if remedy.standardised or min(remedy.weights.values()) < 0 else "combine"
        yield kind, {"estimate": _of_average(words, remedy), "cost": _cost(words, remedy.refits[0])}
    plan = remedy.collection if (remedy := _remedy(inputs, "collect_rows")) else None
    # The plan counts independent rows, and a model of groups may need more groups instead.
    tried = {each.name for claim in words.record.claims for each in claim.challenges if each.held is not None}
    if "between_groups" in tried:
        plan = None
    in_need = {name for each in blurred for name in each.claim.about} or inputs.members
    if plan and not is_definition and words.record.coefficients[plan.coefficient].term in in_need:
        yield "collect", _plan(words, plan)
    elif not is_definition:
        yield "collect_some", {}


def _remedy(inputs: InputSet, kind: str) -> Remedy | None:
    """One that names no members is for the whole group."""
    for remedy in inputs.group.remedies:
        if remedy.kind == kind and (not remedy.members or set(remedy.members) & set(inputs.members)):
            return remedy
    return None


def _dropping(words: Words, inputs: InputSet) -> Refit | ComparedModel | None:
    """The model without the members that the others determine."""
    if not inputs.determined:
        return None
    if (remedy := _remedy(inputs, "drop")) and set(remedy.members) == set(inputs.determined):
        return remedy.refits[0]
    check = words.record.check(FitComparison)
    models = (each for each in (check.models if check else ()) if each.kind == "without")
    return next((each for each in models if list(each.removed) == inputs.determined), None)


def _chosen(results: Results, inputs: InputSet, remedy: Remedy) -> Refit | None:
    """The member to keep is one that the suggested formula keeps, since that never looks at the outcome."""
    suggestion = results.words.record.suggestion
    dropped = set(suggestion.drops if suggestion else inputs.group.set_aside)
    claimed = {name for each in results.stated if each.stands for name in each.claim.about}
    return min(
        remedy.refits,
        key=lambda each: (claimed.isdisjoint(each.keeps), not dropped.isdisjoint(each.keeps)),
        default=None,
    )


def _estimate(words: Words, found: Estimate, size: float, per: str) -> str:
    """Such as "+$266 per $1,000 (+$259 to +$273)"."""
    if found.estimate is None or found.ci_low is None or found.ci_high is None:
        return words.say("remedies.one_input")
    gauge, error = Gauge(words), size * (found.se or 0.0)
    point, low, high = (
        gauge.text(size * each, error) for each in (found.estimate, found.ci_low, found.ci_high)
    )
    return words.say("remedies.estimate", estimate=f"{point} {per}".strip(), low=low, high=high)


def _of_average(words: Words, remedy: Remedy) -> str:
    (found,) = remedy.refits[0].estimates
    change = coefficient_change(words, next(iter(remedy.weights)))
    if remedy.standardised or change is None:
        return _estimate(words, found, 1.0, words.say("remedies.per_step"))
    return _estimate(words, found, change.size, change.per)


def _cost(words: Words, refit: Refit | ComparedModel) -> str:
    """What the refit loses of adjusted R²."""
    fit = words.record.fit
    if fit is None or fit.adj_r_squared is None or refit.adj_r_squared is None:
        return words.say("remedies.cost.unknown")
    loss = fit.adj_r_squared - refit.adj_r_squared
    if loss < figures.ROUNDING_OF_CHANGE:
        return words.say("remedies.cost.none")
    return words.say(
        "remedies.cost.loss", loss=figures.change(loss, 4).removeprefix("+"), measure=words.r_squared
    )


def _plan(words: Words, plan: Collection) -> dict[str, str]:
    coefficient = words.record.coefficients[plan.coefficient]
    times = (plan.present_half_width or plan.half_width) / plan.half_width
    return {
        "name": words.coefficient(plan.coefficient),
        "times": figures.plain(times, 2),
        "number": f"{plan.rows:,}",
        "gap": words.amount(coefficient.label, figures.plain(plan.gap)),
    }


def smaller_formula(words: Words) -> Suggestion | None:
    """The record's suggestion, if it drops some input that a reader is told overlaps."""
    found = words.record.suggestion
    return found if found and words.record.suggested_formula and words.set_of.keys() & found.drops else None


def suggestion(words: Words) -> str:
    """What the suggested formula drops, and what that costs. It is empty if no formula is suggested."""
    found = smaller_formula(words)
    if found is None:
        return ""
    told = [words.say("suggestion.drops", names=words.terms(found.drops, MOST_NAMED))]
    if found.still_overlapping:
        told.append(words.say("suggestion.still", names=words.terms(found.still_overlapping)))
    if found.refit and found.refit.adj_r_squared is not None:
        told.append(words.say("suggestion.cost", cost=_cost(words, found.refit)))
    if found.p_value is not None:
        key = "suggestion.worse" if found.p_value < words.alpha else "suggestion.no_worse"
        told.append(words.say(key, p=figures.p_value(found.p_value, words.alpha)))
    return sentences(*told)
