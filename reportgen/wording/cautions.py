"""What a reader of page one alone must know about the data and the fit."""

from collections.abc import Iterator

from reportgen.phrases import agree, counted, listed
from reportgen.record.claims import SORTED_FILE
from reportgen.record.model import FEW_CLUSTERS, RowCount
from reportgen.wording import figures
from reportgen.wording.controls import absorbed_and_unclaimed, absorbed_inputs, largely_absorbed
from reportgen.wording.no_rows import untested
from reportgen.wording.words import Words, capital

MANY_DROPPED = 0.1  # As a share of the rows.
CARRIES_DATA = "This report carries the data. Whoever receives it can read every row of the audited columns."


def dropped_share(rows: RowCount) -> str | None:
    """The share of rows that were dropped, if it is worth a warning."""
    if not rows.dropped:
        return None
    share = _lost(rows) / (rows.used + rows.dropped)
    return figures.percent(share, limits=[MANY_DROPPED]) if share > MANY_DROPPED else None


def _lost(rows: RowCount) -> int:
    """Rows that absorbed effects drop hold no information, so their loss biases nothing."""
    return rows.dropped - sum(rows.uninformative.values())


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


def _dropped_rows(rows: RowCount, share: str) -> str:
    counts = {f"gaps in {name}": count for name, count in rows.missing.items()}
    if rows.zero_weight:
        counts["zero weights"] = rows.zero_weight
    commonest = max(counts, key=lambda reason: counts[reason])
    why = f"mostly for {commonest}" if len(counts) > 1 else f"for {commonest}"
    return (
        f"{_lost(rows):,} of {rows.used + rows.dropped:,} rows ({share}) were dropped, {why}. "
        "The results hold for the rest only."
    )


def cautions(words: Words) -> Iterator[str]:
    """A sentence or two for each thing that limits what the whole report means."""
    model, fit, rows = words.record.model, words.record.fit, words.record.rows
    if caution := untested(words.record):
        yield caution
    if share := dropped_share(rows):
        yield _dropped_rows(rows, share)
    if absorbed_and_unclaimed(words):
        yield absorbed_inputs(words)
    if blurred := largely_absorbed(words):
        yield blurred
    if fit and model.clusters and model.clusters < FEW_CLUSTERS:
        yield f"The errors rest on only {counted(model.clusters, 'cluster')}, so the intervals are rough."
    standing = [claim for claim in words.record.claims if claim.verdict.stands]
    if any(result.skipped == SORTED_FILE for claim in standing for result in claim.challenges):
        yield "The rows’ order was not taken to be an order in time. If it is one, some results are fragile."
    if columns := dict.fromkeys(words.name(each.column) for each in words.record.data.reversals):
        yield f"A result takes the opposite sign with {listed(columns, word='or')} added to the model."
    if model.penalty:
        yield f"The model was fitted with {model.penalty}. Claims are judged on the refit without it."
    if fit and fit.separated_rows:
        yield f"{capital(certain_outcomes(words))} (separation), so {_without_estimates(words)}."
    if fit and fit.overdispersion:
        factor = figures.significant(fit.overdispersion, 2, limits=[1])
        yield (
            f"The outcome’s variance is {factor} times what a {model.scale.distribution} model allows "
            "(overdispersion). The claims’ intervals are widened for it."
        )
    if fit:
        yield from (remark.text for remark in fit.remarks if remark.action)
    if not model.centred:
        yield f"The model has no constant, so overlap and {words.r_squared} are measured from zero."
    if fit and model.without_margins:
        yield (
            f"The model has {words.terms(model.without_margins, most=3)} without each of its inputs alone, "
            "so that term may only stand in for them."
        )
