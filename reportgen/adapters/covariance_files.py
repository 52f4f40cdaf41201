"""Makes the job for a table of coefficients and a table of their covariance."""

from dataclasses import replace

import numpy as np

from reportgen.adapters.no_rows import job_without_rows
from reportgen.adapters.scales import scale_for
from reportgen.engine.kinds import known_families, unknown_family
from reportgen.engine.kinds.cox import Cox
from reportgen.errors import ReportgenError
from reportgen.inputs.formula import parse_formula
from reportgen.inputs.handover import Handover
from reportgen.inputs.job import Job
from reportgen.inputs.no_rows import CovarianceAlone
from reportgen.inputs.reported import read_call, read_reported
from reportgen.inputs.reported.covariance import read_covariance
from reportgen.inputs.request import Covariance
from reportgen.inputs.tables.base import Reading
from reportgen.record.options import Options
from reportgen.record.scale import Scale


def job_for_covariance(reported: object, covariance: object, options: Options, reading: Reading) -> Job:
    """The formula and the family only name things. They come from the options, or from a printout's call."""
    values = read_reported(reported, reading)
    alone = CovarianceAlone(
        names=tuple(value.name for value in values),
        estimates=np.array([value.estimate for value in values], dtype=float),
        matrix=read_covariance(covariance, values, reading),
        kind="unknown" if Covariance.parse(options.cov).kind == "classical" else "robust",
    )
    stated = read_call(reported, reading)
    if text := options.formula or stated.get("formula"):
        alone = _with_formula(alone, text, is_users=bool(options.formula))
    if options.inputs:
        alone = replace(alone, variables=options.inputs)
    family = options.family if options.family != Options().family else stated.get("family")
    link = options.link or stated.get("link")
    if family or link:
        alone = replace(alone, scale=_scale(family or options.family, link))
    return job_without_rows(alone, "only coefficients and their covariance were given", options, Handover())


def _with_formula(alone: CovarianceAlone, text: str, is_users: bool) -> CovarianceAlone:
    try:
        formula = parse_formula(text)
    except ReportgenError:
        if is_users:
            raise
        return alone
    return replace(
        alone,
        outcome=formula.outcome.label() if formula.outcome else None,
        variables=tuple(factor.code() for factor in formula.factors),
        scale=Cox.scale if formula.follow_up else None,
    )


def _scale(family: str, link: str | None) -> Scale:
    if family.startswith("negbin:"):  # Its θ makes no difference here.
        family = "negbin"
    if family not in known_families():
        raise unknown_family(family)
    return scale_for(family, link)
