"""The models that a reader might choose between, and how well each fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reportgen.phrases import in_words
from reportgen.record.base import Status
from reportgen.record.checks import ComparedModel, FitComparison
from reportgen.record.groups import Refit, Remedy
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.effect_lines import set_name
from reportgen.wording.tables import TextTable
from reportgen.wording.words import Words

MOST_SETS = 3  # Of inputs that overlap. Each brings up to three models.
MOST_WITHOUT_ONE = 3  # When nothing overlaps.
MOST_NAMED = 3
LONG_BASELINE = 90  # Characters. A formula of this length is cut.
START_OF_LONG_BASELINE = 87
FEWEST_PLACES = 4
TIED_PLACES = 9  # Fits that agree to this many places keep their order on every machine.
ROUNDING_OF_MOVE = 1e-9  # In residual standard deviations. Fitted values that move less have not moved.


@dataclass(frozen=True)
class Candidate:
    """A whole model, under the name that it has in the chart."""

    name: str
    r_squared: float
    adjusted: float
    aic: float | None = None
    drops: frozenset[str] | None = None  # Set if it is just the audited model without these terms.
    is_baseline: bool = False


def candidates(words: Words, check: FitComparison) -> list[Candidate]:
    """The audited model, then the others from the best fit down. Each model is listed once."""
    audited = _of_model("The audited model", check.models[0])
    if audited is None:
        return []
    found: dict[object, Candidate] = {}
    for each in (*_suggested(words, check), *_for_sets(words, check), *_without_one(words, check)):
        if each:
            found.setdefault(each.drops or each.name, each)
    baselines = [_baseline(model) for model in check.models if model.kind == "baseline"]
    others = [*found.values(), *filter(None, baselines)]
    return [audited, *sorted(others, key=lambda each: -round(each.adjusted, TIED_PLACES))]


def _of_model(name: str, model: ComparedModel) -> Candidate | None:
    if model.r_squared is None or model.adj_r_squared is None:
        return None
    drops = frozenset(model.removed) or None
    return Candidate(name, model.r_squared, model.adj_r_squared, model.aic, drops, model.kind == "baseline")


def _of_refit(
    name: str, refit: Refit, drops: Sequence[str] = (), aic: float | None = None
) -> Candidate | None:
    if refit.r_squared is None or refit.adj_r_squared is None:
        return None
    return Candidate(name, refit.r_squared, refit.adj_r_squared, aic, frozenset(drops) or None)


def _baseline(model: ComparedModel) -> Candidate | None:
    terms = (model.formula or "").partition("~")[2].strip()
    if len(terms) >= LONG_BASELINE:
        terms = terms[:START_OF_LONG_BASELINE] + "…"
    return _of_model(f"Baseline: {terms}", model)


def _suggested(words: Words, check: FitComparison) -> Iterator[Candidate | None]:
    """The suggested formula or, in a record that has none, the model without the members set aside."""
    suggestion = words.record.suggestion
    if suggestion and suggestion.refit and suggestion.drops:
        dropped = _some(words, suggestion.drops, "of the inputs")
        yield _of_refit(
            f"Suggested formula, without {dropped}", suggestion.refit, suggestion.drops, suggestion.aic
        )
        return
    for model in check.models:
        if model.kind == "reduced":
            yield _of_model(f"Without {_some(words, model.removed, 'of the inputs')}", model)


def _for_sets(words: Words, check: FitComparison) -> Iterator[Candidate | None]:
    """For inputs that move together: their average in their place, one of them for all, and nothing else."""
    remedies = [remedy for group in words.record.groups for remedy in group.remedies if remedy.refits]
    for remedy in [each for each in remedies if each.kind == "combine"][:MOST_SETS]:
        yield _of_refit(f"With an average of {set_name(words, remedy.members)}", remedy.refits[0])
    for remedy in [each for each in remedies if each.kind == "keep_one" and each.members][:MOST_SETS]:
        yield from _keeping_one(words, remedy)
    for block in check.blocks_alone:
        yield _of_model(f"With nothing but {set_name(words, block.members)}", block.model)


def _keeping_one(words: Words, remedy: Remedy) -> Iterator[Candidate | None]:
    """Both choices for a pair, and the best for a larger set."""
    best_first = sorted(remedy.refits, key=lambda refit: -round(refit.adj_r_squared or 0.0, TIED_PLACES))
    for refit in best_first if len(remedy.members) == 2 else best_first[:1]:
        drops = [member for member in remedy.members if member not in refit.keeps]
        name = f"With {words.terms(refit.keeps)} standing for all {in_words(len(remedy.members))}"
        yield _of_refit(f"Without {words.terms(drops)}" if len(drops) == 1 else name, refit, drops)


def _without_one(words: Words, check: FitComparison) -> Iterator[Candidate | None]:
    """The model that the check's status rests on or, if nothing overlaps, those without the weakest terms."""
    if words.grouped_terms:
        chosen = [model for model in _best_without_one(words, check)[:1] if model.better]
    else:
        chosen = _best_without_one(words, check)[:MOST_WITHOUT_ONE]
    for model in chosen:
        yield _of_model(f"Without {words.terms(model.removed, MOST_NAMED)}", model)


def _best_without_one(words: Words, check: FitComparison) -> list[ComparedModel]:
    """Without each member of a group or, if there is no group, each term but the controls.

    The best come first, but a better model that the suggested formula agrees with comes before them.
    """
    models = [model for model in check.models if model.kind == "without" and model.adj_r_squared is not None]
    models = [model for model in models if model.removed[0] not in words.record.controls]
    if words.grouped_terms:
        models = [model for model in models if model.removed[0] in words.grouped_terms]
    suggestion = words.record.suggestion

    def merit(model: ComparedModel) -> tuple[bool, float]:
        is_suggested = suggestion is not None and model.removed[0] in suggestion.drops
        return model.better and is_suggested, round(model.adj_r_squared or 0.0, TIED_PLACES)

    return sorted(models, key=merit, reverse=True)


def _some(words: Words, terms: Sequence[str], of_what: str) -> str:
    return words.terms(terms) if len(terms) <= MOST_NAMED else f"{len(terms):,} {of_what}"


def places(check: FitComparison) -> int:
    """The decimal places for R²: enough for two digits of what the full model leaves unexplained."""
    unexplained = 1 - (check.models[0].r_squared or 0.0)
    if unexplained > figures.ROUNDING_NEAR_ONE:
        return max(FEWEST_PLACES, figures.places_for(unexplained, 2))
    return FEWEST_PLACES


def finding(words: Words, check: FitComparison, models: Sequence[Candidate]) -> str:
    """The chart's title. `models` are the candidates, of which there are at least two."""
    audited, best = models[:2]
    ours, theirs = (figures.near_one(each.adjusted, places(check)) for each in (audited, best))
    measure, rival = f"adjusted {words.r_squared}", "A baseline" if best.is_baseline else "A smaller model"
    if ours == theirs:
        return f"{rival} fits about as well for its size: {measure} is near {ours} for both"
    if best.adjusted > audited.adjusted:
        better = "a little better" if check.status is Status.PASS and not best.is_baseline else "better"
        return f"{rival} fits {better} for its size: {measure} {theirs}, against {ours}"
    return f"The audited model fits best for its size: {measure} {ours}, against {theirs} for the next"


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
    sentences += _weakest_term(words, check)
    for model in check.models:
        if model.kind == "reduced" and model.largest_move is not None and len(model.removed) <= MOST_NAMED:
            move = _move(words, model.largest_move, model.typical_move)
            sentences.append(f"Without {words.terms(model.removed)}, the {words.predictions} {move}.")
        if model.gaps:
            sentences.append(
                f"The baseline {model.formula} was not assessed: "
                f"{model.gaps:,} or more of the audited rows lack a value that it needs."
            )
    glance = f"adjusted {words.r_squared} is {adjusted}"
    return CheckDescription(glance, sentences, _aic_tables(words, check), in_full=True)


def _weakest_term(words: Words, check: FitComparison) -> list[str]:
    """What the least useful term adds to each measure. Its model is one of the chart's."""
    full, weakest = check.models[0], next(iter(_best_without_one(words, check)), None)
    if weakest is None or full.adj_r_squared is None or weakest.adj_r_squared is None:
        return []
    if not weakest.better:
        which = "any one of the inputs that overlap" if words.grouped_terms else "any one input"
        return [f"Leaving out {which} does not raise the adjusted figure."]
    change = (full.r_squared or 0.0) - (weakest.r_squared or 0.0)
    plain = _change_in(words.r_squared, change, places(check))
    adjusted = _change_in(
        f"adjusted {words.r_squared}", full.adj_r_squared - weakest.adj_r_squared, places(check)
    )
    why = "it adds little, but overlap is not the cause"
    if words.grouped_terms:
        why = "the inputs that it overlaps say nearly the same"
    return [f"Adding {words.terms(weakest.removed, MOST_NAMED)} {plain} and {adjusted}: {why}."]


def _move(words: Words, largest: float, typical: float | None) -> str:
    fit = words.record.fit
    if fit and largest < ROUNDING_OF_MOVE * (fit.residual_sd or 1.0):
        return "do not move"
    return (
        f"move by at most {figures.significant(largest)}, and typically by {figures.significant(typical, 2)}"
    )


def _aic_tables(words: Words, check: FitComparison) -> list[TextTable]:
    """Only where the author gave baselines to choose between. The chart has room for one measure."""
    models = [each for each in candidates(words, check) if each.aic is not None]
    if not any(each.is_baseline for each in models):
        return []
    rows = [[each.name, figures.fixed(each.aic or 0.0, 1)] for each in models]
    return [TextTable("tn", ["Model", "AIC (lower is better)"], rows)]
