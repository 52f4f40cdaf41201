"""From settings to a record: the stages in order."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reportgen.analysis.audit import run
from reportgen.engine.rows.dask_runner import runner_for
from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job, check, job_for, reading_of
from reportgen.inputs.tables import is_table, open_table
from reportgen.record import Record
from reportgen.record.options import Options, Presentation
from reportgen.wording.statements import with_texts


def job_from(source: object, options: Options, fitted_on: Mapping[str, Any], reported: object = None) -> Job:
    """`fitted_on` is the X, y and sample_weight that go with an estimator."""
    if not is_table(source):
        from reportgen.adapters import job_for_model

        job = job_for_model(source, options, **fitted_on)
    elif given := [name for name, value in fitted_on.items() if value is not None]:
        raise ReportgenError(
            f"{given[0]}= goes with a fitted estimator. For a table, give formula= or outcome=."
        )
    else:
        job = job_for(open_table(source, reading_of(options)), options)
    if reported is not None:
        from reportgen.inputs.reported import read_reported

        values = read_reported(reported, replace(reading_of(options), sheet=None))
        job = replace(job, handover=replace(job.handover, reported=values))
        check(job)
    return job


def compute(
    job: Job,
    presentation: Presentation,
    source: object,
    new_data: object = None,
    scheduler: str | None = None,
) -> Record:
    new_table = (
        None if new_data is None else open_table(new_data, replace(reading_of(job.options), sheet=None))
    )
    with runner_for(scheduler, dask_frame=type(source).__module__.startswith("dask")) as runner:
        return with_texts(run(job, presentation, runner, new_table))
