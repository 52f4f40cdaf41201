"""The record's tables of coefficients and terms, and its summary of the fit."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.claims.verdicts import unidentified
from reportgen.analysis.evidence import Evidence, FitEvidence
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.measures import Overlap
from reportgen.engine.algebra.arrays import Array, where_defined
from reportgen.engine.algebra.ties import largest_shares_first
from reportgen.engine.model import FittedModel
from reportgen.engine.results import LeaveOneOut, Solos
from reportgen.record.groups import Centring
from reportgen.record.model import Coefficient, FitSummary, Term
from reportgen.record.options import Limits

CENTRING_HELPS = 2  # The factor by which centring must lower a VIF to be worth advising.


def tenth_estimates(evidence: FitEvidence) -> dict[int, Array]:
    """All the estimates, without each tenth of the rows."""
    if evidence.diagnostics is None:
        return {}
    estimates = evidence.estimates
    return {
        tenth: where_defined(refit.estimates(estimates.quantities), estimates.values)
        for tenth, refit in evidence.diagnostics.without_tenths.items()
    }


def coefficient_table(
    model: FittedModel, collinearity: Collinearity, evidence: Evidence
) -> dict[str, Coefficient]:
    """With the model's own errors, which are not widened for overdispersion."""
    design, estimates, diagnostics = model.design, evidence.full.estimates, evidence.full.diagnostics
    nothing = np.full(len(estimates.values), np.nan)
    solos = evidence.solos or Solos(nothing, nothing, nothing, nothing)
    without_row = diagnostics.leave_one_out if diagnostics else LeaveOneOut.unknown(len(nothing))
    tenths = np.array(list(tenth_estimates(evidence.full).values()) or [nothing])
    errors = where_defined(estimates.errors.own.errors(estimates.white), estimates.values)
    halves = estimates.errors.own.half_widths(estimates.white, estimates.confidence)
    partners = _closest_partners(collinearity)
    table = {}
    for j in design.coefficient_columns:
        column, value, ranged = design.columns[j], estimates.values[j], np.isfinite(without_row.low[j])
        partner = partners.get(design.term_of[j]) if j and np.isfinite(value) else None
        table[column.name] = Coefficient(
            label=column.label,
            term=design.terms[design.term_of[j]].name if j else None,
            contrast=column.contrast,
            spread=collinearity.spreads[j] if j and model.spreads_known else None,
            unidentified=unidentified(model, estimates, j),
            estimate=value,
            se=errors[j],
            ci_low=value - halves[j],
            ci_high=value + halves[j],
            solo=solos.estimate[j],
            solo_se=solos.error[j],
            loo_min=without_row.low[j],
            loo_max=without_row.high[j],
            loo_min_row=int(without_row.low_row[j]) if ranged else None,
            loo_max_row=int(without_row.high_row[j]) if ranged else None,
            solo_loo_min=solos.low[j],
            solo_loo_max=solos.high[j],
            tenth_min=tenths[:, j].min(),
            tenth_max=tenths[:, j].max(),
            partner=None if partner is None else design.terms[partner].name,
            without_partner=None if partner is None else _without(model, evidence, j, partner),
        )
    return table


def _closest_partners(collinearity: Collinearity) -> dict[int, int]:
    """For each term, the one that it is most closely correlated with, of those made from other inputs."""
    design, terms = collinearity.design, list(collinearity.inputs.bases)
    if not collinearity.is_measured:
        return {}
    strengths = np.abs(collinearity.inputs.correlations[np.ix_(terms, terms)])
    partners = {}
    for t, row in zip(terms, strengths, strict=True):
        own = set(design.terms[t].inputs)
        for k in largest_shares_first(row):
            if own.isdisjoint(design.terms[terms[k]].inputs):
                partners[t] = terms[k]
                break
    return partners


def _without(model: FittedModel, evidence: Evidence, column: int, term: int) -> float | None:
    """A column's coefficient in the model that lacks this term."""
    if evidence.without_each is None or model.separated:
        return None
    change = model.design.to_raw[column] @ evidence.without_each[term].change
    return float(evidence.full.estimates.values[column] + change)


def raw_vif(collinearity: Collinearity, t: int) -> float:
    """The GVIF of the formula's own columns, as R's car::vif gives it."""
    if not collinearity.is_measured:
        return np.nan
    design, overlap = collinearity.design, collinearity.information
    columns = list(design.terms[t].columns)
    vif = overlap.generalised_vif(design.to_working[:, columns], design.to_raw[columns])
    stands_in_for_intercept = (
        np.isnan(vif) and collinearity.geometry.determines(design.quantities[columns]).all()
    )
    if stands_in_for_intercept:
        if overlap.controls:
            overlap = Overlap(design, overlap.fit)
        return float(overlap.inflation[t] ** len(overlap.usable.get(t, columns)))
    return vif


def term_table(collinearity: Collinearity) -> dict[str, Term]:
    return {
        term.name: Term(
            label=term.label,
            kind=collinearity.kinds[t],
            inputs=term.sources,
            about=term.inputs,
            df=len(term.columns),
            vif=raw_vif(collinearity, t),
        )
        for t, term in enumerate(collinearity.design.terms)
    }


def coding_overlap(collinearity: Collinearity, limits: Limits) -> Iterator[Centring]:
    """The terms whose raw VIF is high, and falls when inputs are centred before multiplying."""
    design = collinearity.design
    identity = np.eye(design.width)
    for t, term in enumerate(design.terms):
        if all(len(subject.terms) == 1 for subject in collinearity.subjects.in_term[t]):
            continue
        own, per_column = identity[list(term.columns)], 1 / len(term.columns)
        raw = raw_vif(collinearity, t) ** per_column
        centred = collinearity.information.generalised_vif(own.T, own) ** per_column
        if np.isfinite(centred) and raw >= max(limits.review, CENTRING_HELPS * centred):
            yield Centring(term.name, raw, centred)


def fit_summary(model: FittedModel, evidence: FitEvidence) -> FitSummary:
    fit, errors, rank = model.full, evidence.estimates.errors, model.geometry.rank
    r_squared, adjusted = model.r_squared(fit.deviance, rank)
    autocorrelation = None
    if evidence.diagnostics and errors.exist:
        autocorrelation = evidence.diagnostics.residual_autocorrelation
    return FitSummary(
        r_squared=r_squared,
        adj_r_squared=adjusted,
        sse=model.statistics.sse,
        deviance=model.statistics.deviance,
        null_deviance=model.statistics.null_deviance,
        aic=model.aic(fit.deviance, rank) if errors.exist else None,
        residual_df=model.geometry.residual_df if evidence.diagnostics else None,
        residual_sd=model.statistics.residual_sd,
        perfect=not errors.exist,
        overdispersion=errors.overdispersion,
        separated_rows=fit.factored.saturated if model.separated else 0,
        residual_autocorrelation=autocorrelation,
        separated_cells=tuple(model.separated_cells()),
        parameters=model.statistics.parameters,
        remarks=model.statistics.remarks,
    )
