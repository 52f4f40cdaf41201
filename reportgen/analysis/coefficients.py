"""The table of coefficients and terms, and the summary of the fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.record.groups import Centring
from reportgen.record.model import Coefficient, FitSummary, Term


class RowRanges(NamedTuple):
    """By raw column, with one row left out."""

    low: Array
    high: Array
    low_row: Array
    high_row: Array
    lone_row: Indices  # The row that alone determines the coefficient, or 0.


def row_ranges(study: Study) -> RowRanges:
    evidence = study.evidence
    effects = evidence.row_effects
    lone = np.nan_to_num(effects.undetermined.value, posinf=0).astype(np.intp)
    estimates = np.where(lone, np.nan, evidence.estimates)
    return RowRanges(
        estimates + evidence.lengths * effects.fall.value,
        estimates - evidence.lengths * effects.negated_rise.value,
        effects.fall.details[0],
        effects.negated_rise.details[0],
        lone,
    )


def tenth_estimates(study: Study) -> dict[int, Array]:
    evidence = study.evidence
    return {
        tenth: refit.estimates(evidence.quantities) + 0 * evidence.estimates
        for tenth, refit in evidence.without_tenths.items()
    }


def coefficient_table(study: Study) -> dict[str, Coefficient]:
    design, evidence, solos = study.design, study.evidence, study.solos
    ranges = row_ranges(study)
    tenths = np.array(list(tenth_estimates(study).values()) or [evidence.estimates * np.nan])
    errors = evidence.errors.errors(evidence.white) + 0 * evidence.estimates
    halves = evidence.errors.half_widths(evidence.white, evidence.confidence)
    table = {}
    for j in study.model.coefficient_columns:
        column, estimate, ranged = design.columns[j], evidence.estimates[j], np.isfinite(ranges.low[j])
        table[column.name] = Coefficient(
            label=column.label,
            term=design.terms[design.term_of[j]].name if j else None,
            contrast=column.contrast,
            spread=study.spreads[j] if j else None,
            unidentified=study.judge.unidentified(j),
            estimate=estimate,
            se=errors[j],
            ci_low=estimate - halves[j],
            ci_high=estimate + halves[j],
            solo=solos.estimate[j],
            solo_se=solos.error[j]
            * (1.0 if study.model.family.linear else np.sqrt(evidence.claim_errors.scale)),
            loo_min=ranges.low[j],
            loo_max=ranges.high[j],
            loo_min_row=int(ranges.low_row[j]) if ranged else None,
            loo_max_row=int(ranges.high_row[j]) if ranged else None,
            solo_loo_min=solos.low[j],
            solo_loo_max=solos.high[j],
            tenth_min=tenths[:, j].min(),
            tenth_max=tenths[:, j].max(),
        )
    return table


def raw_vif(study: Study, t: int) -> float:
    """The GVIF of the formula's own columns, as R's car::vif gives it."""
    design, overlap, columns = study.design, study.information_overlap, list(study.design.terms[t].columns)
    vif = overlap.generalised_vif(design.to_working[:, columns], design.to_raw[columns])
    if np.isnan(vif) and study.model.geometry.determines(study.model.quantities[columns]).all():
        return float(
            overlap.inflation[t] ** len(overlap.usable.get(t, columns))
        )  # It stands in for the intercept.
    return vif


def term_table(study: Study) -> dict[str, Term]:
    return {
        term.name: Term(term.label, study.kinds[t], term.inputs, len(term.columns), raw_vif(study, t))
        for t, term in enumerate(study.design.terms)
    }


def coding_overlap(study: Study) -> Iterator[Centring]:
    """The terms whose raw VIF is high, and at least halves when inputs are centred before multiplying."""
    design, identity = study.design, np.eye(study.design.width)
    for t, term in enumerate(design.terms):
        if all(len(subject.terms) == 1 for subject in study.subjects_in[t]):
            continue
        own, power = identity[list(term.columns)], 1 / len(term.columns)
        raw, centred = (
            raw_vif(study, t) ** power,
            study.information_overlap.generalised_vif(own.T, own) ** power,
        )
        if raw >= max(study.options.thresholds.variance_inflation.review, 2 * centred) and np.isfinite(
            centred
        ):
            yield Centring(term.name, raw, centred)


def fit_summary(study: Study) -> FitSummary:
    model, fit, evidence = study.model, study.model.full, study.evidence
    rank, linear = model.geometry.rank, model.family.linear
    r_squared, adjusted = study.r_squared(fit.deviance, rank)
    return FitSummary(
        r_squared=r_squared,
        adj_r_squared=adjusted,
        sse=fit.squares if linear else None,
        deviance=None if linear else fit.deviance,
        null_deviance=None if linear else model.null_deviance,
        aic=model.aic(fit.deviance, rank) if evidence.has_intervals else None,
        residual_df=model.geometry.residual_df,
        residual_sd=np.sqrt(fit.squares / fit.residual_df) if linear and evidence.has_intervals else None,
        perfect=not evidence.has_intervals,
        overdispersion=evidence.overdispersion,
        separated_rows=fit.summary.saturated if model.separated else 0,
        residual_autocorrelation=evidence.order.residual_autocorrelation if evidence.has_intervals else None,
    )
