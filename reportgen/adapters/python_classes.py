"""The table of Python's fitted classes that have a covariance, and the audit of one without its rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from reportgen.adapters.fitted import (
    CONDITIONAL_LOGIT,
    COUNT_PART,
    COUNT_PART_ONLY,
    COUNTS,
    GEE,
    GLS,
    INSTRUMENTED,
    LINEAR_MIXED,
    ODDS,
    ZERO_INFLATED,
    named,
    scale_for,
)
from reportgen.adapters.linearmodels_results import errors_of, frame_of, own_df
from reportgen.adapters.no_rows import job_without_rows
from reportgen.adapters.refusals import library_of
from reportgen.adapters.statsmodels_ordinal import link_of
from reportgen.adapters.statsmodels_results import degrees_of_freedom, family_and_link, modelled_level
from reportgen.engine.models.cox import Cox
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.coefficient_names import terms_named
from reportgen.inputs.job import CovarianceAlone, Handover, Information, Job
from reportgen.record.base import LEAST_SQUARES, Scale
from reportgen.record.model import Control
from reportgen.record.options import Options

_CLASSICAL = ("nonrobust", "naive", "unadjusted", "homoskedastic", "iid", "fixed scale")


class PythonClass(NamedTuple):
    """All that the audit takes a class to mean. Each function is given the fitted result."""

    called: str | None  # None if the model goes by its family's name.
    measures: Scale | Callable[[Any], Scale]
    figures: Callable[[Any], CovarianceAlone]  # Its coefficients, its covariance and its degrees of freedom.
    refitted: bool = False
    information: Information = "inputs"
    # Whether a refit that differs is the audit's failing. Otherwise it is a finding, as solvers stop short.
    at_optimum: bool = False


def _from_statsmodels(result: Any) -> CovarianceAlone:
    model = result.model
    try:
        matrix = np.asarray(result.cov_params(), dtype=np.float64)
    except (AttributeError, ValueError) as error:
        raise ReportgenError(
            "The model has no covariance, as happens when a fit is penalised or has not converged. Fit it "
            "again."
        ) from error
    names = list(map(str, model.exog_names))
    # The part for zeros comes before the inputs' coefficients. A dispersion or thresholds come after them.
    first = getattr(model, "k_inflate", 0)
    own = slice(first, len(names) - getattr(getattr(model, "model_main", model), "k_extra", 0))
    is_classical = str(getattr(result, "cov_type", "nonrobust")).lower() in _CLASSICAL
    classical = getattr(result, "cov_naive", None)  # GEE keeps one. Least squares keeps a multiple of one.
    if hasattr(result, "ssr"):
        classical = result.scale * result.normalized_cov_params
    outcome, event = modelled_level(model)
    return CovarianceAlone(
        names=tuple(names[own]),
        estimates=np.asarray(result.params, dtype=np.float64)[own],
        matrix=matrix[own, own],
        kind="classical" if is_classical else "robust",
        classical=None if is_classical or classical is None else np.asarray(classical),
        df=degrees_of_freedom(result),
        observations=0 if model.endog is None else len(model.endog),
        outcome=outcome,
        event=event,
        formula=str(getattr(model, "formula", None) or ""),
        references=_reference_levels(model, names[own]),
        notes=(COUNT_PART_ONLY,) if first else (),
    )


def _reference_levels(model: Any, names: list[str]) -> dict[str, str]:
    """For each category of a formula, the one level in its frame that has no coefficient."""
    frame: Any = getattr(model.data, "frame", None)
    found = {}
    for term in terms_named(names, ()):
        if term.is_category and term.inputs[0] in getattr(frame, "columns", ()):
            coded = {pieces[0].level for pieces in term.columns.values()}
            others = set(map(str, frame[term.inputs[0]].dropna().unique())) - coded
            if len(others) == 1:
                found[term.inputs[0]] = others.pop()
    return found


def _from_hazards(result: Any) -> CovarianceAlone:
    """Its `endog` is the time, and nothing names the event."""
    return replace(_from_statsmodels(result), outcome="event")


def _from_mixed(result: Any) -> CovarianceAlone:
    alone = _from_statsmodels(result)
    return replace(alone, formula=alone.formula and f"{alone.formula} + (random effects)")


def _from_linearmodels(result: Any) -> CovarianceAlone:
    model = result.model
    return CovarianceAlone(
        names=tuple(map(str, result.params.index)),
        estimates=result.params.to_numpy(),
        matrix=result.cov.to_numpy(),
        kind="classical" if errors_of(result) in _CLASSICAL else "robust",
        df=own_df(result),
        observations=int(result.nobs),
        outcome=str(frame_of(model.dependent).columns[0]),
        formula=str(getattr(model, "formula", None) or ""),
        absorbed=tuple(Control(each, "absorbed") for each in getattr(result, "included_effects", ())),
    )


def _from_pyfixest(result: Any) -> CovarianceAlone:
    uses_z = result._method.startswith(("feglm", "fepois"))
    absorbed = result._fixef.split("+") if result._has_fixef else ()
    return CovarianceAlone(
        names=tuple(map(str, result.coef().index)),
        estimates=result.coef().to_numpy(),
        matrix=result._vcov,
        kind="classical" if result._vcov_type in _CLASSICAL else "robust",
        df=np.inf if uses_z else float(result._df_t),
        observations=int(result._N),
        outcome=str(result._depvar),
        formula=str(result._fml),
        absorbed=tuple(Control(each.strip().replace("^", " × "), "absorbed") for each in absorbed),
    )


def _of_family(result: Any) -> Scale:
    return scale_for(*family_and_link(result.model.family))


def _of_ordered_levels(result: Any) -> Scale:
    return scale_for("ordinal", link_of(result.model))


def _of_quantile(result: Any) -> Scale:
    share = result.q if hasattr(result, "q") else result._quantile
    return structs.replace(LEAST_SQUARES, response="median" if share == 0.5 else f"{share:g} quantile")


_PROBIT, _NEGATIVE_BINOMIAL = scale_for("binomial", "probit"), scale_for("negbin", "log")
_ZERO_INFLATED = PythonClass(ZERO_INFLATED, COUNT_PART, _from_statsmodels)
_TRUNCATED = PythonClass(
    "Truncated count model", structs.replace(COUNTS, response="untruncated rates"), _from_statsmodels
)
_INSTRUMENTED = PythonClass(INSTRUMENTED, LEAST_SQUARES, _from_linearmodels, information="instruments")
_TWO_STAGE = _INSTRUMENTED._replace(refitted=True, at_optimum=True)
_LINEARMODELS = PythonClass(None, LEAST_SQUARES, _from_linearmodels, refitted=True, at_optimum=True)

# By the library and the name of the model's class. A class that is not here is never audited without rows.
CLASSES: dict[str, PythonClass] = {
    "statsmodels OLS": PythonClass(None, LEAST_SQUARES, _from_statsmodels, refitted=True),
    "statsmodels WLS": PythonClass(None, LEAST_SQUARES, _from_statsmodels, refitted=True),
    "statsmodels GLS": PythonClass(GLS, LEAST_SQUARES, _from_statsmodels, True, "correlated"),
    "statsmodels GLM": PythonClass(None, _of_family, _from_statsmodels, refitted=True),
    "statsmodels Logit": PythonClass(None, ODDS, _from_statsmodels, refitted=True),
    "statsmodels Probit": PythonClass(None, _PROBIT, _from_statsmodels, refitted=True),
    "statsmodels Poisson": PythonClass(None, COUNTS, _from_statsmodels, refitted=True),
    "statsmodels NegativeBinomial": PythonClass(None, _NEGATIVE_BINOMIAL, _from_statsmodels, refitted=True),
    "statsmodels NegativeBinomialP": PythonClass(None, _NEGATIVE_BINOMIAL, _from_statsmodels, refitted=True),
    "statsmodels OrderedModel": PythonClass(None, _of_ordered_levels, _from_statsmodels, refitted=True),
    "statsmodels PHReg": PythonClass(None, Cox.scale, _from_hazards, refitted=True),
    "statsmodels MixedLM": PythonClass(LINEAR_MIXED, LEAST_SQUARES, _from_mixed, True, "correlated"),
    "statsmodels GEE": PythonClass(GEE, _of_family, _from_statsmodels, True, "correlated", at_optimum=True),
    "statsmodels ZeroInflatedPoisson": _ZERO_INFLATED,
    "statsmodels ZeroInflatedGeneralizedPoisson": _ZERO_INFLATED,
    "statsmodels ZeroInflatedNegativeBinomialP": _ZERO_INFLATED,
    "statsmodels TruncatedLFPoisson": _TRUNCATED,
    "statsmodels TruncatedLFNegativeBinomialP": _TRUNCATED,
    "statsmodels TruncatedLFGeneralizedPoisson": _TRUNCATED,
    "statsmodels GeneralizedPoisson": PythonClass(
        "Generalised Poisson regression", COUNTS, _from_statsmodels
    ),
    "statsmodels ConditionalLogit": PythonClass(CONDITIONAL_LOGIT, ODDS, _from_statsmodels),
    "statsmodels ConditionalPoisson": PythonClass(
        "Conditional Poisson regression", COUNTS, _from_statsmodels
    ),
    "statsmodels RLM": PythonClass("Robust regression", LEAST_SQUARES, _from_statsmodels),
    "statsmodels QuantReg": PythonClass("Quantile regression", _of_quantile, _from_statsmodels),
    "statsmodels IV2SLS": _TWO_STAGE._replace(figures=_from_statsmodels),
    "linearmodels IV2SLS": _TWO_STAGE,
    "linearmodels IVLIML": _INSTRUMENTED,
    "linearmodels IVGMM": _INSTRUMENTED,
    "linearmodels IVGMMCUE": _INSTRUMENTED,
    "linearmodels _OLS": _LINEARMODELS,
    "linearmodels PooledOLS": _LINEARMODELS,
    "linearmodels PanelOLS": _LINEARMODELS,
    "linearmodels RandomEffects": PythonClass(
        "Random-effects regression", LEAST_SQUARES, _from_linearmodels, information="correlated"
    ),
    "linearmodels BetweenOLS": PythonClass(
        "Regression on entities’ means", LEAST_SQUARES, _from_linearmodels
    ),
    "linearmodels FirstDifferenceOLS": PythonClass(
        "Regression in first differences", LEAST_SQUARES, _from_linearmodels
    ),
    "linearmodels AbsorbingLS": PythonClass(
        "Linear regression with absorbed effects", LEAST_SQUARES, _from_linearmodels
    ),
    "pyfixest Feols": PythonClass(None, LEAST_SQUARES, _from_pyfixest, refitted=True),
    "pyfixest Fepois": PythonClass(None, COUNTS, _from_pyfixest, refitted=True),
    "pyfixest Felogit": PythonClass(None, ODDS, _from_pyfixest),
    "pyfixest Feprobit": PythonClass(None, _PROBIT, _from_pyfixest),
    "pyfixest Feiv": _TWO_STAGE._replace(figures=_from_pyfixest),
    "pyfixest Quantreg": PythonClass("Quantile regression", _of_quantile, _from_pyfixest),
}


def _source_of(result: Any) -> str:
    model = getattr(result, "model", result)
    return f"{library_of(model)} {type(model).__name__}"


def class_of(result: Any) -> PythonClass | None:
    """The table's line for a fitted result, if it has one."""
    source, model = _source_of(result), getattr(result, "model", result)
    if source in CLASSES and model is result and library_of(model) != "pyfixest":  # There, the two are one.
        raise ReportgenError(
            f"This {type(model).__name__} model is not fitted. Give the result of its fit() method."
        )
    if source in CLASSES and source.startswith("linearmodels IV") and not model.endog.shape[1]:
        return _LINEARMODELS._replace(refitted=CLASSES[source].refitted)  # Nothing is instrumented.
    return CLASSES.get(source)


def job_from_covariance(result: Any, kind: PythonClass, options: Options, reason: str) -> Job:
    """The job for a result of this class. `reason` says why its rows are not examined."""
    alone = kind.figures(result)
    scale = kind.measures if isinstance(kind.measures, Scale) else kind.measures(result)
    alone = replace(
        alone, scale=named(scale, kind.called, bool(alone.absorbed)), information=kind.information
    )
    return job_without_rows(alone, reason, options, Handover(_source_of(result)))
