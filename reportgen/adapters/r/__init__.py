"""Turns a model that R saved into a job.

| module | job |
|---|---|
| `model` | what is known of a model, whichever class it has |
| `classes` | reads each class that can be refitted, and `other_classes` each that cannot |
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

import numpy as np

from reportgen.adapters.no_rows import job_without_rows
from reportgen.adapters.r.classes import READERS
from reportgen.adapters.r.contrasts import on_treatment_contrasts
from reportgen.adapters.r.formula import RTranslation
from reportgen.adapters.r.frame import levels_of_factors, variables_of
from reportgen.adapters.r.model import CannotRefit, RModel
from reportgen.adapters.r.other_classes import read_other
from reportgen.adapters.r.rows import RowsNotFound, SeenRows, rows_among, rows_of_frame
from reportgen.adapters.table import ModelTable
from reportgen.errors import ReportgenError
from reportgen.inputs.handover import Handover, OwnErrors
from reportgen.inputs.job import Job, job_for
from reportgen.inputs.no_rows import CovarianceAlone
from reportgen.inputs.own_options import with_own_options
from reportgen.inputs.r.files import chosen, objects_in, reading_r
from reportgen.inputs.r.frames import as_pandas, is_data_frame, row_names
from reportgen.inputs.r.language import deparse, function_of, names_in
from reportgen.inputs.r.values import NULL, RValue
from reportgen.inputs.tables.base import Table
from reportgen.inputs.terms import Formula
from reportgen.record.base import R_SOURCE
from reportgen.record.options import Options
from reportgen.record.reproduction import ReportedValue

__all__ = ["job_for_r_model"]


@np.errstate(all="ignore")
def job_for_r_model(path: str | os.PathLike[str], data: Table | None, options: Options) -> Job:
    """The job that audits the file's model on the data or, with none, on the rows that the file holds.

    A model that has no rows, or cannot be refitted, is audited from its covariance alone.
    """
    file, objects = os.fsdecode(path), objects_in(path)
    value = chosen(_models_among(objects, file), options.r_object, file, "model", "--r-object")
    with reading_r(file):
        name = value.classes[0]
        model = READERS.get(name, read_other)(value)
        model.check()
        model = on_treatment_contrasts(model)
        source = R_SOURCE + (model.function or name)
        try:
            if model.cannot_refit:
                raise CannotRefit(model.cannot_refit)
            if data is None:
                return _job_on_own_rows(model, objects, options, source)
            return _job_on_rows(model, rows_among(data, model), options, source)
        except CannotRefit as reason:
            return _job_without_rows(model, str(reason), options, source)


def _models_among(objects: Mapping[str, RValue], file: str) -> dict[str, RValue]:
    def is_model(value: RValue) -> bool:
        has_estimates = value["coefficients"] or value.attribute("beta")
        return bool(value.classes and has_estimates) and not is_data_frame(value)

    if models := {name: value for name, value in objects.items() if is_model(value)}:
        return models
    if any(map(is_data_frame, objects.values())):
        raise ReportgenError(
            f'{file} holds only data. Say which model to audit: --formula "y ~ a + b", or --outcome y.'
        )
    classes = [value.classes[0] for value in objects.values() if value.classes]
    holds = f"an object of class {classes[0]}, which has no coefficients" if classes else "no model"
    raise ReportgenError(
        f"{file} holds {holds}. Save one fit of lm, glm, glm.nb, polr, coxph, lmer or fixest, with saveRDS()."
    )


def _job_on_own_rows(model: RModel, workspace: Mapping[str, RValue], options: Options, source: str) -> Job:
    """A whole data frame is preferred to the model's frame, because it has other columns to examine."""
    for saved in (model.data, workspace.get(model.call["data"].symbol, NULL)):
        if is_data_frame(saved):
            frame = as_pandas(saved)
            with suppress(RowsNotFound):  # A workspace's data frame may have changed since the fit.
                rows = rows_among(ModelTable(len(frame), frame=frame), model, row_names(saved))
                if rows.fitted is not None:
                    return _job_on_rows(model, rows, options, source)
    if not is_data_frame(model.frame):
        raise CannotRefit("the R object does not hold its rows, and no data were given")
    return _job_on_rows(model, rows_of_frame(model), options, source)


def _job_on_rows(model: RModel, rows: SeenRows, given: Options, source: str) -> Job:
    translation = RTranslation(model, rows)
    model = replace(model, names=list(map(translation.renamed, model.names)))
    job = job_for(translation.table, with_own_options(given, {**model.options, **translation.options}))
    errors = np.full(len(model.names), np.nan)
    if model.covariance is not None:
        errors = np.sqrt(np.diag(model.covariance))
    reported = tuple(
        ReportedValue(name, _finite(estimate), se=_finite(error))
        for name, estimate, error in zip(model.names, model.estimates, errors, strict=True)
    )
    notes = (*model.notes, *rows.notes, *translation.notes)
    own = _own_errors(model, job.formula) if job.options.cov == model.options.get("cov") else None
    handover = Handover(source, reported=reported, errors=own, notes=notes, solver_slack=model.solver_slack)
    return replace(job, formula=translation.with_inputs(job.formula), handover=handover)


def _own_errors(model: RModel, formula: Formula) -> OwnErrors | None:
    """From which the refit learns a small-sample factor of the object's own, such as fixest's ssc() sets.

    The coefficients of numbers are enough for that, and both programs name them alike.
    """
    ours = {term.name for term in formula.terms}
    shared = {
        j: name for j, name in enumerate(model.names) if name in ours and np.isfinite(model.estimates[j])
    }
    if not shared or model.covariance is None or not model.sets_own_factor:
        return None
    places = list(shared)
    return OwnErrors(
        tuple(shared.values()), model.estimates[places], model.covariance[np.ix_(places, places)], model.df
    )


def _job_without_rows(model: RModel, reason: str, options: Options, source: str) -> Job:
    if model.covariance is None:
        raise ReportgenError(
            f"The model cannot be audited, because {reason}, and it holds no covariance. In R, save coef() "
            "and vcov() with write.csv(), and give them as --reported and --covariance."
        )
    alone = CovarianceAlone(
        tuple(model.names),
        model.estimates,
        model.covariance,
        reason,
        model.covariance_kind,
        model.classical,
        model.df,
        model.observations,
        outcome=_outcome_name(model.outcome),
        scale=model.scale,
        variables=tuple(map(deparse, variables_of(model.inputs))),
        references={name: levels[0] for name, _, levels in levels_of_factors(model)},
    )
    return job_without_rows(alone, options, Handover(source, notes=model.notes))


def _outcome_name(outcome: RValue) -> str | None:
    """Reports speak of the successes in cbind(), and of the event in Surv()."""
    match function_of(outcome), names_in(outcome):
        case "cbind", [successes, *_]:
            return successes
        case "Surv", [*_, event]:
            return event
    return deparse(outcome).strip("`") if outcome else None


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
