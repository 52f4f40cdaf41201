"""R² and adjusted R² of the models compared."""

from reportgen.record.checks import ComparedModel, FitComparison
from reportgen.wording import figures
from reportgen.wording.checks.base import Found
from reportgen.wording.words import Table, Words, capital

MOST_SHOWN = 10


def model_name(words: Words, model: ComparedModel) -> str:
    match model.kind:
        case "full":
            return "The audited model"
        case "baseline":
            formula = (model.formula or "").partition("~")[2].strip()
            return f"Baseline: {formula if len(formula) < 90 else formula[:87] + '…'}"
        case "reduced":
            return f"Reduced model, without {words.terms(model.removed, 3)}"
    return f"Without {words.terms(model.removed, 3)}"


def shown_models(words: Words, check: FitComparison) -> list[ComparedModel]:
    """The full model; then the groups' members or, with no groups, the terms that add least."""
    members = {member for group in words.record.groups for member in group.members}
    scored = [model for model in check.models if model.r_squared is not None]
    dropped = [
        model for model in scored if model.kind == "without" and (not members or model.removed[0] in members)
    ]
    dropped = sorted(dropped, key=lambda model: -(model.adj_r_squared or 0.0))[:MOST_SHOWN]
    repeats = {frozenset(model.removed) for model in dropped}
    rest = [
        model for model in scored[1:] if model.kind != "without" and frozenset(model.removed) not in repeats
    ]
    return [*scored[:1], *dropped, *rest]


def places(check: FitComparison) -> int:
    rest = 1 - (check.models[0].r_squared or 0.0)
    return max(4, figures.places_for(rest, 2)) if rest > 1e-13 else 4


def _weakest(words: Words, check: FitComparison) -> ComparedModel | None:
    dropped = [model for model in shown_models(words, check) if model.kind == "without"]
    aside = {member for group in words.record.groups for member in group.set_aside}
    return next(
        (model for model in dropped if model.better and model.removed[0] in aside),
        dropped[0] if dropped else None,
    )


def finding(words: Words, check: FitComparison) -> str:
    """What adding the least useful term does to each measure."""
    full, weakest = check.models[0], _weakest(words, check)
    if weakest is None or None in (full.adj_r_squared, weakest.adj_r_squared):
        return capital(f"{words.r_squared} is {figures.near_one(full.r_squared, 4)}")

    def moves(after: float | None, before: float | None, name: str) -> str:
        change = (after or 0.0) - (before or 0.0)
        size = figures.change(abs(change), places(check)).removeprefix("+")
        return (
            f"leaves {name} unchanged"
            if abs(change) < 1e-12
            else f"{'raises' if change > 0 else 'lowers'} {name} by {size}"
        )

    plain = moves(full.r_squared, weakest.r_squared, words.r_squared)
    adjusted = moves(full.adj_r_squared, weakest.adj_r_squared, f"adjusted {words.r_squared}")
    if plain.startswith("leaves") and adjusted.startswith("leaves"):
        return f"Adding {words.terms(weakest.removed, 3)} changes neither measure of fit"
    return f"Adding {words.terms(weakest.removed, 3)} {plain} and {adjusted}"


def describe(words: Words, check: FitComparison) -> Found:
    full, digits = check.models[0], places(check)
    adjusted = figures.near_one(full.adj_r_squared, digits)
    sentences = [
        f"The audited model has {words.r_squared} {figures.near_one(full.r_squared, digits)}, and {adjusted}"
        " adjusted for its size."
    ]
    members = {member for group in words.record.groups for member in group.members}
    idle = [model.removed[0] for model in check.models if model.kind == "without" and model.better]
    if spare := [name for name in idle if name in members]:
        sentences.append(
            "The adjusted figure is higher without"
            f" {words.terms(spare, word='or')}{', one at a time' if len(spare) > 1 else ''}: the rest of the"
            " group carries nearly the same information."
        )
    elif idle:
        sentences.append(
            f"The adjusted figure is a little higher without {words.terms(idle, word='or')}, which is not a"
            " matter of overlap."
        )
    elif not members:
        sentences.append("It is lower without any one term.")
    for model in check.models:
        if model.kind == "reduced" and model.largest_move is not None:
            unmoved = (
                model.largest_move < 1e-9 * (words.record.fit.residual_sd or 1.0)
                if words.record.fit
                else False
            )
            move = (
                "do not move"
                if unmoved
                else (
                    f"move by at most {figures.significant(model.largest_move)}, and typically by"
                    f" {figures.significant(model.typical_move, 2)}"
                )
            )
            sentences.append(f"Without {words.terms(model.removed)}, the {words.predictions} {move}.")
        if model.gaps:
            sentences.append(
                f"The baseline {model.formula} was not assessed: {model.gaps:,} or more of the audited rows"
                " lack a value that it needs."
            )
    tables = []
    if full.aic is not None:
        shown = shown_models(words, check)
        rows = [
            [model_name(words, model), f"{model.columns:,}", figures.fixed(model.aic or 0.0, 1)]
            for model in shown
        ]
        tables = [Table("tnn", ["Model", "Columns", "AIC (lower is better)"], rows)]
    return Found(f"adjusted {words.r_squared} {adjusted}", sentences, tables)
