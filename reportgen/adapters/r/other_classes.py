"""Reads the classes of model that the audit cannot refit, for their coefficients and covariance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from msgspec import structs

from reportgen.adapters.r import covariances
from reportgen.adapters.r.classes import read_coxph, read_mixed, scale_of, usual_parts
from reportgen.adapters.r.covariances import stored
from reportgen.adapters.r.model import RModel
from reportgen.errors import ReportgenError
from reportgen.inputs.r.values import RValue
from reportgen.record.scale import LEAST_SQUARES, glm_scale


def read_other(model: RValue) -> RModel:
    """Any class but those that can be refitted. One that is not listed here must keep its `vcov`."""
    name = model.classes[0]
    found = _READERS.get(name, _with_vcov)(model)
    return replace(found, cannot_refit=f"the audit cannot refit a model of R's class {name}")


def _with_vcov(model: RValue) -> RModel:
    coefficients, covariance = model["coefficients"], model["vcov"]
    if model.classes[0].startswith("summary."):
        raise ReportgenError("The file holds a model's summary. Save the fit itself, with saveRDS().")
    if coefficients.is_matrix:
        raise ReportgenError("The model has several outcomes. Fit one model for each.")
    if not coefficients.is_numeric or covariance.column_names != list(coefficients.names):
        raise ReportgenError(
            f"The model is of R's class {model.classes[0]}, which cannot be read. In R, save coef() and "
            "vcov() with write.csv(), and give them as --reported and --covariance."
        )
    return replace(usual_parts(model, stored(covariance)), covariance_kind="unknown")


def _glmer(model: RValue) -> RModel:
    """lme4 prefers the Hessian of the deviance, in which the variance parameters come first."""
    found = read_mixed(model)
    first = len(model.attribute("theta").numbers)
    hessian = model.attribute("optinfo")["derivs"]["Hessian"]
    half = covariances.from_hessian(hessian, slice(first, first + len(found.names)))
    if half is None or len(half) < len(found.names) or not (np.linalg.eigvalsh(half) > 0).all():
        return found
    return replace(found, covariance=half + half.T)


def _gee(model: RValue) -> RModel:
    return replace(
        usual_parts(model, stored(model["geese"]["vbeta"])),
        covariance_kind="robust",
        classical=stored(model["geese"]["vbeta.naiv"]),
        scale=scale_of(model["family"]),
    )


def _survey(model: RValue) -> RModel:
    return replace(
        usual_parts(model, stored(model["cov.unscaled"])),
        covariance_kind="robust",
        classical=stored(model["naive.cov"]),
        df=model["df.residual"].number,
        scale=scale_of(model["family"]),
    )


def _two_part_counts(model: RValue) -> RModel:
    """The coefficients of the count come first in the covariance."""
    count = model["coefficients"]["count"]
    title = "Hurdle model" if model.classes[0] == "hurdle" else "Zero-inflated model"
    return replace(
        usual_parts(model, stored(model["vcov"], len(count.numbers))),
        formula=model["terms"]["count"],
        names=count.names,
        estimates=count.numbers,
        scale=structs.replace(glm_scale("poisson", "log", has_offset=False), model=title),
        notes=("Only the model's count part is audited, and not its part for zeros.",),
    )


def _instrumented(model: RValue) -> RModel:
    estimated = np.isfinite(model["coefficients"].numbers)
    covariance = np.full((len(estimated),) * 2, np.nan)
    covariance[np.ix_(estimated, estimated)] = model["sigma"].number ** 2 * model["cov.unscaled"].matrix
    return replace(
        usual_parts(model, covariance),
        formula=model["terms"]["regressors"],
        df=model["df.residual"].number,
        scale=LEAST_SQUARES,
    )


def _parametric_survival(model: RValue) -> RModel:
    """The scale comes last in the covariance."""
    size = len(model["coefficients"].numbers)
    return replace(
        usual_parts(model, stored(model["var"], size)),
        covariance_kind="robust" if model["naive.var"] else "classical",
        classical=stored(model["naive.var"], size),
        observations=len(model["linear.predictors"].numbers),
    )


def _lme(model: RValue) -> RModel:
    """Each coefficient has its own degrees of freedom. With the fewest, no interval is too narrow."""
    fixed = model["coefficients"]["fixed"]
    return replace(
        usual_parts(model, stored(model["varFix"])),
        names=fixed.names,
        estimates=fixed.numbers,
        df=float(model["fixDF"]["X"].numbers.min()),
        scale=LEAST_SQUARES,
    )


def _gls(model: RValue) -> RModel:
    df = model["dims"]["N"].number - model["dims"]["p"].number
    return replace(usual_parts(model, stored(model["varBeta"])), df=df, scale=LEAST_SQUARES)


_READERS: dict[str, Callable[[RValue], RModel]] = {
    "glmerMod": _glmer,
    "geeglm": _gee,
    "svyglm": _survey,
    "zeroinfl": _two_part_counts,
    "hurdle": _two_part_counts,
    "ivreg": _instrumented,
    "survreg": _parametric_survival,
    "clogit": read_coxph,
    "lme": _lme,
    "gls": _gls,
}
