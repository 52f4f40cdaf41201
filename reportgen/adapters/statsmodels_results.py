"""Reads a statsmodels result: its family, outcome, weights and offset."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.adapters.fitted import LOOSE_SOLVER, Fitted, ObjectCovariance, Supplied
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.refusals import class_in, refusal
from reportgen.adapters.statsmodels_covariance import covariance_of
from reportgen.adapters.statsmodels_terms import design_of, table_of
from reportgen.adapters.table import ModelTable, is_numeric, numbers
from reportgen.adapters.translation import gives
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.kinds.glm.families import LINKS
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, column, parse_expression
from reportgen.inputs.handover import Handover

_LEAST_SQUARES = ("OLS", "WLS", "GLS")
_FAMILIES = {  # Each class's family and link.
    **dict.fromkeys(_LEAST_SQUARES, ("gaussian", "identity")),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "Poisson": ("poisson", "log"),
    **dict.fromkeys(("NegativeBinomial", "NegativeBinomialP"), ("negbin", "log")),
}
_POWER_LINKS = {1.0: "identity", 0.5: "sqrt", -1.0: "inverse", -2.0: "inverse-square"}
_FAMILY_NAMES = {"negativebinomial": "negbin", "inversegaussian": "inverse Gaussian"}
_EXACT_METHODS = ("newton", "irls")
_LEVEL = re.compile(r"(?P<column>.+?)\[(?P<level>.*)\]")
_LOG_ROUNDING = 1e-14  # Between two computations of one logarithm, both relative and absolute.


@dataclass(frozen=True)
class _Response:
    outcome: Expression
    trials: Array  # In each row. They are 1 unless the outcome is successes and failures.
    event: str | None = None  # The level that is modelled, if the outcome was coded from levels.


def read(given: Any, supplied: Supplied) -> Fitted:
    """Describes a fitted result. `X` may be the frame that its rows came from, for more columns."""
    result = getattr(given, "_results", given)  # Without the wrapper that gives its arrays pandas' labels.
    model, kind = _model_of(result)
    check_result(result, supplied)
    if getattr(model, "sigma", None) is not None:
        raise CannotRefit("the audit cannot refit its errors’ own covariance")
    if kind.startswith("NegativeBinomial") and _variance_power(model) != 2:
        raise CannotRefit("the audit refits a negative binomial model only if its variance is μ + αμ²")
    family, link = _FAMILIES.get(kind) or _family_of(model.family)
    if getattr(model, "loglike_method", None) == "geometric":
        family = "negbin:1"
    table, notes = table_of(model, supplied.X)
    design = design_of(model, table)
    response = _response(model, table)
    precision = response.trials * _per_row(model, "weights" if kind == "WLS" else "var_weights")
    counts = _per_row(model, "freq_weights")
    if (counts % 1).any():
        raise CannotRefit("the audit can refit it only with frequency weights that are whole numbers")
    weights = _weights(table, precision, "weights" if (response.trials == 1).all() else "trials")
    freq_weights = _weights(table, counts, "freq_weights")
    offset = offset_of(model, table)

    penalty = _penalty(result)
    if penalty:
        covariance = ObjectCovariance()
    else:
        weightless = int(((precision == 0) & (counts > 0)).sum())
        covariance = covariance_of(result, table, kind in _LEAST_SQUARES, weightless)
    is_exact = kind in _LEAST_SQUARES or optimiser_of(result) in _EXACT_METHODS
    handover = Handover(
        source=f"statsmodels {kind}",
        penalty=penalty,
        event=response.event,
        notes=notes,
        solver_slack=0.0 if is_exact else LOOSE_SOLVER,
    )
    return Fitted(
        table,
        design,
        np.asarray(result.params, dtype=np.float64)[: len(design.names)],  # Any α follows.
        response.outcome,
        family,
        link,
        handover,
        covariance,
        weights=weights,
        freq_weights=freq_weights,
        offset=offset,
        formula=str(getattr(model, "formula", "")),
    )


def _model_of(result: Any) -> tuple[Any, str]:
    """The result's model and the name of its class. Refuses one that cannot be audited."""
    model = getattr(result, "model", result)
    kind = class_in("statsmodels", model)
    known = (*_FAMILIES, "GLM")
    if kind is None or kind not in known:
        raise refusal(model)
    return model, kind


def check_result(result: Any, supplied: Supplied) -> None:
    """Refuses a result that lacks its data or its coefficients, or that comes with other data."""
    if supplied.y is not None or supplied.sample_weight is not None:
        raise ReportgenError(
            "A statsmodels result has its own outcome and weights. Leave out y and sample_weight."
        )
    if result.model.exog is None or result.model.endog is None:
        raise ReportgenError(
            "The result's data were removed, by remove_data() or on saving. Fit it again, or audit the table."
        )
    if hasattr(result, "constraints"):
        raise ReportgenError("The model was fitted under constraints, which cannot be audited. Use fit().")
    if np.ndim(result.params) != 1:
        raise ReportgenError("The model has several outcomes. Fit one model for each.")
    if not np.isfinite(result.params).all():
        raise ReportgenError(
            "The model's coefficients are not all finite. Fit it again, with missing='drop'."
        )


def _variance_power(model: Any) -> float:
    """The p in a negative binomial's variance μ + αμᵖ."""
    if hasattr(model, "parameterization"):
        return float(model.parameterization)
    return 1 if model.loglike_method == "nb1" else 2


def family_and_link(family: Any) -> tuple[str, str]:
    """The audit's names for a GLM's family and its link. A class from elsewhere may compute anything."""
    name, link = (str(class_in("statsmodels", each) or "unlisted").lower() for each in (family, family.link))
    if link != "unlisted":
        link = _POWER_LINKS.get(getattr(family.link, "power", 0.0), link)
    return _FAMILY_NAMES.get(name, name), link


def _family_of(family: Any) -> tuple[str, str]:
    """The options that refit a GLM of this family."""
    name, link = family_and_link(family)
    if (name, link) == ("negbin", "log"):  # A GLM takes its α as given, and θ is 1/α.
        return f"negbin:{1 / family.alpha:.10g}", link
    if link not in LINKS.get(name, ()):
        raise CannotRefit(f"the audit cannot refit the {name} family with the {link} link")
    return name, link


def optimiser_of(result: Any) -> str:
    """The optimiser that fitted it, in lower case."""
    optimiser = getattr(result, "mle_settings", {}).get("optimizer")
    return str(optimiser or getattr(result, "method", "newton")).lower()


def _penalty(result: Any) -> str | None:
    name = type(result).__name__
    if name.startswith("L1"):
        return "an L1 (lasso) penalty"
    if name == "RegularizedResults" or hasattr(result, "regularized"):
        return "an elastic-net penalty"
    return None


def _per_row(model: Any, attribute: str) -> Array:
    """That attribute's value for each row. It is 1 if the model has none."""
    values = getattr(model, attribute, None)
    return np.broadcast_to(np.asarray(1.0 if values is None else values, dtype=np.float64), len(model.exog))


def _weights(table: ModelTable, values: Array, name: str) -> str | None:
    return None if (values == 1).all() else table.name_for(values, name)


def modelled_level(model: Any) -> tuple[str, str | None]:
    """The outcome's name and, if it was coded from levels, the one that is modelled.

    Of several columns, statsmodels takes the first as the successes, so False or "no" is the event.
    """
    ynames = model.data.ynames
    names = [str(name) for name in ynames] if isinstance(ynames, list) else [str(ynames)]
    first = _LEVEL.fullmatch(names[0])
    if (
        first
        and len(names) > 1
        and all(map(_LEVEL.fullmatch, names))
        and (_per_row(model, "n_trials") == 1).all()
    ):
        return first["column"], first["level"]
    return names[0], None


def _response(model: Any, table: ModelTable) -> _Response:
    """The outcome as the formula spelt it, if the engine computes the same values. Or else as a column."""
    values, trials = np.asarray(model.endog, dtype=np.float64), _per_row(model, "n_trials")
    name, event = modelled_level(model)
    if event is not None:
        return _Response(column(table.put(name, values)), trials, event)
    if isinstance(names := model.data.ynames, list) and len(names) > 1:
        return _Response(column(table.add(f"{name} / ({' + '.join(map(str, names))})", values)), trials)
    if expression := as_expression(name, table, values):
        return _Response(expression, trials)
    return _Response(column(store_outcome(model, table, name, values)), trials)


def store_outcome(model: Any, table: ModelTable, name: str, values: Any) -> str:
    """Puts the outcome in the table, and gives its name, which is another if an input has this one."""
    is_also_an_input = name in map(str, model.data.xnames)
    return table.add(name, values) if is_also_an_input else table.put(name, values)


def as_expression(name: str, table: ModelTable, values: Array) -> Expression | None:
    """What the name spells, if that gives these values."""
    try:
        expression = column(name) if name in table.columns else parse_expression(name, "outcome")
    except ReportgenError:
        return None
    used = expression.columns()
    has_numbers = all(each in table.columns and is_numeric(table.columns[each]) for each in used)
    return expression if used and has_numbers and gives(table, expression, values) else None


def offset_of(model: Any, table: ModelTable) -> Expression | None:
    """The sum of the model's offset and the logarithm of its exposure."""
    parts = [
        _offset_part(table, _per_row(model, name), name)
        for name in ("offset", "exposure")  # statsmodels keeps the exposure's logarithm.
        if getattr(model, name, None) is not None and np.any(getattr(model, name))
    ]
    if not parts:
        return None
    return parts[0] if len(parts) == 1 else Expression("+", tuple(parts))


@np.errstate(all="ignore")  # Any column is tried, including those with no logarithm.
def _offset_part(table: ModelTable, values: Array, name: str) -> Expression:
    """Named after a column of the frame where it can be, such as log(population)."""
    for each in table.columns:
        own = table.on_fitted_rows(each)
        if is_numeric(own) and np.allclose(np.log(numbers(own)), values, _LOG_ROUNDING, _LOG_ROUNDING):
            return _logarithm(each)
    if name == "exposure":
        return _logarithm(table.add(name, np.exp(values)))
    return column(table.name_for(values, name))


def _logarithm(name: str) -> Expression:
    return Expression("log", (column(name),), "log")
