"""The table of R's classes: what each is called, what it measures, and where its figures are."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.adapters.fitted import (
    CONDITIONAL_LOGIT,
    COUNT_PART,
    GEE,
    GLS,
    INSTRUMENTED,
    LINEAR_MIXED,
    ODDS,
    ZERO_INFLATED,
    named,
    scale_for,
)
from reportgen.adapters.r import parts, rms
from reportgen.adapters.r.model import RModel
from reportgen.adapters.r.parts import (
    Covariances,
    family_of,
    field_of,
    fixest_family,
    has_known_dispersion,
    of_clm,
    of_count_part,
    of_fixest,
    of_gee,
    of_glm,
    of_gls,
    of_ivreg,
    of_lm,
    of_lme,
    of_lme4,
    of_polr,
    of_survey,
    of_survival,
    of_vcov,
    ordinal_link,
    with_gaps_for_aliased,
)
from reportgen.adapters.r.wrappers import pooled, unwrapped, with_its_outcome
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.models.covariance_only import UNKNOWN_SCALE
from reportgen.engine.models.cox import Cox
from reportgen.errors import ReportgenError
from reportgen.inputs.job import Information
from reportgen.inputs.r.frames import is_data_frame
from reportgen.inputs.r.serialisation import RValue
from reportgen.record.base import LEAST_SQUARES, Scale


class RClass(NamedTuple):
    """All that the audit takes a class to mean. Each function is given the object."""

    called: str | None  # None if the model goes by its family's name.
    measures: Scale | Callable[[RValue], Scale]
    covariance: Callable[[RValue], Covariances]
    df: Callable[[RValue], float | Array]  # Of its t tests: one for all the coefficients, or one for each.
    parts: Callable[[RValue], RModel] = parts.usual
    refitted: bool = False
    information: Information = "inputs"


def _z(model: RValue) -> float:
    return np.inf


def _residual_df(model: RValue) -> float:
    return float(np.nan_to_num(model["df.residual"].number, nan=np.inf))


def _glm_df(model: RValue) -> float:
    return np.inf if has_known_dispersion(model) else _residual_df(model)


def _fixest_df(model: RValue) -> float:
    """With no `vcov` in its call, a fit has not been summarised, and its errors are classical."""
    family = model["family"]["family"].text
    if model["method_type"].text != "feols" and family in ("", "poisson", "binomial"):
        return np.inf
    stated = model["cov.scaled"].attribute("df.t")
    return stated.number if stated else max(model["nobs"].number - model["nparams"].number, 1)


def _lme_df(model: RValue) -> Array:
    return model["fixDF"]["X"].numbers


def _gls_df(model: RValue) -> float:
    return model["dims"]["N"].number - model["dims"]["p"].number


def _estimatr_df(model: RValue) -> Array:
    return model["df"].numbers


def _of_family(model: RValue) -> Scale:
    return scale_for(*family_of(model["family"]))


def _of_mixed_family(model: RValue) -> Scale:
    return scale_for(*family_of(field_of(model.attribute("resp"), "family")))


def _of_fixest_family(model: RValue) -> Scale:
    return scale_for(*fixest_family(model))


def _of_ordered_levels(model: RValue) -> Scale:
    return scale_for("ordinal", ordinal_link(model))


def _of_survival_time(model: RValue) -> Scale:
    """A positive coefficient means a longer time, where in a Cox model it means a shorter one."""
    distribution = model["dist"].text
    if distribution in ("weibull", "exponential", "rayleigh", "lognormal", "loggaussian", "loglogistic"):
        name = f"Accelerated failure time model ({distribution})"
        return Scale(model=name, distribution=distribution, link="log", name="log-time", ratio="time ratio")
    if distribution in ("gaussian", "logistic", "extreme", "t"):
        name = f"Censored regression ({distribution})"
        return Scale(model=name, distribution=distribution, link="identity", response="uncensored values")
    return UNKNOWN_SCALE


_LM = RClass(None, LEAST_SQUARES, of_lm, _residual_df, parts.lm, refitted=True)
_LMER = RClass(LINEAR_MIXED, LEAST_SQUARES, of_lme4, _z, parts.lme4, True, "correlated")
_GLMER = "Generalised linear mixed model, {} link"
_SURVEY = RClass(
    "Survey-weighted regression, {} link", _of_family, of_survey, _residual_df, parts.survey, True
)
_SURVREG = RClass(None, _of_survival_time, of_survival, _z, parts.survreg)
_FIXEST = RClass(None, _of_fixest_family, of_fixest, _fixest_df, parts.fixest)
_ESTIMATR = RClass(None, LEAST_SQUARES, of_vcov, _estimatr_df, parts.estimatr)

# By the first class, since svyglm and rlm inherit from lm. fixest has one class, and is listed by its method.
CLASSES: dict[str, RClass] = {
    "lm": _LM,
    "aov": _LM,
    "glm": RClass(None, _of_family, of_glm, _glm_df, parts.glm, refitted=True),
    "negbin": RClass(None, _of_family, of_glm, _z, parts.negative_binomial, refitted=True),
    "polr": RClass(None, _of_ordered_levels, of_polr, _z, parts.polr, refitted=True),
    "clm": RClass(None, _of_ordered_levels, of_clm, _z, parts.clm, refitted=True),
    "coxph": RClass(None, Cox.scale, of_survival, _z, parts.coxph, refitted=True),
    "clogit": RClass(CONDITIONAL_LOGIT, ODDS, of_survival, _z, parts.clogit),
    "survreg": _SURVREG,
    "tobit": _SURVREG,
    "lmerMod": _LMER,
    "lmerModLmerTest": _LMER,
    "glmerMod": _LMER._replace(called=_GLMER, measures=_of_mixed_family, parts=parts.glmer),
    "lme": RClass(LINEAR_MIXED, LEAST_SQUARES, of_lme, _lme_df, parts.lme, False, "correlated"),
    "gls": RClass(GLS, LEAST_SQUARES, of_gls, _gls_df, information="correlated"),
    "geeglm": RClass(GEE, _of_family, of_gee, _z, parts.gee, True, "correlated"),
    "svyglm": _SURVEY,
    "svrepglm": _SURVEY,
    "zeroinfl": RClass(ZERO_INFLATED, COUNT_PART, of_count_part, _z, parts.count_part),
    "hurdle": RClass("Hurdle model", COUNT_PART, of_count_part, _z, parts.count_part),
    "ivreg": RClass(INSTRUMENTED, LEAST_SQUARES, of_ivreg, _residual_df, parts.ivreg, True, "instruments"),
    "ols": RClass(None, LEAST_SQUARES, rms.covariance, _residual_df, rms.ols, refitted=True),
    "lrm": RClass(None, rms.scale_of_lrm, rms.covariance, _z, rms.lrm, refitted=True),
    "Glm": RClass(None, _of_family, rms.covariance, _glm_df, rms.glm, refitted=True),
    "cph": RClass(None, Cox.scale, rms.covariance, _z, rms.cph, refitted=True),
    "lm_robust": _ESTIMATR,
    "iv_robust": _ESTIMATR._replace(called=INSTRUMENTED, information="instruments"),
    "fixest feols": _FIXEST._replace(refitted=True),
    "fixest feols iv": _FIXEST._replace(called=INSTRUMENTED, refitted=True, information="instruments"),
    "fixest feglm": _FIXEST._replace(refitted=True),
    "fixest fepois": _FIXEST._replace(refitted=True),
    "fixest fenegbin": _FIXEST,
    "fixest femlm": _FIXEST,
    "fixest feNmlm": _FIXEST._replace(measures=UNKNOWN_SCALE),
}
# Any other class has no name, scale or direction, and must keep its `vcov` beside its `coefficients`.
_UNKNOWN = RClass(None, UNKNOWN_SCALE, of_vcov, _residual_df, information="correlated")

_MULTINOMIAL = (
    "a multinomial model, which cannot be audited. Fit a logistic regression of each level against the "
    "reference level, and audit each. If the levels have an order, use polr."
)
_ADDITIVE = (
    "an additive model, which cannot be audited. Fit it with lm or glm, with a spline such as ns(x, 4) for "
    "each smooth term."
)
_REFUSED = {
    "mipo": "only a table of pooled estimates. Save the result of with(), before pool().",
    **dict.fromkeys(("multinom", "mlogit", "mblogit", "brmultinom"), _MULTINOMIAL),
    **dict.fromkeys(("gam", "Gam", "gamm", "vgam", "gamlss", "scam"), _ADDITIVE),
}


def is_model(value: RValue) -> bool:
    """Whether it is a fit, even one that will be refused by name."""
    value = unwrapped(value)
    if _REFUSED.keys() & value.classes:
        return True
    has_estimates = value["coefficients"] or value.attribute("beta") or value["analyses"]
    return bool(value.classes and has_estimates) and not is_data_frame(value)


def read_model(value: RValue) -> RModel:
    """The model that the object is, wraps or pools."""
    if "mira" in value.classes:
        return pooled([_read_fit(each) for each in value["analyses"].items])
    return with_its_outcome(_read_fit(unwrapped(value)), value)


def _read_fit(value: RValue) -> RModel:
    """The object, as its line of the table describes it."""
    if refused := next(filter(None, map(_REFUSED.get, value.classes)), None):
        raise ReportgenError(f"R's {value.classes[0]} is {refused}")
    key = value.classes[0]
    if key == "fixest":
        key += f" {value['method'].text}{' iv' if value['fml_all']['iv'] else ''}"
    kind = CLASSES.get(key, _UNKNOWN)
    if kind is _UNKNOWN:
        _check_has_a_covariance(value)
    model, found = kind.parts(value), kind.covariance(value)
    scale = kind.measures if isinstance(kind.measures, Scale) else kind.measures(value)
    scale = named(scale, kind.called, has_fixed_effects=bool(model.absorbed))
    is_estimated = np.isfinite(model.estimates)
    model = replace(
        model,
        covariance=with_gaps_for_aliased(found.own, is_estimated),
        classical=with_gaps_for_aliased(found.classical, is_estimated),
        covariance_kind=found.kind,
        df=kind.df(value),
        scale=scale,
        information=kind.information,
    )
    if not kind.refitted:
        model = replace(model, cannot_refit="the audit cannot refit this kind of model")
    model.check()
    return model


def _check_has_a_covariance(value: RValue) -> None:
    name, coefficients = value.classes[0], value["coefficients"]
    if name.startswith("summary."):
        raise ReportgenError("The file holds a model's summary. Save the fit itself, with saveRDS().")
    if coefficients.is_matrix and coefficients.matrix.shape[1] > 1:
        raise ReportgenError("The model has several outcomes. Fit one model for each.")
    if not coefficients.is_numeric or value["vcov"].column_names != list(coefficients.names):
        raise ReportgenError(
            f"The model is of R's class {name}, which cannot be read. In R, save coef() and "
            "vcov() with write.csv(), and give them as --reported and --covariance."
        )
