"""What a reader of page one alone must know about the data and the fit."""

from collections.abc import Iterator

from reportgen.phrases import agree, counted
from reportgen.record.model import RowCount
from reportgen.wording import figures
from reportgen.wording.words import Words, capital

MANY_DROPPED = 0.1


def dropped_share(rows: RowCount) -> str | None:
    """The share of rows that were dropped, if it is worth a warning."""
    share = rows.dropped / (rows.used + rows.dropped)
    return figures.percent(share, [MANY_DROPPED]) if share > MANY_DROPPED else None


def certain_outcomes(words: Words) -> str:
    """Which rows a separated fit predicts with certainty."""
    fit = words.record.fit
    if fit and fit.separated_cells and fit.separated_rows < words.record.rows.observations:
        return f"the outcome never varies in the rows with {words.cells(fit.separated_cells)}"
    return f"the inputs predict {counted(fit.separated_rows if fit else 0, 'row')} with certainty"


def _without_estimates(words: Words) -> str:
    coefficients = words.record.coefficients.values()
    lacking = sum(each.unidentified == "separation" for each in coefficients)
    if words.record.fit and words.record.fit.separated_rows == words.record.rows.observations:
        return "no coefficient has a finite estimate"
    depend = agree(lacking, "depends on those rows, and has", "depend on those rows, and have")
    return f"{lacking:,} of the {len(coefficients):,} coefficients {depend} no finite estimate"


def cautions(words: Words) -> Iterator[str]:
    model, fit, rows = words.record.model, words.record.fit, words.record.rows
    if share := dropped_share(rows):
        reasons = {f"gaps in {name}": count for name, count in rows.missing.items()}
        reasons |= {"zero weights": rows.zero_weight} if rows.zero_weight else {}
        why = f"{'mostly ' * (len(reasons) > 1)}for {max(reasons, key=lambda reason: reasons[reason])}"
        count = f"{rows.dropped:,} of {rows.used + rows.dropped:,} rows ({share})"
        yield f"{count} were dropped, {why}. The results hold for the rest only."
    if model.penalty:
        yield f"The model was fitted with {model.penalty}. Claims are judged on the refit without it."
    if fit and fit.separated_rows:
        yield f"{capital(certain_outcomes(words))} (separation), so {_without_estimates(words)}."
    if fit and fit.overdispersion:
        yield (
            f"The outcome’s variance is {figures.significant(fit.overdispersion, 2, [1])} times what a "
            f"{model.scale.distribution} model allows (overdispersion). "
            "The claims’ intervals are widened for it."
        )
    if not model.centred:
        yield f"The model has no constant, so overlap and {words.r_squared} are measured from zero."
    if fit and model.without_margins:
        yield (
            f"The model has {words.terms(model.without_margins, 3)} without each of its inputs alone, "
            "so that term may only stand in for them."
        )
