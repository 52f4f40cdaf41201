"""From settings to a record: the steps of an audit, in order."""

import logging
from dataclasses import replace

import numpy as np
from msgspec import structs

from reportgen.analysis.challenges import CHALLENGES
from reportgen.analysis.challenges.base import AuditContext
from reportgen.analysis.challenges.handed_over import coefficients_that_differ
from reportgen.analysis.checks import population_shift, run_checks
from reportgen.analysis.checks.reproduction import reproduction
from reportgen.analysis.checks.stability import Baseline
from reportgen.analysis.claims import Judged, judge_claims, prediction_claim
from reportgen.analysis.claims.stated import check_ratios, expected_signs, read_claims
from reportgen.analysis.evidence import gather_evidence
from reportgen.analysis.forms import describe_forms, profiled_inputs, profiles, with_fitted_slopes
from reportgen.analysis.groups import describe_groups
from reportgen.analysis.groups.remedies import shrinkage
from reportgen.analysis.groups.suggestion import suggest_formula, terms_to_keep
from reportgen.analysis.overlap import find_collinearity
from reportgen.analysis.overlap.controls import find_controls
from reportgen.analysis.summary import (
    coding_overlap,
    coefficient_table,
    fit_summary,
    model_summary,
    provenance,
    structure_summary,
    term_table,
)
from reportgen.engine.preparation import prepare_job
from reportgen.engine.rows.dask_runner import runner_for
from reportgen.engine.rows.runner import Runner
from reportgen.engine.structure import Structure
from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job, reading_of
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Table
from reportgen.record import FORMAT_VERSION, METHOD_VERSION, Record
from reportgen.record.base import Status
from reportgen.record.checks import Reproduction
from reportgen.record.names import Names
from reportgen.record.options import Presentation
from reportgen.wording.findings import with_decision
from reportgen.wording.printable import printable_text
from reportgen.wording.statements import with_texts


def compute(
    job: Job,
    presentation: Presentation,
    source: object,
    new_data: object = None,
    scheduler: str | None = None,
) -> Record:
    """Runs the job on this machine or on a cluster. `source` is what its table was opened from.

    A fitted object that we fail to refit is audited from its covariance.
    """
    new_table = None
    if new_data is not None:
        new_table = open_table(new_data, replace(reading_of(job.options), sheet=None))
    with runner_for(scheduler, dask_frame=type(source).__module__.startswith("dask")) as runner:
        try:
            record = _audit(job, presentation, runner, new_table)
        except ReportgenError as error:
            if not _is_beyond_us(job, runner):
                raise
            _tell(f"The model could not be refitted. {error}")
            job = _without_rows(job, "the audit could not fit the model again on its rows")
            record = _audit(job, presentation, runner, new_table)
        if record.fails(Reproduction) and _is_beyond_us(job, runner):
            job = _without_rows(job, "the audit’s own fit to the rows does not give the model’s coefficients")
            record = _audit(job, presentation, runner, new_table)
    return with_texts(with_decision(record.as_stored()))


@np.errstate(all="ignore")
def _is_beyond_us(job: Job, runner: Runner) -> bool:
    """Whether a fitted object's refit fails by no fault of the user's options, the data or the object."""
    if job.fallback is None:
        return False
    try:
        bare = job.fallback.bare()
        prepared = prepare_job(bare, runner)
    except ReportgenError:
        return job.fallback.rows_are_right
    try:
        model = prepared.fit()
    except ReportgenError:
        return True
    check, _ = reproduction(model, model.errors(model.full), bare.handover)
    fails = check is not None and check.status is Status.FAIL
    return fails and job.fallback.rows_are_right and job.fallback.at_optimum


def _without_rows(job: Job, reason: str) -> Job:
    assert job.fallback is not None
    instead = job.fallback.without_rows(reason)
    return replace(
        instead,
        options=structs.replace(instead.options, claims=job.options.claims, labels=job.options.labels),
    )


def _tell(message: str) -> None:
    """For the person who runs the audit. An error may quote a cell, so it never goes into the record."""
    logging.getLogger("reportgen").warning(printable_text(message))


@np.errstate(all="ignore")  # What does not exist is NaN here, and None in the record.
def _audit(job: Job, presentation: Presentation, runner: Runner, new_table: Table | None) -> Record:
    # Read the rows and code the formula. What is wrong with the options is refused before any fitting.
    prepared = prepare_job(job, runner)
    job, design, wanted = prepared.job, prepared.design, prepared.wanted
    options, handover, slopes = job.options, job.handover, prepared.slopes
    expected = expected_signs(design, options, prepared.is_reversed)
    stated, assertions = read_claims(
        design, [*options.claims, *expected.claims], handover.aliases, slopes.read
    )
    options = structs.replace(options, claims=tuple(stated[: len(options.claims)]))
    second = prepared.second_sample(new_table) if new_table else None
    if second and second.refit_error:
        _tell(f"The claims were not refitted on the new data. {second.refit_error}")
    keep = terms_to_keep(design, options)

    # Find what the rows are, and so which terms are only controls. A screen of the inputs does not look.
    structure = prepared.find_structure() if job.formula.outcome else Structure()
    controls = find_controls(design, structure, options, job.covariance.column, assertions)

    # Fit the model, and find which of its terms overlap.
    model = prepared.fit()
    check_ratios(stated, assertions, model)
    baselines = [Baseline(str(each), *prepared.fit_baseline(model, each)) for each in job.baselines()]
    collinearity = find_collinearity(
        model.design,
        model.design_qr,
        model.for_overlap,
        options.thresholds,
        controls,
        model.absorbed,
        model.shows_overlap,
    )

    # Gather the evidence, and judge the claims on it. A screen of the inputs has neither.
    evidence, reconciled, judged = None, None, Judged([], [])
    reported = handover.reported
    if job.formula.outcome:
        evidence = gather_evidence(model, collinearity, assertions, options.confidence, wanted)
        reconciled, reported = reproduction(model, evidence.full.estimates.errors, handover)
        audit = AuditContext(
            covariance=job.covariance,
            names=Names(options.labels, model.design.sources),
            groups=wanted.groups,
            structure=structure,
            rows_are_counts=bool(options.freq_weights),
            candidates=max(options.candidates or 0, handover.candidates or 0),
            handed_over=coefficients_that_differ(model.design, reconciled),
            refitted=second.refit.model if second and second.refit else None,
        )
        judged = judge_claims(model, collinearity, evidence, audit, stated, assertions)
    claims = judged.claims
    shift = population_shift(collinearity, second) if second else None
    if second and shift:
        prediction = prediction_claim(collinearity, model.separated, prepared.count, second, shift.status)
        claims.insert(len(assertions), prediction)

    # Run the checks, describe the groups, and write it all down.
    suggested = suggest_formula(model, job.formula, collinearity, evidence, keep, claims, options.thresholds)
    data_hash = prepared.hash_with_found_columns(structure, judged.units)
    compared = prepared.compare_values(profiled_inputs(collinearity, claims))
    forms = describe_forms(collinearity, evidence)
    return Record(
        format_version=FORMAT_VERSION,
        method_version=METHOD_VERSION,
        model=model_summary(model, job.formula, collinearity, prepared.family, job.covariance, handover),
        rows=prepared.count,
        fit=fit_summary(model, evidence.full) if evidence else None,
        claims=tuple(claims),
        challenges=tuple(challenge.summary for challenge in CHALLENGES),
        checks=run_checks(model, collinearity, evidence, reconciled, baselines, options, shift),
        groups=describe_groups(model, collinearity, evidence, claims),
        coefficients=coefficient_table(model, collinearity, evidence) if evidence else {},
        forms=with_fitted_slopes(forms, model, claims, slopes.read),
        profiles=profiles(collinearity, evidence.full.estimates, compared) if evidence else {},
        terms=term_table(collinearity),
        condition_indices=tuple(collinearity.condition_indices.tolist()),
        centring=tuple(coding_overlap(collinearity, options.thresholds.variance_inflation)),
        shrinkage=shrinkage(model, collinearity) if evidence else None,
        data=structs.replace(
            prepared.notes,
            decisions=(*prepared.notes.decisions, *expected.notes),
            unused_columns=job.unused_columns
            or structs.replace(structure.unused, reversals=tuple(judged.reversals)),
        ),
        options=options,
        reported=reported,
        presentation=presentation,
        structure=structure_summary(model.design, structure, judged, options, job.covariance),
        controls=collinearity.controls.summary,
        first_stage_f={name: each.first_stage_f for name, each in model.instrumented.items()},
        suggested_formula=suggested.formula,
        suggestion=suggested.suggestion,
        provenance=provenance(
            prepared.data_hash, data_hash, second.extrapolation.data_hash if second else None
        ),
    )
