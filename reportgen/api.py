"""The Python interface."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen import pipeline
from reportgen.errors import ReportgenError
from reportgen.inputs.settings import Settings, resolve
from reportgen.rendering.outputs import output_paths
from reportgen.results import Audit

if TYPE_CHECKING:
    from reportgen.archive.changes import Changes
    from reportgen.archive.verification import Verification

__all__ = ["Audit", "audit", "audit_with", "diff", "load", "verify"]
Report = str | os.PathLike[str] | Audit


def audit(
    source: object,
    formula: str | None = None,
    *,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    **options: Any,
) -> Audit:
    """Audit a model.

    `source` is a file's path, a frame, an `audit.toml`, a statsmodels result, or a scikit-learn
    estimator with the `X` and `y` that it was fitted on. Other keywords match the command's options:
    `outcome`, `inputs`, `family`, `weights`, `cov`, `claims`, `by`, `time`, `new_data` and so on.
    """
    if "fail_on" in options:
        raise ReportgenError("fail_on sets the command's exit status. In Python, use audit.failing(verdict).")
    settings = resolve(source, {"formula": formula, **options})
    paths = output_paths(settings.run.outputs) if options.keys() & {"output", "outputs"} else []
    result = audit_with(settings, X=X, y=y, sample_weight=sample_weight)
    result.save(*paths)
    return result


def audit_with(settings: Settings, **fitted_on: Any) -> Audit:
    run, data = settings.run, None
    job = pipeline.job_from(run.data, settings.options, fitted_on, run.reported)
    record = pipeline.compute(job, settings.presentation, run.data, run.new_data, run.scheduler)
    if run.embed_data:
        from reportgen.inputs.export import export

        data = export(job)
    return Audit(record, None if run.templates is None else Path(run.templates), data)


def load(report: str | os.PathLike[str]) -> Audit:
    """The audit that a stored PDF, HTML or JSON report carries."""
    from reportgen.archive.stored import open_report

    stored = open_report(report)
    stored.check_consistent()
    return Audit(stored.record, data=stored.data)


def verify(
    report: Report,
    data: object = None,
    *,
    new_data: object = None,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    **reading: Any,
) -> "Verification":
    """Recompute a report from its data or its fitted model. The result is true if all of it agrees.

    With no `data`, the data that the report carries are used. `sheet`, `encoding`, `decimal` and
    `date_order` replace the stored options, for a copy of the data that was saved another way.
    """
    from reportgen.archive.stored import StoredReport, open_report
    from reportgen.archive.verification import verify_report

    stored = StoredReport("json", report.record) if isinstance(report, Audit) else open_report(report)
    return verify_report(stored, data, new_data, {"X": X, "y": y, "sample_weight": sample_weight}, reading)


def diff(old: Report, new: Report) -> "Changes":
    """What changed between two audits."""
    from reportgen.archive.changes import changes

    return changes(*((each if isinstance(each, Audit) else load(each)).record for each in (old, new)))
