"""Where each of R's classes keeps its formula, its coefficients and its rows, and what a refit needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from reportgen.adapters.fitted import COUNT_PART_ONLY, LOOSE_SOLVER
from reportgen.adapters.r.model import KeptColumn, RModel
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.models.gee import CORRELATIONS
from reportgen.engine.models.glm.families import LINKS, QUASI
from reportgen.engine.models.ordinal import LINKS as ORDINAL_LINKS
from reportgen.inputs.r.frames import row_count, row_names
from reportgen.inputs.r.language import (
    arguments_of,
    call_of,
    column_in,
    deparse,
    first_argument,
    function_of,
    names_in,
    survival_arguments,
)
from reportgen.inputs.r.serialisation import MOST_ROWS, NULL, Damaged, RValue
from reportgen.record.base import CovarianceKind

# The covariance behind each class's summary(), from the parts that a fit keeps.

_GEE_ERRORS = {"jack": "vbeta.ajs", "j1s": "vbeta.j1s", "fij": "vbeta.fij"}  # The default is vbeta.


class Covariances(NamedTuple):
    """Coefficients × coefficients, with or without those that are aliased. None if the object has none."""

    own: Array | None
    kind: CovarianceKind = "classical"
    classical: Array | None = None  # Beside a robust one.


def of_lm(model: RValue) -> Covariances:
    return Covariances(_from_qr(model, _pearson_dispersion(model)))


def of_glm(model: RValue) -> Covariances:
    return Covariances(_from_qr(model, 1.0 if has_known_dispersion(model) else _pearson_dispersion(model)))


def has_known_dispersion(model: RValue) -> bool:
    """summary.glm estimates it for any other family, even for a negative binomial that glm() has fitted."""
    return model["family"]["family"].text in ("binomial", "poisson") or "negbin" in model.classes


def of_polr(model: RValue) -> Covariances:
    return Covariances(_from_hessian(model["Hessian"], slice(len(model["coefficients"].numbers))))


def of_clm(model: RValue) -> Covariances:
    """Its thresholds come first."""
    first = len(model["alpha"].numbers)
    return Covariances(_stored(model["vcov"], slice(first, first + np.isfinite(model["beta"].numbers).sum())))


def of_survival(model: RValue) -> Covariances:
    """The survival package gives an aliased column the variance 0, and puts survreg's scales last."""
    own = slice(len(model["coefficients"].numbers))
    kind: CovarianceKind = "robust" if model["naive.var"] else "classical"
    return Covariances(_stored(model["var"], own), kind, _stored(model["naive.var"], own))


def of_lme4(model: RValue) -> Covariances:
    """σ²·(VᵀV − R_ZXᵀ·R_ZX)⁻¹, where V is the weighted model matrix (Bates and others, 2015, eq. 54).

    For glmer, lme4 prefers the Hessian of the deviance, in which the variance parameters come first.
    """
    predictor, figures, counts = model.attribute("pp"), by_name(model, "cmp"), by_name(model, "dims")
    sigma = figures["sigmaREML" if counts["REML"] else "sigmaML"] if counts["useSc"] else 1.0
    upper, absorbed = np.triu(field_of(predictor, "VtV").matrix), field_of(predictor, "RZX").matrix
    covariance = sigma**2 * np.linalg.inv(upper + np.triu(upper, 1).T - absorbed.T @ absorbed)
    first = len(model.attribute("theta").numbers)
    half = _from_hessian(model.attribute("optinfo")["derivs"]["Hessian"], slice(first, None))
    if half is not None and half.shape == covariance.shape and (np.linalg.eigvalsh(half) > 0).all():
        covariance = half + half.T
    unscaling = lme4_unscaling(model)
    return Covariances(unscaling @ covariance @ unscaling.T)


def lme4_unscaling(model: RValue) -> Array:
    """The matrix that gives the coefficients of the data's columns from those that `autoscale` has fitted."""
    matrix = field_of(model.attribute("pp"), "X")
    names, scales = matrix.column_names, matrix.attribute("scaled:scale")
    unscaling = np.eye(len(names))
    places = [names.index(name) for name in scales.names]
    unscaling[places, places] = 1 / scales.numbers
    if "(Intercept)" in names:
        unscaling[names.index("(Intercept)"), places] = (
            -matrix.attribute("scaled:center").numbers / scales.numbers
        )
    return unscaling


def by_name(model: RValue, part: str) -> dict[str, float]:
    """The figures that an lme4 fit keeps about itself."""
    vector = model.attribute("devcomp")[part]
    return dict(zip(vector.names, vector.numbers, strict=True))


def field_of(instance: RValue, name: str) -> RValue:
    """A field of a reference class. One with a declared type is kept under another name."""
    environment = instance.attribute(".xData")
    return environment[f".->{name}"] or environment[name]


def of_lme(model: RValue) -> Covariances:
    """Under maximum likelihood, summary.lme multiplies the variances by n / (n − p)."""
    matrix, rows = model["varFix"].matrix, model["dims"]["N"].number
    return Covariances(matrix * rows / (rows - len(matrix)) if model["method"].text == "ML" else matrix)


def of_gls(model: RValue) -> Covariances:
    return Covariances(_stored(model["varBeta"]))


def of_gee(model: RValue) -> Covariances:
    fit = model["geese"]
    own = fit[_GEE_ERRORS.get(model["std.err"].text, "vbeta")]
    return Covariances(_stored(own), "robust", _stored(fit["vbeta.naiv"]))


def of_survey(model: RValue) -> Covariances:
    """A design with replicate weights keeps its covariance as `vcov`."""
    return Covariances(_stored(model["vcov"] or model["cov.unscaled"]), "robust", _stored(model["naive.cov"]))


def of_count_part(model: RValue) -> Covariances:
    """The coefficients of the count come first."""
    return Covariances(_stored(model["vcov"], slice(len(model["coefficients"]["count"].numbers))))


def of_ivreg(model: RValue) -> Covariances:
    return Covariances(model["sigma"].number ** 2 * model["cov.unscaled"].matrix)


def of_fixest(model: RValue) -> Covariances:
    """A fit keeps `cov.scaled` only if it has been summarised, which giving it a `vcov` does.

    Otherwise summary() multiplies the inverse information by (n − 1)/(n − K). That of feols has this already.
    """
    classical = _stored(model["cov.iid"])
    if model["cov.scaled"]:
        is_classical = fixest_errors(model) == "IID"
        return Covariances(_stored(model["cov.scaled"]), "classical" if is_classical else "robust", classical)
    if classical is None or model["method_type"].text == "feols":
        return Covariances(classical)
    rows = model["nobs"].number
    return Covariances(classical * (rows - 1) / (rows - model["nparams"].number))


def fixest_errors(model: RValue) -> str:
    """What fixest calls the fit's errors, such as "Clustered (firm)"."""
    own = model["cov.scaled"]
    return (own.attribute("vcov_type") or own.attribute("type")).text if own else "IID"


def of_vcov(model: RValue) -> Covariances:
    return Covariances(_stored(model["vcov"]), "unknown")


def with_gaps_for_aliased(covariance: Array | None, is_estimated: np.ndarray) -> Array | None:
    """With NaN in the row and the column of each aliased coefficient, if it has none for them."""
    if covariance is None or covariance.shape != (is_estimated.sum(),) * 2:
        return covariance
    whole = np.full((len(is_estimated),) * 2, np.nan)
    whole[np.ix_(is_estimated, is_estimated)] = covariance
    return whole


def _stored(matrix: RValue, kept: slice = slice(None)) -> Array | None:
    return matrix.matrix[kept, kept] if len(matrix.numbers) else None


def triangle_of(model: RValue) -> Array:
    """The R of the QR factorisation that lm and glm keep, for the columns that are not aliased."""
    rank = int(model["rank"].number)
    return np.triu(model["qr"]["qr"].matrix[:rank, :rank])


def _from_qr(model: RValue, dispersion: float) -> Array | None:
    """dispersion × (RᵀR)⁻¹. R's pivoting moves aliased columns to the end, and keeps the others' order."""
    if not model["qr"]["qr"].is_matrix:
        return None
    triangle = triangle_of(model)
    root = solve_triangular(triangle, np.eye(len(triangle)))
    return dispersion * root @ root.T


def _pearson_dispersion(model: RValue) -> float:
    """Σ w·e² / df, with a GLM's working weights and residuals. For lm, that is σ²."""
    weights = model["weights"].numbers if model["weights"] else 1.0
    return float(np.nansum(weights * model["residuals"].numbers ** 2) / model["df.residual"].number)


def _from_hessian(hessian: RValue, kept: slice) -> Array | None:
    """The inverse of the Hessian of minus the log-likelihood, for the parameters that are `kept`."""
    if not hessian.is_matrix:
        return None
    try:
        return np.asarray(np.linalg.inv(hessian.matrix)[kept, kept])
    except np.linalg.LinAlgError:
        return None


# Where each of R's classes keeps its formula, its coefficients and its rows, and what a refit needs.

# R's names, where they are not the audit's.
_FAMILIES = {"Gamma": "gamma", "inverse.gaussian": "inverse Gaussian"}
_LINKS = {"cauchit": "cauchy", "logistic": "logit", "1/mu^2": "inverse-square", "mu^0": "log"}
_FEMLM_FAMILIES = {"logit": ("binomial", "logit"), "poisson": ("poisson", "log"), "negbin": ("negbin", "log")}
_FIXEST_ERRORS = {"IID": "classical", "Heteroskedasticity-robust": "HC1"}
_ROUNDED_POWER = 0.01  # In standard errors: what rounding a Tweedie power may do to an estimate.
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


def unless(model: RModel, obstacles: Mapping[str, object]) -> RModel:
    """The model, which cannot be refitted if it has one of these."""
    reasons = (f"the audit cannot refit {what}" for what, is_there in obstacles.items() if is_there)
    return replace(model, cannot_refit=model.cannot_refit or next(reasons, None))


def _with_family(model: RModel, name: str, link: str) -> RModel:
    # Not MASS's negative binomial with a fixed θ.
    known = link in LINKS.get(QUASI.get(name, name.partition(":")[0]), ())
    model = replace(model, options={**model.options, "family": name, "link": link})
    return unless(model, {f"the {name} family with the {link} link": not known})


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
    name, link = family_of(model["family"])
    if name.startswith("Tweedie") and link == "log":
        name, found = f"tweedie:{_tweedie_power(model):g}", replace(found, solver_slack=_ROUNDED_POWER)
    return _with_family(found, name, link)


def _tweedie_power(model: RValue) -> float:
    """statmod keeps the power p only inside a function. With a log link, the working weights are w·μ^(2 − p).

    They are those of the last step but one, so only three decimals are sure.
    """
    prior = model["prior.weights"].numbers
    used = prior > 0
    predictor = model["linear.predictors"].numbers[used]
    logs = np.log(model["weights"].numbers[used] / prior[used])
    return round(float(2 - predictor @ logs / (predictor @ predictor)), 3)


def survey(model: RValue) -> RModel:
    """Without a finite-population correction, only the first stage of sampling counts."""
    found, design = usual(model), model["survey.design"]
    found = unless(
        _with_family(found, *family_of(model["family"])),
        {
            "a survey with replicate weights": design["repweights"],
            "a survey that is calibrated or post-stratified": design["postStrata"],
            "a survey with a finite-population correction": design["fpc"]["popsize"],
            "its kind of survey design": design.classes[:1] != ["survey.design2"]
            or len(design["prob"].numbers) != found.observations,
            "a survey with weights beside its design’s": found.call["weights"],
            "its kind of standard errors": found.call["std.errors"] or found.call["degf"],
        },
    )
    if found.cannot_refit:
        return found
    weights, strata, psu = (
        KeptColumn(*design[each].named_items[0]) for each in ("allprob", "strata", "cluster")
    )
    columns = {"sampling_weights": weights._replace(values=RValue("double", 1 / design["prob"].numbers))}
    if design["has.strata"].number:
        columns["strata"] = strata
        found = replace(found, drawn=design["fpc"]["sampsize"].matrix[:, 0])
    if len(set(psu.values.content)) < found.observations:
        columns["psu"] = psu
    return replace(found, design=columns)


def gee(model: RValue) -> RModel:
    """geeglm starts a new cluster wherever the id changes."""
    found, correlation, ids = usual(model), model["corstr"].text, model["id"]
    found = replace(
        found,
        options={"correlation": correlation},
        design={"cov": KeptColumn(_column_of_groups(found.call["id"]), ids)},
    )
    return unless(
        _with_family(found, *family_of(model["family"])),
        {
            f"its {correlation} correlation": correlation not in CORRELATIONS or found.call["zcor"],
            "a correlation that depends on its waves": correlation == "ar1" and found.call["waves"],
            "its jackknife errors": model["std.err"].text in _GEE_ERRORS,
            "a GEE with weights": (model["prior.weights"].numbers != 1).any(),
            "clusters that are not those of its id, as happens when the rows are not sorted by it": (
                len(model["geese"]["clusz"].numbers) != len(set(ids.content))
            ),
        },
    )


def _column_of_groups(given: RValue) -> str:
    if function_of(given) in ("factor", "as.factor"):
        given = first_argument(given)
    return column_in(given) or deparse(given)


def negative_binomial(model: RValue) -> RModel:
    _, link = family_of(model["family"])
    why_not = None if link == "log" else f"the audit cannot refit its {link} link"
    return replace(usual(model), options={"family": "negbin"}, cannot_refit=why_not)


def ordinal_link(model: RValue) -> str:
    """The audit's name for the link of polr or clm."""
    link = (model["link"] or model["method"]).text
    return _LINKS.get(link, link)


def polr(model: RValue) -> RModel:
    found = ordinal(usual(model), ordinal_link(model), model["lev"].texts)
    # Its optimiser uses no second derivatives.
    return replace(found, solver_slack=LOOSE_SOLVER, at_optimum=not model["convergence"].number)


def clm(model: RValue) -> RModel:
    found = replace(usual(model), names=model["beta"].names, estimates=model["beta"].numbers)
    if model["control"]["sign.location"].text == "positive":  # The audit's sign is that of clm's default.
        found = replace(
            found, estimates=-found.estimates, notes=("The signs are reversed, as clm has them by default.",)
        )
    found = ordinal(found, ordinal_link(model), model["y.levels"].texts)
    if model["threshold"].text != "flexible" or model["S.terms"] or model["nom.terms"]:
        return replace(found, cannot_refit="the audit cannot refit its thresholds or its scale")
    return found


def ordinal(model: RModel, link: str, levels: Sequence[str]) -> RModel:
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
    return replace(found, clusters=(_column_of_groups(cluster),))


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


def glmer(model: RValue) -> RModel:
    name, link = family_of(field_of(model.attribute("resp"), "family"))
    return unless(
        replace(lme4(model), options={"family": name, "link": link}),
        {
            f"a mixed model of the {name} family with the {link} link": (name, link)
            not in (("binomial", "logit"), ("poisson", "log")),
            "a mixed model whose nAGQ is not 1": by_name(model, "dims")["nAGQ"] != 1,
        },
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
    terms = model["terms"]
    return replace(
        usual(model),
        formula=terms["regressors"],
        written=deparse(model["formula"]),
        instruments=next(reversed(arguments_of(terms["instruments"])), NULL),
        terms=terms["full"],
        levels=model["levels"],
        contrasts=model["contrasts"]["regressors"],
    )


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
    if instruments:
        outcome, exogenous = arguments_of(linear)
        inputs_sum, instruments_sum = (call_of("+", exogenous, each) for each in arguments_of(instruments))
        found = replace(found, formula=call_of("~", outcome, inputs_sum), instruments=instruments_sum)
        found = replace(found, instrument_names=model["iv_inst_names_xpd"].texts)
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
