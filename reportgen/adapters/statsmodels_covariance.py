"""The covariance of a statsmodels result, and the option that comes nearest to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.adapters.fitted import ObjectCovariance
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.table import ModelTable


def covariance_of(result: Any, table: ModelTable, least_squares: bool, weightless: int) -> ObjectCovariance:
    """That of the inputs' coefficients, without thresholds or α. `weightless` counts rows of zero weight."""
    asked, settings = str(result.cov_type), getattr(result, "cov_kwds", None) or {}
    notes = []
    match asked.upper().replace("_", " "):
        case "NONROBUST" | "FIXED SCALE":
            cov = "classical"
            if scale := _unusual_scale(result, settings):
                notes.append(f"The model's standard errors use {scale}, which is kept.")
        case "HC0" | "HC1" | "HC2" | "HC3" as name:
            cov = name if least_squares else "HC0"
            if cov != name:
                notes.append(
                    f"The model asks for {name} errors, but for this kind of model statsmodels computes HC0. "
                    "Its own figures are kept."
                )
        case "CLUSTER":
            cov = f"cluster:{_clusters(settings['groups'], table)}"
        case "HAC":
            cov = f"HAC:{_lags(settings, len(table.fitted))}"
        case _:
            raise CannotRefit(f"the audit cannot reproduce its {asked} errors")
    if weightless:
        notes.append(
            f"statsmodels counts rows of zero weight ({weightless:,}) in its degrees of freedom, which can "
            "make its standard errors too small. Its own figures are kept."
        )
    try:
        matrix = np.asarray(result.cov_params(), dtype=np.float64)
    except ValueError:  # Its Hessian could not be inverted.
        return ObjectCovariance(cov)
    own = slice(result.model.exog.shape[1])
    return ObjectCovariance(cov, matrix[own, own], degrees_of_freedom(result), tuple(notes))


def degrees_of_freedom(result: Any) -> float:
    """Infinite for z tests. Clustered errors have their own."""
    if not getattr(result, "use_t", False):
        return np.inf
    return float(getattr(result, "df_resid_inference", None) or result.df_resid)


def _unusual_scale(result: Any, settings: Mapping[str, Any]) -> str | None:
    if "scale" in settings:
        return f"a scale fixed at {settings['scale']:g}"
    family = type(getattr(result, "family", None)).__name__
    if family in ("Binomial", "Poisson", "NegativeBinomial") and result.scale != 1:
        return f"a dispersion of {result.scale:.4g}"
    return None


def _clusters(groups: Any, table: ModelTable) -> str:
    """The names of the one or two columns that hold each row's clusters."""
    ways = np.asarray(groups).reshape(len(table.fitted), -1).T
    return ",".join(table.name_for(way, str(getattr(groups, "name", None) or "cluster")) for way in ways)


def _lags(settings: Mapping[str, Any], rows: int) -> int:
    kernel = getattr(settings.get("weights_func"), "__name__", "weights_bartlett")
    if kernel != "weights_bartlett":
        raise CannotRefit("the audit can reproduce HAC errors only with Bartlett’s kernel")
    lags = settings.get("maxlags")
    if lags is None:  # statsmodels' default is the rule of Newey and West (1994).
        return int(4 * (rows / 100) ** (2 / 9))
    return int(lags)
