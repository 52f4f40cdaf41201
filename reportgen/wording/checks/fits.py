"""R² and adjusted R² of the models compared."""

from reportgen.record.checks import ComparedModel, FitComparison
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.tables import TextTable
from reportgen.wording.words import Words, capital

MOST_SHOWN = 10
LONG_BASELINE = 90  # Characters. A formula of this length is cut.
START_OF_LONG_BASELINE = 87
FEWEST_PLACES = 4
ROUNDING_OF_MOVE = 1e-9  # In residual standard deviations. Fitted values that move less have not moved.


def model_name(words: Words, model: ComparedModel) -> str:
    """The model's label in a table or a chart."""
    match model.kind:
        case "full":
            return "The audited model"
        case "baseline":
            _, _, right_side = (model.formula or "").partition("~")
            terms = right_side.strip()
            if len(terms) >= LONG_BASELINE:
                terms = terms[:START_OF_LONG_BASELINE] + "…"
            return f"Baseline: {terms}"
        case "reduced":
            return f"Reduced model, without {words.terms(model.removed, most=3)}"
        case "without":
            return f"Without {words.terms(model.removed, most=3)}"


def shown_models(words: Words, check: FitComparison) -> list[ComparedModel]:
    """The full model, the best models without one term, and then the reduced ones and the baselines.

    Where there are groups, only their members are shown left out.
    """
    scored = [model for model in check.models if model.r_squared is not None]
    without_one = [model for model in scored if model.kind == "without"]
    if words.grouped_terms:
        without_one = [model for model in without_one if model.removed[0] in words.grouped_terms]
    best = sorted(without_one, key=lambda model: model.adj_r_squared or 0.0, reverse=True)[:MOST_SHOWN]
    already_shown = {frozenset(model.removed) for model in best}
    rest = [
        model
        for model in scored[1:]
        if model.kind != "without" and frozenset(model.removed) not in already_shown
    ]
    return [*scored[:1], *best, *rest]


def places(check: FitComparison) -> int:
    """The decimal places for R²: enough for two digits of what the full model leaves unexplained."""
    unexplained = 1 - (check.models[0].r_squared or 0.0)
    if unexplained > figures.ROUNDING_NEAR_ONE:
        return max(FEWEST_PLACES, figures.places_for(unexplained, 2))
    return FEWEST_PLACES


def finding(words: Words, check: FitComparison) -> str:
    """The chart's title: what adding the least useful term does to each measure."""
    full, without = check.models[0], _without_weakest_term(words, check)
    if without is None or full.adj_r_squared is None or without.adj_r_squared is None:
        return capital(f"{words.r_squared} is {figures.near_one(full.r_squared, FEWEST_PLACES)}")
    adding = f"Adding {words.terms(without.removed, most=3)}"
    change = (full.r_squared or 0.0) - (without.r_squared or 0.0)
    adjusted_change = full.adj_r_squared - without.adj_r_squared
    if max(abs(change), abs(adjusted_change)) < figures.ROUNDING_OF_CHANGE:
        return f"{adding} changes neither measure of fit"
    plain = _change_in(words.r_squared, change, places(check))
    adjusted = _change_in(f"adjusted {words.r_squared}", adjusted_change, places(check))
    return f"{adding} {plain} and {adjusted}"


def _without_weakest_term(words: Words, check: FitComparison) -> ComparedModel | None:
    """The best model without one term. One that does better without a member set aside is preferred."""
    best_first = [model for model in shown_models(words, check) if model.kind == "without"]
    set_aside = {member for group in words.record.groups for member in group.set_aside}
    for model in best_first:
        if model.better and model.removed[0] in set_aside:
            return model
    return best_first[0] if best_first else None


def _change_in(measure: str, change: float, decimals: int) -> str:
    if abs(change) < figures.ROUNDING_OF_CHANGE:
        return f"leaves {measure} unchanged"
    size = figures.change(abs(change), decimals).removeprefix("+")
    return f"{'raises' if change > 0 else 'lowers'} {measure} by {size}"


def describe(words: Words, check: FitComparison) -> CheckDescription:
    """How well the audited model fits, and how the smaller ones compare."""
    full = check.models[0]
    plain = figures.near_one(full.r_squared, places(check))
    adjusted = figures.near_one(full.adj_r_squared, places(check))
    sentences = [f"The audited model has {words.r_squared} {plain}, and {adjusted} adjusted for its size."]
    sentences += _idle_terms(words, check)
    for model in check.models:
        if model.kind == "reduced" and model.largest_move is not None:
            move = _move(words, model.largest_move, model.typical_move)
            sentences.append(f"Without {words.terms(model.removed)}, the {words.predictions} {move}.")
        if model.gaps:
            sentences.append(
                f"The baseline {model.formula} was not assessed: "
                f"{model.gaps:,} or more of the audited rows lack a value that it needs."
            )
    tables = [] if full.aic is None else [_aic_table(words, check)]
    return CheckDescription(f"adjusted {words.r_squared} {adjusted}", sentences, tables)


def _idle_terms(words: Words, check: FitComparison) -> list[str]:
    """A sentence on the terms without which the adjusted figure is higher, if there is anything to say."""
    idle = [model.removed[0] for model in check.models if model.kind == "without" and model.better]
    if idle_members := [name for name in idle if name in words.grouped_terms]:
        names = words.terms(idle_members, word="or")
        if len(idle_members) > 1:
            names += ", one at a time"
        return [
            f"The adjusted figure is higher without {names}: "
            "the rest of the group carries nearly the same information."
        ]
    if idle:
        names = words.terms(idle, word="or")
        return [f"The adjusted figure is a little higher without {names}, which is not a matter of overlap."]
    if not words.grouped_terms:
        return ["It is lower without any one term."]
    return []


def _move(words: Words, largest: float, typical: float | None) -> str:
    fit = words.record.fit
    if fit and largest < ROUNDING_OF_MOVE * (fit.residual_sd or 1.0):
        return "do not move"
    return (
        f"move by at most {figures.significant(largest)}, and typically by {figures.significant(typical, 2)}"
    )


def _aic_table(words: Words, check: FitComparison) -> TextTable:
    rows = [
        [model_name(words, model), f"{model.columns:,}", figures.fixed(model.aic or 0.0, 1)]
        for model in shown_models(words, check)
    ]
    return TextTable("tnn", ["Model", "Columns", "AIC (lower is better)"], rows)
