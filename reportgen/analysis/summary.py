"""The record's summary of what was audited: the model, its coefficients, its fit and its provenance."""

import os
import platform
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import scipy

from reportgen.analysis.claims import Judged
from reportgen.analysis.claims.verdicts import unidentified
from reportgen.analysis.evidence import Evidence, FitEvidence
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.measures import Overlap
from reportgen.engine.algebra.arrays import Array, largest_shares_first, where_defined
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel, LeaveOneOut, UnivariateFits
from reportgen.engine.structure import Structure
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.terms import Formula
from reportgen.inputs.job import Handover
from reportgen.inputs.request import Covariance
from reportgen.phrases import joined
from reportgen.record.base import NoRows
from reportgen.record.claims import SORTED_FILE
from reportgen.record.groups import Centring
from reportgen.record.model import (
    FEWEST_QUOTED_ROWS,
    Coefficient,
    FitSummary,
    ModelSummary,
    Provenance,
    RowStructure,
    Term,
)
from reportgen.record.options import Limits, Options
from reportgen.resources import wording_fingerprint
from reportgen.version import __version__

# The record's summary of what was audited.


def model_summary(
    model: FittedModel,
    formula: Formula,
    collinearity: Collinearity,
    family: str,
    covariance: Covariance,
    handover: Handover,
) -> ModelSummary:
    design, alone = model.design, handover.alone
    clusters = len(design.categories[covariance.column].levels) if covariance.column and not alone else None
    return ModelSummary(
        formula=(alone and alone.formula) or str(formula),
        outcome=formula.outcome.label() if formula.outcome else None,
        family=family,
        link=model.scale.link,
        scale=model.scale,
        event=handover.event or model.event,
        offset=formula.offset.label() if formula.offset else None,
        covariance=alone.kind if alone and covariance.kind == "classical" else str(covariance),
        clusters=clusters,
        centred=design.centred,
        columns=len(design.coefficient_columns),
        rank=model.design_qr.rank,
        too_few_rows=collinearity.too_few_rows,
        without_margins=design.names(design.without_margins),
        source=handover.source,
        penalty=handover.penalty,
        empty_cells=tuple(model.empty_cells()),
        rare_levels=_rare_levels(design),
        instrumented=dict(model.instrumented),
        instruments=tuple(term.name for term in formula.instruments) if model.instrumented else (),
        no_rows=NoRows(alone.overlap_from if model.shows_overlap else None, alone.reason, alone.aliased)
        if alone
        else None,
    )


def structure_summary(
    design: Design, structure: Structure, judged: Judged, options: Options, covariance: Covariance
) -> RowStructure:
    named = options.by or covariance.column
    in_columns = [each.column for each in judged.units if each.kind != "tiles"]
    units = list(dict.fromkeys([*filter(None, [named]), *in_columns]))
    results = [result for claim in judged.claims for result in claim.challenges]
    was_spared = any(result.skipped == SORTED_FILE for result in results)
    are_copies = structure.unused.copies_agree or any(
        each.name == "copies" and not each.held for each in results
    )
    coordinates = structure.places.columns if structure.places else ()
    found = [name for timeline in structure.timelines for name in timeline.columns]
    found += [name for name in in_columns if name != joined(structure.clock)]
    found += filter(None, [structure.panel, *coordinates])
    return RowStructure(
        units=units[0] if units else None,
        time=joined(structure.clock) or None,
        panel=structure.panel,
        other_units=tuple(units[1:]),
        sorted_by=structure.unused.sorted_by if was_spared else None,
        copies=len(structure.copies) if structure.copies is not None and are_copies else 0,
        coordinates=coordinates,
        holds_follow_up=structure.holds_follow_up,
        coded_from_outcome=tuple(each.input for each in structure.codings if each.is_exact),
        imputed=tuple(structure.imputed),
        one_input={name: each.inputs for name, each in design.stored.items()},
        found=tuple(name for name in dict.fromkeys(found) if name not in (named, options.time)),
    )


def _rare_levels(design: Design) -> dict[str, tuple[str, ...]]:
    """Of the model's own categories. Numbered levels give nobody away."""
    rare = {}
    for name in design.sources:
        category = design.categories.get(name)
        if category and category.shown == category.levels:
            sized = zip(category.shown, category.sizes, strict=True)
            rare[name] = tuple(level for level, size in sized if size < FEWEST_QUOTED_ROWS)
    return {name: levels for name, levels in rare.items() if levels}


# The record's tables of coefficients and terms, and its summary of the fit.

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
    univariate_fits = evidence.univariate_fits or UnivariateFits(nothing, nothing, nothing, nothing)
    without_row = diagnostics.leave_one_out if diagnostics else LeaveOneOut.unknown(len(nothing))
    tenths = np.array(list(tenth_estimates(evidence.full).values()) or [nothing])
    errors = where_defined(estimates.errors.own.errors(estimates.contrasts), estimates.values)
    halves = estimates.errors.own.half_widths(estimates.contrasts, estimates.confidence)
    partners, missing = _closest_partners(collinearity), model.missing_information()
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
            solo=univariate_fits.estimate[j],
            solo_se=univariate_fits.error[j],
            loo_min=without_row.low[j],
            loo_max=without_row.high[j],
            loo_min_row=int(without_row.low_row[j]) if ranged else None,
            loo_max_row=int(without_row.high_row[j]) if ranged else None,
            solo_loo_min=univariate_fits.low[j],
            solo_loo_max=univariate_fits.high[j],
            tenth_min=tenths[:, j].min(),
            tenth_max=tenths[:, j].max(),
            partner=None if partner is None else design.terms[partner].name,
            without_partner=None if partner is None else _without(model, evidence, j, partner),
            missing_information=missing[j],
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
        np.isnan(vif) and collinearity.design_qr.determines(design.quantities[columns]).all()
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
    fit, errors, rank = model.full, evidence.estimates.errors, model.design_qr.rank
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
        residual_df=model.design_qr.residual_df if evidence.diagnostics else None,
        residual_sd=model.statistics.residual_sd,
        perfect=not errors.exist,
        overdispersion=errors.overdispersion,
        separated_rows=fit.factored.saturated if model.separated else 0,
        residual_autocorrelation=autocorrelation,
        separated_cells=tuple(model.separated_cells()),
        parameters=model.statistics.parameters,
        remarks=model.statistics.remarks,
    )


# When, from what and with what an audit was made.


def provenance(named_hash: str, data_hash: str, new_data_hash: str | None) -> Provenance:
    """`data_hash` is `named_hash`, extended over any columns that were found."""
    versions = {
        "reportgen": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "scipy": scipy.__version__,
        "wording": wording_fingerprint(),
    }
    return Provenance(
        _now().strftime("%Y-%m-%dT%H:%M:%SZ"),
        data_hash,
        new_data_hash,
        versions,
        None if named_hash == data_hash else named_hash,
    )


def _now() -> datetime:
    if not (epoch := os.environ.get("SOURCE_DATE_EPOCH")):
        return datetime.now(UTC)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise ReportgenError(
            f"SOURCE_DATE_EPOCH is '{epoch}'. Set it to whole seconds since 1970."
        ) from error
