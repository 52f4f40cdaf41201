"""What a reader of page one alone must know about the data and the fit."""

from collections.abc import Iterator

from reportgen.phrases import counted
from reportgen.record.model import RowCount
from reportgen.wording import figures
from reportgen.wording.words import Words

MANY_DROPPED = 0.1


def dropped_share(rows: RowCount) -> str | None:
    """The share of rows that were dropped, if it is worth a warning."""
    share = rows.dropped / (rows.used + rows.dropped)
    return figures.percent(share, [MANY_DROPPED]) if share > MANY_DROPPED else None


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
        yield (
            f"The inputs predict {counted(fit.separated_rows, 'row')} with certainty (separation), "
            "so some coefficients have no finite estimate."
        )
    if fit and fit.overdispersion:
        yield (
            f"The outcome’s variance is {figures.significant(fit.overdispersion, 2, [1])} times what a "
            f"{model.scale.distribution} model allows (overdispersion). The claims’ intervals are widened for it."
        )
    if not model.centred:
        yield f"The model has no constant, so overlap and {words.r_squared} are measured from zero."
    if fit and model.without_margins:
        yield (
            f"The model has {words.terms(model.without_margins, 3)} without each of its inputs alone, "
            "so that term may only stand in for them."
        )
