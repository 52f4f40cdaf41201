"""Runs a job: reads its rows, fits the model, and gathers the findings into a record."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.analysis.checks import run_checks
from reportgen.analysis.claims import automatic_claims, combined_claims, prediction_claim, stated_claims
from reportgen.analysis.coefficients import coding_overlap, coefficient_table, fit_summary, term_table
from reportgen.analysis.groups import describe_groups
from reportgen.analysis.provenance import provenance
from reportgen.analysis.shrinkage import shrinkage
from reportgen.analysis.study import Baseline, Study
from reportgen.engine.families import Family
from reportgen.engine.model import Model
from reportgen.engine.new_rows import reach_of
from reportgen.engine.rows.census import Census, take_census
from reportgen.engine.rows.runner import Runner
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.rows.time_order import in_time_order
from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job, read
from reportgen.inputs.request import Covariance, Request
from reportgen.inputs.tables.base import Role, Table
from reportgen.record import FORMAT_VERSION, METHOD_VERSION, Record
from reportgen.record.claims import Claim
from reportgen.record.model import DataNotes, ModelSummary
from reportgen.record.options import Presentation

MAX_BY_LEVELS = 1_000
MAX_BY_CELLS = 50_000_000  # Levels × columns²: each level has its own information matrix.


@np.errstate(all="ignore")  # What does not exist is NaN here, and None in the record.
def run(job: Job, presentation: Presentation, runner: Runner, new_data: Table | None = None) -> Record:
    options, request = job.options, job.request()
    family = Family(options.family, options.link) if job.formula.outcome else Family("gaussian", None)
    data = read(job.table, request)
    census = take_census(data, request, runner)
    covariance = Covariance.parse(options.cov)
    rows, order_note = _ordered(census, covariance)
    model = Model(job.formula, rows, family)
    model.rows = _grouped(model, covariance.column)
    _check_model(model, job)
    study = Study(model, options, job.handover, list(_baselines(job, census, rows, family)))

    claims: list[Claim] = stated_claims(study) if study.has_outcome else []
    stated, new_data_hash = tuple(claims), None
    if new_data is not None:
        claim, new_data_hash = _new_rows(study, new_data)
        claims.append(claim)
    if study.has_outcome:
        claims += [*combined_claims(study), *automatic_claims(study, stated)]
    dates = [name for term in model.design.terms for name in term.inputs if _is_date(rows, name)]
    decisions = [*data.notes, *job.handover.notes, *filter(None, [order_note])]
    decisions += [f"{name} holds dates, which the model counts in days." for name in dict.fromkeys(dates)]
    return Record(
        format_version=FORMAT_VERSION,
        method_version=METHOD_VERSION,
        model=_summary(study),
        rows=census.count,
        fit=fit_summary(study) if study.has_outcome else None,
        claims=tuple(claims),
        checks=run_checks(study),
        groups=describe_groups(study, claims),
        coefficients=coefficient_table(study) if study.has_outcome else {},
        terms=term_table(study),
        condition_indices=tuple(study.condition_indices.tolist()),
        centring=tuple(coding_overlap(study)),
        shrinkage=shrinkage(study) if study.has_outcome else None,
        data=DataNotes(
            tuple(dict.fromkeys(decisions)),
            job.left_out,
            by_gaps=census.gaps.get(request.label_key(options.by), 0) if options.by else 0,
            time_gaps=census.gaps.get(request.time_key or "", 0),
        ),
        options=options,
        reported=job.handover.reported,
        presentation=presentation,
        provenance=provenance(model.data_hash, new_data_hash),
    ).as_stored()


def _is_date(rows: Rows, name: str) -> bool:
    return name in rows.columns and rows.columns[name].kind == "date"


def _ordered(census: Census, covariance: Covariance) -> tuple[Rows, str | None]:
    rows, key = census.rows, census.rows.request.time_key
    if key is None:
        return rows, None
    if not census.gaps.get(key):
        return in_time_order(rows, one_series=covariance.kind == "HAC")
    if covariance.kind == "HAC":
        raise ReportgenError(
            f"HAC errors need every row's place in time, and '{rows.request.name(key)}' is missing in"
            f" {census.gaps[key]:,} of the audited rows. Fill it in, or leave out --time to use the file's"
            " order."
        )
    return rows.asking(replace(rows.request, time_key=None)), None


def _grouped(model: Model, cluster: str | None) -> Rows:
    """With no `by` column, clusters are the groups: a few that carry an effect fool clustered errors."""
    rows = model.rows
    if rows.request.by or cluster is None or len(rows.levels(cluster)) > _most_groups(model):
        return rows
    return rows.asking(replace(rows.request, by=cluster))


def _most_groups(model: Model) -> int:
    return min(MAX_BY_LEVELS, MAX_BY_CELLS // model.design.width**2)


def _check_model(model: Model, job: Job) -> None:
    options = job.options
    counted = options.weights or options.freq_weights or options.cov.lower() != "classical"
    if model.family.name == "binomial" and model.survey.proportions and not counted:
        raise ReportgenError(
            "The outcome holds proportions, so each row needs its number of trials. Give that column "
            "as --weights, or use --cov HC3 if the proportions are not counts."
        )
    if options.by:
        levels = len(model.rows.levels(options.by))
        most = _most_groups(model)
        if not 0 < levels <= most:
            raise ReportgenError(
                f"--by '{options.by}' has {levels:,} levels among the audited rows, and this model allows 1"
                f" to {most:,}. Use coarser groups or, for many small ones, --cov cluster:{options.by}."
            )


def _baselines(job: Job, census: Census, rows: Rows, family: Family) -> Iterator[Baseline]:
    for formula in job.baselines():
        gaps = max(census.gaps.get(key, 0) for key in rows.request.keys_of(formula))
        yield Baseline(str(formula), None if gaps else Model(formula, rows, family), gaps)


def _new_rows(study: Study, table: Table) -> tuple[Claim, str]:
    """New rows need the inputs only, each read in the role that it had in the fit."""
    rows = study.model.rows
    keys = rows.request.keys_of(replace(study.model.formula, outcome=None, offset=None))
    roles = {key: Role.CATEGORY if key in rows.layout.levels else Role.NUMBER for key in keys}
    request = Request({key: (rows.request.name(key), role) for key, role in roles.items()}, keys)
    try:
        census = take_census(read(table, request), request, rows.runner, rows.layout.levels)
        reach = reach_of(study.model, census.rows)
    except ReportgenError as error:
        raise ReportgenError(f"In the new data: {error}") from error
    return prediction_claim(study, reach, census.count), reach.data_hash


def _summary(study: Study) -> ModelSummary:
    model, formula = study.model, study.model.formula
    binomial = model.family.name == "binomial"
    return ModelSummary(
        formula=str(formula),
        outcome=formula.outcome.label() if formula.outcome else None,
        family=model.family.name,
        link=model.family.link,
        event=(
            (study.handover.event or model.event or (None if model.survey.proportions else "1"))
            if binomial
            else None
        ),
        offset=formula.offset.label() if formula.offset else None,
        covariance=str(study.covariance),
        clusters=len(model.rows.levels(study.covariance.column)) if study.covariance.column else None,
        centred=study.design.centred,
        columns=len(model.coefficient_columns),
        rank=model.geometry.rank,
        too_few_rows=study.too_few_rows,
        without_margins=study.names(study.design.uncentred_products),
        source=study.handover.source,
        penalty=study.handover.penalty,
    )
