"""Reads a Python model that the audit cannot refit, for its coefficients and their covariance."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from reportgen.adapters.no_rows import job_without_rows
from reportgen.adapters.refusals import full_name, library_of
from reportgen.adapters.scales import scale_for
from reportgen.errors import ReportgenError
from reportgen.inputs.coefficient_names import terms_named
from reportgen.inputs.handover import Handover
from reportgen.inputs.job import Job
from reportgen.inputs.no_rows import CovarianceAlone
from reportgen.record.options import Options
from reportgen.record.scale import LEAST_SQUARES, Scale, glm_scale

_COUNTS = glm_scale("poisson", "log", has_offset=False)
_ODDS = glm_scale("binomial", "logit", has_offset=False)
# A pattern for the full name of the model's class: what it is, and its effects unless it has a family.
_KINDS: dict[str, tuple[str, Scale | None]] = {
    r"statsmodels\..*\.GEE": ("a GEE model", None),
    r"statsmodels\..*\.ZeroInflated\w+": ("a zero-inflated model", _COUNTS),
    r"statsmodels\..*\.TruncatedLF\w+": ("a truncated model", _COUNTS),
    r"statsmodels\..*\.GeneralizedPoisson": ("a generalised Poisson model", _COUNTS),
    r"statsmodels\..*\.ConditionalLogit": ("a conditional logit model", _ODDS),
    r"statsmodels\..*\.ConditionalPoisson": ("a conditional Poisson model", _COUNTS),
    r"statsmodels\..*\.IV2SLS|linearmodels\.iv\.model\.\w+|pyfixest\..*\.Feiv": (
        "an instrumental-variables model",
        LEAST_SQUARES,
    ),
    r"statsmodels\..*\.RLM": ("a robust regression", LEAST_SQUARES),
    r"statsmodels\..*\.QuantReg|pyfixest\..*\.Quantreg": ("a quantile regression", LEAST_SQUARES),
    r"pyfixest\..*\.Felogit": ("a logit model from pyfixest", _ODDS),
    r"pyfixest\..*\.Feprobit": ("a probit model from pyfixest", glm_scale("binomial", "probit", False)),
}
_OTHER_VARIANCE = ("a negative binomial model whose variance is not μ + αμ²", _COUNTS)
_CLASSICAL = ("nonrobust", "naive", "unadjusted", "homoskedastic", "iid")


def job_without_refit(result: Any, options: Options) -> Job | None:
    """The job for a fitted result of one of those kinds. None for anything else."""
    model = getattr(result, "model", result)
    kind, path = type(model), full_name(model)
    found = next((each for pattern, each in _KINDS.items() if re.fullmatch(pattern, path)), None)
    if re.fullmatch(r"statsmodels\..*\.NegativeBinomialP?", path) and _variance_power(model) != 2:
        found = _OTHER_VARIANCE
    if found is None:
        return None
    library = library_of(model)
    if model is result and library != "pyfixest":  # There, a model is its own result.
        raise ReportgenError(
            f"This {kind.__name__} model is not fitted. Give the result of its fit() method."
        )
    what, scale = found
    readers = {
        "statsmodels": _from_statsmodels,
        "linearmodels": _from_linearmodels,
        "pyfixest": _from_pyfixest,
    }
    alone = readers[library](result, f"the audit cannot refit {what}")
    title = what.partition(" ")[2]
    scale = structs.replace(scale or _scale_of(result.model.family), model=title[0].upper() + title[1:])
    alone = replace(alone, scale=scale)
    return job_without_rows(alone, options, Handover(f"{library} {kind.__name__}"))


def _variance_power(model: Any) -> float:
    """The p in a negative binomial's variance μ + αμᵖ."""
    if hasattr(model, "parameterization"):
        return float(model.parameterization)
    return 1 if model.loglike_method == "nb1" else 2


def _from_statsmodels(result: Any, reason: str) -> CovarianceAlone:
    model = result.model
    try:
        matrix = np.asarray(result.cov_params(), dtype=np.float64)
    except ValueError as error:
        raise ReportgenError(
            "The model has no covariance, as happens when a fit is penalised or has not converged. Fit it "
            "again."
        ) from error
    # A count model's dispersion comes after the coefficients of its inputs.
    has_dispersion = getattr(model, "k_extra", 0) and model.exog_names[-1] == "alpha"
    count = len(matrix) - 1 if has_dispersion else len(matrix)
    is_classical = str(getattr(result, "cov_type", "nonrobust")).lower() in _CLASSICAL
    classical = None if is_classical else getattr(result, "cov_naive", None)
    return CovarianceAlone(
        names=tuple(map(str, model.exog_names[:count])),
        estimates=np.asarray(result.params, dtype=np.float64)[:count],
        matrix=matrix[:count, :count],
        reason=reason,
        kind="classical" if is_classical else "robust",
        classical=None if classical is None else np.asarray(classical),
        df=float(result.df_resid) if result.use_t else np.inf,
        observations=0 if model.endog is None else len(model.endog),
        outcome=str(model.endog_names),
        references=_reference_levels(model),
    )


def _reference_levels(model: Any) -> dict[str, str]:
    """For each category of a formula, the one level in its frame that has no coefficient."""
    frame: Any = getattr(model.data, "frame", None)
    found = {}
    for term in terms_named(list(map(str, model.exog_names)), ()):
        if term.is_category and term.inputs[0] in getattr(frame, "columns", ()):
            coded = {pieces[0].level for pieces in term.columns.values()}
            others = set(map(str, frame[term.inputs[0]].dropna().unique())) - coded
            if len(others) == 1:
                found[term.inputs[0]] = others.pop()
    return found


def _from_linearmodels(result: Any, reason: str) -> CovarianceAlone:
    return CovarianceAlone(
        names=tuple(map(str, result.params.index)),
        estimates=result.params.to_numpy(),
        matrix=result.cov.to_numpy(),
        reason=reason,
        kind="classical" if result.cov_type in _CLASSICAL else "robust",
        df=float(result.df_resid) if result.debiased else np.inf,
        observations=int(result.nobs),
        outcome=str(result.model.dependent.cols[0]),
    )


def _from_pyfixest(result: Any, reason: str) -> CovarianceAlone:
    return CovarianceAlone(
        names=tuple(map(str, result.coef().index)),
        estimates=result.coef().to_numpy(),
        matrix=result._vcov,
        reason=reason,
        kind="classical" if result._vcov_type in _CLASSICAL else "robust",
        df=np.inf if result._method.startswith("feglm") else float(result._df_t),
        observations=int(result._N),
        outcome=str(result._depvar),
    )


def _scale_of(family: Any) -> Scale:
    name, link = (type(each).__name__.lower() for each in (family, family.link))
    return scale_for(name, link)
