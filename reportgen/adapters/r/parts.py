"""Where each of R's classes keeps its formula, its coefficients and its rows, and what a refit needs."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.adapters.fitted import LOOSE_SOLVER
from reportgen.adapters.r.covariances import by_name, field_of, fixest_errors, lme4_unscaling, triangle_of
from reportgen.adapters.r.model import RModel
from reportgen.adapters.scales import COUNT_PART_ONLY
from reportgen.engine.kinds.glm.families import LINKS, QUASI
from reportgen.engine.kinds.ordinal.links import LINKS as ORDINAL_LINKS
from reportgen.inputs.r.frames import row_count, row_names
from reportgen.inputs.r.language import (
    arguments_of,
    column_in,
    deparse,
    first_argument,
    function_of,
    names_in,
    survival_arguments,
)
from reportgen.inputs.r.serialisation import MOST_ROWS, Damaged
from reportgen.inputs.r.values import NULL, RValue

# R's names, where they are not the audit's.
_FAMILIES = {"Gamma": "gamma", "inverse.gaussian": "inverse Gaussian"}
_LINKS = {"cauchit": "cauchy", "logistic": "logit", "1/mu^2": "inverse-square"}
_FEMLM_FAMILIES = {"logit": ("binomial", "logit"), "poisson": ("poisson", "log"), "negbin": ("negbin", "log")}
_FIXEST_ERRORS = {"IID": "classical", "Heteroskedasticity-robust": "HC1"}
_JOINED = re.compile(r"combine_\w+\((.+?)\)")
_CLUSTERED = re.compile(r"(?:Clustered|Two-way) \((?P<columns>.+)\)")


def usual(model: RValue, frame: RValue = NULL) -> RModel:
    """What most of R's models keep under the same names."""
    frame, coefficients = frame or model["model"], model["coefficients"]
    residuals = model["residuals"]
    count = row_count(frame) or len(residuals.matrix) or int(np.nan_to_num(model["nobs"].number))
    omitted = (model["na.action"] or frame.attribute("na.action")).numbers.astype(int) - 1
    call = model["call"] or model.attribute("call")
    is_whole = not call["subset"] and bool(frame or residuals)  # Else it is unknown which rows were omitted.
    return RModel(
        call=call,
        formula=model["terms"] if model["terms"].type == "call" else model["formula"],
        names=coefficients.names,
        estimates=coefficients.numbers,
        terms=model["terms"] or frame.attribute("terms"),
        frame=frame,
        data=model["data"],
        levels=model["xlevels"],
        contrasts=model["contrasts"],
        weights=frame["(weights)"],
        offset=call["offset"],
        row_names=row_names(frame) if frame else residuals.names,
        observations=count,
        is_subset=bool(call["subset"]),
        given_rows=count + len(omitted) if is_whole else 0,
        positions=np.setdiff1d(np.arange(count + len(omitted)), omitted) if is_whole else None,
    )


def family_of(family: RValue) -> tuple[str, str]:
    """The audit's names for a family object's distribution and link."""
    name, link = family["family"].text, family["link"].text
    name = "negbin" if name.startswith("Negative Binomial") else _FAMILIES.get(name, name)
    return name, _LINKS.get(link, link)


def _with_family(model: RModel, name: str, link: str) -> RModel:
    known = link in LINKS.get(QUASI.get(name, name), ())  # Not MASS's negative binomial with a fixed θ.
    why_not = None if known else f"the audit cannot refit the {name} family with the {link} link"
    return replace(
        model,
        options={**model.options, "family": name, "link": link},
        cannot_refit=model.cannot_refit or why_not,
    )


def _is_as_fitted(model: RValue) -> bool:
    """lm and glm solve R·b = Qᵀy, and keep both sides. Coefficients that were typed over no longer do."""
    if not model["qr"]["qr"].is_matrix:
        return True
    estimates, triangle = model["coefficients"].numbers, triangle_of(model)
    estimates, effects = estimates[np.isfinite(estimates)], model["effects"].numbers[: len(triangle)]
    if len(estimates) != len(triangle):
        return False
    slack = 1e-8 * (np.abs(triangle) @ np.abs(estimates))
    return bool((np.abs(triangle @ estimates - effects) <= slack).all()) and model["converged"].number != 0


def lm(model: RValue) -> RModel:
    return replace(usual(model), weights=model["weights"], at_optimum=_is_as_fitted(model))


def glm(model: RValue) -> RModel:
    found = replace(usual(model), at_optimum=_is_as_fitted(model))
    has_counts = function_of(found.outcome) == "cbind"
    if not found.frame and found.call["weights"] and not has_counts:
        found = replace(found, weights=model["prior.weights"])
    if found.outcome_class in ("factor", "ordered"):  # An event's working residual is above zero.
        found = replace(found, is_event=model["residuals"].numbers > 0)
    # Weighted counts are refitted as repeated rows, which have more degrees of freedom than R gives them.
    found = replace(found, sets_own_factor=has_counts and bool(found.call["weights"]))
    return _with_family(found, *family_of(model["family"]))


def negative_binomial(model: RValue) -> RModel:
    _, link = family_of(model["family"])
    why_not = None if link == "log" else f"the audit cannot refit its {link} link"
    return replace(usual(model), options={"family": "negbin"}, cannot_refit=why_not)


def ordinal_link(model: RValue) -> str:
    """The audit's name for the link of polr or clm."""
    link = (model["link"] or model["method"]).text
    return _LINKS.get(link, link)


def polr(model: RValue) -> RModel:
    found = _ordinal(usual(model), ordinal_link(model), model["lev"].texts)
    # Its optimiser uses no second derivatives.
    return replace(found, solver_slack=LOOSE_SOLVER, at_optimum=not model["convergence"].number)


def clm(model: RValue) -> RModel:
    found = replace(usual(model), names=model["beta"].names, estimates=model["beta"].numbers)
    if model["control"]["sign.location"].text == "positive":  # The audit's sign is that of clm's default.
        found = replace(
            found, estimates=-found.estimates, notes=("The signs are reversed, as clm has them by default.",)
        )
    found = _ordinal(found, ordinal_link(model), model["y.levels"].texts)
    if model["threshold"].text != "flexible" or model["S.terms"] or model["nom.terms"]:
        return replace(found, cannot_refit="the audit cannot refit its thresholds or its scale")
    return found


def _ordinal(model: RModel, link: str, levels: Sequence[str]) -> RModel:
    return replace(
        model,
        options={"family": "ordinal", "link": link, "levels": tuple(levels)},
        weights_option="freq_weights",
        cannot_refit=None if link in ORDINAL_LINKS else f"the audit cannot refit its {link} link",
    )


def coxph(model: RValue) -> RModel:
    found, ties = usual(model), model["method"].text
    event = survival_arguments(found.outcome)[1:][-1:]
    found = replace(
        found,
        subject=event[0] if event else found.outcome,
        options={"family": "cox", "ties": ties},
        response=model["y"],
        weights=model["weights"],
        cannot_refit="the audit cannot refit its exact ties" if ties == "exact" else None,
    )
    if not model["naive.var"]:
        return found
    cluster = found.call["cluster"] or found.call["id"]
    if not cluster:
        return replace(found, options={**found.options, "cov": "HC0"})
    if function_of(cluster) in ("factor", "as.factor"):
        cluster = first_argument(cluster)
    return replace(found, clusters=(column_in(cluster) or deparse(cluster),))


def clogit(model: RValue) -> RModel:
    """It is fitted as a Cox model in which every time is 1."""
    found = coxph(model)
    return replace(found, written=f"{deparse(found.subject)} ~ {deparse(found.inputs)}")


def survreg(model: RValue) -> RModel:
    found = usual(model)
    time = next(iter(survival_arguments(found.outcome)), found.outcome)
    return replace(found, subject=time, observations=len(model["linear.predictors"].numbers))


def lme4(model: RValue) -> RModel:
    """lme4 keeps its parts in slots and in two reference objects."""
    frame, matrix = model.attribute("frame"), field_of(model.attribute("pp"), "X")
    return replace(
        usual(model, frame),
        formula=frame.attribute("formula"),
        names=matrix.column_names,
        estimates=lme4_unscaling(model) @ model.attribute("beta").numbers,
        contrasts=matrix.attribute("contrasts"),
        options={} if by_name(model, "dims")["REML"] else {"likelihood": "ml"},
    )


def lme(model: RValue) -> RModel:
    """Its random effects are no part of its formula, and are written after it as lme4 would."""
    found, fixed = usual(model), model["coefficients"]["fixed"]
    random = (
        f"({' + '.join(effects.column_names).replace('(Intercept)', '1')} | {group})"
        for group, effects in model["coefficients"]["random"].named_items
    )
    written = " + ".join([deparse(found.formula), *random])
    return replace(found, names=fixed.names, estimates=fixed.numbers, written=written)


def count_part(model: RValue) -> RModel:
    count = model["coefficients"]["count"]
    return replace(
        usual(model),
        formula=model["terms"]["count"],
        written=deparse(model["formula"]),
        names=count.names,
        estimates=count.numbers,
        notes=(COUNT_PART_ONLY,),
    )


def ivreg(model: RValue) -> RModel:
    return replace(usual(model), formula=model["terms"]["regressors"], written=deparse(model["formula"]))


def estimatr(model: RValue) -> RModel:
    """Its terms hold the instruments too, and leave out the fixed effects."""
    found, absorbed = usual(model), model["call"]["fixed_effects"]
    sides = [deparse(model["formula"] or found.formula), *map(deparse, arguments_of(absorbed))]
    levels = [len(each.texts) for _, each in model["felevels"].named_items]
    return replace(
        found,
        formula=model["terms_regressors"] or found.formula,
        written=" | ".join(sides),
        absorbed=absorbed,
        absorbed_levels=dict(zip(names_in(absorbed), levels, strict=False)),
    )


def fixest_family(model: RValue) -> tuple[str, str]:
    """feglm keeps a family object, femlm a family's name, and feols nothing."""
    family = model["family"]
    return (
        family_of(family) if family["family"] else _FEMLM_FAMILIES.get(family.text, ("gaussian", "identity"))
    )


def fixest(model: RValue) -> RModel:
    given = int(model["nobs_origin"].number)
    if not 0 < given <= MOST_ROWS:
        raise Damaged("its count of rows is wrong")
    positions, selections = np.arange(given), model["obs_selection"]
    for selection in selections.items:  # Each indexes what the last one left, as R does.
        rows = selection.numbers.astype(int)
        positions = np.delete(positions, -rows - 1) if (rows < 0).any() else positions[rows - 1]
    linear, absorbed, instruments = (model["fml_all"][part] for part in ("linear", "fixef", "iv"))
    sides = [deparse(linear), *(deparse(each).removeprefix("~") for each in (absorbed, instruments) if each)]
    # It names an instrumented input after its fitted values.
    inputs = dict(zip(model["iv_endo_names_fit"].texts, model["iv_endo_names"].texts, strict=False))
    found = replace(
        usual(model),
        formula=linear,
        written=" | ".join(sides),
        names=[inputs.get(name, name) for name in model["coefficients"].names],
        aliases=inputs,
        absorbed=absorbed,
        absorbed_levels=dict(zip(model["fixef_vars"].texts, model["fixef_sizes"].numbers, strict=True)),
        sets_own_factor=True,
        at_optimum=model["convStatus"].number != 0,
        weights=model["weights"],
        offset=NULL if "offset(" in deparse(linear) else model["call"]["offset"],  # That replaces the other.
        observations=len(positions),
        is_subset=any(name != "obsRemoved" for name, _ in selections.named_items),
        given_rows=given,
        positions=positions,
    )
    family, errors = fixest_family(model), fixest_errors(model)
    if absorbed and family not in (("gaussian", "identity"), ("poisson", "log"), ("quasipoisson", "log")):
        return replace(found, cannot_refit="the audit refits fixed effects only in linear and Poisson models")
    if (clustered := _CLUSTERED.fullmatch(errors)) and errors.count(" & ") < 2:
        found = replace(found, clusters=_fixest_clusters(clustered["columns"], found.call["cluster"]))
    elif errors in _FIXEST_ERRORS:
        found = replace(found, options={"cov": _FIXEST_ERRORS[errors]})
    else:
        return replace(found, cannot_refit="the audit cannot reproduce its kind of standard errors")
    return _with_family(found, *family) if model["family"] else found


def _fixest_clusters(named: str, given: RValue) -> tuple[str, ...]:
    """It names a vector "cluster", whatever its column was, and a^b after the function that joins them."""
    if named == "cluster" and given and function_of(given) != "~":
        return (column_in(given) or given.text or deparse(given),)
    return tuple(_JOINED.sub(lambda joined: joined[1].replace(", ", "^"), named).split(" & "))
