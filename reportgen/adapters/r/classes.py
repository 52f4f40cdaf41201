"""Reads the classes of model that the audit can refit. Each is one function, and one line in `READERS`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reportgen.adapters.fitted import LOOSE_SOLVER
from reportgen.adapters.r import covariances
from reportgen.adapters.r.covariances import field_of
from reportgen.adapters.r.model import RModel
from reportgen.adapters.scales import scale_for
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.kinds.cox import Cox
from reportgen.engine.kinds.glm.families import LINKS, QUASI
from reportgen.engine.kinds.ordinal import ordinal_scale
from reportgen.engine.kinds.ordinal.links import LINKS as ORDINAL_LINKS
from reportgen.inputs.r.frames import row_count, row_names
from reportgen.inputs.r.language import deparse, function_of, names_in
from reportgen.inputs.r.serialisation import MOST_ROWS, Damaged
from reportgen.inputs.r.values import NULL, RValue
from reportgen.record.scale import LEAST_SQUARES, Scale

# R's names, where they are not the audit's.
_FAMILIES = {"Gamma": "gamma"}
_LINKS = {"cauchit": "cauchy", "logistic": "logit"}
_KNOWN_DISPERSION = ("binomial", "poisson")
_CLUSTERED = re.compile(r"(?:Clustered|Two-way) \((?P<columns>[^^]+)\)")


def usual_parts(model: RValue, covariance: Array | None, frame: RValue = NULL) -> RModel:
    """What most of R's models keep under the same names."""
    frame, coefficients = frame or model["model"], model["coefficients"]
    residuals = model["residuals"]
    count = row_count(frame) or len(residuals.matrix)
    omitted = (model["na.action"] or frame.attribute("na.action")).numbers.astype(int) - 1
    call = model["call"] or model.attribute("call")
    is_whole = not call["subset"]  # Otherwise the omitted rows are counted within the subset.
    return RModel(
        call=call,
        formula=model["terms"] if model["terms"].type == "call" else model["formula"],
        names=coefficients.names,
        estimates=coefficients.numbers,
        covariance=covariance,
        terms=model["terms"] or frame.attribute("terms"),
        frame=frame,
        data=model["data"],
        levels=model["xlevels"],
        contrasts=model["contrasts"],
        weights=frame["(weights)"],
        offset=call["offset"],
        row_names=row_names(frame) if frame else residuals.names,
        observations=count,
        given_rows=count + len(omitted) if is_whole else 0,
        positions=np.setdiff1d(np.arange(count + len(omitted)), omitted) if is_whole else None,
    )


def family_of(family: RValue) -> tuple[str, str]:
    """The audit's names for a family object's distribution and link."""
    name, link = family["family"].text, family["link"].text
    name = "negbin" if name.startswith("Negative Binomial") else _FAMILIES.get(name, name)
    return name, _LINKS.get(link, link)


def scale_of(family: RValue) -> Scale:
    """The words for the effects of a model with this family object, or with none."""
    name, link = family_of(family)
    return scale_for(name, link) if name else LEAST_SQUARES


def _with_family(model: RModel, family: RValue) -> RModel:
    name, link = family_of(family)
    known = link in LINKS.get(QUASI.get(name, name), ())  # Not MASS's negative binomial with a fixed θ.
    why_not = None if known else f"the audit cannot refit the {name} family with the {link} link"
    return replace(
        model,
        options={**model.options, "family": name, "link": link},
        scale=scale_of(family),
        cannot_refit=model.cannot_refit or why_not,
    )


def _lm(model: RValue) -> RModel:
    covariance = covariances.from_qr(model, covariances.pearson_dispersion(model))
    found = usual_parts(model, covariance)
    return replace(found, df=model["df.residual"].number, weights=model["weights"], scale=LEAST_SQUARES)


def _glm(model: RValue) -> RModel:
    is_known = model["family"]["family"].text in _KNOWN_DISPERSION
    covariance = covariances.from_qr(model, 1.0 if is_known else covariances.pearson_dispersion(model))
    found = usual_parts(model, covariance)
    if not found.frame and found.call["weights"] and function_of(found.outcome) != "cbind":
        found = replace(found, weights=model["prior.weights"])
    return _with_family(
        replace(found, df=np.inf if is_known else model["df.residual"].number), model["family"]
    )


def _negative_binomial(model: RValue) -> RModel:
    found, (_, link) = usual_parts(model, covariances.from_qr(model, 1.0)), family_of(model["family"])
    return replace(
        found,
        options={"family": "negbin"},
        scale=scale_of(model["family"]),
        cannot_refit=None if link == "log" else f"the audit cannot refit its {link} link",
    )


def _polr(model: RValue) -> RModel:
    slopes = slice(len(model["coefficients"].numbers))
    found = usual_parts(model, covariances.from_hessian(model["Hessian"], slopes))
    if not found.frame:
        found = replace(found, observations=int(model["nobs"].number), given_rows=0, positions=None)
    # Its optimiser uses no second derivatives.
    return replace(_ordinal(found, model["method"].text, model["lev"].texts), solver_slack=LOOSE_SOLVER)


def _clm(model: RValue) -> RModel:
    first, slopes = len(model["alpha"].numbers), model["beta"]
    is_estimated = np.isfinite(slopes.numbers)
    own = slice(first, first + int(is_estimated.sum()))
    covariance = np.full((len(is_estimated),) * 2, np.nan)
    if model["vcov"].is_matrix:
        covariance[np.ix_(is_estimated, is_estimated)] = model["vcov"].matrix[own, own]
    found = replace(usual_parts(model, covariance), names=slopes.names, estimates=slopes.numbers)
    found = _ordinal(found, model["link"].text, model["y.levels"].texts)
    if model["threshold"].text != "flexible" or model["S.terms"] or model["nom.terms"]:
        return replace(found, cannot_refit="the audit cannot refit its thresholds or its scale")
    return found


def _ordinal(model: RModel, link: str, levels: Sequence[str]) -> RModel:
    link = _LINKS.get(link, link)
    return replace(
        model,
        options={"family": "ordinal", "link": link, "levels": tuple(levels)},
        scale=ordinal_scale(link),
        weights_option="freq_weights",
        cannot_refit=None if link in ORDINAL_LINKS else f"the audit cannot refit its {link} link",
    )


def read_coxph(model: RValue) -> RModel:
    """A Cox model. survival gives an aliased column the variance 0."""
    found = usual_parts(model, covariances.stored(model["var"]))
    ties, cluster = model["method"].text, found.call["cluster"] or found.call["id"]
    found = replace(
        found,
        options={"family": "cox", "ties": ties},
        scale=Cox.scale,
        response=model["y"],
        weights=model["weights"],
        cannot_refit="the audit cannot refit its exact ties" if ties == "exact" else None,
    )
    if not model["naive.var"]:
        return found
    columns = names_in(cluster)
    cov = f"cluster:{columns[0]}" if len(columns) == 1 else "HC0"
    if len(columns) > 1:
        found = replace(found, cannot_refit=f"its clusters, {deparse(cluster)}, are no column")
    robust = {**found.options, "cov": cov}
    return replace(
        found, options=robust, covariance_kind="robust", classical=covariances.stored(model["naive.var"])
    )


def read_mixed(model: RValue) -> RModel:
    """A fit of lme4, which keeps its parts in slots and in two reference objects."""
    predictor, frame = model.attribute("pp"), model.attribute("frame")
    figures, counts = (
        dict(zip(each.names, each.numbers, strict=True))
        for each in (model.attribute("devcomp")["cmp"], model.attribute("devcomp")["dims"])
    )
    by_reml = counts["REML"] > 0
    sigma = figures["sigmaREML" if by_reml else "sigmaML"] if counts["useSc"] else 1.0
    matrix = field_of(predictor, "X")
    return replace(
        usual_parts(model, covariances.of_mixed_model(predictor, sigma), frame),
        formula=frame.attribute("formula"),
        names=matrix.column_names,
        estimates=model.attribute("beta").numbers,
        contrasts=matrix.attribute("contrasts"),
        scale=scale_of(field_of(model.attribute("resp"), "family")),
        options={} if by_reml else {"likelihood": "ml"},
    )


def _fixest(model: RValue) -> RModel:
    own, selection = model["cov.scaled"] or model["cov.iid"], model["obs_selection"]
    cov = _fixest_cov(own)
    given = int(model["nobs_origin"].number)
    if not 0 < given <= MOST_ROWS:
        raise Damaged("its count of rows is wrong")
    positions = np.arange(given)
    if selection["subset"]:
        positions = positions[selection["subset"].numbers.astype(int) - 1]
    formula, offset = model["fml_all"]["linear"], model["call"]["offset"]
    found = replace(
        usual_parts(model, covariances.stored(own)),
        formula=formula,
        absorbed=model["fml_all"]["fixef"],
        options={"cov": cov},
        sets_own_factor=True,
        covariance_kind="classical" if cov == "classical" else "robust",
        classical=covariances.stored(model["cov.iid"]),
        df=np.nan_to_num(own.attribute("df.t").number, nan=np.inf) if not model["family"] else np.inf,
        scale=LEAST_SQUARES,
        weights=model["weights"],
        offset=NULL if "offset(" in deparse(formula) else offset,  # One in the formula replaces the other.
        given_rows=given,
        positions=np.delete(positions, -selection["obsRemoved"].numbers.astype(int) - 1),
        cannot_refit=_why_fixest_is_not_refitted(model, cov),
    )
    return _with_family(found, model["family"]) if model["family"]["family"] else found


def _fixest_cov(covariance: RValue) -> str | None:
    """The option for the kind that fixest has written on it. None if there is no such option."""
    kind = (covariance.attribute("vcov_type") or covariance.attribute("type")).text
    if clustered := _CLUSTERED.fullmatch(kind):
        return "cluster:" + clustered["columns"].replace(" & ", ",")
    return {"": "classical", "IID": "classical", "Heteroskedasticity-robust": "HC1"}.get(kind)


def _why_fixest_is_not_refitted(model: RValue, cov: str | None) -> str | None:
    if model["fml_all"]["iv"]:
        return "the audit cannot refit a model with instrumental variables"
    if model["method_type"].text not in ("feols", "feglm"):
        return f"the audit cannot refit a model of {model['method'].text}()"
    if model["fml_all"]["fixef"] and family_of(model["family"]) not in (("", ""), ("poisson", "log")):
        return "the audit refits absorbed effects only for least squares and Poisson models"
    if cov is None or cov.count(",") > 1:
        return "the audit cannot reproduce its kind of standard errors"
    return None


# By the first class, since svyglm and rlm inherit from lm.
READERS: dict[str, Callable[[RValue], RModel]] = {
    "lm": _lm,
    "aov": _lm,
    "glm": _glm,
    "negbin": _negative_binomial,
    "polr": _polr,
    "clm": _clm,
    "coxph": read_coxph,
    "lmerMod": read_mixed,
    "lmerModLmerTest": read_mixed,
    "fixest": _fixest,
}
