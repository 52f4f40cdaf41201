"""Turns a model that R saved into a job.

| module | job |
|---|---|
| `model` | what is known of a model, whichever class it has |
| `classes` | the table of what each class means |
| `parts` | finds a class's formula, coefficients and rows |
| `rms` | does so for the fits of the package rms |
| `wrappers` | opens caret's and tidymodels' objects, and pools mice's |
| `covariances` | rebuilds the covariance that vcov() would give |
| `frame` | the values that the model keeps of its variables |
| `rows` | finds the fitted rows among the data |
| `formula` | writes the formula in the audit's language, with the object's own columns where it must |
| `spelling` | spells one term in that language |
| `table` | the data as the model saw them |
| `contrasts` | puts the coefficients on treatment contrasts |
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from reportgen.adapters.no_rows import CannotRefit, job_without_rows
from reportgen.adapters.r.classes import is_model, read_model
from reportgen.adapters.r.contrasts import on_treatment_contrasts
from reportgen.adapters.r.formula import RTranslation
from reportgen.adapters.r.model import (
    RModel,
    inputs_in,
    is_part,
    levels_of_factors,
    outcome_levels,
    variables_of,
)
from reportgen.adapters.r.rows import RowsNotFound, SeenRows, holds_frame, rows_among, rows_of_frame
from reportgen.adapters.r.wrappers import unwrapped
from reportgen.adapters.table import ModelTable
from reportgen.errors import ReportgenError
from reportgen.inputs.job import (
    CovarianceAlone,
    Fallback,
    Handover,
    Job,
    OwnErrors,
    job_for,
    with_own_options,
)
from reportgen.inputs.r.files import chosen, objects_in, reading_r
from reportgen.inputs.r.frames import as_pandas, is_data_frame, is_table, row_names
from reportgen.inputs.r.language import column_in, deparse, first_argument, function_of, names_in
from reportgen.inputs.r.serialisation import NULL, RValue
from reportgen.inputs.tables.base import Role, Table
from reportgen.record.base import R_SOURCE
from reportgen.record.checks import ReportedValue
from reportgen.record.model import Control
from reportgen.record.options import MOST_BASELINES, Options

__all__ = ["job_for_r_model"]


@np.errstate(all="ignore")
def job_for_r_model(path: str | os.PathLike[str], data: Table | None, options: Options) -> Job:
    """The job that audits the file's model on the data or, with none, on the rows that the file holds.

    The file's other models of the same outcome are its baselines. One that cannot be read is passed over.
    """
    file, objects = os.fsdecode(path), objects_in(path)
    models = _models_among(objects, file)
    value = chosen(models, options.r_object, file, "model", "--r-object")
    job, others = _job_for(value, objects, file, data, options), list[Job]()
    plain = Options(show_levels=options.show_levels, independent=True)
    with reading_r(file):
        outcome = _outcome_and_event(read_model(value)) if len(models) > 1 else None
    for other in models.values():
        if other is not value and len(others) < MOST_BASELINES:
            with suppress(ReportgenError), reading_r(file):
                if _outcome_and_event(read_model(other)) == outcome:
                    others.append(_job_for(other, objects, file, data, plain))
    return replace(job, fitted_baselines=tuple(others))


def _job_for(
    value: RValue, objects: Mapping[str, RValue], file: str, data: Table | None, options: Options
) -> Job:
    """A model that has no rows, or cannot be refitted, is audited from its covariance alone."""
    with reading_r(file):
        model = read_model(value)
        source = R_SOURCE + (model.function or value.classes[0])
        without_rows = partial(_job_without_rows, model, options, source)
        own_rows = cache(partial(_own_rows, model, objects))
        try:
            if model.cannot_refit:
                raise CannotRefit(model.cannot_refit)
            rows = _rows_given(model, data) or own_rows()
            if rows is None:
                lack = (
                    "no data were given" if data is None else "the data are not those that it was fitted on"
                )
                raise CannotRefit(f"the R object does not hold its rows, and {lack}")
            job = _job_on_rows(model, rows, options, source)
        except CannotRefit as reason:
            return without_rows(str(reason))

        def bare() -> Job:
            with reading_r(file), suppress(CannotRefit):
                return _job_on_rows(model, own_rows() or rows, Options(), source)
            return _job_on_rows(model, rows, Options(), source)

        # Without its own values, an object does not show whether R counted its times in days or in seconds.
        rows_are_right = is_data_frame(model.frame) or own_rows() is not None or _uses_dates(job)
    return replace(job, fallback=Fallback(bare, without_rows, rows_are_right, model.at_optimum))


def _models_among(objects: Mapping[str, RValue], file: str) -> dict[str, RValue]:
    """Those in the file or, if it has none, in its lists."""
    others = {name: value for name, value in objects.items() if is_model(value) or not is_table(value)}
    listed = {
        f"{name}${key or place}": item
        for name, value in others.items()
        if value.type == "list" and not value["call"]
        for place, (key, item) in enumerate(value.named_items, start=1)
    }
    for values in (others, listed):
        if models := {name: value for name, value in values.items() if is_model(value)}:
            return models
    fits = [
        each
        for each in map(unwrapped, (*others.values(), *listed.values()))
        if each.classes and each.type in ("list", "other")
    ]
    if unread := [each.classes[0] for each in fits if not is_data_frame(each)]:
        raise ReportgenError(
            f"{file} holds an object of class {unread[0]}, which cannot be read. If it is a regression, save "
            "coef() and vcov() with write.csv(), and give them as --reported and --covariance."
        )
    if len(others) < len(objects):
        raise ReportgenError(
            f'{file} holds only data. Say which model to audit: --formula "y ~ a + b", or --outcome y.'
        )
    raise ReportgenError(f"{file} holds no model. Save one fit, such as that of lm or glm, with saveRDS().")


def _rows_given(model: RModel, data: Table | None) -> SeenRows | None:
    """None if the audit must turn to the rows that the object holds."""
    if data is None or _names_no_column(model, data):
        return None
    rows = rows_among(data, model)
    return None if model.is_derived and not holds_frame(rows, model) else rows


def _own_rows(model: RModel, workspace: Mapping[str, RValue]) -> SeenRows | None:
    """A whole data frame is preferred to the model's frame, because it has other columns to examine."""
    for saved in (model.data, workspace.get(model.call["data"].symbol, NULL)):
        if is_data_frame(saved) and not model.is_derived:
            frame = as_pandas(saved)
            with suppress(RowsNotFound):  # A workspace's data frame may have changed since the fit.
                rows = rows_among(ModelTable(len(frame), frame=frame), model, row_names(saved))
                if rows.fitted is not None and not _names_no_column(model, rows.table):
                    return rows
    return rows_of_frame(model) if is_data_frame(model.frame) else None


def _names_no_column(model: RModel, data: Table) -> bool:
    """Whether it takes its variables by position, as d[, 2] does, so that no data can be matched to them."""
    names = names_in(model.formula)
    return bool(model.frame) and not any(map(data.find, names)) and any(map(is_part, names))


def _uses_dates(job: Job) -> bool:
    previews, wanted = job.table.preview(), job.request().wanted.values()
    headers = (job.table.find(each.name) or "" for each in wanted if each.role in (Role.EITHER, Role.NUMBER))
    return any(header in previews and previews[header].kind == "date" for header in headers)


def _job_on_rows(model: RModel, rows: SeenRows, given: Options, source: str) -> Job:
    model = on_treatment_contrasts(model)
    translation = RTranslation(model, rows, given.show_levels)
    own_options = {**model.options, **translation.options}
    job = job_for(translation.table, with_own_options(given, own_options))
    errors = np.full(len(model.names), np.nan)
    if model.covariance is not None:
        errors = np.sqrt(np.diag(model.covariance))
    reported = tuple(
        ReportedValue(translation.renamed(name), _finite(estimate), se=_finite(error))
        for name, estimate, error in zip(model.names, model.estimates, errors, strict=True)
    )
    notes = (*model.notes, *rows.notes, *translation.notes)
    own = _own_errors(model) if job.options.cov == own_options.get("cov", Options().cov) else None
    handover = Handover(source, reported=reported, errors=own, notes=notes, solver_slack=model.solver_slack)
    return replace(job, formula=translation.with_inputs(job.formula), handover=handover)


def _own_errors(model: RModel) -> OwnErrors | None:
    """From which the refit learns a small-sample factor of the object's own, such as fixest's ssc() sets."""
    if model.covariance is None or not model.sets_own_factor:
        return None
    kept = np.flatnonzero(np.isfinite(model.estimates))
    return OwnErrors(
        None, model.estimates[kept], model.covariance[np.ix_(kept, kept)], float(np.min(model.df))
    )


@np.errstate(all="ignore")
def _job_without_rows(model: RModel, options: Options, source: str, reason: str) -> Job:
    if model.covariance is None:
        raise ReportgenError(
            f"The model cannot be audited, because {reason}, and it holds no covariance. In R, save coef() "
            "and vcov() with write.csv(), and give them as --reported and --covariance."
        )
    restated = on_treatment_contrasts(model)
    if np.isfinite(restated.estimates).all():
        model = restated
    assert model.covariance is not None
    variables = [name for each in variables_of(model.inputs) for name in inputs_in(each, model)]
    outcome, event = _outcome_and_event(model)
    alone = CovarianceAlone(
        tuple(model.names),
        model.estimates,
        model.covariance,
        model.covariance_kind,
        model.classical,
        model.df,
        model.observations // (model.imputations or 1),
        outcome,
        event,
        model.scale,
        model.information,
        formula=model.written or (deparse(model.formula) if model.formula else ""),
        absorbed=tuple(
            Control(name.replace("^", " × "), "absorbed", int(count))
            for name, count in model.absorbed_levels.items()
        ),
        variables=(*variables, *map(deparse, filter(None, [model.outcome]))),
        references={name: levels[0] for name, _, levels in levels_of_factors(model)},
        notes=model.notes,
    )
    return job_without_rows(alone, reason, options, Handover(source, aliases=model.aliases))


def _outcome_and_event(model: RModel) -> tuple[str | None, str | None]:
    """Reports speak of the successes in cbind(). Of a factor, R models every level but the first."""
    outcome = model.subject or model.outcome
    if function_of(outcome) == "cbind":
        outcome = first_argument(outcome)
    name = column_in(outcome) or (deparse(outcome) if outcome else None)
    levels = outcome_levels(model) if model.scale.distribution == "binomial" else []
    if len(levels) > 2:
        return f"{name} other than {levels[0]}", None
    return name, levels[1] if len(levels) == 2 else None


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
